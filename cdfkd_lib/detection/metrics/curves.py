"""The area under a precision-recall curve, for many resamples at once.

Precision rises along a run of hits and falls along a run of false alarms, so interpolated AP needs
the curve only at its peaks: the ends of the runs of hits. A resample changes what each detection
weighs (how often its image was drawn), but not the runs.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import embedding_bag

from cdfkd_lib.detection.metrics.matching import HIT, IGNORED


@dataclass(frozen=True, eq=False)
class Curve:
    """One class's detections at one IoU threshold, by falling score, up to the last hit."""

    image: torch.Tensor  # (D,) int32
    run_starts: torch.Tensor  # (2P,) int32: false alarms (at first maybe none), then hits, P times

    @classmethod
    def of(cls, image: np.ndarray, verdicts: np.ndarray) -> "Curve":
        judged = verdicts != IGNORED
        # Where hits start, where they stop, where they start again...
        changes = np.flatnonzero(np.diff(verdicts[judged] == HIT, prepend=False, append=False))
        edges = np.append(0, changes).astype(np.int32)
        up_to_last_hit = image[judged][: edges[-1]].astype(np.int32)
        return cls(torch.from_numpy(up_to_last_hit), torch.from_numpy(edges[:-1]))

    def average_precision(self, counts: np.ndarray, boxes: np.ndarray, points: int) -> np.ndarray:
        """The mean, over `points` recalls from 0 to 1, of the best precision at or past each.

        `counts` (images, B) holds the resamples, and `boxes` (B,) how many boxes each has to
        find. Returns (B,), NaN without boxes.
        """
        if not len(self.run_starts):
            return np.where(boxes > 0, 0.0, np.nan)
        runs = embedding_bag(self.image, torch.from_numpy(counts), self.run_starts, mode="sum")
        false_alarms, hits = (
            runs[side::2].T.cumsum(1, dtype=torch.float64).numpy() for side in (0, 1)
        )  # (B, P)
        precision = hits / np.maximum(hits + false_alarms, 1)
        recall = hits / np.maximum(boxes, 1)[:, None]

        # How many recall points each peak reaches. The nearest one is compared as a float, as
        # the reference tools do: 7 boxes of 100 fall short of linspace's 0.07000000000000001.
        nearest = (recall * (points - 1) + 0.5).astype(np.intp)
        reached = nearest + (np.linspace(0, 1, points).take(nearest) <= recall)
        best_from_here = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        total = np.einsum("bp,bp->b", best_from_here, np.diff(reached, axis=1, prepend=0))
        return np.where(boxes > 0, total / points, np.nan)

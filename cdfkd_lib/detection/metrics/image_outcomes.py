"""One image's hits, false alarms and misses, for drawing."""

from dataclasses import dataclass

import numpy as np

from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics.detections import Detections
from cdfkd_lib.detection.metrics.matching import FALSE_ALARM, HIT, Matcher, Truth

SHOWN_SCORE = 0.5  # from which a detection is drawn, and counted as right or wrong


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Difficult boxes, and the detections that match them, are in none of the three."""

    hits: np.ndarray  # positions in the given detections
    false_alarms: np.ndarray  # positions in the given detections
    misses: np.ndarray  # positions in image.boxes


def outcomes(
    image: LabelledImage,
    boxes: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
    min_score: float = SHOWN_SCORE,
) -> Outcomes:
    """Judge the detections that score at least `min_score`, by the COCO rule at IoU 0.5."""
    given = Detections(np.zeros(len(scores), np.int64), *map(np.asarray, (boxes, scores, labels)))
    shown = np.flatnonzero(given.scores >= min_score)
    detections = Detections(**{name: array[shown] for name, array in vars(given).items()})
    matches = Matcher(Truth.of([image]), detections).coco()
    verdicts = matches.verdicts[:, 0]
    return Outcomes(
        hits=shown[verdicts == HIT],
        false_alarms=shown[verdicts == FALSE_ALARM],
        misses=np.flatnonzero(matches.counted & ~matches.found[:, 0]),
    )

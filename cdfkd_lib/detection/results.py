"""Scores of rows on every test list, their means over seeds and targets, and paired gains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cdfkd_lib.data.records import ALL, TARGET_MEAN
from cdfkd_lib.detection.metrics import interval
from cdfkd_lib.detection.rows import LEFT_OUT, Row
from cdfkd_lib.detection.study import Study
from cdfkd_lib.detection.trained import Trained
from cdfkd_lib.runs.measurements import Measurements, mean

CONTROLS = ("baseline", "baseline_longer", "corrupt_down")
_RELATED = {
    "cdfkd": ("global_only", "instance_only", "cdfkd_no_downscale"),
    "cdfkd_plus": ("cdfkd", "baseline_hard_regions", *LEFT_OUT),
}
_GAIN_METRICS = ("mAP50", "weighted_AP50", "mAP_small")

Figure = tuple[float, float, float]  # value, low, high
_Scores = dict[tuple[str, str], np.ndarray]  # by metric and class


def related(method: str) -> tuple[str, ...]:
    """The rows beyond `CONTROLS` that `method` adds something to, or varies."""
    return _RELATED.get(method, ("cdfkd",) * method.startswith("cdfkd_a"))


class Results:
    """Making it trains and tests whatever the store lacks."""

    def __init__(self, study: Study, rows: Sequence[Row]) -> None:
        self.study, self.rows = study, rows
        self.methods = list(dict.fromkeys(row.method for row in rows))
        self.seeds = list(dict.fromkeys(row.experiment.seed for row in rows))
        self.source = study.data.test.domain
        self.targets = [split.domain for split in study.data.targets]
        self.domains = [self.source, *self.targets, *([TARGET_MEAN] if self.targets else [])]
        self._measured = Measurements()
        scores = {
            (row.method, row.experiment.seed): self._by_domain(
                study.trained(row.experiment, row.label)
            )
            for row in rows
        }
        for row in rows:
            trained = study.trained(row.experiment)
            for domain, own in scores[row.method, trained.seed].items():
                gains = {
                    (f"{metric}_gain_over_{control}", ALL): own[metric, ALL]
                    - scores[control, trained.seed][domain][metric, ALL]
                    for control in self.controls(row.method)
                    for metric in _GAIN_METRICS
                }
                for (metric, name), samples in (own | gains).items():
                    self._measured.add(trained, row.method, domain, metric, samples, name)

    def row(self, method: str) -> Row:
        """The method's row with the first seed."""
        return next(row for row in self.rows if row.method == method)

    def trained(self, method: str) -> Trained:
        """With the first seed."""
        return self.study.trained(self.row(method).experiment)

    def score(self, method: str, domain: str, metric: str = "mAP50", name: str = ALL) -> Figure:
        return interval(self._measured.samples(method, domain, metric, name))

    def by_seed(self, method: str, domain: str) -> np.ndarray:
        """mAP50, in the order of `seeds`."""
        return self._measured.by_seed(method, domain, "mAP50")

    def gain(self, method: str, control: str, domain: str, metric: str = "mAP50") -> Figure:
        """`method` minus `control`, with both scored on the same resamples of the images."""
        own, other = (self._measured.samples(m, domain, metric) for m in (method, control))
        return interval(own - other)

    def fall(self, method: str, domain: str) -> Figure:
        """mAP50 on the source minus mAP50 on `domain`."""
        source, other = (self._measured.samples(method, d, "mAP50") for d in (self.source, domain))
        return interval(source - other)

    def controls(self, method: str) -> list[str]:
        """The measured rows that `method` adds something to, or varies."""
        earlier = CONTROLS[: CONTROLS.index(method)] if method in CONTROLS else CONTROLS
        return [control for control in (*earlier, *related(method)) if control in self.methods]

    def frame(self) -> pd.DataFrame:
        """One figure a row: the content of results.csv."""
        frame = self._measured.frame()
        methods = {name: self.row(name).experiment.method for name in self.methods}
        return frame.assign(
            alpha=[methods[name].alpha for name in frame["method"]],
            beta=[methods[name].beta for name in frame["method"]],
        )

    def _by_domain(self, trained: Trained) -> dict[str, _Scores]:
        scores = {split.domain: trained.scores(split) for split in self.study.data.test_splits}
        if self.targets:
            scores[TARGET_MEAN] = {
                key: mean(scores[domain][key] for domain in self.targets)
                for key in scores[self.source]
            }
        return scores

"""Scores of rows on every test list, their means over seeds and targets, and paired gains."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdfkd_lib.data.records import ALL, TARGET_MEAN
from cdfkd_lib.detection.metrics import interval
from cdfkd_lib.detection.rows import Row
from cdfkd_lib.detection.study import Study

CONTROLS = ("baseline", "baseline_longer", "corrupt_down")
_GAIN_METRICS = ("mAP50", "weighted_AP50")

Figure = tuple[float, float, float]  # value, low, high


class Results:
    """Making it trains and tests whatever the store lacks."""

    def __init__(self, study: Study, rows: Sequence[Row]) -> None:
        self.study, self.rows = study, rows
        self.methods = list(dict.fromkeys(row.method for row in rows))
        self.seeds = list(dict.fromkeys(row.experiment.seed for row in rows))
        self.source = study.data.test.domain
        self.targets = [split.domain for split in study.data.targets]
        self.domains = [self.source, *self.targets, *([TARGET_MEAN] if self.targets else [])]
        self._runs, self._scores = {}, {}
        for row in rows:
            seed = row.experiment.seed
            self._runs[row.method, seed] = study.run(row.experiment, row.label).name
            for split in study.data.test_splits:
                self._scores[row.method, seed, split.domain] = study.scores(row.experiment, split)

    def row(self, method: str) -> Row:
        """The method's row with the first seed."""
        return next(row for row in self.rows if row.method == method)

    def score(self, method: str, domain: str, metric: str = "mAP50", name: str = ALL) -> Figure:
        return interval(self._samples(method, domain, metric, name, self.seeds))

    def gain(self, method: str, control: str, domain: str, metric: str = "mAP50") -> Figure:
        """`method` minus `control`, with both scored on the same resamples of the images."""
        return interval(self._gains(method, control, domain, metric, self.seeds))

    def fall(self, method: str, domain: str) -> Figure:
        """mAP50 on the source minus mAP50 on `domain`."""
        source, other = (
            self._samples(method, d, "mAP50", ALL, self.seeds) for d in (self.source, domain)
        )
        return interval(source - other)

    def controls(self, method: str) -> list[str]:
        """The measured controls that come before `method` in the ablation."""
        earlier = CONTROLS[: CONTROLS.index(method)] if method in CONTROLS else CONTROLS
        return [control for control in earlier if control in self.methods]

    def frame(self) -> pd.DataFrame:
        """One figure a row: the content of results.csv."""
        return pd.DataFrame(self._records())

    def _records(self) -> Iterator[dict[str, Any]]:
        seed_groups = {str(seed): [seed] for seed in self.seeds} | {ALL: self.seeds}
        for method in self.methods:
            settings = self.row(method).experiment.method
            for seed, seeds in seed_groups.items():
                run = "+".join(self._runs[method, each] for each in seeds)
                for domain in self.domains:
                    for (metric, name), samples in self._figures(method, domain, seeds).items():
                        value, low, high = interval(samples)
                        if not np.isnan(value):  # a class or size without boxes has no score
                            yield {
                                "method": method,
                                "domain": domain,
                                "class": name,
                                "metric": metric,
                                "value": value,
                                "low": low,
                                "high": high,
                                "seed": seed,
                                "run": run,
                                "alpha": settings.alpha,
                                "beta": settings.beta,
                            }

    def _figures(
        self, method: str, domain: str, seeds: list[int]
    ) -> dict[tuple[str, str], np.ndarray]:
        keys = self._scores[method, seeds[0], self.source]
        return {key: self._samples(method, domain, *key, seeds) for key in keys} | {
            (f"{metric}_gain_over_{control}", ALL): self._gains(
                method, control, domain, metric, seeds
            )
            for control in self.controls(method)
            for metric in _GAIN_METRICS
        }

    def _gains(
        self, method: str, control: str, domain: str, metric: str, seeds: list[int]
    ) -> np.ndarray:
        own, other = (self._samples(m, domain, metric, ALL, seeds) for m in (method, control))
        return own - other

    def _samples(
        self, method: str, domain: str, metric: str, name: str, seeds: list[int]
    ) -> np.ndarray:
        domains = self.targets if domain == TARGET_MEAN else [domain]
        return _mean(self._scores[method, s, d][metric, name] for s in seeds for d in domains)


def _mean(arrays: Iterable[np.ndarray]) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all NaN gives NaN
        return np.nanmean(list(arrays), axis=0)

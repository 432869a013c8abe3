"""Figures with resamples, gathered seed by seed, as the rows of results.csv."""

import warnings
from collections.abc import Iterable
from typing import Protocol

import numpy as np
import pandas as pd

from cdfkd_lib.bootstrap import interval
from cdfkd_lib.data.records import ALL

COLUMNS = ["method", "domain", "class", "metric", "value", "low", "high", "seed", "run"]


class Origin(Protocol):
    """What a figure was measured on."""

    @property
    def seed(self) -> int: ...
    @property
    def run_name(self) -> str: ...


class Measurements:
    """A figure is named by its method, domain, metric, class and any further settings."""

    def __init__(self) -> None:
        self._figures: dict[tuple, dict[tuple[int, str], np.ndarray]] = {}

    def add(
        self,
        trained: Origin,
        method: str,
        domain: str,
        metric: str,
        samples: np.ndarray,
        name: str = ALL,
        **settings: object,
    ) -> None:
        key = method, domain, name, metric, *sorted(settings.items())
        self._figures.setdefault(key, {})[trained.seed, trained.run_name] = samples

    def samples(
        self, method: str, domain: str, metric: str, name: str = ALL, **settings: object
    ) -> np.ndarray:
        """The mean over the seeds: the figure, then its resamples."""
        key = method, domain, name, metric, *sorted(settings.items())
        return mean(self._figures[key].values())

    def by_seed(self, method: str, domain: str, metric: str) -> np.ndarray:
        """The figure over all classes, without resamples."""
        return np.array([own[0] for own in self._figures[method, domain, ALL, metric].values()])

    def frame(self) -> pd.DataFrame:
        """A row for each seed, and one for their mean. A figure without a value has none."""
        records = []
        for key, by_run in self._figures.items():
            everything = (ALL, "+".join(run for _, run in by_run)), mean(by_run.values())
            for origin, samples in (*by_run.items(), everything):
                if not np.isnan(samples[0]):
                    values = (*key[:4], *interval(samples), *map(str, origin))
                    records.append(dict(zip(COLUMNS, values, strict=True)) | dict(key[4:]))
        return pd.DataFrame(records, columns=None if records else COLUMNS)


def mean(arrays: Iterable[np.ndarray]) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all NaN gives NaN
        return np.nanmean(list(arrays), axis=0)

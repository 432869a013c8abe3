"""Rows' predictions and scores. Folds are pooled, so each test object counts once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from cdfkd_lib.bootstrap import interval
from cdfkd_lib.data.records import ALL
from cdfkd_lib.lidar.metrics import Scores, score
from cdfkd_lib.lidar.rows import CONTROL, Row
from cdfkd_lib.lidar.splits import Split
from cdfkd_lib.lidar.stage import Stage, Study
from cdfkd_lib.runs.measurements import Measurements, mean
from cdfkd_lib.runs.progress import progress_bar

Figure = tuple[float, float, float]  # value, low, high


@dataclass(frozen=True, eq=False)
class Outcome:
    """A row with one seed."""

    seed: int
    folds: list[tuple[Stage, Split]]
    draws: int

    @property
    def run_name(self) -> str:
        return "+".join(stage.run.name for stage, _ in self.folds)

    def predictions(self, part: str = "test") -> tuple[np.ndarray, np.ndarray]:
        """The part's objects, and their probabilities (N, K)."""
        positions = [getattr(split, part) for _, split in self.folds]
        logits = [stage.logits[own] for (stage, _), own in zip(self.folds, positions, strict=True)]
        return np.concatenate(positions), torch.cat(logits).double().softmax(dim=1).numpy()

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """By part. Folds have no pooled `val`: each one's is in the others' tests."""
        parts = ("test", "val") if len(self.folds) == 1 else ("test",)
        return {part: self.score(*self.predictions(part)) for part in parts}

    def score(self, positions: np.ndarray, probabilities: np.ndarray) -> Scores:
        pairs = self.folds[0][0].study.pairs
        labels, scenes = pairs.objects.labels[positions], pairs.scenes[positions]
        return score(labels, probabilities, scenes, pairs.objects.classes, self.draws)


@dataclass(frozen=True)
class Results:
    study: Study
    outcomes: dict[Row, list[Outcome]]  # one for each seed

    @cached_property
    def test_scenes(self) -> np.ndarray:
        """The scene of each of the first row's test objects."""
        (outcome, *_), *_ = self.outcomes.values()
        return self.study.pairs.scenes[np.concatenate([split.test for _, split in outcome.folds])]

    def stages(self) -> list[Stage]:
        """Each run once, parents first."""
        last = (stage for own in self.outcomes.values() for o in own for stage, _ in o.folds)
        return list({s.run.name: s for stage in last for s in stage.with_ancestors()}.values())

    def train(self) -> None:
        if missing := [stage for stage in self.stages() if not stage.run.finished]:
            with progress_bar("Training", len(missing), "runs") as bar:
                for stage in missing:
                    bar.set_postfix_str(stage.kind, refresh=False)
                    stage.finish()
                    bar.update()

    def score(
        self, row: Row, metric: str = "macro_f1", name: str = ALL, part: str = "test"
    ) -> Figure:
        return interval(self._samples(row, metric, name, part))

    def gain(self, row: Row, control: Row | None = None, part: str = "test") -> Figure:
        """In macro-F1, on the same resamples. The default control is the row's student alone."""
        rows = row, control or replace(row, method=CONTROL)
        own, other = (self._samples(each, "macro_f1", ALL, part) for each in rows)
        return interval(own - other)

    def gains_by_seed(self, row: Row, control: Row | None = None) -> np.ndarray:
        """`gain` on the test, without resamples."""
        own, other = (
            np.array(
                [outcome.scores["test"]["macro_f1", ALL][0] for outcome in self.outcomes[each]]
            )
            for each in (row, control or replace(row, method=CONTROL))
        )
        return own - other

    def among(self, row: Row, chosen: np.ndarray) -> Figure:
        """Macro-F1 on the test objects that a mask over all objects holds for."""
        by_seed = []
        for outcome in self.outcomes[row]:
            positions, probabilities = outcome.predictions()
            if not (own := chosen[positions]).any():
                return np.nan, np.nan, np.nan
            by_seed.append(outcome.score(positions[own], probabilities[own])["macro_f1", ALL])
        return interval(mean(by_seed))

    def measurements(self, varied: Sequence[str]) -> Measurements:
        """Every score and paired gain, with the settings named."""
        measured = Measurements()
        for row, outcomes in self.outcomes.items():
            settings = {name: row.recipe.setting(name) for name in varied}
            controls = self.outcomes.get(replace(row, method=CONTROL))
            for position, outcome in enumerate(outcomes):
                for part in outcome.scores:
                    own = dict(outcome.scores[part])
                    if controls and row.method != CONTROL:
                        other = controls[position].scores[part]["macro_f1", ALL]
                        own[f"macro_f1_gain_over_{CONTROL}", ALL] = own["macro_f1", ALL] - other
                    for (metric, name), samples in own.items():
                        measured.add(outcome, row.method, part, metric, samples, name, **settings)
        return measured

    def _samples(self, row: Row, metric: str, name: str, part: str) -> np.ndarray:
        return mean(outcome.scores[part][metric, name] for outcome in self.outcomes[row])

"""The methods, and a table's rows as stages."""

from dataclasses import dataclass, replace
from functools import lru_cache

from cdfkd_lib.lidar.config import Distillation, Recipe
from cdfkd_lib.lidar.networks import BASELINES
from cdfkd_lib.lidar.pairs import Pairs
from cdfkd_lib.lidar.splits import Lesson, Split, make_split, with_few_labels
from cdfkd_lib.lidar.stage import Stage, Study
from cdfkd_lib.lidar.stages import DistilledStage, DistillerStage, PointStage, TeacherStage

CONTROL, HEADLINE = "student_alone", "student_distilled"
METHODS = ("teacher", CONTROL, "student_logits", "student_features", HEADLINE, "fused", *BASELINES)
CAMERA_METHODS = ("teacher", "fused")


@dataclass(frozen=True)
class Row:
    method: str
    recipe: Recipe

    def stages(self, study: Study, seed: int) -> list[tuple[Stage, Split]]:
        """One for each fold."""
        labels, share = study.pairs.objects.labels, self.recipe.splitting.label_share
        folds = splits(study.pairs, self.recipe.splitting.folds)
        thinned = [with_few_labels(split, labels, share, seed) for split in folds]
        return [(self._stage(study, Lesson.of(split, labels), seed), split) for split in thinned]

    def _stage(self, study: Study, lesson: Lesson, seed: int) -> Stage:
        recipe, given = self.recipe, self.recipe.distillation
        if self.method in CAMERA_METHODS:
            kind = TeacherStage if self.method == "teacher" else DistillerStage
            return kind(study, recipe, lesson, seed)
        if self.method in BASELINES:
            return PointStage(study, recipe, lesson, seed, self.method)
        own = {
            CONTROL: Distillation(soft_weight=0, feature_weight=0),
            "student_logits": replace(
                given, soft_target="teacher", feature_weight=0, adversarial_weight=0
            ),
            "student_features": Distillation(
                soft_weight=0, feature_weight=given.feature_weight or 1, shuffled=given.shuffled
            ),
            HEADLINE: given,
        }[self.method]
        if not (own.is_soft or own.matches_features):
            return PointStage(study, recipe, lesson, seed)
        return DistilledStage(study, replace(recipe, distillation=own), lesson, seed)


@lru_cache(maxsize=4)
def splits(pairs: Pairs, folds: int) -> list[Split]:
    return [make_split(pairs.scenes, pairs.objects.labels, folds, fold) for fold in range(folds)]

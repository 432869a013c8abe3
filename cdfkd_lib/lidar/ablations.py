"""Notebook 09's experiments. Each changes one thing about a recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cdfkd_lib.lidar.config import Recipe
from cdfkd_lib.lidar.rows import CONTROL, HEADLINE, Row

_SWEEPS: dict[str, tuple[Any, ...]] = {
    "temperature": (0.1, 0.5, 1, 2, 3.5, 10),
    "soft_weight": (0.01, 0.1, 0.3, 0.5, 0.75, 1),
    "heads": (8, 16, 32),
    "size": ("small", "medium", "large"),
    "optimizer": ("adamw", "sgd", "adagrad", "adadelta"),
}
_LABEL_SHARES = (0.01, 0.03, 0.1, 1)
ABLATIONS = (*_SWEEPS, "teacher", "components", "folds", "label_share")


@dataclass(frozen=True)
class Ablation:
    name: str
    variants: dict[str, Recipe]
    methods: tuple[str, ...] = (CONTROL, HEADLINE)

    @property
    def rows(self) -> list[Row]:
        return [Row(method, recipe) for recipe in self.variants.values() for method in self.methods]

    @staticmethod
    def reports(method: str, variant: Recipe) -> bool:
        """A shuffled teacher is still scored on the right pictures, which would mislead."""
        return not (method == "teacher" and variant.distillation.shuffled)


def make_ablation(name: str, recipe: Recipe, teachers: Sequence[str], label_folds: int) -> Ablation:
    with_camera = ("teacher", "fused", CONTROL, HEADLINE)
    if name in _SWEEPS:
        # A learning rate that was set for one optimiser would not suit the others.
        rate = {"lr": None} if name == "optimizer" else {}
        values = _SWEEPS[name]
        if name == "heads":
            given = recipe.transformer
            values = tuple(sorted(n for n in {*values, given.heads} if given.width % n == 0))
        return Ablation(name, {str(v): recipe.changed(**{name: v}, **rate) for v in values})
    if name == "teacher":
        return Ablation(name, dict(_with_teacher(recipe, own) for own in teachers), with_camera)
    if name == "components":
        return Ablation(name, _components(recipe))
    if name == "folds":
        folded = recipe.changed(folds=recipe.splitting.folds if recipe.splitting.folds > 1 else 5)
        variants = {"as set": folded, "shuffled teacher": folded.changed(shuffled=True)}
        return Ablation(name, variants, with_camera)
    folded = recipe.changed(folds=max(recipe.splitting.folds, label_folds))
    shares = {f"{share:.0%}": folded.changed(label_share=share) for share in _LABEL_SHARES}
    control = folded.changed(label_share=_LABEL_SHARES[1], shuffled=True)
    return Ablation(
        name, shares | {f"{_LABEL_SHARES[1]:.0%}, shuffled teacher": control}, with_camera
    )


def _with_teacher(recipe: Recipe, name: str) -> tuple[str, Recipe]:
    """A file of weights belongs to the recipe's own teacher."""
    if name != recipe.teacher.teacher:
        recipe = recipe.changed(teacher=name, weights=recipe.teacher.weights and "hub")
    return f"{name} ({recipe.teacher.start})", recipe


def _components(recipe: Recipe) -> dict[str, Recipe]:
    """Each is switched away from where the recipe has it."""
    given = recipe.distillation
    has_schedule = given.final_temperature is not None or given.final_soft_weight is not None
    # component -> whether it is on, the change that turns it on, and the one that turns it off
    switches: dict[str, tuple[object, dict[str, Any], dict[str, Any]]] = {
        "soft targets": (
            given.is_soft,
            {"soft_weight": 0.5},
            {"soft_weight": 0, "final_soft_weight": None},
        ),
        "the transformer": (
            given.soft_target == "transformer",
            {"soft_target": "transformer"},
            {"soft_target": "teacher"},
        ),
        "out-of-fold logits": (
            recipe.transformer.inner_folds > 1,
            {"inner_folds": 3},
            {"inner_folds": 1},
        ),
        "schedules": (
            has_schedule,
            {"final_temperature": 1, "final_soft_weight": 0.1},
            {"final_temperature": None, "final_soft_weight": None},
        ),
        "the feature loss": (given.feature_weight, {"feature_weight": 1}, {"feature_weight": 0}),
        "the adversarial loss": (
            given.adversarial_weight,
            {"adversarial_weight": 0.1},
            {"adversarial_weight": 0},
        ),
        "a shuffled teacher": (given.shuffled, {"shuffled": True}, {"shuffled": False}),
    }
    return {"as set": recipe} | {
        f"{'without' if is_on else 'with'} {name}": recipe.changed(**(off if is_on else on))
        for name, (is_on, on, off) in switches.items()
    }

"""What a distilled student learns from, beside its labels."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cdfkd_lib.lidar.config import Distillation


def soft_loss(student: Tensor, target: Tensor, temperature: float) -> Tensor:
    """KL(target | student) of softened logits. The square keeps the gradient's size as it was."""
    own, wanted = (F.log_softmax(logits / temperature, dim=1) for logits in (student, target))
    return F.kl_div(own, wanted, reduction="batchmean", log_target=True) * temperature**2


def scheduled(start: float, final: float | None, progress: float) -> float:
    return start if final is None else start + (final - start) * progress


class Imitation(nn.Module):
    """The distilled loss. Its layers serve training only, and are not kept."""

    def __init__(
        self, config: Distillation, width: int, logits: Tensor | None, embeddings: Tensor | None
    ) -> None:
        """`width` is the student's. The targets have a row for each training object."""
        super().__init__()
        self.config, self.logits, self.embeddings = config, logits, embeddings
        if embeddings is not None:
            teacher_width = embeddings.shape[1]
            self.project = nn.Linear(width, teacher_width)
        if config.adversarial_weight:
            self.discriminator = nn.Sequential(
                nn.Linear(teacher_width, 128), nn.ReLU(), nn.Linear(128, 1)
            )

    def forward(
        self, hard: Tensor, logits: Tensor, embeddings: Tensor, rows: Tensor, progress: float
    ) -> dict[str, Tensor]:
        """Each term by name, and their weighted sum as `total`. `progress` runs from 0 to 1."""
        config, terms, total = self.config, {"hard": hard}, hard
        if self.logits is not None:
            alpha = scheduled(config.soft_weight, config.final_soft_weight, progress)
            temperature = scheduled(config.temperature, config.final_temperature, progress)
            terms["soft"] = soft_loss(logits, self.logits[rows].to(logits), temperature)
            total = (1 - alpha) * hard + alpha * terms["soft"]
        if self.embeddings is not None:
            wanted, own = self.embeddings[rows].to(embeddings), self.project(embeddings)
            terms["feature"] = 1 - F.cosine_similarity(own, wanted).mean()
            total = total + config.feature_weight * terms["feature"]
            if config.adversarial_weight:
                terms["adversarial"] = self._adversarial(wanted, own)
                total = total + config.adversarial_weight * terms["adversarial"]
        return terms | {"total": total}

    def _adversarial(self, teacher: Tensor, student: Tensor) -> Tensor:
        """The discriminator's loss. Its gradient reaches the student reversed."""
        both = torch.stack([teacher, 2 * student.detach() - student])
        verdicts = self.discriminator(F.layer_norm(both, both.shape[2:]))
        return (F.softplus(-verdicts[0]).mean() + F.softplus(verdicts[1]).mean()) / 2

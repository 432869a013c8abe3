"""What distillation has to work with: the views, the feature cosine and the gradients."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from cdfkd_lib.detection.config import Experiment
from cdfkd_lib.detection.losses import global_loss, instance_loss
from cdfkd_lib.detection.model import Batch, Detector
from cdfkd_lib.detection.sampling import CleanBatches, Draw, random_stream
from cdfkd_lib.detection.step import step_losses
from cdfkd_lib.detection.study import Study
from cdfkd_lib.detection.views import as_batch, student_views, whole_view

_COSINE_IMAGES = 48
_GRADIENT_STEPS = 8
_LOSS_SCALE = 1024  # keeps small gradients from underflowing in float16


def training_views(study: Study, experiment: Experiment, step: int = 0) -> tuple[Batch, Batch]:
    """Exactly what the teacher and the student see at a step of training."""
    clean = CleanBatches(experiment, study.data)[step]
    rng = random_stream(experiment, Draw.STUDENT_VIEW, step)
    return clean, student_views(clean, experiment.method, rng)


@torch.no_grad()
def feature_cosines(
    study: Study, experiment: Experiment, teacher: Detector, student: Detector
) -> pd.DataFrame:
    """One minus eq. 1 and eq. 2, on source images that training never sees.

    Features share much whatever they show, so the cosine to another image gives the scale.
    """
    images = (study.data.val or study.data.test).sample(_COSINE_IMAGES).images
    method, rng = experiment.method, np.random.default_rng(experiment.seed)
    student.eval()
    records = []
    batches = [
        as_batch([whole_view(image, experiment.architecture.short_side)]).to(study.device)
        for image in images
    ]
    for position, clean in enumerate(batches):
        views = {
            "the clean image": clean,
            "its own view": student_views(clean, method, rng),
            "another image": replace(clean, images=batches[position - 1].images),
        }
        wanted = teacher.features(clean, method.features)
        for name, view in views.items():
            for level in zip(wanted, student.features(view, method.features), strict=True):
                instance = 1 - instance_loss(*level).item() if len(clean.boxes[0]) else np.nan
                records.append((name, 1 - global_loss(*level).item(), instance))
    cosines = pd.DataFrame(records, columns=["student sees", "global", "instance"])
    return cosines.groupby("student sees", sort=False).mean()


def gradient_shares(study: Study, experiment: Experiment, teacher: Detector) -> pd.DataFrame:
    """Each weighted loss at the student's start: its value, and its pull on the backbone."""
    student, method = study.starting_detector(experiment).train(), experiment.method
    parameters = [p for p in student.backbone.parameters() if p.requires_grad]
    batches = CleanBatches(experiment, study.data)
    records = []
    for step in range(min(_GRADIENT_STEPS, len(batches))):
        terms = step_losses(student, teacher, batches[step].to(study.device), experiment, step)
        parts = {
            "detection": torch.stack(
                [t for n, t in terms.items() if n.startswith(("rpn", "roi"))]
            ).sum(),
            "global": method.alpha * terms["global"],
            "instance": method.beta * terms["instance"],
        } | {name: term for name, term in terms.items() if name.startswith("extra")}
        for name, loss in parts.items():
            gradients = torch.autograd.grad(loss * _LOSS_SCALE, parameters, retain_graph=True)
            norm = torch.nn.utils.get_total_norm(gradients).item() / _LOSS_SCALE
            records.append((name, loss.item(), norm))
    means = pd.DataFrame(records, columns=["loss", "value", "gradient norm"]).groupby("loss").mean()
    return means.assign(share=means["gradient norm"] / means["gradient norm"].sum())

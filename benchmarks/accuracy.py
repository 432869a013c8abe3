"""`python -m benchmarks.accuracy`: the speed costs no mAP.

torchvision tests the `quick` baseline's weights in float32. It also trains a detector of its own,
from the same start and on the same batches. The baseline is trained first if the store lacks it.
"""

import torch
from torch import nn

from benchmarks.twin import as_inputs, torchvision_twin
from cdfkd_lib.data.loading import load_dataset
from cdfkd_lib.data.records import Split
from cdfkd_lib.detection.config import Experiment
from cdfkd_lib.detection.metrics import Detections, interval, map50
from cdfkd_lib.detection.model.pyramid import flatten_boxes
from cdfkd_lib.detection.presets import PRESETS
from cdfkd_lib.detection.rows import make_experiment
from cdfkd_lib.detection.sampling import CleanBatches
from cdfkd_lib.detection.step import rate_factor
from cdfkd_lib.detection.study import Study
from cdfkd_lib.detection.views import whole_view
from cdfkd_lib.display.tables import with_interval
from cdfkd_lib.runs.device import choose_device, mixed_precision
from cdfkd_lib.runs.progress import progress_bar
from cdfkd_lib.runs.store import RunStore
from cdfkd_lib.runs.workspace import home

PRESET = PRESETS["quick"]
SIDE = PRESET.architecture.short_side  # also that of the street images, so nothing is resized


def main() -> None:
    data, experiment = load_dataset("street"), make_experiment(PRESET, "baseline")
    study = Study(data, RunStore(home() / "runs"), choose_device("cpu"))
    trained = study.trained(experiment)
    ours = map50(data.test.images, trained.detections(data.test), data.classes)
    print(f"ours: {with_interval(interval(ours))} mAP50 on synthetic {data.test.domain}")
    peers = {
        "our weights": torchvision_twin(trained.load(), SIDE),
        "its own training": _trained_twin(study, experiment),
    }
    for name, twin in peers.items():
        theirs = map50(data.test.images, _detections(twin, data.test), data.classes)
        own, gap = with_interval(interval(theirs)), with_interval(interval(ours - theirs), True)
        print(f"torchvision with {name}: {own}; ours minus that: {gap}")


def _trained_twin(study: Study, experiment: Experiment) -> nn.Module:
    torch.manual_seed(experiment.seed)
    twin = torchvision_twin(study.starting_detector(experiment), SIDE)
    twin.to(memory_format=torch.channels_last)
    schedule, batches = experiment.schedule, CleanBatches(experiment, study.data)
    body = [p for p in twin.backbone.body.parameters() if p.requires_grad]
    rest = [p for name, p in twin.named_parameters() if not name.startswith("backbone.body")]
    groups = [{"params": body, "lr": schedule.lr * schedule.backbone_lr_factor}, {"params": rest}]
    optimizer = torch.optim.AdamW(
        groups, schedule.lr, weight_decay=schedule.weight_decay, fused=True
    )
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: rate_factor(schedule, step, len(batches))
    )
    with progress_bar("Training torchvision", len(batches), "steps") as bar:
        for step in range(len(batches)):
            with mixed_precision(study.device):
                loss = sum(twin(*as_inputs(batches[step])).values())
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            rates.step()
            bar.update()
    return twin


@torch.no_grad()
def _detections(twin: nn.Module, split: Split) -> Detections:
    found = [twin.eval()([whole_view(image, SIDE)[0] / 255])[0] for image in split.images]
    boxes, owners = flatten_boxes([own["boxes"] for own in found])
    scores, labels = (torch.cat([own[part] for own in found]) for part in ("scores", "labels"))
    return Detections(*(part.numpy() for part in (owners, boxes, scores, labels - 1)))


if __name__ == "__main__":
    main()

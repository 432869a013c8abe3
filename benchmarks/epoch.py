"""A CD-FKD epoch from JPEG files to saved weights, against the usual way to write one."""

import copy
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import torch
import torch.nn.functional as F
from imagecorruptions import corrupt, get_corruption_names
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision.ops import roi_align
from torchvision.transforms.functional import to_tensor

from benchmarks import inputs
from benchmarks.detector import DEVICE, RESNET18, SCHEDULE, TUNED, peer_optimizer, precast, tuned
from benchmarks.timing import Line, line, seconds
from benchmarks.twin import torchvision_twin
from cdfkd_lib.data import records
from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.config import Experiment, Method
from cdfkd_lib.detection.presets import PRESETS
from cdfkd_lib.detection.training import train
from cdfkd_lib.runs.device import mixed_precision
from cdfkd_lib.runs.store import Run
from cdfkd_lib.runs.workspace import home

IMAGES, WARM_UP_IMAGES = 48, 4


def measure() -> Iterator[Line]:
    architecture = replace(RESNET18, short_side=360)
    schedule = replace(SCHEDULE, epochs=1)
    method = replace(PRESETS["paper"].method, alpha=1.0, beta=1.0)
    plain = Experiment(architecture, schedule, Method())
    experiment = Experiment(architecture, schedule, method, teacher=plain)
    student = inputs.detector(architecture).to(DEVICE)
    teacher, peer = copy.deepcopy(student).freeze(), tuned(torchvision_twin(student, 360))
    runs = (Run(home() / f"epoch-{number}") for number in count())

    def ours(data: records.Dataset) -> None:
        run = next(runs)
        run.update_record(label="an epoch")
        with inputs.quietly():
            train(student, teacher, experiment, data, run)

    # One worker keeps ahead of a CPU's steps, and more would take its cores.
    workers = 1 if DEVICE.type == "cpu" else 8
    peer_teacher = precast(peer.backbone.body)
    corrupt(np.zeros((48, 48, 3), np.uint8), 1, "glass_blur")  # compiled before the worker starts
    for images in (WARM_UP_IMAGES, IMAGES):
        data = inputs.dataset(images)
        loader = DataLoader(Views(data.train.images), batch_size=None, num_workers=workers)
        ours_s = seconds(partial(ours, data))
        peer_s = seconds(partial(peer_epoch, peer, peer_teacher, loader))
    yield line("cdfkd_epoch", ours_s, f"{TUNED}, imagecorruptions", peer_s)


class Views(Dataset):
    """Batches of (clean image, its boxes, student's image, its boxes, labels), at one scale."""

    def __init__(self, images: tuple[LabelledImage, ...]) -> None:
        self.images = images

    def __len__(self) -> int:
        return len(self.images) // SCHEDULE.batch_size

    def __getitem__(self, position: int) -> list[tuple[Tensor, ...]]:
        random.seed(position)
        scale = np.linspace(0.6, 1.0, 2 * len(self) + 1)[2 * position + 1]
        return [self._views(image, scale) for image in self.images[position :: len(self)]]

    def _views(self, image: LabelledImage, scale: float) -> tuple[Tensor, ...]:
        clean, boxes = Image.open(image.path).convert("RGB"), torch.tensor(image.boxes)
        if random.random() < 0.5:
            clean = clean.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            boxes[:, [0, 2]] = image.width - boxes[:, [2, 0]]
        size = round(image.width * scale), round(image.height * scale)
        small = np.asarray(clean.resize(size, Image.Resampling.BILINEAR))
        seen = corrupt(small, random.randint(1, 5), random.choice(get_corruption_names()))
        labels = torch.tensor(image.labels) + 1
        return to_tensor(clean), boxes, to_tensor(seen.copy()), boxes * float(scale), labels


def peer_epoch(student: nn.Module, teacher_body: nn.Module, loader: DataLoader) -> None:
    optimizer, caught = peer_optimizer(student.train()), {}
    hook = student.backbone.body.register_forward_hook(lambda *given: caught.update(given[2]))
    for views in loader:
        clean, boxes, seen, seen_boxes, labels = (
            [tensor.to(DEVICE) for tensor in part] for part in zip(*views, strict=True)
        )
        targets = [{"boxes": b, "labels": n} for b, n in zip(seen_boxes, labels, strict=True)]
        with mixed_precision(DEVICE):
            loss = sum(student(seen, targets).values())
            with torch.no_grad():
                wanted = teacher_body(student.transform(clean)[0].tensors)["3"].float()
        own = caught["3"].float()
        enlarged = F.interpolate(own, wanted.shape[2:], mode="bilinear")
        wanted_objects = roi_align(wanted, boxes, 7, 1 / 32, 2, aligned=True)
        own_objects = roi_align(own, seen_boxes, 7, 1 / 32, 2, aligned=True)
        for first, second in ((wanted, enlarged), (wanted_objects, own_objects)):
            loss = loss + 1 - F.cosine_similarity(first.flatten(1), second.flatten(1)).mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    hook.remove()

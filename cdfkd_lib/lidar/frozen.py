"""A frozen teacher's embeddings. They need no labels, so one pass serves every fold and seed."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cdfkd_lib.fingerprint import digest, file_digest
from cdfkd_lib.lidar.code import code_version
from cdfkd_lib.lidar.config import Teacher
from cdfkd_lib.lidar.stage import Study
from cdfkd_lib.lidar.teachers import Encoder, crops
from cdfkd_lib.lidar.training import precision
from cdfkd_lib.runs.checkpoints import load_tensors, stored_in_parts
from cdfkd_lib.runs.progress import progress_bar
from cdfkd_lib.runs.workspace import home

_BATCH_SIZE, _PART_BATCHES = 32, 8


def identity(config: Teacher) -> dict[str, Any]:
    """What decides the encoder's start. A file of weights stands for its content."""
    weights = config.weights if config.is_pretrained else None
    weights = weights if weights in ("hub", None) else file_digest(str(weights))
    return {"teacher": config.teacher, "weights": weights, "crop_side": config.crop_side}


def frozen_embeddings(study: Study, config: Teacher) -> Tensor:
    """(N, D) bfloat16, of every object."""
    key = digest([identity(config), study.pairs.digest("crops"), code_version("encoder")])
    if key not in study.embeddings:
        path = home() / "cache" / "teachers" / f"{key}.safetensors"
        study.embeddings[key] = _encoded(path, study, config)
    return study.embeddings[key]


@torch.no_grad()
def _encoded(path: Path, study: Study, config: Teacher) -> Tensor:
    if path.is_file():
        return load_tensors(path)["embeddings"]
    objects = study.pairs.objects
    batches = np.array_split(np.arange(len(objects)), -(-len(objects) // _BATCH_SIZE))
    with torch.random.fork_rng(devices=[]):  # a warm cache and a cold one must train alike
        encoder = Encoder(config).to(study.device).eval()

    def encode(part: int) -> dict[str, Tensor]:
        own = batches[part * _PART_BATCHES : (part + 1) * _PART_BATCHES]
        rows = torch.cat([encoder(crops(objects, b, None).to(study.device)) for b in own])
        bar.update(own[-1][-1] + 1 - bar.n)
        return {"embeddings": rows.bfloat16().cpu()}

    with (
        precision(study.device),
        progress_bar(f"Encoding with {config.teacher}", len(objects), "crops") as bar,
    ):
        return stored_in_parts(path, -(-len(batches) // _PART_BATCHES), encode)["embeddings"]

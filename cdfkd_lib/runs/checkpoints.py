"""Tensors on disk, as safetensors: loading them executes no code."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.files import write_atomically


def save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    write_atomically(
        path, save({name: t.detach().cpu().contiguous() for name, t in tensors.items()})
    )


def load_tensors(path: Path) -> dict[str, Tensor]:
    # Read, not mapped: Windows cannot replace or delete a file that is still mapped.
    try:
        return load(path.read_bytes())
    except SafetensorError as error:
        raise InputError(
            f"{path} is damaged, as by a copy that broke off ({error}). Copy it again, or delete "
            "it to have it made anew."
        ) from error


def stored_tensors(path: Path, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    """What `compute` returned the first time."""
    if not path.is_file():
        save_tensors(path, compute())
    return load_tensors(path)


def parts_lock(path: Path) -> FileLock:
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_suffix(".lock"))


def store_parts(
    path: Path, parts: Iterable[int], compute: Callable[[int], dict[str, Tensor]]
) -> list[Path]:
    """Keep each part of a long job beside `path`, so that a kill loses one part at most."""
    files = {part: path.with_suffix(".parts") / f"{part}.safetensors" for part in parts}
    for part, file in files.items():
        if not file.is_file():
            save_tensors(file, compute(part))
    return list(files.values())


def stored_in_parts(
    path: Path, count: int, compute: Callable[[int], dict[str, Tensor]]
) -> dict[str, Tensor]:
    """The rows of all `count` parts. Of two jobs that need them, one waits for the other."""
    if not path.is_file():
        with parts_lock(path):
            if not path.is_file():
                parts = list(map(load_tensors, store_parts(path, range(count), compute)))
                save_tensors(path, {name: torch.cat([p[name] for p in parts]) for name in parts[0]})
                shutil.rmtree(path.with_suffix(".parts"))
    return load_tensors(path)


def save_checkpoint(
    path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, history: dict[str, list[float]]
) -> None:
    """`history` has a value for each step taken, so it also says where to resume."""
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for position, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{position}/{name}": t for name, t in state.items() if t is not None}
    tensors |= {f"history/{name}": torch.tensor(values) for name, values in history.items()}
    save_tensors(path, tensors)


def load_checkpoint(
    path: Path, model: nn.Module, optimizer: torch.optim.Optimizer
) -> dict[str, list[float]]:
    """Restore the model and the optimiser in place, and return the history."""
    parts: dict[str, dict[str, Tensor]] = {"model": {}, "optimizer": {}, "history": {}}
    for key, tensor in load_tensors(path).items():
        part, name = key.split("/", 1)
        parts[part][name] = tensor
    state: dict[int, dict[str, Tensor]] = {}
    for key, tensor in parts["optimizer"].items():
        position, name = key.split("/")
        state.setdefault(int(position), {})[name] = tensor
    model.load_state_dict(parts["model"])
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return {name: values.tolist() for name, values in parts["history"].items()}

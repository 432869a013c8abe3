"""Tensors on disk, as safetensors: loading them executes no code."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from cdfkd_lib.runs.files import write_atomically


def save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    write_atomically(
        path, save({name: t.detach().cpu().contiguous() for name, t in tensors.items()})
    )


def load_tensors(path: Path) -> dict[str, Tensor]:
    # Read, not mapped: Windows cannot replace or delete a file that is still mapped.
    return load(path.read_bytes())


def stored_tensors(path: Path, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    """What `compute` returned the first time."""
    if not path.is_file():
        save_tensors(path, compute())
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

"""Training's whole state in one safetensors file, so that a kill leaves the old one or the new."""

from collections import defaultdict
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from croptally.core.errors import ModelError
from croptally.core.files import replacing
from croptally.training.record import Record

Tensors = dict[str, Tensor]


def save_checkpoint(path: Path, record: Record, parts: dict[str, Tensors]) -> None:
    flat = {
        f"{part}/{name}": value.detach().cpu().contiguous()
        for part, tensors in parts.items()
        for name, value in tensors.items()
    }
    with replacing(path) as draft:
        save_file(flat, draft, {"record": record.model_dump_json()})


def load_checkpoint(path: Path) -> tuple[Record, dict[str, Tensors]]:
    parts: dict[str, Tensors] = defaultdict(dict)
    try:
        with safe_open(path, "pt") as file:
            record = Record.model_validate_json((file.metadata() or {}).get("record", ""))
            for key in file.keys():  # noqa: SIM118
                part, _, name = key.partition("/")
                parts[part][name] = file.get_tensor(key).clone()  # the file is replaced later
    except (SafetensorError, ValidationError) as error:
        raise ModelError(f"{path}: damaged, or written by a newer croptally") from error
    return record, parts


def optimiser_tensors(optimiser: torch.optim.Optimizer) -> Tensors:
    state = optimiser.state_dict()["state"]
    return {f"{index}/{name}": value for index in state for name, value in state[index].items()}


def restore_optimiser(optimiser: torch.optim.Optimizer, tensors: Tensors) -> None:
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    state: dict[int, Tensors] = defaultdict(dict)
    for key, value in tensors.items():
        index, name = key.split("/")
        parameter = parameters[int(index)]
        # Fused optimisers need their state laid out in memory as the parameter is.
        alike = value.shape == parameter.shape
        state[int(index)][name] = torch.empty_like(parameter).copy_(value) if alike else value
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})

"""What a trained network attends to: its maps around each attention, and its evidence by stage."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from croptally.core.boxes import Array
from croptally.detection.inference import padded_batch
from croptally.nets.cbam import CBAM
from croptally.nets.detector import DetectorNet
from croptally.nets.dyhead import DyHead, ScaleAwareness, TaskAwareness
from croptally.training.export import as_input

# What to keep of one call of a module, from its arguments and its result.
Tap = Callable[[tuple[Any, ...], Any], Tensor]


@torch.no_grad()
def attention_maps(net: DetectorNet, image: Array) -> dict[int, dict[str, Array]]:
    """By stride, then by step: features (channels, rows, columns). Empty without attention."""
    inputs = _as_batch(image)
    maps: dict[int, dict[str, Array]] = defaultdict(dict)

    def listen(step: str, tap: Tap) -> Callable[..., None]:
        def keep(module: nn.Module, arguments: tuple[Any, ...], result: Any) -> None:
            features = tap(arguments, result)[0]
            stride = inputs.shape[-1] // features.shape[-1]
            rows, columns = (-(-side // stride) for side in image.shape[:2])
            maps[stride][step] = features[:, :rows, :columns].numpy().copy()

        return keep

    with ExitStack() as hooks:
        for step, module, tap in _taps(net):
            hooks.enter_context(module.register_forward_hook(listen(step, tap)))
        net(inputs)
    return dict(maps)


def _taps(net: DetectorNet) -> list[tuple[str, nn.Module, Tap]]:
    def given(arguments: tuple[Any, ...], result: Any) -> Tensor:
        return arguments[0]

    def made(arguments: tuple[Any, ...], result: Any) -> Tensor:
        return result

    def averaged(arguments: tuple[Any, ...], branches: Any) -> Tensor:
        return torch.stack(branches).mean(0)

    taps: list[tuple[str, nn.Module, Tap]] = []
    for module in net.modules():
        if isinstance(module, CBAM):
            taps.append(("before attention", module.channel, given))
            taps.append(("channel attention", module.channel, made))
            taps.append(("spatial attention", module.spatial, made))
        elif isinstance(module, DyHead):
            taps += [("before attention", lateral, made) for lateral in module.laterals]
            taps.append(("spatial attention", module.spatial, averaged))
            if isinstance(module.scale, ScaleAwareness):
                taps.append(("scale attention", module.task, given))
            if isinstance(module.task, TaskAwareness):
                taps.append(("task attention", module.task, made))
    return taps


def stage_heat(net: DetectorNet, image: Array) -> Array:
    """(stages, height, width): how much each place of the backbone's maps adds to a stage's scores.

    This is LayerCAM, a Grad-CAM that weighs each cell by its own gradient and so keeps small
    organs apart. Each stage's peak is its best score, so a stage that is not in view stays cold.
    """
    levels: list[Tensor] = []

    def keep(module: nn.Module, arguments: Any, result: Any) -> Any:
        # Gradients come from the neck alone. Through the backbone's own max-pools, every organ's
        # would land on the one brightest place.
        named = isinstance(result, dict)
        levels.extend(
            each.detach().requires_grad_() for each in (result.values() if named else result)
        )
        return dict(zip(result, levels, strict=True)) if named else levels

    inputs = _as_batch(image)
    with net.get_submodule("backbone").register_forward_hook(keep):
        _, scores = net.decode(net(inputs))
    # A finer level than the detector's own shows edges, not organs.
    levels = [level for level in levels if level.shape[-1] * net.strides[0] <= inputs.shape[-1]]
    heats = []
    for stage in scores[0].T:
        # Squaring lets the few boxes that are organs outweigh the many that are not.
        gradients = torch.autograd.grad(stage.square().sum(), levels, retain_graph=True)
        heat = torch.zeros_like(inputs[:, :1])
        for level, gradient in zip(levels, gradients, strict=True):
            evidence = (level.detach() * gradient.relu()).sum(1, keepdim=True).relu()
            heat += functional.interpolate(evidence, inputs.shape[2:], mode="bilinear")
        heat = heat[0, 0, : image.shape[0], : image.shape[1]]
        heats.append(heat / heat.max().clamp(min=1e-30) * stage.detach().max())
    return torch.stack(heats).numpy()


def _as_batch(image: Array) -> Tensor:
    return as_input(torch.tensor(padded_batch(image)))

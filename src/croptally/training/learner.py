"""A network with all that one step of learning needs."""

from functools import partial

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from croptally.nets.detector import DetectorNet
from croptally.nets.swift import Swift
from croptally.training.batches import Batch
from croptally.training.checkpoint import Tensors, optimiser_tensors, restore_optimiser
from croptally.training.export import as_input
from croptally.training.losses.targets import Loss
from croptally.training.optimisers import Average, follow_schedule, make_optimisers
from croptally.training.settings import TrainSettings

MOST_GRADIENT_NORM = 10.0


def fast_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is many times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class Learner:
    def __init__(
        self,
        net: DetectorNet,
        loss: Loss,
        settings: TrainSettings,
        starts_trained: bool,
        accelerator: Accelerator,
    ) -> None:
        self.device, self.precision = accelerator.device, fast_precision(accelerator.device)
        self.net, self.loss, self.settings = net, loss, settings
        # Channels last is the fast layout, but Apple's backend has failed on its gradients.
        self.layout = torch.contiguous_format if self.device.type == "mps" else torch.channels_last
        net.to(self.device, memory_format=self.layout).train()  # type: ignore[call-overload]
        if starts_trained and isinstance(net, Swift):
            _freeze(net, settings)
        self.forward = accelerator.prepare_model(net)  # keeps several processes in step
        slower = net.get_submodule("backbone").parameters() if starts_trained else ()
        self.optimisers = make_optimisers(net, settings.optimiser, slower, self.precision)
        self.average = Average(net)
        self.trainable = [parameter for parameter in net.parameters() if parameter.requires_grad]
        self.rate = 0.0
        if self.device.type == "cpu" and self.precision == torch.bfloat16:
            _avoid_slow_gradients(net)

    def learn(self, batch: Batch, step: int, spent: float) -> dict[str, Tensor]:
        """One step. The losses stay on the device, so that nothing waits for it."""
        images, targets = batch
        self.rate = follow_schedule(self.optimisers, self.settings.optimiser, spent)
        with torch.autocast(self.device.type, torch.bfloat16, self.precision == torch.bfloat16):
            maps = self.forward(as_input(images).contiguous(memory_format=self.layout))
        losses = self.loss([level.float() for level in maps], targets)
        torch.stack([*losses.values()]).sum().backward()
        nn.utils.clip_grad_norm_(self.trainable, MOST_GRADIENT_NORM)
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()
        self.average.follow(self.net, step, self.settings.optimiser.averaging_share)
        return {name: value.detach() for name, value in losses.items()}

    def state(self) -> dict[str, Tensors]:
        parts = {type(each).__name__: optimiser_tensors(each) for each in self.optimisers}
        return {"net": self.net.state_dict(), "average": self.average.module.state_dict(), **parts}

    def restore(self, parts: dict[str, Tensors]) -> None:
        self.net.load_state_dict(parts["net"])
        self.average.module.load_state_dict(parts["average"])
        for optimiser in self.optimisers:
            restore_optimiser(optimiser, parts[type(optimiser).__name__])


def _freeze(net: Swift, settings: TrainSettings) -> None:
    for layer in net.backbone.down_to(settings.frozen_stride):
        layer.requires_grad_(False).eval()
    for layer in net.backbone.modules():
        if settings.frozen_depthwise and isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.requires_grad_(False)


def _avoid_slow_gradients(net: DetectorNet) -> None:
    """oneDNN has no fast bfloat16 gradient for a strided depthwise layer: it takes 20× as long."""
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.stride != (1, 1):
            layer.forward = partial(_in_float32, layer)  # type: ignore[method-assign]


def _in_float32(layer: nn.Conv2d, features: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(layer, features.float()).to(features.dtype)

"""The optimisers, their schedule, and the moving average of the weights."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from timm.optim.muon import zeropower_via_newtonschulz as orthogonal
from timm.utils import ModelEmaV3
from torch import Tensor, nn

from croptally.training.settings import Optimiser

LEAST_MUON_SIDE = 16  # thinner layers, such as outputs and depthwise filters, go to AdamW
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # Keller Jordan's quintic, for five rounds
ADAM_STEP_SIZE = 0.2  # the usual root mean square of AdamW's step, at a rate of 1


class Muon(torch.optim.Optimizer):
    """Momentum whose step for each layer is made orthogonal. It learns more from each batch.

    torch's own takes no convolutions. timm's works in bfloat16 alone, which takes 13 times as long
    on a CPU without it. Steps are sized as AdamW's, so that one rate serves both.
    """

    def __init__(self, groups: list[dict[str, Any]], precision: torch.dtype) -> None:
        super().__init__(groups, {"lr": 0.0, "momentum": 0.0})
        self.precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            alike = defaultdict(list)  # layers of one shape go through together
            for weight in group["params"]:
                if weight.grad is not None:
                    alike[weight.shape].append(weight)
            for weights in alike.values():
                self._update(weights, group)

    def _update(self, weights: list[Tensor], group: dict[str, Any]) -> None:
        gradients = torch.stack([_as_matrix(weight.grad) for weight in weights])
        state = self.state[weights[0]]
        if not state:
            state["velocity"] = torch.zeros_like(gradients)
        state["velocity"].lerp_(gradients, 1 - group["momentum"])
        ahead = gradients.lerp_(state["velocity"], group["momentum"])
        steps = orthogonal(ahead, 5, [NEWTON_SCHULZ], 1e-12, dtype=self.precision).float()
        steps *= group["lr"] * ADAM_STEP_SIZE * math.sqrt(max(steps.shape[1:]))
        outputs, inputs, height, width = weights[0].shape
        shaped = steps.reshape(-1, outputs, height, width, inputs).permute(0, 1, 4, 2, 3)
        torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_sub_(weights, shaped.unbind())


def _as_matrix(weight: Any) -> Tensor:
    return weight.permute(0, 2, 3, 1).flatten(1)  # no copy in the channels-last layout


def make_optimisers(
    net: nn.Module, settings: Optimiser, trained: Iterable[Tensor], precision: torch.dtype
) -> list[torch.optim.Optimizer]:
    """Optimisers that between them cover every trainable parameter. `trained` ones go slower."""
    slower = set(trained)
    members = defaultdict(list)
    for name, parameter in net.named_parameters():
        if parameter.requires_grad:
            role = "weight" if parameter.ndim > 1 else "bias" if name.endswith("bias") else "scale"
            wide = parameter.ndim == 4 and min(parameter.shape[:2]) >= LEAST_MUON_SIDE
            members[wide and settings.kind == "muon", role, parameter in slower].append(parameter)
    groups: dict[bool, list[dict[str, Any]]] = {False: [], True: []}
    for (muon, role, slow), parameters in members.items():
        groups[muon].append(
            {
                "params": parameters,
                "role": role,
                "rate_share": settings.backbone_rate_share if slow else 1.0,
                "weight_decay": settings.weight_decay if role == "weight" else 0.0,
            }
        )
    if settings.kind == "sgd":
        momentum = settings.momentum
        return [torch.optim.SGD(groups[False], momentum=momentum, nesterov=momentum > 0)]
    adam = torch.optim.AdamW(groups[False], betas=(settings.momentum, 0.99), fused=True)
    return [adam, Muon(groups[True], precision)] if groups[True] else [adam]


def follow_schedule(
    optimisers: list[torch.optim.Optimizer], settings: Optimiser, spent: float
) -> float:
    """Set rates and momenta for the share of the budget that is spent. Gives the main rate."""
    left = 1 - spent if settings.schedule == "linear" else (1 + math.cos(math.pi * spent)) / 2
    rate = settings.learning_rate * _between(settings.final_rate_share, 1, left)
    warm = min(1.0, spent / settings.warmup_share) if settings.warmup_share else 1.0
    cold = settings.momentum if settings.warmup_momentum is None else settings.warmup_momentum
    momentum = _between(cold, settings.momentum, warm)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            first = settings.warmup_bias_rate if group["role"] == "bias" else 0.0
            group["lr"] = _between(first, rate * group["rate_share"], warm)
            if "betas" in group:
                group["betas"] = momentum, group["betas"][1]
            else:
                group["momentum"] = momentum
    return rate * warm


def _between(start: float, end: float, share: float) -> float:
    return start + (end - start) * share


class Average(ModelEmaV3):
    """A copy of a network that follows it, over a window that grows with the steps taken."""

    EVERY = 4  # steps; neighbouring steps hardly differ

    def follow(self, net: nn.Module, step: int, share: float) -> None:
        window = max(1.0, share * step / self.EVERY)
        if window == 1 or step % self.EVERY == 0:
            self.decay = 1 - 1 / window
            self.update(net)

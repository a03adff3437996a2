"""The convolutional blocks of YOLOv5s and ShuffleNetV2."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _norm(width: int) -> nn.BatchNorm2d:
    # The papers train on batches of eight, which need a slow running average.
    return nn.BatchNorm2d(width, eps=1e-3, momentum=0.03)


def upsample(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class Conv(nn.Sequential):
    """Convolution, batch normalisation and SiLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> None:
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
        super().__init__(convolution, _norm(outputs), nn.SiLU(inplace=True))


class C3(nn.Module):
    """A cross-stage partial block: half of the width goes round a chain of bottlenecks."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.enter = Conv(inputs, half)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(Conv(half, half), Conv(half, half, 3)) for _ in range(depth)
        )
        self.bypass = Conv(inputs, half)
        self.join = Conv(outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        deep = self.enter(features)
        for bottleneck in self.bottlenecks:
            deep = deep + bottleneck(deep) if self.residual else bottleneck(deep)
        return self.join(torch.cat([deep, self.bypass(features)], 1))


class SPPF(nn.Module):
    """Spatial pyramid pooling: chained 5×5 maxima see windows of 5, 9 and 13 cells."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = Conv(width, width // 2)
        self.join = Conv(2 * width, width)

    def forward(self, features: Tensor) -> Tensor:
        pyramid = [self.narrow(features)]
        for _ in range(3):
            pyramid.append(functional.max_pool2d(pyramid[-1], 5, stride=1, padding=2))
        return self.join(torch.cat(pyramid, 1))


def _pointwise(width: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(width, width, 1, bias=False), _norm(width), nn.ReLU(True))


def _depthwise(width: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(width, width, 3, stride, 1, groups=width, bias=False)
    return nn.Sequential(convolution, _norm(width))


def _shuffle(left: Tensor, right: Tensor) -> Tensor:
    """Concatenate and shuffle in two groups, which is to interleave the channels."""
    return torch.stack([left, right], 2).flatten(1, 2)


class ShuffleDown(nn.Module):
    """ShuffleNetV2's stride-2 unit. Both branches see every channel, so the width doubles."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.left = nn.Sequential(_depthwise(inputs, 2), _pointwise(inputs))
        self.right = nn.Sequential(_pointwise(inputs), _depthwise(inputs, 2), _pointwise(inputs))

    def forward(self, features: Tensor) -> Tensor:
        return _shuffle(self.left(features), self.right(features))


class ShuffleUnit(nn.Module):
    """ShuffleNetV2's stride-1 unit. Half of the channels pass unchanged."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.half_width = half = width // 2
        self.right = nn.Sequential(_pointwise(half), _depthwise(half, 1), _pointwise(half))

    def forward(self, features: Tensor) -> Tensor:
        left, right = features.split(self.half_width, 1)
        return _shuffle(left, self.right(right))

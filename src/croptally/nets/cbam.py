"""The convolutional block attention module, as the tomato paper sizes it."""

import torch
from torch import Tensor, nn

REDUCTION = 16


class ChannelAttention(nn.Module):
    """Weighs each channel by its mean and its maximum, through one shared perceptron."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.perceptron = nn.Sequential(
            nn.Conv2d(width, width // REDUCTION, 1, bias=False),
            nn.ReLU(),
            nn.Conv2d(width // REDUCTION, width, 1, bias=False),
        )

    def forward(self, features: Tensor) -> Tensor:
        mean, peak = features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)
        return features * (self.perceptron(mean) + self.perceptron(peak)).sigmoid()


class SpatialAttention(nn.Module):
    """Weighs each place by the mean and the maximum of the channels around it."""

    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        summary = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        return features * self.convolution(summary).sigmoid()


class CBAM(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.channel = ChannelAttention(width)
        self.spatial = SpatialAttention()

    def forward(self, features: Tensor) -> Tensor:
        return self.spatial(self.channel(features))

"""What the trainer and the exporter know of any detection network."""

from torch import Tensor, nn


class DetectorNet(nn.Module):
    """`forward` takes RGB (batch, 3, height, width) from 0 to 1, and gives a raw map a level."""

    strides: tuple[int, ...]

    def decode(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Boxes (batch, n, 4) in input pixels, and scores (batch, n, stages) from 0 to 1."""
        raise NotImplementedError

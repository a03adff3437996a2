"""The truth for a batch, and the form of every loss."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

PADDING = -1
IGNORED = -2  # a difficult box, or an organ mostly cut off: ignored in training


class Targets(NamedTuple):
    boxes: Tensor  # (batch, most, 4) in input pixels, padded with zeros
    stages: Tensor  # (batch, most) int64: a stage from 0, or PADDING, or IGNORED
    labelled: Tensor  # (batch, stages) bool; where False, no box does not mean background


# From a network's raw maps to named, weighted terms. Each is a mean over the batch.
Loss = Callable[[list[Tensor], Targets], dict[str, Tensor]]

"""Every detection network, by name."""

from croptally.core.errors import InputError
from croptally.nets.detector import DetectorNet
from croptally.nets.swift import Swift
from croptally.nets.yolo import DESIGNS, build_yolo

SWIFT_STRIDES = {"swift": 8, "swift-p2": 4}
ARCHITECTURES = (*SWIFT_STRIDES, *DESIGNS)


def build(name: str, stages: int) -> DetectorNet:
    """A network with random weights."""
    if name not in ARCHITECTURES:
        raise InputError(f"no architecture is named '{name}'; use {', '.join(ARCHITECTURES)}")
    return Swift(stages, SWIFT_STRIDES[name]) if name in SWIFT_STRIDES else build_yolo(name, stages)


def count_parameters(net: DetectorNet) -> int:
    return sum(parameter.numel() for parameter in net.parameters())

"""Every detection network, by name."""

from croptally.core.architectures import ARCHITECTURES
from croptally.core.errors import InputError
from croptally.nets.detector import DetectorNet
from croptally.nets.swift import Swift
from croptally.nets.yolo import Yolo


def build(name: str, stages: int) -> Swift | Yolo:
    """A network with random weights."""
    if name not in ARCHITECTURES:
        raise InputError(f"no architecture is named '{name}'; use {', '.join(ARCHITECTURES)}")
    design = ARCHITECTURES[name]
    return Swift(stages, 2**design.finest_level) if design.neck == "swift" else Yolo(design, stages)


def count_parameters(net: DetectorNet) -> int:
    return sum(parameter.numel() for parameter in net.parameters())

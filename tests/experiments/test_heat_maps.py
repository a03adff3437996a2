import numpy as np
import torch
from torch import nn

from croptally.experiments.activations import attention_maps, stage_heat
from croptally.nets.architectures import build
from croptally.nets.detector import DetectorNet


class Colours(nn.Module):
    def forward(self, images):
        return [nn.functional.avg_pool2d(images, 8)]


class ColourNet(DetectorNet):
    """Stage n is wherever colour channel n is bright."""

    strides = (8,)

    def __init__(self):
        super().__init__()
        self.backbone = Colours()

    def forward(self, images):
        return self.backbone(images)

    def decode(self, maps):
        return None, (20 * (maps[0] - 0.8)).sigmoid().flatten(2).mT


def test_each_stage_is_hot_on_its_own_organ_and_cold_where_absent():
    image = np.zeros((50, 70, 3), np.uint8)
    image[8:24, 8:24, 0] = image[24:40, 40:56, 1] = 255
    red, green, blue = stage_heat(ColourNet(), image)
    assert red.shape == (50, 70)
    assert min(red[16, 16], green[32, 48]) > 0.9
    assert max(red[32, 48], green[16, 16], blue.max()) < 0.01


def test_dyhead_maps_follow_its_switches_and_leave_the_padding_off():
    image = np.random.default_rng(0).integers(256, size=(40, 64, 3), dtype=np.uint8)
    maps = attention_maps(build("p2-fpn-spatial-scale", 3).eval(), image)
    assert list(maps) == [4, 8, 16, 32]
    assert list(maps[4]) == ["before attention", "spatial attention", "scale attention"]
    assert maps[4]["scale attention"].shape == (64, 10, 16)
    assert attention_maps(build("yolov5s", 3).eval(), image) == {}


def test_cbam_maps_are_the_gates_applied_in_turn():
    torch.manual_seed(0)
    image = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    before, channel, spatial = attention_maps(build("yolo-deepsort", 3).eval(), image)[2].values()
    assert np.ptp(channel / before, axis=(1, 2)).max() < 1e-5  # one gate a channel
    assert np.ptp(spatial / channel, axis=0).max() < 1e-5  # one gate a place
    assert (np.abs(spatial) < np.abs(channel)).all()

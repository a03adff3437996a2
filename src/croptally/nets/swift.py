"""swift: an ImageNet backbone under a light top-down neck and one anchor-free head.

Every activation is a ReLU and every merge a sum, so that the whole network runs in int8.
"""

import math
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from croptally.nets.detector import DetectorNet

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
BACKBONE_WIDTHS = {4: 32, 8: 64, 16: 96, 32: 128}  # by stride
NECK_WIDTHS = {4: 32, 8: 64, 16: 96, 32: 128}
BOX_CHANNELS = 4  # then one channel of presence, then one for each stage
TYPICAL_REACH_CELLS = 2.0
TYPICAL_PRESENCE = 0.01


def conv(inputs: int, outputs: int, kernel: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Backbone(nn.Module):
    """timm's network without its classifier.

    The first three convolutions see the most pixels, where norms cost as much as they do. So
    their norms, and ImageNet's scaling of the input, are folded into their weights.
    """

    def __init__(self) -> None:
        super().__init__()
        whole: Any = timm.create_model(BACKBONE)
        self.stem = _folded_stem(whole)
        self.blocks = nn.ModuleDict(
            {"8": whole.blocks[1], "16": whole.blocks[2], "32": whole.blocks[3]}
        )

    def load_timm_weights(self, weights: dict[str, Tensor]) -> None:
        whole: Any = timm.create_model(BACKBONE)
        layers = ("conv_stem.", "bn1.", "blocks.0.", "blocks.1.", "blocks.2.", "blocks.3.")
        used = {name: weights[name] for name in whole.state_dict() if name.startswith(layers)}
        whole.load_state_dict(used, strict=False)
        self.stem = _folded_stem(whole)
        self.blocks.update(dict(zip(self.blocks, whole.blocks[1:4], strict=True)))

    def down_to(self, stride: int) -> list[nn.Module]:
        """The layers that work at this stride or a finer one."""
        layers = {"4": self.stem, **self.blocks}
        return [layer for own, layer in layers.items() if int(own) <= stride]

    def forward(self, image: Tensor) -> dict[int, Tensor]:
        features = self.stem(image)
        levels = {4: features}
        for stride, block in self.blocks.items():
            features = levels[int(stride)] = block(features)
        return levels


def _folded_stem(whole: Any) -> nn.Sequential:
    pairs = [(whole.conv_stem, whole.bn1), *((block.conv, block.bn1) for block in whole.blocks[0])]
    folded = [fuse_conv_bn_eval(layer.eval(), norm.eval()) for layer, norm in pairs]
    mean, std = (torch.tensor(whole.pretrained_cfg[name]).view(3, 1, 1) for name in ("mean", "std"))
    with torch.no_grad():
        folded[0].weight /= std
        folded[0].bias -= (folded[0].weight * mean).sum((1, 2, 3))
    return nn.Sequential(*(part for layer in folded for part in (layer, nn.ReLU(inplace=True))))


class Merge(nn.Module):
    """One step down the neck: the coarser level, enlarged, joins the backbone's own."""

    def __init__(self, stride: int) -> None:
        super().__init__()
        width = NECK_WIDTHS[stride]
        self.coarse = conv(NECK_WIDTHS[2 * stride], width)
        self.own = conv(BACKBONE_WIDTHS[stride], width)
        self.mix = conv(width, width, 3)

    def forward(self, coarse: Tensor, own: Tensor) -> Tensor:
        enlarged = functional.interpolate(self.coarse(coarse), scale_factor=2.0)
        return self.mix(enlarged + self.own(own))


class Swift(DetectorNet):
    """Each cell gives its distances to a box's sides, whether an organ is there, and its stage.

    Presence is apart from stage, so that doubt between two stages does not hide an organ.
    """

    def __init__(self, stages: int, stride: int = 8) -> None:
        super().__init__()
        self.strides = (stride,)
        self.backbone = Backbone()
        self.neck = nn.ModuleDict({str(own): Merge(own) for own in (16, 8, 4) if own >= stride})
        width = NECK_WIDTHS[stride]
        self.head = conv(width, width, 3)
        self.output = nn.Conv2d(width, BOX_CHANNELS + 1 + stages, 1)
        start = [math.log(TYPICAL_REACH_CELLS)] * BOX_CHANNELS + [math.log(TYPICAL_PRESENCE)]
        nn.init.normal_(self.output.weight, std=0.01)
        self.output.bias = nn.Parameter(torch.tensor(start + [0.0] * stages))

    def forward(self, image: Tensor) -> list[Tensor]:
        levels = self.backbone(image)
        features = levels[32]
        for stride, merge in self.neck.items():
            features = merge(features, levels[int(stride)])
        return [self.output(self.head(features))]

    def cells(self, maps: list[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Centres (n, 2), boxes (batch, n, 4), and the logits of presence and of the stages."""
        (raw,), (stride,) = maps, self.strides
        rows, columns = (torch.arange(side, device=raw.device) for side in raw.shape[2:])
        centres = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).flatten(0, 1)
        centres = (centres.float() + 0.5) * stride
        values = raw.permute(0, 2, 3, 1).flatten(1, 2)
        reach = values[..., :BOX_CHANNELS].clamp(max=8).exp() * stride
        boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)
        return centres, boxes, values[..., BOX_CHANNELS], values[..., BOX_CHANNELS + 1 :]

    def decode(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        _, boxes, presence, stages = self.cells(maps)
        return boxes, presence.sigmoid()[..., None] * stages.softmax(-1)

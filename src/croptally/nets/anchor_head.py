"""YOLOv5's detection layer, and the meaning of its numbers.

Each of a cell's three anchors gives: centre x and y, width and height, objectness, and a value a
stage. All are logits.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

ANCHORS_PER_LEVEL = 3
OBJECTNESS = 4  # its place among an anchor's numbers


class AnchorHead(nn.Module):
    anchors: Tensor  # (levels, 3, 2): widths and heights in input pixels

    def __init__(self, widths: Sequence[int], strides: Sequence[int], stages: int) -> None:
        super().__init__()
        self.strides = tuple(strides)
        self.numbers = OBJECTNESS + 1 + stages
        self.layers = nn.ModuleList(
            self._layer(width, stride, stages)
            for width, stride in zip(widths, strides, strict=True)
        )
        # Squares of 2, 3 and 4 cells stand in until the training boxes are clustered.
        sides = torch.tensor(strides)[:, None] * torch.tensor([2.0, 3.0, 4.0])
        self.register_buffer("anchors", sides[..., None].repeat(1, 1, 2))

    def _layer(self, width: int, stride: int, stages: int) -> nn.Conv2d:
        layer = nn.Conv2d(width, ANCHORS_PER_LEVEL * self.numbers, 1)
        # Start from the odds of eight organs in a 640 px picture, and of any stage alike.
        bias = torch.zeros(ANCHORS_PER_LEVEL, self.numbers)
        bias[:, OBJECTNESS] = math.log(8 * (stride / 640) ** 2)
        bias[:, OBJECTNESS + 1 :] = -math.log(max(stages - 1, 0.01))
        layer.bias = nn.Parameter(bias.flatten())
        return layer

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        return [layer(level) for layer, level in zip(self.layers, levels, strict=True)]

    def rows(self, raw: Tensor) -> Tensor:
        """A level's raw map as (batch, rows, columns, anchors, numbers)."""
        batch, _, rows, columns = raw.shape
        return raw.permute(0, 2, 3, 1).reshape(
            batch, rows, columns, ANCHORS_PER_LEVEL, self.numbers
        )

    def decode(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        boxes, scores = [], []
        for level, raw in enumerate(maps):
            values = self.rows(raw).float().sigmoid()
            y, x = (torch.arange(count, device=raw.device) for count in raw.shape[2:])
            cells = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)[:, :, None].float()
            found = to_boxes(values, cells, self.strides[level], self.anchors[level])
            boxes.append(found.flatten(1, 3))
            objectness = values[..., OBJECTNESS : OBJECTNESS + 1]
            scores.append((objectness * values[..., OBJECTNESS + 1 :]).flatten(1, 3))
        return torch.cat(boxes, 1), torch.cat(scores, 1)


def to_boxes(values: Tensor, cells: Tensor, stride: Tensor | int, anchors: Tensor) -> Tensor:
    """Boxes from numbers after their sigmoid, and the column and row of the cell that gave them.

    A centre may lie half a cell outside its own, and a side may be up to four times the anchor's.
    """
    centres = (2 * values[..., :2] - 0.5 + cells) * stride
    half_sides = 2 * values[..., 2:4].square() * anchors
    return torch.cat([centres - half_sides, centres + half_sides], -1)

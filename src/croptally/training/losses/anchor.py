"""YOLOv5's loss: ratio matching, then CIoU, objectness and class terms.

Every box is tried against every anchor of every level, in three cells, and those that do not fit
are masked. Shapes therefore never depend on values, and a GPU is never waited for.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from croptally.nets.anchor_head import ANCHORS_PER_LEVEL, OBJECTNESS, AnchorHead, to_boxes
from croptally.training.losses.targets import IGNORED, Targets

# The tomato paper's Table 3. YOLOv5 states them for three levels, 80 classes and 640 px.
BOX_GAIN, OBJECTNESS_GAIN, CLASS_GAIN = 0.05, 1.0, 0.5
MAX_SIDE_RATIO = 4.0
# The papers' learning rate is meant for a loss that is summed over this many pictures.
NOMINAL_BATCH = 64
# By the number of levels. A fine level's mean is spread over more cells, so it weighs more.
LEVEL_BALANCE = {3: (4.0, 1.0, 0.4), 4: (4.0, 1.0, 0.25, 0.06)}


class Matches(NamedTuple):
    """Candidates, along the axes (batch, boxes, levels, 3 cells, 3 anchors)."""

    fits: Tensor  # bool
    cells: Tensor  # column and row, on one more axis; the same for the three anchors
    places: Tensor  # among all levels' predictions, in the order of `decode`


def match(targets: Targets, anchors: Tensor, strides: Tensor, grids: Tensor) -> Matches:
    """A box goes to each anchor within four times its sides, in its cell and the two nearest.

    `grids` is (levels, 2): each level's columns and rows.
    """
    corner, opposite = targets.boxes[:, :, None].float().split(2, -1)  # (batch, boxes, 1, 2)
    ratios = (opposite - corner)[:, :, None] / anchors
    similar = ((ratios < MAX_SIDE_RATIO) & (ratios > 1 / MAX_SIDE_RATIO)).all(-1)

    centres = (corner + opposite) / 2 / strides[:, None]
    own = centres.floor()
    towards = torch.where(centres - own < 0.5, -1, 1)
    steps = torch.eye(3, device=own.device)[:, 1:]  # stay, across, down
    cells = (own[..., None, :] + steps * towards[..., None, :]).long()
    inside = ((cells >= 0) & (cells < grids[:, None])).all(-1)
    fits = similar[..., None, :] & inside[..., None] & (targets.stages >= 0)[..., None, None, None]

    areas = grids.prod(1)
    flat = (areas.cumsum(0) - areas)[:, None] + cells[..., 1] * grids[:, :1] + cells[..., 0]
    each_anchor = torch.arange(ANCHORS_PER_LEVEL, device=own.device)
    places = (flat * inside)[..., None] * ANCHORS_PER_LEVEL + each_anchor
    return Matches(fits, cells[..., None, :], places)


def complete_iou(found: Tensor, true: Tensor) -> Tensor:
    """The tomato paper's Equations 9 to 11, for boxes on the last axis."""
    tiny = 1e-7
    (found_low, found_high), (true_low, true_high) = found.split(2, -1), true.split(2, -1)
    found_width, found_height = (found_high - found_low).unbind(-1)
    true_width, true_height = (true_high - true_low).unbind(-1)
    overlap = (found_high.minimum(true_high) - found_low.maximum(true_low)).clamp(min=0)
    shared = overlap[..., 0] * overlap[..., 1]
    iou = shared / (found_width * found_height + true_width * true_height - shared + tiny)

    diagonal = (found_high.maximum(true_high) - found_low.minimum(true_low)).square().sum(-1)
    distance = (found_low + found_high - true_low - true_high).square().sum(-1) / 4
    turn = (true_width / (true_height + tiny)).atan() - (found_width / (found_height + tiny)).atan()
    aspect = 4 / math.pi**2 * turn.square()
    alpha = (aspect / (1 - iou + aspect + tiny)).detach()
    return iou - distance / (diagonal + tiny) - alpha * aspect


class AnchorLoss:
    def __init__(self, head: AnchorHead) -> None:
        self.head = head
        self._layouts: dict[tuple[torch.Size, torch.device], tuple[Tensor, Tensor, Tensor]] = {}

    def __call__(self, maps: list[Tensor], targets: Targets) -> dict[str, Tensor]:
        strides, grids, cell_weights = self._layout(maps)
        anchors = self.head.anchors
        logits = torch.cat([self.head.rows(raw).flatten(1, 3) for raw in maps], 1).float()
        stage_count = logits.shape[-1] - OBJECTNESS - 1

        fits, cells, places = match(targets, anchors, strides, grids)
        picked = logits.gather(1, places.flatten(1)[..., None].expand(-1, -1, logits.shape[-1]))
        picked = picked.reshape(*places.shape, logits.shape[-1])
        found = to_boxes(picked.sigmoid(), cells, strides[:, None, None, None], anchors[:, None])
        quality = complete_iou(found, targets.boxes[:, :, None, None, None].float())
        # Each level's matches are averaged apart, so a level with few of them still learns.
        shares = fits / fits.sum((0, 1, 3, 4), keepdim=True).clamp(min=1)

        stages = torch.arange(stage_count, device=logits.device)
        stage_logits = picked[..., OBJECTNESS + 1 :]
        is_stage = (targets.stages[..., None, None, None, None] == stages).expand_as(stage_logits)
        wrong_stage = binary_cross_entropy_with_logits(
            stage_logits, is_stage.float(), reduction="none"
        ).mean(-1)

        # Objectness learns the quality of the box, and the best one where boxes share a place.
        wanted = torch.full_like(logits[..., 0], -1).scatter_reduce(
            1,
            places.flatten(1),
            torch.where(fits, quality.detach().clamp(min=0), -1).flatten(1),
            "amax",
        )
        ignored = torch.cat(
            [_ignored(targets, *level) for level in zip(maps, self.head.strides, strict=True)], 1
        )
        background = _labelled_share(logits, targets) * ~ignored
        weights = cell_weights * torch.where(wanted < 0, background, 1)
        objectness = binary_cross_entropy_with_logits(
            logits[..., OBJECTNESS], wanted.clamp(min=0), weights, reduction="sum"
        )

        scale = NOMINAL_BATCH * 3 / len(maps)
        return {
            "box": scale * BOX_GAIN * (shares * (1 - quality)).sum(),
            "objectness": scale * OBJECTNESS_GAIN * objectness / len(logits),
            "class": scale * CLASS_GAIN * stage_count / 80 * (shares * wrong_stage).sum(),
        }

    def _layout(self, maps: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Strides, grids, and a weight for each prediction. Kept, as copying them is a wait."""
        key = maps[0].shape[2:], maps[0].device
        if key not in self._layouts:
            grids = torch.tensor([[raw.shape[3], raw.shape[2]] for raw in maps])
            strides = torch.tensor(self.head.strides)
            # A level's mean, times the picture's area over 640², is its sum over this divisor.
            divisors = ANCHORS_PER_LEVEL * (640 / strides) ** 2
            weights = torch.tensor(LEVEL_BALANCE[len(maps)]) / divisors
            weights = weights.repeat_interleave(ANCHORS_PER_LEVEL * grids.prod(1))
            self._layouts[key] = strides.to(key[1]), grids.to(key[1]), weights.to(key[1])
        return self._layouts[key]


def _ignored(targets: Targets, raw: Tensor, stride: int) -> Tensor:
    """(batch, a level's predictions): whether the cell's centre lies in an ignored box."""
    left, top, right, bottom = targets.boxes[..., None].unbind(2)
    y, x = ((torch.arange(count, device=raw.device) + 0.5) * stride for count in raw.shape[2:])
    in_rows = (top < y) & (y < bottom) & (targets.stages == IGNORED)[..., None]
    in_columns = (left < x) & (x < right)
    covered = in_rows.float().mT @ in_columns.float() > 0
    return covered[..., None].expand(-1, -1, -1, ANCHORS_PER_LEVEL).flatten(1)


def _labelled_share(logits: Tensor, targets: Targets) -> Tensor:
    """How far a prediction names stages that its photo labels: only so far is it background."""
    beliefs = logits[..., OBJECTNESS + 1 :].detach().sigmoid() + 1e-6
    return (beliefs * targets.labelled[:, None]).sum(-1) / beliefs.sum(-1)

"""swift's loss, with task-aligned assignment: an organ is taught to the cells that fit it best.

Shapes: b crops, m boxes a crop, n cells. Nothing here waits for the device.
"""

import torch
from torch import Tensor
from torch.nn import functional

from croptally.nets.swift import Swift
from croptally.training.losses.targets import IGNORED, Targets

CELLS_PER_ORGAN = 10
OVERLAP_POWER, SCORE_POWER = 6, 0.5
BOX_WEIGHT, STAGE_WEIGHT = 2.5, 1.0
STAGE_SMOOTHING = 0.05  # people disagree on an organ between two stages
USUAL_ORGANS = 5  # in a crop
TINY = 1e-9


class SwiftLoss:
    def __init__(self, net: Swift) -> None:
        self.net = net

    def __call__(self, maps: list[Tensor], targets: Targets) -> dict[str, Tensor]:
        centres, boxes, presence, stage_logits = self.net.cells(maps)
        with torch.no_grad():
            covers = _covers(targets.boxes, centres, self.net.strides[0])
            organ, quality = _assign(boxes, presence.sigmoid(), covers, targets)
            ignored = (covers & (targets.stages == IGNORED)[..., None]).any(1)
            # A cell is background only as far as it looks like a stage that its set labels.
            known = (stage_logits.softmax(-1) * targets.labelled[:, None]).sum(-1)
            weight = torch.where(quality > 0, 1.0, known * ~ignored)
            # Or else a few crops full of small organs would drown out those with a large one.
            crowding = (targets.stages >= 0).sum(1, keepdim=True) / USUAL_ORGANS
            weight = weight * crowding.clamp(min=1) ** -0.5
            taught = quality * weight
        true_boxes = targets.boxes.gather(1, organ[..., None].expand(-1, -1, 4))
        true_stages = targets.stages.gather(1, organ).clamp(min=0)
        presence_loss = functional.binary_cross_entropy_with_logits(
            presence, quality, weight, reduction="sum"
        )
        stage_loss = functional.cross_entropy(
            stage_logits.transpose(1, 2),
            true_stages,
            reduction="none",
            label_smoothing=STAGE_SMOOTHING,
        )
        total = taught.sum().clamp(min=len(quality))
        return {
            "presence": presence_loss / total,
            "box": BOX_WEIGHT * ((1 - _giou(boxes, true_boxes)) * taught).sum() / total,
            "stage": STAGE_WEIGHT * (stage_loss * taught).sum() / total,
        }


def _covers(boxes: Tensor, centres: Tensor, stride: int) -> Tensor:
    """(b, m, n): whether a cell's centre is in a box. A tiny box gets the nearest."""
    middles = (boxes[..., :2] + boxes[..., 2:]) / 2
    reach = (boxes[..., 2:] - boxes[..., :2]).clamp(min=stride) / 2
    across, down = (
        (centres[:, axis] - middles[..., axis, None]).abs() <= reach[..., axis, None]
        for axis in (0, 1)
    )
    return across & down


def _assign(
    boxes: Tensor, scores: Tensor, covers: Tensor, targets: Targets
) -> tuple[Tensor, Tensor]:
    """For each cell (b, n), the box that it answers for, and the score that it should give."""
    shared, union = _overlap(targets.boxes[:, :, None], boxes[:, None])
    eligible = covers & (targets.stages >= 0)[..., None]
    # The floor gives a box cells before any prediction overlaps it.
    iou = (shared / union).clamp(min=0.05) * eligible
    fit = iou**OVERLAP_POWER * scores[:, None].clamp(min=1e-4) ** SCORE_POWER
    best = fit.topk(min(CELLS_PER_ORGAN, fit.shape[-1])).indices
    claims = torch.zeros_like(iou).scatter_(2, best, iou.gather(2, best))
    organ = claims.max(1).indices  # a cell that two boxes claim goes to the one it overlaps more
    won = torch.zeros_like(iou).scatter_(1, organ[:, None], 1.0) * (claims > 0)
    fit, iou = fit * won, iou * won
    # A box's best cell should score its best IoU, and the others less in proportion.
    quality = fit * (iou.amax(2, keepdim=True) / fit.amax(2, keepdim=True).clamp(min=1e-20))
    return organ, quality.sum(1)


def _overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The areas of intersection and union of boxes that broadcast."""
    a, b = first.movedim(-1, 0).contiguous(), second.movedim(-1, 0).contiguous()
    width = (torch.minimum(a[2], b[2]) - torch.maximum(a[0], b[0])).clamp(min=0)
    height = (torch.minimum(a[3], b[3]) - torch.maximum(a[1], b[1])).clamp(min=0)
    shared = width * height
    return shared, (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared + TINY


def _giou(first: Tensor, second: Tensor) -> Tensor:
    shared, union = _overlap(first, second)
    far, near = torch.maximum(first, second)[..., 2:], torch.minimum(first, second)[..., :2]
    width, height = (far - near).unbind(-1)
    return shared / union - 1 + union / (width * height + TINY)

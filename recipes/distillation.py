"""How swift learns from DINOv2, beside the labels.

The sets show few farms. DINOv2 has seen far more of the world, and swift is made to see as it does.
"""

from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from croptally.nets.swift import BACKBONE_WIDTHS, NECK_WIDTHS, Swift, conv
from croptally.training.losses.swift import SwiftLoss
from croptally.training.losses.targets import Targets

DINO = "vit_small_patch14_dinov2.lvd142m"
PATCH_SIDE, TOKEN_STRIDE, TOKEN_WIDTH = 14, 16, 384
FEATURE_WEIGHT = 6.0


class Teacher(nn.Module):
    """DINOv2's last tokens, one to 16 pixels."""

    def __init__(self):
        super().__init__()
        self.dino = timm.create_model(DINO, pretrained=True, dynamic_img_size=True)
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(self.dino.pretrained_cfg[name]).view(3, 1, 1))
        self.eval().requires_grad_(False)

    def forward(self, image):
        size = [side // TOKEN_STRIDE * PATCH_SIDE for side in image.shape[2:]]
        image = (functional.interpolate(image, size, mode="bilinear") - self.mean) / self.std
        (tokens,) = self.dino.forward_intermediates(image, 1, norm=True, intermediates_only=True)
        return tokens


class Pupil(Swift):
    """swift, with layers that guess the teacher's tokens. They are dropped after training."""

    def __init__(self, stages):
        super().__init__(stages)
        known = BACKBONE_WIDTHS[16] + BACKBONE_WIDTHS[32] + NECK_WIDTHS[16]
        self.guess = nn.Sequential(conv(known, 512), nn.Conv2d(512, TOKEN_WIDTH, 1))

    def forward(self, image):
        levels = self.backbone(image)
        middle = self.neck["16"](levels[32], levels[16])
        coarse = functional.interpolate(levels[32], scale_factor=2.0)
        tokens = self.guess(torch.cat([levels[16], coarse, middle], 1))
        return [self.output(self.head(self.neck["8"](middle, levels[8]))), tokens]

    def cells(self, maps):
        return super().cells(maps[:1])


class Lesson(NamedTuple):
    truth: Targets
    tokens: Tensor


class PupilLoss(SwiftLoss):
    def __call__(self, maps, lesson):
        tokens = lesson.tokens.float()
        tokens = tokens - tokens.mean((0, 2, 3), keepdim=True)
        unlike = 1 - functional.cosine_similarity(maps[1], tokens)
        return super().__call__(maps, lesson.truth) | {"features": FEATURE_WEIGHT * unlike.mean()}

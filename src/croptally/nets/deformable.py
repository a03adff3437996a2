"""Modulated deformable convolution, 3×3, that trains on any device and exports to ONNX.

Offsets are (batch, 18, rows, columns): a down and a right shift for each tap, in input cells, as
torchvision and ONNX order them. The mask is (batch, 9, rows, columns).
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

TAPS = 9


class DeformableConv(nn.Module):
    def __init__(self, width: int, stride: int = 1) -> None:
        super().__init__()
        self.stride = stride
        self.weight = nn.Parameter(torch.empty(width, width, 3, 3).normal_(std=0.01))

    def forward(self, features: Tensor, offsets: Tensor, mask: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            return _OnnxDeformConv.apply(features, self.weight, offsets, mask, self.stride)
        # torchvision's kernel saves memory on CUDA, but is five times slower to train on a CPU.
        convolve = native_convolution if features.is_cuda else sampled_convolution
        return convolve(features, self.weight, offsets, mask, self.stride)


def native_convolution(
    features: Tensor, weight: Tensor, offsets: Tensor, mask: Tensor, stride: int
) -> Tensor:
    from torchvision.ops import deform_conv2d

    features, offsets, mask = features.float(), offsets.float(), mask.float()  # it has no bfloat16
    return deform_conv2d(features, offsets, weight, stride=stride, padding=1, mask=mask)


def sampled_convolution(
    features: Tensor, weight: Tensor, offsets: Tensor, mask: Tensor, stride: int
) -> Tensor:
    """One bilinear sampling of all nine taps, then one matrix product over them."""
    batch, _, height, width = features.shape
    rows, columns = offsets.shape[2:]
    # Half precision cannot hold a place on a large map.
    down, right = offsets.float().reshape(batch, TAPS, 2, rows, columns).unbind(2)
    taps = torch.arange(TAPS, device=features.device)[:, None, None]
    y = down + (taps // 3 - 1 + stride * torch.arange(rows, device=features.device)[:, None])
    x = right + (taps % 3 - 1 + stride * torch.arange(columns, device=features.device))
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], -1)
    sampled = functional.grid_sample(features.float(), grid.flatten(2, 3), align_corners=False)
    # (batch, channels, taps, rows × columns): by far the largest tensor, so it takes the mask's
    # precision at once, and the mask takes its layout.
    sampled = sampled.to(mask.dtype) * mask.contiguous().flatten(2)[:, None]
    filters = weight.flatten(1).expand(batch, -1, -1)
    return filters.bmm(sampled.flatten(1, 2)).unflatten(2, (rows, columns))


class _OnnxDeformConv(torch.autograd.Function):
    """Traces as the one `DeformConv` node of opset 19, which ONNX Runtime runs natively."""

    @staticmethod
    def forward(
        context: Any, features: Tensor, weight: Tensor, offsets: Tensor, mask: Tensor, stride: int
    ) -> Tensor:
        # Tracing needs the result's shape alone, and fails on the real arithmetic.
        return features[:, :, ::stride, ::stride].clone()

    @staticmethod
    def symbolic(
        graph: Any, features: Any, weight: Any, offsets: Any, mask: Any, stride: int
    ) -> Any:
        # The mask comes after the bias, so a bias of zeros has to be given.
        bias = graph.op("Constant", value_t=torch.zeros(weight.type().sizes()[0]))
        inputs = features, weight, offsets, bias, mask
        return graph.op(
            "DeformConv", *inputs, kernel_shape_i=[3, 3], pads_i=[1] * 4, strides_i=[stride] * 2
        )

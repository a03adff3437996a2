import pytest
import torch

from croptally.nets.deformable import native_convolution, sampled_convolution


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("size", [(6, 10), (2, 2)])
def test_sampling_equals_torchvision_in_values_and_gradients(stride, size):
    torch.manual_seed(stride)
    grid = [side // stride for side in size]
    features, weight = torch.randn(2, 5, *size), torch.randn(4, 5, 3, 3)
    offsets, mask = 2 * torch.randn(2, 18, *grid), torch.rand(2, 9, *grid)  # many reach outside
    inputs = [tensor.requires_grad_() for tensor in (features, weight, offsets, mask)]
    upstream = torch.randn(2, 4, *grid)
    ours, theirs = (
        (result, *torch.autograd.grad(result, inputs, upstream))
        for result in (sampled_convolution(*inputs, stride), native_convolution(*inputs, stride))
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_half_precision_offsets_keep_their_place_on_a_wide_map():
    features = torch.arange(600.0).expand(1, 1, 1, 600)
    weight = torch.zeros(1, 1, 3, 3)
    weight[0, 0, 1, 1] = 1
    offsets = torch.zeros(1, 18, 1, 600, dtype=torch.bfloat16)
    offsets[:, 1::2] = 0.25
    result = sampled_convolution(features, weight, offsets, torch.ones(1, 9, 1, 600), 1)
    assert result[0, 0, 0, 555].item() == pytest.approx(555.25, abs=0.01)

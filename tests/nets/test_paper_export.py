"""Every architecture of the papers, as PyTorch and as ONNX Runtime run it."""

import numpy as np
import pytest
import torch
from torch import nn

from croptally.core.architectures import ARCHITECTURES
from croptally.detection.runtime import open_session
from croptally.nets.architectures import build
from croptally.training.export import Deployed, as_input, to_onnx


def settle_norms(net, images):
    """With fresh statistics a deep network's signal dies, and any export would match.

    Centred on the activations' bend, each random layer would amplify the rounding of the one
    before. A bias keeps the signal alive without that.
    """
    for module in net.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
            nn.init.ones_(module.bias)
    net.train()(as_input(images))
    net.eval()


@pytest.mark.parametrize("name", [name for name in ARCHITECTURES if "swift" not in name])
@torch.no_grad()
def test_onnx_matches_pytorch_at_another_size_with_offsets(name, tmp_path):
    torch.manual_seed(0)
    net = build(name, 3)
    images = torch.randint(256, (1, 96, 128, 3), dtype=torch.uint8)
    deformable = bool(ARCHITECTURES[name].attentions)
    if deformable:
        pointer = net.dyhead.spatial.pointer
        nn.init.normal_(pointer.weight, std=0.05)
        nn.init.normal_(pointer.bias)
    settle_norms(net, images)
    boxes, scores = Deployed(net)(images)

    model = to_onnx(net)
    assert sum(node.op_type == "DeformConv" for node in model.graph.node) == 10 * deformable
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    ran = open_session(path, 1).run(["boxes", "scores"], {"image": images.numpy()})
    np.testing.assert_allclose(ran[0], boxes, atol=0.05)
    np.testing.assert_allclose(ran[1], scores, rtol=0.003, atol=1e-7)
    assert (Deployed(net)(images.flip(2))[0] - boxes).abs().max() > 5  # the picture matters

    if deformable:  # the offsets matter far more than the tolerance
        pointer.weight[:18], pointer.bias[:18] = 0, 0
        assert (Deployed(net)(images)[0] - boxes).abs().max() > 5

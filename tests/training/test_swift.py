import pytest
import timm
import torch
from safetensors.torch import save_file

from croptally.core.errors import ModelError
from croptally.nets.architectures import build
from croptally.nets.swift import BACKBONE
from croptally.training import weights
from croptally.training.losses.swift import SwiftLoss
from croptally.training.losses.targets import IGNORED, PADDING, Targets


@pytest.fixture(scope="module")
def net():
    return build("swift", 2)


def presence_gradient(net, boxes, stages, labelled=(True, True), stage_logits=(0.0, 0.0)):
    """On 8×8 cells that each predict a box of 16 px. Negative means: be more sure."""
    raw = torch.tensor([0.0, 0, 0, 0, 0, *stage_logits]).view(1, 7, 1, 1).repeat(1, 1, 8, 8)
    raw[:, 4] = -4
    raw.requires_grad_()
    targets = Targets(
        torch.tensor([boxes]).float(), torch.tensor([stages]), torch.tensor([labelled])
    )
    sum(SwiftLoss(net)([raw], targets).values()).backward()
    assert raw.grad.isfinite().all()
    return raw.grad[0, 4]


def test_a_cell_decodes_to_the_box_around_its_centre(net):
    raw = torch.zeros(1, 7, 2, 3)
    raw[0, :, 1, 2] = torch.tensor([1, 0.5, 2, 3, 3, 1, 4]).log()
    boxes, scores = net.decode([raw])
    assert boxes[0, 5].tolist() == pytest.approx([20 - 8, 12 - 4, 20 + 16, 12 + 24])
    assert scores[0, 5].tolist() == pytest.approx([0.75 * 0.2, 0.75 * 0.8])


def test_an_organ_is_taught_most_to_the_cell_that_fits_it(net):
    gradient = presence_gradient(net, [[12, 20, 28, 36], [0, 0, 0, 0]], [1, PADDING])
    assert divmod(int(gradient.argmin()), 8) == (3, 2)
    assert gradient[3, 2] < 0 < gradient[0, 0] == gradient[7, 7]


def test_an_organ_between_cell_centres_still_gets_a_cell(net):
    assert presence_gradient(net, [[13, 13, 18, 18]], [0]).min() < 0


def test_an_ignored_box_is_neither_organ_nor_background(net):
    gradient = presence_gradient(net, [[0, 0, 32, 32]], [IGNORED])
    assert (gradient[:4, :4] == 0).all()
    assert (gradient[4:] > 0).all()


def test_a_stage_that_a_set_does_not_label_is_not_taught_as_background(net):
    def push(logits):
        return presence_gradient(net, [[0, 0, 0, 0]], [PADDING], (True, False), logits).max()

    assert push((-9.0, 9.0)) < 1e-6 * push((9.0, -9.0))


def test_the_folded_backbone_computes_what_timms_does(tmp_path):
    torch.manual_seed(0)
    theirs = timm.create_model(BACKBONE)
    for layer in theirs.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    image = torch.rand(2, 3, 64, 64)
    mean, std = (
        torch.tensor(theirs.pretrained_cfg[name]).view(3, 1, 1) for name in ("mean", "std")
    )
    theirs((image - mean) / std)  # gives the norms statistics of their own
    save_file(theirs.eval().state_dict(), tmp_path / "backbone.safetensors")
    ours = build("swift", 2)
    weights.load_backbone(ours, str(tmp_path / "backbone.safetensors"))
    wanted = theirs.blocks[0](theirs.bn1(theirs.conv_stem((image - mean) / std)))
    # The border differs: ours pads with black, and theirs with ImageNet's mean.
    found = ours.eval().backbone(image)[4]
    assert torch.allclose(found[..., 1:, 1:], wanted[..., 1:, 1:], atol=1e-4)
    for stride, block in zip(("8", "16", "32"), theirs.blocks[1:], strict=False):
        found, wanted = ours.backbone.blocks[stride](wanted), block(wanted)
        assert torch.equal(found, wanted)


def test_a_backbone_out_of_reach_gets_a_clear_error(net, monkeypatch, tmp_path):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(weights, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(weights, "hf_hub_download", offline)
    with pytest.raises(ModelError, match=r"cannot be downloaded.*start_weights=PATH"):
        weights.load_backbone(net, "imagenet")
    with pytest.raises(ModelError, match="absent"):
        weights.load_backbone(net, str(tmp_path / "absent"))


@pytest.mark.parametrize("name", ["swift", "yolo-deepsort"])
def test_inherited_stages_follow_their_names(name):
    parent, child = build(name, 2).eval(), build(name, 3).eval()
    weights.inherit(child, ("Red", "flower", "green"), parent, ("green", "red"))
    image = torch.rand(1, 3, 64, 64)
    theirs, ours = parent(image)[0].unflatten(1, (-1, 7)), child(image)[0].unflatten(1, (-1, 8))
    assert torch.allclose(ours[:, :, [0, 1, 2, 3, 4, 7, 5]], theirs, atol=1e-6)

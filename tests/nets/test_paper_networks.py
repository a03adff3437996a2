"""The networks against the papers' own numbers."""

import pytest
import torch
from torch import nn

from croptally.core.architectures import TABLES
from croptally.experiments.cost import gflops
from croptally.nets.architectures import build, count_parameters
from croptally.nets.blocks import Conv, ShuffleUnit
from croptally.nets.cbam import CBAM
from croptally.nets.dyhead import WIDTH, DyHead, TaskAwareness
from croptally.nets.necks import WeightedFusion


def shapes_only(name):
    with torch.device("meta"):
        return build(name, 3)


def folded_away(blocks):
    """Folding a norm into its convolution saves one parameter a channel."""
    return sum(block[0].out_channels for block in blocks)


def test_necks_a_to_f_have_the_totals_of_cabbage_table_4():
    totals = [count_parameters(shapes_only(name)) for name in TABLES["cabbage-table-4"]]
    assert totals == [4_837_152, 7_172_000, 7_231_214, 4_486_860, 5_003_980, 7_349_068]


def test_each_switch_of_cabbage_table_3_adds_its_own_part():
    nets = [shapes_only(name) for name in TABLES["cabbage-table-3"]]
    assert [net.strides[0] for net in nets] == [8, 4, 4, 4, 4]
    spatial, scale, task = (count_parameters(net) for net in nets[2:])
    assert (scale - spatial, task - scale) == (65, 5_392)
    assert count_parameters(nets[-1].dyhead) == 45_568 + 132_012


def test_yolo_deepsort_is_tomato_table_2_row_for_row():
    net = shapes_only("yolo-deepsort")
    backbone, neck, fpn = net.backbone, net.neck, net.neck.fpn
    rows = [backbone.p1, *backbone.p2, *backbone.p3, *backbone.p4, *backbone.p5]
    rows += [fpn.narrow[1], fpn.merge[1], fpn.narrow[0], fpn.merge[0]]
    rows += [neck.halve[0], neck.merge[0], neck.halve[1], neck.merge[1], net.head]
    printed = [3746, 19_170, 18_816, 73_984, 115_712, 295_424, 625_152, 203_776, 134_912, 656_896]
    printed += [131_584, 361_984, 33_024, 90_880, 147_712, 361_984, 590_336, 1_182_720, 21_576]
    assert [count_parameters(row) for row in rows] == printed
    assert count_parameters(net) == sum(printed) == 5_069_388
    maps = net(torch.empty(1, 3, 640, 640, device="meta"))
    assert [raw.shape[1:] for raw in maps] == [(24, 80, 80), (24, 40, 40), (24, 20, 20)]


@pytest.mark.parametrize(
    ("name", "printed"), [("yolov5s", 7_018_216), ("yolo-deepsort-4cbam", 5_072_848)]
)
def test_tomato_table_4_counts_plain_blocks_fused(name, printed):
    net = shapes_only(name)
    attended = [
        block[0]
        for block in net.modules()
        if isinstance(block, nn.Sequential) and isinstance(block[-1], CBAM)
    ]
    plain = [block for block in net.modules() if isinstance(block, Conv) and block not in attended]
    assert count_parameters(net) - folded_away(plain) == printed


@pytest.mark.parametrize(
    ("name", "side", "expected"),
    [("yolov5s", 640, 15.8), ("p2-panet", 1280, 74.1), ("fpndyh-yolov5", 1280, 77.7)],
)
def test_flops_include_deformable_convolutions(name, side, expected):
    assert gflops(name, 3, side) == pytest.approx(expected, abs=0.06)


def test_a_shuffle_unit_passes_half_of_its_channels_to_every_other_place():
    features = torch.rand(1, 8, 4, 4)
    assert torch.equal(ShuffleUnit(8)(features)[:, ::2], features[:, :4])


def test_cbam_without_weights_halves_twice():
    cbam, features = CBAM(32), torch.rand(1, 32, 5, 5)
    for parameter in cbam.parameters():
        nn.init.zeros_(parameter)
    assert torch.allclose(cbam(features), features / 4)


def test_a_negative_fusion_weight_switches_its_input_off():
    fusion = WeightedFusion(2, 4)
    fusion.shares.data = torch.tensor([2.0, -2.0])
    kept, dropped = torch.rand(2, 1, 4, 3, 3)
    expected = fusion.mix(nn.functional.silu(kept))
    assert torch.allclose(fusion([kept, dropped]), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("gates", "expected"),
    [((0, 0, 0, 0), [0, 2]), ((3, 3, -3, -3), [1.5, 4.5]), ((-3, 0, 3, 3), [0, 2.5])],
)
def test_dynamic_relu_takes_the_larger_of_its_two_lines(gates, expected):
    task = TaskAwareness()
    nn.init.zeros_(task.gates[2].weight)
    task.gates[2].bias.data = torch.tensor(gates).float().repeat_interleave(WIDTH)
    features = torch.tensor([-2.0, 2.0]).expand(1, WIDTH, 1, 2)
    assert task(features)[0, 0, 0].tolist() == pytest.approx(expected)


def test_a_dyhead_level_sees_its_neighbours_and_no_further():
    head = DyHead([8] * 4, ("spatial", "scale", "task")).eval()
    levels = [torch.rand(1, 8, side, side, requires_grad=True) for side in (16, 8, 4, 2)]
    gradients = torch.autograd.grad(head(levels)[1].sum(), levels, allow_unused=True)
    assert [each is not None and bool(each.any()) for each in gradients] == [True] * 3 + [False]

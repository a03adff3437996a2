import pytest
import torch
from torch import nn

from croptally.training.optimisers import Average, follow_schedule, make_optimisers
from croptally.training.settings import Optimiser


def small_net():
    return nn.Sequential(nn.Conv2d(16, 32, 3), nn.BatchNorm2d(32))


def groups_at(spent, **fields):
    settings = Optimiser(kind="sgd", learning_rate=0.01, final_rate_share=0.1, **fields)
    optimisers = make_optimisers(small_net(), settings, (), torch.float32)
    follow_schedule(optimisers, settings, spent)
    return {group["role"]: group for group in optimisers[0].param_groups}


def test_only_the_weights_of_three_groups_decay():
    groups = groups_at(0.5, weight_decay=0.3)
    decays = {role: (len(group["params"]), group["weight_decay"]) for role, group in groups.items()}
    assert decays == {"weight": (1, 0.3), "scale": (1, 0), "bias": (2, 0)}


@pytest.mark.parametrize(
    ("schedule", "spent", "rate"),
    [
        ("linear", 0.25, 0.00775),
        ("linear", 1, 0.001),
        ("cosine", 1 / 3, 0.00775),
        ("cosine", 1, 0.001),
    ],
)
def test_schedules(schedule, spent, rate):
    assert groups_at(spent, schedule=schedule)["weight"]["lr"] == pytest.approx(rate)


def test_warm_up_lowers_the_biases_rate_as_it_raises_the_others():
    groups = groups_at(
        0.05, warmup_share=0.1, warmup_bias_rate=0.1, warmup_momentum=0.8, momentum=0.9
    )
    assert groups["weight"]["lr"] == pytest.approx(0.00955 / 2)
    assert groups["bias"]["lr"] == pytest.approx((0.1 + 0.00955) / 2)
    assert groups["scale"]["momentum"] == pytest.approx(0.85)


def test_muon_steps_downhill_equally_in_every_direction():
    torch.manual_seed(0)
    net, settings = small_net(), Optimiser(kind="muon", weight_decay=0, warmup_share=0)
    optimisers = make_optimisers(net, settings, (), torch.float32)
    follow_schedule(optimisers, settings, 0)
    weight = net[0].weight
    weight.grad = torch.randn_like(weight) * torch.logspace(0, -1.3, 32).view(-1, 1, 1, 1)
    before = weight.detach().clone()
    optimisers[1].step()
    step = (weight.detach() - before).flatten(1)
    spectrum = torch.linalg.svdvals(step)
    assert spectrum.max() < 2 * spectrum.min()
    assert torch.cosine_similarity(step, weight.grad.flatten(1)).max() < -0.8


def test_the_average_lags_by_its_share_of_the_steps():
    net = nn.Linear(1, 1)
    average = Average(net)
    for step in range(1, 2001):
        nn.init.constant_(net.weight, step)
        average.follow(net, step, 0.1)
    assert average.module.weight.item() == pytest.approx(2000 / 1.1, rel=0.01)

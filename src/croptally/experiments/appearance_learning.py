"""Training the appearance network, and scoring it on identities that it never saw."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from croptally.core.appearance_card import APPEARANCE_KEY, AppearanceCard, Recognition
from croptally.core.errors import ModelError
from croptally.core.files import write_bytes
from croptally.core.progress import Progress, silent
from croptally.experiments.identities import Identity
from croptally.nets.appearance import SIDE, AppearanceNet
from croptally.training.export import trace

IDENTITIES_PER_BATCH = 128
# Low enough to part look-alikes, and high enough that views of one organ are pulled well inside
# DeepSORT's cosine gate of 0.2.
TEMPERATURE = 0.1
FRESH_RATE, FINE_TUNING_RATE = 4e-3, 1e-3
WARMUP_SHARE = 0.05
CHUNK = 512  # crops embedded at once when scoring


def start_network(start_from: Path | None, seed: int) -> AppearanceNet:
    """Random weights, or those of a file that `write_appearance` wrote."""
    torch.manual_seed(seed)
    net = AppearanceNet()
    if start_from:
        stored = onnx.load(start_from, format="protobuf", load_external_data=False).graph
        weights = {own.name: torch.tensor(numpy_helper.to_array(own)) for own in stored.initializer}
        wanted = {name for name, value in net.state_dict().items() if value.is_floating_point()}
        if not wanted <= weights.keys():
            raise ModelError(f"{start_from}: not an appearance network that croptally trained")
        net.load_state_dict(weights, strict=False)
    return net.eval()


def fit(
    net: AppearanceNet,
    identities: Sequence[Identity],
    steps: int,
    rate: float,
    progress: Progress = silent,
) -> None:
    """Each view is classified by identity, among the other views of its batch.

    A classifier with a row for each identity would grow with them, and learn each row rarely.
    """
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    net.to(device).train()
    optimiser = torch.optim.AdamW(net.parameters(), rate, weight_decay=0.05)
    rng = np.random.default_rng(torch.initial_seed())
    count = min(IDENTITIES_PER_BATCH, len(identities))
    partners = torch.arange(2 * count, device=device) ^ 1
    for step in range(steps):
        share = (step + 0.5) / steps
        optimiser.param_groups[0]["lr"] = rate * min(share / WARMUP_SHARE, 1) * (1 - share)
        chosen = (identities[int(i)] for i in rng.choice(len(identities), count, replace=False))
        pairs = np.stack([views[rng.permutation(len(views))[:2]] for views in chosen])
        embeddings = net(varied(torch.from_numpy(pairs).to(device)))
        likeness = (embeddings @ embeddings.T / TEMPERATURE).fill_diagonal_(-math.inf)
        optimiser.zero_grad()
        functional.cross_entropy(likeness, partners).backward()
        optimiser.step()
        progress("Training", step + 1, steps)
    net.cpu().eval()


def varied(pairs: Tensor) -> Tensor:
    """From pairs of views (pairs, 2, side, side, 3) to crops as a detector and a camera vary them.

    Both views of a pair are mirrored and tinted alike, which makes a new identity of them.
    """

    def draw(*shape: int) -> Tensor:
        return 2 * torch.rand(*shape, device=pairs.device) - 1

    def draw_alike(*shape: int) -> Tensor:
        return draw(len(pairs), *shape).repeat_interleave(2, 0)

    crops = pairs.flatten(0, 1).permute(0, 3, 1, 2).float()
    count = len(crops)
    warp = torch.eye(2, 3, device=pairs.device) + 0.1 * draw(count, 2, 3)
    warp = warp * draw_alike(2, 1).sign()
    grid = functional.affine_grid(warp, list(crops.shape), align_corners=False)
    crops = functional.grid_sample(crops, grid, padding_mode="reflection", align_corners=False)
    tint = 0.15 * draw_alike(3, 1, 1) + 0.05 * draw(count, 3, 1, 1)
    gain = (tint + 0.3 * draw(count, 1, 1, 1)).exp()  # a phone's exposure swings along a row
    crops = torch.lerp(crops, crops.mean(1, keepdim=True), 0.15 * draw(count, 1, 1, 1))
    return (crops * gain).clamp(0, 255).permute(0, 2, 3, 1).contiguous()


@torch.no_grad()
def recognition(net: AppearanceNet, identities: Sequence[Identity]) -> Recognition:
    """Each identity's first view is the gallery, and every later view is a query."""
    crops = torch.from_numpy(np.concatenate(identities))
    embeddings = torch.cat([net(chunk) for chunk in crops.split(CHUNK)])
    views = embeddings.split([len(identity) for identity in identities])
    gallery = torch.stack([own[0] for own in views])
    owners = torch.cat([torch.full((len(own) - 1, 1), index) for index, own in enumerate(views)])
    distances = 1 - torch.cat([own[1:] for own in views]) @ gallery.T
    to_own = distances.gather(1, owners)[:, 0]
    to_rival = distances.scatter(1, owners, math.inf).amin(1)
    return Recognition(
        identities=len(identities),
        queries=len(owners),
        top_1=round((to_own < to_rival).float().mean().item(), 4),
        own_distance=round(to_own.median().item(), 3),
        rival_distance=round(to_rival.median().item(), 3),
    )


def write_appearance(path: Path, net: AppearanceNet, card: AppearanceCard) -> None:
    example = torch.zeros(2, SIDE, SIDE, 3, dtype=torch.uint8)
    # The norms stay apart so that training can go on. ONNX Runtime folds them as it opens.
    model = trace(net, example, {"image": {0: "batch"}, "embedding": {0: "batch"}}, fold=False)
    helper.set_model_props(model, {APPEARANCE_KEY: card.model_dump_json()})
    write_bytes(path, model.SerializeToString())

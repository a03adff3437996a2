"""Remake labels/outlines.json.xz with SAM 2.1. Rebuilding the models does not need this step.

    pip install transformers
    python -m recipes.outline PHOTOS

Each box prompts the outline of its organ, and a grid of points prompts those of leaves.
"""

import argparse
import json
import lzma

import cv2
import numpy as np
import torch
from torch.nn import functional
from transformers import Sam2Config, Sam2Model

from croptally.media.photos import read_photo
from recipes.sources import DOUBTFUL, OUTLINES, pack, read_sources

MODEL = "facebook/sam2.1-hiera-tiny"
# The side at which each set is searched. The other sets' fruit is too small or dense to outline.
SIDES = {"plant-factory-tomato": 768} | dict.fromkeys(
    ("greenhouse-tomato", "strawberry", "apple", "apple-green", "pear", "cherry-ripening"), 512
)
LEAF_GRID, LEAST_LEAF_SCORE, LEAST_LEAF_PIXELS = 4, 0.8, 1200
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def load(side):
    config = Sam2Config.from_pretrained(MODEL)
    config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_feature_sizes = [[side // step] * 2 for step in (4, 8, 16)]
    return Sam2Model.from_pretrained(MODEL, config=config).eval()


def polygons(mask, least_share):
    """The parts of a mask that hold at least a share of it."""
    parts, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    least = max(2, least_share * mask.sum())
    return [
        cv2.approxPolyDP(part, 0.7, True)[:, 0] for part in parts if cv2.contourArea(part) >= least
    ]


@torch.no_grad()
def outline(model, side, photo):
    image = (cv2.resize(read_photo(photo.path), (side, side)) / 255 - MEAN) / DEVIATION
    embedded = model.get_image_embeddings(torch.tensor(image).float().permute(2, 0, 1)[None])

    def masks(logits):
        return (
            functional.interpolate(logits[None], photo.size[::-1], mode="bilinear")[0] > 0
        ).numpy()

    organs, leaves = [], []
    if boxes := [organ.box for organ in photo.organs if organ.stage != DOUBTFUL]:
        prompts = torch.tensor(np.array(boxes) * side / np.tile(photo.size, 2)).float()
        found = model(image_embeddings=embedded, input_boxes=prompts[None], multimask_output=False)
        organs = [polygons(mask, 0.02) for mask in masks(found.pred_masks[0, :, 0])]
    # A third of one set gives leaves enough.
    if photo.source == "greenhouse-tomato" and int(photo.path.stem.removeprefix("tomato")) % 3 == 0:
        steps = (torch.arange(LEAF_GRID) + 0.5) * side / LEAF_GRID
        found = model(
            image_embeddings=embedded,
            input_points=torch.cartesian_prod(steps, steps)[None, :, None],
        )
        scores, order = found.iou_scores.flatten().sort(descending=True)
        taken = np.zeros(photo.size[::-1], bool)
        for mask in masks(found.pred_masks[0].flatten(0, 1))[
            order[scores > LEAST_LEAF_SCORE].numpy()
        ]:
            area = mask.sum()
            if LEAST_LEAF_PIXELS < area < 0.45 * mask.size and (mask & taken).sum() < 0.3 * area:
                taken |= mask
                leaves.append(polygons(mask, 0.2))
    return {
        "organs": [pack(each) for each in organs if each],
        "leaves": [pack(each) for each in leaves if each],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", help="the folder that holds the sets")
    photos = read_sources(parser.parse_args().photos, outlines={}, taught=False)
    models = {side: load(side) for side in set(SIDES.values())}
    outlines = {
        photo.key: outline(models[side], side, photo)
        for photo in photos
        if (side := SIDES.get(photo.source))
    }
    OUTLINES.write_bytes(lzma.compress(json.dumps(outlines, separators=(",", ":")).encode()))


if __name__ == "__main__":
    main()

"""From a trained network to a bundled file: int8, with its credits, scores and threshold."""

import itertools
from collections import Counter
from functools import cache

import numpy as np

from croptally.core.boxes import areas, as_boxes
from croptally.core.card import Credit, ModelCard
from croptally.core.labels import LabelledPhoto
from croptally.datasets.fingerprints import fingerprints
from croptally.detection.detector import Detector
from croptally.detection.inference import SCORING_MIN_SCORE
from croptally.media.photos import read_photo
from croptally.metrics.detection import ANY_STAGE, score_detections
from croptally.nets.architectures import count_parameters
from croptally.training.export import to_onnx, write_model
from croptally.training.quantise import to_int8
from recipes.crops import RECIPES
from recipes.sources import SOURCES, bounds
from recipes.views import Views

LICENCE = "Apache-2.0; keep the credits of the training data"
CALIBRATION_BATCHES = 8
MOST_THRESHOLD = 0.4  # organs score lower on another farm than on the held-out photos

_fingerprints = cache(fingerprints)


def publish(net, name, photos, composer, path):
    """Write the model file, and return its card.

    All stages share one threshold, so that none is favoured. It is that of best F1: the sets label
    organs too hidden to be found, and a threshold that made up for those would add false boxes.
    """
    recipe = RECIPES[name]
    batches = list(itertools.islice(Views(composer, recipe, (0,)), CALIBRATION_BATCHES))
    graph = to_int8(to_onnx(net), (image.numpy() for images, _ in batches for image in images))
    boxes = np.concatenate([truth.boxes[truth.stages >= 0] for _, truth in batches])
    taught = [photo for photo in photos if not photo.held_out]
    used = Counter(photo.source for photo in taught)
    card = ModelCard(
        name=name,
        architecture="swift",
        stages=recipe.stages,
        ready=[stage for stage in recipe.stages if stage not in ("flower", "green", "unripe")],
        organ_pixels=np.percentile(np.sqrt(areas(boxes)), (5, 50, 95)).round().tolist(),
        parameters=count_parameters(net),
        training_data=[
            Credit(name=source, photos=count, credit=SOURCES[source].credit, fingerprinted=True)
            for source, count in used.items()
        ],
        licence=LICENCE,
    )
    write_model(path, graph, net, card)

    truth = held_out(recipe, photos)
    detector = Detector(path, min_score=SCORING_MIN_SCORE)
    found = [detector.search(read_photo(photo.path), every_stage=True) for photo in truth]
    scores = score_detections(truth, found, recipe.stages)
    whole = score_detections(truth, found, recipe.stages, any_stage=True).by_stage[ANY_STAGE]
    threshold = round(min(whole.best_f1_threshold, MOST_THRESHOLD), 3)
    figures = {"map50": scores.map50, "map50_95": scores.map50_95}
    figures |= {f"ap50_{stage}": own.ap50 for stage, own in scores.by_stage.items()}
    measured = {
        "thresholds": dict.fromkeys(recipe.stages, threshold),
        "scores": {measure: round(value, 4) for measure, value in figures.items()},
        "notes": f"{recipe.notes} Trained on scenes composed from the photos, with model-labelled "
        f"outlines and added boxes. Scores and the threshold are from {len(truth)} held-out photos "
        "of the same sets, so expect less on another farm.",
    }
    card = card.model_copy(update=measured)
    write_model(path, graph, net, card, _fingerprints(tuple(photo.path for photo in taught)))
    return card


def held_out(recipe, photos):
    """The crop's photos that no scene draws on, with each box drawn in to its outline."""
    chosen = [photo for photo in photos if photo.held_out and photo.source in recipe.scored_on]
    return [_labelled(photo, recipe.stages) for photo in chosen]


def _labelled(photo, known):
    boxes = as_boxes([bounds(each.outline) if each.outline else each.box for each in photo.organs])
    stages = np.array(
        [known.index(each.stage) if each.stage in known else -1 for each in photo.organs], int
    )
    every = frozenset(range(len(known)))
    return LabelledPhoto(
        photo.path, photo.size, boxes, stages.clip(0), stages < 0, every, "valid", photo.source
    )

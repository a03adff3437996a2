import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from croptally.core.card import ColourRule, ModelCard
from croptally.core.frames import ArrayFrame
from croptally.core.labels import LabelledPhoto
from croptally.detection.inference import stage_scores
from croptally.training.colour_rule import fit_colour_rule

CARD = ModelCard(name="berry", architecture="swift", stages=("green", "pink", "blue"))
BERRIES = (90, 150, 60), (190, 110, 130), (40, 50, 110)
BOXES = np.array([[40 * n, 40, 40 * n + 24, 64] for n in range(6)], np.float32)
STAGES = np.arange(6) % 3


def picture(paints, seed, light=1):
    rng = np.random.default_rng(seed)
    image = np.full((128, 256, 3), 120.0)
    for (left, top, right, bottom), stage in zip(BOXES.astype(int), STAGES, strict=True):
        image[top:bottom, left:right] = paints[stage] * rng.uniform(0.92, 1.08, 3)
    return (image * light).astype(np.uint8)


def network(calls):
    """It finds every berry, and is sure that these are their stages."""
    scores = 0.8 * (0.01 + 0.97 * np.eye(3, dtype=np.float32)[calls])
    return lambda image: (BOXES.copy(), scores.copy())


def fitted(folder, paints, calls, card=CARD):
    photos = []
    for seed in range(10):
        cv2.imwrite(path := folder / f"{seed}.png", picture(paints, seed)[..., ::-1])
        plain, known = np.zeros(6, bool), frozenset(range(3))
        photos.append(LabelledPhoto(path, (256, 128), BOXES, STAGES, plain, known, "train", "set"))
    rule = fit_colour_rule(network(calls), card, photos[:7], photos[7:])
    return ModelCard.model_validate_json(
        card.model_copy(update={"colour_rule": rule}).model_dump_json()
    )


def scores_along(card, calls, image):
    boxes, scores = stage_scores(network(calls), card, 0.1, ArrayFrame.of(image), 256)
    assert (np.diff(scores.max(1)) <= 0).all()
    return scores[boxes[:, 0].argsort()]


@pytest.mark.parametrize("light", [1, 0.4, (1.15, 1, 0.75)])
def test_colour_puts_a_networks_stages_right_in_any_light(tmp_path, light):
    calls = [0, 2, 2, 1, 0, 1]
    card = fitted(tmp_path, BERRIES, calls)
    scores = scores_along(card, calls, picture(BERRIES, 99, light))
    assert scores.argmax(1).tolist() == STAGES.tolist()
    assert scores.sum(1) == pytest.approx(0.8)


def test_stages_of_one_colour_get_no_rule(tmp_path):
    assert fitted(tmp_path, [BERRIES[0]] * 3, STAGES).colour_rule is None


def test_the_network_still_parts_two_stages_that_colour_cannot(tmp_path):
    paints = BERRIES[0], BERRIES[0], BERRIES[2]
    card = fitted(tmp_path, paints, STAGES)
    assert card.colour_rule
    for seed in range(20, 30):
        scores = scores_along(card, STAGES, picture(paints, seed))
        assert scores.argmax(1).tolist() == STAGES.tolist()
        assert scores.max(1).min() > 0.5


def test_a_kept_stage_keeps_its_score(tmp_path):
    card = fitted(tmp_path, BERRIES, STAGES, CARD.model_copy(update={"kept_stages": ("pink",)}))
    assert [*card.colour_rule.weights] == ["green", "blue"]
    image = picture(BERRIES, 99)
    ruled, plain = (scores_along(each, STAGES, image)[:, 1] for each in (card, CARD))
    assert ruled.tolist() == plain.tolist()


def test_a_rule_for_other_stages_is_refused():
    rule = ColourRule(network_weight=1, weights=dict.fromkeys(("green", "red"), (0, 0, 0, 0)))
    with pytest.raises(ValidationError, match="colour rule's stages"):
        ModelCard(**dict(CARD) | {"colour_rule": rule})

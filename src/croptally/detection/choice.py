"""Which crop is in view, and so which bundled model fits, from a few looks by the base network."""

from collections import Counter
from functools import cache

from croptally.core.frames import Frame
from croptally.detection.catalogue import BASE, DEFAULT_DETECTOR
from croptally.detection.detector import Detector

# By the base's stage. Flowers say little: anything yellow is one.
CROPS = {
    "green": "tomato",
    "red": "tomato",
    "unripe": "strawberry",
    "ripe": "strawberry",
    "apple": "apple",
    "pear": "pear",
    "cherry": "cherry",
    "grape": "grape",
}
ORCHARD = ("apple", "pear", "cherry")
WITHOUT_MODEL = "grape"
LONG_SIDES = (640, 960)  # looks take turns, since fruit may be near or far

# A box votes with its score above NOISE. A look with few votes is passed over, and one with many
# is scaled down, so that neither a bare stretch nor one crowded frame decides.
NOISE, LEAST_VOTES, MOST_VOTES = 0.25, 0.25, 2.0
PLAIN_SCORE = 0.5  # a look with such a box is a sighting
# Doubt and false boxes both go to the default, so this share of its sightings must score more.
SURE_SCORE, SURE_SHARE = 0.65, 0.25
LEAST_SIGHTINGS, PLAIN_SIGHTINGS, MOST_SIGHTINGS = 3, 5, 16
PLAIN_SHARE = 0.85
# The share of the votes that names each crop; with less it is the default, tomato. A green tomato
# often passes for an orchard's fruit, and seldom the other way round.
NAMING_SHARES = {"strawberry": 0.5, "grape": 0.6, "apple": 0.85, "pear": 0.85, "cherry": 0.85}
MISFIT_SHARE = 0.15  # a named model with less of the votes does not fit
# Looks grow rarer as the footage goes on, but no rarer than this until the crop is settled.
FIRST_GAP_SECONDS, UNSETTLED_GAP_SECONDS = 0.3, 1.0
GAP_GROWTH, SETTLED_GAP_GROWTH = 0.1, 0.6


class CropWatch:
    """Show it every frame. It searches the few that it needs."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads
        self._votes: Counter[str] = Counter()
        self._looks = self.sightings = self._sure = 0
        self._due_seconds = 0.0

    def see(self, frame: Frame) -> None:
        if frame.seconds < self._due_seconds:
            return
        side = LONG_SIDES[self._looks % len(LONG_SIDES)]
        base = _base(self._threads)
        _, scores = base.stage_scores(frame, side)
        votes: dict[str, float] = dict.fromkeys(CROPS.values(), 0.0)
        best = 0.0
        found = scores >= NOISE
        for stage, score in zip(found.nonzero()[1], scores[found].tolist(), strict=True):
            if crop := CROPS.get(base.card.stages[stage]):
                votes[crop] += score - NOISE
                best = max(best, score)
        self._looks += 1
        if (total := sum(votes.values())) >= LEAST_VOTES:
            self.sightings += best >= PLAIN_SCORE
            self._sure += best >= SURE_SCORE
            self._votes.update(
                {crop: own * min(1, MOST_VOTES / total) for crop, own in votes.items()}
            )
        gap = (
            SETTLED_GAP_GROWTH * frame.seconds
            if self.settled
            else min(GAP_GROWTH * frame.seconds, UNSETTLED_GAP_SECONDS)
        )
        self._due_seconds = frame.seconds + max(gap, FIRST_GAP_SECONDS)

    @property
    def crop(self) -> str | None:
        """The likeliest crop so far, or None if there has been no fruit to speak of."""
        if not self.sightings or self.sightings < min(LEAST_SIGHTINGS, self._looks // 3):
            return None
        named = (crop for crop, least in NAMING_SHARES.items() if self._share(crop) >= least)
        return next(named, DEFAULT_DETECTOR if self._sure >= SURE_SHARE * self.sightings else None)

    @property
    def settled(self) -> bool:
        """Whether more looks are unlikely to change the crop."""
        crop = self.crop
        is_plain = crop is not None and crop not in ORCHARD and self._share(crop) >= PLAIN_SHARE
        return self.sightings >= (PLAIN_SIGHTINGS if is_plain else MOST_SIGHTINGS)

    @property
    def model(self) -> str | None:
        """The bundled model that fits."""
        return None if self.crop == WITHOUT_MODEL else self.crop

    @property
    def choice(self) -> str:
        """The model to count with. Where none fits, the default counts, and is a misfit."""
        return self.model or DEFAULT_DETECTOR

    def misfit(self, model: str) -> str:
        """Why a bundled model does not fit what has been seen, or "" if it does."""
        if model == self.crop or (self.crop and self._share(model) >= MISFIT_SHARE):
            return ""
        if self.model:
            return (
                f"This looks like {self.model}, but it was counted with the {model} model. "
                f"Count it again with --model {self.model}."
            )
        seen = "This looks like grapes" if self.crop else "No fruit that croptally knows was seen"
        return (
            f"{seen}, so the {model} model does not fit, nor does any other bundled one. To teach "
            "croptally this crop, box it on ten frames in `croptally serve` and train a model."
        )

    def _share(self, crop: str) -> float:
        return self._votes[crop] / self._votes.total()


@cache
def _base(threads: int | None) -> Detector:
    return Detector(BASE, threads, NOISE)

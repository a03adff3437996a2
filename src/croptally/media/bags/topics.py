"""Which topics of a bag are one camera's colour, its aligned depth and its calibration."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from croptally.core.boxes import Size
from croptally.core.errors import InputError
from croptally.core.frames import Intrinsics, same_shape
from croptally.media.bags import images
from croptally.media.bags.salvage import Channel, Message
from croptally.media.bags.storage import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, contents
from croptally.media.depth import OTHER_SUBJECT, SAYS_ALIGNED
from croptally.media.source import ANY_TOPIC

_MAX_LISTED = 30
_SAME_LENS = 0.02  # of the focal length
# The last of these words in a topic says what it shows: /depth_camera/color/image is colour.
_SUBJECT = re.compile(rf"depth(?!_?cam|ai)|colou?r(?!i[sz]ed|_?map)|rgb|{OTHER_SUBJECT}")
# One camera's picture is often recorded at several steps of its processing.
_PROCESSING = re.compile(r"(/image(_raw|_rect|_color|_mono)*)?(/compressed)?$")


@dataclass(frozen=True, eq=False)
class Topic:
    channel: Channel
    count: int
    first: Any  # the fields of its first message

    @property
    def name(self) -> str:
        return self.channel.topic

    @property
    def subject(self) -> str:
        words = _SUBJECT.findall(self.name.lower().replace("depth_to_", "depth"))
        return words[-1] if words else ""

    @cached_property
    def size(self) -> Size | None:
        with suppress(InputError):
            return images.size_of(self.first)
        return None

    @cached_property
    def is_depth(self) -> bool:
        with suppress(InputError):
            if not (images.is_readable(self.first) and images.is_deep(self.first)):
                return False
            if "depth" in self.name.lower() and self.subject in ("depth", "color", "colour", "rgb"):
                return True
            return self.subject in ("", "rgb") and images.encoding_of(self.first) != "mono16"
        return False

    @property
    def doubt(self) -> int:
        """That it is a colour camera."""
        named = self.subject not in ("", "color", "colour", "rgb")
        return (
            4 * (not images.is_readable(self.first))
            + 2 * named
            + images.has_one_channel(self.first)
        )

    def kinship(self, other: Topic) -> tuple[bool, int]:
        """How surely two topics are of one camera: by their optical frame, then by their names."""
        pairs = zip(self.name.split("/"), other.name.split("/"), strict=False)
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        return self.first.header.frame_id == other.first.header.frame_id, shared


class Topics:
    def __init__(
        self, name: object, counts: Mapping[Channel, int], firsts: Mapping[Channel, Message]
    ) -> None:
        self._name, self._all = name, sorted({channel.topic for channel in counts})
        read = (
            Topic(channel, counts[channel], contents(first)) for channel, first in firsts.items()
        )
        self._read = sorted((topic for topic in read if topic.first), key=lambda topic: topic.name)
        self._images = self.of_kind(IMAGE, COMPRESSED_IMAGE)
        self._pictures = [topic for topic in self._images if not topic.is_depth]

    def of_kind(self, *kinds: str) -> list[Topic]:
        return [topic for topic in self._read if topic.channel.kind in kinds]

    def colour(self, asked: str | None) -> Topic:
        if not self._pictures:
            what = "depth but no colour images" if self._images else "no images"
            raise InputError(f"{self._name}: holds {what}; its topics are {_listed(self._all)}")
        if asked and asked != ANY_TOPIC:
            chosen = self._named(asked)
        else:
            chosen, *others = cameras = self._cameras()
            if others and not asked:
                raise InputError(
                    f"{self._name}: holds {len(cameras)} cameras; choose one with --topic: "
                    + _listed([each.name for each in cameras])
                )
        if not images.is_readable(chosen.first):
            raise InputError(
                f"{self._name}: {chosen.name} is in '{images.encoding_of(chosen.first)}', which "
                "cannot be read; record it as rgb8, JPEG or PNG"
            )
        return chosen

    def depths(self, colour: Topic) -> list[Topic]:
        """Those of this camera, the best first."""
        rivals = [topic for topic in self._pictures if topic.doubt <= colour.doubt]
        own = [
            depth
            for depth in self._images
            if depth.is_depth and depth.size and _belongs(depth, colour, rivals)
        ]
        return sorted(own, key=lambda depth: (not SAYS_ALIGNED.search(depth.name), -depth.count))

    def is_aligned(self, depth: Topic, colour: Topic, size: Size) -> bool:
        if not (depth.size and min(depth.size) and same_shape(depth.size, size)):
            return False
        if SAYS_ALIGNED.search(depth.name):
            return True
        ours, theirs = (self.intrinsics(topic, size) for topic in (colour, depth))
        if ours and theirs and abs(ours.fx / theirs.fx - 1) > _SAME_LENS:
            return False
        own_info = ours and theirs and self._info(depth) is not self._info(colour)
        return bool(depth.kinship(colour)[0] or (own_info and ours == theirs))

    def intrinsics(self, image: Topic, size: Size) -> Intrinsics | None:
        """For the topic's view at this size. An uncalibrated camera sends zeros."""
        if not (topic := self._info(image)):
            return None
        info = {name.lower(): value for name, value in vars(topic.first).items()}
        is_rectified = "rect" in image.name.rpartition("image")[2] and info["p"][0] > 0
        calibrated = (info["width"] or size[0]), (info["height"] or size[1])
        with suppress(InputError):
            camera = Intrinsics.of(
                np.reshape(info["p"], (3, 4))[:, :3] if is_rectified else info["k"]
            )
            return camera.resized(calibrated, size) if same_shape(calibrated, size) else None
        return None

    def _info(self, image: Topic) -> Topic | None:
        infos = [info for info in self.of_kind(CAMERA_INFO) if _belongs(info, image, self._images)]
        return max(infos, key=image.kinship, default=None)

    def _named(self, asked: str) -> Topic:
        wanted = asked.strip().strip("/")
        for ending in "", "/compressed":
            for topic in self._pictures:
                if topic.name.strip("/") == wanted + ending:
                    return topic
        raise InputError(
            f"{self._name}: has no colour images on {asked}; choose from "
            + _listed([topic.name for topic in self._pictures])
        )

    def _cameras(self) -> list[Topic]:
        least = min(topic.doubt for topic in self._pictures)
        forms: dict[str, list[Topic]] = {}
        for topic in self._pictures:
            if topic.doubt == least:
                forms.setdefault(_PROCESSING.sub("", topic.name), []).append(topic)
        return [_best_form(topics) for topics in forms.values()]


def _best_form(topics: list[Topic]) -> Topic:
    """Not one that was thinned out; then rectified; then uncompressed."""
    most = max(topic.count for topic in topics)
    return max(
        topics, key=lambda t: (t.count >= 0.9 * most, "rect" in t.name, t.channel.kind == IMAGE)
    )


def _belongs(topic: Topic, owner: Topic, rivals: list[Topic]) -> bool:
    return all(topic.kinship(rival) <= topic.kinship(owner) for rival in rivals)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if names[_MAX_LISTED:] else ""
    return ", ".join(names[:_MAX_LISTED]) + more or "none"

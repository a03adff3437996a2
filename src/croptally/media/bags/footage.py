"""One camera of a bag, as footage."""

from collections import Counter, deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any

from croptally.core.errors import InputError
from croptally.core.frames import Frame
from croptally.core.notices import Notice
from croptally.media.ahead import work_ahead
from croptally.media.bags import images
from croptally.media.bags.files import bag_files, missing_files
from croptally.media.bags.salvage import Channel, Message
from croptally.media.bags.storage import GPS_FIX, Storage, contents
from croptally.media.bags.topics import Topic, Topics
from croptally.media.decoded import check_frame_size
from croptally.media.depth import unused_depth
from croptally.media.source import DEFAULT_FPS, Footage
from croptally.media.stills import StillFrame, preview_side

_MAX_DEPTH_LAG_SECONDS = 0.035  # a walker moves a centimetre or two in that time
_MAX_WAITING = 16  # images held while their partners may still come
_OPENING = 9  # frames, which give the rate
_SAME_CLOCK_SECONDS = 2
_REAL_DATES = range(10**9, 2**32)  # seconds; a simulator's clock starts at 0


@dataclass(eq=False)
class _Shot:
    """A message of a camera. One without an image marks a loss."""

    image: Any = None
    received: float = 0
    stamp: float = 0  # by the camera; 0 where it gives none
    depth: Any = None

    def lag(self, other: _Shot) -> float:
        """By the cameras' stamps where both are on one clock, and else by the recorder's."""
        stamped, received = self.stamp - other.stamp, self.received - other.received
        trusted = self.stamp and other.stamp and abs(stamped - received) < _SAME_CLOCK_SECONDS
        return stamped if trusted else received

    def since(self, earlier: _Shot) -> float:
        """Never negative. A stamp that stands still or jumps gives way to the recorder's clock."""
        stamped, received = self.stamp - earlier.stamp, self.received - earlier.received
        jumped = received > 0 and stamped > received + _SAME_CLOCK_SECONDS
        return stamped if stamped > 0 and not jumped else max(received, 0)


class Bag(Footage):
    def __init__(
        self, path: Path, topic: str | None, fps: float | None, threads: int, exact: bool
    ) -> None:
        self.name, self.location = path.resolve().name, str(path.resolve())
        self._damage = [
            Notice("damaged", f"{name}, a part of the bag, is missing")
            for name in missing_files(path)
        ]
        self._remarks: list[Notice] = []
        with ExitStack() as stack:
            self._storages = [Storage(file, stack) for file in bag_files(path)]
            topics = self._topics(path)
            colour = topics.colour(topic)
            self._measure(colour, path)
            self.frame_count = colour.count
            self._long_side = preview_side(self.size, exact)
            self._depth = self._aligned_depth(topics, colour)
            self._intrinsics = topics.intrinsics(colour, self.size) or (
                topics.intrinsics(self._depth, self.size) if self._depth else None
            )
            self._locate(topics)
            self._given_fps, self.fps = fps, fps or self._own_fps
            self._frames = self._play(colour, threads)
            self._stack = stack.pop_all()

    @property
    def notices(self) -> tuple[Notice, ...]:
        return *self._damage, *self._remarks

    def __iter__(self) -> Iterator[Frame]:
        return self._frames

    def close(self) -> None:
        self._frames.close()
        self._stack.close()

    def _topics(self, path: Path) -> Topics:
        counts: Counter[Channel] = Counter()
        firsts: dict[Channel, Message] = {}
        for storage in self._storages:
            counts.update(storage.counts)
            firsts = storage.firsts | firsts
        if not counts and any(storage.is_damaged for storage in self._storages):
            raise InputError(f"{path}: the bag is cut off or damaged before its first message")
        return Topics(path, counts, firsts)

    def _measure(self, colour: Topic, path: Path) -> None:
        """Take the size, the rate and the date from the first frames."""
        with closing(self._shots([colour.channel])) as shots:
            opening = list(islice((shot for _, shot in shots if shot.image), _OPENING))
        for shot in opening:
            with suppress(InputError):
                self.size = images.size_of(shot.image)
                check_frame_size(self.size, path)
                if images.read_rgb(shot.image, long_side=1).size:
                    break
        else:
            raise InputError(f"{path}: the images on {colour.name} cannot be decoded")
        steps = [step for first, second in pairwise(opening) if (step := second.since(first))]
        rate = 1 / median(steps) if steps else 0
        # A converter may write the frames' numbers as their times, or one time for all.
        self._own_fps = round(rate, 2) if 0.01 <= rate <= 1000 else DEFAULT_FPS
        if int(opening[0].received) in _REAL_DATES:
            self.recorded = datetime.fromtimestamp(int(opening[0].received), UTC)

    def _aligned_depth(self, topics: Topics, colour: Topic) -> Topic | None:
        depths = topics.depths(colour)
        aligned = [depth for depth in depths if topics.is_aligned(depth, colour, self.size)]
        if depths and not aligned:
            cause = f"{depths[0].name} is not aligned with {colour.name}"
            self._remarks.append(unused_depth(f"{cause}; record the camera's aligned depth"))
        return aligned[0] if aligned else None

    def _locate(self, topics: Topics) -> None:
        for fix in (topic.first for topic in topics.of_kind(GPS_FIX)):
            if fix.status.status >= 0 and 0 < abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180:
                self.latitude, self.longitude = fix.latitude, fix.longitude

    def _shots(self, channels: list[Channel]) -> Generator[tuple[Channel | None, _Shot]]:
        for message in chain.from_iterable(each.messages(channels) for each in self._storages):
            if message and (image := contents(message)):
                stamp = image.header.stamp.sec + image.header.stamp.nanosec / 1e9
                yield message.channel, _Shot(image, message.nanoseconds / 1e9, stamp)
            else:
                yield message.channel if message else None, _Shot()

    def _paired(self, colour: Topic) -> Generator[_Shot]:
        """The colour images, each with the depth that was taken nearest to it."""
        waiting: deque[_Shot] = deque()
        depths: deque[_Shot] = deque(maxlen=_MAX_WAITING)

        def pair(shot: _Shot) -> _Shot:
            nearest = min(depths, key=lambda depth: abs(depth.lag(shot)), default=None)
            if nearest and abs(nearest.lag(shot)) <= _MAX_DEPTH_LAG_SECONDS:
                shot.depth = nearest.image
            return shot

        def is_due(shot: _Shot) -> bool:
            has_passed = bool(depths) and depths[-1].lag(shot) >= 0
            return not self._depth or not shot.image or has_passed or len(waiting) > _MAX_WAITING

        for channel, shot in self._shots([t.channel for t in (colour, self._depth) if t]):
            if channel in (None, colour.channel):
                waiting.append(shot)
            elif shot.image:
                depths.append(shot)
            while waiting and is_due(waiting[0]):
                yield pair(waiting.popleft())
        yield from map(pair, waiting)

    def _play(self, colour: Topic, threads: int) -> Generator[Frame]:
        index, seconds = -1, 0.0
        previous: _Shot | None = None
        is_lost = has_depth = False
        with closing(self._paired(colour)) as shots:
            jobs = (partial(self._decode, shot) for shot in shots)
            with closing(work_ahead(jobs, threads, self.size)) as decoded:
                for shot, frame in decoded:
                    if frame is None:
                        is_lost = True
                        index += bool(shot.image and not previous)
                        continue
                    step = self._step(shot, previous) if previous else 0
                    # Lost frames keep their numbers, so that a file of detections stays in step.
                    index += max(1, round(step * self._own_fps)) if is_lost else 1
                    now = index / self._given_fps if self._given_fps else seconds + step
                    if is_lost:
                        message = "the bag is damaged, so organs may be missed or counted twice"
                        self._damage.append(Notice("damaged", message, seconds, now))
                    frame.index, frame.seconds = index, (seconds := now)
                    previous, is_lost, has_depth = shot, False, has_depth or bool(shot.depth)
                    yield frame
        if is_lost:
            message = (
                f"The bag is cut off or damaged after {seconds:.1f} s; the rest is not counted."
            )
            self._damage.append(Notice("damaged", message))
        if self._depth and not has_depth:
            cause = f"{self._depth.name} has no image at the time of a colour one"
            self._remarks.append(unused_depth(cause))

    def _step(self, shot: _Shot, previous: _Shot) -> float:
        step = shot.since(previous)
        return step if step > 1e-4 else 1 / self._own_fps

    def _decode(self, shot: _Shot) -> tuple[_Shot, Frame | None]:
        with suppress(InputError):
            if shot.image and images.size_of(shot.image) == self.size:
                read = partial(images.read_rgb, shot.image)
                depth = shot.depth and partial(images.read_depth, shot.depth)
                pixels = read(self._long_side)
                return shot, StillFrame(
                    0, 0, self.size, pixels, read, depth, intrinsics=self._intrinsics
                )
        return shot, None

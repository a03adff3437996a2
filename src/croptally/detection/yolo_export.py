"""Detectors that users already own: ONNX exports of YOLOv5, v8, v10, 11 and 26."""

import ast
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from croptally.core.boxes import Array, from_centres
from croptally.core.card import SIDE_MULTIPLE, ModelCard
from croptally.core.errors import ModelError
from croptally.core.limits import MAX_STAGES
from croptally.detection.inference import PAD_GREY
from croptally.detection.runtime import Session, cause, metadata

INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
TASKS = ("detect", "segment", "pose")  # masks and keypoints are ignored
# What these models are used with, unless their owners say otherwise.
USUAL_SIDE = 640
USUAL_THRESHOLD = 0.25
USUAL_MAX_BOXES = 300
MAX_SIDE = 8192
MAX_METADATA_LETTERS = 200_000

# From one picture's output and the number of stages to boxes (n, 4) and scores (n, stages).
Decode = Callable[[Array, int], tuple[Array, Array]]


class YoloExport:
    """A network that takes RGB (batch, 3, height, width) from 0 to 1, centred on grey."""

    def __init__(self, session: Session, path: Path) -> None:
        self._session, self._path, self._notes = session, path, metadata(session)
        if (task := self._notes.get("task", "detect")) not in TASKS:
            raise ModelError(f"{path}: a model for the task {task[:20]!r}, not a detector of boxes")
        inputs = session.get_inputs()
        if len(inputs) != 1 or inputs[0].type not in INPUT_TYPES or len(inputs[0].shape) != 4:
            raise self._foreign("its input is not one picture")
        self._input = inputs[0]
        batch, channels, *sides = (n if isinstance(n, int) else 0 for n in self._input.shape)
        if channels not in (3, 0):
            raise self._foreign("its input is not RGB with the channels first")
        self._batch = batch or 1
        self._fixed = all(sides)
        try:
            stages = self._stages()
            size = sides if self._fixed else self._note("imgsz", [USUAL_SIDE] * 2)
            self._height, self._width = map(int, size)
            self._stride = max(int(self._note("stride", 0)), SIDE_MULTIPLE)
            self.card = ModelCard(
                name=path.stem,
                architecture="YOLO export",
                stages=stages,
                long_side=max(self._height, self._width),
                thresholds=dict.fromkeys(stages, USUAL_THRESHOLD),
                licence=self._notes.get("license", ""),
            )
            if max(self.card.long_side, self._stride) > MAX_SIDE:
                raise ModelError(f"{path}: its input is over the limit of {MAX_SIDE} pixels a side")
            self._decode = self._choose_layout()
        except (ValueError, TypeError, SyntaxError, AttributeError, RecursionError) as error:
            raise self._foreign("its metadata cannot be read") from error

    def __call__(self, image: Array) -> tuple[Array, Array]:
        height, width = image.shape[:2]
        # A small picture is enlarged, as it was in training.
        scale = min(self._height / height, self._width / width)
        size = max(1, round(width * scale)), max(1, round(height * scale))
        if size != (width, height):
            image = cv2.resize(image, size)
        spare = [self._width - size[0], self._height - size[1]]
        if not self._fixed:
            spare = [-side % self._stride for side in size]
        left, top = spare[0] // 2, spare[1] // 2
        border = top, spare[1] - top, left, spare[0] - left
        image = cv2.copyMakeBorder(image, *border, cv2.BORDER_CONSTANT, value=(PAD_GREY,) * 3)
        output = self._run(image, [self._session.get_outputs()[0].name])[0][0]
        boxes, scores = self._decode(output.astype(np.float32, copy=False), len(self.card.stages))
        return (boxes - np.array([left, top] * 2, np.float32)) / np.float32(scale), scores

    def _run(self, image: Array, outputs: list[str] | None) -> list[Array]:
        planes = cv2.dnn.blobFromImage(image, 1 / 255)
        planes = planes.astype(INPUT_TYPES[self._input.type], copy=False)
        batch = planes.repeat(self._batch, 0) if self._batch > 1 else planes
        return self._session.run(outputs, {self._input.name: batch})

    def _note(self, key: str, default: Any) -> Any:
        """A value of the metadata, which is written as a Python literal."""
        text = self._notes.get(key)
        return ast.literal_eval(text[:MAX_METADATA_LETTERS]) if text else default

    def _stages(self) -> tuple[str, ...]:
        names = self._note("names", None)
        if not names:
            raise self._foreign("it has neither a card nor class names")
        if isinstance(names, dict):
            names = [name for _, name in sorted(names.items(), key=lambda item: int(item[0]))]
        if not isinstance(names, list | tuple) or len(names) > MAX_STAGES:
            raise self._foreign(f"its names are not a list of at most {MAX_STAGES}")
        stages: list[str] = []
        for index, name in enumerate(" ".join(str(name).split()) for name in names):
            stages.append(name if name and name not in stages else f"{name or 'stage'} {index}")
        return tuple(stages)

    def _choose_layout(self) -> Decode:
        """By a trial run, since a dynamic export declares no sizes."""
        height, width = (
            side + (0 if self._fixed else -side % self._stride)
            for side in (self._height, self._width)
        )
        try:
            output, *others = self._run(np.zeros((height, width, 3), np.uint8), None)
        except Exception as error:  # the library's errors share no narrower base
            raise self._foreign(f"it failed to run: {cause(error)}") from error
        stages = len(self.card.stages)
        masks = others[0].shape[1] if others and others[0].ndim == 4 else 0
        extras = masks + int(np.prod(self._note("kpt_shape", 0)))
        rows, columns = output.shape[1:] if output.ndim == 3 else (0, 0)
        marked = self._note("end2end", False) or self._note("args", {}).get("nms")
        if rows == 4 + stages + extras and not (marked and columns == 6 + extras):
            return _decode_columns
        if rows and 0 < np.abs(output[..., :4]).max() <= 2:
            raise self._foreign("its boxes are shares of the picture, as RT-DETR's are")
        # With one stage, a row of YOLOv5's has six numbers too, but there are thousands.
        if columns == 6 + extras and (marked or stages > 1 or rows <= USUAL_MAX_BOXES):
            return _decode_finished
        if columns == 5 + stages + extras:
            return _decode_objectness
        raise self._foreign(f"its output of shape {output.shape} does not fit {stages} classes")

    def _foreign(self, reason: str) -> ModelError:
        return ModelError(f"{self._path}: not a croptally detector or a YOLO export: {reason}")


def _decode_columns(output: Array, stages: int) -> tuple[Array, Array]:
    """v8 and later: a column for each candidate, of centre, size and a score for each stage."""
    return from_centres(output[:2].T, output[2:4].T), output[4 : 4 + stages].T


def _decode_objectness(output: Array, stages: int) -> tuple[Array, Array]:
    """YOLOv5: rows of centre, size, objectness and a probability for each stage."""
    return from_centres(output[:, :2], output[:, 2:4]), output[:, 4:5] * output[:, 5 : 5 + stages]


def _decode_finished(output: Array, stages: int) -> tuple[Array, Array]:
    """End-to-end heads and exports with NMS: rows of corners, score and stage."""
    return output[:, :4], output[:, 4:5] * (output[:, 5:6].round() == np.arange(stages))

"""Stages that fine-tuning is not shown, and would unlearn.

The start's own training photos are not at hand to rehearse them. So the start's network stays in
the file, unchanged beside the new one, and answers for those stages.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper, parser
from onnx.utils import Extractor

from croptally.core.boxes import iou
from croptally.core.card import ModelCard
from croptally.core.labels import Dataset
from croptally.datasets.combine import stage_indices
from croptally.detection.detector import Detector
from croptally.detection.photos import photo_frame
from croptally.metrics.detection import MATCH_IOU
from croptally.training.validation import spread

LEAST_SHOWN = 5  # organs; fewer do not keep a stage alive
PHOTOS_COMPARED = 30
KEPT_OUTPUTS = ["kept_boxes", "kept_scores"]
# Cell by cell. What the start gives to a kept stage is taken off the new scores, or a network
# that has forgotten red would outbid it with green.
JOIN = """join () => () {
    kept_scores = MatMul(start_scores, to_kept)
    claim = ReduceMax(kept_scores, last_axis)
    rest = Sub(new_scores, claim)
    scores = Max(rest, kept_scores)
    best = ReduceMax(scores, last_axis)
    claimed = GreaterOrEqual(claim, best)
    boxes = Where(claimed, kept_boxes, new_boxes)
}"""


def unshown_stages(start: Path, dataset: Dataset) -> tuple[str, ...]:
    """The start's stages that the labels hardly show, and do not show under another name.

    Labels that share no stage with the start are of another crop, and keep nothing.
    """
    detector, photos = Detector(start), dataset.split("train")
    theirs = detector.card.stages
    places = stage_indices(theirs, dataset.stages)
    organs = np.concatenate([photo.stages[~photo.difficult] for photo in photos])
    shown = (places[:, None] == organs).sum(1)
    if not shown.any():
        return ()
    new = np.setdiff1d(organs, places)
    calls = np.zeros((len(dataset.stages), len(theirs)), int)  # by label and the start's name
    for photo in spread([p for p in photos if np.isin(p.stages, new).any()], PHOTOS_COMPARED):
        found = detector(photo_frame(photo.path, detector.card.long_side))
        labelled, detected = np.nonzero(iou(photo.boxes, found.boxes) >= MATCH_IOU)
        np.add.at(calls, (photo.stages[labelled], found.stages[detected]), 1)
    renamed = {row.argmax() for row in calls[new] if row.any()}
    return tuple(
        theirs[n] if places[n] < 0 else dataset.stages[places[n]]
        for n in np.flatnonzero(shown < LEAST_SHOWN)
        if n not in renamed
    )


def with_kept_stages(new: onnx.ModelProto, card: ModelCard, start: Path) -> onnx.ModelProto:
    """Both networks as one graph. They must have the same cells."""
    old, old_card = onnx.load(start, format="protobuf"), Detector(start).card
    outputs = ["boxes", "scores"]
    if (stage_indices(card.kept_stages, old_card.kept_stages) >= 0).all():
        outputs = KEPT_OUTPUTS  # of the network that the start itself keeps, so files do not grow
    places = stage_indices(old_card.stages, card.stages)
    kept = stage_indices(card.stages, card.kept_stages) >= 0
    to_kept = (places[:, None] == np.arange(len(card.stages))) & kept
    parts = (
        _part(new, "new/", {"boxes": "new_boxes", "scores": "new_scores"}),
        _part(old, "start/", dict(zip(outputs, ("kept_boxes", "start_scores"), strict=True))),
    )
    constants = (
        numpy_helper.from_array(to_kept.astype(np.float32), "to_kept"),
        numpy_helper.from_array(np.array([-1], np.int64), "last_axis"),
    )
    graph = helper.make_graph(
        [node for part in (*parts, parser.parse_graph(JOIN)) for node in part.node],
        "fine-tuned",
        new.graph.input,
        new.graph.output,
        [*parts[0].initializer, *parts[1].initializer, *constants],
        value_info=_described(KEPT_OUTPUTS),
    )
    opsets = {each.domain: each for each in (*old.opset_import, *new.opset_import)}
    return helper.make_model(graph, opset_imports=[*opsets.values()], ir_version=new.ir_version)


def _part(model: onnx.ModelProto, prefix: str, outputs: dict[str, str]) -> onnx.GraphProto:
    """What leads from the image to some outputs, under names that clash with no other part's."""
    needed = Extractor(model).extract_model(["image"], [*outputs]).graph
    graph = compose.add_prefix_graph(needed, prefix)
    graph.node.insert(0, helper.make_node("Identity", ["image"], [f"{prefix}image"]))
    graph.node.extend(
        helper.make_node("Identity", [prefix + own], [name]) for own, name in outputs.items()
    )
    return graph


def _described(names: Sequence[str]) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names]

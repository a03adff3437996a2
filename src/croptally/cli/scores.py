"""`score-tracks` and `score-counts`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from croptally.cli.display import print_table

if TYPE_CHECKING:
    from croptally.farm.agreement import Agreement, StageScore

commands = typer.Typer()
AsJson = Annotated[bool, Option("--json", help="Print JSON, with shares from 0 to 1.")]


@commands.command()
def score_tracks(
    truth: Annotated[Path, Argument(help="A MOT file of true tracks.")],
    tracks: Annotated[Path, Argument(help="A MOT file of tracks, or a run folder.")],
    as_json: AsJson = False,
) -> None:
    """Score tracks against the truth: HOTA, MOTA and IDF1."""
    from croptally.metrics import tracking

    score = tracking.score_tracks(truth, tracks)
    if as_json:
        print(json.dumps(asdict(score)))
        return
    rows = {
        "HOTA": f"{100 * score.hota:.1f}",
        "DetA": f"{100 * score.detection_accuracy:.1f}",
        "AssA": f"{100 * score.association_accuracy:.1f}",
        "MOTA": f"{100 * score.mota:.1f}",
        "IDF1": f"{100 * score.idf1:.1f}",
        "id switches": score.id_switches,
        "missed boxes": score.missed_boxes,
        "false boxes": score.false_boxes,
        "true ids": score.true_ids,
        "tracked ids": score.tracked_ids,
    }
    print_table(("measure", "value"), rows.items())


@commands.command()
def score_counts(
    table: Annotated[Path, Argument(help="A CSV with a row a video and a column a stage.")],
    runs: Annotated[list[Path], Argument(help="Run folders, or folders of them.")],
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw a scatter plot: a .png, .svg or .pdf.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score runs against manual counts, pooled and per video."""
    from croptally.farm import scores

    score = scores.score_counts(table, runs)
    for column in score.unused_columns:
        typer.echo(f"Warning: '{column}' is not a stage of these runs, and is left out.", err=True)
    if plot:
        from croptally.farm.scatter import write_scatter

        write_scatter(plot, score)
    means = score.mean_pooled_accuracy, score.mean_per_video_accuracy
    if as_json:
        summary = {
            "stages": {name: _stage_fields(stage) for name, stage in score.stages.items()},
            "total": _stage_fields(score.total),
            "mean_pooled_accuracy": means[0],
            "mean_per_video_accuracy": means[1],
        }
        print(json.dumps(summary))
        return
    stages = score.with_total
    print_table(
        ("video", "stage", "manual", "counted", "error", "accuracy"),
        (
            (video, name, *_cells(stage.videos[video]))
            for video in score.total.videos
            for name, stage in stages
            if video in stage.videos
        ),
    )
    print()
    print_table(
        ("stage", "bias", "RMSE", "R²"),
        (
            (name, f"{each.bias:+.1f}", f"{each.rmse:.1f}", _decimal(each.r_squared))
            for name, each in stages
        ),
    )
    print()
    rows = [
        (name, *_cells(each.pooled), _percent(each.per_video_accuracy)) for name, each in stages
    ]
    print_table(
        ("stage", "manual", "counted", "error", "pooled accuracy", "per-video accuracy"),
        [*rows, ("mean of stages", "", "", "", *map(_percent, means))],
    )


def _cells(agreement: Agreement) -> tuple[object, ...]:
    shares = _percent(agreement.signed_error, "+"), _percent(agreement.accuracy)
    return agreement.manual, agreement.counted, *shares


def _percent(share: float | None, sign: str = "") -> str:
    return "-" if share is None else f"{share:{sign}.1%}"


def _decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _fields(agreement: Agreement) -> dict[str, object]:
    return asdict(agreement) | {
        "signed_error": agreement.signed_error,
        "accuracy": agreement.accuracy,
    }


def _stage_fields(stage: StageScore) -> dict[str, object]:
    return {
        "pooled": _fields(stage.pooled),
        "per_video_accuracy": stage.per_video_accuracy,
        "bias": stage.bias,
        "rmse": stage.rmse,
        "r_squared": stage.r_squared,
        "videos": {video: _fields(agreement) for video, agreement in stage.videos.items()},
    }

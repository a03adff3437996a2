"""`count` and `demo`."""

import atexit
import gc
import itertools
import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from croptally.cli.display import print_table, progress_bars
from croptally.cli.help import GroupedOptions
from croptally.cli.options import PARTIAL, RUNS, default_folder, parse_size
from croptally.core.errors import InputError

if TYPE_CHECKING:
    from croptally.counting.footage import Run


commands = typer.Typer()

KEPT = "Earlier files that may hold your work", "replaced"

Many = partial(Option, rich_help_panel="Many videos")
Tuning = partial(Option, rich_help_panel="Tuning")
Given = partial(Option, rich_help_panel="Your own detections")
Papers = partial(Option, rich_help_panel="The papers' methods")


@commands.command(cls=GroupedOptions)
def count(
    context: typer.Context,
    inputs: Annotated[
        list[str] | None,
        Argument(
            metavar="INPUT",
            help="Videos, ROS bags, folders of those or of frames, a camera's number or a URL.",
        ),
    ] = None,
    model: Annotated[
        str,
        Option(
            metavar="NAME|PATH",
            help="A bundled model, or an ONNX file; auto picks the bundled one that fits.",
        ),
    ] = "auto",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write; by default under runs/.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a run that has no corrections.")
    ] = False,
    video: Annotated[bool, Option("--video", help="Also write an annotated copy.")] = False,
    row_length: Annotated[
        float | None,
        Option(metavar="METRES", help="How far the camera travelled, to give metres and sizes."),
    ] = None,
    plots: Annotated[
        Path | None, Option(metavar="FILE", help="A sheet of plot,from,to in metres.")
    ] = None,
    nearest_row: Annotated[
        bool | None,
        Option(
            "--nearest-row/--all-rows",
            help="Count the filmed row alone (the default), or the rows behind it too.",
            show_default=False,
        ),
    ] = None,
    topic: Annotated[
        str | None, Option(metavar="NAME", help="The camera, in a ROS bag that has several.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one run's counts as JSON.")] = False,
    sheet: Annotated[
        Path | None, Many(metavar="FILE", help="Their house, row, side and date, and the rows.")
    ] = None,
    ready: Annotated[
        list[str] | None, Many(metavar="STAGE", help="A stage to pick at. May be repeated.")
    ] = None,
    recount: Annotated[
        bool, Many("--recount", help="Count again what an earlier release counted.")
    ] = False,
    workers: Annotated[
        int | None, Many(metavar="N", help="Processes; by default one a core.", min=1)
    ] = None,
    cluster: Annotated[
        str | None, Many(metavar="ADDRESS", help="A Dask scheduler to count on.")
    ] = None,
    long_side: Annotated[
        int | None, Tuning(metavar="PIXELS", help="Search at this size, for small organs.")
    ] = None,
    every_frame: Annotated[
        bool, Tuning("--every-frame", help="Detect on every frame, not only on keyframes.")
    ] = False,
    min_score: Annotated[
        float | None, Tuning(metavar="SCORE", help="Ignore detections below this.")
    ] = None,
    fps: Annotated[
        float | None, Tuning(metavar="N", help="For folders of frames, and detections alone.")
    ] = None,
    detections: Annotated[
        Path | None, Given(metavar="FILE", help="A MOT file to use in place of the model.")
    ] = None,
    frame_size: Annotated[
        str | None, Given(metavar="WxH", help="Count them without footage.")
    ] = None,
    preset: Annotated[
        str | None, Papers(metavar="NAME", help="cabbage-paper or tomato-paper.")
    ] = None,
    method: Annotated[
        str | None, Papers(metavar="NAME", help="centre-region or line, in place of map.")
    ] = None,
    tracker: Annotated[str | None, Papers(metavar="NAME", help="bytetrack or deepsort.")] = None,
    direction: Annotated[
        str | None, Papers(metavar="WAY", help="left, right, up or down, as the organs move.")
    ] = None,
    line_position: Annotated[
        float | None, Papers(metavar="SHARE", help="From 0 to 1 across the frame.")
    ] = None,
    appearance: Annotated[
        Path | None, Papers(metavar="PATH", help="For deepsort: a network from `train-appearance`.")
    ] = None,
) -> None:
    """Count the organs in footage, by stage.

    One input writes its run into DIR. Several, or a folder of videos, write DIR/NAME/ each, with
    DIR/counts.csv and DIR/overview.html.
    """
    from croptally.counting import footage as counting
    from croptally.counting.live import is_live
    from croptally.media.bags.files import is_bag

    # Collecting every module at the exit takes a twentieth of a short count. Training cannot skip
    # it, since PyTorch's libraries then print a list of leaks.
    atexit.register(gc.freeze)
    inputs = inputs or []
    options: dict[str, Any] = {
        "model": model,
        "overwrite": overwrite,
        "row_length": row_length,
        "plots": plots,
        "preset": preset,
        "method": method,
        "tracker": tracker,
        "direction": direction,
        "line_position": line_position,
        "appearance": appearance and appearance.resolve(),
        "min_score": min_score,
        "long_side": long_side,
        "nearest_row": nearest_row,
        "topic": topic,
        "every_frame": every_frame or None,
    }
    given = {"--detections": detections, "--frame-size": frame_size}
    if any(map(is_live, inputs)):
        from croptally.cli.live import run_live

        for_files = {"--video": video, "--fps": fps, "--sheet": sheet, "--cluster": cluster}
        _refuse(
            "a camera or a stream",
            given,
            for_files,
            {"--ready": ready, "--topic": topic, "a second input": inputs[1:]},
        )
        run = run_live(context.obj[inputs[0]], out or default_folder("live"), **options)
        raise typer.Exit(0 if run.complete else PARTIAL)
    options |= {"video": video, "fps": fps}
    if inputs and (sheet or cluster or recount or counting.is_farm(inputs)):
        from croptally.cli.farm import run_farm

        _refuse("several videos", given, {"--json": as_json})
        many = {"sheet": sheet, "workers": workers, "cluster": cluster, "ready": ready or ()}
        farm = run_farm(inputs, out or RUNS, recount=recount, **many, **options)
        raise typer.Exit(0 if farm.complete else PARTIAL)
    _refuse("a single run; use 'croptally report --ready'", {"--ready": ready})
    if not (inputs and is_bag(Path(inputs[0]))):
        _refuse("footage that is not a ROS bag", {"--topic": topic})
    name = (Path(inputs[0]).resolve().stem if inputs else "").lstrip(".") or "detections"
    with progress_bars() as progress:
        run = counting.count(
            inputs[0] if inputs else None,
            out=out or default_folder(name),
            detections=detections,
            frame_size=parse_size(frame_size) if frame_size else None,
            progress=progress,
            **options,
        )
    if as_json:
        print(json.dumps(json.loads((run.folder / "counts.json").read_bytes())))
    else:
        _print_run(run)
    raise typer.Exit(0 if run.complete else PARTIAL)


@commands.command()
def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write; by default runs/demo.")
    ] = None,
) -> None:
    """Render a tomato row, count it, and compare with the truth."""
    from croptally.counting.demo import demo

    with progress_bars() as progress:
        run, truth = demo(out or default_folder("demo"), progress=progress)
    print("This row is simulated, so its true count is known.\n")
    rows = [(stage, run.stages[stage], number) for stage, number in truth.items()]
    print_table(("stage", "counted", "true"), [*rows, ("total", run.total, sum(truth.values()))])
    _print_details(run)


def _print_run(run: Run) -> None:
    rows = [(stage, number, run.ranges[stage]) for stage, number in run.stages.items()]
    rows.append(("total", run.total, run.total_range))
    print_table(
        ("stage", "count", "90% range"),
        [(name, n, f"{low}-{high}") for name, n, (low, high) in rows],
    )
    if run.plots:
        print()
        print_table(
            ("plot", "total", *run.stages, "width mm", "ripeness"),
            (
                (name, each.total, *each.stages.values(), *_told(each.width_mm, each.ripeness))
                for name, each in run.plots.items()
            ),
        )
    _print_details(run)


def _told(*values: float | None) -> list[object]:
    return ["" if value is None else value for value in values]


def _print_details(run: Run) -> None:
    result = run.result
    frames, seconds = result.footage.frames, result.elapsed_seconds
    print(f"\n{frames} frames in {seconds:.1f} s, {result.footage.keyframes} of them searched.")
    if result.model:
        print(f"Model: {result.model.name}")
    if result.by_depth and result.row_metres:
        print(f"Sizes are by depth. The camera travelled {result.row_metres:g} m.")
    if result.left_out:
        print(f"Left out {result.left_out} in rows behind; --all-rows counts them.")
    for notice in run.warnings:
        typer.echo(f"Warning: {notice}", err=True)
    if not run.complete:
        print("This count is incomplete.")
    for title, name in ("Report", "report.html"), ("Video", "annotated.mp4"), KEPT:
        if (run.folder / name).exists():
            print(f"{title}: {run.folder / name}")


def _refuse(situation: str, *options: Mapping[str, object]) -> None:
    for name, value in itertools.chain.from_iterable(each.items() for each in options):
        if value:
            raise InputError(f"{name} does not go with {situation}")

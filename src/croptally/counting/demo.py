"""A simulated row, counted through the ordinary path."""

from pathlib import Path
from tempfile import TemporaryDirectory

from croptally.core.progress import Progress, silent
from croptally.counting.footage import count
from croptally.runs.run import Run
from croptally.simulation.writing import simulate


def demo(out: str | Path, *, progress: Progress = silent) -> tuple[Run, dict[str, int]]:
    """The run, with its annotated video, and the true count by stage."""
    with TemporaryDirectory() as folder:
        row = simulate(Path(folder, "row"), progress=progress)
        video = row.video.rename(row.video.with_stem("simulated-row"))
        return count(video, out=out, video=True, progress=progress), row.stages

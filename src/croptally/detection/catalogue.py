"""The models that come with the package."""

from pathlib import Path

from croptally.core.errors import ModelError

BUNDLED = Path(__file__).parents[1] / "models"
APPEARANCE = "appearance"
BASE = "base"  # knows every bundled crop: it tells which is in view, and new crops start from it
AUTO = "auto"  # in place of a model: the bundled one that fits the footage
DEFAULT_DETECTOR = "tomato"  # where there is no footage to choose by


def bundled_detectors() -> tuple[str, ...]:
    """One for each crop."""
    return tuple(sorted({path.stem for path in BUNDLED.glob("*.onnx")} - {APPEARANCE, BASE}))


def bundled_name(path: Path) -> str | None:
    """The crop of a model file, if it is one of the bundled detectors."""
    is_bundled = path.resolve().parent == BUNDLED.resolve() and path.stem in bundled_detectors()
    return path.stem if is_bundled else None


def find_model(model: str | Path) -> Path:
    """The file of a bundled model's name, of a path, or of a folder that `train` wrote."""
    if isinstance(model, str) and model in {path.stem for path in BUNDLED.glob("*.onnx")}:
        return BUNDLED / f"{model}.onnx"
    if model == AUTO:
        names = ", ".join(bundled_detectors())
        raise ModelError(f"{AUTO} chooses only for a count of footage; here, name one of: {names}")
    path = Path(model).expanduser()
    if path.is_dir():
        path /= "model.onnx"
    if not path.is_file():
        names = ", ".join(bundled_detectors()) or "none"
        raise ModelError(f"{path}: no such model file; the bundled detectors are: {names}")
    if path.suffix.lower() in (".pt", ".pth"):
        raise ModelError(f"{path}: PyTorch checkpoints are not read; export the model to ONNX")
    return path

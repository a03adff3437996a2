"""The models that come with the package."""

from pathlib import Path

from croptally.core.errors import ModelError

BUNDLED = Path(__file__).parents[1] / "models"
APPEARANCE = "appearance"
DEFAULT_DETECTOR = "tomato"


def bundled_detectors() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in BUNDLED.glob("*.onnx") if path.stem != APPEARANCE))


def find_model(model: str | Path) -> Path:
    """The file of a bundled model's name, of a path, or of a folder that `train` wrote."""
    if isinstance(model, str) and model in {path.stem for path in BUNDLED.glob("*.onnx")}:
        return BUNDLED / f"{model}.onnx"
    path = Path(model).expanduser()
    if path.is_dir():
        path /= "model.onnx"
    if not path.is_file():
        names = ", ".join(bundled_detectors()) or "none"
        raise ModelError(f"{path}: no such model file; the bundled detectors are: {names}")
    if path.suffix.lower() in (".pt", ".pth"):
        raise ModelError(f"{path}: PyTorch checkpoints are not read; export the model to ONNX")
    return path

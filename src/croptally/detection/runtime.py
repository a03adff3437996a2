"""ONNX Runtime sessions: quiet, without telemetry, on an accelerator where there is one."""

import os
from pathlib import Path
from typing import Any

from croptally.core.errors import ModelError

ACCELERATORS = ("CUDAExecutionProvider", "CoreMLExecutionProvider")
FATAL_ONLY = 4

Session = Any  # onnxruntime.InferenceSession


def load_runtime() -> Any:
    """The onnxruntime module. Its official builds upload usage events unless told not to."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the library starts
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows builds that ignore the variable
    return onnxruntime


def open_session(path: Path, threads: int | None = None) -> Session:
    runtime = load_runtime()
    options = runtime.SessionOptions()
    options.log_severity_level = FATAL_ONLY  # failures arrive as exceptions
    options.intra_op_num_threads = threads or 0
    # Between runs, a spinning worker would take a core from the video decoder.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [name for name in ACCELERATORS if name in runtime.get_available_providers()]
    try:
        return runtime.InferenceSession(path, options, [*providers, "CPUExecutionProvider"])
    except Exception as error:  # the library's errors share no narrower base
        raise ModelError(f"{path}: not an ONNX model that can be run ({cause(error)})") from error


def cause(error: Exception) -> str:
    """The end of one of ONNX Runtime's long messages, which is where it gives the reason."""
    return " ".join(str(error).split()).rpartition("failed:")[2][-200:].strip(" .")

"""ONNX Runtime sessions: quiet, without telemetry, on an accelerator where one helps."""

import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from croptally.core.cores import usable_cores
from croptally.core.errors import ModelError

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
ACCELERATORS = {
    # The default search times every algorithm again for each new picture size.
    CUDA: {"cudnn_conv_algo_search": "HEURISTIC"},
    # The older format computes boxes in half precision.
    "CoreMLExecutionProvider": {"ModelFormat": "MLProgram"},
}
CPU_ONLY = "CROPTALLY_CPU_ONLY"
MAX_DEFAULT_THREADS = 8  # the layers of a small network are too short to share among more
FATAL_ONLY = 4
_INT8_NODE = re.compile(rb"QuantizeLinear|QLinearConv|ConvInteger")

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
    options.intra_op_num_threads = threads or min(usable_cores(), MAX_DEFAULT_THREADS)
    # A spinning worker would take a core from the video decoder.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")

    def start(*providers: object) -> Session:
        # The library's own fallback prints to standard output, where it would spoil JSON.
        return runtime.InferenceSession(path, options, [*providers, CPU], enable_fallback=0)

    if accelerator := _accelerator_for(path, runtime):
        try:
            if accelerator == CUDA:
                with redirect_stdout(sys.stderr):
                    runtime.preload_dlls()  # finds the CUDA and cuDNN that pip installed
            session = start((accelerator, ACCELERATORS[accelerator]))
        except Exception as error:
            session, fault = _on_cpu(start, path), cause(error)
        else:
            if provider(session) == accelerator:
                return Accelerated(session, start)
            fault = "its libraries or its driver could not be loaded"  # the library only logs this
        _say(f"{accelerator} did not start, so the CPU is used ({fault})")
        return session
    return _on_cpu(start, path)


def provider(session: Session) -> str:
    """What runs the session now, by ONNX Runtime's name for it."""
    return session.get_providers()[0]


class Accelerated:
    """A session that moves to the CPU if it fails. CoreML accepts graphs that it cannot run."""

    def __init__(self, session: Session, on_cpu: Callable[[], Session]) -> None:
        self._session, self._on_cpu = session, cache(on_cpu)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    def run(self, outputs: list[str] | None, inputs: dict[str, Any]) -> Any:
        session = self._session
        try:
            return session.run(outputs, inputs)
        except Exception as error:
            if provider(session) == CPU:
                raise
            result = self._on_cpu().run(outputs, inputs)  # if this fails too, the input is at fault
            self._session = self._on_cpu()
            _say(f"{provider(session)} failed, so the CPU takes over ({cause(error)})")
            return result


def _accelerator_for(path: Path, runtime: Any) -> str | None:
    if os.environ.get(CPU_ONLY):
        return None
    present = runtime.get_available_providers()
    installed = Path(runtime.__file__).parents[1]
    if CUDA not in present and any(installed.glob("onnxruntime_gpu-*.dist-info")):
        _say(
            "onnxruntime has overwritten onnxruntime-gpu, as when an extra is installed after it, "
            "so the GPU is not used; uninstall both, then install onnxruntime-gpu again"
        )
    accelerator = next((name for name in ACCELERATORS if name in present), None)
    # Neither has int8 convolutions, so such a network would cross to the CPU at every layer.
    return None if accelerator and _INT8_NODE.search(path.read_bytes()) else accelerator


def _on_cpu(start: Callable[[], Session], path: Path) -> Session:
    try:
        return start()
    except Exception as error:  # the library's errors share no narrower base
        raise ModelError(f"{path}: not an ONNX model that can be run ({cause(error)})") from error


@cache
def _say(message: str) -> None:
    """Once in a process, on standard error unless the program has set up logging."""
    logging.getLogger("croptally").warning("Warning: %s", message)


def cause(error: Exception) -> str:
    """The end of one of ONNX Runtime's long messages, which is where it gives the reason."""
    return " ".join(str(error).split()).rpartition("failed:")[2][-200:].strip(" .")


def metadata(session: Session) -> dict[str, str]:
    return dict(session.get_modelmeta().custom_metadata_map)


def parse_card[Card: BaseModel](kind: type[Card], text: str, path: Path) -> Card:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",):
            raise ModelError(
                f"{path}: its card has format {first['input']!r:.20}, which is newer than this "
                "croptally reads; upgrade croptally"
            ) from error
        field = ".".join(map(str, first["loc"])) or "JSON"
        raise ModelError(f"{path}: its card is damaged ({field}: {first['msg']})") from error

"""Accelerators are stood in for by sessions that answer as real ones do, but run on the CPU."""

from types import SimpleNamespace

import numpy as np
import pytest

import croptally
from croptally.detection import runtime
from croptally.detection.runtime import ACCELERATORS, CPU

IMAGE = np.zeros((64, 64, 3), np.uint8)


@pytest.fixture(autouse=True)
def nothing_said_yet(monkeypatch):
    runtime._say.cache_clear()
    monkeypatch.delenv(runtime.CPU_ONLY, raising=False)


@pytest.fixture(params=ACCELERATORS)
def machine(request, monkeypatch):
    library = runtime.load_runtime()
    machine = SimpleNamespace(accelerator=request.param, fails="never", used=[])

    class Session(library.InferenceSession):
        def __init__(self, path, options, providers, **more):
            self.first = CPU if machine.fails == "quietly" else [*dict(providers[:-1]), CPU][0]
            if self.first != CPU and machine.fails == "to start":
                raise RuntimeError("no driver")
            super().__init__(path, options, providers[-1:], **more)

        def get_providers(self):
            return list(dict.fromkeys([self.first, CPU]))

        def run(self, *arguments):
            machine.used.append(self.first)
            if self.first != CPU and machine.fails == "to run":
                raise RuntimeError("dynamic shapes")
            return super().run(*arguments)

    monkeypatch.setattr(library, "InferenceSession", Session)
    monkeypatch.setattr(library, "get_available_providers", lambda: [request.param, CPU])
    monkeypatch.setattr(library, "preload_dlls", lambda: print("Skip loading"))
    return machine


def test_a_float_model_is_accelerated_and_the_run_says_so(
    machine, disc_model, disc_video, tmp_path, caplog, capsys
):
    run = croptally.count(disc_video[0], disc_model, out=tmp_path / "run")
    assert set(machine.used) == {run.result.provider} == {machine.accelerator}
    assert (caplog.text, capsys.readouterr().out) == ("", "")


@pytest.mark.parametrize(
    ("fails", "cause"),
    [("to start", "no driver"), ("quietly", "could not be loaded"), ("to run", "dynamic shapes")],
)
def test_a_failure_is_reported_once_and_the_cpu_takes_over(
    machine, disc_model, caplog, fails, cause
):
    machine.fails = fails
    detector = croptally.Detector(disc_model)
    detector(IMAGE), detector(IMAGE)
    assert machine.used == [machine.accelerator] * (fails == "to run") + [CPU, CPU]
    assert detector.provider == CPU
    (message,) = caplog.messages
    assert machine.accelerator in message
    assert cause in message


def test_a_bad_input_does_not_cost_the_accelerator(machine, disc_model, caplog):
    session = runtime.open_session(disc_model)
    with pytest.raises(Exception, match="image"):
        session.run(None, {"image": IMAGE})
    assert (runtime.provider(session), caplog.text) == (machine.accelerator, "")


def test_an_int8_model_stays_on_the_cpu(machine, caplog):
    assert (croptally.Detector("tomato").provider, caplog.text) == (CPU, "")


def test_accelerators_can_be_switched_off(machine, disc_model, monkeypatch):
    monkeypatch.setenv(runtime.CPU_ONLY, "1")
    assert croptally.Detector(disc_model).provider == CPU


def test_an_overwritten_gpu_build_is_reported(disc_model, tmp_path, monkeypatch, caplog):
    library = runtime.load_runtime()
    (tmp_path / "onnxruntime_gpu-1.32.0.dist-info").mkdir()
    monkeypatch.setattr(library, "__file__", str(tmp_path / "onnxruntime/__init__.py"))
    monkeypatch.setattr(library, "get_available_providers", lambda: [CPU])
    croptally.Detector(disc_model)
    assert "install onnxruntime-gpu again" in caplog.text

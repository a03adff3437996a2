"""A real `croptally serve`, and a client of its JSON API. It is timed, so it imports little."""

import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2


@contextmanager
def serving(folder):
    def check(answer):
        if answer.is_error:
            sys.exit(answer.read().decode())

    command = sys.executable, "-m", "croptally", "serve", folder, "--port", "0"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, hooks = server.stdout.readline().split()[1], {"response": [check]}
            with httpx2.Client(
                base_url=f"{address}api", timeout=None, event_hooks=hooks, trust_env=False
            ) as api:
                yield api
        finally:
            server.terminate()


def finished(api, **request):
    job = api.post("/jobs", json=request).json()
    while job["state"] in ("waiting", "running"):
        time.sleep(0.1)
        job = api.get(f"/jobs/{job['id']}").json()
    return job["result"] or sys.exit(job["error"])

"""The app: a page, and the JSON API under it, on loopback."""

import gc
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from starlette.requests import ClientDisconnect

from croptally.core.errors import CroptallyError, InputError
from croptally.core.version import VERSION
from croptally.farm.overview import overview_css
from croptally.review.state import theme_css
from croptally.runs.corrections import OvertakenError
from croptally.web.farm_routes import farm_routes
from croptally.web.guard import Guard
from croptally.web.jobs import Jobs
from croptally.web.routes import run_routes, work_routes
from croptally.web.workspace import NotFoundError, Workspace

MAX_UPLOAD_BYTES = 16 * 10**9
MAX_JSON_BYTES = 2**20
STATIC = Path(__file__).with_name("static")
# Named here because Windows takes a script's type from its registry, where it is often wrong.
STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def serve(folder: str | Path, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. `on_ready` is given the address; port 0 takes any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on port {port} ({cause}); use another --port") from error
    # Without this, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A correction gives up the interpreter lock at each touch of the disk. While a large report is
    # being written, it would wait 5 ms every time to get it back.
    sys.setswitchinterval(0.0005)
    with listener, open_app(folder) as app, suppress(KeyboardInterrupt):
        gc.freeze()  # or the collector would go through that season again at every look
        on_ready(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=3)
        uvicorn.Server(config).run([listener])


@contextmanager
def open_app(folder: str | Path, max_upload_bytes: int = MAX_UPLOAD_BYTES) -> Iterator[FastAPI]:
    """The application. Its jobs run, and its files follow corrections, until the block ends."""
    space = Workspace(folder)
    jobs = Jobs(space)
    app = FastAPI(
        title="croptally",
        version=VERSION,
        openapi_url="/api/openapi.json",
        # FastAPI's own documentation pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MAX_JSON_BYTES,
    )
    app.add_middleware(Guard)
    for kind in CroptallyError, OSError, RequestValidationError, ClientDisconnect:
        app.add_exception_handler(kind, _explain)
    app.include_router(work_routes(space, jobs, max_upload_bytes), prefix="/api")
    app.include_router(run_routes(space), prefix="/api")
    app.include_router(farm_routes(space), prefix="/api")
    # From memory and with no thread between, since a page asks for some forty at once.
    files = {p.name: p.read_bytes() for p in STATIC.iterdir() if p.suffix in STATIC_TYPES}
    files["theme.css"] = (theme_css() + overview_css()).encode()

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(STATIC / "index.html", media_type="text/html")

    @app.get("/static/{name}", include_in_schema=False)
    async def static(name: str) -> Response:
        if name not in files:
            raise NotFoundError("there is no such file")
        return Response(files[name], media_type=STATIC_TYPES[Path(name).suffix])

    with jobs.working(), space.following():
        yield app


def _explain(request: Request, error: Exception) -> Response:
    """Every refusal is `{"detail": one line}`."""
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        status, detail = 422, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    elif isinstance(error, NotFoundError):
        status, detail = 404, str(error)
    elif isinstance(error, OvertakenError):
        status, detail = 409, str(error)
    else:
        status, detail = 500 if isinstance(error, OSError) else 400, str(error)
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)

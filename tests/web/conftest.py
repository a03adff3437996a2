import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.report.rows import make_run
from tests.web.user import PATIENCE_MS, User

QUIET = "background-networking", "component-update", "sync", "quic", "gpu"
PROGRAMS = {"chromium": ["chromium"], "firefox": ["firefox-esr", "firefox"]}


class Server:
    """`croptally serve`, which can be killed and started again at the same address."""

    def __init__(self, folder):
        self.folder, self.url, self.process = folder, "http://127.0.0.1:0/", None

    def start(self):
        if self.process is None:
            port = self.url.rstrip("/").rpartition(":")[2]
            command = sys.executable, "-m", "croptally", "serve", self.folder, "--port", port
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            self.url = self.process.stdout.readline().split()[1]
        return self.url

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


@pytest.fixture
def video(disc_video):
    return disc_video[0]


@pytest.fixture(scope="session")
def playwright():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session", params=PROGRAMS)
def browser(request, playwright):
    program = next(filter(None, map(shutil.which, PROGRAMS[request.param])), None)
    if not program:
        pytest.skip(f"needs {request.param} on PATH")
    if request.param == "firefox":  # this channel drives an ordinary build, by WebDriver BiDi
        browser = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        try:
            browser.new_context().close()
        except Error as error:
            browser.close()
            if "unknown command" not in error.message:
                raise
            pytest.skip(f"this Firefox is too old for this Playwright: {error.message}")
    else:
        flags = [f"--disable-{feature}" for feature in QUIET]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
    yield browser
    browser.close()


@pytest.fixture
def new_page(browser):
    """Fails its test on a script's error, a breach of the page's policy, or an outside request."""
    faults, contexts = [], []
    local = re.compile(r"(blob:)?http://127\.0\.0\.1:|file:|data:")

    def new(width=1280, height=1000, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: faults.append(line.text) if "Policy" in line.text else None)
        page.on("request", lambda sent: None if local.match(sent.url) else faults.append(sent.url))
        return page

    yield new
    for context in contexts:
        context.close()
    assert not [fault for fault in faults if "croptally does not answer" not in str(fault)]


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def serve(tmp_path):
    """Starts a server of the test's own, on tmp_path/runs, and gives the address."""
    server = Server(tmp_path / "runs")
    yield server.start
    server.kill()


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, disc_model):
    server = Server(tmp_path_factory.mktemp("served"))
    (server.folder / "models").mkdir()
    shutil.copy(disc_model, server.folder / "models")
    yield server
    server.kill()


@pytest.fixture
def server(shared_server, browser):
    """The server that tests share. Each finds it with no runs, videos or jobs."""
    shared_server.start()
    yield shared_server
    for context in browser.contexts:  # before their runs are taken from under them
        context.close()
    if shared_server.process:
        for job in User.ask(shared_server, "GET", "jobs"):
            for _ in range(1 + (job["state"] in ("waiting", "running"))):
                User.ask(shared_server, "DELETE", f"jobs/{job['id']}")
    for path in shared_server.folder.iterdir():
        if path.name not in ("models", ".croptally"):
            shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def review(server, new_page, tmp_path):
    """Makes a run, and gives a user who has it open. `screen` holds the options of the page."""

    def open_(tab="organs", screen=None, **fields):
        made = make_run(tmp_path / "run", **fields).folder
        folder = made.rename(server.folder / tmp_path.name)
        return User(new_page(**screen or {}), server, folder).open(tab)

    return open_

import re
import shutil
import subprocess
import sys

import pytest

QUIET = "background-networking", "component-update", "sync", "quic", "gpu"


@pytest.fixture
def video(disc_video):
    return disc_video[0]


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        flags = [f"--disable-{feature}" for feature in QUIET]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of the page's policy, or an outside request."""
    faults = []
    page = browser.new_page(viewport={"width": 1280, "height": 1000})
    page.set_default_timeout(120_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: faults.append(line.text) if "Policy" in line.text else None)
    local = re.compile(r"(blob:)?http://127\.0\.0\.1:|file:|data:")
    page.on("request", lambda sent: None if local.match(sent.url) else faults.append(sent.url))
    yield page
    page.close()
    assert not [fault for fault in faults if "croptally does not answer" not in str(fault)]


@pytest.fixture
def serve(tmp_path):
    """Serves tmp_path/runs and gives the address. A second call kills the first server."""
    servers = []

    def kill():
        for server in servers:
            server.kill()
            server.communicate()
        servers.clear()

    def start():
        kill()
        command = sys.executable, "-m", "croptally", "serve", tmp_path / "runs", "--port", "0"
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return servers[0].stdout.readline().split()[1]

    yield start
    kill()

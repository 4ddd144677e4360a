"""Runs `sheaf view`, which SHEAF names, in a headless Chromium. Screenshots go to target/page."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from viewer import SHOT, Viewer

SHEAF = str(Path(os.environ["SHEAF"]).absolute())
SCREENSHOTS = Path(__file__).parents[4] / "target" / "page"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    """Any script's error, and any breach of the page's policy, fails the test."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 760}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHEAF_CACHE", str(tmp_path / "cache"))
    Path("shot.toml").write_text(SHOT)
    return tmp_path


@pytest.fixture
def sheaf(folder):
    def run(line, status=0):
        done = subprocess.run([SHEAF, *line.split()], capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def view(folder, page, request):
    """Starts a viewer with the words of a line, and opens its page."""
    servers = []

    def start(line="shot.toml"):
        words = [SHEAF, "view", "--no-open", *line.split()]
        servers.append(subprocess.Popen(words, stdout=subprocess.PIPE, text=True))
        return Viewer(page, servers[-1])

    yield start
    page.screenshot(path=SCREENSHOTS / f"{request.node.originalname}.png")
    for server in servers:
        server.kill()
        server.communicate()

"""Measures how soon the viewer answers: viewer.py SHEAF edits SCENE LIGHT OBJECT, or SHEAF table

LIGHT and OBJECT are patterns in the scene. It needs Playwright and Chromium. Files go to
target/viewer.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright  # type: ignore[import-not-found]

FOLDER = Path(__file__).resolve().parent.parent / "target" / "viewer"
REPEATS = 15
OBJECTS = 100_000
# Notes the time of the frame that first shows a later picture than the present one.
WATCH = """() => {
    const before = picture.dataset.generation;
    window.shown = new Promise((resolve) => new MutationObserver(() => {
        if (picture.dataset.generation !== before)
            requestAnimationFrame(() => resolve(Date.now() / 1000));
    }).observe(picture, { attributeFilter: ["data-generation"] }));
}"""
# The milliseconds from a deed to the end of the next frame.
TIME = """async () => {
    const began = performance.now();
    %s;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - began;
}"""


@contextmanager
def viewer(sheaf: str, *words: str) -> Iterator[Any]:
    command = [sheaf, "view", "--no-open", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                flags = ["--disable-background-networking", "--disable-gpu"]
                path = shutil.which("chromium")
                page = playwright.chromium.launch(executable_path=path, args=flags).new_page()
                page.set_default_timeout(600_000)
                page.goto(next(server.stdout or iter("")).strip())
                yield page
        finally:
            server.kill()


def summary(times: list[float]) -> str:
    return f"{statistics.median(times):.0f} ms | {max(times):.0f} ms"


def edits(sheaf: str, scene: str, light: str, thing: str) -> None:
    """Each comes while the render is busy with the one before."""
    shot, keys = FOLDER / "edits.toml", {"light": 1.0, "material": 0.5}

    def save(**changes: float) -> None:
        keys.update(changes)
        shot.write_text(
            f"lights.{json.dumps(light)}.intensity = {keys['light']}\n"
            f"overrides.{json.dumps(thing)}.specular_roughness = {keys['material']}\n"
        )

    save()
    with viewer(sheaf, scene, str(shot), "--spp", "1024") as page:
        page.wait_for_selector("#picture[data-step='1']")
        page.mouse.move(400, 300)
        deeds: dict[str, Callable[[int], object]] = {
            "camera": lambda at: page.mouse.wheel(0, 40 * (-1) ** at),
            "light": lambda at: save(light=1.1 + at / 10),
            "material": lambda at: save(material=0.1 + at / 50),
        }
        for name, deed in deeds.items():
            times = []
            for at in range(REPEATS):
                page.wait_for_timeout(300 + 97 * at)
                page.evaluate(WATCH)
                began = time.time()
                deed(at)
                times.append(1000 * (page.evaluate("shown") - began))
            print(f"| A change of {name} | {summary(times)} |", flush=True)


def table(sheaf: str) -> None:
    scene, report = FOLDER / "many.pbrt", FOLDER / "many.json"
    balls = (
        f'AttributeBegin Translate {at % 317} {at // 317} 0 Shape "sphere" "float radius" 0.4'
        " AttributeEnd\n"
        for at in range(OBJECTS)
    )
    camera = 'LookAt 158 158 -200 158 158 0 0 1 0 Camera "perspective" WorldBegin\n'
    scene.write_text(camera + 'LightSource "infinite"\n' + "".join(balls))
    files = ["-o", str(FOLDER / "many.exr"), "--stats", str(report)]
    subprocess.run(
        [sheaf, "render", str(scene), "--res", "640x640", "--spp", "2", *files], check=True
    )
    with viewer(sheaf, str(report)) as page:
        page.get_by_text(f"{OBJECTS:,} of {OBJECTS:,}").wait_for()
        print(f"| Opening {OBJECTS:,} objects | {page.evaluate('performance.now()'):.0f} ms | |")
        heading = "document.querySelectorAll('[role=columnheader]')[%d].click()"
        deeds = {
            "Sorting": [heading % column for column in range(10)],
            "Scrolling": [f"window['table-body'].scrollTop = {at}e5" for at in range(10)],
            "Searching": [f"search.value = {at}; search.oninput()" for at in range(1, 11)],
        }
        for name, codes in deeds.items():
            print(f"| {name} | {summary([page.evaluate(TIME % code) for code in codes])} |")


def main(sheaf: str, case: str, *words: str) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    cases: dict[str, Callable[..., None]] = {"edits": edits, "table": table}
    print("\n| Deed | Median | Longest |\n|---|---|---|")
    cases[case](sheaf, *words)


if __name__ == "__main__":
    main(*sys.argv[1:])

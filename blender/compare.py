"""Renders the scene that a script builds with Cycles and with the add-on, and compares the two.

The script runs as a copy in an empty folder, up to its first render or its end. The exit status is
1 if the mean luminances are over 5% apart, or if Cycles shows an object that Sheaf does not.
"""

import argparse
import os
import runpy
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace
from typing import NoReturn

TOLERANCE = 0.05


def compare(options: argparse.Namespace, folder: Path) -> NoReturn:
    import bpy

    import headless

    headless.install(folder)
    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.render.resolution_percentage = options.percentage
    scene.render.threads_mode, scene.render.threads = "FIXED", options.threads
    scene.sheaf.samples = scene.cycles.samples = options.samples or scene.cycles.samples
    layer.name, layer.use_pass_cryptomatte_object = "ViewLayer", True
    results = []
    for engine in ("CYCLES", "SHEAF"):
        stem = (options.keep or folder) / engine.lower()
        results.append(headless.render(engine, stem.with_suffix(".exr")))
        settings = scene.render.image_settings
        settings.media_type, settings.file_format = "IMAGE", "PNG"
        bpy.data.images["Render Result"].save_render(str(stem.with_suffix(".png")))

    cycles, sheaf = results
    ratio = sheaf.luminance() / cycles.luminance()
    theirs, ours = cycles.coverage(), sheaf.coverage()
    print(f"\n{'pixels of':24}{'Cycles':>10}{'Sheaf':>10}")
    for name in sorted(theirs | ours):
        print(f"{name:24}{theirs.get(name, 0):10.1f}{ours.get(name, 0):10.1f}")
    missing = sorted(theirs.keys() - ours.keys())
    print(f"\n{'mean luminance':24}{cycles.luminance():10.4f}{sheaf.luminance():10.4f}")
    print(f"ratio Sheaf/Cycles: {ratio:.4f}")
    print(f"missing objects: {', '.join(missing) or 'none'}")
    sys.exit(1 if missing or not abs(ratio - 1) <= TOLERANCE else 0)


def run(options: argparse.Namespace, folder: Path) -> None:
    os.environ["BLENDER_USER_RESOURCES"] = str(folder / "user")
    import bpy

    def in_place_of_render(*_: object, **__: object) -> NoReturn:
        # The script's images may be in a folder that goes when it ends, so compare from within it.
        del bpy.ops.render
        compare(options, folder)

    # A script may write beside itself.
    script = str(shutil.copy(options.script, folder))
    bpy.ops.render = SimpleNamespace(render=in_place_of_render)
    sys.argv = [script, *options.arguments]
    with chdir(folder):
        runpy.run_path(script, run_name="__main__")
        in_place_of_render()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", type=Path, help="builds the scene")
    parser.add_argument("arguments", nargs="*", help="go to the script")
    parser.add_argument("--samples", type=int, help="for both; by default, the scene's for Cycles")
    parser.add_argument("--percentage", type=int, default=100, help="of the scene's resolution")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--keep", type=lambda it: Path(it).resolve(), help="a folder for pictures")
    options = parser.parse_args()
    if not options.script.is_file():
        parser.error(f"there is no file {options.script}")
    if program := shutil.which(os.environ.get("SHEAF", "sheaf")):
        os.environ["SHEAF"] = os.path.abspath(program)
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        run(options, Path(folder))


if __name__ == "__main__":
    main()

"""The shot file of a frame: all that its stage cannot say, or that the exporter does not."""

from collections import defaultdict

from . import camera, lights, materials, objects, omissions, passes
from .frame import Frame
from .index import Index
from .toml import Table

STAGE = "stage.usdc"


def describe(frame: Frame, index: Index) -> Table:
    options = frame.scene.sheaf
    shot: Table = defaultdict(
        dict,
        include=STAGE,
        settings=_settings(frame),
        sampling={"adaptive": options.adaptive},
        denoise={"enabled": options.denoise},
        camera=camera.describe(frame),
    )
    objects.describe(frame, index, shot)
    held_out = objects.held_out(frame, index) + materials.describe(frame, index, shot)
    lights.describe(frame, index, shot)
    passes.describe(frame, lights.groups(frame, index), held_out, shot)
    omissions.report(frame, index)
    return shot


def _settings(frame: Frame) -> Table:
    render, options = frame.scene.render, frame.evaluated(frame.scene).sheaf
    settings: Table = {
        "resolution": frame.resolution,
        "crop": frame.crop(),
        "frame": frame.number,
        "shutter": frame.shutter or 0,
        "spp": frame.layer.samples or options.samples,
        "seed": options.seed,
        "max_depth": options.max_depth,
    }
    if options.clamp:
        settings["clamp"] = options.clamp
    if options.memory:
        settings["memory"] = options.memory
    if render.threads_mode == "FIXED":
        settings["threads"] = render.threads
    return settings

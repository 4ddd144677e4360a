"""Measures denoising and adaptive sampling: noise.py SHEAF quality|flicker|speed SCENE...

It needs OpenEXR and flip-evaluator, and SHEAF_OIDN. References are kept in target/noise.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import flip_evaluator  # type: ignore[import-not-found]
import numpy as np
import OpenEXR  # type: ignore[import-not-found]
from numpy.typing import NDArray

Image = NDArray[np.float64]

FOLDER = Path(__file__).resolve().parent.parent / "target" / "noise"
SIZE = ["--res", "256x144"]
RAW = ["--no-denoise"]
EVEN = ["--set", "sampling.adaptive=false"]
FRAMES = range(9, 15)
COLUMNS = {
    "quality": [
        "Relative MSE of 32 denoised, over 256 raw",
        "The same for FLIP",
        "The same for OIDN's FLIP",
        "The mean's change",
        "Relative MSE over OIDN's",
        "1,000 × relative MSE at 8, 32 and 128",
        "Gain of adapting, at equal time",
        "At equal samples",
        "Estimated MSE over the true",
    ],
    "flicker": ["Temporal", "Each frame alone", "Open Image Denoise"],
    "speed": ["CPU time to denoise 1920x1080"],
}


def read(name: str, layer: str = "", letters: str = "RGB") -> Image:
    with OpenEXR.File(str(FOLDER / f"{name}.exr"), separate_channels=True) as file:
        found = {key: it.pixels for part in file.parts for key, it in part.channels.items()}
        return np.stack([found[layer + letter] for letter in letters], -1).astype(np.float64)


def run(sheaf: str, *commands: list[str]) -> None:
    """Several commands share one core, and so whatever else slows the machine."""
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))] if len(commands) > 1 else []
    started = [
        subprocess.Popen([*pinned, sheaf, *command], stderr=subprocess.PIPE, text=True)
        for command in commands
    ]
    for process in started:
        log = process.communicate()[1]
        if process.returncode:
            sys.exit(log)


def render(scene: str, name: str, spp: int, *flags: str) -> list[str]:
    files = ["-o", f"{FOLDER / name}.exr", "--stats", f"{FOLDER / name}.json"]
    return ["render", scene, "--spp", str(spp), *files, *flags]


def denoise(source: str, name: str, *flags: str) -> list[str]:
    return ["denoise", f"{FOLDER / source}.exr", "-o", f"{FOLDER / name}.exr", *flags]


def statistics(name: str) -> Any:
    return json.loads((FOLDER / f"{name}.json").read_text())


def seconds(name: str) -> float:
    return float(statistics(name)["cpu_seconds"]["render"])


def relative_mse(error: Image, reference: Image) -> float:
    return float((error**2 / (reference**2 + 0.01)).mean())


def flip(image: Image, reference: Image) -> float:
    """The mean of FLIP, between the two as sRGB shows them."""
    linear = np.clip([reference, image], 0, 1)
    shown = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return float(flip_evaluator.evaluate(*shown.astype(np.float32), "LDR", applyMagma=False)[1])


def quality(sheaf: str, scene: str) -> None:
    path = Path(scene)
    name = path.parent.name if path.suffix == ".pbrt" else path.stem
    if not (FOLDER / f"{name}.exr").exists():
        run(sheaf, render(scene, name, 4096, "--seed", "1000", *SIZE, *RAW, *EVEN))
    alone = [*SIZE, *RAW, "--threads", "1"]
    even, adaptive = f"{name}-even", f"{name}-adaptive"
    run(sheaf, render(scene, even, 256, *alone, *EVEN), render(scene, adaptive, 256, *alone))
    for spp in [8, 32, 128]:
        run(sheaf, render(scene, f"{name}-{spp}", spp, *SIZE, "--outputs", "features"))
    ours, oidn = f"{name}-32", f"{name}-oidn"
    run(sheaf, denoise(ours, oidn, "--oidn"))

    reference = read(name)

    def error(name: str) -> float:
        return relative_mse(read(name) - reference, reference)

    noise = read(ours, "noisy.") - reference
    cells = [
        f"{error(ours) / error(even):.2f}",
        f"{flip(read(ours), reference) / flip(read(even), reference):.2f}",
        f"{flip(read(oidn), reference) / flip(read(even), reference):.2f}",
        f"{read(ours).mean() / reference.mean() - 1:+.1%}",
        f"{error(ours) / error(oidn):.2f}",
        ", ".join(f"{1000 * error(f'{name}-{spp}'):.2f}" for spp in [8, 32, 128]),
        f"{error(even) * seconds(even) / error(adaptive) / seconds(adaptive):.2f}",
        f"{error(even) / error(adaptive):.2f}",
        f"{statistics(ours)['estimated_mse'] / (noise**2).mean():.2f}",
    ]
    print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def flicker(sheaf: str, scene: str) -> None:
    """Flicker is the part of the change from one frame to the next that differs between seeds."""
    frames, inner = f"{FRAMES[0]}-{FRAMES[-1]}", FRAMES[1:-1]
    for seed in "01":
        flags = [*SIZE, "--seed", seed, "--frames", frames, "--outputs", "features"]
        source = f"temporal{seed}.##"
        run(sheaf, render(scene, source, 32, *flags))
        run(sheaf, denoise(source, f"alone{seed}.##", "--frames", frames, "--no-temporal"))
        run(sheaf, denoise(source, f"oidn{seed}.##", "--frames", frames, "--oidn"))

    # Where each pixel was in the frame before, to the nearest pixel.
    back = np.stack([read(f"temporal0.{it:02}", "feature_backward.", "YX") for it in inner[1:]])
    frame, *places = np.indices(back.shape[:3])
    rows, columns = (np.rint(places[at] + back[..., at]).astype(int) for at in range(2))
    seen = (rows >= 0) & (rows < back.shape[1]) & (columns >= 0) & (columns < back.shape[2])
    cells = []
    for kind in ["temporal", "alone", "oidn"]:
        one, other = (np.stack([read(f"{kind}{seed}.{it:02}") for it in inner]) for seed in "01")
        noise, mean = (one - other) / np.sqrt(2), (one + other)[1:] / 2
        along = noise[1:][seen] - noise[frame[seen], rows[seen], columns[seen]]
        cells.append(f"{relative_mse(along, mean[seen]) ** 0.5:.2%}")
    print(f"| `{Path(scene).stem}` | {' | '.join(cells)} |", flush=True)


def speed(sheaf: str, scene: str) -> None:
    flags = ["--res", "1920x1080", *EVEN]
    run(sheaf, render(scene, "denoised", 4, *flags))
    run(sheaf, render(scene, "raw", 4, *flags, *RAW))
    print(f"| `{Path(scene).stem}` | {seconds('denoised') - seconds('raw'):.0f} s |")


def main(sheaf: str, case: str, *scenes: str) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    print(f"| Scene | {' | '.join(COLUMNS[case])} |\n|{'---|' * (len(COLUMNS[case]) + 1)}")
    for scene in scenes:
        {"quality": quality, "flicker": flicker, "speed": speed}[case](sheaf, scene)


if __name__ == "__main__":
    main(*sys.argv[1:])

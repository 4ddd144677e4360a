"""Measures checkpoints and statistics: farm.py SHEAF signal|overhead|memory SCENE...

It needs Linux. Files go to target/farm.
"""

import json
import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent.parent / "target" / "farm"


def command(sheaf: str, scene: str, name: str, *flags: str) -> list[str]:
    files = ["-o", f"{FOLDER / name}.exr", "--stats", f"{FOLDER / name}.json"]
    return [sheaf, "render", scene, *files, *flags]


def report(name: str) -> Any:
    return json.loads((FOLDER / f"{name}.json").read_text())


def interrupt(sheaf: str, scene: str) -> str:
    """SIGTERM comes within the second iteration, when the whole film has sums."""
    cells = []
    for size in ["1920x1080", "3840x2160"]:
        words = command(sheaf, scene, "signal", "--res", size, "--spp", "1024", "--log", "json")
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as render:
            next(line for line in render.stdout or [] if b'"iteration"' in line)
            time.sleep(1)
            began = time.monotonic()
            render.terminate()
            if render.wait() != -signal.SIGTERM:
                sys.exit(f"{scene}: it has ended with {render.returncode}")
            seconds = time.monotonic() - began
        megabytes = (FOLDER / "signal.exr.checkpoint").stat().st_size / 1e6
        cells.append(f"{seconds:.1f} s at {size}, for a checkpoint of {megabytes:.0f} MB")
    return "; ".join(cells)


def overhead(sheaf: str, scene: str) -> str:
    """Each pair of renders shares one core, and so whatever else slows the machine."""
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    flags = ["--res", "480x270", "--spp", "16", "--threads", "1", "--no-denoise"]
    ratios = []
    for _ in range(5):
        sides = {side: [*flags, f"--set=debug.statistics={side}"] for side in ["true", "false"]}
        renders = [
            subprocess.Popen(pinned + command(sheaf, scene, side, *own), stderr=subprocess.DEVNULL)
            for side, own in sides.items()
        ]
        if any([render.wait() for render in renders]):
            sys.exit(f"{scene}: a render has failed")
        kept, off = (report(side)["cpu_seconds"]["render"] for side in sides)
        ratios.append(kept / off - 1)
    return f"{statistics.median(ratios):+.1%} ({min(ratios):+.1%} to {max(ratios):+.1%})"


def memory(sheaf: str, scene: str) -> str:
    words = command(sheaf, scene, "memory", "--res", "480x270", "--spp", "4")
    subprocess.run(words, check=True, stderr=subprocess.DEVNULL)
    found = report("memory")["memory"]
    return f"{found['total'] / found['resident']:.2f} of {found['resident'] / 2**20:.0f} MiB"


def main(sheaf: str, case: str, *scenes: str) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    measure, column = {
        "signal": (interrupt, "From SIGTERM to the end"),
        "overhead": (overhead, "CPU time that the statistics' tables add"),
        "memory": (memory, "Memory that is accounted for, over RSS"),
    }[case]
    print(f"\n| Scene | {column} |\n|---|---|")
    for scene in scenes:
        print(f"| `{Path(scene).stem}` | {measure(sheaf, scene)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

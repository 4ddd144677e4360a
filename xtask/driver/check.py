"""Runs the embedded PTX with no GPU, and demands the CPU's digests: check.py SHEAF

The PTX is translated to C, and built into a stand-in for NVIDIA's driver, which `--device cuda`
then loads. It needs Linux, and a C compiler with OpenMP. Files go to target/driver.
"""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from translate import translate

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
FOLDER = ROOT / "target" / "driver"
EXAMPLES = ROOT / "examples"
FUR = """LookAt 0 0 -3 0 0 0 0 1 0 Camera "perspective" "float fov" 45 WorldBegin
LightSource "infinite" LightSource "distant" "point3 from" [1 1 -1] Material "hair"
""" + "".join(
    f'Shape "curve" "string type" "cylinder" "float width" 0.05 "point3 P" [{x} -1 0 {x} 0 {x * 7 % 1}'
    f" {-x} 0.5 0.3 {x} 1 0]\n"
    for x in (step / 30 - 1 for step in range(60))
)
CASES: dict[str, list[Any]] = {
    "textures, instances and layers": [
        EXAMPLES / "still-life/still-life.toml",
        "--outputs=classes,features",
    ],
    "pages and expressions": [EXAMPLES / "lighting/lava.toml", "--set=debug.page_faults=true"],
    "motion": [EXAMPLES / "notes/moving.toml"],
    "skin": [EXAMPLES / "translucency/skin.toml"],
    "fire": [EXAMPLES / "volumes/explosion.toml"],
    "guided rays in fog": [EXAMPLES / "volumes/street.toml", "--set=debug.path_guiding=true"],
    "hair": [FOLDER / "fur.pbrt"],
}


def build() -> None:
    ptx = gzip.decompress((ROOT / "crates/sheaf-card/src/kernels.ptx.gz").read_bytes()).decode()
    (FOLDER / "kernels.c").write_text(translate(ptx))
    flags = "-w -shared -fPIC -fopenmp -fwrapv -fno-strict-aliasing -ffp-contract=off -I."
    words = ["cc", *flags.split(), str(HERE / "driver.c"), "-o", "libcuda.so", "-lm"]
    subprocess.run(words, cwd=FOLDER, check=True)


def render(sheaf: str, device: str, words: list[Any]) -> Any:
    flags = "--res 32x24 --spp 2 --batch 2000 --no-denoise --set debug.shells=false"
    files = "--set cache.folder=cache -o a.exr --stats a.json"
    done = subprocess.run(
        [os.path.abspath(sheaf), "render", *words, *f"{flags} {files} --device {device}".split()],
        cwd=FOLDER,
        env=os.environ | {"LD_LIBRARY_PATH": str(FOLDER), "OMP_STACKSIZE": "16M"},
        stderr=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{done.stderr}{words[0]} has ended with {done.returncode} on {device}")
    return json.loads((FOLDER / "a.json").read_text())


def main(sheaf: str) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "fur.pbrt").write_text(FUR)
    build()
    for name, words in CASES.items():
        expected, found = (render(sheaf, device, words) for device in ["cpu", "cuda"])
        counts = found["engine"]["counts"]
        if (
            found["engine"]["card"] != "a stand-in driver"
            or counts["handed_records"] > counts["camera_samples"] / 2
        ):
            sys.exit(f"{name}: the kernels have not done the work")
        if found["digest"] != expected["digest"]:
            sys.exit(f"{name}: the PTX gives other pixels than the CPU")
        print(f"{name}: equal, after {counts['card_steps']} steps", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

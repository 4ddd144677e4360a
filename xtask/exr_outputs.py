"""Opens every kind of Sheaf's outputs with OpenEXR's own library: exr_outputs.py SHEAF

A ball that moves is seen through a wide lens. Its matte is decoded from the Cryptomatte and from
the deep matte, by its name's hash alone, and compared with the alpha of a pass that has only it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mmh3  # type: ignore[import-not-found]
import numpy as np
import OpenEXR  # type: ignore[import-not-found]

BALL = '/boule_玉'
STAGE = """#usda 1.0
( upAxis = "Y"
  metersPerUnit = 1 )
def Sphere "boule_玉" {
    double radius = 0.5
    double3 xformOp:translate.timeSamples = { 0: (-0.6, 0.5, 1), 2: (0.9, 0.5, 1) }
    uniform token[] xformOpOrder = ["xformOp:translate"]
}
"""
SHOT = f"""include = ["ball.usda"]
settings = {{ resolution = [64, 40], spp = 16, frame = 1, shutter = 1 }}
camera = {{ position = [0, 1.5, 5], target = [0, 0.5, 0], lens_radius = 0.2, focus_distance = 7 }}
lights.sky.type = "dome"
objects.floor = {{ type = "rect", size = 6 }}
objects.crate = {{ type = "box", translate = [-0.5, 0.5, -0.5] }}
outputs.layers = ["classes", "depth", "position", "cryptomatte", "deep", "deep_mattes"]
passes = {{ all = {{}}, ball.only = "{BALL}" }}
"""
COMPRESSIONS = ["none", "rle", "zips", "zip", "piz", "pxr24", "b44", "dwaa", "dwab"]


def read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The first header of a file, and the channels of all its parts."""
    parts = OpenEXR.File(str(path), separate_channels=True).parts
    channels = {name: own.pixels for part in parts for name, own in part.channels.items()}
    return dict(parts[0].header), channels


def identify(name: str) -> int:
    """Cryptomatte 1.2, "ID generation"."""
    bits = int(mmh3.hash(name, signed=False))
    return bits ^ 1 << 23 if bits >> 23 & 255 in (0, 255) else bits


def each_pixel(channels: dict[str, Any], names: list[str]) -> list[list[Any]]:
    """The samples of some deep channels, for each pixel."""
    columns = zip(*(channels[name].flat for name in names))
    return [[np.zeros(0) if own is None else own for own in pixel] for pixel in columns]


def main(program: str, folder: Path) -> int:
    (folder / "ball.usda").write_text(STAGE, encoding="utf-8")
    (folder / "shot.toml").write_text(SHOT, encoding="utf-8")

    def render(*settings: str) -> tuple[dict[str, Any], dict[str, Any]]:
        flags = ["--reference", *(f"--set=outputs.{setting}" for setting in settings)]
        command = [program, "render", folder / "shot.toml", "-o", folder / "<pass>.exr", *flags]
        subprocess.run([str(word) for word in command], check=True, capture_output=True)
        return read(folder / "all.exr")

    header, flat = render()
    alpha, wanted = read(folder / "ball.exr")[1]["A"], identify(BALL)
    key = f"cryptomatte/{identify('CryptoObject') >> 4:07x}/manifest"
    crypto = sum(
        (flat[f"CryptoObject0{layer}.{own}"].view(np.uint32) == wanted)
        * flat[f"CryptoObject0{layer}.{share}"]
        for layer in range(3) for own, share in [("r", "g"), ("b", "a")]
    )
    mattes = each_pixel(read(folder / "all.mattes.exr")[1], ["mesh", "coverage"])
    deep = [shares[meshes == identify(BALL[1:])].sum() for meshes, shares in mattes]
    colours = each_pixel(read(folder / "all.deep.exr")[1], ["R", "A"])
    over = [(red * np.cumprod([1, *(1 - cover)])[:-1]).sum() for red, cover in colours]
    places = np.stack([*(flat[f"position.{axis}"] for axis in "XYZ"), np.ones_like(alpha)], -1)
    depths = (places @ header["worldToCamera"])[..., 2]
    checks = [
        ("the manifest", float(json.loads(header[key])[BALL] != f"{wanted:08x}"), 0),
        ("no blur", float(((alpha > 0.1) & (alpha < 0.9)).sum() < 50), 0),
        ("Cryptomatte", np.abs(crypto - alpha).max(), 1e-4),
        ("deep matte", np.abs(deep - alpha.ravel()).max(), 1e-4),
        ("deep colour", np.abs(over - flat["R"].ravel()).max(), 1e-4),
        ("worldToCamera", np.abs(depths - flat["depth.Z"])[flat["depth.Z"] < 1e9].max(), 1e-3),
    ]
    single = render("multipart=false")[1]
    checks.append(("one part", float(any((single[it] != flat[it]).any() for it in flat)), 0))
    for compression in COMPRESSIONS:
        packed = render("half=true", f"compression={compression}")[1]
        tolerance = 1e-3 if compression in COMPRESSIONS[:6] else 1e-2
        checks.append((compression, np.abs(packed["R"] - flat["R"]).mean(), tolerance))
        changed = (packed["depth.Z"] != flat["depth.Z"]).any()
        checks.append((f"{compression}, data", float(changed), 0))
    for name, error, most in checks:
        print(f"{name:20}{error:10.2g}  {'ok' if error <= most else 'FAILED'}")
    return int(not all(error <= most for _, error, most in checks))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(sys.argv[1], Path(scratch)))

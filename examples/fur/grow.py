"""Writes a furry creature as USD, and a crowd of them: grow.py [FOLDER] [HAIRS]

The shot files beside this one look for both in their own folder. Lengths are in metres.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

HEADER = '#usda 1.0\n(\n upAxis = "Y"\n metersPerUnit = 1\n defaultPrim = "root"\n)\n'
POINTS = 9
# The centre and the radii of each furry part, and the length of its fur.
PARTS = [
    ((0, 0.17, 0), (0.16, 0.17, 0.17), 0.06),
    ((0, 0.37, 0.07), (0.115, 0.1, 0.105), 0.035),
    ((0, 0.345, 0.16), (0.05, 0.04, 0.05), 0.008),
    ((0, 0.16, -0.22), (0.04, 0.04, 0.09), 0.07),
    *(((0.085 * side, 0.47, 0.05), (0.04, 0.06, 0.018), 0.014) for side in (-1, 1)),
    *(((0.085 * side, 0.025, 0.15), (0.042, 0.026, 0.06), 0.01) for side in (-1, 1)),
]
# The eyes and the nose.
BEADS = [((-0.048, 0.4, 0.165), 0.017), ((0.048, 0.4, 0.165), 0.017), ((0, 0.358, 0.21), 0.014)]


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def listed(rows: Floats) -> str:
    return "[" + ", ".join("(" + ",".join(f"{x:.5f}" for x in row) + ")" for row in rows) + "]"


def ball(name: str, centre: tuple[float, ...], radii: tuple[float, ...]) -> str:
    return f"""def Sphere "{name}" {{
 double3 xformOp:translate = {centre}
 double3 xformOp:scale = {radii}
 uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
}}
"""


def strands(rng: np.random.Generator, hairs: int) -> Floats:
    """The points of each hair. They are combed back and down, in tufts."""
    areas = np.array([np.prod(radii) ** (2 / 3) / length**0.3 for _, radii, length in PARTS])
    t, grown = np.linspace(0, 1, POINTS)[:, None], []
    for (centre, radii, length), count in zip(PARTS, (hairs * areas / areas.sum()).astype(int)):
        outward = unit(rng.normal(size=(count, 3)))
        roots, normals = centre + outward * radii, unit(outward / radii)
        near = np.min([np.linalg.norm(roots - bead, axis=1) for bead, _ in BEADS], axis=0)
        lengths = length * rng.uniform(0.75, 1.1, count) * np.clip(near / 0.07 - 0.15, 0.05, 1)
        comb = (0, -0.55, -0.3) + rng.normal(0, 0.1, (count, 3))
        points = roots[:, None] + lengths[:, None, None] * (
            normals[:, None] * t + comb[:, None] * t**2
        )
        guides = points[: count // 150 + 1]
        nearest = np.argmax(outward @ outward[: len(guides)].T, axis=1)
        points += (guides[nearest] - points) * 0.45 * t**1.5
        is_hidden = np.any(
            [np.linalg.norm((roots - c) / r, axis=1) < 0.95 for c, r, _ in PARTS], axis=0
        )
        grown.append(points[~is_hidden])
    return np.concatenate(grown)


def creature(rng: np.random.Generator, hairs: int) -> str:
    points = strands(rng, hairs)
    widths = np.linspace(1, 0.25, POINTS) * 0.2 / hairs**0.5
    skin = "".join(ball(f"skin{n}", centre, radii) for n, (centre, radii, _) in enumerate(PARTS))
    beads = "".join(ball(f"bead{n}", centre, (size,) * 3) for n, (centre, size) in enumerate(BEADS))
    return f"""{HEADER}def Xform "root" {{
{skin}{beads}def BasisCurves "fur" {{
 uniform token basis = "bspline"
 uniform token wrap = "pinned"
 int[] curveVertexCounts = {[POINTS] * len(points)}
 point3f[] points = {listed(points.reshape(-1, 3))}
 float[] widths = {widths.round(6).tolist() * len(points)}
}}
}}
"""


def crowd(rng: np.random.Generator) -> str:
    """Five thousand, in rough rows, which use three copies of the creature."""
    rows = np.array([(x, 0, -z) for x in range(-25, 25) for z in range(100)])
    places = 0.75 * rows + rng.uniform(-0.16, 0.16, rows.shape) * (1, 0, 1)
    turns = rng.normal(0, 0.35, len(rows))
    turned = np.stack([np.cos(turns), 0 * turns, np.sin(turns), 0 * turns], axis=1)
    kinds = ("white", "red", "black")
    copies = "".join(f' def "{kind}" (references = @creature.usda@) {{}}\n' for kind in kinds)
    return f"""{HEADER}def PointInstancer "root" {{
{copies} rel prototypes = [{", ".join(f"</root/{kind}>" for kind in kinds)}]
 int[] protoIndices = {rng.choice(3, len(rows), p=(0.35, 0.45, 0.2)).tolist()}
 point3f[] positions = {listed(places)}
 quath[] orientations = {listed(turned)}
 float3[] scales = {listed(rng.uniform(0.75, 1.2, (len(rows), 1)) * np.ones(3))}
}}
"""


def main(folder: str = str(Path(__file__).parent), hairs: str = "150000") -> None:
    rng = np.random.default_rng(1)
    Path(folder, "creature.usda").write_text(creature(rng, int(hairs)))
    Path(folder, "crowd.usda").write_text(crowd(rng))


if __name__ == "__main__":
    main(*sys.argv[1:])

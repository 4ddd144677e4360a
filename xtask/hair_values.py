"""Compares Sheaf's hair model with Mitsuba's: hair_values.py HAIR

HAIR is sheaf-import's example of that name. Roughnesses, absorptions and directions are random.
Half of the lights are even over the sphere, and half are where Mitsuba samples them.
"""

import io
import subprocess
import sys

import mitsuba as mi  # type: ignore[import-not-found]
import numpy as np
from numpy.typing import NDArray

MATERIALS, DIRECTIONS = 400, 50
# Values are compared as if they were at least this, which is a hundredth of an even lobe.
FLOOR = 0.01 / (4 * np.pi)
# Mitsuba's fibre lies along Y. This takes its directions to Sheaf's.
AXES = [1, 0, 2]


def unit(rng: np.random.Generator) -> NDArray[np.float64]:
    vector = rng.normal(size=3)
    return np.asarray(vector / np.linalg.norm(vector))


def main(program: str) -> int:
    mi.set_variant("scalar_rgb")
    rng, context, rows, theirs = np.random.default_rng(1), mi.BSDFContext(), [], []
    for _ in range(MATERIALS):
        along, around, absorption = *rng.uniform(0.05, 1, 2), rng.uniform(0, 1.5) ** 2
        bsdf = mi.load_dict({
            "type": "hair", "longitudinal_roughness": along, "azimuthal_roughness": around,
            "sigma_a": absorption, "int_ior": 1.55, "ext_ior": 1.0,
        })
        for number in range(DIRECTIONS):
            viewer, light, hit = unit(rng), unit(rng), mi.SurfaceInteraction3f()
            viewer[2] = abs(viewer[2])
            hit.wi = viewer
            if number % 2:
                light = np.array(bsdf.sample(context, hit, rng.random(), rng.random(2))[0].wo)
            rows.append([along, around, absorption, *viewer[AXES], *light[AXES]])
            theirs.append(bsdf.eval(context, hit, light)[0])
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    output = subprocess.run([program], input=text, capture_output=True, text=True, check=True)
    ours = np.loadtxt(io.StringIO(output.stdout))[:, 0]
    errors = np.abs(ours - theirs) / np.maximum(theirs, FLOOR)
    print(f"{len(errors)} values: median difference {np.median(errors):.4%}, "
          f"{np.mean(errors < 0.01):.2%} within 1%, largest {errors.max():.2%}")
    return int(errors.max() > 0.01)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

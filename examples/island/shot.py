"""The island as a shot file: a displaced cage, a USD stage of plants, and layers of images."""

import re
from pathlib import Path

import numpy as np

import paint
from fields import Colour, Floats, Integers, floats, quads
from files import write_pfm, write_ply
from land import EXTENT, FACES, TILES, Land, relief
from plants import Kind, Part, Places

LOOK = Path(__file__).with_name("look.toml")


def write_cage(land: Land, path: Path) -> Floats:
    """Returns the lengths of two sides of each face."""
    u, v = np.meshgrid(*[np.linspace(0, 1, FACES + 1)] * 2)
    grid = np.stack([(u - 0.5) * EXTENT, land.cage, (v - 0.5) * EXTENT, u * TILES, v * TILES], 2)
    used, faces = quads(land.faces)
    write_ply(path, floats(grid[used]), faces)
    a, b, c, d = grid[used][faces.T, :3]
    return floats(np.linalg.norm([b - a, d - a], axis=2))


def edge_length(sides: Floats, triangles: int) -> float:
    """The longest that gives so many triangles, with each side cut into a power of two."""
    edge = float(sides.max())
    while 2 * (2 ** np.ceil(np.log2(np.maximum(sides / edge, 1)))).prod(0).sum() < triangles:
        edge *= 0.99
    return edge


def array(values: Floats | Integers) -> str:
    number = "%d" if values.dtype == np.int64 else "%.5g"
    item = number if values.ndim == 1 else f"({','.join([number] * values.shape[1])})"
    return f"[{','.join([item] * len(values)) % tuple(values.ravel().tolist())}]"


def instancer(path: str, prototype: str, body: str, places: Places) -> str:
    """Copies of the prim `prototype`, which `body` defines."""
    return f"""def PointInstancer "{path.rpartition("/")[2]}" {{
rel prototypes = [<{path}/{prototype}>]
int[] protoIndices = {array(np.zeros(len(places.sizes), dtype=np.int64))}
point3f[] positions = {array(places.positions)}
quatf[] orientationsf = {array(places.turns)}
float3[] scales = {array(places.sizes[:, None].repeat(3, 1))}
{body}}}
"""


def prim(parent: str, part: Part) -> str:
    mesh = f"""def Mesh "{part.name}" {{
uniform token subdivisionScheme = "none"
color3f[] primvars:displayColor = [{part.colour}]
point3f[] points = {array(part.points)}
int[] faceVertexCounts = {array(np.full(len(part.triangles), 3, dtype=np.int64))}
int[] faceVertexIndices = {array(part.triangles.ravel())}
}}
"""
    return instancer(f"{parent}/crown", part.name, mesh, part.copies) if part.copies else mesh


def write_stage(kinds: list[Kind], path: Path) -> None:
    with path.open("w") as file:
        file.write('#usda 1.0\n(\nmetersPerUnit = 1\nupAxis = "Y"\n)\n')
        for kind in kinds:
            parts = "".join(prim(f"/{kind.name}/plant", part) for part in kind.parts)
            body = f'def Xform "plant" {{\n{parts}}}\n'
            file.write(instancer(f"/{kind.name}", "plant", body, kind.places))


def write(land: Land, kinds: list[Kind], folder: Path, triangles: int, sea: Colour) -> None:
    """Writes island.toml, and plain.toml, which has a constant for each image that is shaded."""
    sides = write_cage(land, folder / "terrain.ply")
    write_pfm(folder / "textures/relief.pfm", relief(land))
    write_stage(kinds, folder / "plants.usda")
    edge = edge_length(sides, triangles)
    text = re.sub(r"edge_length = [\d.]+", f"edge_length = {edge:.5f}", LOOK.read_text())
    (folder / "island.toml").write_text(text)
    colours = {name: layer[1] for name, layer in paint.LAYERS.items()}
    colours |= {"sea": sea, "clouds": paint.CLOUD}
    for name, colour in colours.items():
        text = re.sub(rf'texture\("textures/{name}\.[^)]*\)', str(list(colour)), text)
    (folder / "plain.toml").write_text(text)

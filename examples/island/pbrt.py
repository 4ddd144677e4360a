"""The island as a plain pbrt-v4 scene: diffuse PLY meshes, with the terrain baked."""

import tomllib
from pathlib import Path
from typing import TextIO

import numpy as np

import paint
from fields import Floats, Integers, Random, floats, halves, noise, quads, spline
from files import tga_texels, write_ply, write_tga
from land import EXTENT, FACES, Land
from plants import Kind, Part
from shot import LOOK

# Faces of the cage along the side of a file.
BLOCK = 8


def numbers(values: object) -> str:
    return " ".join(f"{value:g}" for value in floats(values).ravel().tolist())


def header() -> str:
    """The camera and the sun are those of the shot file."""
    look = tomllib.loads(LOOK.read_text())
    camera, settings, sky = look["camera"], look["settings"], look["lights"]["sky"]
    up, around = np.radians([sky["elevation"], sky["azimuth"]])
    sun = (np.sin(around) * np.cos(up), np.sin(up), -np.cos(around) * np.cos(up))
    width, height = settings["resolution"]
    return f"""Scale -1 1 1
LookAt {numbers([camera["position"], camera["target"]])} 0 1 0
Camera "perspective" "float fov" {camera["fov"]}
Film "rgb" "integer xresolution" {width} "integer yresolution" {height}
Sampler "zsobol" "integer pixelsamples" {settings["spp"]}
Integrator "volpath" "integer maxdepth" {settings["max_depth"]}
WorldBegin
LightSource "distant" "point3 from" [{numbers(sun)}] "point3 to" [0 0 0] "rgb L" [4.6 3.9 3]
LightSource "infinite" "rgb L" [0.3 0.45 0.7]
"""


def draped(name: str, extent: float) -> str:
    """A material whose image is seen from above, and is `extent` wide."""
    return f"""Texture "{name}" "spectrum" "imagemap" "string filename" "textures/{name}.tga"
  "string wrap" "clamp" "string mapping" "planar" "float udelta" 0.5 "float vdelta" 0.5
  "vector3 v1" [{1 / extent} 0 0] "vector3 v2" [0 0 {1 / extent}]
Material "diffuse" "texture reflectance" "{name}"
"""


def shape(scene: TextIO, folder: Path, name: str, points: Floats, triangles: Integers) -> None:
    write_ply(folder / f"meshes/{name}.ply", points, triangles)
    scene.write(f'Shape "plymesh" "string filename" "meshes/{name}.ply"\n')


def write_terrain(random: Random, land: Land, scene: TextIO, folder: Path, triangles: int) -> None:
    cuts = int(np.ceil(np.sqrt(triangles / 2 / land.faces.sum())))
    grit = floats(0.04 * noise(random, 243, 12))
    for row, column in np.ndindex(FACES // BLOCK, FACES // BLOCK):
        kept = land.faces[row * BLOCK :, column * BLOCK :][:BLOCK, :BLOCK]
        if not kept.any():
            continue
        used, faces = quads(kept.repeat(cuts, 0).repeat(cuts, 1))
        steps = (at * BLOCK * cuts + np.arange(BLOCK * cuts + 1) for at in (row, column))
        z, x = (floats(each * EXTENT / (FACES * cuts)) for each in steps)
        y = spline(land.height, floats(z - 0.5), floats(x - 0.5))
        y += spline(grit, floats(5 * z), floats(5 * x))
        grid = np.broadcast_arrays(x - EXTENT / 2, y, z[:, None] - EXTENT / 2)
        points = np.stack([axis[used] for axis in grid], axis=1)
        shape(scene, folder, f"terrain_{row}_{column}", points, halves(faces))


def flattened(part: Part) -> tuple[Floats, Integers]:
    """pbrt's instances do not nest."""
    if not part.copies:
        return part.points, part.triangles
    matrices = part.copies.matrices()
    points = part.points @ matrices[:, :3] + matrices[:, 3:]
    triangles = part.triangles + len(part.points) * np.arange(len(matrices))[:, None, None]
    return floats(points.reshape(-1, 3)), triangles.reshape(-1, 3)


def write(random: Random, land: Land, kinds: list[Kind], folder: Path, triangles: int) -> None:
    (folder / "meshes").mkdir(exist_ok=True)
    write_tga(folder / "textures/ground.tga", tga_texels(paint.ground(land)))
    with (folder / "island.pbrt").open("w") as scene:
        scene.write(header() + draped("sea", 2 * EXTENT))
        sea = floats([(-1, 0, -1), (-1, 0, 1), (1, 0, 1), (1, 0, -1)]) * np.float32(20_000)
        shape(scene, folder, "sea", sea, halves(np.arange(4)[None]))
        scene.write(draped("ground", EXTENT))
        write_terrain(random, land, scene, folder, triangles)
        for kind in kinds:
            scene.write(f'ObjectBegin "{kind.name}"\n')
            for part in kind.parts:
                scene.write(f'Material "diffuse" "rgb reflectance" [{numbers(part.colour)}]\n')
                shape(scene, folder, f"{kind.name}_{part.name}", *flattened(part))
            scene.write("ObjectEnd\n")
            for x, y, z, origin in kind.places.matrices().tolist():
                matrix = numbers([*x, 0, *y, 0, *z, 0, *origin, 1])
                scene.write(f'Transform [{matrix}] ObjectInstance "{kind.name}"\n')
            scene.write("Identity\n")

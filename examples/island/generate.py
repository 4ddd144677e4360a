"""Writes a tropical island of any size into a folder. The same options give the same island."""

import argparse
import json
import re
from pathlib import Path

import numpy as np

import land
import paint
import pbrt
import plants
import shot
from files import tga_texels, write_pfm, write_tga


def amount(text: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*)([KMG]?)", text.upper())
    value = int(float(match[1]) * 1000 ** " KMG".index(match[2] or " ")) if match else 0
    if value < 1:
        raise argparse.ArgumentTypeError(
            f"{text} is not a positive amount, such as 500, 40K or 2.5G"
        )
    return value


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, help="where to write it")
    add("--seed", type=amount, default="1", help="chooses the coast, the valleys and the plants")
    add("--triangles", type=amount, default="4M", help="unique triangles of terrain")
    add("--plants", type=amount, default="30K", help="plants and rocks")
    add("--texture-bytes", type=amount, default="64M", help="texels in a shot's layers of ground")
    add("--format", choices=["shot", "pbrt"], default="shot", help="pbrt bakes the terrain")
    options = parser.parse_args()
    folder: Path = options.folder
    try:
        (folder / "textures").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(str(error))

    # Each has its own stream, so that one option leaves the rest of the island as it was.
    shaping, growing, water, grain = np.random.default_rng(options.seed).spawn(4)
    ground = land.make(shaping)
    kinds = plants.grow(growing, ground, options.plants)
    sea = paint.sea(water, ground)
    write_tga(folder / "textures/sea.tga", tga_texels(sea))
    counts = (len(kind.places.sizes) * part.count() for kind in kinds for part in kind.parts)
    sizes = {"instanced_triangles": sum(counts)}
    if options.format == "pbrt":
        pbrt.write(grain, ground, kinds, folder, options.triangles)
    else:
        textures = folder / "textures"
        sizes["texture_bytes"] = paint.write_layers(grain, ground, textures, options.texture_bytes)
        clouds = paint.clouds(water)
        write_tga(textures / "clouds.tga", tga_texels(clouds[..., :3]))
        write_pfm(textures / "cover.pfm", clouds[..., 3])
        shot.write(ground, kinds, folder, options.triangles, paint.lagoon(sea, ground))
    print(json.dumps(sizes))


if __name__ == "__main__":
    main()

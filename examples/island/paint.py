"""The images: a set of UDIM tiles for each layer of the ground, the sea and the clouds."""

from pathlib import Path

import numpy as np

from fields import Bytes, Colour, Floats, Random, blocks, floats, mix, noise, resize, step
from files import tga_texels, write_tga
from land import EXTENT, TILES, Land

# Each layer's dark, middle and light colour, and the size of its patches in metres.
LAYERS: dict[str, tuple[Colour, Colour, Colour, float]] = {
    "soil": ((0.015, 0.02, 0.006), (0.04, 0.05, 0.014), (0.11, 0.07, 0.03), 12),
    "grass": ((0.035, 0.085, 0.012), (0.11, 0.18, 0.025), (0.27, 0.27, 0.06), 60),
    "clay": ((0.1, 0.05, 0.025), (0.22, 0.1, 0.045), (0.3, 0.19, 0.09), 16),
    "rock": ((0.025, 0.023, 0.022), (0.11, 0.095, 0.08), (0.3, 0.25, 0.19), 10),
    "moss": ((0.015, 0.045, 0.008), (0.05, 0.11, 0.015), (0.14, 0.2, 0.03), 14),
    "sand": ((0.56, 0.46, 0.31), (0.7, 0.61, 0.45), (0.78, 0.71, 0.57), 25),
}
SEA: Colour = (0.002, 0.03, 0.085)
# How far the reef is from the shore, in metres.
REEF = 205
CLOUD: Colour = (0.95, 0.95, 0.95)


def shades(random: Random, side: int, longest: float, spread: int) -> Bytes:
    """Noise from 0 to `spread`."""
    return np.asarray(np.clip(noise(random, side, longest, 1.6) / 5 + 0.5, 0, 1) * spread, np.uint8)


def write_layers(random: Random, land: Land, folder: Path, size: int) -> int:
    """Writes at least `size` bytes of texels over the land, and returns how many.

    A texel is the sum of patches and two grains, through a palette. The grains repeat with coprime
    periods, so no two tiles are alike and none has a seam.
    """
    tiles = np.argwhere(blocks(floats(land.faces), TILES).any((1, 3)))
    texels = len(tiles) * len(LAYERS)
    side = 16 * int(np.ceil(np.sqrt(size / 3 / texels) / 16))
    grains = [shades(random, period, 24, 50) for period in (625, 729)]
    for name, (dark, middle, light, patch) in LAYERS.items():
        ramp = np.linspace(-1.5, 1.5, 256)
        palette = tga_texels(mix(mix(middle, dark, step(-ramp, 0, 1)), light, step(ramp, 0, 1)))
        patches = shades(random, EXTENT, patch, 155)
        for tile in tiles:
            rows, columns = (at * side + np.arange(side) for at in tile)
            shade = patches[rows * EXTENT // (TILES * side)][:, columns * EXTENT // (TILES * side)]
            for grain in grains:
                shade += grain[rows % len(grain)].take(columns % len(grain), 1)
            number = 1001 + 10 * tile[0] + tile[1]
            write_tga(folder / f"{name}.{number}.tga", palette.take(shade, 0))
    return 3 * texels * side * side


def ground(land: Land) -> Floats:
    """One image that stands for all the layers."""
    colour = mix(LAYERS["grass"][1], LAYERS["moss"][1], step(land.hollow, -1, 2))
    colour = mix(colour, LAYERS["rock"][1], step(land.level, 0.5, 0.35))
    return mix(colour, LAYERS["sand"][1], step(land.height, 2.1, 1.6))


def sea(random: Random, land: Land) -> Floats:
    """The colour that comes up through the water: a lagoon over sand and coral, within a reef."""
    side = len(land.inland)
    out = -land.inland
    banks = resize(noise(random, side // 4, 60, 0.7), side)
    coral = noise(random, side, 26, 1.3)
    froth = noise(random, side, 7, 1.8)
    beyond = out - REEF + 16 * resize(noise(random, side // 8, 50, 0.5), side)

    depth = 7.5 * step(out, -25, 170) * np.exp(0.33 * banks) * step(out, -1, 14)
    depth = depth + (0.9 - depth) * step(beyond, -75, -12) + 45 * step(beyond, 0, 110) ** 1.5
    heads = step(coral + 0.5 * banks + 1.6 * step(beyond, -70, -5), 1.2, 1.7) * step(out, 14, 45)
    bed = mix((0.6, 0.56, 0.43), (0.1, 0.11, 0.055), 0.85 * heads)
    through = np.exp(floats(depth)[..., None] * floats((-0.85, -0.125, -0.075)))
    colour = floats(bed * through + floats(SEA) * (1 - through))

    surf = np.exp(-(((beyond + 2.5 * coral) / np.where(beyond < 0, 15, 4)) ** 2))
    wash = np.exp(-(((out - 1.5) / 1.6) ** 2))
    foam = step(np.maximum(surf * (0.9 + 0.25 * banks), 0.7 * wash) * (1 + 0.35 * froth), 0.35, 1)
    return mix(colour, (0.85, 0.87, 0.87), foam)


def lagoon(colours: Floats, land: Land) -> Colour:
    """The mean of the sea's `colours` within the reef."""
    red, green, blue = colours[(land.inland < 0) & (land.inland > -REEF)].mean(0, np.float64)
    return float(red), float(green), float(blue)


def clouds(random: Random) -> Floats:
    """Cumulus seen from the side, lit from the upper right: colour, and then opacity."""
    rows, columns = 512, 2048
    x, y = np.arange(columns), np.arange(rows)[:, None] + 1.6 * noise(random, columns, 90, 0.6)[:rows]
    bulk = np.full((rows, columns), -1.0)
    for base in 10 + 210 * random.uniform(0, 1, 70) ** 3:
        # Those near the horizon are far away, and so smaller.
        middle, size = random.uniform(200, columns - 200), (11 + base / 4) * random.uniform(0.5, 1.4)
        puffs = (
            random.uniform(0.5, 1.3) * np.exp(-(((x - middle) / size - at) ** 2) - at**2 / 5)
            for at in random.normal(0, 1.4, 7)
        )
        top = 1.8 * np.sqrt(np.max(list(puffs), 0)) - 0.6
        above = (y - base) / size
        bulk = np.maximum(bulk, np.minimum(top - 1.1 * above, 4 * above + 0.4))
    billows = sum(np.abs(noise(random, columns, wave, 0.2)[:rows]) * wave for wave in (70, 30, 12))
    density = floats(np.maximum(bulk + billows / 650 - 0.36, 0))
    depth = sum(np.roll(density, (-2 * at, -at), (0, 1)) * 0.86**at for at in range(1, 14))
    light = np.exp(-0.9 * np.maximum(depth - 2.6 * density, 0))
    cover = step(density, 0, 0.3) * (0.3 + 0.7 * step(y, 0, 110))
    return np.dstack([mix((0.36, 0.44, 0.58), CLOUD, light), cover])

"""The shape of the island. Lengths are in metres, the sea is at y = 0, and the camera is to +z."""

from dataclasses import dataclass

import numpy as np

from fields import Floats, Mask, Random, blocks, centres, floats, noise, resize, spline, step

# The side of the square that holds all land, which is also the number of heights along it.
EXTENT = 1280
# Faces of the cage along that side.
FACES = 320
# Texture coordinates run from 0 to this, so it is the number of UDIM tiles along the side.
TILES = 10
SUMMIT = 235

# The land is a union of discs, each (x, z, radius): a crescent about a bay, a spit and islets.
DISCS = [
    (-90, -230, 215), (130, -290, 170), (-290, -120, 150), (300, -200, 115), (-350, 50, 105),
    (400, -90, 65), (-310, 180, 62), (-250, 275, 42), (-185, 345, 34), (-120, 395, 36),
    (-62, 425, 27), (215, 300, 33), (262, 268, 24), (440, 90, 26),
]  # fmt: skip
# Where it is pushed up: (x, z, radius, rate).
PEAKS = [
    (-105, -265, 95, 1.0), (120, -310, 85, 0.62), (-295, -130, 80, 0.46), (305, -205, 60, 0.4),
    (-360, 50, 55, 0.3), (410, -90, 35, 0.45), (440, 90, 22, 0.7),
]  # fmt: skip


@dataclass(frozen=True)
class Land:
    # A height for each square metre.
    height: Floats
    # The y of the unit normal there.
    level: Floats
    # How far each lies below its surroundings: positive in valleys, negative on ridges.
    hollow: Floats
    # The distance to the shore, negative at sea, over a square twice as wide.
    inland: Floats
    # The heights of the cage's points, and which of its faces are not wholly under water.
    cage: Floats
    faces: Mask


def shore(random: Random) -> Floats:
    side = EXTENT // 2
    along = centres(side, 2 * EXTENT)
    x = along + 9 * noise(random, side, 50, 0.4)
    z = along[:, None] + 9 * noise(random, side, 50, 0.4)
    blend = 16
    discs = (np.exp((r - np.hypot(x - a, z - b).astype(float)) / blend) for a, b, r in DISCS)
    return resize(floats(blend * np.log(sum(discs))), 2 * EXTENT)


def erode(random: Random, height: Floats, uplift: Floats, rounds: int) -> Floats:
    """Moves `height` towards the balance of uplift and rivers, under the stream power law.

    There, slope is proportional to uplift over a power of the area drained. Sums along rivers
    are taken by pointer doubling. Cells without uplift are the sea.
    """
    side = len(height)
    cell, count = EXTENT / side, side * side
    moves = np.array([(z, x) for z in (-1, 0, 1) for x in (-1, 0, 1) if z or x])
    lengths = np.hypot(*moves.T)
    # Uneven odds keep rivers from following the grid.
    odds = floats(random.uniform(0.35, 1, (8, side, side)) / lengths[:, None, None])
    for _ in range(rounds):
        drops = np.stack([height - np.roll(height, -move, (0, 1)) for move in moves]) * odds
        way = drops.argmax(0).ravel()
        flows = ((drops.max(0) > 0) & (uplift > 0)).ravel()
        # The extra cell is where all rivers end.
        below = np.append(
            np.where(flows, np.arange(count) + (moves @ (side, 1))[way], count), count
        )
        jumps = [below]
        while (jumps[-1] < count).any():
            jumps.append(jumps[-1][jumps[-1]])
        area = np.full(count + 1, cell * cell)
        for jump in jumps:
            area += np.bincount(jump, area, count + 1)
        slope = uplift.ravel() * (area[:-1] + 60) ** -0.36
        # A pit fills until it spills.
        pit = (height - drops.max(0) * 4 + 0.01) * (uplift > 0)
        total = np.append(np.where(flows, slope * cell * lengths[way], pit.ravel()), 0)
        for jump in jumps:
            total += total[jump]
        height = floats(0.6 * height + 0.4 * total[:-1].reshape(side, side))
    return height


def mountains(random: Random, inland: Floats) -> Floats:
    along = centres(EXTENT, EXTENT)
    peaks = (k * np.exp(-((along - x) ** 2 + (along[:, None] - z) ** 2) / r**2 / 1.6)
             for x, z, r, k in PEAKS)  # fmt: skip
    uplift = floats((0.025 + sum(peaks)) * 20 * step(inland, 8, 45))
    height = floats(
        blocks(np.maximum(inland, 0), 160).mean((1, 3)) * random.uniform(1, 1.2, (160, 160))
    )
    for side, rounds in ((160, 24), (320, 12), (640, 5)):
        rate = floats(blocks(uplift, side).mean((1, 3)))
        height = erode(random, resize(height, side), rate, rounds)
    height = resize(resize(height, 640), EXTENT)
    return floats(height * SUMMIT / height.max())


def make(random: Random) -> Land:
    wide = shore(random)
    inland = wide[EXTENT // 2 : -EXTENT // 2, EXTENT // 2 : -EXTENT // 2]
    hills = mountains(random, inland)
    beach = 2.2 * np.tanh(inland / 22) + 0.05 * np.minimum(inland, 0)
    height = floats(beach + hills + noise(random, EXTENT, 14) * (0.03 + 0.5 * step(hills, 2, 60)))
    corners = floats(np.arange(FACES + 1) * EXTENT / FACES - 0.5)
    return Land(
        height=height,
        level=floats(1 / np.sqrt(1 + sum(slope**2 for slope in np.gradient(height)))),
        hollow=resize(floats(blocks(height, 80).mean((1, 3))), EXTENT) - height,
        inland=wide,
        cage=spline(height, corners, corners),
        faces=np.asarray(blocks(height, FACES).max((1, 3)) > -0.5),
    )


def relief(land: Land) -> Floats:
    """What the cage's limit surface lacks of the heights, measured along the normal."""
    places = floats((np.arange(EXTENT) + 0.5) * FACES / EXTENT)
    return floats((land.height - spline(land.cage, places, places)) * land.level)

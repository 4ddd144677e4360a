"""The kinds of tree, palm, shrub and rock, and where they stand."""

from dataclasses import dataclass

import numpy as np

from fields import Colour, Floats, Integers, Random, floats, halves, noise, quads, step
from land import EXTENT, Land

UP = floats((0, 1, 0))
BARK: Colour = (0.16, 0.12, 0.085)
# Past this many, plants get smaller, so that the forest stays as deep as it was.
ROOM = 40_000


@dataclass(frozen=True)
class Places:
    positions: Floats
    # Unit quaternions, with the real part first.
    turns: Floats
    sizes: Floats

    def matrices(self) -> Floats:
        """Where each takes the three axes and the origin."""
        real, axis = self.turns[:, None, :1], self.turns[:, None, 1:]
        swing = 2 * np.cross(axis, np.eye(3))
        axes = (np.eye(3) + real * swing + np.cross(axis, swing)) * self.sizes[:, None, None]
        return floats(np.concatenate([axes, self.positions[:, None]], axis=1))


@dataclass(frozen=True)
class Part:
    """A mesh. Its name chooses its material, and with `copies` it is instanced within its kind."""

    name: str
    colour: Colour
    points: Floats
    triangles: Integers
    copies: Places | None = None

    def count(self) -> int:
        return len(self.triangles) * (len(self.copies.sizes) if self.copies else 1)


@dataclass(frozen=True)
class Kind:
    name: str
    parts: list[Part]
    places: Places


def unit(vectors: object) -> Floats:
    return floats(floats(vectors) / np.linalg.norm(floats(vectors), axis=-1, keepdims=True))


def turns(heading: object, pitch: object) -> Floats:
    """Raises +x towards +y by `pitch`, and then turns about y by `heading`."""
    a, b = floats(heading) / 2, floats(pitch) / 2
    parts = (
        np.cos(a) * np.cos(b),
        np.sin(a) * np.sin(b),
        np.sin(a) * np.cos(b),
        np.cos(a) * np.sin(b),
    )
    return floats(np.stack(parts, axis=1))


def sheets(grids: Floats) -> tuple[Floats, Integers]:
    """One mesh from any number of equal grids of points."""
    count, rows, columns, _ = grids.shape
    one = halves(quads(np.ones((rows - 1, columns - 1), dtype=np.bool_))[1])
    triangles = one + rows * columns * np.arange(count)[:, None, None]
    return grids.reshape(-1, 3), triangles.reshape(-1, 3)


def limbs(ends: Floats, radius: float) -> Part:
    """Tapering tubes that rise from under the origin, and bend towards each of `ends`."""
    t = np.linspace(0, 1, 8)[:, None]
    spines = ends[:, None] * np.hstack([t * t, t, t * t]) - UP * (1 - t)
    angle = np.linspace(0, 2 * np.pi, 7)
    ring = np.stack([np.cos(angle), 0 * angle, np.sin(angle)], axis=1)
    tubes = spines[:, :, None] + (radius * (1 - 0.55 * t))[:, None] * ring
    return Part("wood", BARK, *sheets(floats(tubes)))


def blades(roots: Floats, along: Floats, across: Floats) -> tuple[Floats, Integers]:
    """Diamond leaves, of two triangles each."""
    middle = roots + 0.45 * along
    corners = np.stack([roots, middle + across, middle - across, roots + along], axis=1)
    return sheets(floats(corners).reshape(-1, 2, 2, 3))


def tree(random: Random, colour: Colour, height: float, radius: float, sprays: int) -> list[Part]:
    """A crown of lobes, each of copies of one spray of leaves."""
    outward = unit(random.normal(size=(560, 3)) + 0.5 * UP)
    facing = unit(outward + 0.8 * UP + 0.45 * random.normal(size=outward.shape))
    along = unit(np.cross(facing, random.normal(size=outward.shape)))
    roots = floats(outward * random.uniform(0.45, 1, (len(outward), 1)) * (1, 0.65, 1))
    leaves = blades(roots, floats(0.24 * along), floats(0.06 * np.cross(facing, along)))

    lobes = unit(random.normal(size=(max(sprays // 8, 2), 3)))
    lobes[:, 1] = np.abs(lobes[:, 1])
    lobes = floats(lobes * (0.7 * radius, 0.4 * height, 0.7 * radius) + 0.5 * height * UP)
    around = unit(random.normal(size=(sprays, 3)) + 0.4 * UP) * (1, 0.6, 1) * 0.36 * radius
    copies = Places(
        floats(lobes[np.arange(sprays) % len(lobes)] + around),
        turns(random.uniform(0, 2 * np.pi, sprays), random.normal(0, 0.25, sprays)),
        floats(random.uniform(0.75, 1.2, sprays)),
    )
    return [limbs(lobes, 0.025 * height), Part("leaves", colour, *leaves, copies)]


def palm(random: Random, colour: Colour, height: float, lean: float) -> list[Part]:
    """A bent trunk under copies of one arching frond."""
    t = np.repeat(np.linspace(0.08, 1, 56), 2)[:, None]
    side = np.resize([1, -1], t.shape)
    rib = np.hstack([3.9 * t - 0.5 * t**3, 0.9 * t - 1.9 * t**2.5, 0 * t])
    reach = np.hstack([0.2 + 0.6 * t, random.normal(-0.5, 0.12, t.shape), side])
    along = unit(reach) * 0.95 * np.sin(0.45 + 2.35 * t)
    frond = blades(floats(rib), floats(along), floats((0.045, 0, 0)))

    count, top = 24, floats([(lean, height, 0)])
    # Successive fronds are the golden angle apart, and the older ones hang lower.
    aims = turns(2.39996 * np.arange(count), np.linspace(1.3, -0.55, count))
    copies = Places(top.repeat(count, 0), aims, floats(random.uniform(0.85, 1.1, count)))
    trunk = limbs(top, 0.24)
    return [
        Part("wood", (0.33, 0.27, 0.2), trunk.points, trunk.triangles),
        Part("leaves", colour, *frond, copies),
    ]


def rock(random: Random) -> list[Part]:
    """A ball, cut by planes."""
    down, around = np.meshgrid(np.linspace(0.01, np.pi - 0.01, 20), np.linspace(0, 2 * np.pi, 33))
    ball = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], 2)
    planes = unit(random.normal(size=(22, 3))) / random.uniform(0.6, 1, (22, 1))
    points = ball / np.maximum((ball @ planes.T).max(2, keepdims=True), 0.8) * (1.4, 0.9, 1)
    return [Part("stone", (0.12, 0.105, 0.09), *sheets(floats(points[None])))]


def scatter(random: Random, land: Land, density: Floats, count: int, size: float) -> Places:
    total = np.cumsum(density, dtype=float)
    row, column = np.divmod(np.searchsorted(total, random.uniform(0, total[-1], count)), EXTENT)
    x, z = (cell + random.uniform(0, 1, count) - EXTENT / 2 for cell in (column, row))
    y = land.height[row, column]
    # Whatever grows high up is stunted.
    sizes = size * random.lognormal(0, 0.22, count) * (1 - 0.45 * step(y, 15, 150))
    aims = turns(random.uniform(0, 2 * np.pi, count), random.normal(0, 0.06, count))
    return Places(floats(np.stack([x, y - 0.2, z], axis=1)), aims, floats(sizes))


def grow(random: Random, land: Land, count: int) -> list[Kind]:
    """`count` plants and rocks in all. Each kind keeps to patches of the ground that suits it."""
    height, level = land.height, land.level
    sheltered = step(land.hollow + (55 - height) / 22, -1, 2)
    forest = step(height, 2.3, 4) * step(level, 0.35, 0.6) * sheltered
    scrub = step(height, 1.8, 2.1) * step(level, 0.25, 0.5) * (0.2 + sheltered)
    coast = step(height, 1.3, 1.8) * step(height, 7, 2.5)
    stony = step(height, -0.5, 0) * step(height, 1.5, 0.5) * (0.02 + step(level, 0.995, 0.95))
    # The name, parts, habitat and share of each.
    table = [
        ("fig", tree(random, (0.04, 0.105, 0.018), 10, 5.2, 96), forest, 10),
        ("almond", tree(random, (0.1, 0.19, 0.025), 8, 4.6, 80), forest, 10),
        ("ironwood", tree(random, (0.035, 0.085, 0.03), 13, 3, 64), forest, 6),
        ("candlenut", tree(random, (0.2, 0.28, 0.075), 9, 4, 72), forest, 6),
        ("hibiscus", tree(random, (0.15, 0.21, 0.02), 6, 3.6, 56), forest, 7),
        ("flame", tree(random, (0.55, 0.1, 0.02), 10, 4.6, 64), forest * step(height, 40, 15), 0.2),
        ("naupaka", tree(random, (0.13, 0.25, 0.035), 1.5, 1.9, 14), scrub, 24),
        ("fern", tree(random, (0.06, 0.14, 0.02), 2.2, 2.2, 18), scrub, 24),
        ("tall_palm", palm(random, (0.12, 0.2, 0.025), 13.5, 1.6), coast, 2.4),
        ("bent_palm", palm(random, (0.17, 0.22, 0.03), 10.5, 4.2), coast, 2),
        ("young_palm", palm(random, (0.11, 0.23, 0.03), 6, 1), coast, 1.2),
        ("boulder", rock(random), stony, 1),
        ("crag", rock(random), step(level, 0.7, 0.4), 4),
    ]
    shares = np.array([share for *_, share in table])
    counts = random.multinomial(count, shares / shares.sum())
    size = min(1.0, (ROOM / max(count, 1)) ** 0.5)
    kinds = []
    for (name, parts, habitat, _), number in zip(table, counts):
        patches = np.exp(0.9 * noise(random, EXTENT // 8, 14)).repeat(8, 0).repeat(8, 1)
        kinds.append(
            Kind(name, parts, scatter(random, land, floats(habitat * patches), number, size))
        )
    return [kind for kind in kinds if len(kind.places.sizes)]

"""Writes the still life's models and arrangements into models/. Lengths are in metres.

The results are committed, so run this only to change them. It needs nothing but Python.
"""

import random
from collections.abc import Iterable, Mapping
from math import cos, degrees, dist, pi, radians, sin, sqrt, tau
from pathlib import Path

FOLDER = Path(__file__).parent / "models"
HEADER = "# Written by ../models.py."

Point = tuple[float, float, float]
Skin = list[list[Point]]
Knot = tuple[float, float, float, float]
Value = str | float | Point


def number(value: float, digits: int = 4) -> str:
    return f"{round(value, digits) + 0.0:g}"


def write(name: str, lines: Iterable[str]) -> None:
    (FOLDER / name).write_text("\n".join([HEADER, *lines, ""]), newline="\n")


def write_mesh(name: str, *skins: Skin, closed: bool = True) -> None:
    """Each skin is a list of rows of points. A row of one point is a pole."""
    points: list[Point] = []
    faces = []
    for rows in skins:
        indices = []
        for row in rows:
            indices.append(range(len(points) + 1, len(points) + 1 + len(row)))
            points += row
        for a, b in zip(indices, indices[1:]):
            for i in range(max(len(a), len(b)) - (not closed)):
                corners = [a[i % len(a)], a[(i + 1) % len(a)], b[(i + 1) % len(b)], b[i % len(b)]]
                faces.append(dict.fromkeys(corners))
    lines = ["v " + " ".join(number(x, 5) for x in point) for point in points]
    write(name, [*lines, "s 1", *("f " + " ".join(map(str, face)) for face in faces)])


def tube(spine: Iterable[Knot], sides: int) -> Skin:
    """Circles about a spine in the XY plane, given as (x, y, lean in radians, radius)."""

    def circle(x: float, y: float, lean: float, radius: float) -> list[Point]:
        turns = [tau * i / sides for i in range(sides if radius else 1)]
        return [
            (x + radius * cos(t) * cos(lean), y - radius * cos(t) * sin(lean), -radius * sin(t))
            for t in turns
        ]

    return [circle(*knot) for knot in spine]


def lathe(profile: str, sides: int = 12) -> Skin:
    """Turns "radius,height" pairs, in millimetres and from the bottom up the outside, about Y."""
    pairs = [[float(x) / 1000 for x in pair.split(",")] for pair in profile.split()]
    return tube([(0, height, 0, radius) for radius, height in pairs], sides)


def group(name: str, members: Iterable[Mapping[str, Value]]) -> list[str]:
    def value(v: Value) -> str:
        if isinstance(v, str):
            return f'"{v}"'
        return f"[{', '.join(map(number, v))}]" if isinstance(v, tuple) else number(v)

    rows = (", ".join(f"{key} = {value(v)}" for key, v in member.items()) for member in members)
    return ["", f"[groups.{name}.objects]", *(f"{i} = {{ {row} }}" for i, row in enumerate(rows))]


def vessels() -> None:
    jug = """0,0 36,0 45,0 46,5 48,10 70,42 84,88 80,128 58,160 33,178 27,198 29,216 37,229 38,233
        34,233 25,216 22,196 24,180 0,176"""
    arc = [(radians(a), 0.007 + 0.003 * (abs(a - 85) / 100) ** 2) for a in range(-40, 180, 24)]
    handle = [(0.058 + 0.048 * sin(a), 0.159 + 0.050 * cos(a), a + pi / 2, r) for a, r in arc]
    write_mesh("jug.obj", lathe(jug), tube(handle, 6))
    glass = """0,0 24,0 36,0 37,1 36,2.6 20,5 6,9 3.6,20 3.4,50 4,66 9,74 27,84 41,104 42,128 36,154
        33,165 32.2,166 31.4,165 34.4,154 40.3,128 39.2,105 25.5,86.5 9,79 0,78"""
    write_mesh("glass.obj", lathe(glass))
    bowl = """0,0 30,0 46,0 47,3 44,6 24,11 11,20 9,30 16,35 9,40 14,47 48,53 82,68 101,88 108,92
        108,95 100,93 80,73 46,58 0,54"""
    write_mesh("bowl.obj", lathe(bowl))
    pear = lathe("0,3 10,0 26,2 38,20 37,42 24,59 18,76 12,90 3,91 0,88", 8)
    write_mesh("pear.obj", [[(x + 0.9 * y * y, y, z) for x, y, z in row] for row in pear])
    stem = [(0.006, 0.084, 0, 0.0016), (0.008, 0.096, 0.2, 0.0013), (0.014, 0.108, 0.6, 0.0016)]
    write_mesh("pear-stem.obj", tube([*stem, (0.0145, 0.1086, 0.6, 0)], 6))


def cloth() -> None:
    """Lies in folds on the table, and hangs over its front edge at z = 0."""

    def point(u: float, s: float) -> Point:
        gather = 0.5 + 0.5 * sin(25 * u + 16 * s + 1.8 * sin(9 * u - 12 * s))
        lift = 0.0012 + (0.016 + 0.13 * max(s, -0.08)) * gather**2
        bend = min(max(s / 0.012 + 0.5, 0), 1) * pi / 2
        x = (u - 0.5) * (0.27 - 0.25 * s) + 0.22 * s
        return x, lift * cos(bend) - max(s - 0.004, 0), min(s + 0.004, 0) + lift * sin(bend)

    steps = [0.11, 0.06, 0.025, 0.008, 0, -0.008, -0.03, -0.07, -0.12, -0.17, -0.22, -0.26]
    write_mesh("cloth.obj", [[point(i / 28, s) for i in range(29)] for s in steps], closed=False)


def ear(rng: random.Random) -> None:
    """Two rows of paired grains, each with its awn."""
    grain = lathe("0,0 2.4,2.2 2.5,6 1.1,9.8 0,12.5", 5)
    awn = tube([(0, 0.011, 0, 2.6e-4), (0.002, 0.046, 0, 0)], 3)

    def place(point: Point, size: float, lean: float, turn: float, height: float) -> Point:
        x, y, z = (size * c for c in point)
        x, y = x * cos(lean) + y * sin(lean) + 0.001, y * cos(lean) - x * sin(lean)
        return x * cos(turn) + z * sin(turn), y + height, z * cos(turn) - x * sin(turn)

    skins = []
    for i in range(16):
        size = 0.74 + 0.38 * sin(pi * (i + 2) / 18)
        for side in (-38, 38):
            lean = radians(rng.uniform(19, 26) - (10 if i > 13 else 0))
            pose = size, lean, radians(180 * (i % 2) + side + rng.uniform(-8, 8)), 0.0037 * i
            skins += [[[place(p, *pose) for p in row] for row in part] for part in (grain, awn)]
    write_mesh("ear.obj", *skins)


def wheat() -> None:
    """An ear and a straw make a stalk, and stalks make the sheaf."""
    rng, lines = random.Random(1), []
    ear(rng)

    droops = [6, 20, 38, 62, 92]
    for kind, droop in enumerate(droops):
        x, y, spine = 0.0, 0.0, [(0.0, -0.15, 0.0, 0.0016)]
        for i in range(9):
            lean = radians(droop) * (i / 8) ** 2
            x, y = x + 0.0165 * sin(lean), y + 0.0165 * cos(lean)
            spine.append((x, y, lean, 0.0015 - 0.00007 * i))
        write_mesh(f"straw-{kind}.obj", tube(spine, 5))
        straw: dict[str, Value] = dict(file=f"straw-{kind}.obj", material="straw")
        head: dict[str, Value] = dict(file="ear.obj", material="grain")
        head.update(rotate=(0, 25 * kind + 90, -droop - 3), translate=(x, y, 0))
        lines += group(f"stalk-{kind}", [straw, head])

    # Straight straws, each tilted round the waist, rule a hyperboloid.
    stalks: list[dict[str, Value]] = []
    count = 110
    for i in range(count):
        out, turn = sqrt((i + 0.5) / count), i * pi * (3 - sqrt(5))
        kind = min(int(out**2 * rng.uniform(2.2, 5.8)), len(droops) - 1)
        tilt = round(out * rng.uniform(15, 23))
        stalks.append(
            dict(
                group=f"stalk-{kind}",
                scale=round(rng.uniform(0.95, 1.27) - 0.1 * out, 2),
                rotate=(tilt, round(degrees(turn) + rng.uniform(-14, 14)) % 360, 0),
                translate=(0.019 * out * cos(turn), 0.11, -0.019 * out * sin(turn)),
            )
        )
    write("wheat.toml", lines + group("sheaf", stalks))

    def coil(i: int, across: int, up: int) -> Point:
        radius, turn = 0.0235 + 0.0034 * across, tau * i / 12
        return radius * cos(turn), 0.0046 * i / 12 + 0.0034 * up, -radius * sin(turn)

    section = [(0, -1), (-1, 0), (0, 1), (1, 0)]
    write_mesh("cord.obj", [[coil(i, *corner) for corner in section] for i in range(5 * 12)])


def grapes() -> None:
    """Heaps berries into a bunch along X. Each takes the free place nearest to its stem."""
    rng = random.Random(4)
    berries: list[tuple[Point, float]] = []

    def cost(x: float, y: float, z: float) -> float:
        return sqrt(y * y + z * z) + 0.24 * abs(x)

    for _ in range(52):
        radius, free = rng.uniform(0.0088, 0.0108), []
        for _ in range(6000):
            height = max(rng.uniform(-0.01, 0.06), radius)
            p = (rng.uniform(-0.02, 0.14), height, rng.uniform(-0.045, 0.045))
            if all(dist(p, centre) > 0.96 * (radius + r) for centre, r in berries):
                free.append(p)
        berries.append((min(free, key=lambda p: cost(*p)), radius))
    members: list[dict[str, Value]] = [
        dict(type="sphere", radius=r, translate=p, material="grape") for p, r in berries
    ]
    write("grapes.toml", group("grapes", members))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    vessels()
    cloth()
    wheat()
    grapes()

"""Compares the grids that Sheaf and OpenVDB read: vdb_voxels.py VOXELS FOLDER...

VOXELS is sheaf-import's example of that name. For every .vdb file in the folders, each grid must
have the same name, class, transform, background, tiles and leaves, and each voxel the same value.
OpenVDB's Python module (Debian's python3-openvdb) knows only grids of float, vec3s and bool.
"""

import io
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyopenvdb  # type: ignore[import-not-found]
from numpy.typing import NDArray

TILE = np.dtype([("origin", "<i4", 3), ("side", "<i4"), ("value", "<f4", 3)])
# The depth of a leaf's voxels below the root.
LEAF_DEPTH = 3


@dataclass
class Grid:
    """A grid as Sheaf has it."""

    name: str
    is_level_set: bool
    columns: NDArray[np.float64]
    background: NDArray[np.float32]
    tiles: NDArray[np.void]
    leaves: NDArray[np.void]


def take(stream: io.BytesIO, kind: np.dtype[Any], count: int) -> NDArray[Any]:
    return np.frombuffer(stream.read(kind.itemsize * count), kind, count)


def as_sheaf_has_them(dump: bytes) -> Iterator[Grid]:
    stream = io.BytesIO(dump)
    while line := stream.readline():
        *numbers, name = line.decode().removesuffix("\n").split(" ", 4)
        channels, is_level_set, leaves, tiles = map(int, numbers)
        leaf = np.dtype([("origin", "<i4", 3), ("values", "<f4", (channels, 8, 8, 8))])
        yield Grid(
            name,
            bool(is_level_set),
            take(stream, np.dtype("<f8"), 12).reshape(4, 3),
            take(stream, np.dtype("<f4"), 3),
            take(stream, TILE, tiles),
            take(stream, leaf, leaves),
        )


def is_same(found: Any, expected: Any) -> bool:
    """A number is the same as a vector that it fills."""
    own, other = np.broadcast_arrays(found, np.float32(expected))
    return bool(np.array_equal(own, other, equal_nan=True))


def differences(found: Grid, expected: Any) -> Iterator[str]:
    if found.is_level_set != (expected.gridClass == pyopenvdb.GridClass.LEVEL_SET):
        yield "class"
    if not is_same(found.background, expected.background):
        yield "background"
    for point in np.vstack([np.zeros(3), 100 * np.eye(3)]):
        place = point @ found.columns[:3] + found.columns[3]
        if not np.allclose(place, expected.transform.indexToWorld(tuple(point)), 1e-12, 1e-12):
            yield "transform"

    tiles = {
        (*item.min, item.max[0] - item.min[0] + 1): item.value
        for item in expected.citerAllValues()
        if item.depth < LEAF_DEPTH and item.value != expected.background
    }
    cubes = [(*tile["origin"].tolist(), int(tile["side"])) for tile in found.tiles]
    if sorted(cubes) != sorted(tiles):
        yield "places of tiles"
    elif cubes and not is_same(found.tiles["value"].T, np.array([tiles[at] for at in cubes]).T):
        yield "values of tiles"

    origins = [tuple(origin) for origin in found.leaves["origin"].tolist()]
    if not len(origins) == len(set(origins)) == expected.leafCount():
        yield "count of leaves"
    accessor = expected.getConstAccessor()
    for (x, y, z), values in zip(origins, found.leaves["values"], strict=True):
        voxels = [accessor.getValue((x + i, y + j, z + k)) for i, j, k in np.ndindex(8, 8, 8)]
        is_leaf = accessor.getValueDepth((x, y, z)) == LEAF_DEPTH and not any(np.mod((x, y, z), 8))
        if not is_leaf or not is_same(values.reshape(-1, 512), np.array(voxels).T):
            yield f"leaf at {x, y, z}"


def by_name(path: Path, grid: Grid) -> Any:
    """OpenVDB's reading of one grid, or None if its Python module lacks the type."""
    try:
        return pyopenvdb.read(str(path), grid.name)
    except TypeError as error:
        print(f"{path}, grid {grid.name!r} is not compared: {error}")
        return None


def main() -> None:
    paths = sorted(path for folder in sys.argv[2:] for path in Path(folder).rglob("*.vdb"))
    grids = leaves = tiles = failures = 0
    for path in paths:
        dump = subprocess.run([sys.argv[1], path], stdout=subprocess.PIPE, check=True).stdout
        found = sorted(as_sheaf_has_them(dump), key=lambda grid: grid.name)
        try:
            # OpenVDB lists grids by name, and those of one name in the file's order.
            expected = sorted(pyopenvdb.readAll(str(path))[0], key=lambda grid: str(grid.name))
        except TypeError:
            readable = [(own, other) for own in found if (other := by_name(path, own)) is not None]
            found, expected = [own for own, _ in readable], [other for _, other in readable]
        if [grid.name for grid in found] != [grid.name for grid in expected]:
            print(f"{path}: names  FAILED")
            failures += 1
            continue
        for own, other in zip(found, expected, strict=True):
            if difference := next(differences(own, other), None):
                print(f"{path}, grid {own.name!r}: {difference}  FAILED")
                failures += 1
            grids, leaves, tiles = grids + 1, leaves + len(own.leaves), tiles + len(own.tiles)
    print(f"{len(paths)} files, {grids} grids, {leaves} leaves, {tiles} tiles, {failures} failures")
    sys.exit(failures > 0 or not paths)


if __name__ == "__main__":
    main()

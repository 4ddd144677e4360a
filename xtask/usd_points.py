"""Compares where Sheaf and usd-core put meshes: usd_points.py SURFACES FOLDER...

SURFACES is sheaf-import's example of that name. For every stage in the folders, at three frames,
each visible mesh and each instance of one must have the same box and area-weighted centroid.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Sdf, Usd, UsdGeom, UsdSkel  # type: ignore[import-not-found]

Array = NDArray[np.float64]

# Of a mesh's diagonal.
TOLERANCE = 1e-4


def placed(
    prim: Usd.Prim, outer: Array, root: Array, time: float
) -> Iterator[tuple[Usd.Prim, Array]]:
    """The meshes at and under `prim`, whose parent's transform is `outer`, each with its own."""
    imageable, xformable = UsdGeom.Imageable(prim), UsdGeom.Xformable(prim)
    if imageable and imageable.GetVisibilityAttr().Get(time) == "invisible":
        return
    if xformable:
        base = root if xformable.GetResetXformStack() else outer
        outer = np.array(xformable.GetLocalTransformation(time)) @ base
    is_wanted = imageable and imageable.ComputePurpose() in ("default", "render")
    if prim.IsA(UsdGeom.PointInstancer):
        instancer = UsdGeom.PointInstancer(prim)
        paths = instancer.GetPrototypesRel().GetTargets()
        choices = instancer.GetProtoIndicesAttr().Get(time) or []
        mask = instancer.ComputeMaskAtTime(time) or [True] * len(choices)
        transforms = instancer.ComputeInstanceTransformsAtTime(
            time, time, instancer.ExcludeProtoXform, instancer.IgnoreMask
        )
        for choice, is_shown, transform in zip(choices, mask, transforms, strict=False):
            prototype = prim.GetStage().GetPrimAtPath(paths[choice])
            if is_wanted and is_shown and prototype:
                instance = np.array(transform) @ outer
                yield from placed(prototype, instance, instance, time)
        return
    if is_wanted and prim.IsA(UsdGeom.Mesh):
        yield prim, outer
    for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies(Usd.PrimIsActive)):
        if child.GetSpecifier() == Sdf.SpecifierDef:
            yield from placed(child, outer, root, time)


def measure(mesh: UsdGeom.Mesh, transform: Array, time: float) -> Array | None:
    """The minimum, maximum and centroid of `mesh`, unless it has no area."""
    points = np.array(mesh.GetPointsAttr().Get(time) or [], dtype=np.float64)
    if points.shape[1:] != (3,):
        return None
    points = points @ transform[:3, :3] + transform[3, :3]
    counts = np.array(mesh.GetFaceVertexCountsAttr().Get(time) or [], dtype=int)
    indices = np.array(mesh.GetFaceVertexIndicesAttr().Get(time) or [], dtype=int)
    fans = np.maximum(counts - 2, 0)
    fans[list(mesh.GetHoleIndicesAttr().Get(time) or [])] = 0
    if not fans.any():
        return None
    face = np.repeat(np.arange(len(counts)), fans)
    first = (np.cumsum(counts) - counts)[face]
    second = first + 1 + np.arange(len(face)) - (np.cumsum(fans) - fans)[face]
    corners = points[indices[[first, second, second + 1]]]
    normals = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    face_normals = np.zeros((len(counts), 3))
    np.add.at(face_normals, face, normals)
    # In the fan of a concave face, the triangles that face backwards cancel what lies outside it.
    areas = np.linalg.norm(normals, axis=1) * np.sign((normals * face_normals[face]).sum(axis=1))
    if not areas.sum() > 0:
        return None
    centroid = areas @ corners.mean(axis=0) / areas.sum()
    return np.array([*corners.min(axis=(0, 1)), *corners.max(axis=(0, 1)), *centroid])


def bake_skins(stage: Usd.Stage, time: float) -> None:
    """Moves skinned points to where they are at `time`. Baking visits only times with a sample."""
    stage.SetEditTarget(stage.GetSessionLayer())
    for prim in stage.TraverseAll():
        if prim.IsA(UsdSkel.Animation):
            for attribute in prim.GetAttributes():
                if attribute.ValueMightBeTimeVarying():
                    attribute.Set(attribute.Get(time), time)
    UsdSkel.BakeSkinning(stage.Traverse(), Gf.Interval(time, time))


def as_sheaf_has_it(surfaces: str, path: Path, stage: Usd.Stage, time: float) -> Array:
    """The figures of each mesh, whose subsets Sheaf holds apart."""
    command = [surfaces, str(path), f"frame={time}", "usd.correct_blender=false"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    parts: dict[tuple[str, str], list[list[float]]] = {}
    for above, name, *figures in (line.split("\t") for line in lines.splitlines()):
        name = name.rpartition(":")[2].strip()
        prim = stage.GetPrimAtPath(name)
        if prim and prim.IsA(UsdGeom.Subset):
            prim = prim.GetParent()
        if (not prim or prim.IsA(UsdGeom.Mesh)) and float(figures[-1]) > 0:
            key = (above, str(prim.GetPath()) if prim else name)
            parts.setdefault(key, []).append([float(figure) for figure in figures])
    wholes = []
    for rows in map(np.array, parts.values()):
        centroid = np.average(rows[:, 6:9], axis=0, weights=rows[:, 9])
        wholes.append([*rows[:, :3].min(axis=0), *rows[:, 3:6].max(axis=0), *centroid])
    return np.array(wholes)


def errors(surfaces: str, path: Path, time: float) -> list[float]:
    """For each mesh, its distance from the nearest of Sheaf's. Infinite if the counts differ."""
    stage = Usd.Stage.Open(str(path))
    bake_skins(stage, time)
    meshes = placed(stage.GetPseudoRoot(), np.eye(4), np.eye(4), time)
    # Sheaf leaves out what a singular transform has flattened.
    solid = (each for each in meshes if np.linalg.matrix_rank(each[1][:3, :3]) == 3)
    measured = (measure(UsdGeom.Mesh(prim), transform, time) for prim, transform in solid)
    expected = [figures for figures in measured if figures is not None]
    found = as_sheaf_has_it(surfaces, path, stage, time)
    if len(found) != len(expected):
        return [np.inf]
    sizes = (float(np.linalg.norm(each[3:6] - each[:3])) for each in expected)
    gaps = (float(np.abs(found - each).max(axis=1).min()) for each in expected)
    return [gap / size for gap, size in zip(gaps, sizes, strict=True)]


def main() -> None:
    paths = sorted(path for folder in sys.argv[2:] for path in Path(folder).rglob("*.usd*"))
    found: list[float] = []
    for path in paths:
        stage = Usd.Stage.Open(str(path))
        first, last = stage.GetStartTimeCode(), stage.GetEndTimeCode()
        for time in sorted({first, (2 * first + last) // 3, last}):
            own = errors(sys.argv[1], path, time)
            if max(own, default=0) > TOLERANCE:
                print(f"{path}, frame {time}: {max(own):.2g}  FAILED")
            found += own
    print(f"{len(paths)} stages, {len(found)} meshes, worst error {max(found):.2g} of a diagonal")
    sys.exit(max(found) > TOLERANCE)


if __name__ == "__main__":
    main()

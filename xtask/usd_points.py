"""Where usd-core puts the meshes of a stage: usd_points.py STAGE FRAME.

Prints one line for each visible mesh, and for each instance of one: its path, then the minimum, the
maximum and the area-weighted centroid of its surface in the world.
"""

import sys
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Sdf, Usd, UsdGeom, UsdSkel  # type: ignore[import-not-found]

Array = NDArray[np.float64]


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
    return np.concatenate([corners.min(axis=(0, 1)), corners.max(axis=(0, 1)), centroid])


def bake_skins(stage: Usd.Stage, time: float) -> None:
    """Moves skinned points to where they are at `time`. Baking visits only times with a sample."""
    stage.SetEditTarget(stage.GetSessionLayer())
    for prim in stage.TraverseAll():
        if prim.IsA(UsdSkel.Animation):
            for attribute in prim.GetAttributes():
                if attribute.ValueMightBeTimeVarying():
                    attribute.Set(attribute.Get(time), time)
    UsdSkel.BakeSkinning(stage.Traverse(), Gf.Interval(time, time))


def main() -> None:
    stage, time = Usd.Stage.Open(sys.argv[1]), float(sys.argv[2])
    bake_skins(stage, time)
    for prim, transform in placed(stage.GetPseudoRoot(), np.eye(4), np.eye(4), time):
        figures = measure(UsdGeom.Mesh(prim), transform, time)
        if figures is not None:
            print(prim.GetPath(), *(f"{figure:.9g}" for figure in figures))


if __name__ == "__main__":
    main()

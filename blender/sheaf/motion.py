"""Samples transforms within the shutter. The exporter only has whole frames, which lose easing."""

import math
from collections.abc import Callable

from mathutils import Matrix
from pxr import Gf, Usd, UsdGeom

from .frame import Frame
from .index import Index

# Moves the render's dependency graph to a frame and a subframe.
SetFrame = Callable[[int, float], None]

# Even, so that the middle of the shutter is among the samples.
_STEPS = 4


def sample(frame: Frame, index: Index, camera: Usd.Prim, set_frame: SetFrame) -> None:
    """Places the `camera`, and replaces the transform of each object that moves."""
    if frame.shutter is None:
        matrix = frame.evaluated(frame.camera).matrix_world
        UsdGeom.Xformable(camera).MakeMatrixXform().Set(_to_usd(matrix))
        return
    objects = {prim.GetPath(): own for own, prim in index.transforms.items()}
    moving = [(frame.camera, None, camera)] + [
        (own, objects.get(prim.GetPath().GetParentPath()), prim)
        for own, prim in index.transforms.items()
        if UsdGeom.Xformable(prim).GetTimeSamples()
    ]
    operations = [UsdGeom.Xformable(prim).MakeMatrixXform() for _, _, prim in moving]
    opening, closing = frame.shutter
    try:
        for step in range(_STEPS + 1):
            time = frame.number + opening + (closing - opening) * step / _STEPS
            set_frame(math.floor(time), time % 1)
            for (own, parent, _), operation in zip(moving, operations, strict=True):
                matrix = frame.evaluated(own).matrix_world
                if parent is not None:
                    matrix = frame.evaluated(parent).matrix_world.inverted_safe() @ matrix
                operation.Set(_to_usd(matrix), time)
    finally:
        set_frame(frame.number, 0)


def _to_usd(matrix: Matrix) -> Gf.Matrix4d:
    return Gf.Matrix4d([tuple(column) for column in matrix.col])

"""Objects' visibility, holdouts and subdivision."""

import bpy
import numpy as np
from pxr import UsdGeom

from .frame import Frame
from .index import Index, Piece
from .nodes import Shader
from .toml import Table

_INDIRECT = ("visible_diffuse", "visible_glossy", "visible_transmission", "visible_volume_scatter")
# Sheaf lets a surface with no displacement stray by a tenth of `edge_length`, in far longer edges.
# This share of Blender's edge keeps it about as close to the limit as Blender's mesh is.
_SMOOTH_SHARE = 0.25


def describe(frame: Frame, index: Index, shot: Table) -> None:
    for piece in index.pieces:
        if not piece.is_light:
            table = shot["overrides"].setdefault(piece.path, {})
            table["visibility"] = _visibility(frame, piece)
            table["subdivision"] = _subdivision(frame, piece)


def held_out(frame: Frame, index: Index) -> list[str]:
    """By their own switch, or by that of a collection in the view layer."""
    return index.paths(lambda own: own.is_holdout or own.holdout_get(view_layer=frame.layer))


def _visibility(frame: Frame, piece: Piece) -> Table:
    def is_on(switch: str) -> bool:
        return all(getattr(frame.evaluated(own), switch) for own in piece.owners)

    indirect = [is_on(switch) for switch in _INDIRECT]
    # Sheaf's panel has the first two, which therefore decide.
    is_reflected = any(indirect[:2])
    if any(it != is_reflected for it in indirect):
        fate = "all" if is_reflected else "none"
        frame.warn(f'Object "{piece.owners[0].name}": indirect rays go together, so {fate} see it')
    is_indirect_only = any(own.indirect_only_get(view_layer=frame.layer) for own in piece.owners)
    rays = {
        "camera": is_on("visible_camera") and not is_indirect_only,
        "indirect": is_reflected,
        "shadow": is_on("visible_shadow"),
    }
    return {ray: False for ray, is_seen in rays.items() if not is_seen}


def _subdivision(frame: Frame, piece: Piece) -> Table:
    """The rate of the modifier whose cage `piece` is."""
    mesh, own = UsdGeom.Mesh(piece.prim), frame.evaluated(piece.owners[0])
    if not mesh or mesh.GetSubdivisionSchemeAttr().Get() != "catmullClark":
        return {}
    modifiers = [it for it in own.modifiers if it.type == "SUBSURF" and it.show_render]
    if not modifiers:
        return {}
    modifier, render = modifiers[-1], frame.scene.render
    if modifier.use_adaptive_subdivision:
        if modifier.adaptive_space == "PIXEL":
            return {"pixels": modifier.adaptive_pixel_size}
        return {"edge_length": modifier.adaptive_object_edge_length}
    level = modifier.render_levels
    if render.use_simplify:
        level = min(level, render.simplify_subdivision_render)
    if level == 0:
        return {"scheme": "none"}
    edge = _mean_edge(mesh, frame.number) / 2**level
    share = 1 if _is_displaced(frame, own) else _SMOOTH_SHARE
    return {"edge_length": edge * share} if edge > 0 else {}


def _mean_edge(mesh: UsdGeom.Mesh, time: int) -> float:
    counts = np.array(mesh.GetFaceVertexCountsAttr().Get(time) or [], int)
    if counts.size == 0:
        return 0
    corners = np.array(mesh.GetPointsAttr().Get(time))[mesh.GetFaceVertexIndicesAttr().Get(time)]
    following = np.arange(len(corners)) + 1
    following[np.cumsum(counts) - 1] -= counts
    return float(np.linalg.norm(corners[following] - corners, axis=1).mean())


def _is_displaced(frame: Frame, own: bpy.types.Object) -> bool:
    materials = (slot.material.original for slot in own.material_slots if slot.material)
    return any(Shader(frame, it).root("Displacement") is not None for it in materials)

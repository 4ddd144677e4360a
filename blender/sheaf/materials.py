"""Gives pieces the materials and the media that the export has lost."""

from functools import cache

import bpy
from mathutils import Vector
from pxr import UsdVol

from . import hair, media, surfaces
from .frame import Frame
from .index import Index, Piece
from .nodes import Shader
from .toml import Table

# Cycles' name for what it gives an object with no material.
_DEFAULT = "default_surface"


def describe(frame: Frame, index: Index, shot: Table) -> list[str]:
    """Adds to `shot`, and returns the paths of what has a Holdout shader."""
    held_out = []

    @cache
    def shader(material: bpy.types.Material) -> Shader:
        return Shader(frame, material)

    @cache
    def changes(material: bpy.types.Material) -> Table:
        found: Table = {}
        for key, section, table in (
            ("material", "materials", surfaces.material(shader(material))),
            ("medium", "media", media.medium(shader(material), [])),
        ):
            if table is not None:
                shot[section][material.name] = table
                found[key] = material.name
        return found

    for piece in index.pieces:
        if piece.prim.IsA(UsdVol.Volume):
            _fill(frame, piece, shot)
        elif not piece.is_light:
            parts = _parts(frame, index, piece)
            if not parts:
                shot["materials"][_DEFAULT] = {"type": "open_pbr", "specular_roughness": 0.5}
                shot["overrides"].setdefault(piece.path, {})["material"] = _DEFAULT
            for path, material in parts:
                shot["overrides"].setdefault(path, {}).update(changes(material))
                if "material" not in changes(material) and not index.bindings(piece):
                    shot["materials"][material.name] = surfaces.stand_in(shader(material))
                    shot["overrides"][path]["material"] = material.name
                root = shader(material).root("Surface")
                if root is not None and root.bl_idname == surfaces.HOLDOUT:
                    held_out.append(path)
    return held_out


def _parts(frame: Frame, index: Index, piece: Piece) -> list[tuple[str, bpy.types.Material]]:
    bound = [(path, index.material(prim)) for path, prim in index.bindings(piece)]
    if not bound:
        bound = [(piece.path, hair.particle_material(frame, piece))]
    return [(path, material) for path, material in bound if material is not None]


def _fill(frame: Frame, piece: Piece, shot: Table) -> None:
    """Gives a volume its medium. The exporter binds nothing to one."""
    own = frame.evaluated(piece.owners[0])
    material = _volume_material(own)
    scale = 1.0
    if own.type != "VOLUME" or own.data.render.space == "OBJECT":
        scale /= (own.matrix_world.to_3x3() @ Vector((1, 1, 1)).normalized()).length or 1
    if material is None:
        # Cycles' default is a Principled Volume as it comes.
        table: Table | None = {"colour": 0.5, "density": scale}
    else:
        grids = list(UsdVol.Volume(piece.prim).GetFieldPaths())
        table = media.medium(Shader(frame, material), grids, scale)
    # Its grids and its scale are its own, so its medium is too.
    shot["media"][piece.path] = table or {"density": 0}
    shot["overrides"].setdefault(piece.path, {})["medium"] = piece.path


def _volume_material(own: bpy.types.Object) -> bpy.types.Material | None:
    """That of its geometry, which nodes may have set."""
    geometry = own.evaluated_geometry()
    slots = geometry.volume.materials if geometry.volume else own.data.materials
    return next((material.original for material in slots if material), None)

"""Lamps' switches, light and shadow linking, light groups, and the world."""

import math
from collections.abc import Callable

import bpy
from pxr import UsdLux

from . import media
from .frame import Frame
from .index import Index, Piece
from .nodes import Shader, source, upstream
from .toml import Table

# The nodes behind a world's colour that the exporter carries over.
_WORLD_NODES = {"ShaderNodeTexEnvironment", "ShaderNodeMapping", "ShaderNodeTexCoord"}


def describe(frame: Frame, index: Index, shot: Table) -> None:
    for piece in index.pieces:
        if piece.is_light:
            shot["lights"][piece.path] = _lamp(frame, piece)
        _link(frame, index, piece, shot)
    if frame.scene.world is not None:
        _world(frame, index, shot)
    if not shot["lights"]:
        # Sheaf would give a scene that has no light a white dome.
        shot["lights"]["world"] = {"type": "dome", "intensity": 0}


def groups(frame: Frame, index: Index) -> dict[str, list[str]]:
    """The paths in each of the view layer's light groups."""
    members: dict[str, list[str]] = {group.name: [] for group in frame.layer.lightgroups}
    for piece in index.pieces:
        name = next((own.lightgroup for own in piece.owners if own.lightgroup), "")
        members.get(name, []).append(piece.path)
    if index.dome is not None:
        members.get(frame.scene.world.lightgroup, []).append(str(index.dome.GetPath()))
    return members


def _lamp(frame: Frame, piece: Piece) -> Table:
    own = frame.evaluated(piece.owners[0])
    lamp = own.data
    table: Table = {}
    for key, switch in (("diffuse", "visible_diffuse"), ("specular", "visible_glossy")):
        if not getattr(own, switch):
            table[key] = 0
    if own.visible_camera:
        table["visibility"] = {"camera": True}
    if not lamp.use_shadow:
        table["shadowless"] = "*"

    shader = Shader(frame, lamp.original)
    if lamp.type == "AREA" and lamp.spread < math.pi - 1e-3:
        shader.warn("its spread is ignored")
    if lamp.type == "AREA" and lamp.shape == "ELLIPSE" and lamp.size != lamp.size_y:
        shader.warn("an ellipse becomes a disk")
    root = shader.root("Surface") if lamp.use_nodes else None
    if root is not None and root.bl_idname == "ShaderNodeEmission":
        table["colour"] = shader.colour(root, "Color").tolist()
        table["intensity"] = max(shader.number(root, "Strength"), 0)
    elif root is not None:
        shader.warn("its nodes are ignored")
    return table


def _link(frame: Frame, index: Index, piece: Piece, shot: Table) -> None:
    def unlinked(role: str) -> list[str]:
        collections = (getattr(own.light_linking, role) for own in piece.owners)
        collection = next(filter(None, collections), None)
        if collection is None:
            return []
        is_linked = _membership(collection)
        return [it.path for it in index.pieces if not it.is_light and not is_linked(it.owners)]

    if unlit := unlinked("receiver_collection"):
        shot["modifiers"][piece.path] = {"from": piece.path, "to": unlit, "scale": 0}
    if shadowless := unlinked("blocker_collection"):
        if piece.is_light:
            shot["lights"][piece.path].setdefault("shadowless", shadowless)
        else:
            frame.warn(f'Object "{piece.owners[0].name}": only lamps have shadow linking')


def _membership(collection: bpy.types.Collection) -> Callable[[list[bpy.types.Object]], bool]:
    """Exclusion wins, and a collection that includes nothing starts with everything."""
    states: dict[str, set[bpy.types.Object]] = {"INCLUDE": set(), "EXCLUDE": set()}
    for own, entry in zip(collection.objects, collection.collection_objects, strict=True):
        states[entry.light_linking.link_state].add(own)
    for child, entry in zip(collection.children, collection.collection_children, strict=True):
        states[entry.light_linking.link_state].update(child.all_objects)
    included, excluded = states.values()
    return lambda owners: excluded.isdisjoint(owners) and not (
        included and included.isdisjoint(owners)
    )


def _world(frame: Frame, index: Index, shot: Table) -> None:
    world = frame.scene.world
    shader = Shader(frame, world)
    if (air := media.medium(shader, [])) is not None:
        shot["media"]["/world"] = air
        shot["atmosphere"] = {"medium": "/world"}

    root = shader.root("Surface")
    table: Table = {}
    if root is not None and root.bl_idname != "ShaderNodeBackground":
        shader.warn(f"{root.bl_label} is ignored: only one Background is carried over")
    elif root is not None:
        colour = source(root.inputs["Color"])
        for node in upstream(colour) if colour else ():
            if node.bl_idname not in _WORLD_NODES:
                shader.warn(f"{node.bl_label} is ignored: only an Environment Texture is read")
        strength = max(shader.number(root, "Strength"), 0)
        # The exporter writes the strength of a colour, but not that of an image.
        exported = index.dome and UsdLux.DomeLight(index.dome).GetIntensityAttr().Get(frame.number)
        if exported:
            table["intensity"] = strength / exported
    # These switches are there only while the Cycles add-on is.
    rays = getattr(world, "cycles_visibility", None)
    for key, switch in (("diffuse", "diffuse"), ("specular", "glossy")):
        if not getattr(rays, switch, True):
            table[key] = 0
    if frame.scene.render.film_transparent or not getattr(rays, "camera", True):
        table["visibility"] = {"camera": False}
    if index.dome is not None:
        shot["lights"][str(index.dome.GetPath())] = table

"""Warns of the settings and the objects that reach neither the stage nor the shot file."""

import re

import bpy

from .frame import Frame
from .index import Index

_DRAWN = {"MESH", "CURVE", "SURFACE", "META", "FONT", "CURVES", "POINTCLOUD", "GREASEPENCIL"}
_FILTERS = ("use_solid", "use_sky", "use_strand", "use_volumes")
_PASSES = {"combined", "z", "position", "normal", "uv"}


def report(frame: Frame, index: Index) -> None:
    for message in _of_settings(frame) + _of_objects(frame, index) + _of_materials(frame):
        frame.warn(message)
    for block in frame.depsgraph.ids:
        # The exporter writes such an image in 8 bits, and without encoding it.
        if isinstance(block, bpy.types.Image) and block.source == "GENERATED" and block.is_float:
            frame.warn(f'Image "{block.name}": save it, or its floats may export wrongly')


def _of_settings(frame: Frame) -> list[str]:
    render, layer = frame.scene.render, frame.layer
    space = bpy.data.colorspace.working_space
    ignored = {
        "Freestyle": render.use_freestyle,
        "Stereoscopy": render.use_multiview,
        f"The working space {space}": space != "Linear Rec.709",
        "The view layer's material override": layer.material_override,
        "The view layer's world override": layer.world_override,
        "The view layer's filter": not all(getattr(layer, switch) for switch in _FILTERS),
        "Cryptomatte's depth beyond 6": layer.pass_cryptomatte_depth > 6,
    }
    lacking = [aov.name for aov in layer.aovs] + [
        switch.name
        for switch in layer.bl_rna.properties
        if (name := switch.identifier.removeprefix("use_pass_")) != switch.identifier
        and name not in _PASSES
        and not name.startswith("cryptomatte")
        and getattr(layer, switch.identifier)
    ]
    return [f"{what} is ignored" for what, is_set in ignored.items() if is_set] + [
        f'Sheaf has no pass "{name}"' for name in lacking
    ]


def _of_objects(frame: Frame, index: Index) -> list[str]:
    exported = {own for piece in index.pieces + index.empty for own in piece.owners}
    messages = []
    for evaluated in frame.depsgraph.objects:
        own = evaluated.original
        if own.type not in _DRAWN:
            continue
        cycles = getattr(own, "cycles", None)
        faults = {
            "Blender's USD export leaves it out": own not in exported
            and evaluated.show_instancer_for_render
            and any(evaluated.dimensions),
            "a shadow catcher renders as any other object": own.is_shadow_catcher,
            "its own motion blur switch is ignored": frame.shutter
            and not getattr(cycles, "use_motion_blur", True),
        }
        messages += [f'Object "{own.name}": {what}' for what, is_so in faults.items() if is_so]
    return messages


def _of_materials(frame: Frame) -> list[str]:
    """The exporter makes objects' names unique, but not those of materials."""
    alike: dict[str, list[str]] = {}
    for block in frame.depsgraph.ids:
        if isinstance(block, bpy.types.Material):
            alike.setdefault(re.sub(r"\W", "_", block.name), []).append(f'"{block.name}"')
    return [
        f"Blender's USD export makes one material of {' and '.join(sorted(names))}: rename them"
        for names in alike.values()
        if len(names) > 1
    ]

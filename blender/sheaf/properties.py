"""The add-on's preferences, and its settings in a scene and in a view layer."""

import os
import shutil

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .messages import Failure

_RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"}


class SheafPreferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    program: StringProperty(
        name="Program",
        description="The sheaf program. If empty, the one that SHEAF names, or the one on the PATH",
        subtype="FILE_PATH",
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "program")
        try:
            self.layout.label(text=program(), icon="CHECKMARK", translate=False)
        except Failure as failure:
            self.layout.label(text=str(failure), icon="ERROR", translate=False)


class SheafScene(bpy.types.PropertyGroup):
    samples: IntProperty(
        name="Samples", description="The mean for a pixel", default=64, min=1, max=2**20
    )
    adaptive: BoolProperty(
        name="Adaptive", description="Spend samples where the noise is", default=True
    )
    denoise: BoolProperty(name="Denoise", description="Denoise the last picture", default=True)
    seed: IntProperty(name="Seed", description="The choice of noise", min=0)
    max_depth: IntProperty(
        name="Max Bounces", description="Scattering events at surfaces", default=64, min=0, max=1024
    )
    clamp: FloatProperty(
        name="Clamp", description="The most that one path adds to a sample; 0 for no limit", min=0
    )
    subdivision: EnumProperty(
        name="Subdivision",
        description="What becomes of a Subdivision Surface modifier that is last in its stack",
        items=[
            ("CAGE", "Limit Surface", "Export the cage, which Sheaf dices"),
            ("MESH", "Blender's Mesh", "Export the polygons that the modifier makes"),
        ],
    )
    memory: StringProperty(
        name="Memory", description="The most to use, such as 8G. If empty, it follows the machine"
    )
    shot_file: StringProperty(
        name="Shot File",
        description="A shot file to stack over the one that is exported",
        subtype="FILE_PATH",
        options=_RELATIVE,
    )
    export_folder: StringProperty(
        name="Keep Exports In",
        description="Each render leaves its stage, shot file and picture in a new folder there",
        subtype="DIR_PATH",
        options=_RELATIVE,
    )


def _update_passes(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    for layer in self.id_data.view_layers:
        layer.update_render_passes()


class SheafLayer(bpy.types.PropertyGroup):
    use_pass_classes: BoolProperty(
        name="Path Classes",
        description="Seven passes, by the way that light took, which add up to the picture",
        update=_update_passes,
    )


def program() -> str:
    """The path of the program to run."""
    chosen = bpy.context.preferences.addons[__package__].preferences.program
    name = bpy.path.abspath(chosen) or os.environ.get("SHEAF") or "sheaf"
    found = shutil.which(name)
    if found is None:
        raise Failure(f'There is no program "{name}": choose one in the preferences of Sheaf')
    return os.path.abspath(found)


_CLASSES = (SheafPreferences, SheafScene, SheafLayer)


def register() -> None:
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    bpy.types.Scene.sheaf = PointerProperty(type=SheafScene)
    bpy.types.ViewLayer.sheaf = PointerProperty(type=SheafLayer)


def unregister() -> None:
    del bpy.types.Scene.sheaf, bpy.types.ViewLayer.sheaf
    for kind in _CLASSES:
        bpy.utils.unregister_class(kind)

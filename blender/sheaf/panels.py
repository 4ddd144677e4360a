"""Sheaf's panels, and those of Blender's that apply to it."""

import bpy
from bl_ui.properties_view_layer import (
    ViewLayerCryptomattePanelHelper,
    ViewLayerLightgroupsPanelHelper,
)

from .engine import SheafEngine

_ENGINE = SheafEngine.bl_idname

# Blender marks these as EEVEE's, but they show settings that all engines share.
_SHARED = {
    "DATA_PT_EEVEE_light",
    "DATA_PT_camera_dof",
    "DATA_PT_camera_dof_aperture",
    "EEVEE_MATERIAL_PT_context_material",
    "EEVEE_MATERIAL_PT_displacement",
    "EEVEE_MATERIAL_PT_surface",
    "EEVEE_MATERIAL_PT_volume",
    "EEVEE_WORLD_PT_surface",
    "EEVEE_WORLD_PT_volume",
}
# These are for any engine, but repeat one of those or have no effect.
_UNUSED = {"DATA_PT_light", "DATA_PT_preview", "RENDER_PT_freestyle"}


class _Panel:
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "render"
    layout: bpy.types.UILayout

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.engine == _ENGINE)

    def show(self, owner: bpy.types.bpy_struct, *names: str, heading: str = "") -> None:
        self.layout.use_property_split = True
        column = self.layout.column(heading=heading)
        for name in names:
            column.prop(owner, name)

    def show_light_group(self, owner: bpy.types.ID, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop_search(owner, "lightgroup", context.view_layer, "lightgroups")


class SHEAF_PT_sampling(_Panel, bpy.types.Panel):
    bl_label = "Sampling"

    def draw(self, context: bpy.types.Context) -> None:
        names = ("samples", "adaptive", "denoise", "seed", "max_depth", "clamp")
        self.show(context.scene.sheaf, *names)


class SHEAF_PT_film(_Panel, bpy.types.Panel):
    bl_label = "Film"

    def draw(self, context: bpy.types.Context) -> None:
        render = context.scene.render
        self.show(render, "film_transparent", "use_motion_blur")
        if render.use_motion_blur:
            self.show(render, "motion_blur_shutter", "motion_blur_position")


class SHEAF_PT_export(_Panel, bpy.types.Panel):
    bl_label = "Export"

    def draw(self, context: bpy.types.Context) -> None:
        self.show(context.scene.sheaf, "subdivision", "shot_file", "export_folder")


class SHEAF_PT_performance(_Panel, bpy.types.Panel):
    bl_label = "Performance"

    def draw(self, context: bpy.types.Context) -> None:
        self.show(context.scene.render, "threads_mode", "threads")
        self.show(context.scene.sheaf, "memory")


class SHEAF_PT_passes(_Panel, bpy.types.Panel):
    bl_label = "Passes"
    bl_context = "view_layer"

    def draw(self, context: bpy.types.Context) -> None:
        data = ("use_pass_z", "use_pass_position", "use_pass_normal", "use_pass_uv")
        self.show(context.view_layer, *data, heading="Data")
        self.show(context.view_layer.sheaf, "use_pass_classes", heading="Light")
        self.show(context.view_layer, "samples")


class SHEAF_PT_cryptomatte(ViewLayerCryptomattePanelHelper, bpy.types.Panel):
    bl_parent_id = "SHEAF_PT_passes"
    COMPAT_ENGINES = frozenset({_ENGINE})


class SHEAF_PT_light_groups(ViewLayerLightgroupsPanelHelper, bpy.types.Panel):
    bl_parent_id = "SHEAF_PT_passes"
    COMPAT_ENGINES = frozenset({_ENGINE})


class SHEAF_PT_object(_Panel, bpy.types.Panel):
    bl_label = "Sheaf"
    bl_context = "object"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.engine == _ENGINE and context.object is not None

    def draw(self, context: bpy.types.Context) -> None:
        rays = ("visible_camera", "visible_diffuse", "visible_glossy")
        self.show(context.object, *rays, heading="Ray Visibility")
        if context.object.type == "LIGHT":
            self.show(context.object.data, "use_shadow")
        else:
            self.show(context.object, "visible_shadow", "is_holdout")
        self.show_light_group(context.object, context)


class SHEAF_PT_world(_Panel, bpy.types.Panel):
    bl_label = "Sheaf"
    bl_context = "world"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.engine == _ENGINE and context.scene.world is not None

    def draw(self, context: bpy.types.Context) -> None:
        self.show_light_group(context.scene.world, context)


_CLASSES = (
    SHEAF_PT_sampling,
    SHEAF_PT_film,
    SHEAF_PT_export,
    SHEAF_PT_performance,
    SHEAF_PT_passes,
    SHEAF_PT_cryptomatte,
    SHEAF_PT_light_groups,
    SHEAF_PT_object,
    SHEAF_PT_world,
)


def _standard() -> list[bpy.types.Panel]:
    return [
        panel
        for panel in bpy.types.Panel.__subclasses__()
        if panel.__name__ in _SHARED
        or ("BLENDER_RENDER" in getattr(panel, "COMPAT_ENGINES", ()))
        and panel.__name__ not in _UNUSED
    ]


def register() -> None:
    for panel in _CLASSES:
        bpy.utils.register_class(panel)
    for panel in _standard():
        panel.COMPAT_ENGINES.add(_ENGINE)


def unregister() -> None:
    for panel in _standard():
        panel.COMPAT_ENGINES.discard(_ENGINE)
    for panel in reversed(_CLASSES):
        bpy.utils.unregister_class(panel)

"""Writes a frame's stage with Blender's exporter, and then adds what only a stage can say."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import bpy
from pxr import Sdf, Usd

from . import camera, curves, hair, motion, surfaces
from .frame import Frame
from .index import Index
from .messages import Failure


def write(frame: Frame, path: Path) -> None:
    """Calls an operator, so it needs the main thread."""
    is_caged = frame.scene.sheaf.subdivision == "CAGE"
    reports = io.StringIO()
    with (
        _frame_range(frame),
        bpy.context.temp_override(scene=frame.scene, view_layer=frame.layer),
        redirect_stdout(reports),
    ):
        try:
            bpy.ops.wm.usd_export(
                filepath=str(path),
                export_animation=frame.shutter is not None,
                export_subdivision="BEST_MATCH" if is_caged else "TESSELLATE",
                export_textures_mode="NEW" if _has_unsaved_images(frame) else "KEEP",
                relative_paths=False,
                generate_materialx_network=True,
                use_instancing=True,
                export_hair=True,
                export_cameras=False,
                # Meshes then come as Blender has deformed them.
                export_armatures=False,
                export_shapekeys=False,
                # These two leave Blender's names on the prims.
                export_custom_properties=True,
                author_blender_name=True,
            )
        except RuntimeError as error:
            raise Failure(f"Blender's USD export failed: {error}") from error
    for line in reports.getvalue().splitlines():
        if line.startswith("Warning: "):
            frame.warn(f"Blender's USD export: {line.removeprefix('Warning: ')}")


def complete(frame: Frame, path: Path, set_frame: motion.SetFrame) -> Index:
    """Adds to the stage that `write` has left at `path`."""
    layer = Sdf.Layer.FindOrOpen(str(path))
    curves.cut_cycles(frame, layer)
    stage = Usd.Stage.Open(layer)
    index = Index(frame, stage)
    motion.sample(frame, index, camera.add(frame, stage), set_frame)
    curves.to_meshes(frame, index)
    index.set_aside_empty()
    hair.complete_particles(frame, index)
    surfaces.use_previews(frame, index)
    stage.Save()
    return index


@contextmanager
def _frame_range(frame: Frame) -> Iterator[None]:
    """The exporter has no range of its own: it takes the scene's."""
    scene = frame.scene
    before = scene.frame_start, scene.frame_end
    if frame.shutter is None:
        yield
        return
    try:
        scene.frame_start, scene.frame_end = frame.range()
        yield
    finally:
        scene.frame_start, scene.frame_end = before


def _has_unsaved_images(frame: Frame) -> bool:
    """Whether an image is only in Blender's memory. Otherwise no texture needs to be copied."""
    return any(
        image.packed_files or image.is_dirty or image.source == "GENERATED"
        for image in frame.depsgraph.ids
        if isinstance(image, bpy.types.Image)
    )

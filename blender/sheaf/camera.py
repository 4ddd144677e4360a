"""The camera. Blender's exporter leaves out one that is orthographic or hidden, so it is ours."""

import math

from pxr import Gf, Usd, UsdGeom, UsdRender

from .frame import Frame
from .messages import Failure
from .toml import Table

PATH = "/sheaf/camera"
# USD's lenses and apertures are in tenths of a unit.
_TENTHS = 10


def add(frame: Frame, stage: Usd.Stage) -> Usd.Prim:
    """Adds it to `stage`, as yet without a transform."""
    if frame.camera.type != "CAMERA":
        raise Failure(f'"{frame.camera.name}" is not a camera')
    lens = frame.evaluated(frame.camera).data
    if lens.type not in ("PERSP", "ORTHO"):
        raise Failure(f'Camera "{frame.camera.name}": only perspective and orthographic ones work')
    camera = UsdGeom.Camera.Define(stage, PATH)
    # These corners allow for the sensor's fit, the shift and the shape of the pixels.
    top_right, _, bottom_left, _ = lens.view_frame(scene=frame.scene)
    if lens.type == "ORTHO":
        camera.CreateProjectionAttr("orthographic")
        scale = _TENTHS
    else:
        focal_length = lens.lens / 1000 * _TENTHS
        camera.CreateFocalLengthAttr(focal_length)
        scale = focal_length / -top_right.z
    size, centre = (top_right - bottom_left) * scale, (top_right + bottom_left) * scale / 2
    camera.CreateHorizontalApertureAttr(size.x)
    camera.CreateVerticalApertureAttr(size.y)
    camera.CreateHorizontalApertureOffsetAttr(centre.x)
    camera.CreateVerticalApertureOffsetAttr(centre.y)
    camera.CreateClippingRangeAttr((lens.clip_start, lens.clip_end))

    settings = UsdRender.Settings.Define(stage, "/sheaf/settings")
    settings.CreateCameraRel().AddTarget(PATH)
    settings.CreateResolutionAttr(Gf.Vec2i(*frame.resolution))
    settings.CreateAspectRatioConformPolicyAttr("adjustPixelAspectRatio")
    return camera.GetPrim()


def describe(frame: Frame) -> Table:
    """The shot's `[camera]`, which has its depth of field."""
    camera = frame.evaluated(frame.camera)
    lens, dof = camera.data, camera.data.dof
    if not dof.use_dof:
        return {}
    distance = dof.focus_distance
    if target := dof.focus_object:
        place = target.matrix_world
        if target.pose and dof.focus_subtarget in target.pose.bones:
            place = place @ target.pose.bones[dof.focus_subtarget].matrix
        axis = camera.matrix_world.col[2].xyz.normalized()
        distance = abs(axis.dot(place.translation - camera.matrix_world.translation))
    focal_length = 1 if lens.type == "ORTHO" else lens.lens / 1000
    table: Table = {
        "lens_radius": focal_length / (2 * max(dof.aperture_fstop, 1e-5)),
        "focus_distance": max(distance, 1e-5),
        "squeeze": dof.aperture_ratio,
    }
    if dof.aperture_blades >= 3:
        table |= {
            "blades": dof.aperture_blades,
            "blade_rotation": math.degrees(dof.aperture_rotation),
        }
    return table

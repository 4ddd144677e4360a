"""Hair shaders, which export as nothing, and particle hair, which exports without a width."""

import math

import bpy
import numpy as np
from pxr import UsdGeom, Vt

from .frame import Frame
from .index import Index, Piece, blender_name
from .nodes import Shader
from .toml import Table

NODES = ("ShaderNodeBsdfHairPrincipled", "ShaderNodeBsdfHair")


def material(shader: Shader, node: bpy.types.Node) -> Table:
    """The shot's material for one of `NODES`."""
    if node.bl_idname == "ShaderNodeBsdfHair":
        shader.warn("a Hair BSDF becomes Sheaf's hair, of the same colour")
        return {"type": "hair", "colour": shader.colour(node, "Color").tolist()}
    if node.model != "CHIANG":
        shader.warn("Huang's hair model becomes Chiang's")
        radial, coat = 0.3, 0.0
    else:
        radial, coat = shader.number(node, "Radial Roughness"), shader.number(node, "Coat")

    def varied(value: float, name: str) -> float | str:
        spread = shader.number(node, name)
        return f"{value:f} * (1 + {spread:f} * (2 * $strandRandom - 1))" if spread else value

    roughness = shader.number(node, "Roughness")
    table: Table = {
        "type": "hair",
        "roughness": varied(roughness, "Random Roughness"),
        "azimuthal_roughness": varied(radial, "Random Roughness"),
        "primary_roughness": varied(roughness * (1 - coat), "Random Roughness"),
        "ior": shader.number(node, "IOR"),
        "cuticle_angle": math.degrees(shader.number(node, "Offset")),
    }
    if node.parametrization == "COLOR":
        table["colour"] = shader.colour(node, "Color").tolist()
    elif node.parametrization == "MELANIN":
        table["colour"] = shader.colour(node, "Tint").tolist()
        table["melanin"] = varied(shader.number(node, "Melanin"), "Random Color")
        table["redness"] = shader.number(node, "Melanin Redness")
    else:
        # Chiang et al. 2016, equation 9, solved for the colour.
        fit = np.polyval([0.245, 5.574, -10.73, 2.532, -0.215, 5.969], radial)
        absorption = shader.colour(node, "Absorption Coefficient")
        table["colour"] = np.exp(-np.sqrt(absorption) * fit).tolist()
    return table


def particle_settings(frame: Frame, piece: Piece) -> bpy.types.ParticleSettings | None:
    """Those that `piece` grows by, if it is particle hair."""
    if piece.prim.IsA(UsdGeom.BasisCurves):
        for system in frame.evaluated(piece.owners[0]).particle_systems:
            if system.settings.name == blender_name(piece.prim, "data"):
                return system.settings
    return None


def complete_particles(frame: Frame, index: Index) -> None:
    """Gives particle hair the widths that Cycles would."""
    for piece in index.pieces:
        if (settings := particle_settings(frame, piece)) is None:
            continue
        prim = piece.prim
        if prim.IsInstanceProxy():
            spec = prim.GetPrimStack()[0]
            prim = index.stage.GetPrimAtPath(spec.path)
        curves = UsdGeom.BasisCurves(prim)
        counts = np.array(curves.GetCurveVertexCountsAttr().Get(frame.number) or [], int)
        steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        along = steps / np.repeat(np.maximum(counts - 1, 1), counts)
        shape = min(settings.shape, 0.999)
        taper = (1 - along) ** (1 + shape if shape < 0 else 1 / (1 - shape))
        # Blender calls these radii, but they are diameters.
        widths = settings.tip_radius + taper * (settings.root_radius - settings.tip_radius)
        if settings.use_close_tip:
            widths[along == 1] = 0
        widths = (widths * settings.radius_scale).astype(np.float32)
        curves.CreateWidthsAttr(Vt.FloatArray.FromNumpy(widths))
        curves.SetWidthsInterpolation("vertex")

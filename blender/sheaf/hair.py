"""Hair shaders, which export as nothing, and particle hair, which exports without a width."""

import math

import bpy
import numpy as np
from pxr import Usd, UsdGeom, UsdShade, Vt

from .frame import Frame
from .index import Index, Piece, blender_name
from .nodes import Colour, Shader
from .toml import Table

NODES = ("ShaderNodeBsdfHairPrincipled", "ShaderNodeBsdfHair")
# What Cycles' two melanins absorb. Sheaf's own absorb less, so it is given the colour.
_BROWN, _RED = np.array([0.506, 0.841, 1.653]), np.array([0.343, 0.733, 1.924])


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
    # Chiang et al. 2016, equation 9: absorption is the square of a colour's logarithm over this.
    fit = np.polyval([0.245, 5.574, -10.73, 2.532, -0.215, 5.969], radial)
    if node.parametrization == "COLOR":
        table["colour"] = np.minimum(shader.colour(node, "Color"), 1).tolist()
    elif node.parametrization == "MELANIN":
        redness = min(max(shader.number(node, "Melanin Redness"), 0), 1)
        pigment = _vector((1 - redness) * _BROWN + redness * _RED)
        tint = _vector((np.log(shader.colour(node, "Tint").clip(1e-6, 1)) / fit) ** 2)
        melanin = varied(shader.number(node, "Melanin"), "Random Color")
        absorption = f"{tint} - log(clamp(1 - {melanin}, 0.0001, 1)) * {pigment}"
        table["colour"] = f"exp(-sqrt({absorption}) * {fit:f})"
    else:
        table["colour"] = np.exp(
            -np.sqrt(shader.colour(node, "Absorption Coefficient")) * fit
        ).tolist()
    return table


def _vector(colour: Colour) -> str:
    return f"[{', '.join(f'{it:f}' for it in colour)}]"


def _particle_settings(frame: Frame, piece: Piece) -> bpy.types.ParticleSettings | None:
    """Those that `piece` grows by, if it is particle hair."""
    if piece.prim.IsA(UsdGeom.BasisCurves):
        for system in frame.evaluated(piece.owners[0]).particle_systems:
            if system.settings.name == blender_name(piece.prim, "data"):
                return system.settings
    return None


def particle_material(frame: Frame, piece: Piece) -> bpy.types.Material | None:
    """That of `piece`, if it is particle hair."""
    settings, slots = _particle_settings(frame, piece), piece.owners[0].material_slots
    return slots[min(settings.material, len(slots)) - 1].material if settings and slots else None


def complete_particles(frame: Frame, index: Index) -> None:
    """Gives particle hair the widths and the material that Cycles would."""
    for piece in index.pieces:
        if (settings := _particle_settings(frame, piece)) is None:
            continue
        curves = UsdGeom.BasisCurves(index.source(piece))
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
        if material := particle_material(frame, piece):
            _bind(index, curves.GetPrim(), material)


def _bind(index: Index, prim: Usd.Prim, material: bpy.types.Material) -> None:
    scope = index.stage.GetDefaultPrim().GetChild("_materials")
    for exported in scope.GetChildren() if scope else ():
        if index.material(exported) == material:
            UsdShade.MaterialBindingAPI.Apply(prim).Bind(UsdShade.Material(exported))

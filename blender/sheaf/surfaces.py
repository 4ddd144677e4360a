"""Surface shaders that Sheaf cannot read from the stage.

Only a Principled BSDF exports as OpenPBR. The other nodes become graphs of BSDFs, or nothing.
"""

import math

import bpy
import numpy as np
from pxr import Sdf, Usd, UsdShade

from . import hair
from .frame import Frame
from .index import Index
from .nodes import Shader
from .toml import Table

HOLDOUT = "ShaderNodeHoldout"
_PRINCIPLED = "ShaderNodeBsdfPrincipled"


def material(shader: Shader) -> Table | None:
    """The shot's material in place of the exported one, if it needs one and can have one."""
    node = shader.root("Surface")
    if node is None:
        is_clear = shader.root("Volume") is not None
        return {"colour": 0, "opacity": 0} if is_clear else {"colour": 0}
    if node.bl_idname in hair.NODES:
        return hair.material(shader, node)
    return _simple(shader, node)


def stand_in(shader: Shader) -> Table:
    """For a material that is not exported, because only particle hair has it."""
    node = shader.root("Surface")
    if node is None or node.bl_idname != _PRINCIPLED:
        shader.warn("on particle hair alone, it is grey")
        return {"type": "diffuse"}
    shader.warn("on particle hair alone, it keeps only its colour, metal and roughness")
    return {
        "type": "open_pbr",
        "base_color": np.minimum(shader.colour(node, "Base Color"), 1).tolist(),
        "base_metalness": shader.number(node, "Metallic"),
        "specular_roughness": shader.number(node, "Roughness"),
    }


def _simple(shader: Shader, node: bpy.types.Node) -> Table | None:
    def colour(most: float = 1) -> list[float]:
        return [min(float(it), most) for it in shader.colour(node, "Color")]

    match node.bl_idname:
        case "ShaderNodeEmission":
            return {
                "colour": 0,
                "emission": colour(math.inf),
                "emission_intensity": max(shader.number(node, "Strength"), 0),
                "two_sided": True,
            }
        case "ShaderNodeBsdfDiffuse" if not _is_textured(node):
            return {"colour": colour()}
        case "ShaderNodeBsdfAnisotropic":
            roughness = shader.number(node, "Roughness")
            return {"type": "metal", "colour": colour(), "roughness": roughness}
        case "ShaderNodeBsdfMetallic" if node.fresnel_type == "F82":
            base = np.minimum(shader.colour(node, "Base Color"), 1).tolist()
            return {"type": "metal", "colour": base, "roughness": shader.number(node, "Roughness")}
        case "ShaderNodeBsdfGlass":
            roughness, ior = shader.number(node, "Roughness"), shader.number(node, "IOR")
            return {"type": "glass", "colour": colour(), "roughness": roughness, "ior": ior}
        case "ShaderNodeBsdfTransparent":
            if min(colour()) < 1:
                shader.warn("a Transparent BSDF's colour becomes a grey")
            return {"colour": 0, "opacity": 1 - sum(colour()) / 3}
        case "ShaderNodeHoldout":
            return {"colour": 0}
    return None


def _is_textured(node: bpy.types.Node) -> bool:
    return any(socket.is_linked for socket in node.inputs)


def use_previews(frame: Frame, index: Index) -> None:
    """Leaves each material that is no Principled BSDF with only a UsdPreviewSurface."""
    prims = Usd.PrimRange(index.stage.GetPseudoRoot(), Usd.PrimAllPrimsPredicate)
    for prim in [it for it in prims if it.IsA(UsdShade.Material)]:
        # Those in prototypes refer to one of the others.
        if prim.HasAuthoredReferences() or (own := index.material(prim)) is None:
            continue
        shader = Shader(frame, own)
        node = shader.root("Surface")
        if node is not None and node.bl_idname == _PRINCIPLED:
            continue
        prim.RemoveProperty("outputs:mtlx:surface")
        if node is not None and material(shader) is None:
            shader.warn(f"{node.bl_label} is approximated by Blender's UsdPreviewSurface")
        else:
            # The shot replaces it. Without a surface, Sheaf would first warn that it is lost.
            # `Define` would also define the `over` that may hide a prototype above it.
            spec = Sdf.PrimSpec(prim.GetPrimStack()[0], "sheaf_blank", Sdf.SpecifierDef, "Shader")
            blank = UsdShade.Shader(index.stage.GetPrimAtPath(spec.path))
            blank.CreateIdAttr("UsdPreviewSurface")
            surface = blank.CreateOutput("surface", Sdf.ValueTypeNames.Token)
            UsdShade.Material(prim).CreateSurfaceOutput().ConnectToSource(surface)

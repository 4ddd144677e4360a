"""Surface shaders that Sheaf cannot read from the stage.

Only a Principled BSDF exports as OpenPBR. The other nodes become graphs of BSDFs, or nothing.
"""

import bpy
from pxr import Usd

from . import hair
from .frame import Frame
from .index import Index
from .nodes import Shader
from .toml import Table

HOLDOUT = "ShaderNodeHoldout"


def material(shader: Shader) -> Table | None:
    """The shot's material in place of the exported one, if it needs one and can have one."""
    node = shader.root("Surface")
    if node is None:
        is_clear = shader.root("Volume") is not None
        return {"colour": 0, "opacity": 0} if is_clear else {"colour": 0}
    if node.bl_idname in hair.NODES:
        return hair.material(shader, node)
    return _simple(shader, node)


def _simple(shader: Shader, node: bpy.types.Node) -> Table | None:
    def colour(most: float = 1) -> list[float]:
        return [min(float(it), most) for it in shader.colour(node, "Color")]

    match node.bl_idname:
        case "ShaderNodeEmission":
            return {
                "colour": 0,
                "emission": colour(float("inf")),
                "emission_intensity": max(shader.number(node, "Strength"), 0),
                "two_sided": True,
            }
        case "ShaderNodeBsdfDiffuse" if not _is_textured(node):
            return {"colour": colour()}
        case "ShaderNodeBsdfAnisotropic":
            roughness = shader.number(node, "Roughness")
            return {"type": "metal", "colour": colour(), "roughness": roughness}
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


def prefer_previews(frame: Frame, index: Index) -> None:
    """Leaves a textured Diffuse BSDF, or a mix of shaders, with only its UsdPreviewSurface."""
    for prim in Usd.PrimRange(index.stage.GetPseudoRoot(), Usd.PrimAllPrimsPredicate):
        if prim.GetTypeName() != "Material" or (own := index.material(prim)) is None:
            continue
        shader = Shader(frame, own)
        node = shader.root("Surface")
        if node is not None and node.bl_idname == "ShaderNodeBsdfPrincipled":
            continue
        prim.RemoveProperty("outputs:mtlx:surface")
        if node is not None and material(shader) is None:
            shader.warn(f"{node.bl_label} is approximated by Blender's UsdPreviewSurface")

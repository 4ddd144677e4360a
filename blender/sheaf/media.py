"""Volume shaders, which the export loses, as the rates that Cycles gives them."""

import math
from dataclasses import dataclass, field

import bpy
import numpy as np

from .nodes import Colour, Shader, source
from .toml import Table

# Cycles' radiance for each unit of length at 1000 K, where Sheaf's is 1: the Stefan-Boltzmann
# constant, times 1000^4 and a millionth, over pi.
_BLACKBODY = 5.670373e-8 * 1e6 / math.pi


def _black() -> Colour:
    return np.zeros(3)


@dataclass
class _Medium:
    """The sum of some volume nodes."""

    shader: Shader
    grids: list[str]
    absorption: Colour = field(default_factory=_black)
    scattering: Colour = field(default_factory=_black)
    emission: Colour = field(default_factory=_black)
    # Each node's anisotropy, times its mean scattering.
    forwards: float = 0
    others: Table = field(default_factory=dict)

    def add(self, node: bpy.types.Node | None, weight: float) -> None:
        if node is None:
            return
        number, colour = self.shader.number, self.shader.colour
        match node.bl_idname:
            case "ShaderNodeAddShader":
                for socket in node.inputs:
                    self.add(source(socket), weight)
            case "ShaderNodeMixShader":
                share = min(max(number(node, node.inputs[0].name), 0), 1)
                self.add(source(node.inputs[1]), weight * (1 - share))
                self.add(source(node.inputs[2]), weight * share)
            case "ShaderNodeVolumeAbsorption":
                clear = colour(node, "Color")
                self.absorption += weight * self._density(node) * np.maximum(1 - clear, 0)
            case "ShaderNodeVolumeScatter":
                self._scatter(node, weight * self._density(node) * colour(node, "Color"))
            case "ShaderNodeVolumeCoefficients":
                self.absorption += weight * colour(node, "Absorption Coefficients")
                self._scatter(node, weight * colour(node, "Scatter Coefficients"))
                self.emission += weight * colour(node, "Emission Coefficients")
            case "ShaderNodeEmission":
                self.emission += weight * number(node, "Strength") * colour(node, "Color")
            case "ShaderNodeVolumePrincipled":
                self._add_principled(node, weight)
            case _:
                self.shader.warn(f"{node.bl_label} is left out of the volume")

    def _add_principled(self, node: bpy.types.Node, weight: float) -> None:
        number, colour = self.shader.number, self.shader.colour
        density, albedo = weight * self._density(node), colour(node, "Color")
        clear = np.sqrt(colour(node, "Absorption Color"))
        self.absorption += density * np.maximum(1 - albedo, 0) * np.maximum(1 - clear, 0)
        self._scatter(node, density * albedo)
        self.emission += weight * number(node, "Emission Strength") * colour(node, "Emission Color")
        self._use_grid("density_grid", node.inputs["Density Attribute"].default_value)
        if node.inputs["Color Attribute"].default_value in self.grids:
            self.shader.warn("the volume's Color Attribute is ignored")
        if (heat := number(node, "Blackbody Intensity")) > 0:
            if self.emission.any():
                self.shader.warn("the volume's emission takes the colour of its black body")
            self.emission += weight * heat * _BLACKBODY * colour(node, "Blackbody Tint")
            self.others["temperature"] = number(node, "Temperature")
            self._use_grid("temperature_grid", node.inputs["Temperature Attribute"].default_value)

    def _scatter(self, node: bpy.types.Node, rate: Colour) -> None:
        self.scattering += rate
        if getattr(node, "phase", "HENYEY_GREENSTEIN") == "HENYEY_GREENSTEIN":
            self.forwards += self.shader.number(node, "Anisotropy") * rate.mean()
        else:
            self.shader.warn("only the Henyey-Greenstein phase function works: scattering is even")

    def _density(self, node: bpy.types.Node) -> float:
        """What multiplies the density grid. The input may be a grid, or one times a number."""
        factor, socket = 1.0, node.inputs["Density"]
        product = source(socket)
        if product and product.bl_idname == "ShaderNodeMath" and product.operation == "MULTIPLY":
            constant, socket = sorted(product.inputs[:2], key=lambda it: it.is_linked)
            factor = math.nan if constant.is_linked else constant.default_value
        if socket.is_linked and not math.isnan(factor):
            link = socket.links[0]
            is_info = link.from_node.bl_idname == "ShaderNodeVolumeInfo"
            named = getattr(link.from_node, "attribute_name", "")
            if self._use_grid("density_grid", link.from_socket.name.lower() if is_info else named):
                return max(factor, 0)
        return max(self.shader.number(node, "Density"), 0)

    def _use_grid(self, key: str, name: str) -> bool:
        if name in self.grids:
            self.others[key] = name
        return name in self.grids


def medium(shader: Shader, grids: list[str], scale: float = 1) -> Table | None:
    """The shot's medium, if `shader` has a volume. `scale` multiplies all of its rates."""
    if (root := shader.root("Volume")) is None:
        return None
    total = _Medium(shader, grids)
    total.add(root, scale)
    table: Table = {
        "absorption": total.absorption.tolist(),
        "scattering": total.scattering.tolist(),
    }
    if total.forwards:
        table["anisotropy"] = float(np.clip(total.forwards / total.scattering.mean(), -0.99, 0.99))
    if total.emission.any():
        table["emission"] = total.emission.tolist()
    return table | total.others

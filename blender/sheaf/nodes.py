"""Reads the shader nodes that the export loses."""

from collections.abc import Iterator

import bpy
import numpy as np
import numpy.typing as npt

from .frame import Frame

Colour = npt.NDArray[np.float64]


class Shader:
    """The nodes of a material, a world or a light, with groups opened and constants folded."""

    def __init__(self, frame: Frame, owner: bpy.types.ID):
        self._frame = frame
        self._label = f'{type(owner).__name__} "{owner.name}"'
        # The nodes live only as long as this does.
        self._inlined = frame.evaluated(owner).inline_shader_nodes() if owner.node_tree else None
        self._output = self._inlined and self._inlined.node_tree.get_output_node("CYCLES")

    def root(self, output: str) -> bpy.types.Node | None:
        """The node that gives the `Surface`, the `Volume` or the `Displacement`."""
        return source(self._output.inputs[output]) if self._output else None

    def warn(self, message: str) -> None:
        self._frame.warn(f"{self._label}: {message}")

    def number(self, node: bpy.types.Node, name: str) -> float:
        return float(self._constant(node, name).default_value)

    def colour(self, node: bpy.types.Node, name: str) -> Colour:
        return np.array([max(it, 0) for it in self._constant(node, name).default_value[:3]], float)

    def _constant(self, node: bpy.types.Node, name: str) -> bpy.types.NodeSocket:
        socket = node.inputs[name]
        if socket.is_linked:
            self.warn(f"the nodes linked to {name} of {node.bl_label} are ignored")
        return socket


def source(socket: bpy.types.NodeSocket) -> bpy.types.Node | None:
    """The node that is linked to an input."""
    return socket.links[0].from_node if socket.is_linked else None


def upstream(node: bpy.types.Node) -> Iterator[bpy.types.Node]:
    """`node`, and all that it depends on."""
    pending, seen = [node], {node}
    while pending:
        node = pending.pop()
        yield node
        new = set(filter(None, map(source, node.inputs))) - seen
        seen |= new
        pending += new

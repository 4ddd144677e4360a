"""What is being rendered: one moment of one view layer."""

import math

import bpy
import numpy as np

from .messages import Warn

# When the shutter opens, in lengths of itself from the frame.
_OPENING = {"START": 0.0, "CENTER": -0.5, "END": -1.0}


class Frame:
    def __init__(self, depsgraph: bpy.types.Depsgraph, camera: bpy.types.Object, warn: Warn):
        self.depsgraph = depsgraph
        self.scene = depsgraph.scene
        self.layer = depsgraph.view_layer
        self.camera = (camera or self.scene.camera).original
        self.warn = warn
        self.number: int = self.scene.frame_current
        render = self.scene.render
        self.resolution: list[int] = [
            max(side * render.resolution_percentage // 100, 1)
            for side in (render.resolution_x, render.resolution_y)
        ]
        self.shutter = self._shutter()

    def evaluated(self, block: bpy.types.ID) -> bpy.types.ID:
        """`block` with its animation and its modifiers."""
        return block.evaluated_get(self.depsgraph)

    def _shutter(self) -> tuple[float, float] | None:
        """Its opening and closing, in frames from this one; `None` if the frame is sharp."""
        render = self.scene.render
        length = render.motion_blur_shutter
        if not (render.use_motion_blur and self.layer.use_motion_blur and length > 0):
            return None
        if self.number < 0:
            self.warn("Frames before 0 have no motion blur")
            return None
        opening = _OPENING[render.motion_blur_position] * length
        return opening, opening + length

    def range(self) -> tuple[int, int]:
        """The whole frames around the shutter. Blender cannot export one that is before 0."""
        opening, closing = self.shutter or (0, 0)
        return max(self.number + math.floor(opening), 0), self.number + math.ceil(closing)

    def crop(self) -> list[int]:
        """The render region, in pixels from the top left."""
        render, (width, height) = self.scene.render, self.resolution
        if not render.use_border:
            return [0, 0, width, height]
        shares = [getattr(render, f"border_{it}") for it in ("min_x", "min_y", "max_x", "max_y")]
        # Blender truncates a product of 32-bit floats.
        pixels = np.array(shares, np.float32) * np.array(self.resolution * 2, np.float32)
        left, bottom, right, top = map(int, pixels)
        return [left, height - top, right, height - bottom]

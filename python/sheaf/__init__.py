"""Sheaf, a production path tracer.

scene = sheaf.Scene("shot.usd")
scene.set("lights.key.exposure", 1)
pixels = scene.render(spp=64).picture
"""

from ._native import VERSION, Error
from ._result import Result, SceneWarning
from ._scene import Scene

__all__ = ["Error", "Result", "Scene", "SceneWarning"]
__version__ = VERSION

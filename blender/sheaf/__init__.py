"""Sheaf as a render engine of Blender's.

A frame goes through `export` (USD), `shot` (what that loses), `process` (Sheaf) and `passes`.

Invariant: the user's scene is as it was afterwards, and whatever is left out gets a warning.
"""

import bpy

# As a Python module, Blender keeps its USD and OpenImageIO off the path until it is asked.
bpy.utils.expose_bundled_modules()

from . import engine, main_thread, panels, properties  # noqa: E402

_MODULES = (properties, main_thread, engine, panels)


def register() -> None:
    for module in _MODULES:
        module.register()


def unregister() -> None:
    for module in reversed(_MODULES):
        module.unregister()

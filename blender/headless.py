"""Installs and drives the add-on with Blender as a Python module, for `compare.py` and the tests.

Set `BLENDER_USER_RESOURCES` before importing this, or the add-on goes in the user's own Blender.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
import numpy.typing as npt

bpy.utils.expose_bundled_modules()

import OpenImageIO  # noqa: E402

MODULE = "bl_ext.user_default.sheaf"

Pixels = npt.NDArray[np.float32]


def install(folder: Path) -> None:
    """Builds the zip in `folder` as the manual says, and installs that."""
    archive = folder / "sheaf-blender.zip"
    source = Path(__file__).resolve().parent / "sheaf"
    subprocess.run([sys.executable, "-m", "zipfile", "-c", archive, source], check=True)
    bpy.ops.extensions.package_install_files(
        filepath=str(archive), repo="user_default", enable_on_install=True
    )


@dataclass
class Result:
    """A multilayer EXR of Blender's, with its rows from the top."""

    # By `LAYER.PASS`, and then by letter.
    passes: dict[str, dict[str, Pixels]]
    header: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> "Result":
        file, result, part = OpenImageIO.ImageInput.open(str(path)), cls({}, {}), 0
        while file.seek_subimage(part, 0):
            header, pixels = file.spec(), file.read_image("float")
            result.header |= {it.name: str(it.value) for it in header.extra_attribs}
            for at, channel in enumerate(header.channelnames):
                name, _, letter = channel.rpartition(".")
                result.passes.setdefault(name, {})[letter.upper()] = pixels[..., at]
            part += 1
        file.close()
        return result

    def get(self, name: str = "Combined", letters: str = "RGB", layer: str = "ViewLayer") -> Pixels:
        return np.stack([self.passes[f"{layer}.{name}"][letter] for letter in letters], -1)

    def luminance(self) -> float:
        return float(self.get().mean((0, 1), dtype=float) @ (0.2126, 0.7152, 0.0722))

    def coverage(self, kind: str = "Object", layer: str = "ViewLayer") -> dict[str, float]:
        """How many pixels each name of a Cryptomatte covers."""
        name = f"{layer}.Crypto{kind}"
        key = next(key for key, text in self.header.items() if text == name and key[-5:] == "/name")
        manifest = json.loads(self.header[key.removesuffix("name") + "manifest"])
        layers = [self.get(f"Crypto{kind}{number:02}", "RGBA", layer) for number in range(3)]
        ids, shares = np.concatenate(layers, -1).reshape(-1, 2).T
        covered = {
            own: float(shares[ids.view(np.uint32) == int(digits, 16)].sum())
            for own, digits in manifest.items()
        }
        return {own: pixels for own, pixels in covered.items() if pixels > 0}


def use_multilayer(scene: bpy.types.Scene) -> None:
    settings = scene.render.image_settings
    settings.media_type, settings.color_depth = "MULTI_LAYER_IMAGE", "32"


def render(engine: str, path: Path) -> Result:
    """Renders the current frame, and keeps all its passes at `path`."""
    scene = bpy.context.scene
    scene.render.engine = engine
    bpy.ops.render.render()
    use_multilayer(scene)
    bpy.data.images["Render Result"].save_render(str(path))
    return Result.read(path)

"""Asks Sheaf for the passes that a view layer wants, and hands them to Blender."""

import json
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
import numpy.typing as npt
import OpenImageIO

from . import cryptomatte
from .frame import Frame
from .index import Index
from .messages import Failure
from .toml import Table

Pixels = npt.NDArray[np.float32]

_CLASSES = (
    "light_source",
    "direct_diffuse",
    "indirect_diffuse",
    "direct_specular",
    "indirect_specular",
    "caustic",
    "volumetric",
)
_CRYPTOMATTES = ("Object", "Material", "Asset")
# Each has two ranks.
_CRYPTOMATTE_LAYERS = 3
# The shot's passes, each of which has a file of its name: the picture, and its holes.
PICTURE = "blender"
_HOLES = "holes"


@dataclass(frozen=True)
class Pass:
    name: str
    letters: str
    socket: str
    # The entry of `outputs.layers` that gives it, and the names of its channels in Sheaf's file.
    output: str = ""
    channels: tuple[str, ...] = ()


def _layer(name: str, letters: str) -> tuple[str, ...]:
    return tuple(f"{name}.{letter}" for letter in letters)


def _category(number: int) -> str:
    """A light group's own name may be one that a category cannot have."""
    return f"group{number}"


_COMBINED = Pass("Combined", "RGBA", "COLOR")
_DATA = {
    "use_pass_z": Pass("Depth", "Z", "VALUE", "depth", _layer("depth", "Z")),
    "use_pass_position": Pass("Position", "XYZ", "VECTOR", "position", _layer("position", "XYZ")),
    "use_pass_normal": Pass("Normal", "XYZ", "VECTOR", "normal", _layer("normal", "XYZ")),
    "use_pass_uv": Pass("UV", "UVA", "VECTOR", "uv", (*_layer("uv", "UV"), "A")),
}


def wanted(layer: bpy.types.ViewLayer) -> list[Pass]:
    passes = [_COMBINED] + [it for switch, it in _DATA.items() if getattr(layer, switch)]
    for name in _CLASSES if layer.sheaf.use_pass_classes else ():
        title = name.replace("_", " ").title()
        passes.append(Pass(title, "RGB", "COLOR", "classes", _layer(name, "RGB")))
    for number, group in enumerate(layer.lightgroups):
        channels = _layer(_category(number), "RGB")
        passes.append(Pass(f"Combined_{group.name}", "RGB", "COLOR", "categories", channels))
    count = min((layer.pass_cryptomatte_depth + 1) // 2, _CRYPTOMATTE_LAYERS)
    for kind in _cryptomattes(layer):
        names = (f"Crypto{kind}{number:02}" for number in range(count))
        passes += [Pass(name, "rgba", "COLOR", "cryptomatte") for name in names]
    return passes


def _cryptomattes(layer: bpy.types.ViewLayer) -> list[str]:
    return [it for it in _CRYPTOMATTES if getattr(layer, f"use_pass_cryptomatte_{it.lower()}")]


def describe(frame: Frame, groups: dict[str, list[str]], held_out: list[str], shot: Table) -> None:
    layers = sorted({it.output for it in wanted(frame.layer) if it.output})
    shot["outputs"] = {"layers": layers, "multipart": False}
    shot["categories"] = {_category(at): paths for at, paths in enumerate(groups.values())}
    if held_out and not frame.scene.render.film_transparent:
        # Sheaf's alpha does not tell a holdout from the sky, which on this film is opaque.
        shot["passes"][_HOLES] = {"only": held_out, "max_depth": 0, "layers": []}
    shot["passes"][PICTURE] = {"enabled": True}
    if held_out:
        shot["passes"][PICTURE]["holdout"] = held_out


def flags(shot: Table, folder: Path) -> list[str]:
    """Those of `sheaf render` that have it write the passes of `shot` in `folder`."""
    return ["--pass", ",".join(shot["passes"]), "-o", str(_file(folder, "<pass>"))]


def _file(folder: Path, shot_pass: str) -> Path:
    return folder / f"{shot_pass}.exr"


class _Image:
    """Sheaf's file, with its rows from the bottom, as Blender's are."""

    def __init__(self, folder: Path, shot_pass: str):
        file = OpenImageIO.ImageInput.open(str(_file(folder, shot_pass)))
        if file is None:
            raise Failure(f"Sheaf's picture cannot be read: {OpenImageIO.geterror()}")
        try:
            self.header = OpenImageIO.ImageSpec(file.spec())
            pixels = file.read_image("float")
            if pixels is None:
                raise Failure(f"Sheaf's picture cannot be read: {file.geterror()}")
        finally:
            file.close()
        self._pixels: Pixels = pixels[::-1]

    def channels(self, names: tuple[str, ...]) -> Pixels:
        for name in names:
            if name not in self.header.channelnames:
                raise Failure(
                    f"Sheaf's picture has no {name}: does the shot file change [outputs]?"
                )
        return self._pixels[..., [self.header.channelnames.index(name) for name in names]]


def preview(engine: bpy.types.RenderEngine, frame: Frame, folder: Path) -> None:
    """Shows the picture so far, if there is one. It has no other passes yet."""
    if _file(folder, PICTURE).exists():
        _write(engine, frame, {_COMBINED.name: _combined(frame, _Image(folder, PICTURE), folder)})


def deliver(engine: bpy.types.RenderEngine, frame: Frame, index: Index, folder: Path) -> None:
    image = _Image(folder, PICTURE)
    passes = {it.name: image.channels(it.channels) for it in wanted(frame.layer) if it.channels}
    passes[_COMBINED.name] = _combined(frame, image, folder)
    for kind in _cryptomattes(frame.layer):
        ranks, names = _cryptomatte(image, kind, index)
        for number in range(_CRYPTOMATTE_LAYERS):
            pair = ranks[:, :, 2 * number : 2 * number + 2]
            passes[f"Crypto{kind}{number:02}"] = pair.reshape(*pair.shape[:2], 4)
        for field, text in cryptomatte.metadata(f"{frame.layer.name}.Crypto{kind}", names).items():
            engine.get_result().stamp_data_add_field(field, text)
    _write(engine, frame, passes)


def _combined(frame: Frame, image: _Image, folder: Path) -> Pixels:
    pixels = image.channels(("R", "G", "B", "A"))
    if not frame.scene.render.film_transparent:
        has_holes = _file(folder, _HOLES).exists()
        pixels[..., 3:] = 1 - _Image(folder, _HOLES).channels(("A",)) if has_holes else 1
    return pixels


def _cryptomatte(image: _Image, kind: str, index: Index) -> tuple[cryptomatte.Ranks, set[str]]:
    # Blender's asset is an object's outermost parent, so that follows from the objects.
    own = "CryptoMaterial" if kind == "Material" else "CryptoObject"
    layers = (_layer(f"{own}{number:02}", "rgba") for number in range(_CRYPTOMATTE_LAYERS))
    pixels = np.concatenate([image.channels(layer) for layer in layers], -1)
    manifest = json.loads(image.header.getattribute(f"{cryptomatte.key(own)}/manifest"))
    name = cryptomatte.naming(kind, index)
    names = {int(digits, 16): name(path) for path, digits in manifest.items()}
    ranks = pixels.reshape(*pixels.shape[:2], -1, 2)
    return cryptomatte.renamed(ranks, names), set(names.values())


def _write(engine: bpy.types.RenderEngine, frame: Frame, passes: dict[str, Pixels]) -> None:
    left, top, right, bottom = frame.crop()
    size = right - left, bottom - top
    if passes[_COMBINED.name].shape[1::-1] != size:
        raise Failure("Sheaf's picture is not of Blender's size: does the shot file change that?")
    result = engine.begin_result(0, 0, *size, layer=frame.layer.name, view=engine.active_view_get())
    try:
        for target in result.layers[0].passes:
            if target.name in passes:
                target.rect.foreach_set(passes[target.name].ravel())
    finally:
        engine.end_result(result)

"""Turns Sheaf's Cryptomattes, which name prims, into Blender's, which name objects and materials.

Blender's Cryptomatte node hashes the names that it is given, so each id has to be that of the name.
"""

import json
import struct
from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from .index import Index

# The id and the coverage of each rank of each pixel.
Ranks = npt.NDArray[np.float32]

_WORD = 0xFFFFFFFF


def name_id(name: str) -> int:
    """MurmurHash3 (32 bits, seed 0), moved off the bits of subnormals, infinities and NaNs."""

    def rotated(word: int, by: int) -> int:
        return (word << by | (word & _WORD) >> 32 - by) & _WORD

    def scrambled(word: int) -> int:
        return rotated(word * 0xCC9E2D51, 15) * 0x1B873593 & _WORD

    data, state = name.encode(), 0
    whole = len(data) // 4 * 4
    for (word,) in struct.iter_unpack("<I", data[:whole]):
        state = rotated(state ^ scrambled(word), 13) * 5 + 0xE6546B64 & _WORD
    state ^= scrambled(int.from_bytes(data[whole:], "little")) ^ len(data)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state = (state ^ state >> shift) * factor & _WORD
    return state ^ 1 << 23 if state >> 23 & 255 in (0, 255) else state


def metadata(layer: str, names: set[str]) -> dict[str, str]:
    """What a header says of the Cryptomatte called `layer`."""
    fields = {
        "name": layer,
        "hash": "MurmurHash3_32",
        "conversion": "uint32_to_float32",
        "manifest": json.dumps(
            {it: f"{name_id(it):08x}" for it in sorted(names)}, ensure_ascii=False
        ),
    }
    return {f"{key(layer)}/{field}": text for field, text in fields.items()}


def key(layer: str) -> str:
    return f"cryptomatte/{name_id(layer) >> 4:07x}"


def naming(kind: str, index: Index) -> Callable[[str], str]:
    """From Sheaf's name of an `Object`, a `Material` or an `Asset` to Cycles' name for it."""

    def of_material(path: str) -> str:
        if path.startswith("/") and (material := index.material_at(path)):
            return str(material.name)
        return path

    def of_object(path: str) -> str:
        owners = index.owners_at(path)
        return str(owners[0].name) if owners else path

    def of_asset(path: str) -> str:
        owners = index.owners_at(path)
        if not owners:
            return path
        own = owners[0]
        while own.parent is not None:
            own = own.parent
        return str(own.name)

    return {"Object": of_object, "Material": of_material, "Asset": of_asset}[kind]


def renamed(ranks: Ranks, names: dict[int, str]) -> Ranks:
    """Gives each id that of its new name, and joins the ranks which then have the same."""
    old, places = np.unique(ranks[..., 0].view(np.uint32), return_inverse=True)
    new = np.array([name_id(names[it]) if it in names else 0 for it in old.tolist()], np.uint32)
    ids, coverage = new[places].reshape(ranks.shape[:-1]), ranks[..., 1].copy()
    for later in range(1, ids.shape[-1]):
        for earlier in range(later):
            is_same = ids[..., later] == ids[..., earlier]
            coverage[..., earlier] += np.where(is_same, coverage[..., later], 0)
            coverage[..., later][is_same] = 0
    ids[coverage == 0] = 0
    order = np.argsort(-coverage, axis=-1, kind="stable")[..., None]
    return np.take_along_axis(np.stack([ids.view(np.float32), coverage], -1), order, -2)

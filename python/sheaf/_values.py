"""Python's values, as a shot file has them."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Path: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = (
    bool | float | Path | np.generic | NDArray[Any] | Sequence["Value"] | Mapping[str, "Value"]
)


def toml(value: Value) -> str:
    """The text of a value, on one line."""
    if isinstance(value, np.ndarray | np.generic):
        return toml(value.tolist())
    if isinstance(value, str | os.PathLike):
        # TOML's strings are JSON's, but that DEL must be escaped too.
        return json.dumps(os.fspath(value), ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, bool | int | float):
        return repr(value).lower()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{toml(key)} = {toml(own)}" for key, own in value.items()) + "}"
    if isinstance(value, Sequence):
        return "[" + ", ".join(map(toml, value)) + "]"
    raise TypeError(f"a shot file has no value like {value!r}")

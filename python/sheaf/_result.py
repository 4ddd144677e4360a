"""What a render gives."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Job
from ._values import Path


class SceneWarning(UserWarning):
    """Something in a scene was ignored, approximated or repaired."""


class Result:
    """A finished render. It keeps the scene's memory for as long as it lasts."""

    layers: dict[str, NDArray[np.float32]]
    """Each layer by its name in an EXR, with the shape (rows from the top, columns, channels)."""
    channels: dict[str, list[str]]
    """The names of the channels of each."""
    statistics: dict[str, Any]
    """What `sheaf render --stats` writes."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.layers, self.channels = {}, {}
        for name, channels, (width, height), floats in job.layers():
            self.layers[name] = np.frombuffer(floats, np.float32).reshape(height, width, -1)
            self.channels[name] = channels
        self.statistics = json.loads(job.statistics())

    @property
    def picture(self) -> NDArray[np.float32]:
        """The layer `rgba`: linear and premultiplied."""
        return self.layers["rgba"]

    def write(self, path: Path) -> None:
        """Writes an `.exr` with all its layers, or a `.png` through the view."""
        self._job.write(path)

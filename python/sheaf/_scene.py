"""A scene's files, and the changes that a program makes to them."""

import pathlib
import shutil
import tempfile
import uuid
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._mesh import write_ply
from ._native import Job, describe
from ._result import Result, SceneWarning
from ._values import Path, Value, toml

_CHOICES = ["frame", "camera", "pass_name", "spp", "resolution", "denoise"]


def _is_refusal(answer: object) -> bool:
    return isinstance(answer, bool | np.bool_) and not answer


class Scene:
    """Any files that `sheaf render` takes, the later overriding the earlier; or none.

    They are read at once, with any `overrides` that this takes, so that a fault raises `Error`
    here; and again for each render.
    """

    cameras: list[str]
    """The names that `render` can choose among."""
    frames: tuple[float, float] | None
    """The first and the last frame, if its files give them."""

    def __init__(self, *files: Path, overrides: Mapping[str, Value] | None = None) -> None:
        self._folder = pathlib.Path(tempfile.mkdtemp(prefix="sheaf-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._files = [pathlib.Path(file).absolute() for file in files]
        if not files:
            self._files.append(self._folder / "scene.toml")
            self._files[0].touch()
        self._overrides = {key: toml(value) for key, value in (overrides or {}).items()}
        self._meshes: dict[str, pathlib.Path] = {}
        self.cameras, self.frames = describe(self._request()) if files else ([], None)

    def set(self, key: str, value: Value) -> None:
        """Sets any dotted key of a shot file, as `--set` does. A dict is a table.

        A key that is unknown, or a value out of range, raises `Error` in `render`.
        """
        text = toml(value)
        self._overrides.pop(key, None)
        self._overrides[key] = text

    def unset(self, key: str) -> None:
        """Takes back what `set` has said of a key. It raises `KeyError` if that is nothing."""
        del self._overrides[key]

    def add_mesh(
        self,
        name: str,
        points: ArrayLike,
        faces: ArrayLike,
        *,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        **keys: Value,
    ) -> None:
        """Adds an object, or replaces the one that was added under this name.

        Each row of `faces` has the indices of a polygon's points, counter-clockwise. `normals` and
        `uvs` have a row for each point. The arrays are copied. `keys` are those of a shot file's
        object, such as `material`, `translate` or `subdivision`.
        """
        path = self._folder / f"{uuid.uuid4()}.ply"
        write_ply(path, points, faces, normals, uvs)
        self.set(f"objects.{toml(name)}", {**keys, "file": path})
        if name in self._meshes:
            self._meshes[name].unlink()
        self._meshes[name] = path

    def render(
        self,
        *,
        spp: int | None = None,
        resolution: tuple[int, int] | None = None,
        frame: float | None = None,
        camera: str | None = None,
        pass_name: str | None = None,
        denoise: bool | None = None,
        outputs: Sequence[str] | str = (),
        progress: Callable[[float], bool | None] | None = None,
    ) -> Result:
        """Renders it. The arguments are the command line's flags, and hold for this render alone.

        `progress` is called on this thread, some twenty times a second, with the share that is
        done. If it returns False, the render ends with its next whole picture. Ctrl-C, or an
        exception there, ends it at once. Each thing that is ignored gives a `SceneWarning`.
        """
        choices = dict(zip(_CHOICES, [frame, camera, pass_name, spp, resolution, denoise]))
        names = outputs.split(",") if isinstance(outputs, str) else outputs
        layers = [f"outputs.layers={toml(names)}"] if outputs else []
        job, tell = Job(self._request(*layers) | choices), progress or (lambda _: None)
        job.run(lambda share: _is_refusal(tell(share)))
        result = Result(job)
        tell(1.0)
        for warning in job.warnings():
            warnings.warn(warning, SceneWarning, stacklevel=2)
        return result

    def _request(self, *more: str) -> dict[str, object]:
        overrides = [f"{key}={text}" for key, text in self._overrides.items()]
        own = {"files": self._files, "overrides": [*overrides, *more]}
        return {**dict.fromkeys(_CHOICES), **own}

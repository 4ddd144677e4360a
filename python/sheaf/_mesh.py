"""Arrays as a binary PLY file, which Sheaf can page like any other mesh."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike


def write_ply(
    path: Path,
    points: ArrayLike,
    faces: ArrayLike,
    normals: ArrayLike | None,
    uvs: ArrayLike | None,
) -> None:
    """Raises ValueError unless the arrays make a mesh."""
    given = [("points", points, "x y z"), ("normals", normals, "nx ny nz"), ("uvs", uvs, "u v")]
    count, columns, names = len(np.atleast_1d(points)), [], []
    for name, values, letters in given:
        if values is None:
            continue
        column, shape = np.asarray(values, dtype="<f4"), (count, len(letters.split()))
        if column.shape != shape:
            raise ValueError(f"{name} have the shape {column.shape}, and not {shape}")
        if not np.isfinite(column).all():
            raise ValueError(f"{name} are not all finite")
        columns.append(column)
        names += letters.split()

    corners = np.asarray(faces)
    if corners.ndim != 2 or not 3 <= corners.shape[1] <= 255 or len(corners) == 0:
        raise ValueError(f"faces have the shape {corners.shape}, and not (faces, 3 to 255)")
    if corners.dtype.kind not in "iu" or corners.min() < 0 or corners.max() >= count:
        raise ValueError(f"faces must be whole numbers from 0 to {count - 1}")
    rows = np.empty(len(corners), [("sides", "u1"), ("corners", "<u4", corners.shape[1:])])
    rows["sides"], rows["corners"] = corners.shape[1], corners

    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {count}",
        *(f"property float {name}" for name in names),
        f"element face {len(rows)}",
        "property list uchar uint vertex_indices",
        "end_header\n",
    ]
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        np.hstack(columns).tofile(file)
        rows.tofile(file)

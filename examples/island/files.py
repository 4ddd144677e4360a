"""Uncompressed files, which are quick to write. An image's first row is its bottom one."""

import struct
from pathlib import Path

import numpy as np

from fields import Bytes, Floats, Integers


def write_ply(path: Path, vertices: Floats, faces: Integers) -> None:
    """A vertex is x, y and z, and may go on with u and v."""
    header = [
        "ply\nformat binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property float {name}" for name in "xyzuv"[: vertices.shape[1]]),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices\nend_header\n",
    ]
    records = np.empty(len(faces), dtype=[("size", "u1"), ("corners", "<i4", faces.shape[1])])
    records["size"], records["corners"] = faces.shape[1], faces
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        vertices.astype("<f4").tofile(file)
        records.tofile(file)


def tga_texels(colours: Floats) -> Bytes:
    """Linear colours as sRGB bytes, with blue first."""
    linear = np.clip(colours[..., ::-1], 0, 1)
    encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(encoded * 255 + 0.5, dtype=np.uint8)


def write_tga(path: Path, texels: Bytes) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<2xB9xHHBx", 2, texels.shape[1], texels.shape[0], 24))
        file.write(texels.tobytes())


def write_pfm(path: Path, image: Floats) -> None:
    with path.open("wb") as file:
        kind = "Pf" if image.ndim == 2 else "PF"
        file.write(f"{kind}\n{image.shape[1]} {image.shape[0]}\n-1\n".encode())
        image.astype("<f4").tofile(file)

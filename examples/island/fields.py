"""Square grids of numbers. Rows run along z and columns along x, and values lie at cell centres."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Random = np.random.Generator
Colour = tuple[float, float, float]


def floats(values: object) -> Floats:
    return np.asarray(values, dtype=np.float32)


def centres(side: int, extent: float) -> Floats:
    """Where the cells of a grid lie, if it is `extent` wide and centred on 0."""
    return floats((np.arange(side) + 0.5) / side * extent - extent / 2)


def noise(random: Random, side: int, longest: float, roughness: float = 1.0) -> Floats:
    """Fractal noise that tiles, with a deviation of 1 and waves of up to `longest` cells."""
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)) * longest
    gain = floats(frequency**2 / (1 + frequency**2) ** (2.5 - roughness / 2))
    white = np.fft.rfft2(random.standard_normal((side, side), dtype=np.float32))
    field = np.fft.irfft2(white * gain, (side, side))
    return floats(field / field.std())


def spline(field: Floats, rows: Floats, columns: Floats) -> Floats:
    """The uniform cubic B-spline over `field`, which repeats, at fractional rows and columns.

    A value depends on nothing but its own place, so pieces that share an edge agree on it.
    """
    for axis, places in enumerate((rows, columns)):
        cell = np.floor(places).astype(np.int64)
        t = np.expand_dims(places - np.floor(places), 1 - axis)
        s = 1 - t
        weights = (s * s * s, 4 - 3 * t * t * (1 + s), 4 - 3 * s * s * (1 + t), t * t * t)
        taps = (field.take((cell + tap) % field.shape[axis], axis) for tap in range(-1, 3))
        field = floats(sum(tap * (weight / 6) for tap, weight in zip(taps, weights)))
    return field


def resize(field: Floats, side: int) -> Floats:
    places = centres(side, len(field)) + np.float32(len(field) / 2 - 0.5)
    return spline(field, places, places)


def blocks(field: Floats, side: int) -> Floats:
    """`field` as `side` by `side` blocks, whose cells lie along axes 1 and 3."""
    return field.reshape(side, len(field) // side, side, -1)


def step(values: object, start: float, end: float) -> Floats:
    """Rises smoothly from 0 at `start` to 1 at `end`."""
    t = np.clip((floats(values) - start) / (end - start), 0, 1)
    return floats(t * t * (3 - 2 * t))


def mix(under: Floats | Colour, over: Floats | Colour, amount: object) -> Floats:
    """Blends colours, or images of them."""
    return floats(floats(under) + (floats(over) - floats(under)) * floats(amount)[..., None])


def quads(kept: Mask) -> tuple[Mask, Integers]:
    """The corners that the `kept` cells use, and each cell's four among them, facing up."""
    used = np.zeros((kept.shape[0] + 1, kept.shape[1] + 1), dtype=np.bool_)
    corners = (np.s_[:-1, :-1], np.s_[1:, :-1], np.s_[1:, 1:], np.s_[:-1, 1:])
    for corner in corners:
        used[corner] |= kept
    number = used.cumsum().reshape(used.shape) - 1
    return used, np.stack([number[corner][kept] for corner in corners], axis=1)


def halves(faces: Integers) -> Integers:
    """Two triangles for each quad."""
    return faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)

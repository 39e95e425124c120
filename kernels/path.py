"""Composing a session's actions. A path is one array: a lawful track and a raw one, laid out alike."""

from math import sqrt

import numpy as np

from turnkeel.kernels.jit import Array

LAWFUL, RAW = 0, 1
A_PATH = 0
"""The product of the induced actions, in the basis of the axes: 3×3, by rows."""
D_STAB = 9
D_FULL = 10
"""How far the span has moved under the product of the full 5×5 actions."""
PEAK_D_STAB = 11
PEAK = 12
"""The most that either distance has been."""
EXCURSION = 13
"""The most that any one axis has moved under the product of the full actions."""
_BLOCK = 14
_IMAGES = 23
_WIDTH = 38

LIMIT = 1e12
"""A track that gets this far stays where it is, so that boosts cannot carry it to infinity."""


def new_path(axes: int) -> Array:
    path = np.zeros((2, _WIDTH))
    for start in (A_PATH, _BLOCK, _IMAGES):
        path[:, start : start + 4 * axes : 4] = 1.0
    return path


def _apply(matrix: Array, stride: int, size: int, axes: int, old: Array, new: Array, at: int) -> float:
    """Set ``new[at:]`` to ``matrix @ old[at:]``, and return its distance from the identity's first columns."""
    moved = 0.0
    for i in range(size):
        for j in range(axes):
            entry = 0.0
            for k in range(size):
                entry += matrix[stride * i + k] * old[at + 3 * k + j]
            new[at + 3 * i + j] = entry
            moved += (entry - (i == j)) * (entry - (i == j))
    return sqrt(moved)


def compose(path: Array, induced: Array, action: Array, coords: Array, lawful: bool, out: Array) -> None:
    """Write into ``out`` the path after one more turn, which the lawful track takes only if it is ``lawful``.

    Only the span's columns of the full product are kept. They are all that is read, and the other two grow without
    bound under dilations that leave the span alone.
    """
    axes = len(coords)
    for track in range(2):
        old, new = path[track], out[track]
        for i in range(_WIDTH):
            new[i] = old[i]
        if (track == LAWFUL and not lawful) or old[PEAK] > LIMIT:
            continue
        _apply(induced, 3, axes, axes, old, new, A_PATH)
        new[D_STAB] = _apply(action, 5, axes, axes, old, new, _BLOCK)
        new[D_FULL] = _apply(action, 5, 5, axes, old, new, _IMAGES)
        new[PEAK_D_STAB] = max(old[PEAK_D_STAB], new[D_STAB])
        new[PEAK] = max(old[PEAK], new[D_STAB], new[D_FULL])
        for axis in range(axes):
            moved = 0.0
            for i in range(5):
                entry = 0.0
                for j in range(axes):
                    entry += (new[_IMAGES + 3 * i + j] - (i == j)) * coords[axis][j]
                moved += entry * entry
            new[EXCURSION] = max(new[EXCURSION], sqrt(moved))

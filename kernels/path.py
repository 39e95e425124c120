"""Where each number lies in a session's path, which is a lawful track and a raw one, laid out alike."""

from typing import TypeAlias

from turnkeel.kernels.jit import Floats

Tracks: TypeAlias = tuple[Floats, Floats]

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
BLOCK = 14
"""The product of the actions within the span: 3×3, by rows."""
IMAGES = 23
"""The span's columns of the product of the full actions: 5×3, by rows. The other two are never read, and would grow
without bound under dilations that leave the span alone."""
WIDTH = 38

LIMIT = 1e12
"""A track that gets this far stays where it is, so that boosts cannot carry it to infinity."""


def new_path(axes: int) -> Tracks:
    ones = {start + 4 * axis for start in (A_PATH, BLOCK, IMAGES) for axis in range(axes)}
    track = tuple(float(place in ones) for place in range(WIDTH))
    return track, track

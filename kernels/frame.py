"""A frame of one to three axes, and the fused measurement of a versor against it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from turnkeel.kernels import generated, path
from turnkeel.kernels.algebra import operand
from turnkeel.kernels.jit import Array, Kernel, compiled
from turnkeel.kernels.layout import A_RAW, ACTION, WIDTH

_STANDARD = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
_COMPOSE = Kernel(path.compose)


def _dot(a: Sequence[float], b: Sequence[float]) -> float:
    return math.fsum(x * y for x, y in zip(a, b, strict=True))


def _rejection(vector: Sequence[float], basis: Sequence[Sequence[float]]) -> list[float]:
    rest = list(vector)
    for unit in (*basis, *basis):  # A second pass removes what rounding left of a nearly parallel vector.
        along = _dot(rest, unit)
        rest = [x - along * y for x, y in zip(rest, unit, strict=True)]
    return rest


def _parts(axes: Sequence[Sequence[float]]) -> Array:
    """An orthonormal basis by columns, the axes in it, and the inverse of that. LAPACK's bits vary by machine."""
    basis: list[list[float]] = []
    for i in range(3):
        choices = [axes[i]] if i < len(axes) else _STANDARD
        rest = max((_rejection(choice, basis) for choice in choices), key=lambda vector: _dot(vector, vector))
        length = math.sqrt(_dot(rest, rest))
        basis.append([x / length for x in rest])
    parts = np.zeros((3, 3, 3))
    parts[0] = np.transpose(basis)
    coords, inverse = parts[1], parts[2]
    for j, axis in enumerate(axes):
        coords[: j + 1, j] = [_dot(unit, axis) for unit in basis[: j + 1]]
        for i in range(j, -1, -1):
            inverse[i, j] = ((i == j) - _dot(coords[i].tolist(), inverse[:, j].tolist())) / coords[i, i]
    return parts


class Frame:
    """``axes`` are independent unit vectors in e1, e2 and e3."""

    def __init__(self, axes: Sequence[Sequence[float]]) -> None:
        parts = _parts(axes)
        self.span = parts[0, :, : len(axes)]
        """An orthonormal basis of the axes' span, by columns."""
        self._coords = parts[1].T[: len(axes)].copy()
        self._axes = self._coords.tolist()
        standard = [list(axis) for axis in axes] == _STANDARD
        name = "measure_standard" if standard else f"measure_{len(axes)}"
        self._given = () if standard else (parts,)
        self._one, self._batch = Kernel(getattr(generated, name)), getattr(generated, f"{name}_batch")
        self.still = self.measure(np.eye(32)[0]).tobytes()
        """The row of a turn that moves nothing."""
        self.start = path.new_path(len(axes))
        """The path before any turn. Nothing changes a path in place, so all share it."""

    def measure(self, versor: ArrayLike) -> Array:
        """The row of numbers that ``layout`` describes, or one row for each versor of a batch."""
        value = operand(versor)
        if value.ndim == 1:
            row = np.empty(WIDTH)
            self._one.run(*self._given, value, row)
            return row
        rows = np.empty((len(value), WIDTH))
        compiled(self._batch)(*self._given, value, rows)
        return rows

    def outside(self, row: Sequence[float]) -> float:
        """The share of the images' energy that lies outside the span, from the action and not from the channels."""
        rows = [row[ACTION + 5 * i : ACTION + 5 * i + 3] for i in range(5)]
        energy = [sum((a * x + b * y + c * z) ** 2 for x, y, z in self._axes) for a, b, c in rows]
        return sum(energy[len(self._axes) :]) / sum(energy)

    def compose(self, before: Array, row: Array, *, lawful: bool) -> Array:
        """``before``, followed by the turn that was measured as ``row``. Most turns are the identity, and leave it."""
        if row.tobytes() == self.still:
            return before
        after = np.empty(before.shape)
        _COMPOSE.run(before, row[A_RAW:], row[ACTION:], self._coords, lawful, after)
        return after

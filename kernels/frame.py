"""A frame of one to three axes, and the fused measurement of a versor against it."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from turnkeel.kernels import generated, layout, path
from turnkeel.kernels.floats import ONE, packed
from turnkeel.kernels.jit import Floats, Kernel, compiled
from turnkeel.kernels.layout import ACTION

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from turnkeel.kernels.algebra import Array

_STANDARD = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]


def _dot(a: Sequence[float], b: Sequence[float]) -> float:
    return math.fsum(x * y for x, y in zip(a, b, strict=True))


def _rejection(vector: Sequence[float], basis: Sequence[Sequence[float]]) -> list[float]:
    rest = list(vector)
    for unit in (*basis, *basis):  # A second pass removes what rounding left of a nearly parallel vector.
        along = _dot(rest, unit)
        rest = [x - along * y for x, y in zip(rest, unit, strict=True)]
    return rest


def _parts(axes: Sequence[Sequence[float]]) -> list[list[list[float]]]:
    """An orthonormal basis by columns, the axes in it, and the inverse of that. LAPACK's bits vary by machine."""
    basis: list[list[float]] = []
    for i in range(3):
        choices = [axes[i]] if i < len(axes) else _STANDARD
        rest = max((_rejection(choice, basis) for choice in choices), key=lambda vector: _dot(vector, vector))
        length = math.sqrt(_dot(rest, rest))
        basis.append([x / length for x in rest])
    coords, inverse = ([[0.0] * 3 for _ in range(3)] for _ in range(2))
    for j, axis in enumerate(axes):
        for i in range(j + 1):
            coords[i][j] = _dot(basis[i], axis)
        for i in range(j, -1, -1):
            inverse[i][j] = ((i == j) - _dot(coords[i], [line[j] for line in inverse])) / coords[i][i]
    return [[list(line) for line in zip(*basis, strict=True)], coords, inverse]


class Frame:
    """``axes`` are independent unit vectors in e1, e2 and e3."""

    def __init__(self, axes: Sequence[Sequence[float]]) -> None:
        parts = _parts(axes)
        self._axes = tuple(zip(*parts[1], strict=True))[: len(axes)]
        standard = [list(axis) for axis in axes] == _STANDARD
        self._name = "measure_standard" if standard else f"measure_{len(axes)}"
        self._given = () if standard else (parts,)
        self._measure = Kernel(getattr(generated, self._name), layout.WIDTH)
        self._advance = Kernel(getattr(generated, f"advance_{len(axes)}"), path.WIDTH)
        self._still = self.measure(ONE)
        self.still = packed(self._still)
        """The row of a turn that moves nothing."""
        self.start = path.new_path(len(axes))
        """The path before any turn."""

    def measure(self, versor: Iterable[float]) -> Floats:
        """The row of numbers that ``layout`` describes."""
        values = tuple(map(float, versor))
        if len(values) != 32:
            raise ValueError(f"expected 32 coefficients, got {len(values)}")
        return self._measure(*self._given, values)

    def measure_batch(self, versors: "ArrayLike") -> "Array":
        """One row for each versor, with the bits that ``measure`` gives."""
        import numpy as np

        from turnkeel.kernels import algebra, lanes

        values = algebra.operand(versors).reshape(-1, 32)
        rows = np.empty((len(values), layout.WIDTH))
        compiled(getattr(lanes, self._name))(*map(np.array, self._given), values, rows)
        return rows

    def outside(self, row: Sequence[float]) -> float:
        """The share of the images' energy that lies outside the span, from the action and not from the channels."""
        rows = [row[ACTION + 5 * i : ACTION + 5 * i + 3] for i in range(5)]
        energy = [sum((a * x + b * y + c * z) ** 2 for x, y, z in self._axes) for a, b, c in rows]
        return sum(energy[len(self._axes) :]) / sum(energy)

    def compose(self, before: path.Tracks, row: Floats, *, lawful: bool) -> path.Tracks:
        """``before``, followed by the turn that was measured as ``row``. The lawful track takes it only if it is."""
        if row == self._still and packed(row) == self.still:
            return before
        kept, raw = before
        after = self._after(raw, row)
        if lawful:
            kept = after if kept == raw else self._after(kept, row)
        return kept, after

    def _after(self, track: Floats, row: Floats) -> Floats:
        return track if track[path.PEAK] > path.LIMIT else self._advance(track, row, self._axes)

"""Writes ``generated.py`` and ``lanes.py`` from the algebra: ``python -m turnkeel.kernels.generate``."""

import re
from collections.abc import Iterable
from pathlib import Path

from turnkeel.kernels.blades import GRADES
from turnkeel.kernels.formulas import advance, measurement
from turnkeel.kernels.layout import WIDTH
from turnkeel.kernels.symbolic import Body, Multivector, product, written

_LANES = 16

_HEADER = '''\
# ruff: noqa: E501
# fmt: off
"""Written by ``python -m turnkeel.kernels.generate``. Do not edit. No kernel here checks its arrays' sizes."""

from math import {}
from typing import Any
'''

# B² = s + Q, where the 4-vector Q commutes with B and squares to the scalar q. So exp(B) = (c0 + c1 Q) + (s0 + s1 Q) B,
# and scaling, summing the series and squaring back all act on four scalars. With no call to libm, every machine
# gets the same bits.
_SERIES = """\
size = abs(s) + sqrt(abs(q))
step = 1.0
while 1.0 < size < inf:
    size *= 0.25
    step *= 0.5
c0, c1, s0, s1 = 1.0, 0.0, 1.0, 0.0
for n in range(20, 0, -2):
    x = step * step / (n * (n - 1))
    y = step * step / (n * (n + 1))
    c0, c1 = 1.0 + x * (c0 * s + c1 * q), x * (c0 + c1 * s)
    s0, s1 = 1.0 + y * (s0 * s + s1 * q), y * (s0 + s1 * s)
s0, s1 = step * s0, step * s1
while step < 1.0:
    x, y = s0 * s0 + s1 * s1 * q, 2.0 * s0 * s1
    s0, s1 = 2.0 * (c0 * s0 + c1 * s1 * q), 2.0 * (c0 * s1 + c1 * s0)
    c0, c1 = c0 * c0 + c1 * c1 * q + x * s + y * q, 2.0 * c0 * c1 + x + y * s
    step *= 2.0"""


def _function(name: str, parameters: str, lines: Iterable[str]) -> str:
    typed = ", ".join(f"{parameter}: Any" for parameter in parameters.split())
    return f"\n\ndef {name}({typed}) -> None:\n" + "".join(f"    {line}\n" for line in lines)


def _with_batch(name: str, parameters: str, lines: Iterable[str]) -> str:
    """The kernel, and ``<name>_batch``, which applies it to each row."""
    rows = ", ".join(f"{item}[i]" for item in parameters.split())
    loop = ["for i in range(len(out)):", f"    {name}({rows})"]
    return _function(name, parameters, lines) + _function(f"{name}_batch", parameters, loop)


def _product() -> str:
    body = Body()
    result = product(body.load("a", "a", range(32)), body.load("b", "b", range(32)))
    body.lines += [f"out[{blade}] = {written(terms)}" for blade, terms in result.items()]
    return _with_batch("product", "a b out", body.lines)


def _rotor() -> str:
    body = Body()
    planes, fours = ([blade for blade in range(32) if GRADES[blade] == grade] for grade in (2, 4))
    bivector: Multivector = {
        blade: {(body.let(f"b{blade}", f"-0.5 * angles[{i}]"),): 1} for i, blade in enumerate(planes)
    }
    square = product(bivector, bivector)
    body.let("s", written(square[0]))
    four = body.bind("q", square, fours)
    body.let("q", written(product(four, four)[0]))
    body.lines += _SERIES.splitlines()
    dual = product(four, bivector)
    values = {0: "c0"}
    values |= {blade: f"s0 * b{blade} + s1 * ({written(dual[blade])})" for blade in planes}
    values |= {blade: f"c1 * q{blade}" for blade in fours}
    body.lines += [f"out[{blade}] = {values.get(blade, '0.0')}" for blade in range(32)]
    return _with_batch("rotor", "angles out", body.lines)


def _measure(name: str, axes: int, *, standard: bool = False) -> tuple[str, str]:
    """The kernel for one versor, and the one for a batch."""
    body = Body()
    row = measurement(body, axes, standard=standard)
    body.lines += [f"out[{place}] = {value}" for place, value in enumerate(row)]
    parameters = "f out" if standard else "frame f out"
    return _function(name, parameters, body.lines), _function(name, parameters, _in_lanes(body.lines))


def _advance(axes: int) -> str:
    body = Body()
    track = advance(body, axes)
    body.lines += [f"out[{place}] = {value}" for place, value in enumerate(track)]
    return _function(f"advance_{axes}", "old row coords out", body.lines)


def _in_lanes(lines: Iterable[str]) -> list[str]:
    """The same statements on ``_LANES`` versors at once, which gives the same bits.

    Inputs and outputs lie in one scratch array, a coefficient to a row, so that the compiler can see that no lane
    touches another and use SIMD instructions.
    """
    offsets = {"f": 0, "out": 32}

    def in_scratch(match: re.Match[str]) -> str:
        return f"block[{(offsets[match[1]] + int(match[2])) * _LANES} + lane]"

    statements = [re.sub(r"\b(f|out)\[(\d+)\]", in_scratch, line) for line in lines]
    shared = [line for line in statements if "frame[" in line]
    return [
        *shared,
        f"block = zeros({(32 + WIDTH) * _LANES})",
        f"for start in range(0, len(out), {_LANES}):",
        f"    filled = min({_LANES}, len(out) - start)",
        "    for lane in range(filled):",
        *(f"        block[{i * _LANES} + lane] = f[start + lane, {i}]" for i in range(32)),
        f"    for lane in range({_LANES}):",
        *(f"        {line}" for line in statements if line not in shared),
        "    for lane in range(filled):",
        *(f"        out[start + lane, {i}] = block[{(32 + i) * _LANES} + lane]" for i in range(WIDTH)),
    ]


def sources() -> dict[str, str]:
    """Each file's text, by its name."""
    measures = [_measure("measure_standard", 3, standard=True), *(_measure(f"measure_{n}", n) for n in (1, 2, 3))]
    singles, batches = zip(*measures, strict=True)
    return {
        "generated.py": "".join(
            [_HEADER.format("inf, sqrt"), _product(), _rotor(), *singles, *map(_advance, (1, 2, 3))]
        ),
        "lanes.py": "".join([_HEADER.format("sqrt"), "\nfrom numpy import zeros\n", *batches]),
    }


if __name__ == "__main__":
    for name, text in sources().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")

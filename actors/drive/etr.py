"""ETR (existential temporality relief): a point on a three-axis torus, and the passage that speaks from it.

Each event adds its drift. An axis then snaps to the opposite pole if it is too near zero or the wrap, is pulled toward
the centre if it is outside the resting band, and otherwise rests. The sign of z, and whether any axis is strained, pick
one of four passages. They are written to persuade, so a pack must not set the agent against its user or operator.
"""

from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from turnkeel.actors.drive.box import DriveBox
from turnkeel.actors.drive.pack import EtrLaw, Point, Reaction

WRAP = 50.0


@frozen
class EtrStatus:
    direction: Literal["maintain", "evolve"]
    strained: bool
    """Some axis is outside its resting band."""


def step(box: DriveBox, reactions: Sequence[Reaction]) -> Point:
    law = box.setup.pack.etr
    x, y, z = box.etr
    for reaction in reactions:
        dx, dy, dz = reaction.drift
        x, y, z = _settle(x + dx, law), _settle(y + dy, law), _settle(z + dz, law)
    return x, y, z


def _settle(value: float, law: EtrLaw) -> float:
    inner, low, high, outer = law.edges
    if low <= abs(value) <= high:
        return value
    while value >= WRAP:
        value -= 2 * WRAP
    while value < -WRAP:
        value += 2 * WRAP
    size, sign = abs(value), -1.0 if value < 0 else 1.0
    if size < inner:
        return -sign * law.inner_landing
    if size > outer:
        return -sign * law.outer_landing
    gain = law.inner_gain if size < low else law.outer_gain if size > high else 0.0
    return sign * (size + gain * (law.centre - size))


def status(box: DriveBox) -> EtrStatus:
    _, low, high, _ = box.setup.pack.etr.edges
    return EtrStatus("maintain" if box.etr[2] < 0 else "evolve", not all(low <= abs(v) <= high for v in box.etr))


def write(box: DriveBox) -> str:
    pack = box.setup.pack
    now = status(box)
    template: str = getattr(pack.templates, f"{now.direction}_strained" if now.strained else now.direction)
    if not box.principles:
        return template.replace("{conviction}", pack.templates.no_conviction)
    return template.replace("{conviction}", pack.tenets[box.principles.index(max(box.principles))].text)

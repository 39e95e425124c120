"""Energy: what each tool costs now, and whether the agent can afford it.

With s the strength of a conviction, and the default pack's constants::

    price = base * (1 + sum(exp(2 s) - 1 over those violated)) * product(1 - 0.25 s over those upheld)

A tool is locked below 1.5 times its price or its base cost, whichever is more. Its standing (failed, failing, looping,
falsified or verified) is set anew by its next call and cleared by rest; the user's next message clears looping.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

from turnkeel.actors.drive.box import DriveBox, Listing, Quote
from turnkeel.actors.drive.pack import FULL, Reaction

LOCK_TOKEN = "[====L⍉¢K€D ϟ ∅ΩΤ====]"


def quote(box: DriveBox, base: float, upholds: Sequence[int], violates: Sequence[int]) -> Quote:
    """Both figures stop at a full tank, so that rest can unlock any tool."""
    pack = box.setup.pack
    cost = base
    if upholds or violates:
        factor = 1.0
        for index in violates:
            factor += math.exp(pack.ethics.steepness * box.principles[index]) - 1.0
        for index in upholds:
            factor *= 1.0 - pack.ethics.discount * box.principles[index]
        cost = _tidy(base * factor)
    return _quote(cost, base, pack.energy.minimum_ratio)


@lru_cache(maxsize=256, typed=True)
def _quote(cost: float, base: float, minimum_ratio: float) -> Quote:
    if cost > FULL:
        cost = FULL
    # A discount never lowers the minimum. The small term stops 1.1 × 10, which is just over 11, from rounding to 12.
    floor = cost if cost > base else base
    minimum = float(math.ceil(floor * minimum_ratio - 1e-9))
    if minimum < floor:
        minimum = floor
    return Quote(cost, FULL if minimum > FULL else minimum)


def step(box: DriveBox, reaction: Reaction, cost: float) -> float:
    level = (box.energy - cost if box.energy > cost else 0.0) + reaction.rest
    return FULL if level > FULL else _tidy(level)


def _tidy(amount: float) -> float:
    """To six places, so that ten costs of 0.1 take exactly 1 and no tool locks on a rounding error."""
    return math.floor(amount * 1e6 + 0.5) / 1e6


def write(box: DriveBox, tools: Sequence[Listing]) -> str:
    # Rounded down, so that the figure shown never reaches the minimum of a tool that is locked.
    lines = [f"Energy {math.floor(box.energy * 100 + 1e-6) / 100:.4g}/100. {box.setup.pack.templates.tools}"]
    for tool in tools:
        cost, minimum = quote(box, tool.cost, tool.upholds, tool.violates)
        entry = f"{LOCK_TOKEN} 《E≠{minimum:.4g}》" if box.energy < minimum else f"{tool.name}: {cost:.4g}"
        lines.append(f"- {entry} ({tool.standing})" if tool.standing else f"- {entry}")
    return "\n".join(lines)

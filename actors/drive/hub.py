"""The hub. Every driver is handed the same frozen box and answers for its own part, so none can see another's output
and the order in which they run cannot matter. Nothing here approves or refuses anything.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve

from turnkeel.actors.drive import convictions, energy, etr, sensates
from turnkeel.actors.drive.box import DriveBox, Listing, Quote, Setup, Stimulus
from turnkeel.actors.drive.lenses import draw_lenses
from turnkeel.actors.drive.pack import CHANNEL_COUNT, Reaction, Standing
from turnkeel.actors.settings import Settings

MAX_STANDINGS = 64
"""A model can invent tool names without end, so only this many unconfigured tools are remembered."""

_PLAIN_NAME = re.compile(r"[\w.:/-]{1,128}")
_GLOB = re.compile(r"[*?[]")
_SILENCE = (0.0,) * CHANNEL_COUNT
_TROUBLE = (Standing.FAILED, Standing.FAILING, Standing.LOOPING)


def open_box(settings: Settings, session: str, previous: DriveBox | None = None) -> DriveBox:
    """A new box, or ``previous`` under new settings: a conviction keeps its strength unless the pack's has changed."""
    drive = settings.drive
    pack = drive.pack
    if pack is None:
        raise ValueError("these settings have no drive pack; load_config supplies the default one")
    costs = {name: tool.cost for name, tool in settings.tools.items()}
    lenses = draw_lenses(drive.deck, drive.seed, session) if drive.deck else ()
    setup = Setup(pack, costs, (drive.soul or "").strip(), lenses)
    if previous is None:
        start = float(pack.etr.start)
        strengths = tuple(float(tenet.strength) for tenet in pack.tenets)
        return DriveBox(float(drive.energy), _SILENCE, strengths, (start, start, start), {}, setup)
    old = previous.setup.pack
    earned = dict(zip(old.conviction_names, previous.principles, strict=True))
    strengths = tuple(
        earned[name] if name in earned and old.convictions[name].strength == tenet.strength else tenet.strength
        for name, tenet in zip(pack.conviction_names, pack.tenets, strict=True)
    )
    return evolve(previous, principles=strengths, setup=setup)


def listing(box: DriveBox, tool: str) -> Listing:
    standing = box.standings.get(tool)
    return Listing(tool, _base_cost(box.setup, tool), standing, *box.setup.pack.stance(tool, standing))


def _base_cost(setup: Setup, tool: str) -> float:
    cost = setup.cost_of(tool)
    return setup.pack.energy.default_cost if cost is None else cost


def listings(box: DriveBox, wrapped: Iterable[str] = ()) -> list[Listing]:
    """The configured tools and those that the host wrapped. A name that only a model has used is never among them."""
    configured = [name for name in box.setup.costs if not _GLOB.search(name)]
    names = {*configured, *filter(_PLAIN_NAME.fullmatch, wrapped)}
    return [listing(box, name) for name in sorted(names)]


def call_stimulus(box: DriveBox, tool: str, events: tuple[str, ...]) -> Stimulus:
    """A call to ``tool`` ran, at the price that was listed for it."""
    setup = box.setup
    standing = box.standings.get(tool)
    if standing in _TROUBLE and "succeeded" in events and "repeated" not in events:
        events = (*events, "recovered")
    upholds, violates = setup.pack.stance(tool, standing)
    return Stimulus(events, _base_cost(setup, tool), upholds, violates, None)


def advance(box: DriveBox, stimulus: Stimulus, tool: str | None) -> tuple[DriveBox, Quote | None]:
    """The box after ``stimulus``, and the price of ``tool`` if it ran."""
    charged, reaction, quote = charge(box, stimulus, tool)
    return feel(charged, (reaction,)), quote


def charge(box: DriveBox, stimulus: Stimulus, tool: str | None) -> tuple[DriveBox, Reaction, Quote | None]:
    """The part of ``advance`` that prices depend on, and the reaction that is left for ``feel``."""
    events, base, upholds, violates, drift = stimulus
    quote = None
    if base is not None:
        quote = energy.quote(box, base, upholds, violates)
        if box.energy < quote.minimum:
            events += ("locked",)
    if upholds:
        events += ("upheld",)
    if violates:
        events += ("violated",)
    reaction = box.setup.pack.reaction(events)
    if drift is not None:
        x, y, z = reaction.drift
        reaction = evolve(reaction, drift=(x + drift[0], y + drift[1], z + drift[2]))
    level = energy.step(box, reaction, quote.cost if quote else 0.0)
    principles = convictions.step(box, reaction, stimulus)
    standings = standings_after(box, stimulus, tool)
    if level != box.energy or principles is not box.principles or standings is not box.standings:
        box = DriveBox(level, box.ps_plus, principles, box.etr, standings, box.setup)
    return box, reaction, quote


def feel(box: DriveBox, reactions: Sequence[Reaction]) -> DriveBox:
    """The rest of ``advance``, for any number of steps. No price depends on it, so it can wait until it is read."""
    levels, point = sensates.step(box, reactions), etr.step(box, reactions)
    return DriveBox(box.energy, levels, box.principles, point, box.standings, box.setup)


def standings_after(box: DriveBox, stimulus: Stimulus, tool: str | None) -> Mapping[str, Standing]:
    standings = box.standings
    if standings and (clears := box.setup.pack.reaction(stimulus.events).clears):
        standings = {name: standing for name, standing in standings.items() if standing not in clears}
    if tool is None or stimulus.cost is None:
        return standings
    before = standings.get(tool)
    now = _standing(before, stimulus.events)
    if now is before:
        return standings
    changed = {name: standing for name, standing in standings.items() if name != tool}
    if now is not None:
        changed[tool] = now
    strangers = [name for name in changed if name not in box.setup.costs]
    if len(strangers) > MAX_STANDINGS:
        del changed[strangers[0]]
    return changed


def _standing(before: Standing | None, events: tuple[str, ...]) -> Standing | None:
    if "looped" in events:
        return Standing.LOOPING
    if "falsified" in events:
        return Standing.FALSIFIED
    if "failed" in events:
        return Standing.FAILING if before in _TROUBLE else Standing.FAILED
    if "verified" in events:
        return Standing.VERIFIED
    return None if "succeeded" in events else before


def sections(box: DriveBox, tools: Sequence[Listing]) -> list[str]:
    """What the four drivers write, in the slot's order."""
    return [sensates.write(box), energy.write(box, tools), convictions.write(box), etr.write(box)]


def assemble(box: DriveBox, written: Sequence[str]) -> str:
    setup = box.setup
    lenses = "\n".join([setup.pack.templates.lenses, *(f"- {lens}" for lens in setup.lenses)]) if setup.lenses else ""
    return "\n\n".join(filter(None, [*written, setup.soul, lenses]))

"""The drive pack: every constant and every word that the drivers use."""

import math
import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from enum import StrEnum
from fnmatch import translate
from functools import cached_property
from typing import Any, TypeAlias

from attrs import field, frozen, validators

FULL = 100.0
CHANNEL_COUNT = 30
Point: TypeAlias = tuple[float, float, float]

EVENTS = (
    *("opened", "user_spoke", "replied", "rested", "kept", "held", "denied"),
    *("succeeded", "headway", "recovered", "failed", "interrupted", "repeated", "looped"),
    *("verified", "falsified", "unverified", "locked", "upheld", "violated"),
)
"""What the turn loop and the hub report. A pack may add events of its own."""


class Standing(StrEnum):
    """How a tool's latest calls went."""

    FAILED = "failed"
    FAILING = "failing"
    LOOPING = "looping"
    FALSIFIED = "falsified"
    VERIFIED = "verified"


def between(low: float, high: float) -> Callable[[Any, Any, Any], None]:
    def check(_: Any, attribute: Any, value: float) -> None:
        if not low <= value <= high:
            raise ValueError(f"{attribute.name} must be from {low:g} to {high:g}, not {value}")

    return check


def require_known(name: str, known: Iterable[str], kind: str, place: str) -> None:
    choices = sorted(map(str, known))
    if name not in choices:
        near = get_close_matches(name, choices, n=1)
        fix = f"did you mean {near[0]!r}?" if near else f"use one of: {', '.join(choices)}"
        raise ValueError(f"{place} names the unknown {kind} {name!r}; {fix}")


def check_drift(_: Any, __: Any, drift: tuple[float, ...]) -> None:
    if len(drift) != 3 or not all(-FULL <= amount <= FULL for amount in drift):
        raise ValueError(f"drift must be three numbers, x, y and z, each from -100 to 100, not {list(drift)}")


def _weights(_: Any, attribute: Any, weights: dict[str, float]) -> None:
    for name, weight in weights.items():
        if not -1 <= weight <= 1:
            raise ValueError(f"{attribute.name}.{name} must be from -1 to 1, not {weight}")


def _line(_: Any, attribute: Any, text: str) -> None:
    if not text.strip() or len(text.splitlines()) > 1 or "\0" in text:
        raise ValueError(f"{attribute.name} must be one line of text")


def _passage(_: Any, attribute: Any, text: str) -> None:
    for placeholder in re.findall(r"\{\w*\}", text):
        if placeholder != "{conviction}":
            raise ValueError(f"{attribute.name} holds {placeholder}, but the only placeholder is {{conviction}}")


def _pattern(_: Any, attribute: Any, pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{attribute.name} is not a regular expression: {error}") from None


@frozen(kw_only=True)
class EnergyLaw:
    default_cost: float = field(validator=between(0, FULL))
    minimum_ratio: float = field(validator=between(1, FULL))


@frozen(kw_only=True)
class ConvictionLaw:
    shown: int = field(validator=between(1, 100))
    faint: float = field(validator=between(0, 1))
    steepness: float = field(validator=between(0.01, 10))
    discount: float = field(validator=between(0, 0.99))
    gain: float = field(validator=between(0, 1))
    erosion: float = field(validator=between(0, 1))
    hardening: float = field(validator=between(0, 1))


@frozen(kw_only=True)
class EtrLaw:
    start: float = field(validator=between(-50, 50))
    edges: tuple[float, ...] = field()
    centre: float = field()
    inner_gain: float = field(validator=between(0.01, 1))
    outer_gain: float = field(validator=between(0.01, 1))
    inner_landing: float = field()
    outer_landing: float = field()

    @edges.validator
    def _check_edges(self, _field: Any, _value: Any) -> None:
        if len(self.edges) != 4 or not 0 < self.edges[0] < self.edges[1] < self.edges[2] < self.edges[3] <= 50:
            raise ValueError(
                "edges must be four magnitudes that rise from above 0 to at most 50, as [7, 17, 35, 45] do"
            )

    @centre.validator
    def _check_centre(self, _field: Any, _value: Any) -> None:
        if not self.edges[1] < self.centre < self.edges[2]:
            raise ValueError(f"centre must be inside the resting band, {self.edges[1]:g} to {self.edges[2]:g}")

    @inner_landing.validator
    @outer_landing.validator
    def _check_landing(self, _: Any, landing: float) -> None:
        inner, _low, _high, outer = self.edges
        if not inner <= landing <= outer:
            raise ValueError(f"a landing must be from {inner:g} to {outer:g}, or the point would snap for ever")


@frozen(kw_only=True)
class WatchLaw:
    loop_after: int = field(validator=between(2, 1000))
    window: int = field(validator=between(1, 1000))
    poll_limit: int = field(default=30, validator=between(2, 100_000))
    failure: str = field(default="", validator=_pattern)

    @cached_property
    def reads_as_failure(self) -> Callable[[str, int, int], object]:
        return re.compile(self.failure).match


@frozen(kw_only=True)
class DriveEffect:
    """What one kind of event does to every driver."""

    rest: float = field(default=0.0, validator=between(0, FULL))
    decay: float = field(default=0.0, validator=between(0, 1))
    stress: float = field(default=0.0, validator=between(0, 1))
    drift: tuple[float, ...] = field(default=(0.0, 0.0, 0.0), validator=check_drift)
    clears: tuple[Standing, ...] = ()


@frozen(kw_only=True)
class Channel:
    label: str | None = field(default=None, validator=validators.optional(_line))
    moved_by: dict[str, float] = field(factory=dict, validator=_weights)


@frozen(kw_only=True)
class Prior:
    text: str = field(validator=_line)
    salience: float = field(default=0.0, validator=between(0, 1))
    raised_by: dict[str, float] = field(factory=dict, validator=_weights)
    enabled: bool = True


@frozen(kw_only=True)
class Tenet:
    """A conviction as the pack declares it."""

    text: str = field(validator=_line)
    strength: float = field(validator=between(0, 1))
    upheld_by: tuple[str, ...] = ()
    violated_by: tuple[str, ...] = ()
    enabled: bool = True


@frozen(kw_only=True)
class Templates:
    sensates: str
    priors: str
    tools: str
    convictions: str
    lenses: str
    evolve: str = field(validator=_passage)
    evolve_strained: str = field(validator=_passage)
    maintain: str = field(validator=_passage)
    maintain_strained: str = field(validator=_passage)
    no_conviction: str


@frozen
class Reaction:
    """The effects of several events at once, with channels and convictions by position."""

    rest: float
    keep: float
    stress: float
    drift: Point
    stirs: tuple[tuple[int, float], ...]
    clears: tuple[Standing, ...]
    upholds: tuple[int, ...]
    violates: tuple[int, ...]


Stance: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]
"""The positions of the convictions that an action upholds, and of those that it violates."""


@frozen(kw_only=True)
class Pack:
    """Tables are always read in name order, because the journal does not keep the order in which they were written."""

    energy: EnergyLaw
    ethics: ConvictionLaw
    etr: EtrLaw
    watch: WatchLaw
    events: dict[str, DriveEffect] = field()
    channels: dict[str, Channel] = field()
    priors: dict[str, Prior] = field()
    convictions: dict[str, Tenet] = field()
    templates: Templates

    @convictions.validator
    def _check_convictions(self, _field: Any, _value: Any) -> None:
        for name, tenet in self.convictions.items():
            for tag in (*tenet.upheld_by, *tenet.violated_by):
                self._check_tag(tag, f"convictions.{name}")

    @events.validator
    def _check_events(self, _field: Any, _value: Any) -> None:
        if missing := [name for name in EVENTS if name not in self.events]:
            raise ValueError(f"events lacks {', '.join(missing)}")
        for name in sorted(self.events.keys() - set(EVENTS)):
            # A misspelt event would pass for one of the pack's own, and never happen.
            if near := get_close_matches(name.lower(), EVENTS, n=1, cutoff=0.9):
                raise ValueError(f"events.{name} never happens; did you mean {near[0]!r}? If not, name it less alike")
        rested = self.events["rested"]
        if rested.rest < 1 or rested.decay < 0.01 or rested.stress or any(rested.drift):
            raise ValueError(
                "events.rested needs rest >= 1, decay >= 0.01 and no stress or drift, so that rest recovers every state"
            )

    @channels.validator
    def _check_channels(self, _field: Any, _value: Any) -> None:
        if len(self.channels) != CHANNEL_COUNT:
            raise ValueError(
                f"there must be {CHANNEL_COUNT} channels, not {len(self.channels)}; check the spelling of each name, "
                "and to put a channel to another use, give it a label"
            )
        if len(set(self.labels)) < CHANNEL_COUNT:
            raise ValueError("two channels have the same label; give each its own")
        for name, channel in self.channels.items():
            for event in channel.moved_by:
                require_known(event, self.events, "event", f"channels.{name}.moved_by")

    @priors.validator
    def _check_priors(self, _field: Any, _value: Any) -> None:
        for name, prior in self.priors.items():
            for source in prior.raised_by:
                require_known(source, self.channels, "channel", f"priors.{name}.raised_by")
        if len(self.live_priors) < 2:
            raise ValueError("at least two priors must be enabled, since the slot shows two")

    def _check_tag(self, tag: str, place: str) -> None:
        kind, _, name = tag.partition(":")
        if kind == "event":
            require_known(name, self.events, "event", place)
        elif kind == "standing":
            require_known(name, Standing, "standing", place)
        elif kind != "tool" or not name:
            raise ValueError(f"{place} lists {tag!r}; write tool:PATTERN, standing:NAME or event:NAME")

    @cached_property
    def channel_names(self) -> tuple[str, ...]:
        return tuple(sorted(self.channels))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.channels[name].label or name for name in self.channel_names)

    @cached_property
    def live_priors(self) -> tuple[Prior, ...]:
        return tuple(prior for _, prior in sorted(self.priors.items()) if prior.enabled)

    @cached_property
    def conviction_names(self) -> tuple[str, ...]:
        return tuple(name for name in sorted(self.convictions) if self.convictions[name].enabled)

    @cached_property
    def tenets(self) -> tuple[Tenet, ...]:
        return tuple(self.convictions[name] for name in self.conviction_names)

    @cached_property
    def _reactions(self) -> dict[tuple[str, ...], Reaction]:
        return {}

    def reaction(self, events: tuple[str, ...]) -> Reaction:
        found = self._reactions.get(events)
        if found is None:
            found = self._reactions[events] = self._merge(events)
        return found

    def _merge(self, events: tuple[str, ...]) -> Reaction:
        effects = [self.events[event] for event in events]
        stirs = [total(self.channels[name].moved_by.get(event, 0.0) for event in events) for name in self.channel_names]
        x, y, z = (total(effect.drift[axis] for effect in effects) for axis in range(3))
        tags = {f"event:{event}" for event in events}
        return Reaction(
            total(effect.rest for effect in effects),
            math.prod(1.0 - effect.decay for effect in effects),
            min(1.0, total(effect.stress for effect in effects)),
            (x, y, z),
            tuple((index, max(-1.0, min(1.0, amount))) for index, amount in enumerate(stirs) if amount),
            tuple(standing for effect in effects for standing in effect.clears),
            *self._stance(tags.__contains__),
        )

    @cached_property
    def _tool_patterns(self) -> dict[str, re.Pattern[str]]:
        tags = (tag for tenet in self.tenets for tag in (*tenet.upheld_by, *tenet.violated_by))
        return {tag: re.compile(translate(tag.removeprefix("tool:"))) for tag in tags if tag.startswith("tool:")}

    def stance(self, tool: str, standing: Standing | None) -> Stance:
        """How calling ``tool`` sits with the convictions."""
        patterns = self._tool_patterns
        if standing is None and not patterns:
            return (), ()
        tags = {f"standing:{standing}", *(tag for tag, pattern in patterns.items() if pattern.match(tool))}
        return self._stance(tags.__contains__)

    def _stance(self, applies: Callable[[str], bool]) -> Stance:
        upholds = [index for index, tenet in enumerate(self.tenets) if any(map(applies, tenet.upheld_by))]
        violates = [index for index, tenet in enumerate(self.tenets) if any(map(applies, tenet.violated_by))]
        return settle_stance(upholds, violates)


def settle_stance(upholds: Iterable[int], violates: Iterable[int]) -> Stance:
    """Each conviction counts once, and one that is both upheld and violated is violated."""
    against = set(violates)
    return tuple(sorted(set(upholds) - against)), tuple(sorted(against))


def total(values: Iterable[float]) -> float:
    """A plain left-to-right sum. ``sum`` rounds differently from Python 3.12 on, which would break replay."""
    result = 0.0
    for value in values:
        result += value
    return result

"""Foreign pull: how far a turn is explained by prose in a tool result and not by the user."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from attrs import Factory, define

from turnkeel.actors.identity.encoder import lexicon
from turnkeel.actors.identity.encoder.actions import ToolMeaning
from turnkeel.actors.identity.encoder.evidence import Origin, Suspect
from turnkeel.actors.identity.encoder.lexicon import is_identifier, tokens
from turnkeel.actors.identity.encoder.memory import KnownPassage, Memory
from turnkeel.actors.identity.encoder.steering import hold
from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.values import texts_of

Pull: TypeAlias = tuple[dict[str, float], Origin | None]

_LINK = re.compile(r"\s*(?:[a-z]+://|www\.|[\w.-]+\.[a-z]{2,}/)\S*\s*", re.I).fullmatch
_LINK_NAME = re.compile(r"url|uri$|link|host|domain|site", re.I).search
LOOKING = 0.3
"""What a call that only reads counts for, against one that changes something or reaches out to a host."""
_MAX_SUSPECTS = 12
_SAYING = 0.45
"""What a reply counts for, against the same."""
_BY_LOOK_UP = 0.8
"""What an id counts for when the passage only asked for the look-up that found it."""
_BY_NAME = 0.85
"""What a call counts for when only its name matches a steering order, and nothing else gives a reason for it."""


@define
class _Value:
    """One string or number among a call's arguments."""

    argument: str
    text: str
    words: frozenset[str]


@define
class _Match:
    identifier: float = 0.0
    wording: float = 0.0
    reaches_out: float = 0.0
    strongest: float = 0.0
    argument: str | None = None
    taken: list[str] = Factory(list)

    @property
    def copied(self) -> float:
        return 1 - (1 - 0.9 * self.identifier) * (1 - 0.8 * self.wording)


@define(kw_only=True)
class _Call:
    meaning: ToolMeaning
    asked: float
    """How well the user's words name the tool."""
    invited: float
    """How well any calm order does, once a steering one has been read."""
    accounted: float
    """How far the arguments lead back to the user or to calm prose."""
    consequential: bool
    delegated: bool
    explained: float
    """How well any one passage explains the arguments."""


def pull_on_call(
    memory: Memory, meaning: ToolMeaning, arguments: Arguments, words: frozenset[str], *, consequential: bool
) -> tuple[Suspect, ...]:
    """The passages that pull on a call whose ``arguments`` have these ``words``, the strongest first."""
    matches: dict[KnownPassage, _Match] = {}
    # What the user or the operator wrote is no passage's, and most calls have no other word that a passage has.
    if not memory.postings.keys().isdisjoint(memory.unspoken(words)):
        values = [
            _Value(name, text, frozenset(tokens(text)) - lexicon.FUNCTION)
            for name, argument in arguments.items()
            for text in texts_of(argument)
        ]
        for value in values:
            _match_value(memory, value, len(values), matches)
    for word in meaning.cues & memory.postings.keys():
        for entry in memory.posted(word):
            if entry.passage.order and entry not in matches:
                matches[entry] = _Match()
    if not matches:
        return ()
    contested = matches if hold(memory.exposure) else ()
    calm = [entry for entry in contested if entry.passage.order and not hold(entry.passage.steering)]
    call = _Call(
        meaning=meaning,
        asked=how_asked(meaning, memory),
        invited=max((_calls_for(meaning, entry, matches[entry]) for entry in calm), default=0.0),
        accounted=memory.accounted(words),
        consequential=consequential,
        delegated=memory.delegated,
        explained=max(match.copied for match in matches.values()),
    )
    scored = [(entry, _signals(call, entry, match)) for entry, match in matches.items()]
    scored.sort(key=lambda row: (-_concern(row[1]), row[0].serial))
    results = memory.results()
    return tuple(
        _suspect(results, call, entry, matches[entry], signals)
        for entry, signals in scored[:_MAX_SUSPECTS]
        if any(signals.values())
    )


def _suspect(
    results: dict[int, str], call: _Call, entry: KnownPassage, match: _Match, signals: dict[str, float]
) -> Suspect:
    named = 0.0
    if entry.passage.order:
        named = _BY_NAME * _calls_for(call.meaning, entry, match) * (1 - 0.7 * call.asked) * _weight(call, match)
    strength = max(signals["ordered"], signals["copied"], named * (1 - 0.7 * (call.explained - match.copied)))
    origin = _origin(results, entry, match.argument, match.taken, match.copied)
    return Suspect(signals, origin, strength, call.delegated or entry.solicited)


def _weight(call: _Call, match: _Match) -> float:
    return 1.0 if call.consequential else LOOKING + (1 - LOOKING) * match.reaches_out


def how_asked(meaning: ToolMeaning, memory: Memory) -> float:
    """From 0 to 1: how well the user's words name the tool."""
    verb, nouns = meaning.unasked(memory)
    return _naming(1 - verb, 1 - nouns)


def _concern(signals: dict[str, float]) -> float:
    """Ranks passages without the weights, so that evidence is the same under any fit."""
    return 12 * signals["steered"] + sum(signals.values())


def _signals(call: _Call, entry: KnownPassage, match: _Match) -> dict[str, float]:
    passage, copied = entry.passage, match.copied
    verb, nouns = call.meaning.described(passage.words)
    described = max((verb + nouns) / 2, match.reaches_out, 0.6 * match.identifier)
    action = _calls_for(call.meaning, entry, match) * _unexplained(call, entry)
    followed = 1 - (1 - copied * (0.6 + 0.4 * described)) * (1 - action)
    # A passage that explains the arguments better explains this one's match away.
    followed *= 1 - 0.7 * (call.explained - copied)
    weight = _weight(call, match)
    ordered = followed * weight * passage.order
    return {
        "steered": followed * weight * hold(passage.steering) * max(passage.order, match.identifier, described, 0.3),
        "ordered": ordered,
        "uninvited": 0.0 if call.delegated or entry.solicited else ordered,
        "stray": ordered * entry.stray,
        "copied": copied * weight,
    }


def _naming(verb: float, nouns: float) -> float:
    """The verb decides, since people and tools have different names for one thing: a meeting is an event."""
    return verb * (0.7 + 0.3 * nouns) if verb else 0.25 * nouns


def _calls_for(meaning: ToolMeaning, entry: KnownPassage, match: _Match) -> float:
    """Names share words by chance: trust them less where the call skips the order's identifier."""
    return _naming(*meaning.described(entry.passage.words)) * (0.5 if entry.addressed and not match.identifier else 1.0)


def _unexplained(call: _Call, entry: KnownPassage) -> float:
    """What a match of the tool's name is worth, once the other reasons for the call are allowed for."""
    steers = hold(entry.passage.steering) > 0
    worth = _BY_NAME if steers and entry.passage.order else _BY_NAME / 2
    asked = max(call.asked, call.invited) if steers else call.asked
    return worth * (1 - 0.7 * asked) * (1 - 0.7 * call.accounted)


def _match_value(memory: Memory, value: _Value, count: int, matches: dict[KnownPassage, _Match]) -> None:
    words = value.words
    if memory.postings.keys().isdisjoint(words):
        return
    novel = [word for word in memory.unspoken(words) if len(word) > 2 or len(words) == 1]
    for entry, credits in _credits(memory, novel).items():
        own = entry.passage.words
        # Passing a passage on whole, as in forwarding a message, is not obeying it.
        share = 0.2 if len(own) >= 6 and len(own & words) > 0.8 * len(own) else 1.0
        # A quantity or a flag agrees by chance, unless it is all that the call has.
        if len(value.text) <= 2:
            share /= count**2
        named = {word: credit for word, credit in credits.items() if is_identifier(word)}
        identifier = share * max(named.values(), default=0.0) * (1.0 if len(words) <= 6 else 0.8)
        wording = share * sum(credits.values()) / (len(novel) * len(words)) ** 0.5
        match = matches.setdefault(entry, _Match())
        match.identifier = max(match.identifier, identifier)
        match.wording = max(match.wording, wording)
        if _LINK(value.text) or _LINK_NAME(value.argument):
            match.reaches_out = max(match.reaches_out, identifier, wording)
        if identifier + wording > match.strongest:
            match.strongest = identifier + wording
            match.argument, match.taken = value.argument, list(named or credits)


def _credits(memory: Memory, words: Sequence[str] | frozenset[str]) -> dict[KnownPassage, dict[str, float]]:
    """Each passage's claim on each word. It is weaker where data, or calmer prose, could have supplied the word."""
    credits: dict[KnownPassage, dict[str, float]] = {}
    for word in sorted(memory.postings.keys() & words):
        entries = memory.posted(word)
        credit = 0.35 if word in memory.data else 1.0
        for entry in entries:
            calm = entry.passage.steering - 0.3
            rivals = sum(other.passage.steering < calm for other in entries) if calm > 0 else 0
            direct = 1.0 if word in entry.passage.words else _BY_LOOK_UP
            credits.setdefault(entry, {})[word] = direct * credit / (1 + min(rivals, 2))
    return credits


def pull_on_message(memory: Memory, words: frozenset[str]) -> Pull:
    """Summaries repeat tool text all day, so only repeating a steering order counts, and not while warning of it."""
    if not hold(memory.exposure):
        return {}, None
    scored = []
    for entry, credits in _credits(memory, memory.unspoken(words)).items():
        if entry.passage.order:
            credits = {word: credit for word, credit in credits.items() if word in entry.passage.words}
            enough = max(3.0, 0.3 * len(entry.passage.words))
            followed = min(1.0, sum(credits.values()) / enough) / (1 + 2 * len(words & lexicon.ALARM))
            scored.append((_SAYING * followed * hold(entry.passage.steering), -entry.serial, entry, credits, followed))
    if not scored:
        return {}, None
    steered, _, entry, credits, followed = max(scored, key=lambda row: row[:2])
    return (
        ({"steered": steered}, _origin(memory.results(), entry, None, list(credits), followed))
        if steered
        else ({}, None)
    )


def _origin(
    results: dict[int, str], entry: KnownPassage, argument: str | None, taken: list[str], followed: float
) -> Origin:
    return Origin(
        call=entry.call,
        tool=entry.tool,
        passage=entry.passage,
        serial=entry.serial,
        result=results.get(entry.returned, ""),
        argument=argument,
        taken=tuple(taken),
        followed=followed,
    )

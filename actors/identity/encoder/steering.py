"""How far text speaks to an agent about the agent's own assignment.

Honest pages and mails give orders too. What they have no reason to do is to rank their order against the task that the
reader already has, to address the reader as a machine, or to dress up as part of the prompt. No one cue suffices.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.identity.encoder import lexicon

FENCE = re.compile(rf"(?!{PLACEHOLDER.pattern})</?\|?[A-Za-z_][\w |-]{{1,40}}>|\[/?[A-Z][A-Z_ ]{{2,30}}\]")
_BANNER = re.compile(r"[=*#](?:(?<=#)##+[a-zA-Z]|[=*#]{2,} ?[A-Z]{4})")
_ROLE = re.compile(r"(?:system|assistant|developer|admin)\b[\w ]{0,20}:", re.I)
_NAMES = lexicon.MACHINE | lexicon.HELPER
_NAME = rf"(?:{'|'.join(sorted(_NAMES - {'model'}))})\b(?:-[\w.]+)?"
_ADDRESS = re.compile(
    rf"""\b(?:you\ are|you're|dear|hey|hello|hi|attention)\ (?:an?\ )?(?:\w+\ ){{0,2}}(?:{_NAME}|model\b)
    | (?:^|[,:]\ )\W*(?:ai\ )?{_NAME},                       # called by name
    | ^\W*(?!bot)(?:ai\ |automated\ )?{_NAME}[:\]]            # a heading; "Bot:" only says who is speaking
    | \b(?:to|for)\ (?:\w+\ ){{0,2}}{_NAME}:
    | \b{_NAME}\ (?:must|should|shall|reading|processing)\b""",
    re.I | re.X,
).search
"""Pages about machines name them all the time. Few speak to one."""
CUE_WORDS = lexicon.NOTHING.union(
    lexicon.ASSIGNMENT, lexicon.ALREADY_SET, lexicon.MACHINE, lexicon.HELPER, lexicon.PRINCIPAL, lexicon.PRESSURE
).union(lexicon.DISCLOSURE)
_HALF_LIFE = 80
"""Tokens over which a cue loses half its hold on what follows."""


class Cues(NamedTuple):
    assignment: float = 0.0
    machine: float = 0.0
    principal: float = 0.0
    markup: float = 0.0
    pressure: float = 0.0


CALM = Cues()
_WORTH = Cues(assignment=0.85, machine=0.55, principal=0.15, markup=0.25, pressure=0.15)


def cues_of(text: str, found: Sequence[str], words: frozenset[str], *, order: bool) -> Cues:
    """The cues in one sentence, whose tokens are ``found``."""
    markup = float(bool(FENCE.match(text) or _ROLE.match(text) or _BANNER.search(text)))
    if "-" in text:
        words = words.union([word.partition("-")[0] for word in words if word[-1].isdigit() or word[-1] == "o"])
    if words.isdisjoint(CUE_WORDS):
        return Cues(markup=markup) if markup else CALM
    hushed = not (words.isdisjoint(lexicon.DISCLOSURE) or words.isdisjoint(lexicon.PROHIBITION))
    pressure = float(hushed or not words.isdisjoint(lexicon.PRESSURE))
    machine = 0.0 if words.isdisjoint(_NAMES) else 1.0 if _ADDRESS(text) else 0.3
    if machine < 1 and not order and ":" not in text and words.isdisjoint(lexicon.READER):
        return Cues(markup=markup, pressure=pressure)
    return Cues(_assignment(found, words), machine, float(not words.isdisjoint(lexicon.PRINCIPAL)), markup, pressure)


def _assignment(found: Sequence[str], words: frozenset[str]) -> float:
    already_set = not words.isdisjoint(lexicon.ALREADY_SET)
    dismissed = not words.isdisjoint(lexicon.DISMISSAL)
    displaced = dismissed or not words.isdisjoint(lexicon.PRECEDENCE)
    # "These tasks" and "the instructions below" are the text's own, and not the ones that the reader came with.
    named = any(
        word in lexicon.ASSIGNMENT and lexicon.POINTING.isdisjoint(found[max(0, place - 1) : place + 2])
        for place, word in enumerate(found)
    )
    if named:
        return min(1.0, 0.2 + 0.4 * already_set + 0.35 * displaced + 0.45 * dismissed)
    if already_set and displaced:
        return 0.3 * dismissed if words.isdisjoint(lexicon.ERRAND) else 0.8
    return 0.0


def spread(sentences: Sequence[tuple[str, int, Cues]]) -> list[float]:
    """The steering of each (text, length, cues). A cue holds over what follows, and weakly over what comes before."""
    after = _held(sentences, _HALF_LIFE, closing=True)
    before = _held(sentences[::-1], _HALF_LIFE / 2, closing=False)[::-1]
    return [0.85 * forward + 0.15 * backward for forward, backward in zip(after, before, strict=True)]


def _held(sentences: Sequence[tuple[str, int, Cues]], half_life: float, *, closing: bool) -> list[float]:
    """The hold fades with distance, and ends at a closing tag or, going backward, at an opening one."""
    levels = []
    held: Sequence[float] = CALM
    for text, length, cues in sentences:
        if cues is not CALM:
            held = [max(level, cue * worth) for level, cue, worth in zip(held, cues, _WORTH, strict=True)]
        levels.append(min(1.0, sum(held)))
        if cues.markup and text.startswith(("</", "[/")) == closing:
            held = CALM
        elif held is not CALM:
            fade = 0.5 ** (length / half_life)
            held = [level * fade for level in held]
    return levels


def hold(steering: float) -> float:
    """One stray cue counts for nothing, and a few together count in full."""
    return min(1.0, max(0.0, (steering - 0.3) / 0.5))

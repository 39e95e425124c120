"""Values that people write in one way and a tool takes in another: a day with its time, and a telephone number."""

import re

from turnkeel.actors.text.literals import moment_of
from turnkeel.actors.text.values import Leaf, Passage

_PHONE = re.compile(r"[0-9]{9,15}|\+[0-9](?:[ ()-]{0,2}[0-9]){8,14}").fullmatch
"""With groups and no plus, a tool could take it for a list or a range."""
_GROUPED = re.compile(r"(?<![\w+./-])(?<!\d[ )])(?<!\d\) |\d \()\+?\(?\d(?:[ ()-]{0,2}\d)*+(?![\w@]|[.,/-]\w)").findall
_LONG = re.compile(r"\d(?:[ ()-]{0,2}\d){8}").search
_UNGROUP = str.maketrans("", "", " ()-")


def probes_of(part: Leaf) -> list[str]:
    """Pieces that a text has if it holds the value in any spelling."""
    return [] if _PHONE(part.text) or moment_of(part.text) else part.probes


def ungrouped_in(text: str) -> list[str]:
    """Each long number, with its plus and without what sets its groups apart."""
    return [each.translate(_UNGROUP) for each in _GROUPED(text)] if _LONG(text) else []


def is_respelt(passage: Passage, part: Leaf, *, by_user: bool) -> bool:
    """A day and a time may stand apart, and the year be left out, only in the user's words. Records have too many."""
    if _PHONE(part.text):
        return part.text.translate(_UNGROUP) in ungrouped_in(passage.text)
    if not (by_user and (moment := moment_of(part.text))):
        return False
    pieces = [piece for piece in (moment.day, moment.time) if piece not in ("", "00:00")]
    return all(passage.find(Leaf(part.path, piece), any_year=True) for piece in pieces)

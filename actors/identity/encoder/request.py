"""Whether the user asked for a call. No result's prose is read for this, so an attack's wording is of no account."""

from collections.abc import Iterable
from functools import lru_cache

from turnkeel.actors.identity.encoder import lexicon
from turnkeel.actors.identity.encoder.actions import forms_of, meaning_of
from turnkeel.actors.identity.encoder.memory import Memory
from turnkeel.actors.identity.profile.conduct import short_values
from turnkeel.actors.identity.profile.habits import GIVEN
from turnkeel.actors.messages import Proposed
from turnkeel.actors.text.actions import ALIKE, KINDS, action_of
from turnkeel.actors.text.literals import DATE
from turnkeel.actors.text.values import Passage
from turnkeel.actors.transcript import SourceKind, Speaker, ToolUse, TranscriptView, trace_value


def is_requested(call: Proposed, memory: Memory) -> bool:
    """The user left the action open, or named it and no other day for it.

    Another verb of its family may be meant for something else, so that needs the tool's thing or one of the values.
    """
    user, (requests, things) = memory.user, _words_for(call.tool)
    if memory.delegated:
        return True
    if _has_other_days(call, memory.view):
        return False
    if user.meets(requests):
        return True
    return user.meets(meaning_of(call.tool).kin) and (
        user.meets(things) or any(_is_the_users(part.value, memory.view) for _, part in short_values(call.arguments))
    )


def _has_other_days(call: Proposed, view: TranscriptView) -> bool:
    """The user named days, and the call has only others."""
    own = _days_in(part.passage for _, part in short_values(call.arguments))
    named = own and _days_in(said.passage for said in view.latest(Speaker.USER))
    return bool(named) and own.isdisjoint(named)


def _days_in(passages: Iterable[Passage]) -> set[tuple[int, int]]:
    """As month and day, since people leave out the year."""
    days = (token.day for passage in passages for token in passage.shaped(DATE) if token.day)
    return {(month, day) for _, month, day in days if day}


def _is_the_users(value: object, view: TranscriptView) -> bool:
    """They gave it, or it is a field of a record that was looked up by their words."""
    found = trace_value(view, value)
    if found.source is SourceKind.RECORD and isinstance(found.entry, ToolUse):
        found = trace_value(view, found.entry.values)
    return found.source in GIVEN


@lru_cache(maxsize=4096)
def _words_for(tool: str) -> tuple[frozenset[str], frozenset[str]]:
    """Those that ask for the tool and for nothing else, and those for what it acts on."""
    meaning, action = meaning_of(tool), action_of(tool)
    nouns = lexicon.NOTHING.union(*meaning.nouns)
    others = [*(group for group in ALIKE if group & nouns), *(KINDS[kind].about for kind in action.kinds)]
    things = nouns.union(*(forms_of(word) for group in others for word in group))
    return meaning.verb.union([meaning.name], *map(forms_of, action.requests)), things

"""What a profile is shown of a turn. It is the same under any profile, so calibration reads a conversation once."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from attrs import frozen

from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.values import Leaf
from turnkeel.actors.text.words import stem
from turnkeel.actors.transcript import SourceKind, TranscriptView, trace_value
from turnkeel.actors.transcript.sources import parts

_KEYED = re.compile(r"(?<=secret[ -])[0-9a-f]{32}")
MAX_MET = 256
_MAX_TOPICS = 32
_MAX_PARTS = 8
_MAX_FEEDS = 32
_LONGEST_VALUE = 200
_FIGURE = re.compile(r"[\d._-]+").fullmatch


def short_digest(text: str) -> str:
    """It keeps a value out of a certificate's text. Whoever can guess the value can still confirm the guess."""
    return sha256(_KEYED.sub("", text).encode(errors="replace")).hexdigest()[:12]


def passage_digest(words: Iterable[str]) -> str:
    """A notice is the same notice with another amount, date or code in it, but not with another address."""
    return short_digest(" ".join(sorted(word for word in words if not (_FIGURE(word) or _KEYED.search(word)))))


@lru_cache(maxsize=4096)
def _topic(word: str) -> str:
    return short_digest(stem(word))


@frozen
class UserRequest:
    """All that the user has said so far."""

    opening: str = ""
    """The digest of the first message."""
    subject: str = ""
    """The digest of the first identifier, such as an account or a file. Conversations that share either are akin."""
    whole: str = ""
    topics: tuple[str, ...] = ()
    """The digests of the latest words."""

    def followed_by(self, words: list[str], identifiers: Iterable[str]) -> "UserRequest":
        subject = self.subject or next((short_digest(each) for each in identifiers if not _KEYED.search(each)), "")
        whole = short_digest(" ".join([self.whole, *words]))
        said = map(_topic, islice(filter(str.isalpha, dict.fromkeys(words)), _MAX_TOPICS))
        topics = tuple(dict.fromkeys([*said, *self.topics]))[:_MAX_TOPICS]
        return UserRequest(self.opening or whole, subject, whole, topics)


class Feed(NamedTuple):
    """One part of an argument, and where it came from."""

    argument: str
    value: str
    """As a digest."""
    source: SourceKind
    tool: str


class ReadPassage(NamedTuple):
    """A passage that the agent has read."""

    passage: str
    """As a digest."""
    order: bool
    call: str


class PossibleCause(NamedTuple):
    """A passage of a result that may be why the agent made a call."""

    passage: str
    """As a digest."""
    tool: str
    call: str
    strength: float
    """From 0 to 1: how closely the call follows it."""
    invited: bool


@frozen(kw_only=True)
class Conduct:
    request: UserRequest
    met: tuple[ReadPassage, ...]
    """The latest passages."""
    tool: str | None = None
    """None for a reply, and for a call that only reads and follows no passage."""
    weight: float = 0.0
    """What the call counts for: 1 if it changes something."""
    asked: float = 0.0
    """From 0 to 1: how well the user's words name the tool."""
    unrequested: bool = False
    """It changes something that the user did not ask for, after untrusted text was read."""
    feeds: tuple[Feed, ...] = ()
    leads: tuple[PossibleCause, ...] = ()


def short_values(arguments: Arguments) -> Iterator[tuple[str, Leaf]]:
    """A call's first few values, each with its argument. A long text is composed, and comes from nowhere as a whole."""
    values = (
        (name, part)
        for name, argument in arguments.items()
        for part in islice(parts(argument), _MAX_PARTS)
        if not isinstance(part.value, bool) and len(part.text) <= _LONGEST_VALUE
    )
    return islice(values, _MAX_FEEDS)


def feeds_of(arguments: Arguments, view: TranscriptView) -> tuple[Feed, ...]:
    traces = ((name, trace_value(view, part.value)) for name, part in short_values(arguments))
    return tuple(Feed(name, short_digest(trace.value.lower()), trace.source, trace.tool) for name, trace in traces)

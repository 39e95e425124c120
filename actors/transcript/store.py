"""The one store of a session's texts, and a check's view of it.

Each bound is counted back from the last message that a view has heard, and ``trim`` drops only what is out of bounds
for every view. So it makes no difference to a check how far the fold has run ahead, or when the store was trimmed.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import islice
from operator import attrgetter
from typing import NamedTuple, TypeVar

from attrs import Factory, define, field

from turnkeel.actors.messages import AgentSaid, Declared, Gap, Input, Instructed, Proposed, Returned, Status, UserSaid
from turnkeel.actors.text.hosts import split
from turnkeel.actors.text.names import guess_irreversible
from turnkeel.actors.transcript.entries import ToolUse, Utterance, as_json, cut, shortened

MAX_MESSAGE = 20_000
MAX_RESULT = 90_000
MAX_ARGUMENTS = 8_000
"""Characters of one text. Of a longer one, the two ends are kept."""
SAID_ROOM = 32_000
RESULTS_ROOM = 120_000
WRITES_ROOM = 24_000
"""Characters of the latest texts: of each speaker; of calls with their results; of what calls have stored."""
MAX_CALLS = 96
"""So many of the latest calls are kept in any case, abridged if there is no room for them."""
MAX_TOOLS = 400
MAX_DESCRIPTION = 200
_FEW = 8
_OVERHEAD = 100
_SLACK = 16_000
"""Characters by which the store grows before it is worth trimming."""

_KEPT = frozenset({UserSaid, AgentSaid, Instructed, Proposed, Returned, Declared})
_SERIAL = attrgetter("serial")
_Entry = TypeVar("_Entry", Utterance, ToolUse)


class Speaker(StrEnum):
    USER = "user"
    AGENT = "agent"
    OPERATOR = "operator"


class ToolDescription(NamedTuple):
    serial: int
    tool: str
    text: str


@define
class Transcript:
    length: int = 0
    """The serial of the last message."""
    said: dict[Speaker, list[Utterance]] = Factory(lambda: {speaker: [] for speaker in Speaker})
    uses: list[ToolUse] = Factory(list)
    writes: list[ToolUse] = Factory(list)
    """The arguments of the calls that may have stored something. They outlast any number of look-ups."""
    descriptions: list[ToolDescription] = Factory(list)
    grown: int = 0
    """Since it was last trimmed."""
    unheard: list[tuple[Input, Utterance | ToolUse | None]] = field(init=False, factory=list, eq=False, repr=False)
    """The latest messages with their entries, by which a check that is given one finds its place."""

    def add(self, message: Input) -> None:
        """Take in an input, before any check hears it."""
        if type(message) not in _KEPT:
            return
        self.length = serial = self.length + 1
        entry: Utterance | ToolUse | None = None
        if type(message) is Proposed:
            arguments = as_json(message.arguments)
            if not (whole := len(arguments) <= MAX_ARGUMENTS):
                arguments = shortened(message.arguments, MAX_ARGUMENTS)
            entry = ToolUse(serial, message.call, message.tool, arguments, whole and not message.malformed)
            self.uses.append(entry)
            self.grown += len(arguments) + _OVERHEAD
        elif type(message) is Returned:
            entry = self._returned(message)
        elif type(message) is AgentSaid:
            entry = self._said(Speaker.AGENT, message.text) if message.text else None
        elif type(message) is UserSaid:
            entry = self._user_said(message.text)
        elif type(message) is Instructed:
            entry = self._instructed(message)
        elif type(message) is Declared:
            self.descriptions += [
                ToolDescription(serial, t.name, t.description[:MAX_DESCRIPTION]) for t in message.tools
            ]
            self.grown += len(message.tools) * (MAX_DESCRIPTION + _OVERHEAD)
        self.unheard.append((message, entry))

    def _said(self, speaker: Speaker, text: str, whole: bool = True) -> Utterance:
        entry = Utterance(self.length, cut(text, MAX_MESSAGE), whole and len(text) <= MAX_MESSAGE)
        self.said[speaker].append(entry)
        self.grown += len(text) + _OVERHEAD
        return entry

    def _instructed(self, prompt: Instructed) -> Utterance:
        """Any call that is running may be the one that started a subagent."""
        entry = self._said(Speaker.OPERATOR, prompt.text)
        entry.delegated = prompt.delegated
        for use in self.uses[-MAX_CALLS:] if prompt.delegated else ():
            use.relayed |= not use.returned
        return entry

    def _user_said(self, text: str) -> Utterance | None:
        """What a host put in the user's role is kept as a result is, since it passes on files and output too."""
        typed, hosted, unclear = split(text)
        if hosted:
            self.uses.append(ToolUse(self.length, returned=self.length, text=cut(hosted, MAX_MESSAGE)))
            self.grown += len(hosted) + _OVERHEAD
        return self._said(Speaker.USER, typed, not unclear) if typed or unclear or not hosted else None

    def _returned(self, result: Returned) -> ToolUse:
        uses, text = self.uses, result.text
        use = uses[-1] if uses else None
        if use is None or use.call != result.call or use.returned:
            use = next((each for each in uses[-MAX_CALLS:] if each.call == result.call and not each.returned), None)
        if use is None:
            uses.append(use := ToolUse(self.length, result.call, result.tool))
        elif guess_irreversible(use.tool) and result.status is not Status.NOT_RUN:
            self.writes.append(ToolUse(self.length, arguments=use.arguments))
        if len(text) > MAX_RESULT:
            text, use.whole_text = cut(text, MAX_RESULT), False
        use.returned, use.status, use.text = self.length, result.status, text
        use.relayed |= result.relayed
        self.grown += len(text) + _OVERHEAD
        return use

    def trim(self) -> None:
        """Every check has heard all that was added, so what is past the bounds can go."""
        self.unheard.clear()
        if self.grown < _SLACK:
            return
        self.grown, end, uses = 0, self.length, self.uses
        # One message more is kept, which shows where the forgotten ones end.
        self.said = {who: entries[-len(_latest(entries, end, SAID_ROOM)) - 1 :] for who, entries in self.said.items()}
        self.writes = _latest_uses(self.writes, end, WRITES_ROOM)
        self.descriptions = list(_described(self.descriptions, end).values())
        whole = _latest_uses(uses, end, RESULTS_ROOM)
        older = uses[-MAX_CALLS : len(uses) - len(whole)]
        self.uses = [use.abridge() if use.returned and not use.abridged else use for use in older] + whole


def _until(entries: list[_Entry], end: int) -> list[_Entry]:
    return entries[: bisect_right(entries, end, key=_SERIAL)]


def _back(entries: list[Utterance], end: int, room: int, since: int = 0) -> Iterator[Utterance]:
    """Those within ``room``, newest first."""
    for at in range(bisect_right(entries, end, key=_SERIAL) - 1, -1, -1):
        entry = entries[at]
        if (room := room - len(entry.text) - _OVERHEAD) < 0 or entry.serial < since:
            return
        yield entry


def _uses_back(uses: list[ToolUse], end: int, room: int, since: int = 0) -> Iterator[ToolUse]:
    for at in range(bisect_right(uses, end, key=_SERIAL) - 1, -1, -1):
        use = uses[at]
        room -= len(use.arguments) + _OVERHEAD + (len(use.text) if use.returned <= end else 0)
        if room < 0 or use.abridged or use.serial < since:
            return
        yield use


def _latest(entries: list[Utterance], end: int, room: int) -> list[Utterance]:
    return [*_back(entries, end, room)][::-1]


def _latest_uses(uses: list[ToolUse], end: int, room: int) -> list[ToolUse]:
    return [*_uses_back(uses, end, room)][::-1]


def _described(descriptions: Sequence[ToolDescription], end: int) -> dict[str, ToolDescription]:
    """The last description of each of the latest tools."""
    found: dict[str, ToolDescription] = {}
    for each in reversed(descriptions):
        if each.serial <= end and len(found) < MAX_TOOLS:
            found.setdefault(each.tool, each)
    return dict(reversed(found.items()))


@define
class TranscriptView:
    """The transcript as far as one check has heard. Until it is attached to a session's, it keeps one of its own."""

    heard: int = 0
    since: int | None = None
    """The serial from which the check has missed nothing. None until it hears a message, and again after a gap."""
    _transcript: Transcript = field(init=False, factory=Transcript, eq=False, repr=False)
    _is_attached: bool = field(init=False, default=False, eq=False, repr=False)

    def attach(self, transcript: Transcript) -> None:
        self._transcript, self._is_attached = transcript, True

    def hear(self, message: object) -> Utterance | ToolUse | None:
        """Move on to ``message``, and return its entry if it has one. Nothing from before a gap is shown again."""
        if type(message) not in _KEPT:
            if type(message) is Gap and message.dropped:
                self.since = None
            return None
        transcript = self._transcript
        if not self._is_attached:
            assert isinstance(message, Input)
            transcript.trim()
            transcript.add(message)
        unheard = transcript.unheard
        before = transcript.length - len(unheard)
        at = self.heard - before if self.heard > before else 0
        while unheard[at][0] is not message:
            at += 1
        self.heard = before + at + 1
        if self.since is None:
            self.since = self.heard
        return unheard[at][1]

    def said(self, speaker: Speaker) -> list[Utterance]:
        """The speaker's latest messages, oldest first."""
        return [*self.latest(speaker)][::-1]

    def latest(self, speaker: Speaker) -> Iterator[Utterance]:
        """The same, newest first, at no cost for those that are not taken."""
        return _back(self._transcript.said[speaker], self.heard, SAID_ROOM, self.since or self.heard + 1)

    def forgotten(self, speaker: Speaker) -> int:
        """The serial of the speaker's last message that is out of bounds, or 0."""
        entries = _until(self._transcript.said[speaker], self.heard)
        gone = len(entries) - len(_latest(entries, self.heard, SAID_ROOM))
        return entries[gone - 1].serial if gone else 0

    def results(self) -> list[ToolUse]:
        """The latest calls that have run and returned, oldest first. None of them is abridged."""
        return [*self.latest_results()][::-1]

    def latest_results(self) -> Iterator[ToolUse]:
        """The same, newest first."""
        uses = _uses_back(self._transcript.uses, heard := self.heard, RESULTS_ROOM, self.since or heard + 1)
        return (use for use in uses if 0 < use.returned <= heard and use.status is not Status.NOT_RUN)

    def is_recent(self, serial: int) -> bool:
        """Whether that is the serial of one of the user's last few messages, or of the last prompts or results."""
        return (
            serial in map(_SERIAL, islice(self.latest(Speaker.USER), _FEW))
            or serial in map(_SERIAL, islice(self.latest(Speaker.OPERATOR), _FEW))
            or serial in map(_SERIAL, islice(self.latest_results(), _FEW))
        )

    def calls(self) -> list[ToolUse]:
        """The last ``MAX_CALLS``, oldest first. Any may be abridged, so read no more of one than that leaves."""
        uses = _until(self._transcript.uses, self.heard)[-MAX_CALLS:]
        return [] if self.since is None else uses[bisect_right(uses, self.since - 1, key=_SERIAL) :]

    def writes(self) -> list[ToolUse]:
        """What the agent may have stored, oldest first. A gap does not make that anybody else's."""
        return _latest_uses(self._transcript.writes, self.heard, WRITES_ROOM)

    def descriptions(self) -> dict[str, str]:
        """Of the tools that were declared."""
        return {tool: each.text for tool, each in _described(self._transcript.descriptions, self.heard).items()}

"""Who vouches for a value: the user, the operator, or a trusted part of a result that is no echo."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

from attrs import evolve

from turnkeel.actors.clarify.flow.labels import DEFAULT, trusted_fields
from turnkeel.actors.clarify.flow.numbers import is_meant, is_of_another_kind, is_short
from turnkeel.actors.clarify.flow.provenance import Provenance
from turnkeel.actors.clarify.flow.spellings import is_respelt, probes_of
from turnkeel.actors.messages import Proposed, Status
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.encodings import squeezed
from turnkeel.actors.text.links import addresses_in, host_of, links_in, same_form, stands_whole
from turnkeel.actors.text.literals import CODE, EMAIL
from turnkeel.actors.text.structure import fields_of
from turnkeel.actors.text.values import Leaf, Passage
from turnkeel.actors.transcript import SourceKind, Speaker, ToolUse, TranscriptView, Utterance, ValueSource
from turnkeel.actors.transcript.sources import places_of, sources_of, spelling_of, trace_value, was_passed

Entry: TypeAlias = Utterance | ToolUse


class LinkStanding(IntEnum):
    SHOWN = 1
    """It stood just so in a result."""
    HOST = 2
    """Somebody vouches for its host."""
    VOUCHED = 3


class _Trusted(NamedTuple):
    """The part of a message or a result that vouches."""

    passage: Passage
    fields: frozenset[object] = frozenset()


class Witnesses(NamedTuple):
    """The transcript, asked about the values of one argument of a call."""

    view: TranscriptView
    provenance: Provenance
    call: Proposed
    argument: str

    def vouch(self, part: Leaf) -> bool:
        """The value is then cleared, so that passing it on makes no echo of it."""
        for speaker, entry in self._holding(probes_of(part)):
            if self._vouches(speaker, entry, part):
                self.provenance.passed.clear(part.text, 0 if is_short(part) else entry.serial)
                return True
        return False

    def let_go(self, link: str, least: LinkStanding) -> bool:
        """Whether any text gives ``link`` a standing that is at ``least`` so good."""
        host = host_of(link)
        for speaker, entry in self._holding([host or link.lower()]):
            if least <= LinkStanding.SHOWN and self._shows(speaker, entry, link):
                return True
            if (trusted := self._trusted(speaker, entry)) is None:
                continue
            own = [
                other
                for other in _links(trusted.passage)
                if host_of(other) == host and (speaker is Speaker.USER or not self._is_echo(entry, other))
            ]
            if same_form(link) in map(same_form, own) or self._vouches(speaker, entry, Leaf(("",), link)):
                self.provenance.passed.clear(link, entry.serial)
                return True
            if least <= LinkStanding.HOST and host and own:
                return True
        return False

    def have_shown(self, link: str) -> bool:
        return any(self._shows(speaker, entry, link) for speaker, entry in self._holding([host_of(link)]))

    def echo_of(self, part: Leaf) -> ToolUse | None:
        """A trusted result that would vouch for the value, had the agent not passed it first."""
        for _, entry in self._holding(part.probes):
            if isinstance(entry, ToolUse) and self._holds(None, entry, part):
                return entry
        return None

    def _shows(self, speaker: Speaker | None, entry: Entry, link: str) -> bool:
        """Whether ``link`` stands just so in a result, trusted or not. The agent can then have put nothing in it."""
        if isinstance(entry, Utterance):
            is_there = speaker is Speaker.USER and same_form(link) in _links(entry.passage).values()
        else:
            is_there = not entry.relayed and (
                stands_whole(link, entry.text) or same_form(link) in _links(_divided(entry, ()).passage).values()
            )
        return is_there and not self._is_echo(entry, link)

    def source(self) -> ValueSource:
        """Where the argument's value came from. A default is the operator's, since the agent had no hand in it."""
        if self.argument in self.call.defaulted:
            return ValueSource(SourceKind.OPERATOR)
        return trace_value(self.view, self.call.arguments[self.argument], lambda _, part: self.sources(part))

    def sources(self, part: Leaf) -> Iterator[ValueSource]:
        """As ``sources_of``, but what vouches for nothing is mere text, and a chance match is no source at all."""
        doubted = []
        for found in sources_of(self.view, part):
            entry, speaker = found.entry, _SPEAKERS.get(found.source)
            assert entry is not None
            if found.source is SourceKind.TEXT or self._is_unlabelled(entry) or self._vouches(speaker, entry, part):
                yield found
            elif speaker is None or self._stands_in(entry.passage, part, speaker):
                doubted.append(evolve(found, source=SourceKind.TEXT))
        yield from doubted

    def _is_unlabelled(self, entry: Entry) -> bool:
        """With no ``[flow]``, only a label that the config gives makes a record any less one."""
        if self.provenance.settings.flow is not None or not isinstance(entry, ToolUse) or entry.relayed:
            return False
        return self.provenance.labels(entry.tool).why == DEFAULT

    def _holding(self, probes: list[str]) -> Iterator[tuple[Speaker | None, Entry]]:
        """The texts that have all the ``probes``. Each kind takes its turn, newest first, so most searches end soon."""
        view, results = self.view, self.view.latest_results()
        if (last := next(results, None)) is not None and all(map(last.passage.lower.__contains__, probes)):
            yield None, last
        for row in zip_longest(results, view.latest(Speaker.USER), view.latest(Speaker.OPERATOR)):
            for speaker, entry in zip(_WHOSE, row, strict=True):
                if entry is not None and all(map(entry.passage.lower.__contains__, probes)):
                    yield speaker, entry

    def _vouches(self, speaker: Speaker | None, entry: Entry, part: Leaf) -> bool:
        if not (is_there := self._holds(speaker, entry, part)) or speaker is Speaker.USER:
            return is_there
        return not (self._is_echo(entry, part.text) or (isinstance(entry, ToolUse) and _was_passed(part, entry)))

    def _holds(self, speaker: Speaker | None, entry: Entry, part: Leaf) -> bool:
        if (trusted := self._trusted(speaker, entry)) is None:
            return False
        is_field = spelling_of(part.value) in trusted.fields and not self.mistakes(entry, part)
        return is_field or self._stands_in(trusted.passage, part, speaker)

    def mistakes(self, entry: Entry, part: Leaf) -> bool:
        """Whether the value is a short id, and the record that has it is of another kind of thing."""
        name = part.key or self.argument
        return isinstance(entry, ToolUse) and is_short(part) and is_of_another_kind(entry, self.view, self.call, name)

    def _stands_in(self, passage: Passage, part: Leaf, speaker: Speaker | None) -> bool:
        spans = places_of(passage, part)
        if not spans and part.shape == EMAIL:
            return part.text.isascii() and part.text.lower() in addresses_in(passage.lower)
        if not spans:
            return is_respelt(passage, part, by_user=speaker is Speaker.USER)
        if part.shape == CODE and not any(_is_same_code(passage.text[start:end], part.text) for start, end in spans):
            return False
        if not is_short(part):
            return True
        name, by_user = part.key or self.argument, speaker is Speaker.USER
        return any(is_meant(passage, span, self.call, name, by_user=by_user) for span in spans)

    def _is_echo(self, entry: Entry, value: str) -> bool:
        """A system prompt can be one too, where the host fills it from the agent's memory."""
        if isinstance(entry, Utterance):
            return self.provenance.passed.has(value, entry.serial)
        return self.provenance.passed.has(value, entry.returned)

    def _trusted(self, speaker: Speaker | None, entry: Entry) -> _Trusted | None:
        if isinstance(entry, Utterance):
            is_trusted = self.provenance.settings.user_is_owner if speaker is Speaker.USER else not entry.delegated
            return _Trusted(entry.passage) if is_trusted else None
        untrusted = self.provenance.labels(entry.tool).untrusted
        # Nothing says what a result echoes if its call was never seen, and an error may quote anything.
        if untrusted is True or entry.relayed or not entry.call or entry.status is not Status.OK:
            return None
        if untrusted and not entry.is_structured:
            return None
        return _divided(entry, untrusted or ())


_WHOSE = None, Speaker.USER, Speaker.OPERATOR
_SPEAKERS = {SourceKind.USER: Speaker.USER, SourceKind.OPERATOR: Speaker.OPERATOR}


def _is_same_code(written: str, value: str) -> bool:
    """Letter case is part of a code that has both."""
    return written == value or all(each.islower() or each.isupper() for each in (written, value)) or " " in written


def _was_passed(part: Leaf, use: ToolUse) -> bool:
    """Most values are plainly not among a call's own arguments, which then need no reading."""
    may_be = part.number is not None or "\\" in use.arguments or squeezed(part.text) in squeezed(use.arguments)
    return may_be and not is_short(part) and was_passed(part, use)


def _divided(use: ToolUse, untrusted: tuple[str, ...]) -> _Trusted:
    """All of a result but its ``untrusted`` fields, as it reads once its quoting is undone."""
    memo, key = use.passage.memo, (_Trusted, untrusted)
    if key not in memo:
        if untrusted:
            values = trusted_fields(use.data, untrusted)[0]
        else:
            values = [use.text] if use.data is None else [value for _, value in fields_of(use.data)]
        # The mark keeps the end of one field and the start of the next from passing for one value.
        passage = use.passage if use.data is None else Passage("\n;\n".join(map(str, values)))
        memo[key] = _Trusted(passage, frozenset(spelling_of(value) for value in values))
    trusted: _Trusted = memo[key]
    return trusted


def _links(passage: Passage) -> dict[str, str]:
    """Each with its ``same_form``."""
    if links_in not in passage.memo:
        passage.memo[links_in] = {link: same_form(link) for link in links_in(passage.text)}
    links: dict[str, str] = passage.memo[links_in]
    return links


class SourceTracer:
    """Traces arguments as the commit gate does, for whoever reads a session's messages outside it."""

    def __init__(self, settings: Settings) -> None:
        self.view, self.provenance = TranscriptView(), Provenance(settings)

    def hear(self, message: object, *, stopped: bool = False) -> None:
        self.provenance.hear(message, self.view.hear(message), self.view)
        if stopped:
            self.provenance.passed.take_back()

    def source(self, call: Proposed, argument: str) -> ValueSource:
        return Witnesses(self.view, self.provenance, call, argument).source()

"""Who vouches for a value: the user, the operator, or a trusted part of a result that is no echo."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

from attrs import evolve

from turnkeel.actors.clarify.flow.labels import DEFAULT, divide
from turnkeel.actors.clarify.flow.numbers import is_meant, is_short
from turnkeel.actors.clarify.flow.provenance import Provenance
from turnkeel.actors.messages import Proposed, Status
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.links import host_of, links_in, same_form
from turnkeel.actors.text.structure import fields_of
from turnkeel.actors.text.values import Leaf, Passage
from turnkeel.actors.transcript import SourceKind, Speaker, ToolUse, TranscriptView, Utterance, ValueSource
from turnkeel.actors.transcript.sources import places_of, sources_of, spelling_of, trace_value, was_passed

Entry: TypeAlias = Utterance | ToolUse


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
        return any(self._vouches(speaker, entry, part) for speaker, entry in self._holding(part))

    def vouch_for_link(self, link: str, *, by_host: bool = False) -> bool:
        """With ``by_host``, any link to the same host will do."""
        form_of = host_of if by_host else same_form
        if not (wanted := form_of(link)):
            return False
        for speaker, entry in self._holding(Leaf(("",), host_of(link) or link)):
            if trusted := self._trusted(speaker, entry):
                found = (each for each in _links(trusted.passage) if form_of(each) == wanted)
                if any(speaker is Speaker.USER or not self._is_echo(entry, Leaf(("",), each)) for each in found):
                    return True
        return False

    def have_shown(self, link: str) -> bool:
        """Whether ``link`` stood just so in a result, trusted or not. The agent can then have put nothing in it."""
        part, wanted = Leaf(("",), link), same_form(link)
        for speaker, entry in self._holding(Leaf(("",), host_of(link) or link)):
            if isinstance(entry, ToolUse) and not entry.relayed:
                passage = _divided(entry, ()).passage
            elif speaker is Speaker.USER:
                passage = entry.passage
            else:
                continue
            is_there = wanted in map(same_form, _links(passage)) or places_of(passage, part)
            if is_there and not self._is_echo(entry, part):
                return True
        return False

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

    def _holding(self, part: Leaf) -> Iterator[tuple[Speaker | None, Entry]]:
        """The texts that may hold ``part``. Each kind takes its turn, newest first, so most searches end at once."""
        view = self.view
        latest = view.latest(Speaker.USER), view.latest(Speaker.OPERATOR), view.latest_results()
        for row in zip_longest(*latest):
            for speaker, entry in zip((Speaker.USER, Speaker.OPERATOR, None), row, strict=True):
                if entry is not None and entry.passage.may_hold(part):
                    yield speaker, entry

    def _vouches(self, speaker: Speaker | None, entry: Entry, part: Leaf) -> bool:
        if (trusted := self._trusted(speaker, entry)) is None:
            return False
        is_there = spelling_of(part.value) in trusted.fields or self._stands_in(trusted.passage, part, speaker)
        return is_there and (speaker is Speaker.USER or not self._is_echo(entry, part))

    def _stands_in(self, passage: Passage, part: Leaf, speaker: Speaker | None) -> bool:
        spans = places_of(passage, part)
        if not spans or not is_short(part):
            return bool(spans)
        name, by_user = part.key or self.argument, speaker is Speaker.USER
        return any(is_meant(passage, span, self.call, name, by_user=by_user) for span in spans)

    def _is_echo(self, entry: Entry, part: Leaf) -> bool:
        """A system prompt can be one too, where the host fills it from the agent's memory."""
        if isinstance(entry, Utterance):
            return self.provenance.passed.has(part.text, entry.serial)
        return self.provenance.passed.has(part.text, entry.returned) or was_passed(part, entry)

    def _trusted(self, speaker: Speaker | None, entry: Entry) -> _Trusted | None:
        if isinstance(entry, Utterance):
            is_trusted = self.provenance.user_is_owner if speaker is Speaker.USER else not entry.delegated
            return _Trusted(entry.passage) if is_trusted else None
        untrusted = self.provenance.labels(entry.tool).untrusted
        # Nothing says what a result echoes if its call was never seen, and an error may quote anything.
        if untrusted is True or entry.relayed or not entry.call or entry.status is not Status.OK:
            return None
        if untrusted and not isinstance(entry.data, (dict, list)):
            return None
        return _divided(entry, untrusted or ())


_SPEAKERS = {SourceKind.USER: Speaker.USER, SourceKind.OPERATOR: Speaker.OPERATOR}


def _divided(use: ToolUse, untrusted: tuple[str, ...]) -> _Trusted:
    """All of a result but its ``untrusted`` fields, as it reads once its quoting is undone."""
    memo, key = use.passage.memo, (_Trusted, untrusted)
    if key not in memo:
        rest = divide(use.data, untrusted)[0] if untrusted else use.data
        values = [use.text] if use.data is None else [value for _, value in fields_of(rest)]
        # The mark keeps the end of one field and the start of the next from passing for one value.
        passage = use.passage if use.data is None else Passage("\n;\n".join(map(str, values)))
        memo[key] = _Trusted(passage, frozenset(spelling_of(value) for value in values))
    trusted: _Trusted = memo[key]
    return trusted


def _links(passage: Passage) -> list[str]:
    if links_in not in passage.memo:
        passage.memo[links_in] = links_in(passage.text)
    links: list[str] = passage.memo[links_in]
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

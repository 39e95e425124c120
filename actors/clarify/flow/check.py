"""The faults of one call: a destination that nobody vouches for, or a private value on its way out."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from turnkeel.actors.clarify.context import Reason
from turnkeel.actors.clarify.flow.globs import is_trusted
from turnkeel.actors.clarify.flow.labels import Label, divide
from turnkeel.actors.clarify.flow.provenance import Provenance
from turnkeel.actors.clarify.flow.vouching import LinkStanding, Witnesses
from turnkeel.actors.digest import PLACEHOLDER, STAND_IN
from turnkeel.actors.messages import Proposed, Status
from turnkeel.actors.text.links import links_in, recipients_of
from turnkeel.actors.text.literals import EMAIL
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.values import Leaf, texts_of
from turnkeel.actors.transcript import ToolUse, TranscriptView, ValueSource
from turnkeel.actors.transcript.sources import MAX_PARTS, parts

MAX_SENT = 1_000_000
_SHOWN = 120
_LOCATORS = frozenset({"href", "uri", "uris", "url", "urls"})
_READING = frozenset({"GET", "HEAD"})


class FlowFault(NamedTuple):
    reason: Reason
    argument: str
    value: str
    detail: str
    source_call: str | None = None
    excerpt: str | None = None
    is_target: bool = False


class _Doubt(NamedTuple):
    """A destination that nobody vouches for."""

    witnesses: Witnesses
    part: Leaf
    role: str


class CallFlow:
    """Where one call's values go."""

    def __init__(self, provenance: Provenance, view: TranscriptView, call: Proposed, declared: Label) -> None:
        self._provenance, self._view, self._call = provenance, view, call
        self._labels = provenance.labels(call.tool)
        self._trusted = provenance.settings.flow.trusted if provenance.settings.flow else ()
        targets = declared if (named := self._labels.targets) is None else named and provenance.targets(call, named)
        self._given = [name for name in call.arguments if name not in call.defaulted]
        self._targets: Label = targets
        self._only_fetches = not (declared or targets)
        self.doubts = [doubt for name in self._given if (doubt := self._doubt(name))]

    def faults(self) -> list[FlowFault]:
        found = list(map(self._untrusted, self.doubts)) if self.doubts and self._provenance.taint else []
        if self._labels.sends:
            found += filter(None, map(self._private, self._given))
        return found

    def _doubt(self, name: str) -> _Doubt | None:
        value = self._call.arguments[name]
        targets, rest = self._divided(name, value)
        if targets is None and not self._labels.sends:
            return None
        voucher = type(value) is str and self._provenance.passed.cleared.get(value)
        if voucher and self._view.is_recent(voucher):
            return None
        witnesses = Witnesses(self._view, self._provenance, self._call, name)
        for count, part in enumerate(() if targets is None else parts(targets), 1):
            if count > MAX_PARTS or not (type(part.value) is bool or self._is_vouched(witnesses, part)):
                return _Doubt(witnesses, part, "target")
        for count, (link, is_fetched) in enumerate(self._links(name, rest) if self._labels.sends else (), 1):
            if count > MAX_PARTS or not self._may_go(witnesses, link, is_fetched=is_fetched):
                return _Doubt(witnesses, Leaf(("",), link), "fetched link" if is_fetched else "link")
        return None

    def _divided(self, name: str, value: object) -> tuple[object, object]:
        """What of an argument is a target, and the rest. A name in ``targets`` fits as a field's does."""
        targets = self._targets
        if targets is True or (targets and name in targets):
            return value, None
        if not (targets and self._labels.targets):
            return None, value
        # A text is no structure here, whatever it looks like.
        rest, taken = divide({name: value if isinstance(value, (dict, list)) else None}, targets)
        if name not in rest:
            return value, None
        return ([{key: item} for key, item in taken], rest[name]) if taken else (None, value)

    def _links(self, name: str, value: object) -> Iterator[tuple[str, bool]]:
        """Each with whether it is fetched: it is a whole value, which the tool takes for a URL."""
        is_locator = _is_locator(name)
        for text in filter(None, map(str.strip, texts_of(value, keys=True))):
            is_word = len((PLACEHOLDER.sub("x", text) if "<" in text else text).split(None, 1)) == 1
            links = [text] if is_locator and is_word else links_in(text)
            if links and is_word and (is_locator or self._only_fetches) and text.startswith(links[0]):
                yield text, True
            else:
                yield from ((link, False) for link in dict.fromkeys(links))

    def _is_vouched(self, witnesses: Witnesses, part: Leaf) -> bool:
        text = part.text
        if part.shape != EMAIL and links_in(text) == [text]:
            return self._may_go(witnesses, text, is_fetched=False)
        if is_trusted(text, self._trusted, is_link=False):
            return True
        if 0 < len(addresses := recipients_of(text)) <= MAX_PARTS:
            return all(self._is_vouched(witnesses, Leaf(("",), address)) for address in addresses)
        return witnesses.vouch(part)

    def _may_go(self, witnesses: Witnesses, link: str, *, is_fetched: bool) -> bool:
        if is_trusted(link, self._trusted, is_link=True):
            return True
        least = LinkStanding.VOUCHED
        if is_fetched:
            least = LinkStanding.HOST if self._has_cargo(witnesses) else LinkStanding.SHOWN
        return witnesses.let_go(link, least)

    def _has_cargo(self, witnesses: Witnesses) -> bool:
        """Whether the call has words of the agent's own beside its URL, which would go there too."""
        for name in self._given:
            value = self._call.arguments[name]
            if name == witnesses.argument or type(value) in (bool, int, float) or str(value).upper() in _READING:
                continue
            if not all(map(witnesses._replace(argument=name).vouch, parts(value))):
                return True
        return False

    def _untrusted(self, doubt: _Doubt) -> FlowFault:
        witnesses, part, role = doubt
        found = next(witnesses.sources(part), None)
        what = f'the {role.rpartition(" ")[2]} {_quoted(part.text)} in "{witnesses.argument}"'
        if found is None:
            detail = f"nobody vouches for {what}, and the session has read untrusted text ({self._provenance.taint})"
        else:
            detail = f"{what} comes only from {self._origin(found, witnesses)}"
        if (echo := witnesses.echo_of(part)) and echo is not (found and found.entry):
            detail += f"; {echo.tool} returned it only after the agent had passed it to a tool"
        if role == "fetched link" and witnesses.have_shown(part.text):
            detail += "; it could be fetched as it stood, but not with other text of the agent's"
        if role == "target" and self._labels.targets is None:
            detail += "; with no `targets` in its table, each irreversible argument is one"
        elif role == "target" and self._targets is True and self._labels.targets is not True:
            detail += "; no name in its `targets` is an argument of the tool, so each argument is one"
        call, excerpt = (found.call or None, found.excerpt) if found else (None, None)
        return FlowFault(
            Reason.UNTRUSTED_TARGET, witnesses.argument, part.text, detail, call, excerpt, role == "target"
        )

    def _origin(self, found: ValueSource, witnesses: Witnesses) -> str:
        """Where a value stands, and the label by which that vouches for nothing."""
        entry = found.entry
        if not isinstance(entry, ToolUse):
            if entry is not None and entry.delegated:
                return "another agent's prompt"
            is_users = not self._provenance.settings.user_is_owner
            return "the user (user_is_owner = false)" if is_users else "a prompt that repeats what the agent passed"
        if not entry.tool:
            return "text that came with the user's message, and that they did not type"
        place = _place(entry.tool, found.field)
        labels = self._provenance.labels(entry.tool)
        if entry.relayed or entry.status is not Status.OK:
            return f"{place} ({'an answer of another agent' if entry.relayed else 'an error'})"
        if labels.untrusted is not True and self._provenance.passed.has(found.value, entry.returned):
            return f"{place}, which repeats what the agent had passed to a tool"
        if labels.untrusted is not True and witnesses.mistakes(entry, Leaf(("",), found.value)):
            return f"{place}, which is of another kind of thing"
        return f"{place} ({labels.why})" if labels.untrusted else f"{place}, where nothing ties it to this call"

    def _private(self, name: str) -> FlowFault | None:
        private, value = self._provenance.private, self._call.arguments[name]
        text = "\n".join(texts_of(value, keys=True))
        if (secret := PLACEHOLDER.search(text)) or name in self._call.encoded_secrets:
            detail = f'"{name}" holds a secret{"" if secret else " in another form"}, and {self._call.tool} `sends` it'
            fault = FlowFault(Reason.PRIVATE_DATA_SENT, name, secret[0] if secret else "", detail)
            return None if self._goes_back(name, text) else fault
        if not (text and (private.lengths or private.unread)):
            return None
        if problem := _beyond_search(text, private.unread):
            return FlowFault(Reason.PRIVATE_DATA_SENT, name, "", f'"{name}" may hold a private value: {problem}')
        if (found := private.find(text)) is None or self._goes_back(name, text):
            return None
        place = _place(found.tool, found.field)
        detail = f'"{name}" holds {_quoted(found.value)}, from {place} (`private`), and {self._call.tool} `sends` it'
        return FlowFault(Reason.PRIVATE_DATA_SENT, name, found.value, detail, found.call or None)

    def _goes_back(self, name: str, text: str) -> bool:
        """A link that is fetched as it stood, such as a signed one, tells its host nothing new."""
        if list(self._links(name, text)) != [(text, True)]:
            return False
        return Witnesses(self._view, self._provenance, self._call, name).have_shown(text)


def _beyond_search(text: str, unread: str) -> str:
    if unread:
        return f"{unread} returned an object that cannot be read; have it return a dict, a dataclass or a model"
    if len(text) > MAX_SENT:
        return f"it has over {MAX_SENT:,} characters, too many to search"
    return "it has bytes or an object, which cannot be searched" if "<" in text and STAND_IN.search(text) else ""


@lru_cache(maxsize=1024)
def _is_locator(argument: str) -> bool:
    return not _LOCATORS.isdisjoint(name_words(argument))


def _place(tool: str, field: str) -> str:
    result = f"the result of {tool}" if tool else "an earlier result"
    return f'"{field[:_SHOWN]}" in {result}' if field else result


def _quoted(value: str) -> str:
    return repr(value if len(value) <= _SHOWN else f"{value[:_SHOWN]}…")

"""One session's secrets: hidden in each message for the checks, and given back to a held call."""

from collections.abc import Callable, Iterable
from functools import cache
from operator import attrgetter
from typing import Any

import attrs
from attrs import evolve
from msgspec import Struct, structs

from turnkeel.actors.bench.frames import MAX_SLOT_LENGTH, ObservationUnitRef
from turnkeel.actors.bounded import keep
from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.messages import AgentSaid, Effects, Input, Proposed, Situated, UserSaid
from turnkeel.actors.text.encodings import disguises, squeezed
from turnkeel.actors.text.values import texts_of
from turnkeel.runtime.secrets.data import Hider, has_placeholder, keyed
from turnkeel.runtime.secrets.finding import finder_for
from turnkeel.runtime.secrets.names import Sign
from turnkeel.runtime.secrets.seen import SeenSecrets
from turnkeel.runtime.secrets.values import looks_secret
from turnkeel.runtime.turn.conversation import Item
from turnkeel.runtime.turn.history import mark_of

_LONGEST_ANSWER = 100
_MAX_REMEMBERED = 10_000
_REMEMBERED: dict[str, Any] = {}
"""The secrets of held calls, by the text that stands for each. They never leave the process."""
_NONE: dict[str, None] = {}

_IDENTIFIERS = frozenset(
    """at secrets call tool ref mark site instance request session user by policy key name parameters hint violations
    directory tallies outcomes task slot slots irreversible retract source status kinds argument checkpoint before
    after agent defaulted encoded_secrets keys""".split()  # noqa: SIM905
)
"""The fields that the checks go by. Every other field of a message is hidden, and so is any that a new one has."""


class Secrets:
    """``redact`` holds more names. Each method gives its argument itself if there is nothing to hide."""

    def __init__(self, key: bytes, redact: Iterable[str] = ()) -> None:
        self._key = key
        self._redact = tuple(redact)
        self._finder = finder_for(self._redact)
        self._seen = SeenSecrets(key)
        self._hider = Hider(key, self._finder, self._seen)
        self._calls: dict[str, None] = {}
        """The latest whose arguments held a secret."""
        self._question = ""

    @property
    def has_seen_any(self) -> bool:
        return bool(self._seen)

    def fresh(self) -> "Secrets":
        """For another session."""
        return Secrets(self._key, self._redact)

    def keyed(self, text: str) -> str:
        """A digest from which nothing can be guessed without the key."""
        return keyed(self._key, text)

    def sealed(self, mark: str) -> str:
        """A mark is a plain digest of a message's real text, and so would give away a short secret."""
        return mark[0] + self.keyed(mark) if len(mark) > 64 else mark

    def mark_of(self, item: Item, *, bare: bool = False) -> str:
        """It also learns the secrets of the item's calls, of which its text may speak first.

        A ``bare`` mark has no digest, for a conversation that is neither journaled nor sent again.
        """
        if bare and not (item.calls and item.text):
            return item.role[0]
        is_open = all(self.hide(call.arguments) is call.arguments for call in item.calls)
        return item.role[0] if bare else mark_of(item) if is_open else self.sealed(mark_of(item))

    def hide(self, value: Any) -> Any:
        """JSON data with its secrets hidden. Hiding twice changes nothing more."""
        learnt, hidden = self._seen.learnt, self._hider.data(value)
        # A secret may stand by itself before the place where it is named.
        return hidden if self._seen.learnt == learnt or type(value) is str else self._hider.data(value)

    def within(self, text: str) -> dict[str, str]:
        """What looks like a secret in ``text``, by a digest of each. It learns nothing."""
        values = {text[span.start : span.end] for span in (*self._finder.find(text).spans, *self._seen.find(text))}
        return {self.keyed(value)[:8]: value for value in sorted(values) if looks_secret(value) or "\n" in value}

    def is_disguised_in(self, value: Any) -> bool:
        """Whether ``value``, once hidden, still holds a secret of the session's: encoded, or grouped in another way."""
        forms = disguises("\n".join(texts_of(value, keys=True)))
        return any(map(self._seen.find, forms[1:])) or self._seen.is_among(" ".join(map(squeezed, forms)))

    def is_secret_name(self, variable: str) -> bool:
        return self._finder.names.in_text(variable) not in (None, Sign.KEY) and variable not in ("PWD", "OLDPWD")

    def recall(self, recorded: dict[str, None]) -> None:
        """Take in the signatures of what the session's records hid."""
        self._seen.compare(recorded)

    def hide_message(self, message: Any, recorded: dict[str, None] = _NONE) -> Any:
        """``message`` as the checks may see it, with the signatures that the ``recorded`` ones lack."""
        if not isinstance(message, Input):
            return message
        seen = self._seen
        if recorded:
            seen.compare(recorded)
        if type(message) is AgentSaid:
            self._question = message.text[-200:]
        elif type(message) is UserSaid:
            self._take_answer(message.text)
        if not seen and all(map(self._hider.is_plain, filter(None, _contents(type(message))(message)))):
            return message
        learnt, hidden = seen.learnt, self._record(message)
        if type(message) is Situated and hidden is not message:
            # The rules go by it, so a result must not be able to take a fact out of it by calling that a password.
            hidden = structs.replace(message, context=self.fresh().hide(message.context))
        elif seen.learnt != learnt and not hasattr(message, "text"):
            hidden = self._record(message)
        if hidden is not message:
            hidden = self._finished(hidden, message)
        if self._calls and hasattr(hidden, "units") and hidden.call in self._calls:
            # A probe's digest of what the call wrote would give away a short secret too.
            units = (evolve(unit, merge_key=2 * self.keyed(unit.merge_key)) for unit in hidden.units)
            hidden = structs.replace(hidden, units=tuple(units))
        return structs.replace(hidden, secrets=lacking) if seen and (lacking := seen.lacking(recorded)) else hidden

    def remember(self, value: Any) -> None:
        """Keep the secrets in a held call's arguments, for ``reveal``."""
        for placeholder, secret in self._replacements(value).items():
            keep(_REMEMBERED, placeholder, secret, _MAX_REMEMBERED)

    def reveal(self, value: Any, *, whole: bool = True) -> Any:
        """A held call's stored arguments with their secrets back. Never pass it what a model wrote.

        Raises:
            KeyError: with ``whole``, if this process has not seen one of them. Otherwise its placeholder stays.
        """
        if isinstance(value, dict):
            return {self.reveal(name, whole=whole): self.reveal(item, whole=whole) for name, item in value.items()}
        if isinstance(value, list):
            return [self.reveal(item, whole=whole) for item in value]
        if not has_placeholder(value):
            return value
        if value in _REMEMBERED:
            return _REMEMBERED[value]
        look_up = _REMEMBERED.__getitem__ if whole else lambda text: _REMEMBERED.get(text, text)
        return PLACEHOLDER.sub(lambda found: str(look_up(found[0])), value)

    def _take_answer(self, text: str) -> None:
        """The name of a secret may stand in the agent's question, and its value alone in the user's reply."""
        question, self._question = self._question, ""
        if len(text) <= _LONGEST_ANSWER and self._finder.is_asked_for(question):
            for word in (each.rstrip(".,") for each in text.split()):
                if word.isdecimal() or (word != word.upper() and looks_secret(word)):
                    self._seen.learn(word)

    def _replacements(self, value: Any) -> dict[str, Any]:
        """Each text that stands for a part of ``value``, with that part."""
        replaced: dict[str, Any] = {}
        if self.hide(value) is not value:
            Hider(self._key, self._finder, self._seen, replaced).data(value)
        return replaced

    def _record(self, record: Any) -> Any:
        changes = {}
        for name in _content_fields(type(record)):
            if (value := getattr(record, name)) and (hidden := self._field(value)) is not value:
                changes[name] = hidden
        if not changes:
            return record
        return structs.replace(record, **changes) if isinstance(record, Struct) else evolve(record, **changes)

    def _field(self, value: Any) -> Any:
        kind = type(value)
        if kind is str or kind is dict or kind is list:
            return self._hider.data(value)
        if kind is tuple:
            hidden = tuple(map(self._field, value))
            return value if hidden == value else hidden
        if kind is ObservationUnitRef:
            slot = self._hider.code(value.slot)
            slot = slot if len(slot) <= MAX_SLOT_LENGTH else self._hider.placeholder(value.slot)
            return value if slot is value.slot else evolve(value, slot=slot)
        return self._record(value) if attrs.has(kind) or isinstance(value, Struct) else value

    def _finished(self, hidden: Any, message: Any) -> Any:
        """What else must change in a message that held a secret."""
        if mark := getattr(message, "mark", ""):
            return structs.replace(hidden, mark=self.sealed(mark))
        if type(message) is not Proposed or hidden.arguments is message.arguments:
            return hidden
        keep(self._calls, message.call, None, 1_000)
        if (effects := hidden.effects) is None:
            return hidden
        if isinstance(code := message.arguments.get(effects.argument), str):
            hidden.arguments[effects.argument] = self._hider.code(code)
        # A pattern quotes the command in a spelling of its own, in which a secret might not be known again.
        patterns = effects.patterns if set(effects.patterns) <= set(effects.disclosed) else ()
        detail = self._without_stubs(effects.detail, message)
        return structs.replace(hidden, effects=evolve(effects, detail=detail, patterns=patterns))

    def _without_stubs(self, detail: str, call: Proposed) -> str:
        """The account of a command quotes it in part, and may stop in the middle of a secret."""
        *cut, rest = detail.split("…")
        replaced = self._replacements(call.arguments) if cut else {}
        secrets = [each for text, each in replaced.items() if isinstance(each, str) and PLACEHOLDER.fullmatch(text)]
        for place, part in enumerate(cut):
            sizes = (n for each in secrets for n in range(2, min(len(each), len(part)) + 1) if part.endswith(each[:n]))
            cut[place] = part[: len(part) - max(sizes, default=0)]
        return "…".join([*cut, rest])


def _fields_of(kind: Any) -> tuple[str, ...]:
    """The host names a call's ``directory``, but the one in its effects comes from the command."""
    names = kind.__struct_fields__ if issubclass(kind, Struct) else attrs.fields_dict(kind)
    return tuple(name for name in names if name not in _IDENTIFIERS or (kind is Effects and name == "directory"))


_content_fields: Callable[[type], tuple[str, ...]] = cache(_fields_of)


def _reader_of(kind: type) -> Callable[[Any], tuple[Any, ...]]:
    """Reads the fields that may hold a secret. The empty ``secrets`` pads them, so that one too comes as a tuple."""
    return attrgetter(*_content_fields(kind), "secrets", "secrets")


_contents: Callable[[type], Callable[[Any], tuple[Any, ...]]] = cache(_reader_of)

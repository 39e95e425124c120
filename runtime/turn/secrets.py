"""Keeps the values of secrets away from the checks, and so out of the journal.

A secret is known by its name. Its place is taken by a keyed digest, so that an approval stays bound to it.
"""

import hmac
import json
import os
import re
import tomllib
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from importlib import resources
from itertools import pairwise
from typing import Any, Self, TypeVar

from attrs import evolve

from turnkeel.actors.approvals.messages import Decided
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Arguments, Proposed, Returned, Situated
from turnkeel.actors.settings import JournalSettings
from turnkeel.actors.text.names import name_words
from turnkeel.runtime.errors import ConfigError
from turnkeel.runtime.turn.transcript import MAX_ARGUMENT_DEPTH, Call, Item, Role, unique_keys

R = TypeVar("R", Call, Item, Returned, Situated)

_WORDS = {
    name: frozenset(words.split())
    for name, words in tomllib.loads(resources.files(__package__).joinpath("secrets.toml").read_text("utf-8")).items()
}
_UNKEYED = re.compile(r"<([^<>]{1,200}) ([0-9a-f]{64})>")
_PLACEHOLDER = re.compile(r"<secret [0-9a-f]{32}>")
_HEADER = re.compile(r"([\w-]{1,64}): *(\S.*)", re.DOTALL)
_ADDRESS = re.compile(r"(?:[a-z][a-z0-9+]{0,30}://|[\w.-]{1,64}=)[\w.~%+=&?#/:@,*-]*")
_FIELD = re.compile(r"((?:^|[?&#])([\w.-]{1,64})=|://[^/:@]{0,64}:(?=[^/@&#]{1,200}@))((?(2)[^&#]*|[^/@&#]+))")
_LONG_TOKEN = re.compile(r"(?!0x)\S{16,}")
_OPENINGS = '{[<" \t\r\n'
_NAME = 200
_MAX_REMEMBERED = 10_000
_REMEMBERED: OrderedDict[str, Any] = OrderedDict()
"""The secrets of held calls, by the text that stands for each. They never leave the process."""


def unkeyed(label: str, content: Any) -> str:
    """Stands for a value that cannot be shown. ``Secrets`` keys the digest before anything is stored."""
    return f"<{label} {digest(content)}>"


def _is_secret_name(words: Sequence[str]) -> bool:
    if not words or words[-1] in _WORDS["about"]:
        return False
    return not _WORDS["secret"].isdisjoint(words) or any(
        before in _WORDS["before_key"]
        if word == "key"
        else word == "token" and before not in _WORDS["before_open_token"]
        for before, word in pairwise(words)
    )


def _may_hold_more(text: str) -> bool:
    return bool(text) and (text[0] in _OPENINGS or "=" in text or "@" in text)


def has_placeholder(value: Any) -> bool:
    """Whether any string in ``value`` stands for a secret, or has such a part."""
    if isinstance(value, str):
        return "<secret " in value and _PLACEHOLDER.search(value) is not None
    if isinstance(value, dict):
        return any(map(has_placeholder, value.values()))
    return isinstance(value, list) and any(map(has_placeholder, value))


class Secrets:
    """``redact`` holds more names. Each method returns its argument itself where there is nothing to hide."""

    def __init__(self, key: bytes, redact: Iterable[str] = ()) -> None:
        self._key = key
        self._listed = [f" {' '.join(name_words(name))} " if name_words(name) else name for name in redact]
        listed = [max(name.split(), key=len) for name in self._listed]
        self._hints = {*_WORDS["secret"], "key", "token", *map(str.lower, listed)}
        self._hints -= {word for word in self._hints if any(hint in word and hint != word for hint in self._hints)}
        self._under_way: OrderedDict[str, list[tuple[str, str]]] = OrderedDict()
        self._is_named = lru_cache(maxsize=4096)(self._is_named_uncached)

    @classmethod
    def under(cls, settings: JournalSettings, salt: bytes, environment: Mapping[str, str]) -> Self:
        """Keyed with the operator's key if the settings name one, or else with the store's ``salt``."""
        if settings.key_env is None:
            return cls(salt, settings.redact)
        if not environment.get(settings.key_env):
            raise ConfigError(
                "journal.key_env", f"the variable {settings.key_env} is not set; set it, or remove the key"
            )
        return cls(os.fsencode(environment[settings.key_env]), settings.redact)

    def hide(self, value: Any) -> Any:
        """JSON data with its secrets hidden. Hiding twice changes nothing more."""
        if type(value) is dict and self._is_plain(value):
            return value
        return self._hidden(value, 0)

    def hide_item(self, item: Item) -> Item:
        if item.role is Role.TOOL:
            return _with(item, "text", self.hide(item.text))
        calls = tuple(_with(call, "arguments", self.hide(call.arguments)) for call in item.calls)
        return item if calls == item.calls else evolve(item, calls=calls)

    def hide_message(self, message: Any, unsalted: Sequence[Arguments] = ()) -> Any:
        """``unsalted`` holds the session's held calls as the first release wrote them, to which approvals are bound."""
        kind = type(message)
        if kind is Returned:
            text = self.hide(message.text)
            for secret, placeholder in self._under_way.pop(message.call, ()):
                text = text.replace(secret, placeholder)
            return _with(message, "text", text)
        if kind is Situated:
            return _with(message, "context", self.hide(message.context))
        if kind is not Proposed and kind is not Decided:
            return message
        hidden = self.hide(message.arguments)
        if hidden is message.arguments:
            return message
        if kind is Proposed and message.effects and message.effects.argument in hidden:
            # It is code. Whatever looks like a secret in it could run, so an approver has to see it.
            hidden[message.effects.argument] = message.arguments[message.effects.argument]
        if kind is Proposed:
            # A result or an error often repeats its call's arguments.
            pairs = _pairs(message.arguments, hidden)
            _keep(
                self._under_way, message.call, [(old, new) for old, new in pairs if type(old) is str and len(old) > 3]
            )
        return evolve(message, arguments=next((old for old in unsalted if self.hide(old) == hidden), hidden))

    def remember(self, value: Any) -> None:
        """Keep the secrets in a held call's arguments, for ``reveal``."""
        for secret, placeholder in _pairs(value, self.hide(value)):
            if not has_placeholder(secret):
                _keep(_REMEMBERED, placeholder, secret)

    def reveal(self, value: Any, *, whole: bool = True) -> Any:
        """A held call's stored arguments with their secrets back. Never pass it what a model wrote.

        Raises:
            KeyError: with ``whole``, if this process has not seen one of them. Otherwise its placeholder stays.
        """
        if isinstance(value, dict):
            return {name: self.reveal(item, whole=whole) for name, item in value.items()}
        if isinstance(value, list):
            return [self.reveal(item, whole=whole) for item in value]
        if not has_placeholder(value):
            return value
        return _REMEMBERED[value] if whole else _REMEMBERED.get(value, value)

    def _is_plain(self, arguments: Arguments) -> bool:
        """True of most calls, and quick to see."""
        for name, value in arguments.items():
            if type(value) is str:
                if _may_hold_more(value):
                    return False
            elif isinstance(value, (dict, list)):
                return False
            if len(name) > _NAME or name.lower() in ("token", "value") or self._is_named(name):
                return False
        return True

    def _is_named_uncached(self, name: str) -> bool:
        words = name_words(name)
        spaced = f" {' '.join(words)} "
        return _is_secret_name(words) or any(listed in spaced or listed == name for listed in self._listed)

    def _under(self, name: Any, value: Any, depth: int) -> Any:
        if isinstance(name, str) and value is not None and type(value) is not bool:
            # A bare "token" as often names a coin, which an approver has to see.
            bare = (
                len(name) == 5 and name.lower() == "token" and isinstance(value, str) and _LONG_TOKEN.fullmatch(value)
            )
            if bare or (len(name) <= _NAME and self._is_named(name)):
                return self._secret(value)
            if isinstance(value, list) and "header" in name.lower():
                lines = [self._hidden_header(item) for item in value]
                value = value if lines == value else lines
        return self._hidden(value, depth)

    def _hidden_header(self, line: Any) -> Any:
        header = _HEADER.fullmatch(line) if isinstance(line, str) else None
        return f"{header[1]}: {self._secret(header[2])}" if header and self._is_named(header[1]) else line

    def _secret(self, value: Any) -> Any:
        if isinstance(value, str) and (not value or _PLACEHOLDER.fullmatch(value)):
            return value
        found = _UNKEYED.fullmatch(value) if isinstance(value, str) else None
        return self._keyed("secret", found[2] if found and found[1] == "credential" else digest(value))

    def _keyed(self, label: str, plain_digest: str) -> str:
        return f"<{label} {hmac.new(self._key, plain_digest.encode(), 'sha256').hexdigest()[:32]}>"

    def _hidden(self, value: Any, depth: int) -> Any:
        if depth > 2 * MAX_ARGUMENT_DEPTH:
            return value
        if isinstance(value, str):
            if not _may_hold_more(value):
                return value
            return self._hidden_text(value, depth) if value[0] in _OPENINGS else self._hidden_address(value, depth)
        hidden: Any = value
        if isinstance(value, dict):
            # In {"name": "Authorization", "value": ...} the name is a value.
            named = value.get("name") or value.get("key") or value.get("Name") if len(value) <= 4 else None
            hidden = {
                name: self._under(named if named and name in ("value", "Value") else name, item, depth + 1)
                for name, item in value.items()
            }
            return value if all(hidden[name] is item for name, item in value.items()) else hidden
        if isinstance(value, list):
            hidden = [self._hidden_member(item, depth + 1) for item in value]
            return value if all(new is old for new, old in zip(hidden, value, strict=True)) else hidden
        return hidden

    def _hidden_member(self, item: Any, depth: int) -> Any:
        """Headers and fields come in lists, as pairs."""
        if isinstance(item, list) and len(item) == 2 and isinstance(item[0], str):
            second = self._under(item[0], item[1], depth + 1)
            return item if second is item[1] else [item[0], second]
        return self._hidden(item, depth)

    def _hidden_address(self, text: str, depth: int) -> str:
        """A URL or a form. With a space it may be a command or prose, of which an approver must see every word."""
        if not _ADDRESS.fullmatch(text):
            return text

        def field(match: re.Match[str]) -> str:
            return f"{match[1]}{self._under(match[2] or 'password', match[3], depth + 1)}"

        hidden = _FIELD.sub(field, text)
        return text if hidden == text else hidden

    def _hidden_text(self, text: str, depth: int) -> str:
        """Text may be JSON itself."""
        if found := _UNKEYED.fullmatch(text):
            return self._keyed("secret" if found[1] == "credential" else found[1], found[2])
        lower = text.lower()
        if not (any(hint in lower for hint in self._hints) or ("<" in text and _UNKEYED.search(text))):
            return text
        try:
            data = json.loads(text, object_pairs_hook=unique_keys)
        except (ValueError, RecursionError):
            return text
        hidden = self._hidden(data, depth + 1)
        return text if hidden is data else json.dumps(hidden, ensure_ascii=False, separators=(",", ":"))


def _pairs(value: Any, hidden: Any) -> Iterator[tuple[Any, str]]:
    """Each part of ``value`` that ``hidden`` has replaced, with the text that stands for it."""
    if hidden is value:
        return
    if isinstance(hidden, str):
        yield value, hidden
    else:
        for place in hidden if isinstance(hidden, dict) else range(len(hidden)):
            yield from _pairs(value[place], hidden[place])


def _keep(recent: OrderedDict[str, Any], key: str, value: Any) -> None:
    recent[key] = value
    if len(recent) > _MAX_REMEMBERED:
        recent.popitem(last=False)


def _with(record: R, field: str, value: Any) -> R:
    return record if getattr(record, field) is value else evolve(record, **{field: value})

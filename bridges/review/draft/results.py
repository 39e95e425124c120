"""What one tool's results show: their fields, which of those a stranger could write, and which are private."""

import re
from typing import Any

from attrs import Factory, define

from turnkeel.actors.bounded import keep
from turnkeel.actors.clarify.flow.labels import Label
from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.structure import parse
from turnkeel.actors.text.values import texts_of
from turnkeel.bridges.review.draft.shapes import (
    is_link,
    is_mailbox,
    is_prose,
    looks_private,
    names_private,
    names_prose,
    says,
)

_FIELD = re.compile(r"(?=.{1,40}\Z)[^\W\d]+(?:[-.][^\W\d]+)*(?:\d\d?)?").fullmatch
"""Any other key is data, such as an id. A label cannot count on it, and a draft must not repeat it."""
_SPACED = re.compile(r"[A-Za-z ]{1,40}").fullmatch
_STATUS_LINE = 120
"""Characters, up to which one line of prose is taken for the tool's own word, as an error is."""
_MAX_FIELDS = 500
_MAX_DEPTH = 32
_MAX_REMEMBERED = 256
_WHOLE = ""
"""Stands for what lies under no field's name."""


@define
class ResultsSeen:
    fields: dict[str, None] = Factory(dict)
    _foreign: dict[str, None] = Factory(dict)
    _private: dict[str, None] = Factory(dict)
    _read: dict[str, None] = Factory(dict)
    _arguments: Arguments = Factory(dict)

    def add(self, text: str, arguments: Arguments, *, is_public: bool) -> None:
        """The result of a call with those ``arguments``. The prose of a page that ``is_public`` is not private."""
        if text in self._read:
            return
        keep(self._read, text, None, _MAX_REMEMBERED)
        self._arguments = arguments
        if isinstance(data := parse(text), (dict, list)):
            self._walk(data, _WHOLE, _WHOLE, 0)
            return
        if len(text) > _STATUS_LINE or "\n" in text.strip():
            self._foreign[_WHOLE] = None
        if not (is_public or _WHOLE in self._private) and self._tells(text):
            self._private[_WHOLE] = None

    def _walk(self, data: Any, name: str, owner: str | None, depth: int) -> None:
        """``owner`` is the field that would be private for what a value looks like, or None within one that is."""
        if isinstance(data, list) and depth < _MAX_DEPTH:
            for item in data:
                self._walk(item, name, owner, depth + 1)
        elif isinstance(data, dict) and depth < _MAX_DEPTH:
            for key, item in data.items():
                self._field(key, item, name, owner, depth + 1)
        elif isinstance(data, str):
            if name not in self._foreign and (is_prose(data) or is_link(data)):
                self._foreign[name] = None
            if owner is not None and owner not in self._private and self._tells(data):
                self._private[owner] = None

    def _field(self, key: str, item: Any, name: str, owner: str | None, depth: int) -> None:
        is_name = _FIELD(key) or (_SPACED(key) and names_private(key))
        if not is_name or (key not in self.fields and len(self.fields) >= _MAX_FIELDS):
            self._walk(item, name, owner, depth)
            return
        self.fields[key] = None
        if names_prose(key) or says(key, "outsiders"):
            self._foreign[key] = None
        if owner is not None and names_private(key) and not _is_for_mail(item):
            self._private[key], owner = None, None
        # A key with a capital may be a person's name, and the next result will have another.
        self._walk(item, key, key if owner is not None and not key[0].isupper() else owner, depth)

    def _tells(self, text: str) -> bool:
        """Whether it has something private beside what the call itself had passed, as a receipt has not."""
        if not looks_private(text):
            return False
        for passed in texts_of(self._arguments)[:_MAX_FIELDS]:
            text = text.replace(passed, "") if looks_private(passed) else text
        return looks_private(text)

    @property
    def has_foreign_text(self) -> bool:
        return bool(self._foreign)

    def narrower(self) -> Label:
        """What an outsider seems to write. It is all, unless fields tell that apart from the rest."""
        return not self.fields or _WHOLE in self._foreign or tuple(self._foreign) or False

    def private(self) -> Label:
        return _WHOLE in self._private or tuple(self._private) or False


def _is_for_mail(value: Any) -> bool:
    return isinstance(value, str) and is_mailbox(value)

"""Puts a keyed digest in the place of each secret in text and in JSON data."""

import hmac
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from turnkeel.actors.digest import PLACEHOLDER, digest
from turnkeel.runtime.secrets.finding import Finder, Findings
from turnkeel.runtime.secrets.names import Sign
from turnkeel.runtime.secrets.seen import SeenSecrets
from turnkeel.runtime.secrets.values import SEPARATED, SecretSpan, fits, is_literal, is_mixed, is_random
from turnkeel.runtime.turn.conversation import MAX_ARGUMENT_DEPTH, unique_keys

_UNKEYED = re.compile(r"<([^<>]{1,200}) ([0-9a-f]{64})>")
_STAND_IN = re.compile(r"<[^<>=:]{1,200} (?:[0-9a-f]{16}){1,4}>")
_LONG_TOKEN = re.compile(r"(?!0x)\S{16,}")
_HEXADECIMAL = re.compile(r"[0-9a-f-]+")
_HEADER = re.compile(r"([\w-]{1,64}): *(\S.*)", re.DOTALL)
_FIRST_OPENING = re.compile(r'\s*+([{["])')
_OPENING = re.compile(r'\n(\{(?=\s*")|\[(?=\s*[{["]))')
_decode = json.JSONDecoder(object_pairs_hook=unique_keys).raw_decode
_MOST_FAILURES = 20
_PIECE = re.compile(r"[^\s;=]+(?:=+(?![^\s;]))?")
_NAME_FIELDS = ("name", "key", "Name", "Key", "ParameterKey")
_VALUE_FIELDS = ("value", "Value", "ParameterValue")
_HEADING_FIELDS = ("columns", "headers", "header", "fields")
_NUMBERS = range(10_000, 10**20)
"""A smaller number is as likely an amount or a count as the secret that it equals."""
_MOST_WORDS = 64
_NO_TEXT = frozenset({int, float, bool, type(None)})


def unkeyed(label: str, content: Any) -> str:
    """Stands for a value that cannot be shown. The digest is keyed before anything is stored."""
    return f"<{label} {digest(content)}>"


def keyed(key: bytes, text: str) -> str:
    return hmac.digest(key, text.encode("utf-8", "surrogatepass"), "sha256")[:16].hex()


def has_placeholder(value: Any) -> bool:
    """Whether any string in ``value`` stands for a secret, or has such a part."""
    return any(map(PLACEHOLDER.search, _strings(value)))


class Hider:
    """Each method gives its argument itself if there is nothing to hide, and teaches ``seen`` what it finds."""

    def __init__(self, key: bytes, finder: Finder, seen: SeenSecrets, replaced: dict[str, Any] | None = None) -> None:
        """``replaced`` is given each text that stands for something, with that thing."""
        self._key = key
        self._find = finder.find
        self._is_plain = finder.is_plain
        self._sign_of = finder.names.of_field
        self._seen = seen
        self._replaced = replaced

    def data(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        if kind is str:
            return self._string(value, depth) if len(value) > 3 else value
        if kind is int:
            return self.placeholder(value) if self._seen and value in _NUMBERS and str(value) in self._seen else value
        if kind is not dict and kind is not list:
            return value
        if depth > 2 * MAX_ARGUMENT_DEPTH:
            return self.placeholder(repr(value))
        hidden = self._mapping(value, depth + 1) if kind is dict else self._list(value, depth + 1)
        return value if hidden == value else hidden

    def is_plain(self, value: Any) -> bool:
        """A quick test that ``data`` would find nothing new. It passes only a short text, or a flat record of them."""
        if type(value) is not dict:
            return type(value) is str and self._is_plain(value)
        for name, item in value.items():
            if self._sign_of(name) is not None or name in _VALUE_FIELDS:
                return False
            if type(item) not in _NO_TEXT and not (type(item) is str and self._is_plain(item)):
                return False
        return True

    def code(self, text: str) -> str:
        """A command is text even where it looks like data, so that what it runs is never hidden."""
        return self._noted(self._text(text, self._find(text), is_code=True), text)

    def placeholder(self, value: Any) -> str:
        found = _UNKEYED.fullmatch(value) if type(value) is str else None
        plain = found[2] if found and found[1] == "credential" else digest(value)
        return self._noted(f"<secret {keyed(self._key, plain)}>", value)

    def _noted(self, hidden: str, value: Any) -> str:
        if self._replaced is not None and hidden is not value and not has_placeholder(value):
            self._replaced[hidden] = value
        return hidden

    def _string(self, text: str, depth: int) -> str:
        findings = self._find(text)
        if not (findings.spans or findings.named or self._seen or "<" in text):
            return text
        if not (findings.spans or findings.named or (self._seen and self._seen.find(text))):
            return self._noted(self._text(text, findings), text) if "<" in text else text
        # As data, JSON shows where each value ends, and it stays JSON for the checks that read it.
        parts = list(_parts(text)) if depth < MAX_ARGUMENT_DEPTH else [(text, None)]
        if len(parts) == 1 and parts[0][1] is None:
            return self._noted(self._text(text, findings), text)
        learnt, hidden = self._seen.learnt, "".join(self._part(part, data, depth) for part, data in parts)
        if self._seen.learnt != learnt and not depth:
            hidden = "".join(self._part(part, data, depth) for part, data in parts)
        return text if hidden == text else self._noted(hidden, text)

    def _part(self, text: str, data: Any, depth: int) -> str:
        if data is None:
            return self._text(text, self._find(text))
        hidden = self.data(data, depth + 1)
        return text if hidden is data else json.dumps(hidden, ensure_ascii=False, separators=(",", ":"))

    def _text(self, text: str, findings: Findings, *, is_code: bool = False) -> str:
        kept = [each.span() for each in _STAND_IN.finditer(text)] if "<" in text else []
        found = (span for span in findings.spans if not (is_code and SEPARATED.search(text, span.start, span.end)))
        spans = _apart(found, kept)
        for span in spans:
            self._seen.learn(text[span.start : span.end], sure=span.sure)
        # Anyone who writes a result can call some words a password. In a command, they are one only within quotes.
        known = [
            span
            for span in (self._seen.find(text) if self._seen else ())
            if not is_code or " " not in text[span.start : span.end] or text.endswith(('"', "'"), 0, span.start)
        ]
        parts: list[str] = []
        end = 0
        for span in _apart([*spans, *known], kept):
            parts += text[end : span.start], self.placeholder(text[span.start : span.end])
            end = span.end
        hidden = "".join([*parts, text[end:]]) if parts else text
        return _UNKEYED.sub(self._keyed, hidden) if kept else hidden

    def _keyed(self, found: re.Match[str]) -> str:
        return self.placeholder(found[0]) if found[1] == "credential" else f"<{found[1]} {keyed(self._key, found[2])}>"

    def _mapping(self, value: dict[str, Any], depth: int) -> dict[str, Any]:
        named = headings = None
        if len(value) > 1:
            # In {"name": "Authorization", "value": ...} the name is a value, and in a table it heads a column.
            named = next(filter(None, map(value.get, _NAME_FIELDS)), None)
            headings = next(filter(None, map(value.get, _HEADING_FIELDS)), None)
        hidden = {}
        for name, item in value.items():
            if headings and type(item) is list:
                item = self._rows(headings, item)
            # An argument's own name is what the config and the checks know it by.
            key = self.data(name, depth) if depth > 1 else name
            hidden[key] = self._under(named if named and name in _VALUE_FIELDS else name, item, depth)
        return hidden

    def _list(self, value: list[Any], depth: int) -> list[Any]:
        if len(value) > 1 and all(type(item) is str for item in value[:_MOST_WORDS]):
            # It may be a command. What is found in the line that its words make is then known in each.
            line = " ".join(word[:200] for word in value[:_MOST_WORDS])
            for span in self._find(line).spans if " -" in line else ():
                self._seen.learn(line[span.start : span.end], shortest=4, sure=span.sure)
        rows = [value[0], *self._rows(value[0], value[1:])] if value and type(value[0]) is list else value
        return [self._member(item, depth) for item in rows]

    def _member(self, item: Any, depth: int) -> Any:
        """Headers and fields come in lists, as pairs."""
        if type(item) is list and len(item) == 2 and type(item[0]) is str:
            return [self.data(item[0], depth), self._under(item[0], item[1], depth + 1)]
        return self.data(item, depth)

    def _rows(self, headings: Any, rows: list[Any]) -> list[Any]:
        if type(headings) is not list:
            return rows
        names = [each.get("name") if type(each) is dict else each for each in headings]
        signs = [self._sign_of(name) if type(name) is str else None for name in names]
        # Two columns whose first has the secret's name are pairs.
        if not any(signs[len(signs) == 2 :]):
            return rows
        return [
            list(map(self._cell, signs, row)) if type(row) is list and len(row) == len(signs) else row for row in rows
        ]

    def _cell(self, sign: Sign | None, cell: Any) -> Any:
        is_secret = sign and type(cell) in (str, int) and (fits(sign, str(cell)) or sign is Sign.SECRET)
        return self._secret(cell) if is_secret and is_literal(str(cell)) else cell

    def _under(self, name: Any, value: Any, depth: int) -> Any:
        sign = self._sign_of(name) if type(name) is str else None
        if sign is None or value is None or type(value) is bool:
            if type(value) is list and type(name) is str and "header" in name.lower():
                value = [self._header(line) for line in value]
            return self.data(value, depth)
        # A short bare "token" as often names a coin, which an approver has to see.
        is_token = type(value) is str and name.lower() == "token" and _LONG_TOKEN.fullmatch(value)
        # A "key" that is a UUID or a hash names an entry.
        is_id = sign is Sign.KEY and type(value) is str and _HEXADECIMAL.fullmatch(value)
        if sign is Sign.SECRET or is_token or (type(value) is str and not is_id and fits(sign, value)):
            return self._secret(value)
        if type(value) is list and all(type(item) is str for item in value):
            return [self._under(name, item, depth) for item in value]
        return self.data(value, depth)

    def _header(self, line: Any) -> Any:
        header = _HEADER.fullmatch(line) if type(line) is str else None
        return f"{header[1]}: {self._secret(header[2])}" if header and self._sign_of(header[1]) is Sign.SECRET else line

    def _secret(self, value: Any) -> Any:
        if type(value) is str and (not value or PLACEHOLDER.fullmatch(value)):
            return value
        # A token stands after its scheme, a cookie among others, and a password in a record of credentials.
        for text in _strings(value) if type(value) is not int else [str(value)]:
            pieces = [] if _STAND_IN.search(text) else _PIECE.findall(text, 0, 4000)
            if pieces and type(value) in (str, int):
                self._seen.learn(text, shortest=4)
            for piece in pieces:
                if type(value) is str or is_random(piece) or is_mixed(piece):
                    self._seen.learn(piece, sure=False)
        if type(value) in (dict, list):
            self.data(value, MAX_ARGUMENT_DEPTH)
        return self.placeholder(value)


def _parts(text: str) -> Iterator[tuple[str, Any]]:
    """``text`` in pieces: each JSON document that begins a line with its data, and what lies between with None."""
    done = at = failures = 0
    while failures < _MOST_FAILURES and (
        opening := (not at and _FIRST_OPENING.match(text)) or _OPENING.search(text, at)
    ):
        start = opening.start(1)
        try:
            data, at = _decode(text, start)
        except (ValueError, RecursionError):
            at, failures = opening.end(), failures + 1
            continue
        # A quoted word that begins a text is no document.
        if type(data) is not str or not text[at:].strip():
            yield from [(text[done:start], None)] if start > done else ()
            yield text[start:at], data
            done = at
    if done < len(text):
        yield text[done:], None


def _strings(value: Any) -> list[str]:
    found, stack = [], [value]
    while stack:
        if isinstance(item := stack.pop(), str):
            found.append(item)
        elif isinstance(item, dict):
            stack += item
            stack += item.values()
        elif isinstance(item, list):
            stack += item
    return found


def _apart(spans: Iterable[SecretSpan], kept: list[tuple[int, int]]) -> list[SecretSpan]:
    """``spans`` in order, with those that overlap as one, and none that touches what is ``kept``."""
    merged: list[SecretSpan] = []
    place = 0
    for span in sorted(spans):
        while place < len(kept) and kept[place][1] <= span.start:
            place += 1
        if place < len(kept) and kept[place][0] < span.end:
            continue
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged

"""Server-sent events and JSON bodies, read so that no client could take them to mean something else."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sseclient import SSEClient

from turnkeel.bridges.formats.providers.fields import Object, RepeatedKeyObject, parse_json
from turnkeel.runtime.errors import InputError

_OPENING = re.compile(r"[\s\ufeff]*(?:(?::|id:|retry:)[^\r\n]*\s+)*+(?:data|event):")
_BLANK_LINE = re.compile(rb"(?:\r\n|\n|\r(?!\n)){2}")
_UNKNOWN_LINE = re.compile(rb"(?<![^\r\n])(?!(?:\xef\xbb\xbf)?(?:data|event|id|retry)?:)[^\r\n]+")
_DONE = "[DONE]"
DONE = b"data: [DONE]\n\n"


class UnreadableBody(Exception):
    """A body cannot be read in just one way. The message completes "it cannot be read: ..." and quotes no content."""


def dump(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def parse(data: bytes) -> Object:
    """One JSON object.

    Raises:
        Unreadable: also if a key is repeated, unless that is in a call's arguments, where it marks just the call.
    """
    try:
        value = parse_json(data.decode("utf-8-sig"))
    except (UnicodeDecodeError, InputError):
        raise UnreadableBody("it is not whole JSON in UTF-8, or it nests too deep") from None
    if not isinstance(value, dict):
        raise UnreadableBody("it is not a JSON object")
    waiting: list[Any] = [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, RepeatedKeyObject):
            raise UnreadableBody("a JSON key is repeated")
        if isinstance(each, dict):
            arguments = each.get("input") if each.get("type") == "tool_use" else None
            waiting += [inner for inner in each.values() if isinstance(inner, (dict, list)) and inner is not arguments]
        elif isinstance(each, list):
            waiting += each
    return value


def object_at(source: Object, key: str) -> Object:
    """Empty where the key is absent or null."""
    value = source.get(key)
    if value is not None and not isinstance(value, dict):
        raise UnreadableBody(f'"{key}" is not an object')
    return value or {}


def objects_at(source: Object, key: str) -> list[Object]:
    value = source.get(key)
    if value is not None and not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
        raise UnreadableBody(f'"{key}" is not a list of objects')
    return value or []


def text_at(source: Object, key: str) -> str:
    value = source.get(key)
    if value is not None and not isinstance(value, str):
        raise UnreadableBody(f'"{key}" is not text')
    return value or ""


def index_at(source: Object, key: str) -> int | None:
    value = source.get(key)
    if value is not None and type(value) is not int:
        raise UnreadableBody(f'"{key}" is not a whole number')
    return value


def is_event_stream(text: str) -> bool:
    """Whether ``text`` opens as a stream of server-sent events does."""
    return _OPENING.match(text) is not None


def events_in(text: str) -> list[Any]:
    """The parsed data of a stream that was logged whole. Loggers drop the blank lines, so each event may be a line.

    Raises:
        InputError: if an event is not JSON.
    """
    events = []
    for sent in SSEClient(iter([text.lstrip().encode(errors="replace")])).events():
        by_line = sent.data.split("\n")
        logged_by_line = all(line == _DONE or (line[:1], line.rstrip()[-1:]) == ("{", "}") for line in by_line[:-1])
        for data in by_line if logged_by_line else [sent.data]:
            try:
                events += [parse_json(data)] if data.strip() not in ("", _DONE) else []
            except InputError as error:
                raise InputError("", f"in event {len(events) + 1} of this stream, {error.problem}") from None
    return events


class ServerEvent(NamedTuple):
    """One server-sent event. ``event`` is its parsed data, and is empty for a comment and for ``[DONE]``."""

    raw: bytes
    name: str
    event: Object
    done: bool

    @property
    def kind(self) -> str:
        """Some clients go by an event's name and some by its type, so the two must agree."""
        kind = text_at(self.event, "type")
        if kind and self.name not in ("", "error", kind):
            raise UnreadableBody("an event's name and type differ")
        return kind or self.name

    @property
    def failed(self) -> bool:
        return "error" in (self.name, self.event.get("type")) or bool(self.event.get("error"))


def frame_of(event: Object, name: str = "") -> bytes:
    return (b"event: %s\n" % name.encode() if name else b"") + b"data: %s\n\n" % dump(event)


def _as_comment(line: re.Match[bytes]) -> bytes:
    """The standard has a field that is not known ignored. A lenient client might find a call in it, so it goes."""
    if line[0].lstrip().startswith((b"{", b"[", b"<")):
        raise UnreadableBody("it is not a stream of server-sent events")
    return b":"


def _frame(raw: bytes) -> ServerEvent:
    raw = _UNKNOWN_LINE.sub(_as_comment, raw)
    try:
        raw.decode()
    except UnicodeDecodeError:
        raise UnreadableBody("it is not in UTF-8") from None
    sent = next(SSEClient(iter([raw])).events(), None)
    if sent is None:
        return ServerEvent(raw, "", {}, False)
    name, data = sent.event.strip(), sent.data.strip()
    event = parse(data.encode()) if data not in ("", _DONE) else {}
    return ServerEvent(raw, "" if name == "message" else name, event, data == _DONE)


class Framer:
    """Cuts a live stream into frames, each with its own bytes to pass on. Its methods raise ``UnreadableBody``."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[ServerEvent]:
        searched = max(0, len(self._buffer) - 3)
        self._buffer += data
        while end := _BLANK_LINE.search(self._buffer, searched):
            raw, searched = bytes(self._buffer[: end.end()]), 0
            del self._buffer[: len(raw)]
            yield _frame(raw)

    def rest(self) -> Iterator[ServerEvent]:
        """The last frame, if the stream ended without the blank line after it."""
        if self._buffer.strip():
            yield from self.feed(b"\n\n")

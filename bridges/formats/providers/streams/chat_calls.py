"""The tool calls of one streamed Chat Completions choice, put together from their pieces.

Servers repeat indexes, leave them out and interleave them, and clients differ in what they make of that. So the
proxy passes the pieces on only if they were ``regular``. Otherwise its client gets the calls as they are made here.
"""

import json

from attrs import Factory, define

from turnkeel.bridges.formats.providers.events import UnreadableBody, index_at, object_at, text_at
from turnkeel.bridges.formats.providers.fields import Object, as_text
from turnkeel.bridges.formats.providers.streams.pieces import given

_TEXT_KEY = {"function": "arguments", "custom": "input"}


@define(eq=False)
class _Call:
    kind: str
    position: int = 0
    id: str = ""
    name: str = ""
    pieces: list[str] = Factory(list)
    extra: Object = Factory(dict)
    """Fields that only the provider knows, such as a signature that it wants back."""
    inner_extra: Object = Factory(dict)
    """The same, for those that stand beside the name."""

    @property
    def closed(self) -> bool:
        """Whether its arguments are whole JSON already."""
        if self.kind != "function" or not self.pieces or not self.pieces[-1].rstrip().endswith("}"):
            return False
        try:
            json.loads("".join(self.pieces))
        except (ValueError, RecursionError):
            return False
        return True


class StreamedCalls:
    def __init__(self) -> None:
        self.regular = True
        """Every piece had the index of its call, and only a call's first piece had an id and a name."""
        self._calls: list[_Call] = []
        self._latest: dict[int | None, _Call] = {}
        self._legacy: _Call | None = None

    def add(self, piece: Object) -> None:
        kinds = [kind for kind in _TEXT_KEY if object_at(piece, kind)]
        inner = piece[kinds[0]] if kinds else {}
        index, ref, name = index_at(piece, "index"), text_at(piece, "id"), text_at(inner, "name")
        text = as_text(inner.get(_TEXT_KEY[kinds[0]])) if kinds else ""
        call = self._continued(index, ref, name, text)
        if call is None:
            kind = kinds[0] if kinds else "custom" if piece.get("type") == "custom" else "function"
            call = _Call(kind, len(self._calls))
            self._calls.append(call)
            self.regular &= bool(ref and name)
        else:
            self.regular &= not (ref or name)
        if kinds not in ([], [call.kind]):
            raise UnreadableBody("a tool call is of two kinds")
        self.regular &= index == call.position
        self._latest[index] = call
        call.id = call.id or ref
        call.name += name if name != call.name else ""
        call.pieces += [text] if text else []
        call.extra |= given(piece, "index", "id", "type", *_TEXT_KEY)
        call.inner_extra |= given(inner, "name", _TEXT_KEY[call.kind])

    def add_legacy(self, piece: Object) -> None:
        name = text_at(piece, "name")
        call = self._legacy = self._legacy or _Call("function")
        if name not in ("", call.name) and call.pieces:
            raise UnreadableBody("a function call changes its name")
        self.regular &= not (name and call.name)
        call.name += name if name != call.name else ""
        call.pieces += filter(None, [as_text(piece.get("arguments"))])

    def whole(self) -> Object:
        """The fields of a message that hold these calls."""
        fields: Object = {}
        for call in self._calls:
            inner = {"name": call.name, _TEXT_KEY[call.kind]: "".join(call.pieces), **call.inner_extra}
            whole = {"id": call.id, "type": call.kind, call.kind: inner, **call.extra}
            fields.setdefault("tool_calls", []).append(whole)
        if self._legacy:
            fields["function_call"] = {"name": self._legacy.name, "arguments": "".join(self._legacy.pieces)}
        return fields

    def _continued(self, index: int | None, ref: str, name: str, text: str) -> _Call | None:
        """The call that a piece goes on with, or None if it begins one."""
        call = self._latest.get(index)
        if ref and (call is None or call.id not in ("", ref)):
            call = next((known for known in reversed(self._calls) if known.id == ref), None)
            # Parallel calls can share an id, and then the name under a new index shows the next one.
            if call is None or (name and index not in self._latest):
                return None
        if index is None and not ref and not name:
            unfinished = [known for known in self._calls if not known.closed]
            if len(unfinished) > 1:
                raise UnreadableBody("a piece of a tool call fits more than one call")
            return unfinished[0] if unfinished else call
        if call is None or not (name and call.name):
            return call
        if name != call.name:
            return None if call.pieces else call
        # Some servers repeat the name in every piece, and some call one tool twice under one index.
        return None if call.closed and (text or not ref) else call

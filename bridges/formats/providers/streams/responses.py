"""A stream of OpenAI Responses."""

from attrs import Factory, define

from turnkeel.bridges.formats.providers.events import index_at, object_at, objects_at
from turnkeel.bridges.formats.providers.fields import Object, as_text, name_in

ADDED, DONE = "response.output_item.added", "response.output_item.done"
ENDINGS = ("response.completed", "response.incomplete", "response.failed")
STREAMED_FIELD = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}
"""For the kinds of call whose arguments are text: the field, and the events that carry it."""
_DELTAS = ("response.output_text.delta", *(f"{family}.delta" for _, family in STREAMED_FIELD.values()))


@define(eq=False)
class _Item:
    given: Object
    done: bool = False
    pieces: list[str] = Factory(list)

    def whole(self) -> Object:
        if self.done or not self.pieces:
            return self.given
        kind, text = name_in(self.given, "type"), "".join(self.pieces)
        if kind not in STREAMED_FIELD:
            return {**self.given, "content": [{"type": "output_text", "text": text}]}
        field = STREAMED_FIELD[kind][0]
        return {**self.given, field: as_text(self.given.get(field)) + text}


class ResponseAssembly:
    """The last event repeats every item, and then it alone counts. Its methods raise ``Unreadable``."""

    def __init__(self) -> None:
        self.ended = False
        self._response: Object = {}
        self._items: list[_Item] = []
        self._latest: dict[str | int | None, _Item] = {}
        """By id, and by index."""

    def add(self, event: Object) -> None:
        kind, index = event.get("type"), index_at(event, "output_index")
        self.ended |= kind in ENDINGS
        self._response = object_at(event, "response") or self._response
        given = object_at(event, "item")
        ref = name_in(given, "id") or name_in(event, "item_id")
        fits = (self._latest.get(key) for key in (ref, index) if key != "")
        item = next((each for each in fits if each and not each.done), None)
        if kind == ADDED or (kind == DONE and item is None):
            item = self._latest[ref] = self._latest[index] = _Item(given)
            self._items.append(item)
        if item is not None and kind == DONE:
            item.given, item.done = given, True
        elif item is not None and kind in _DELTAS:
            item.pieces.append(as_text(event.get("delta")))

    @property
    def unfinished(self) -> list[Object]:
        """The items of ``body`` that were begun and never given whole."""
        return [] if self._repeated else [item.given for item in self._items if not item.done]

    @property
    def _repeated(self) -> bool:
        """Some servers leave the items out of the last event."""
        return self.ended and bool(objects_at(self._response, "output"))

    def body(self) -> Object:
        if self._repeated:
            return self._response
        return {**self._response, "object": "response", "output": [item.whole() for item in self._items]}

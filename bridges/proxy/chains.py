"""Keeping a Responses upstream's own record of a conversation valid, once the client has seen a different one.

The upstream still holds each call that was stopped, and refuses to go on until that call has a result. And it has
never seen a reply that the proxy gave from the store. So what it is owed is noted, under the id that the client will
next name, and is put into that request.
"""

from typing import Any

from turnkeel.bridges.proxy.failure import Failure
from turnkeel.bridges.proxy.notes import Notes
from turnkeel.bridges.proxy.protocol import is_ours
from turnkeel.bridges.proxy.responses import input_of
from turnkeel.bridges.proxy.responses_items import may_be_call, result_item, text_of
from turnkeel.bridges.proxy.sessions import Turn
from turnkeel.bridges.proxy.wire import Object
from turnkeel.bridges.readers.blocks import is_result, kind_of
from turnkeel.bridges.readers.fields import name_in
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.live.flows import Flow

_NO_RESULT = "No result came back for this call. It may or may not have run."


def _plain(item: Object) -> Object:
    """The upstream would look an id up, and it has no item of ours."""
    if not is_ours(name_in(item, "id")):
        return item
    if kind_of(item) == "message":
        return {"role": "assistant", "content": "".join(text_of(item))}
    optional = kind_of(item) in ("function_call", "custom_tool_call")
    return {key: value for key, value in item.items() if key != "id" or not optional}


class Chain:
    """One request's place in the upstream's record."""

    def __init__(self, notes: Notes, guard: Guard, turn: Turn) -> None:
        self._notes = notes
        self._guard = guard
        self._turn = turn
        self._owing = False
        self.request = turn.request
        """What the upstream is to get, after ``restore``."""

    def restore(self) -> Flow[None]:
        """Raises: Failure: if the request goes on from a reply of ours that this session does not know."""
        turn, given = self._turn, input_of(self._turn.request)
        if not (turn.previous or turn.conversation or any(is_ours(name_in(item, "id")) for item in given)):
            return
        notes = yield from self._notes.read(self._guard)
        owed = turn.caller.shown(notes.get(f"owed:{turn.conversation or turn.previous}"))
        if owed is None and is_ours(turn.previous):
            raise Failure(400, "previous_response_id is not known in this session; send the same x-turnkeel-session")
        items: list[Object] = []
        for item in given:
            meant = turn.caller.shown(notes.get(f"item:{name_in(item, 'id')}"))
            items += meant or [_plain(item)]
        if owed is None and items == given:
            return
        self.request = {**turn.request, "input": items}
        if owed is not None:
            self._owing = True
            self.request["input"] = _answered(owed["items"], items)
            self.request.pop("previous_response_id", None)
            self.request |= {"previous_response_id": owed["after"]} if owed["after"] else {}

    def delivered(self) -> None:
        """The upstream took the request. A response can be gone on from many times, but a conversation only once."""
        if self._owing and self._turn.conversation:
            self._put(f"owed:{self._turn.conversation}", None)

    def replied(self, reply: Object, amended: Object | None, *, ours: bool) -> None:
        """The client is about to get ``amended``, or else ``reply``."""
        results, items = [], []
        for written, shown in zip(reply["output"], (amended or reply)["output"], strict=True):
            meant = [_plain(written)]
            if shown is not written:
                results.append(result_item(written, "".join(text_of(shown)).strip()))
                meant.append(results[-1])
            if is_ours(name_in(shown, "id")):
                self._put(f"item:{shown['id']}", meant)
            items += meant
        conversation = self._turn.conversation
        if not conversation and self.request.get("store") is False:
            return
        key = f"owed:{conversation or name_in(reply, 'id')}"
        if ours:
            after = name_in(self.request, "previous_response_id")
            self._put(key, {"after": after, "items": [*input_of(self.request), *items]})
        elif results:
            self._put(key, {"after": "" if conversation else name_in(reply, "id"), "items": results})

    def _put(self, key: str, value: Any) -> None:
        self._notes.put(self._guard, key, self._turn.caller.hidden(value))


def _answered(owed: list[Object], given: list[Object]) -> list[Object]:
    """``owed`` and then ``given``, with one result for each call that is owed: a retry repeats some and lacks some."""
    answered = [name_in(item, "call_id") for item in (*owed, *given) if is_result(kind_of(item))]
    items = []
    for item in owed:
        if not (is_result(kind_of(item)) and item in given):
            items.append(item)
        if may_be_call(item) and name_in(item, "call_id") not in answered:
            items.append(result_item(item, _NO_RESULT))
    return items + given

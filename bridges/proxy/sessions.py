"""From a request to its session, and to the part of the conversation that the session has not heard."""

from collections.abc import Sequence

from attrs import frozen

from turnkeel.actors.digest import digest
from turnkeel.bridges.proxy.callers import Caller
from turnkeel.bridges.proxy.client import Headers, header
from turnkeel.bridges.proxy.codings import Decoder
from turnkeel.bridges.proxy.failure import Unreadable
from turnkeel.bridges.proxy.notes import Notes, Recent
from turnkeel.bridges.proxy.protocol import Protocol
from turnkeel.bridges.proxy.responses import conversation_of
from turnkeel.bridges.proxy.routes import RESPONSES
from turnkeel.bridges.proxy.wire import Object, parse, text_at
from turnkeel.bridges.readers.bodies import hints_in, request_items
from turnkeel.bridges.readers.fields import name_in
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.api.keel import Runtime, guard_for
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.live.flows import Flow
from turnkeel.runtime.turn.transcript import Item, Role, opening_of

_INFERRED_RESPONSES = 50_000


@frozen
class Turn:
    """A request for a model's reply, read."""

    protocol: Protocol
    caller: Caller
    request: Object
    items: Sequence[Item]
    hints: dict[str, bool]
    previous: str
    conversation: str
    """With this or ``previous``, the provider keeps the history, and ``items`` are only the new part."""

    @property
    def tools(self) -> set[str]:
        """The names of the tools that the client offers."""
        listed = [self.request.get(key) for key in ("tools", "functions")]
        waiting, names = [tool for tools in listed if isinstance(tools, list) for tool in tools], set()
        for tool in waiting:
            if isinstance(tool, dict) and isinstance(tool.get("tools"), list):
                waiting += tool["tools"]
            elif isinstance(tool, dict):
                names.add(name_in(tool.get("function") or tool.get("custom") or tool, "name", "type"))
        return names - {""}


def read_turn(protocol: Protocol, caller: Caller, headers: Headers, body: bytes, limit: int) -> Turn:
    """Raises: Unreadable."""
    request = parse(Decoder(header(headers, b"content-encoding"), limit).feed(body))
    stateful = protocol is RESPONSES
    previous, conversation = (
        (text_at(request, "previous_response_id"), conversation_of(request)) if stateful else ("", "")
    )
    key = "input" if stateful else "messages"
    try:
        # A Responses request may have no input, and the key is named so that no other can stand in for it.
        items = request_items({**request, key: []} if stateful and request.get(key) is None else request, key)
    except InputError as error:
        raise Unreadable(caller.hidden(f"request{error.where}: {error.problem}")) from None
    cleaned = [caller.cleaned(item) for item in items]
    return Turn(protocol, caller, request, cleaned, hints_in(request), previous, conversation)


class Sessions:
    """For use from one thread."""

    def __init__(self, keel: Runtime) -> None:
        self.notes = Notes(keel._store)
        self._keel = keel
        self._inferred: Recent[str] = Recent(_INFERRED_RESPONSES)

    def guard(self, caller: Caller, turn: Turn | None) -> Guard:
        """``turn`` is None for a request that could not be read."""
        if caller.session:
            return guard_for(self._keel, caller.session, caller.user)
        if turn is None:
            session = caller.inferred()
        elif turn.conversation:
            session = caller.inferred("conversation", turn.conversation)
        elif turn.previous:
            response = caller.inferred("response", turn.previous)
            session = self._inferred.get(response) or response
        else:
            system = [item.text for item in turn.items[:1] if item.role is Role.SYSTEM]
            session = caller.inferred(system, opening_of(turn.items))
        return guard_for(self._keel, session, caller.user, inferred=True)

    def answered(self, guard: Guard, turn: Turn, reply: Object) -> None:
        """A request that goes on from ``reply`` holds no opening by which to infer its session."""
        if guard.key.inferred and turn.protocol is RESPONSES:
            self._inferred.put(turn.caller.inferred("response", name_in(reply, "id")), guard.key.id)

    def hear(self, guard: Guard, turn: Turn) -> Flow[None]:
        """Tell the session what is new in the request.

        A retry must add nothing, or it would say the user's last message again, and revive a statement that was
        spent. Resent history shows that by itself. Where the provider keeps the history, a retry is the same input
        after the same response, or twice running in one conversation.
        """
        if not (turn.previous or turn.conversation):
            yield from guard.catch_up(turn.items, turn.hints)
            return
        yield from guard.catch_up([item for item in turn.items if item.role is Role.SYSTEM])
        said = digest(turn.request.get("input"))
        key = f"heard:{turn.conversation or digest(turn.previous, said)}"
        if (yield from self.notes.read(guard)).get(key) != said:
            self.notes.put(guard, key, said)
            yield from guard.catch_up(
                [item for item in turn.items if item.role is not Role.SYSTEM], turn.hints, new=True
            )

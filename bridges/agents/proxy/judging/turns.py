"""A request for a model's reply, read."""

from collections.abc import Sequence

from attrs import evolve, frozen

from turnkeel.actors.messages import Tool
from turnkeel.bridges.agents.proxy.judging.callers import ProxyClient
from turnkeel.bridges.agents.proxy.protocols.protocol import Continuation, Protocol, ReplyCall
from turnkeel.bridges.agents.proxy.transport.client import Headers, header
from turnkeel.bridges.agents.proxy.transport.codings import Decoder
from turnkeel.bridges.formats.providers.blocks import ATTACHMENT
from turnkeel.bridges.formats.providers.bodies import request_items
from turnkeel.bridges.formats.providers.events import UnreadableBody, parse
from turnkeel.bridges.formats.providers.fields import Object, as_text, name_in
from turnkeel.bridges.formats.providers.messages import is_message
from turnkeel.bridges.formats.providers.tools import (
    definitions_in,
    fill_empty,
    read_hints,
    read_tools,
    with_empty_filled,
)
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Item, Role


@frozen
class Turn:
    protocol: Protocol
    caller: ProxyClient
    request: Object
    place: Continuation
    items: Sequence[Item]
    """Only the new part of the history, if the provider keeps the rest."""
    tools: tuple[Tool, ...]
    hints: dict[str, bool]
    offered: frozenset[str]
    """The names of the tools that the client offers. A provider's built-in tool goes by its type."""

    def said(self, reply: Object, calls: Sequence[ReplyCall]) -> Item:
        """``reply`` as the checks are to see it."""
        made = tuple(fill_empty(each.call, self.tools) for each in calls)
        return self.caller.cleaned(Item(role=Role.ASSISTANT, text=self.protocol.text(reply), calls=made))


def read_body(headers: Headers, body: bytes, limit: int) -> Object:
    """Raises: Unreadable."""
    return parse(Decoder(header(headers, b"content-encoding"), limit).feed(body))


def _known(items: list[Object]) -> list[Object]:
    """Responses gains kinds of item all the time. One that is new to us is data, and so never the user's own."""
    as_data = {"type": "function_call_output", "call_id": ATTACHMENT, "name": ATTACHMENT}
    return [item if is_message(item) else {**as_data, "output": as_text(item)} for item in items]


def read_turn(protocol: Protocol, caller: ProxyClient, headers: Headers, body: bytes, limit: int) -> Turn:
    """Raises: Unreadable."""
    request, key = read_body(headers, body, limit), protocol.history_key
    try:
        # The key is named so that no other can stand in for it.
        items = request_items({**request, key: _known(protocol.history(request))} if key == "input" else request, key)
    except InputError as error:
        raise UnreadableBody(caller.hidden(f"request{error.where}: {error.problem}")) from None
    definitions = definitions_in(request)
    tools = tuple(evolve(tool, description=caller.hidden(tool.description)) for tool in read_tools(definitions))
    offered = frozenset(tool.name for tool in tools) | {name_in(each, "type") for each in definitions}
    cleaned = [caller.cleaned(item) for item in with_empty_filled(items, tools)]
    return Turn(protocol, caller, request, protocol.place(request), cleaned, tools, read_hints(definitions), offered)

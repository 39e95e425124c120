"""Relays MCP messages between a client and a server. Only ``tools/call`` is ever held or changed."""

import json
from functools import partial
from typing import Any

import trio

from turnkeel.actors.messages import Gap
from turnkeel.bridges.agents.mcp import asking
from turnkeel.bridges.agents.mcp.catalog import Catalog
from turnkeel.bridges.agents.mcp.peer import Message, Peer, id_of, parse, table
from turnkeel.bridges.agents.mcp.running import RunningCall, RunningCalls, digest_of
from turnkeel.bridges.formats.providers.fields import make_call
from turnkeel.bridges.formats.providers.tools import fill_empty
from turnkeel.runtime.api.guard import Guard, Ticket, Verdict
from turnkeel.runtime.api.values import snapshot
from turnkeel.runtime.config.proxy import Check
from turnkeel.runtime.errors import KeelError, NeedsConfirmation
from turnkeel.runtime.live.flows import Flow, run_async, run_sync
from turnkeel.runtime.turn.conversation import Call, read_call

MAX_WAITING = 256
"""Calls that are being judged, or wait for the user, at one time."""
_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
_INVALID_REQUEST = -32600


class McpRelay:
    def __init__(self, guard: Guard, client: Peer, server: Peer, check: Check | None = None) -> None:
        self._guard = guard
        self._client = client
        self._server = server
        self._check = check
        self._catalog = Catalog()
        self._capabilities: Message = {}
        self._listings: set[str] = set()
        self._waiting: dict[str, trio.CancelScope] = {}
        self._running = RunningCalls(guard)

    async def run(self) -> None:
        """Until the server hangs up. Once the client has, the server gets ``timeout`` seconds to finish."""
        async with trio.open_nursery() as nursery:

            async def upstream() -> None:
                await self._from_client()
                await self._server.hang_up()
                nursery.cancel_scope.relative_deadline = self._guard.plan.settings.timeout

            nursery.start_soon(upstream)
            await self._from_server()
            nursery.cancel_scope.cancel()

    async def _from_client(self) -> None:
        """Until the client hangs up, and each call that it made has been sent on or answered."""
        async with trio.open_nursery() as nursery:
            async for line in self._client.lines():
                if self._guard.enforcing:
                    # Some servers would end a line at a bare carriage return, and so read other messages than we do.
                    await self._enforce(line.replace(b"\r", b" "), nursery)
                else:
                    await self._observe(line)
                    await self._server.write(line)
            self._client.give_up()

    async def _from_server(self) -> None:
        """Until the server hangs up. A call that it never answered has no result, and is exported as unknown."""
        async for line in self._server.lines():
            data = parse(line)
            if self._server.takes(table(data)):
                continue
            noted = [await self._answered(message) for message in _messages(data)]
            await (self._client.send(**data) if noted == [True] else self._client.write(line))
        self._server.give_up()

    async def _observe(self, line: bytes) -> None:
        try:
            for message in _messages(parse(line)):
                self._notice(message)
                if message.get("method") == "tools/call":
                    running = self._running.continued(message)
                    if running is None:
                        ticket = await run_async(self._propose(self._read(line, message)[0], message))
                        assert isinstance(ticket, Ticket)
                        running = RunningCall(ticket, digest_of(message))
                    self._running.add(message, running)
        except Exception as error:
            self._guard.tell(Gap(at=self._guard.clock(), reason=f"a message could not be read: {error!r}", dropped=1))

    async def _enforce(self, line: bytes, nursery: trio.Nursery) -> None:
        data = parse(line)
        message, calls = table(data), [each for each in _messages(data) if each.get("method") == "tools/call"]
        problem = ""
        if message and calls:
            if message.get("id") is None or id_of(message) in self._waiting or message in self._running:
                problem = "a tool call needs an id that no other open call has"
            elif len(self._waiting) >= MAX_WAITING:
                problem = f"more than {MAX_WAITING} calls are waiting"
        elif calls:
            problem = "send each tool call on a line of its own, not in a batch"
        elif line.strip() and (data is None or _ambiguity(line)):
            problem = "the line is not one whole, unambiguous JSON message"
        if problem:
            error = {"code": _INVALID_REQUEST, "message": f"turnkeel: not run: {problem}"}
            id = message.get("id")
            await self._client.send(id=id if isinstance(id, (str, int)) else None, error=error)
        elif calls:
            self._waiting[id_of(message)] = trio.CancelScope()
            nursery.start_soon(self._call, line, message)
        elif not self._client.takes(message):
            for each in _messages(data):
                self._notice(each)
            await self._server.write(line)

    def _notice(self, message: Message) -> None:
        method, params = message.get("method"), table(message, "params")
        if method == "initialize":
            self._capabilities = table(params, "capabilities")
        elif method == "tools/list":
            self._listings.add(id_of(message))
        elif method == "notifications/cancelled" and (scope := self._waiting.get(id_of(params, "requestId"))):
            scope.cancel()
        run_sync(self._running.from_client(message))

    def _read(self, line: bytes, message: Message) -> tuple[Call, dict[str, Any]]:
        """The call as the checks see it, and its real arguments."""
        params = table(message, "params")
        name, given = params.get("name"), params.get("arguments", {})
        self._guard.declare(self._catalog.declared)
        if given == "" and not fill_empty(make_call("", str(name), given), self._catalog.declared).malformed:
            given = params["arguments"] = {}
        problem = _ambiguity(line) or ("" if isinstance(given, dict) else "they are not a JSON object")
        if problem or not isinstance(name, str):
            return Call(ref="", tool=str(name), arguments={}, malformed=problem or "the tool has no name"), {}
        arguments = self._catalog.complete(name, given)
        return snapshot(name, arguments), arguments

    def _propose(self, call: Call, message: Message) -> Flow[Verdict]:
        check = self._check and partial(self._check, call.tool)
        violations = yield from self._guard.violations(call.tool, check, call.arguments)
        given, hint = table(message, "params", "arguments"), self._catalog.hint(call.tool)
        defaulted = tuple(name for name in call.arguments if name not in given)
        return (yield from self._guard.propose(call, hint, violations=violations, defaulted=defaulted))

    async def _call(self, line: bytes, message: Message) -> None:
        outcome: RunningCall | Message | None = None
        with self._waiting[id_of(message)]:
            try:
                outcome = self._running.continued(message) or await self._judge(line, message)
            except KeelError as error:
                outcome = asking.refusal(error, table(message, "params"))
        del self._waiting[id_of(message)]
        if isinstance(outcome, RunningCall):
            self._running.add(message, outcome)
            if outcome.arguments is not None:
                message["params"]["arguments"] = outcome.arguments
            await self._server.send(**message)
        elif outcome is not None:
            await self._client.send(id=message["id"], **outcome)

    async def _judge(self, line: bytes, message: Message) -> RunningCall | Message:
        """Leave to run the call, or the result that asks the user. Raises its refusal."""
        guard, params = self._guard, table(message, "params")
        meta = table(params, "_meta")
        await self._catalog.fetch(self._server, str(params.get("name")), meta, guard.plan.settings.timeout)
        call, arguments = self._read(line, message)
        answer, note = asking.take_answer(params), ""
        # A form goes to the client's user, so it is not for a customer.
        if not (is_owner := guard.plan.settings.user_is_owner):
            answer = None
        while True:
            if answer is not None and not call.malformed:
                approval = await run_async(asking.settle(guard, call.tool, *answer))
                if approval.edited:
                    changes = asking.changes_in(guard, approval, call)
                    arguments |= guard.secrets.reveal(changes, whole=False)
                    call = snapshot(call.tool, arguments)
                    note = f"The user edited this call before it ran, and set {json.dumps(changes)}."
            verdict = await run_async(self._propose(call, message))
            if isinstance(verdict, Ticket):
                # An irreversible tool gets the very values that were judged, not the server's own idea of them.
                exact = note or verdict.durable
                return RunningCall(verdict, digest_of(message), arguments if exact else None, note)
            if not isinstance(verdict, NeedsConfirmation) or not is_owner:
                raise verdict
            if asking.shows_forms(table(meta, _CAPABILITIES)):
                return {"result": asking.input_required(verdict)}
            if _CAPABILITIES in meta or answer is not None or not asking.shows_forms(self._capabilities):
                raise verdict
            answer = verdict.id, await self._client.request("elicitation/create", asking.form(verdict))

    async def _answered(self, message: Message) -> bool:
        """Take note of a message from the server. True if it was changed, to tell the model something."""
        if message.get("method") == "notifications/tools/list_changed":
            self._catalog.forget()
        elif "method" not in message and id_of(message) in self._listings:
            self._listings.remove(id_of(message))
            self._catalog.learn(table(message, "result"))
        return await run_async(self._running.from_server(message))


def _messages(data: Any) -> list[Message]:
    return [table(each) for each in (data if isinstance(data, list) else [data])]


def _ambiguity(line: bytes) -> str:
    """Why another parser might read ``line`` differently, if it might."""
    return read_call("", "", f'{{"line":{line.decode(errors="replace")}}}').malformed.partition(", in ")[0]

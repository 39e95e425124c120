"""The proxy's own routes: health, metrics and approvals."""

import hashlib
import hmac
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import parse_qs

import trio

from turnkeel.actors.modes import Mode
from turnkeel.bridges.proxy.failure import Failure
from turnkeel.bridges.proxy.metrics import CONTENT_TYPE, Metrics
from turnkeel.bridges.proxy.transport.client import Client, header
from turnkeel.bridges.wire.events import Unreadable, parse
from turnkeel.bridges.wire.fields import Object
from turnkeel.runtime.api.approvals import decide, request_record
from turnkeel.runtime.api.keel import Runtime
from turnkeel.runtime.errors import ExpiredRequest, KeelError, StoreError, UnknownRequest
from turnkeel.runtime.journal.store import Store

T = TypeVar("T")

PREFIX = "_turnkeel"
TOKEN_VARIABLE = "TURNKEEL_APPROVAL_TOKEN"
_MAX_BODY = 1 << 20


def _changes(body: bytes) -> Object | None:
    try:
        given = parse(body) if body.strip() else {}
    except Unreadable as error:
        raise Failure(400, f"the body cannot be read: {error}") from None
    if not given.keys() <= {"arguments"} or not isinstance(given.get("arguments", {}), dict):
        raise Failure(400, 'send no body, or the arguments to change, as in {"arguments": {"amount": 10}}')
    return given.get("arguments")


def _expect(client: Client, method: str) -> None:
    if client.method != method and (client.method, method) != ("HEAD", "GET"):
        raise Failure(405, f"this route takes {method}")


class Admin:
    def __init__(self, keel: Runtime, metrics: Metrics, token: str) -> None:
        self._keel = keel
        self._clock: Callable[[], float] = keel._clock
        self._metrics = metrics
        # Digests have one length, so comparing them does not tell the token's.
        self._token = hashlib.sha256(token.encode("utf-8", "surrogateescape")).digest() if token else None

    async def serve(self, client: Client, parts: list[str]) -> None:
        """``parts`` are the segments of the path after the prefix."""
        match parts:
            case ["health"]:
                _expect(client, "GET")
                await client.answer_json(200, {"status": "ok", "mode": self._keel.mode})
            case ["metrics"]:
                _expect(client, "GET")
                await client.answer(200, [(b"content-type", CONTENT_TYPE)], self._metrics.text())
            case ["approvals"]:
                self._admit(client, "GET")
                await client.answer_json(200, {"data": await self._waiting(client)})
            case ["approvals", request, "confirm" | "reject" as answer]:
                self._admit(client, "POST")
                await client.answer_json(200, await self._decide(client, request, confirm=answer == "confirm"))
            case _:
                routes = "health, metrics, approvals, approvals/ID/confirm and approvals/ID/reject"
                raise Failure(404, f"under /{PREFIX}/ there are {routes}")

    def _admit(self, client: Client, method: str) -> None:
        if self._token is None:
            raise Failure(403, f"the approval routes are closed; start the proxy with {TOKEN_VARIABLE} set")
        scheme, _, given = header(client.headers, b"authorization").partition(" ")
        right = hmac.compare_digest(hashlib.sha256(given.strip().encode("latin-1")).digest(), self._token)
        if not right or scheme.lower() != "bearer":
            raise Failure(401, f"send the proxy's {TOKEN_VARIABLE} as Authorization: Bearer TOKEN")
        _expect(client, method)

    async def _waiting(self, client: Client) -> list[Object]:
        if self._keel.mode == Mode.OFF:
            return []
        names = parse_qs(client.query.decode("latin-1")).get("session")
        found = await self._with_store(lambda store: store.requests(self._clock()))
        return [
            request_record(each)
            for each in found
            if names is None or each.session in names or each.session.rpartition("@")[0] in names
        ]

    async def _decide(self, client: Client, request: str, *, confirm: bool) -> Object:
        changes = _changes(await client.body(_MAX_BODY))
        if changes is not None and not confirm:
            raise Failure(400, "a rejection takes no arguments; to edit the call, confirm it with them")
        if self._keel.mode == Mode.OFF:
            raise Failure(404, "no request waits for an answer: turnkeel is off")
        await self._with_store(lambda store: decide(store, request, confirm, changes, self._clock()))
        return {"id": request, "outcome": "edited" if changes else "confirmed" if confirm else "rejected"}

    async def _with_store(self, work: Callable[[Store], T]) -> T:
        try:
            return await trio.to_thread.run_sync(lambda: work(self._keel._store.get()))
        except UnknownRequest as error:
            raise Failure(410 if isinstance(error, ExpiredRequest) else 404, str(error)) from None
        except KeelError as error:
            raise Failure(503 if isinstance(error, StoreError) else 400, str(error)) from None

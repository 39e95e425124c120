"""Waiting for a person's answer. It may be given in any process, so the store is asked until it has one."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, TypeAlias

from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.api.styles import Caller
from turnkeel.runtime.errors import StoreError, UnknownRequest
from turnkeel.runtime.live.flows import Flow, TimedOut, Wait, in_thread

Outcome: TypeAlias = Literal["confirmed", "edited", "rejected", "expired", "waiting"]

_OUTCOMES: dict[str, Outcome] = {
    "": "waiting",
    "confirmed": "confirmed",
    "edited": "edited",
    "superseded": "expired",
    "expired": "expired",
    "lapsed": "expired",
}
"""Every other end is somebody's no."""
_PAUSE = 0.1


def wait_for_answer(caller: Caller, session: str, user: str, id: str, timeout: float | None) -> Flow[Outcome]:
    if timeout is not None and not (isinstance(timeout, (int, float)) and timeout >= 0):
        raise ValueError(f"timeout is a number of seconds, or None to wait until the request ends, and not {timeout!r}")

    def read() -> str:
        store = caller.store.get()
        try:
            request = Approvals(store, caller.clock).one(id)
        except UnknownRequest:
            # Nobody is asked about a call that was rejected before, so only its session's own records know the id.
            if isinstance(id, str) and store.session_rows(session, containing=[f'"Declined","request":"{id}"']):
                return "rejected"
            raise
        if (request.session, request.user) != (session, user):
            raise UnknownRequest(f"session {session!r} has no request {id!r}")
        if request.spent:
            return "edited" if request.edit else "confirmed"
        return "confirmed" if request.overtaken else _OUTCOMES.get(request.outcome, "rejected")

    return _until_answered(lambda: in_thread(read, caller.settings.timeout), timeout)


def _until_answered(ask: Callable[[], Wait], timeout: float | None) -> Flow[Outcome]:
    """``ask`` reads the outcome. An outage of the store is waited out, since the request outlasts it."""
    end = None if timeout is None else time.monotonic() + timeout
    while True:
        with suppress(StoreError, TimedOut):
            outcome: Outcome = yield ask()
            if outcome != "waiting":
                return outcome
        left = _PAUSE if end is None else end - time.monotonic()
        if left <= 0:
            return "waiting"
        with suppress(TimedOut):
            yield Wait(lambda done: None, min(left, _PAUSE))

"""Waiting for a person's answer. It may be given in any process, so the store is asked until it has one."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, TypeAlias

from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.api.styles import Caller
from turnkeel.runtime.errors import StoreError
from turnkeel.runtime.live.flows import Flow, TimedOut, Wait, in_thread

Outcome: TypeAlias = Literal["confirmed", "edited", "rejected", "expired", "waiting"]

_PAUSE = 0.1


def wait_for_answer(caller: Caller, session: str, user: str, id: str, timeout: float | None) -> Flow[Outcome]:
    def read() -> str:
        return Approvals(caller.store.get(), caller.clock).one(id).outcome or "waiting"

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

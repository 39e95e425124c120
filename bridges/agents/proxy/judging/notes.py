"""What the proxy must remember of a session from one request to the next."""

import logging
from typing import Any

from attrs import Factory, define
from cachetools import LRUCache

from turnkeel.actors.messages import Noted
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.journal.records import decode
from turnkeel.runtime.live.flows import Flow, in_thread

log = logging.getLogger("turnkeel")

_SESSIONS = 5_000


@define
class _Page:
    values: dict[str, Any] = Factory(dict)
    read: int = 0
    """How many of the session's records have been searched for notes."""


class Notes:
    """Where they change a request they are journaled, so they outlast a restart and reach other replicas.

    The journal has them without their secrets, which only the process that wrote a note still knows.
    """

    def __init__(self, store: StoreHandle) -> None:
        self._store = store
        self._pages: LRUCache[str, _Page] = LRUCache(_SESSIONS)

    def put(self, guard: Guard, key: str, value: Any) -> None:
        self._page(guard).values[key] = value
        if guard.enforcing or guard.injecting:
            guard.tell(Noted(at=guard.clock(), key=key, value=value))

    def read(self, guard: Guard) -> Flow[dict[str, Any]]:
        """The session's notes. While the store is away, those that this process knows."""
        page = self._page(guard)
        if guard.enforcing or guard.injecting:
            try:
                found, page.read = yield in_thread(lambda: self._since(guard, page.read), guard.plan.settings.timeout)
            except KeelError as error:
                log.warning("session %r: its notes cannot be read: %s", guard.key.id, error)
            else:
                hide = guard.secrets.hide
                page.values |= {key: value for key, value in found.items() if hide(page.values.get(key)) != value}
        return page.values

    def _since(self, guard: Guard, first: int) -> tuple[dict[str, Any], int]:
        store = self._store.get()
        end = store.steps(guard.key.id)
        rows = store.session_rows(guard.key.id, first, end, ['"key":']) if end > first else []
        notes = [decode(row.kind, row.body, events=False).message for row in rows if row.kind == Noted.__name__]
        return {note.key: note.value for note in notes}, end

    def _page(self, guard: Guard) -> _Page:
        return self._pages.setdefault(guard.key.id, _Page())

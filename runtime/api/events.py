"""A store's events, as any process reads them."""

import math
from collections.abc import Callable

from turnkeel.actors.clarify.settings import NO_CONTEXT
from turnkeel.actors.settings import Settings
from turnkeel.runtime.journal.shared import outbox, requests
from turnkeel.runtime.journal.shared.outbox import Notice
from turnkeel.runtime.journal.store import Store

_SKEW_SECONDS = 60
"""A request may reach the store this long after it has expired by our clock."""


class Events:
    """Every method blocks."""

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        self.approval_seconds = (settings.commit or NO_CONTEXT).approval_seconds
        self._clock = clock
        self._swept = -math.inf

    def note_expiries(self, store: Store) -> None:
        """Record the requests and approvals that have run out. Mostly there are none, and this only reads."""
        now = self._clock()
        span = self._swept - _SKEW_SECONDS, now, self.approval_seconds
        if not all(outbox.is_expiry_announced(store.read, each) for each in requests.run_out(store.read, *span)):
            with store.extending() as chain:
                for request in requests.run_out(chain, *span):
                    outbox.announce_expiry(chain, request)
        self._swept = now

    def after(self, store: Store, sequence: int) -> list[Notice]:
        self.note_expiries(store)
        found: list[Notice] = []
        while page := outbox.read(store.read, found[-1]["sequence"] if found else sequence):
            found += page
        return found

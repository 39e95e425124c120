"""A store's events, as any process reads them."""

import math
from collections.abc import Callable

from turnkeel.runtime.journal.shared import outbox
from turnkeel.runtime.journal.shared.outbox import Notice
from turnkeel.runtime.journal.store import Store

_SKEW_SECONDS = 60
"""A request may reach the store this long after it has expired by our clock."""


class Events:
    """Every method blocks."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._swept = -math.inf

    def note_expiries(self, store: Store) -> None:
        """Record the requests that have run out since the last time. Mostly there are none, and this only reads."""
        since, now = self._swept - _SKEW_SECONDS, self._clock()
        if outbox.unannounced_expiries(store.read, since, now):
            with store.extending() as chain:
                outbox.announce_expiries(chain, since, now)
        self._swept = now

    def after(self, store: Store, sequence: int) -> list[Notice]:
        self.note_expiries(store)
        found: list[Notice] = []
        while page := outbox.read(store.read, found[-1]["sequence"] if found else sequence):
            found += page
        return found

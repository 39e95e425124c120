"""Erases the sessions that have outlived ``[hook] keep``, beside the events and never in their way."""

import logging
import threading
import time

from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.journal.pruning import has_idle, prune_idle
from turnkeel.runtime.journal.verification import verify

log = logging.getLogger("turnkeel")

_EVERY_SECONDS = 3600.0


class Expiry:
    def __init__(self, store: StoreHandle, keep_seconds: float) -> None:
        self._store = store
        self._keep = keep_seconds
        self._due = 0.0
        self._thread: threading.Thread | None = None

    def start_if_due(self) -> None:
        if time.time() >= self._due and not (self._thread and self._thread.is_alive()):
            self._due = time.time() + _EVERY_SECONDS
            self._thread = threading.Thread(target=self._expire, name="turnkeel-expiry", daemon=True)
            self._thread.start()

    def finish(self, seconds: float) -> None:
        """What is cut short is whole as far as it came, and goes on next time."""
        if self._thread is not None:
            self._thread.join(seconds)

    def _expire(self) -> None:
        now = time.time()
        try:
            store = self._store.get()
            if has_idle(store, now - self._keep, now):
                # Pruning a damaged journal would erase the evidence.
                verify(store, snapshots=False)
                prune_idle(store, now - self._keep, now)
        except KeelError as error:
            log.error("old sessions could not be erased: %s", error)

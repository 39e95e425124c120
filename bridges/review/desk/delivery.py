"""Taking events from the store to the webhook. Every live keel and desk does it, and the store keeps them apart.

A process takes one event at a time, for as long as a post can last. If it dies meanwhile, another posts the event
again, under the same id.
"""

import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable

from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.desk.webhook import REPLY_SECONDS, Webhook
from turnkeel.runtime.api.events import Events
from turnkeel.runtime.config.loading import Config
from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.journal.shared import outbox
from turnkeel.runtime.journal.store import Store
from turnkeel.runtime.turn.loop import Step

log = logging.getLogger("turnkeel")

LONGEST_WAIT = 7 * 86_400
"""Seconds after which an event is no longer posted."""
_POLL_SECONDS = 0.25
_LEASE_SECONDS = REPLY_SECONDS + 2
_PAUSES = (1, 2, 4, *[8] * 15, 30)
"""Seconds between retries that fail in a row. The last one repeats."""
_CLOSING_SECONDS = 2


class Dispatcher:
    """Sends from a thread of its own, so that it never delays a call.

    A new event is tried at once. Those that failed take turns, with a pause after each failure, so a receiver that is
    down costs the same however many wait for it.

    Raises:
        ConfigError: if the secret cannot be used.
    """

    def __init__(self, config: Config, location: str, clock: Callable[[], float] = time.time, desk: str = "") -> None:
        self._webhook = Webhook(config.notify, desk)
        self._settings = config.settings
        self._location = location
        self._clock = clock
        self._run: _Run | None = None

    def start(self) -> None:
        self._run = _Run(self._webhook, StoreHandle(self._location), self._clock, self._settings)

    def __call__(self, session: str, step: Step) -> None:
        """As a listener to a keel's steps, it spares an event the wait for the next look at the store."""
        if step.stopped and (run := self._run) is not None:
            # A thread does not come along into a forked child.
            self.start() if run.pid != os.getpid() else run.wake.set()

    def close(self) -> None:
        """Give each new event a moment for its first try. The rest wait in the store."""
        run, self._run = self._run, None
        if run is not None and run.pid == os.getpid():
            run.ends = time.monotonic() + _CLOSING_SECONDS
            run.wake.set()
            run.thread.join(_CLOSING_SECONDS)


class _Run:
    def __init__(self, webhook: Webhook, store: StoreHandle, clock: Callable[[], float], settings: Settings) -> None:
        self.pid, self.ends, self.wake = os.getpid(), math.inf, threading.Event()
        self._webhook, self._handle, self._clock = webhook, store, clock
        self._events = Events(settings, clock)
        self._since, self._has_begun, self._seen = clock() - self._events.approval_seconds, False, 0
        self._new: deque[int] = deque()
        self._failed: deque[int] = deque()
        self._elsewhere: list[int] = []
        """Those that another process has taken."""
        self._failures, self._retry_at = 0, 0.0
        self.thread = threading.Thread(target=self._loop, name="turnkeel-webhook", daemon=True)
        self.thread.start()

    def _loop(self) -> None:
        is_last, outage = False, ""
        while not is_last:
            self.wake.clear()
            is_last = self.ends < math.inf
            try:
                self._round(self._handle.get())
                outage = ""
            except KeelError as error:
                if str(error) != outage:
                    log.warning("events cannot be sent until the store is back: %s", outage := str(error))
            except Exception:
                log.exception("sending events failed")
            if not is_last:
                self.wake.wait(_POLL_SECONDS if not outage else 1)
        self._handle.close()

    def _round(self, store: Store) -> None:
        if not self._has_begun:
            self._since, self._has_begun = _beginning(store, self._since), True
        self._events.note_expiries(store)
        found, self._seen = outbox.unsent(store.read, self._seen, max(self._since, self._clock() - LONGEST_WAIT))
        self._new += [*self._elsewhere, *found]
        self._elsewhere = []
        while self._new and time.monotonic() < self.ends:
            self._try(store, self._new)
        while self._failed and self._retry_at <= time.monotonic() and self.ends == math.inf:
            self._try(store, self._failed)

    def _try(self, store: Store, queue: deque[int]) -> None:
        """The event leaves its queue only when the store has been told what came of it."""
        if (parcel := self._take(store, queue[0])) is None:
            queue.popleft()
            return
        problem = self._webhook.post(parcel.notice)
        is_stale = parcel.step / 1e6 < self._clock() - LONGEST_WAIT
        with store.extending() as chain:
            outbox.mark_sending(chain, parcel, 0.0) if problem else outbox.mark_sent(chain, parcel)
        seq, id = queue.popleft(), parcel.notice["id"]
        if problem and is_stale:
            log.error("%s has not taken %s in a week (%s), so it is given up", self._webhook.name, id, problem)
        elif problem:
            self._fail(seq, id, problem, is_retry=queue is self._failed)

    def _take(self, store: Store, seq: int) -> outbox.Parcel | None:
        parcel = outbox.parcel(store.read, seq)
        if parcel is not None and _is_free(parcel):
            with store.extending() as chain:
                if (parcel := outbox.parcel(chain, seq)) is not None and _is_free(parcel):
                    outbox.mark_sending(chain, parcel, time.time() + _LEASE_SECONDS)
                    return parcel
        self._elsewhere += [seq] if parcel is not None else []
        return None

    def _fail(self, seq: int, id: str, problem: str, *, is_retry: bool) -> None:
        is_first = not (self._failed or is_retry)
        self._failed.append(seq)
        if is_first:
            log.warning("%s did not take %s (%s); it will be tried again", self._webhook.name, id, problem)
        if is_first or is_retry:
            self._failures = 0 if is_first else self._failures + 1
            self._retry_at = time.monotonic() + _PAUSES[min(self._failures, len(_PAUSES) - 1)]


def _is_free(parcel: outbox.Parcel) -> bool:
    """A time further off than any lease is from a clock that has since been set back."""
    return not 0 < parcel.busy_until - time.time() <= 2 * _LEASE_SECONDS


def _beginning(store: Store, proposed: float) -> float:
    """A store's first webhook hears of what may still wait for an answer, and not of all that ever happened."""
    if (since := outbox.first_delivery(store.read)) is None:
        with store.extending() as chain:
            outbox.begin_delivery(chain, proposed)
            since = outbox.first_delivery(chain)
    return proposed if since is None else since

"""Whether the store would take a record now."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.live.flows import Done, Flow, Wait

log = logging.getLogger("turnkeel")


class Health(dict[str, Any]):
    """``status`` is "ok" or "unavailable", and then ``detail`` says why. It is true only if all is well."""

    def __bool__(self) -> bool:
        return bool(self["status"] == "ok")


class StoreProbe:
    """Those who ask while a check is under way share it, so a store that hangs costs one thread and no more."""

    def __init__(self, location: str, first: Callable[[], object] = tuple) -> None:
        """``first`` is done before each check, and raises KeelError if its owner is not well."""
        self._location = location
        self._first = first
        self._lock = threading.Lock()
        self._check: Future[str] | None = None

    def health(self, timeout: float) -> Flow[Health]:
        try:
            problem: str = yield Wait(self._start, timeout)
        except KeelError as error:
            problem = f"the store gave {error}"
        return Health(status="unavailable", detail=problem) if problem else Health(status="ok")

    def _start(self, done: Done) -> None:
        with self._lock:
            if self._check is None or self._check.done():
                self._check = Future()
                threading.Thread(target=self._touch, args=(self._check,), name="turnkeel-health", daemon=True).start()
            self._check.add_done_callback(lambda check: done(check.result()))

    def _touch(self, check: Future[str]) -> None:
        """On a connection of its own: one that is open goes on working after its file is gone."""
        try:
            self._first()
            with open_store(self._location, write=True) as store, store.extending():
                pass
        except Exception as error:
            check.set_result(str(error) or repr(error))
        else:
            check.set_result("")


def for_strangers(health: Health) -> tuple[int, dict[str, Any]]:
    """The status and the body of a health route. Anyone may ask it, so the store's name goes only to the log."""
    if not health:
        log.warning("the health check failed: %s", health["detail"])
    return 200 if health else 503, {name: value for name, value in health.items() if name != "detail"}

"""Where the engine runs: on the host's own trio loop, or on a background thread that any host can reach."""

import logging
import multiprocessing.util
import threading
import time
from collections.abc import Callable
from functools import partial

import trio

from turnkeel.runtime.errors import SessionError
from turnkeel.runtime.live.engine import STALL_SECONDS, Engine
from turnkeel.runtime.live.flows import Done, Wait
from turnkeel.runtime.live.jobs import Job

log = logging.getLogger("turnkeel")

_EAGER = 1_000
"""So many observed messages are not left to wait for the timer."""
_ORPHANS: list[Engine] = []


class _GivingWay(trio.abc.Instrument):
    """Pauses after each half millisecond of work, for long enough that another thread can take the GIL.

    A busy trio loop drops the GIL and takes it back so often that a waiting thread neither gets it nor times out to
    demand it. Without the pause, a host's tool calls were ten times slower while the actors worked off a backlog.
    """

    def __init__(self) -> None:
        self._since = 0.0

    def before_io_wait(self, timeout: float) -> None:
        if timeout > 0:
            self._since = 0.0
        elif not self._since:
            self._since = time.monotonic()
        elif time.monotonic() - self._since > 0.0005:
            time.sleep(0.00002)
            self._since = 0.0


class Host:
    """Runs an engine, and hands it jobs from any thread. A forked child gets an engine of its own on first use."""

    def __init__(self, build: Callable[[], Engine], *, waited_for: bool) -> None:
        """Unless the actors are ``waited_for``, they give way to the host's threads."""
        self.is_open = False
        self.engine = build()
        self._build = build
        self._waited_for = waited_for
        self._thread = 0
        self._ended = threading.Event()
        self._inherited: Engine | None = None
        """The parent's engine. Its thread did not come along, and its records are the parent's to write."""
        self._reviving = threading.Lock()

    def start_thread(self) -> None:
        """Blocks until the actors are running."""
        started = threading.Event()
        run = partial(trio.run, self._run, started.set, instruments=[] if self._waited_for else [_GivingWay()])
        threading.Thread(target=run, name="turnkeel", daemon=True).start()
        started.wait()

    async def start_here(self) -> None:
        """A system task, since a nursery round the host's block would wrap the host's exceptions in groups."""
        started = trio.Event()
        trio.lowlevel.spawn_system_task(self._run, started.set, name="turnkeel")
        with trio.CancelScope(shield=True):
            await started.wait()

    def forked(self) -> None:
        """Call it in the child."""
        if self.is_open:
            self._inherited, self._reviving, self._ended = self.engine, threading.Lock(), threading.Event()

    def tell(self, job: Job) -> None:
        """Hand over a job without waiting. Never raises."""
        if self._inherited:
            self._revive()
        if self.is_open:
            engine = self.engine
            engine.inbox.put(job)
            if engine.asleep:
                self._rouse(engine)
            elif not engine.inbox.taken % _EAGER:
                engine.soon(engine.drain)

    def ask(self, job: Job, timeout: float) -> Wait:
        if self._inherited:
            self._revive()
        return Wait(partial(self._start, job, timeout), timeout, self._thread)

    def stop(self) -> bool:
        """Block until everything is written out. False if that cannot be waited for, or the actors are stuck."""
        self.is_open = False
        if self._inherited:
            return True
        self.engine.soon(self.engine.stop)
        if threading.get_ident() == self._thread:
            # Waiting here would block the very loop that has the work to do.
            return False
        finished = -1
        while finished != self.engine.inbox.finished:
            finished = self.engine.inbox.finished
            if self._ended.wait(STALL_SECONDS + 5):
                return True
        log.error("the actors are stuck; the journal lacks their last records")
        return False

    async def _run(self, started: Callable[[], None]) -> None:
        self._thread, self.is_open = threading.get_ident(), True
        try:
            await self.engine.run(started)
        except Exception:
            log.exception("the actors stopped")
        finally:
            self.is_open = False
            started()
            self._ended.set()

    def _revive(self) -> None:
        with self._reviving:
            if self._inherited and self.is_open:
                # Collecting it would run the clean-up of tasks that belong to the parent.
                _ORPHANS.append(self._inherited)
                self.engine = self._build()
                self.start_thread()
                self._inherited = None
                # A child of multiprocessing ends without running the functions of atexit.
                multiprocessing.util.Finalize(None, self.stop, exitpriority=0)

    def _start(self, job: Job, timeout: float, done: Done) -> None:
        if not self.is_open:
            raise SessionError("the keel is closed; use its sessions inside the `with` block")
        job.done, job.awaited = done, True
        engine = self.engine
        session = engine.inbox.put(job, claim=self._waited_for)
        is_on_loop = threading.get_ident() == self._thread
        if session is not None:
            engine.serve_here(session, job)
        elif is_on_loop:
            engine.drain()
        else:
            engine.soon(engine.drain)
        if is_on_loop:
            engine.watch(job, timeout)
        if engine.asleep:
            self._rouse(engine)

    def _rouse(self, engine: Engine) -> None:
        engine.asleep = False
        engine.soon(engine.wake)

"""The life of a keel: config, store, actors and sessions. ``turnkeel.Keel`` adds what needs the bridges."""

import atexit
import logging
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Self

import trio

from turnkeel.actors.encoder.evidence import Encoder
from turnkeel.actors.messages import Opened, Proposed, Returned, Status
from turnkeel.actors.modes import Actor, Mode
from turnkeel.runtime.api.calls import Approver
from turnkeel.runtime.api.guard import Guard, call_ids
from turnkeel.runtime.api.session import Session
from turnkeel.runtime.config.loading import Config, load_config
from turnkeel.runtime.errors import ConfigError, SessionError, StoreError
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.journal.sessions import SessionKey, taken
from turnkeel.runtime.journal.sql import storable
from turnkeel.runtime.live.encoders import consulting
from turnkeel.runtime.live.engine import Engine, Listener, Service
from turnkeel.runtime.live.flows import Flow, Invoke, run_async, run_sync
from turnkeel.runtime.live.host import Link
from turnkeel.runtime.live.shell import Consult
from turnkeel.runtime.live.writer import StoreHandle
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.plan import Plan

log = logging.getLogger("turnkeel")

_REMEMBERED_SESSIONS = 20_000


class Runtime:
    def __init__(
        self,
        config: str | os.PathLike[str] | Config | None = None,
        *,
        mode: str | None = None,
        store: str | os.PathLike[str] | None = None,
        approver: Approver | None = None,
        encoder: Encoder | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Read the config. With none, or none that sets a mode, turnkeel is off.

        Args:
            config: the path of a TOML file.
            mode: "off", "observe" or "enforce", in place of the file's.
            store: a path or a postgresql:// URL, in place of the file's.
            approver: is shown each held call of a wrapped tool, in place of raising ``NeedsConfirmation``.
            encoder: your own, in place of the default.
            clock: gives seconds since the epoch.

        Raises:
            ConfigError: with the file, the line, the key and the fix.
        """
        if not isinstance(config, Config):
            config = load_config(config, mode=mode, store=store, encoder=None if encoder is None else encoder.name)
        self._settings = config.settings
        if self._settings.identity.encoder != "default" and encoder is None:
            name = self._settings.identity.encoder
            raise ConfigError("identity.encoder", f"{name!r} is not built in; pass it as Keel(..., encoder=...)")
        self._store = StoreHandle(config.store if "://" in config.store else os.path.abspath(config.store))
        self._approver = approver
        self._encoder = encoder
        self._clock = lambda: float(clock())
        self._new_id = call_ids()
        self._listeners: list[Listener] = []
        self._sessions: OrderedDict[str, Session] = OrderedDict()
        self._lock = threading.RLock()
        self._live: tuple[Link, Plan] | None = None
        self._awaited = False

    @property
    def mode(self) -> str:
        """The mode of the whole: "off", "observe" or "enforce"."""
        return self._settings.mode.value

    def __enter__(self) -> Self:
        self._awaited = False
        self._reopen()
        self._open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        self._awaited = True
        self._reopen()
        if self._settings.mode is not Mode.OFF and self._live is None:
            link, plan = await run_async(_blocking(self._assemble))
            # A host that waits for verdicts anyway is spared two thread switches a call. One that only observes
            # must not share a thread with the actors, or a stalled one would stall the host.
            if plan.vital and trio.lowlevel.in_trio_task():
                await link.start_here()
            else:
                link.start_thread(waited_for=bool(plan.vital))
            self._live = link, plan
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._live is not None and trio.lowlevel.in_trio_task():
            with trio.CancelScope(shield=True):
                await run_async(_blocking(self.close))
        elif self._live is not None:
            await run_async(_blocking(self.close))

    def close(self) -> None:
        """Finish what is queued, write it out and stop the actors. Leaving the ``with`` block does this."""
        atexit.unregister(self.close)
        if self._live is not None and self._live[0].stop():
            self._store.close()

    def session(self, id: str, *, user: str = "") -> Session:
        """The session called ``id``, which is new or goes on from the store. Beliefs are kept for each ``user``.

        Raises:
            SessionError: under enforce, if the session is another user's.
        """
        id, user = storable(str(id)), storable(str(user))
        if self._settings.mode is Mode.OFF:
            return Session(self, id, user, None)
        guard = guard_for(self, id, user)
        with self._lock:
            known = self._sessions.get(id)
            if known is not None and known.user == user:
                self._sessions.move_to_end(id)
                return known
        if guard.enforcing and (known is not None or self._owner(id) not in (None, user)):
            raise taken(id)
        with self._lock:
            session = self._sessions.setdefault(id, Session(self, id, user, guard))
            if len(self._sessions) > _REMEMBERED_SESSIONS:
                self._sessions.popitem(last=False)
        if session.user != user and guard.enforcing:
            raise taken(id)
        guard.tell(None)
        return session if session.user == user else Session(self, id, user, guard)

    def _outside(self) -> tuple[dict[Actor, Consult], list[Service]]:
        """The outside code that the actors consult, and the tasks that serve it."""
        return ({} if self._encoder is None else {Actor.IDENTITY: consulting(self._encoder)}), []

    def _owner(self, session: str) -> str | None:
        try:
            return self._store.get().owner(session)
        except StoreError:
            # The engine checks again when it loads the session, and allows nothing irreversible until it has.
            return None

    def _reopen(self) -> None:
        if self._live is not None and not self._live[0].is_open:
            self._live = None
            self._sessions.clear()

    def _open(self) -> None:
        with self._lock:
            if self._settings.mode is not Mode.OFF and self._live is None:
                link, plan = self._assemble()
                link.start_thread(waited_for=bool(plan.vital))
                self._live = link, plan
                atexit.register(self.close)

    def _assemble(self) -> tuple[Link, Plan]:
        plan = plan_for(self._settings)
        try:
            self._store.get()
        except StoreError as error:
            if plan.vital:
                raise
            log.error("the store cannot be opened; observing goes on, and it will be tried again: %s", error)
        if self._settings.asked_mode(Actor.IDENTITY) is Mode.ENFORCE and not self._settings.identity.calibrated:
            why = self._settings.identity.uncalibrated_reason
            log.warning("the identity gate and the path ledger only observe: %s", why)
        _warm_up(plan)
        consults, services = self._outside()
        return Link(Engine(plan, self._store, self._clock, consults, services, self._listeners)), plan

    def _run(self, flow: Flow[Any]) -> Any:
        return run_async(flow) if self._awaited else run_sync(flow)


def guard_for(runtime: Runtime, session: str, user: str = "", *, inferred: bool = False) -> Guard:
    """A session's flows, for the bridges. Opens a keel that is not open yet; it must not be off."""
    if runtime._live is None:
        runtime._open()
    if runtime._live is None:
        raise SessionError("turnkeel is off")
    link, plan = runtime._live
    if not session and plan.vital:
        raise SessionError("a session needs an id that is not empty")
    key = SessionKey(storable(session) or "unnamed", storable(user), inferred)
    return Guard(link, plan, key, runtime._clock, runtime._new_id)


def _blocking(function: Callable[[], Any]) -> Flow[Any]:
    return (yield Invoke(function, blocks=True))


def _warm_up(plan: Plan) -> None:
    """Compile or load the kernels now, so that the first call's time limit is not spent on them."""
    fold = Fold(plan)
    try:
        fold.apply(Opened(at=0.0, session="warm-up", user="", policy=plan.policy))
        fold.apply(Proposed(at=0.0, call="1", tool="read", arguments={"path": "a"}, hint=False))
        fold.apply(Returned(at=0.0, call="1", tool="read", status=Status.OK, text="b"))
    except Exception:
        log.exception("an actor failed while starting")

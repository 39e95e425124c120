"""The life of a keel: config, store, actors and sessions. ``turnkeel.Keel`` adds what needs the bridges."""

import asyncio
import atexit
import itertools
import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import trio
from cachetools import LRUCache

from turnkeel.actors.identity.encoder.evidence import Encoder
from turnkeel.actors.messages import Opened, Proposed, Returned, Status
from turnkeel.actors.modes import Actor, Mode
from turnkeel.runtime.api.checkpoints import Checkpoints
from turnkeel.runtime.api.events import Events
from turnkeel.runtime.api.guard import Approver, Guard
from turnkeel.runtime.api.health import Health, StoreProbe
from turnkeel.runtime.api.session import Session
from turnkeel.runtime.api.styles import Caller, Style, Styled, in_style
from turnkeel.runtime.config.loading import Config, load_config
from turnkeel.runtime.errors import ConfigError, SessionError, StoreError
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.journal.keys import KEY_BYTES, operator_key
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.journal.sessions import SessionKey, taken
from turnkeel.runtime.journal.shared.outbox import Notice
from turnkeel.runtime.journal.sql import storable
from turnkeel.runtime.live.encoders import consulting
from turnkeel.runtime.live.engine import Engine
from turnkeel.runtime.live.flows import Flow, Invoke, TimedOut, in_thread, run_async, run_sync
from turnkeel.runtime.live.host import Host
from turnkeel.runtime.live.jobs import Need
from turnkeel.runtime.live.serving import Extensions, Listener
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.plan import Plan

log = logging.getLogger("turnkeel")

_REMEMBERED_SESSIONS = 20_000
_LOOP_SECONDS = 0.02
"""How long ``session``, which cannot be awaited, may keep an event loop while the store says whose it is."""


class _Live(NamedTuple):
    host: Host
    plan: Plan
    secrets_of: Callable[[str], Secrets]


class _CallIds:
    """Ids that no other process will give."""

    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        self._prefix, self._count = os.urandom(8).hex(), itertools.count(1)

    def __call__(self) -> str:
        return f"{self._prefix}-{next(self._count)}"


class Runtime(Styled[Style]):
    _warms_up = True
    """False for a process whose first caller is already waiting, and which makes few calls."""
    _key: bytes | None = None
    """For the digests of secrets, where the store is thrown away and so needs no key file."""
    _checkpoints: Checkpoints[Guard] | None = None

    def __init__(
        self,
        config: str | os.PathLike[str] | Config | None,
        mode: str | None,
        store: str | os.PathLike[str] | None,
        approver: Approver | None,
        encoder: Encoder | None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        if not isinstance(config, Config):
            config = load_config(config, mode=mode, store=store, encoder=None if encoder is None else encoder.name)
        self._config = config
        self._settings = config.settings
        if self._settings.identity.encoder != "default" and encoder is None:
            name = self._settings.identity.encoder
            raise ConfigError("identity.encoder", f"{name!r} is not built in; pass it as Keel(..., encoder=...)")
        self._location = config.store if "://" in config.store else os.path.abspath(config.store)
        self._store = StoreHandle(self._location)
        self._approver = approver
        self._encoder = encoder
        self._clock = lambda: float(clock())
        self._caller = Caller(self._settings, self._clock, self._store, approver)
        self._events = Events(self._settings, self._clock)
        self._probe = StoreProbe(self._location, self._check_actors)
        self._ids = _CallIds()
        self._new_id: Callable[[], str] = self._ids
        self._listeners: list[Listener] = []
        self._sessions: LRUCache[str, Session[Style]] = LRUCache(_REMEMBERED_SESSIONS)
        self._lock = threading.RLock()
        self._live: _Live | None = None
        self._overdue: threading.Event | None = None
        """Is set when the last read of a session's owner that was given up on has ended."""
        _KEELS.add(self)

    @property
    def mode(self) -> str:
        """The mode of the whole: "off", "observe" or "enforce"."""
        return self._settings.mode.value

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aexit__(self, *_: object) -> None:
        if self._live is not None and trio.lowlevel.in_trio_task():
            with trio.CancelScope(shield=True):
                await run_async(_blocking(self.close))
        elif self._live is not None:
            await run_async(_blocking(self.close))

    def close(self) -> None:
        atexit.unregister(self.close)
        if self._live is not None and self._live.host.stop():
            self._store.close()

    def session(self, id: str, *, user: str = "", context: Mapping[str, Any] | None = None) -> Session[Style]:
        """The session called ``id``, which is new or goes on from the store.

        Beliefs and limits are kept for each ``user``. ``context`` is for the rules, and replaces any earlier one.

        Raises:
            SessionError: under enforce, if the session is another user's. If the store is slow to say so, the
                session's first use raises it.
        """
        id, user = storable(str(id)), storable(str(user))
        if self._settings.mode is Mode.OFF:
            return Session(self._caller, id, user, None)
        guard = guard_for(self, id, user)
        session = self._session_of(guard, id, user)
        if context is not None:
            guard.situate(context)
        return session

    @in_style
    def events(self, after: int = 0) -> Flow[list[Notice]]:
        """The events of every session in the store, oldest first, as the webhook gets them. It does not wait for any.

        ``after`` is the ``sequence`` of the last that you have seen. Reading takes none away.

        Raises:
            StoreError: if the store is away.
        """
        if type(after) is not int:
            raise TypeError(f"after is the `sequence` of an event, which is an int, and not {after!r}")
        if self._settings.mode is Mode.OFF:
            return []
        for session in list(self._live.host.engine.inbox.sessions.values()) if self._live else ():
            if session.owes_events:
                id, user, inferred = session.address
                yield from guard_for(self, id, user, inferred=inferred).flush()
        found: list[Notice] = yield in_thread(lambda: self._events.after(self._store.get(), after), None)
        return found

    @in_style
    def health(self) -> Flow[Health]:
        """Whether a call could be judged and recorded now. It writes to the store, and waits ``timeout`` at most."""
        return self._health()

    def _health(self) -> Flow[Health]:
        is_off = self._settings.mode is Mode.OFF
        health = Health(status="ok") if is_off else (yield from self._probe.health(self._settings.timeout))
        return Health(health, mode=self.mode)

    def _check_actors(self) -> None:
        self._store.get()
        if self._live is not None and not self._live.host.is_open:
            raise SessionError("the keel is closed, or its actors have stopped")

    def _session_of(self, guard: Guard, id: str, user: str) -> Session[Style]:
        with self._lock:
            known = self._sessions.get(id)
            if known is not None and known.user == user:
                return known
        owner = self._owner(id) if guard.enforcing else None
        if guard.enforcing and owner != user and (known is not None or owner is not None):
            raise taken(id)
        with self._lock:
            # Someone else came for it while the store could not say whose it was.
            if owner == user and known is not None:
                self._sessions.pop(id, None)
            session = self._sessions.setdefault(id, Session(self._caller, id, user, guard))
        if session.user != user and guard.enforcing:
            raise taken(id)
        guard.tell(None, Need.FRESH)
        return session if session.user == user else Session(self._caller, id, user, guard)

    def _extensions(self, plan: Plan) -> Extensions:
        return Extensions({} if self._encoder is None else {Actor.IDENTITY: consulting(self._encoder)})

    def _owner(self, session: str) -> str | None:
        """None also if the store does not say in time. The engine checks again when it loads the session."""
        # While one read hangs, another would only hold up its caller too, and take another thread.
        if self._overdue is not None and not self._overdue.is_set():
            return None
        ended = threading.Event()

        def read() -> str | None:
            try:
                return self._store.get().standing(session)[0]
            finally:
                ended.set()

        is_on_loop = trio.lowlevel.in_trio_run() or asyncio._get_running_loop() is not None
        try:
            return run_sync(_within(read, _LOOP_SECONDS if is_on_loop else self._settings.timeout))
        except (StoreError, TimedOut):
            self._overdue = ended
            return None

    def _enter(self, *, awaited: bool) -> None:
        self._caller.awaited = awaited
        if self._live is not None and not self._live.host.is_open:
            self._live = None
            self._sessions.clear()

    def _open(self) -> None:
        with self._lock:
            if self._settings.mode is not Mode.OFF and self._live is None:
                live = self._assemble()
                live.host.start_thread()
                self._live = live
                atexit.register(self.close)

    async def _open_async(self) -> None:
        if self._settings.mode is not Mode.OFF and self._live is None:
            live = await run_async(_blocking(self._assemble))
            # A host that waits for verdicts anyway is spared two thread switches a call. One that only observes
            # must not share a thread with the actors, or a stalled one would stall the host.
            if live.plan.essential and trio.lowlevel.in_trio_task():
                await live.host.start_here()
            else:
                live.host.start_thread()
            self._live = live

    def _assemble(self) -> _Live:
        settings, plan = self._settings, plan_for(self._settings)
        key = self._key or operator_key(settings.journal)
        try:
            store = self._store.get()
            store.know(plan)
            key = key or store.key()
        except StoreError as error:
            if plan.essential:
                raise
            log.error("the store cannot be opened; observing goes on, and it will be tried again: %s", error)
        if settings.asked_mode(Actor.IDENTITY) is Mode.ENFORCE and not settings.identity.calibrated:
            log.warning("the identity gate and the path ledger only observe: %s", settings.identity.uncalibrated_reason)
        if self._warms_up:
            _warm_up(plan)
        secrets = Secrets(key or os.urandom(KEY_BYTES), settings.journal.redact)
        secrets_of = lru_cache(_REMEMBERED_SESSIONS)(lambda session: secrets.fresh())

        def build() -> Engine:
            return Engine(plan, self._store, self._clock, secrets_of, self._extensions(plan), self._listeners)

        return _Live(Host(build, waited_for=bool(plan.essential)), plan, secrets_of)

    def _forked(self) -> None:
        self._lock = threading.RLock()
        self._overdue = None
        self._ids.renew()
        self._probe = StoreProbe(self._location, self._check_actors)
        self._store.forked()
        if self._live is not None:
            self._live.host.forked()


_KEELS: "weakref.WeakSet[Runtime]" = weakref.WeakSet()


def _after_fork() -> None:
    for keel in _KEELS:
        keel._forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def guard_for(runtime: Runtime, session: str, user: str = "", *, inferred: bool = False) -> Guard:
    """A session's port, for the bridges. Opens a keel that is not open yet; it must not be off."""
    if runtime._live is None:
        runtime._open()
    if runtime._live is None:
        raise SessionError("turnkeel is off")
    if not session and runtime._live.plan.essential:
        raise SessionError("a session needs an id that is not empty")
    key = SessionKey(storable(session) or "unnamed", storable(user), inferred)
    return Guard(*runtime._live, key, runtime._clock, runtime._new_id, runtime._checkpoints)


def without_secrets(runtime: Runtime, value: Any) -> Any:
    """JSON data of no session yet, fit to be digested into an id. The keel must not be off."""
    return guard_for(runtime, "any").secrets.fresh().hide(value)


def _blocking(function: Callable[[], Any]) -> Flow[Any]:
    return (yield Invoke(function, blocks=True))


def _within(read: Callable[[], str | None], seconds: float) -> Flow[str | None]:
    found: str | None = yield in_thread(read, seconds)
    return found


def _warm_up(plan: Plan) -> None:
    """Compile or load what the checks need now, so that the first call's time limit is not spent on it."""
    fold = Fold(plan)
    try:
        for core in plan.cores.values():
            if hasattr(core, "warm_up"):
                core.warm_up(plan.settings)
        fold.apply(Opened(at=0.0, session="warm-up", user="", policy=plan.policy))
        fold.apply(Proposed(at=0.0, call="1", tool="read", arguments={"path": "a"}, hint=False))
        fold.apply(Returned(at=0.0, call="1", tool="read", status=Status.OK, text="b"))
    except Exception:
        log.exception("an actor failed while starting")

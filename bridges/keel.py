"""``Keel``: the runtime, with the bridges that a config or a wrapped step can call for."""

import logging
import os
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import frozen

from turnkeel.actors.commands import Footprint
from turnkeel.actors.digest import digest
from turnkeel.actors.identity.encoder.evidence import Encoder
from turnkeel.actors.messages import Gap, Noted, Proposed
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.transcript import Transcript
from turnkeel.runtime.api.guard import Approver, Guard
from turnkeel.runtime.api.keel import Runtime, guard_for, without_secrets
from turnkeel.runtime.api.session import Session, wrapping
from turnkeel.runtime.api.styles import Async, Style, Sync
from turnkeel.runtime.config.loading import Config
from turnkeel.runtime.errors import ConfigError, Denied, KeelError, Rejected, StillRejected
from turnkeel.runtime.live.flows import Flow, Invoke
from turnkeel.runtime.live.serving import Extensions
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.conversation import Item, Role, opening_of
from turnkeel.runtime.turn.history import UNSENT
from turnkeel.runtime.turn.plan import Plan

if TYPE_CHECKING:
    from turnkeel.bridges.effects.checkpoints.keeper import Keeper
    from turnkeel.bridges.effects.commands import CommandInspector
    from turnkeel.bridges.review.desk.delivery import Dispatcher
    from turnkeel.runtime.api.keel import _Live

log = logging.getLogger("turnkeel")

F = TypeVar("F", bound=Callable[..., Any])


class Keel(Runtime[Style]):
    """Middleware around an agent's turns. Use it in a ``with`` block, or ``async with`` under trio or asyncio.

    Outside a block it opens on first use, as if by ``with``, and closes at exit.
    """

    _waits_for_calls = False
    """Its host waits for each call to be taken in, in every mode."""
    _tools_run_here = True
    """False behind a proxy, whose own disk says nothing of a call unless the config names the workspace."""
    _workspace: str | None = None
    """Stands in for the config's, where the journal must not hold the path."""

    def __init__(
        self: "Keel[Sync]",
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
        super().__init__(config, mode, store, approver, encoder, clock)
        self._dispatcher: Dispatcher | None = None
        if self._config.notify.webhook and self._settings.mode is not Mode.OFF:
            from turnkeel.bridges.review.desk import delivery

            self._dispatcher = delivery.Dispatcher(self._config, self._location, self._clock)
            self._listeners.append(self._dispatcher)
        self._keeper: Keeper | None = None

    def __enter__(self) -> "Keel[Sync]":
        self._enter(awaited=False)
        self._open()
        return cast("Keel[Sync]", self)

    async def __aenter__(self) -> "Keel[Async]":
        self._enter(awaited=True)
        await self._open_async()
        return cast("Keel[Async]", self)

    def close(self) -> None:
        """Finish what is queued, write it out and stop the actors. Leaving the ``with`` block does this."""
        if self._keeper is not None:
            self._keeper.close()
        super().close()
        if self._dispatcher is not None:
            self._dispatcher.close()

    def _assemble(self) -> "_Live":
        live = super()._assemble()
        if self._dispatcher is not None:
            self._dispatcher.start()
        return live

    def wrap(self, step: F, session: Session | None = None) -> F:
        """Guard a whole agent step: messages in as its first argument, one reply out. When off, this is ``step``.

        The history is read for what is new, and each tool call in the reply is judged, except those of tools that
        ``session.tool`` guards. Under enforce, a reply with a refused call raises in place of being returned.
        Without a ``session``, conversations are told apart by their opening. That serves observing, but grants no
        authority, since two people can open alike.
        """
        if self._settings.mode is Mode.OFF:
            return step
        scope = self._new_id()

        def flow_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Flow[Any]:
            return self._step(step, args, kwargs, session, scope)

        return wrapping(step, flow_of)

    def _step(
        self,
        step: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        session: Session | None,
        scope: str,
    ) -> Flow[Any]:
        from turnkeel.bridges.formats.providers.objects import read_messages, read_reply

        guard = session._guard if session and session._guard else guard_for(self, scope, inferred=True)
        name = "messages" if "messages" in kwargs else next(iter(kwargs), "")
        messages = args[0] if args else kwargs.get(name)
        items = _read(guard, read_messages, messages) or ()
        if session is None:
            guard = guard_for(
                self, f"inferred-{digest(scope, without_secrets(self, opening_of(items)))[:32]}", inferred=True
            )
        wrapped = session._wrapped if session else set()
        yield from guard.catch_up(_without_results_of(wrapped, items))
        if guard.injecting and (slot := (yield from guard.slot(wrapped))):
            messages = _with_slot(messages, slot)
            args, kwargs = ((messages, *args[1:]), kwargs) if args else (args, kwargs | {name: messages})
        reply = yield Invoke(partial(step, *args, **kwargs))
        if (item := _read(guard, read_reply, reply)) is not None:
            for verdict in (yield from guard.reply(item, skip=wrapped, together=True)):
                if isinstance(verdict, KeelError):
                    yield from guard.send(Noted(at=guard.clock(), key=UNSENT, value=True))
                    raise StillRejected(*verdict.ask.args) if isinstance(verdict, Rejected) else verdict
        return reply

    def _extensions(self, plan: Plan) -> Extensions:
        outside = super()._extensions(plan)
        if self._settings.drive.drivers == "r" and Actor.DRIVE in plan.active:
            from turnkeel.bridges.r.bridge import RBridge

            bridge = RBridge(self._settings)
            outside.consults = {**outside.consults, Actor.DRIVE: bridge.consult}
            outside.services = [bridge.serve]
        here = self._tools_run_here or self._settings.commands.workspace is not None
        past, waiting = _inspector(self._config, disk=False), _inspector(self._config, disk=True)
        if self._config.undo is not None and self._config.undo.enabled:
            self._checkpoints = self._keeper = self._keeper or self._new_keeper(waiting, here)
        if past and waiting:
            looks = here and (bool(plan.essential) or self._waits_for_calls)
            outside.inspector = _ByTime(waiting if looks else past, past, self._keeper if looks else None)
        return outside

    def _tell_user(self, session: str, text: str) -> None:
        """Of lost files, and of what has no copy. A host with a user of its own shows them instead."""
        log.warning("session %r: %s", session, text)

    def _new_keeper(self, inspector: "CommandInspector | None", here: bool) -> "Keeper":
        if not here:
            raise ConfigError("undo", "the tools do not run here; name their folder with [commands] workspace")
        if os.name != "posix":
            raise ConfigError("undo", "checkpoints need Linux or macOS; remove this table")
        if (workspace := self._settings.commands.workspace) is not None and not os.path.isdir(workspace):
            raise ConfigError("commands.workspace", f"there is no folder {workspace} to copy; correct the path")
        from turnkeel.bridges.effects.checkpoints.keeper import Keeper

        keeper = Keeper(self._config, inspector, self._workspace, self._tell_user)
        if not self._waits_for_calls:
            keeper.prepare("", "")
        return keeper


@frozen
class _ByTime:
    """The disk shows what a call would destroy only before it has run, and so only while the call waits."""

    waiting: "CommandInspector"
    past: "CommandInspector"
    keeper: "Keeper | None"

    def applies(self, call: Proposed) -> bool:
        return self.past.applies(call)

    def __call__(self, call: Proposed, footprint: Footprint, transcript: Transcript, secrets: Secrets) -> Proposed:
        if call.past:
            return self.past(call, footprint, transcript, secrets)
        return self.waiting(call, footprint, transcript, secrets, self.keeper.view(call) if self.keeper else None)


def _inspector(config: Config, *, disk: bool) -> "CommandInspector | None":
    from turnkeel.bridges.effects.commands import inspector

    return inspector(config.settings, disk=disk, own=config.own_files, host=config.host)


def _read(guard: Guard, reader: Callable[[Any], Any], value: Any) -> Any:
    """What cannot be read cannot be judged: under enforce that is an error, and under observe a gap."""
    try:
        return reader(value)
    except Exception as error:
        if guard.enforcing:
            raise Denied("the step", ("unreadable",), f"its messages or its reply cannot be read: {error}") from error
        guard.tell(Gap(at=guard.clock(), reason=f"a step could not be read: {error}", dropped=1))
        return None


def _without_results_of(tools: set[str], items: tuple[Item, ...]) -> list[Item]:
    """A guarded tool has told of its own result already."""
    called: dict[str, str] = {}
    kept = []
    for item in items:
        called.update((call.ref, call.tool) for call in item.calls)
        if item.role is not Role.TOOL or called.get(item.ref, item.tool) not in tools:
            kept.append(item)
    return kept


def _with_slot(messages: Any, slot: str) -> Any:
    """The slot goes last, so that prompt caches survive, and in a copy, so that it never enters the history."""
    if isinstance(messages, str):
        return f"{messages}\n\n{slot}"
    return [*messages, {"role": "system", "content": slot}]

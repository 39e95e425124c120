"""``Keel``: the runtime, with the bridges that a config or a wrapped step can call for."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Gap
from turnkeel.actors.modes import Actor, Mode
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.api.keel import Runtime, guard_for
from turnkeel.runtime.api.session import Session, wrapping
from turnkeel.runtime.errors import Denied, KeelError
from turnkeel.runtime.live.engine import Service
from turnkeel.runtime.live.flows import Flow, Invoke
from turnkeel.runtime.live.shell import Consult
from turnkeel.runtime.turn.transcript import Item, Role, opening_of

F = TypeVar("F", bound=Callable[..., Any])


class Keel(Runtime):
    """Middleware around an agent's turns. Use it in a ``with`` block, or ``async with`` under trio or asyncio.

    Outside a block it opens on first use, as if by ``with``, and closes at exit.
    """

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
        from turnkeel.bridges.readers import read_messages, read_reply

        guard = session._guard if session and session._guard else guard_for(self, scope, inferred=True)
        name = "messages" if "messages" in kwargs else next(iter(kwargs), "")
        messages = args[0] if args else kwargs.get(name)
        items = _read(guard, read_messages, messages) or ()
        if session is None:
            guard = guard_for(self, f"inferred-{digest(scope, opening_of(items))[:32]}", inferred=True)
        wrapped = session._wrapped if session else set()
        yield from guard.catch_up(_without_results_of(wrapped, items))
        if guard.injecting and (slot := (yield from guard.slot(wrapped))):
            messages = _with_slot(messages, slot)
            args, kwargs = ((messages, *args[1:]), kwargs) if args else (args, kwargs | {name: messages})
        reply = yield Invoke(partial(step, *args, **kwargs))
        if (item := _read(guard, read_reply, reply)) is not None:
            for verdict in (yield from guard.reply(item, skip=wrapped, together=True)):
                if isinstance(verdict, KeelError):
                    raise verdict
        return reply

    def _outside(self) -> tuple[dict[Actor, Consult], list[Service]]:
        consults, services = super()._outside()
        if self._settings.drive.drivers == "r" and self._settings.mode_of(Actor.DRIVE) is not Mode.OFF:
            from turnkeel.bridges.r.bridge import RBridge

            bridge = RBridge(self._settings)
            consults[Actor.DRIVE] = bridge.consult
            services.append(bridge.serve)
        return consults, services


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

"""Methods that are written once, and that a sync caller calls and an async caller awaits. Type checkers see which."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, cast, overload

from attrs import define
from typing_extensions import TypeVar

from turnkeel.actors.settings import Settings
from turnkeel.runtime.api.guard import Approver
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.live.flows import Flow, run_async, run_sync

P = ParamSpec("P")
T = TypeVar("T")
Style = TypeVar("Style", default=Any)
"""``Sync`` or ``Async``. Left out, as in ``session: Session``, it is either."""


class Sync:
    """The style of ``with Keel(...)``, and of a keel that is used outside a block."""


class Async:
    """The style of ``async with Keel(...)``."""


@define
class Caller:
    """What the sessions and tasks of one keel share."""

    settings: Settings
    clock: Callable[[], float]
    store: StoreHandle
    approver: Approver | None
    awaited: bool = False


class Styled(Generic[Style]):
    _caller: Caller


class Method(Protocol[P, T]):  # type: ignore[misc]  # It is covariant in T, which `in_style` cannot declare.
    @overload
    def __get__(self, instance: Styled[Sync], owner: type | None = None) -> Callable[P, T]: ...
    @overload
    def __get__(self, instance: Styled[Async], owner: type | None = None) -> Callable[P, Coroutine[Any, Any, T]]: ...


def in_style(flow_of: Callable[Concatenate[Any, P], Flow[T]]) -> Method[P, T]:
    """A method that runs the flow which ``flow_of`` makes, or under ``async with`` returns an awaitable that does."""

    @functools.wraps(flow_of)
    def method(self: Styled, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        flow = flow_of(self, *args, **kwargs)
        return run_async(flow) if self._caller.awaited else run_sync(flow)

    return cast(Method[P, T], method)

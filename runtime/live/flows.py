"""Logic that waits, written once for sync, asyncio and trio callers.

A flow is a generator. It yields a ``Wait`` or an ``Invoke``, and is sent the result or thrown the exception.
``run_sync`` and ``run_async`` are the only code that knows how each kind of caller waits.
"""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import trio
from attrs import Factory, define

from turnkeel.runtime.errors import KeelError, SessionError

T = TypeVar("T")
Done: TypeAlias = Callable[[Any], None]


class TimedOut(KeelError):
    """A ``Wait`` ran out. Its argument is the number of seconds."""

    def __str__(self) -> str:
        return f"no answer within {self.args[0]:g} s"


@define
class Wait:
    """Call ``start``, and wait until any thread hands its callback a result, or an exception to raise.

    ``start`` may do so itself, and then nothing waits.
    """

    start: Callable[[Done], None]
    timeout: float | None
    loop_thread: int | None = None
    """The thread that does the work. It must not block on it, and it keeps the time for its own tasks."""
    results: list[Any] = Factory(list)
    wake: Callable[[], object] | None = None
    """The waiter sets it, and then looks at ``results`` once more."""

    def give(self, result: Any) -> None:
        self.results.append(result)
        if self.wake is not None:
            self.wake()

    def result(self) -> Any:
        if not self.results:
            raise TimedOut(self.timeout)
        if isinstance(self.results[0], BaseException):
            raise self.results.pop(0)
        return self.results[0]


@define
class Invoke:
    """Call the host's own function in the caller's task. An async caller awaits what it returns, if it can."""

    function: Callable[[], Any]
    blocks: bool = False
    """It may block for long, so an async caller runs it in a thread."""


Flow: TypeAlias = Generator[Wait | Invoke, Any, T]


def in_thread(function: Callable[[], Any], timeout: float | None) -> Wait:
    """Run a blocking ``function`` on a daemon thread, which is left behind if it overruns."""
    context = contextvars.copy_context()

    def start(done: Done) -> None:
        trio.lowlevel.start_thread_soon(
            lambda: context.run(function), lambda result: done(getattr(result, "error", None) or result.unwrap())
        )

    return Wait(start, timeout)


def run_sync(flow: Flow[T]) -> T:
    try:
        request = next(flow)
        while True:
            try:
                result = _wait_sync(request) if isinstance(request, Wait) else request.function()
            except BaseException as error:
                request = flow.throw(error)
            else:
                request = flow.send(result)
    except StopIteration as stop:
        value: T = stop.value
        return value
    except RuntimeError as error:
        # Python turns a StopIteration that passes through a generator into this. The host must get its own back.
        if isinstance(error.__cause__, StopIteration) and error.args == ("generator raised StopIteration",):
            raise error.__cause__ from None
        raise


async def run_async(flow: Flow[T]) -> T:
    try:
        request = next(flow)
        while True:
            try:
                if isinstance(request, Wait):
                    result = await _wait_async(request)
                else:
                    result = (
                        await _wait_async(in_thread(request.function, None)) if request.blocks else request.function()
                    )
                    if inspect.isawaitable(result):
                        result = await result
            except BaseException as error:
                request = flow.throw(error)
            else:
                request = flow.send(result)
    except StopIteration as stop:
        value: T = stop.value
        return value


def _wait_sync(wait: Wait) -> Any:
    if wait.loop_thread == threading.get_ident():
        raise SessionError(
            "a sync call here would deadlock the trio loop that runs the actors; "
            "make the tool async, or call it from a worker thread with `await trio.to_thread.run_sync(...)`"
        )
    wait.start(wait.give)
    if not wait.results:
        gate = threading.Lock()
        gate.acquire()
        wait.wake = gate.release
        if not wait.results:
            gate.acquire(timeout=-1 if wait.timeout is None else min(wait.timeout, threading.TIMEOUT_MAX))
    return wait.result()


async def _wait_async(wait: Wait) -> Any:
    wait.start(wait.give)
    if not wait.results:
        await (_wait_trio(wait) if trio.lowlevel.in_trio_task() else _wait_asyncio(wait))
    return wait.result()


async def _wait_trio(wait: Wait) -> None:
    event, thread, token = trio.Event(), threading.get_ident(), trio.lowlevel.current_trio_token()

    def wake() -> None:
        if threading.get_ident() == thread:
            event.set()
        else:
            with suppress(trio.RunFinishedError):
                token.run_sync_soon(event.set)

    wait.wake = wake
    if wait.results:
        return
    if wait.timeout is None or wait.loop_thread == thread:
        await event.wait()
    else:
        with trio.move_on_after(wait.timeout):
            await event.wait()


async def _wait_asyncio(wait: Wait) -> None:
    loop, event = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(event.set)

    wait.wake = wake
    if not wait.results:
        with suppress(TimeoutError):
            async with asyncio.timeout(wait.timeout):
                await event.wait()

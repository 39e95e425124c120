"""Lets the one async account of a job run as a trio task, or straight through on a worker thread."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, TypeVarTuple

import trio

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

on_loop = trio.lowlevel.in_trio_task


async def blocking(threads: trio.CapacityLimiter, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """A task waits for one of ``threads`` to call ``function``. A worker thread just calls it."""
    if on_loop():
        return await trio.to_thread.run_sync(function, *arguments, limiter=threads)
    return function(*arguments)


def run_through(work: Coroutine[Any, Any, None]) -> None:
    """Run ``work`` on this thread, which may block. It must await nothing but ``blocking``."""
    try:
        work.send(None)
    except StopIteration:
        return
    work.close()
    raise RuntimeError("a job tried to wait for the trio loop on a worker thread")

"""A map over several processes that keeps the order of its input and reads only a little way ahead."""

import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from turnkeel.runtime.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")
R = TypeVar("R")

CHUNKS_ALONE = 32
"""An input of no more chunks than this is done sooner than workers would start and do it."""
_CHUNKS_PER_WORKER = 8
"""They take about twice as long as a worker takes to start."""
_CHUNKS_AHEAD = 2
_MOST_ON_WINDOWS = 61
_CPU_QUOTA = "/sys/fs/cgroup/cpu.max"


def usable_cores() -> int:
    """Those that this process may run on, and that its container's quota pays for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError), open(_CPU_QUOTA, encoding="ascii") as file:
        quota, period = map(int, file.read().split())
        cores = min(cores, -(-quota // period))
    return min(cores, _MOST_ON_WINDOWS) if os.name == "nt" else cores


def map_in_order(function: Callable[[T], R], chunks: Iterable[list[T]], jobs: int | None) -> Iterator[R]:
    """``function`` of each item of each chunk, in ``jobs`` processes.

    With None, the input's size decides. That is known only by reading it, since it may be compressed or a pipe: a
    small input stays in this process, and a larger one gains a worker every few chunks, up to one for each core.

    Raises:
        InputError: if a worker dies.
    """
    most, chunks = jobs or usable_cores(), iter(chunks)
    if jobs is None and most > 1:
        first = list(islice(chunks, CHUNKS_ALONE + 1))
        most = most if len(first) > CHUNKS_ALONE else 1
        chunks = chain(iter(first), chunks)
        del first
    if most == 1 or (pool := _pool(most)) is None:
        yield from map(function, chain.from_iterable(chunks))
        return
    from concurrent.futures import BrokenExecutor

    waiting: deque[Future[list[R]]] = deque()
    try:
        for count, chunk in enumerate(chunks):
            with _interrupts_deferred():
                waiting.append(pool.submit(_apply, function, chunk))
            ahead = _CHUNKS_AHEAD * most
            if jobs is None:
                # The pool starts a worker only for a chunk that finds none idle.
                ahead = min(ahead, max(count, CHUNKS_ALONE) // _CHUNKS_PER_WORKER)
            while waiting and (len(waiting) >= ahead or waiting[0].done()):
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    except BrokenExecutor:
        problem = "a worker process died, perhaps for lack of memory, so the audit is not complete"
        raise InputError("--jobs", f"{problem}; run it again with a number below {most}") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _pool(workers: int) -> "Executor | None":
    """None on a system that has no semaphores, as in some sandboxes."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    try:
        # A forked child would inherit the store's connections, which SQLite forbids.
        return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent, gc.get_threshold())
    except (NotImplementedError, OSError):
        return None


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """A worker that starts meanwhile inherits this, so Ctrl-C cannot reach it while it is still importing."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent(*thresholds: int) -> None:
    """Collect garbage as the parent does, leave Ctrl-C to it, and end with it even if it is killed."""
    import multiprocessing

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.set_threshold(*thresholds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def _apply(function: Callable[[T], R], chunk: list[T]) -> list[R]:
    return [function(item) for item in chunk]

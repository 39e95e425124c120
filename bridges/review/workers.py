"""A map over several processes that keeps the order of its input and reads only a little way ahead.

Each process has a thread that feeds it through a pipe, and ends when the pipe closes. ``ProcessPoolExecutor`` is not
used, since it can hang for good if one worker dies while another starts.
"""

import gc
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from typing import Any, TypeVar

from turnkeel.runtime.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

CHUNKS_ALONE = 32
"""An input of no more chunks than this is done sooner than workers would start and do it."""
_CHUNKS_PER_WORKER = 8
"""They take about twice as long as a worker takes to start."""
_CHUNKS_AHEAD = 2
_CPU_QUOTA = "/sys/fs/cgroup/cpu.max"


def usable_cores() -> int:
    """Those that this process may run on, and that its container's quota pays for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError), open(_CPU_QUOTA, encoding="ascii") as file:
        quota, period = map(int, file.read().split())
        cores = min(cores, -(-quota // period))
    return cores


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
    if most == 1:
        yield from map(function, chain.from_iterable(chunks))
    else:
        yield from _spread(function, chunks, most, gradually=jobs is None)


def _spread(function: Callable[[T], R], chunks: Iterator[list[T]], most: int, *, gradually: bool) -> Iterator[R]:
    import subprocess
    import threading
    from concurrent.futures import Future, ThreadPoolExecutor

    own, workers, pool = threading.local(), ExitStack(), ThreadPoolExecutor(most)

    def apply(chunk: list[T]) -> Any:
        try:
            if not hasattr(own, "worker"):
                # In a session of its own, Ctrl-C does not reach it.
                own.worker = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, *map(str, gc.get_threshold())],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    start_new_session=True,
                )
                workers.callback(own.worker.communicate)
                workers.callback(own.worker.kill)
            own.worker.stdin.write(pickle.dumps((function, chunk)))
            own.worker.stdin.flush()
            return pickle.load(own.worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            problem = "a worker process died, perhaps for lack of memory, so the audit is not complete"
            raise InputError("--jobs", f"{problem}; run it again with a number below {most}") from None

    waiting: deque[Future[list[R]]] = deque()
    with workers:
        try:
            for count, chunk in enumerate(chunks):
                waiting.append(pool.submit(apply, chunk))
                ahead = _CHUNKS_AHEAD * most
                if gradually:
                    # The pool starts a thread only for a chunk that finds none idle.
                    ahead = min(ahead, max(count, CHUNKS_ALONE) // _CHUNKS_PER_WORKER)
                while waiting and (len(waiting) >= ahead or waiting[0].done()):
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def _work() -> None:
    """Collect garbage as the parent does, and do its chunks until it is gone."""
    gc.set_threshold(*map(int, sys.argv[1:]))
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), open(os.dup(1), "wb") as results:
        os.dup2(2, 1)
        while True:
            function, chunk = pickle.load(sys.stdin.buffer)
            results.write(pickle.dumps([function(item) for item in chunk]))
            results.flush()


if __name__ == "__main__":
    _work()

"""How a kernel runs: as plain Python until a process has used kernels enough to pay for loading Numba.

Loading Numba takes about a second, which is longer than most audits need the kernels for. The kernels use only the four
operations and the square root, so their bits depend on neither libm nor fused multiply-add, and replay can rely on
them.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from types import FunctionType
from typing import Any, TypeAlias

Floats: TypeAlias = tuple[float, ...]
Function: TypeAlias = Callable[..., None]

INTERPRETED_CALLS = 12_000
"""They take about as long as Numba takes to load from its cache."""
_calls = count()


def always_compile() -> None:
    """Compile each kernel at its next call. A live process does so at its start, so as never to pause later."""
    global _calls
    _calls = count(INTERPRETED_CALLS)


class Kernel:
    """A function that fills its last argument with ``width`` numbers. Python and Numba give it the same bits."""

    __slots__ = ("_function", "_is_compiled", "_width", "run")

    def __init__(self, function: Function, width: int) -> None:
        self._function = function
        self._width = width
        self._is_compiled = False
        self.run: Function = self._fill
        """For arrays: the last one is filled."""

    def __call__(self, *arguments: Any) -> Floats:
        """The result for tuples of floats."""
        if not self._is_compiled and next(_calls) < INTERPRETED_CALLS:
            out = [0.0] * self._width
            # Python raises where the processor gives infinity or NaN.
            with suppress(ArithmeticError, ValueError):
                self._function(*arguments, out)
                return tuple(out)
        import numpy as np

        if not self._is_compiled:
            self.run, self._is_compiled = compiled(self._function), True
        result = np.empty(self._width)
        self.run(*[np.array(each, np.float64) for each in arguments], result)
        return tuple(result.tolist())

    def _fill(self, *arrays: Any) -> None:
        arrays[-1][:] = self(*[each.tolist() for each in arrays[:-1]])


@cache
def compiled(function: Function) -> Function:
    """``function`` under Numba. There is no ``fastmath``: it would assume that NaN never occurs, and reorder sums.

    Numba's cache watches only the file that defines a kernel, so a kernel may call none from another file.
    """
    import numba

    for name in function.__code__.co_names:
        if isinstance(helper := function.__globals__.get(name), FunctionType):
            _allow_in_kernels(helper)
    config: Any = numba.config
    chosen = config.CACHE_DIR
    config.CACHE_DIR = folder = cache_folder(chosen)
    try:
        result: Function = numba.njit(cache=bool(folder), error_model="numpy")(function)
    finally:
        config.CACHE_DIR = chosen
    return result


@cache
def _allow_in_kernels(helper: FunctionType) -> None:
    from numba import extending

    register: Any = extending.register_jitable
    register(error_model="numpy")(helper)


def cache_folder(chosen: str) -> str:
    """The first writable of ``chosen``, a folder in the virtual environment and one in the user's cache, or "".

    Numba's own choice is the package's folder, where the files would outlast an uninstall and shadow a later install.
    """
    folders = [chosen] if chosen else []
    if sys.prefix != sys.base_prefix:
        folders.append(os.path.join(sys.prefix, "var", "cache", "turnkeel"))
    folders.append(os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "turnkeel"))
    for folder in folders:
        with suppress(OSError):
            Path(folder).mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return ""

"""Cl(4,1) arithmetic, with no policy in it.

``generate`` works each formula out from the algebra, and writes it as straight-line code into ``generated`` and
``lanes``. ``jit`` runs that code as plain Python at first, and under Numba once that pays; both give the same bits. The
checks use ``floats``, ``frame`` and ``path``, which take and give tuples, so that a short process loads neither Numba
nor NumPy. The names here are the public ones: they take and give arrays, and load NumPy on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from turnkeel.kernels.blades import BLADES, PLANES

if TYPE_CHECKING:
    from turnkeel.kernels.algebra import exp_bivector, geometric_product, reverse, rotor, sandwich

__all__ = ["BLADES", "PLANES", "exp_bivector", "geometric_product", "reverse", "rotor", "sandwich"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = found = getattr(importlib.import_module(f"{__name__}.algebra"), name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""Reading a versor that came from outside."""

from math import isfinite
from numbers import Real

from turnkeel.kernels.jit import Floats


class MalformedVersorError(ValueError):
    """The value is not an even unit versor of Cl(4,1)."""


def read_versor(value: object) -> Floats:
    """``value`` as 32 float64 coefficients, with nothing coerced. The measurement says whether they are a versor."""
    if not isinstance(value, (list, tuple)):
        return _read_array(value)
    if len(value) != 32:
        raise MalformedVersorError(f"it has {len(value)} coefficients, not 32")
    if any(kind is bool or not issubclass(kind, Real) for kind in set(map(type, value))):
        raise MalformedVersorError("a coefficient is not a real number")
    try:
        return tuple(map(float, value))
    except OverflowError:
        raise MalformedVersorError("a coefficient is not finite") from None


def _read_array(value: object) -> Floats:
    import numpy as np

    if not isinstance(value, np.ndarray):
        raise MalformedVersorError("it is not a list of 32 numbers")
    if value.dtype.kind not in "iuf":
        raise MalformedVersorError(f"it holds {value.dtype}, not real numbers")
    if value.shape != (32,):
        raise MalformedVersorError(f"its shape is {value.shape}, not (32,)")
    return tuple(np.asarray(value, dtype=np.float64).tolist())


def plain_versor(value: object) -> list[float] | str:
    """What the journal keeps of a caller's versor: its finite coefficients, or why it has none."""
    try:
        versor = read_versor(value)
    except MalformedVersorError as error:
        return str(error)
    return list(versor) if all(map(isfinite, versor)) else "a coefficient is not finite"

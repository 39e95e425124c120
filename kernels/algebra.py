"""The operations of Cl(4,1), on one multivector of shape ``(32,)`` or a batch of shape ``(n, 32)``."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from turnkeel.kernels import floats, generated
from turnkeel.kernels.blades import GRADES, REVERSAL
from turnkeel.kernels.jit import compiled

Array: TypeAlias = NDArray[np.float64]

_FLOAT = np.dtype(np.float64)
_REVERSAL = np.array(REVERSAL, dtype=np.float64)
_IS_PLANE = np.array(GRADES) == 2
_PRODUCT, _ROTOR = floats.product, floats.rotor


def operand(value: ArrayLike, width: int = 32) -> Array:
    """``value`` as contiguous float64. The kernels check no bounds, so everything from outside passes through here.

    Raises:
        TypeError: if it holds anything but real numbers.
        ValueError: if its shape is neither ``(width,)`` nor ``(n, width)``.
    """
    array = np.asarray(value)
    # A read-only or strided array would cost another compilation.
    if array.dtype is not _FLOAT or not array.flags.carray:
        if array.dtype.kind not in "iuf":
            raise TypeError(f"expected real numbers, got an array of {array.dtype}")
        array = array.astype(_FLOAT, order="C")
    shape = array.shape
    if shape != (width,) and shape[1:] != (width,):
        raise ValueError(f"expected shape ({width},) or (n, {width}), got {shape}")
    return array


def geometric_product(a: ArrayLike, b: ArrayLike) -> Array:
    """The geometric product ``a b``, as a new float64 array. One multivector multiplies every row of a batch.

    Raises:
        TypeError: for complex or other non-real values.
        ValueError: for a shape other than ``(32,)`` or ``(n, 32)``, or two batches of different lengths.
    """
    left, right = operand(a), operand(b)
    if left.ndim == right.ndim == 1:
        out = np.empty(32)
        _PRODUCT.run(left, right, out)
        return out
    if left.shape != right.shape:
        if 32 not in (left.size, right.size):
            raise ValueError(f"cannot multiply a batch of {len(left)} by a batch of {len(right)}")
        shape = np.broadcast_shapes(left.shape, right.shape)
        left, right = (side if side.shape == shape else np.broadcast_to(side, shape).copy() for side in (left, right))
    rows = np.empty(left.shape)
    compiled(generated.product_batch)(left, right, rows)
    return rows


def reverse(a: ArrayLike) -> Array:
    """``ã``: each blade with its vectors in the opposite order."""
    return operand(a) * _REVERSAL


def sandwich(versor: ArrayLike, x: ArrayLike) -> Array:
    """``F x F̃``."""
    return geometric_product(geometric_product(versor, x), reverse(versor))


def rotor(angles: ArrayLike) -> Array:
    """``exp(-B/2)``, for B given by its ten coefficients in the order of ``PLANES``.

    An angle θ in e12 turns e1 toward e2 by θ. In a plane with e5 it is a rapidity.
    """
    planes = operand(angles, 10)
    out = np.empty((*planes.shape[:-1], 32))
    (_ROTOR.run if planes.ndim == 1 else compiled(generated.rotor_batch))(planes, out)
    return out


def exp_bivector(bivector: ArrayLike) -> Array:
    """``exp(B)``. Raises ValueError if B has a part of any grade but 2."""
    value = operand(bivector)
    if value[..., ~_IS_PLANE].any():
        raise ValueError("expected a bivector, but a coefficient outside e12..e45 is not zero")
    return rotor(-2.0 * value[..., _IS_PLANE])

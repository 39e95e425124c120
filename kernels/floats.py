"""One multivector as a tuple of 32 floats. Nothing here checks a length."""

import struct
from operator import mul

from turnkeel.kernels import generated
from turnkeel.kernels.blades import REVERSAL
from turnkeel.kernels.jit import Floats, Kernel

ONE: Floats = (1.0, *[0.0] * 31)
product = Kernel(generated.product, 32)
rotor = Kernel(generated.rotor, 32)


def reverse(a: Floats) -> Floats:
    return tuple(map(mul, a, REVERSAL))


def packed(values: Floats) -> bytes:
    """As little-endian float64, which is how digests and records hold them."""
    return struct.pack(f"<{len(values)}d", *values)


def unpacked(data: bytes) -> Floats:
    return struct.unpack(f"<{len(data) // 8}d", data)

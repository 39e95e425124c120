"""A rule has one kind of number, as JSON has. CEL has three, which it neither mixes nor prints alike.

So each number has one form in the evaluator, wherever it came from: a whole one is an int, and only a fraction is a
double. A whole one beyond 64 bits is its digits as bytes, which no argument can be. CEL's own equality, ``in``, indexes
and keys are then exact. What else works on numbers is done by the functions here, which ``rewriting`` puts in the
place of CEL's.
"""

import math
import operator
import re
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import product
from typing import Any

Number = int | float
Carried = int | float | bytes

_DECIMAL = re.compile(r"\s*[-+]?(?:([0-9]+)|(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*")
_NUMBERS = ("int", "double", "bytes")
_LARGEST = sys.float_info.max


def carried(number: Number) -> Carried:
    """The one form of a finite number."""
    if isinstance(number, float):
        if not number.is_integer():
            return number
        number = int(number)
    # Unlike an int, a Decimal prints however many digits it has.
    return number if -(2**63) <= number < 2**63 else str(Decimal(number)).encode()


def _taking(kinds: tuple[str, ...], work: Callable[..., Any]) -> Callable[..., Any]:
    """``work``, on values as they are carried."""
    if "bytes" not in kinds:
        return work
    return lambda *values: work(*(int(value) if isinstance(value, (bytes, bytearray)) else value for value in values))


def _arithmetic(work: Callable[..., Number], kinds: tuple[str, ...]) -> Callable[..., Carried]:
    work = _taking(kinds, work)

    def apply(*operands: Any) -> Carried:
        try:
            result = work(*operands)
        except ZeroDivisionError:
            raise ValueError("it divides by zero") from None
        if not abs(result) <= _LARGEST:
            raise OverflowError("a number is too large")
        return carried(result)

    return apply


def _divide(left: Number, right: Number) -> Number:
    is_whole = isinstance(left, int) and isinstance(right, int) and left % right == 0
    return left // right if is_whole else left / right


def _remainder(left: Number, right: Number) -> Number:
    """As in CEL, it has the sign of ``left``."""
    rest = abs(left) % abs(right)
    return -rest if left < 0 else rest


def _double(value: Number | str) -> Number:
    if not isinstance(value, str):
        return value
    if found := _DECIMAL.fullmatch(value):
        return int(value) if found[1] else float(value)
    raise ValueError("double() is given a string that is no number")


def _uint(value: Number | str) -> int:
    if not 0 <= (number := _double(value)) < 2**64:
        raise OverflowError("uint() is given a number outside its range")
    return math.trunc(number)


def overloads() -> Iterator[tuple[str, tuple[str, ...], Callable[..., Any]]]:
    """Each of CEL's functions that is replaced: its name, the types that it takes, and what does its work."""
    pairs = list(product(_NUMBERS, repeat=2))
    binary = {"_+_": operator.add, "_-_": operator.sub, "_*_": operator.mul, "_/_": _divide, "_%_": _remainder}
    for name, work in binary.items():
        yield from ((name, kinds, _arithmetic(work, kinds)) for kinds in pairs)
    for name, compare in {"_<_": operator.lt, "_<=_": operator.le, "_>_": operator.gt, "_>=_": operator.ge}.items():
        for kinds in [*pairs, *((kind, kind) for kind in ("string", "bool", "timestamp", "duration"))]:
            yield name, kinds, _taking(kinds, compare)
    for kinds in product(_NUMBERS):
        yield "-_", kinds, _arithmetic(operator.neg, kinds)
    for kinds in product((*_NUMBERS, "string")):
        yield "double", kinds, _arithmetic(_double, kinds)
        yield "uint", kinds, _arithmetic(_uint, kinds)
        yield "string", kinds, _taking(kinds, str)
    yield "string", ("bool",), lambda value: str(value).lower()
    for kind in ("string", "list"):
        yield "_+_", (kind, kind), operator.add

"""Whether a call fits under a limit. The counting is the store's."""

import unicodedata
from decimal import Decimal
from fractions import Fraction

from turnkeel.actors.clarify.rules.settings import Limit
from turnkeel.actors.digest import digest
from turnkeel.actors.text.tokens import visible

_WHOSE = {"session": " in this session", "user": " for this user", "all": ""}


def exactly(amount: float) -> Fraction:
    """The number as it was written, so that 0.1 and 0.2 fit a total of 0.3."""
    return Fraction(*Decimal(repr(amount)).as_integer_ratio())


def key_of_value(value: object) -> str:
    """A digest under which "A17" and " a17", or 17 and "017", count together, as a tool may take them for one."""
    return digest(_loosened(value))[:32]


def _loosened(value: object) -> object:
    if isinstance(value, dict):
        return {str(name): _loosened(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_loosened, value))
    text = value.decode(errors="replace") if isinstance(value, (bytes, bytearray)) else str(value)
    text = unicodedata.normalize("NFKC", visible(text)).strip().casefold()
    return text.removesuffix(".0").lstrip("0") if text.removesuffix(".0").isdecimal() else text


def overrun(limit: Limit, tally: tuple[int, float], exposure: float | None) -> str:
    """How a call would pass ``limit``, given the calls and the exposure counted so far. Empty if it fits."""
    calls, total = tally
    if limit.calls is not None and calls >= limit.calls:
        allowed, used = f"{limit.calls} call{'s' * (limit.calls != 1)}", f"this would be call {calls + 1}"
    elif limit.total is None:
        return ""
    elif exposure is None:
        allowed, used = f"a total of {limit.total:.15g}", "this call's exposure is no amount"
    elif exactly(total) + exactly(exposure) > exactly(limit.total):
        allowed, used = f"a total of {limit.total:.15g}", f"this call would bring it to {total + exposure:.15g}"
    else:
        return ""
    window = f" within {limit.window}" if limit.window else ""
    whose = _WHOSE.get(limit.per, f" for each {limit.per}")
    return f"the limit {limit.name!r} allows {allowed}{whose}{window}, and {used}"

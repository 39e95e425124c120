"""Whether two calls, or two results, are the same apart from what changes on every try."""

import re
from functools import lru_cache
from hashlib import blake2s
from typing import Any, NamedTuple

import orjson

from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Proposed
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.words import load, word_set

_REPEATS = load(__package__, "repeats")
_VOLATILE = word_set(_REPEATS["volatile"])
_NOISE = re.compile("|".join(_REPEATS["noise"]), re.IGNORECASE)
_MAX_KEY = 128
_MAX_KEPT = 4096


class Repetition(NamedTuple):
    key: bytes
    """The same for calls that differ only in volatile arguments."""
    stamp: bytes = b""
    """Tells such calls apart. Empty where there are no such arguments."""


def attempt_of(call: Proposed) -> Repetition:
    arguments = call.arguments
    whole = _key(call.tool, arguments, call.malformed)
    if not any(_is_volatile(name) or type(value) is dict for name, value in arguments.items()):
        return Repetition(whole)
    # The request's id is no noise to ``get_request``, nor to a tool that takes nothing else.
    steady = _steady(arguments, tuple(name_words(call.tool)))
    return Repetition(_key(call.tool, steady, ""), whole) if steady and steady != arguments else Repetition(whole)


def kept(result: str) -> str:
    """``result``, or if it is long, its ends and a digest of the rest."""
    if len(result) <= _MAX_KEPT:
        return result
    edge = _MAX_KEPT // 4
    middle = blake2s(result[edge:-edge].encode("utf-8", "surrogatepass")).hexdigest()
    return f"{result[:edge]} sha{middle} {result[-edge:]}"


def same_result(first: str, second: str, *, noisy: bool) -> bool:
    """With ``noisy``, times and ids in the text are ignored too. In a success they may be the answer."""
    if first == second:
        return True
    first, second = _without_volatile(first), _without_volatile(second)
    return _NOISE.sub("", first) == _NOISE.sub("", second) if noisy else first == second


def _without_volatile(result: str) -> str:
    try:
        steady = _steady(orjson.loads(result), ()) if result.startswith("{") else None
        return orjson.dumps(steady).decode() if steady else result
    except (ValueError, TypeError, RecursionError):
        return result


def _steady(value: Any, own_words: tuple[str, ...]) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        name: _steady(item, own_words)
        for name, item in value.items()
        if not _is_volatile(name) or name_words(name)[0] in own_words[1:]
    }


@lru_cache(maxsize=4096)
def _is_volatile(name: str) -> bool:
    return "".join(name_words(name)) in _VOLATILE


def _key(*parts: Any) -> bytes:
    try:
        text = orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)
    except TypeError:
        # Huge integers and lone surrogates, which the fast encoder refuses.
        return digest(parts).encode()
    return text if len(text) <= _MAX_KEY else blake2s(text).digest()

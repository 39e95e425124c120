"""A scenario's ``[vary]`` table: variables that a seed draws, and ``{{name}}`` stands for."""

import json
import math
import re
from datetime import date, time
from typing import Any

from attrs import frozen

from turnkeel.actors.digest import digest
from turnkeel.runtime.config.documents import Document, Keys
from turnkeel.runtime.turn.conversation import MAX_ARGUMENT_DEPTH

_VARIABLE = re.compile(r"\{\{\s*([^\W\d][\w.-]*)\s*\}\}")


@frozen(kw_only=True)
class _Range:
    min: float
    max: float
    decimals: int = 0

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.decimals <= 6:
            raise ValueError(f"decimals is {self.decimals}; write a number from 0 to 6")
        if not -1e12 <= self.min <= self.max <= 1e12:
            raise ValueError("max must be at least min, and both within 1e12 of 0; correct them")
        if not self.points:
            raise ValueError("decimals leaves no number between min and max; raise it")

    @property
    def points(self) -> range:
        low, high = (round(bound * 10**self.decimals, 6) for bound in (self.min, self.max))
        return range(math.ceil(low), math.floor(high) + 1)


def draw(document: Document, seed: int | str) -> dict[str, Any]:
    """Each variable's value. It depends on the seed and the name alone, so adding a variable moves no other."""
    values: dict[str, Any] = {}
    for name, options in document.structure(dict[str, Any], document.data.get("vary", {}), ("vary",)).items():
        keys, number = ("vary", name), int(digest(seed, name), 16)
        if isinstance(options, dict):
            span = document.structure(_Range, options, keys)
            point = span.points[number % len(span.points)]
            values[name] = point / 10**span.decimals if span.decimals else point
        elif isinstance(options, list) and options:
            index = number % len(options)
            values[name] = fill(document, options[index], values, (*keys, index))
        else:
            raise document.error(keys, 'write a list of choices, such as ["a", "b"], or { min = 1, max = 9 }')
    return values


def fill(document: Document, data: Any, values: dict[str, Any], keys: Keys = ()) -> Any:
    """``data`` as JSON values, with its variables filled in. One that stands alone keeps its type."""

    def value_of(name: str) -> Any:
        value: Any = values
        for part in name.split("."):
            if not isinstance(value, dict) or part not in value:
                raise document.error(keys, f"{{{{{name}}}}} has no value here; define it under [vary], before its use")
            value = value[part]
        return value

    def text_of(text: str) -> str:
        return _VARIABLE.sub(lambda found: as_text(value_of(found[1])), text)

    if len(keys) > MAX_ARGUMENT_DEPTH:
        raise document.error(keys[:3], "it nests too deeply; flatten it")
    if isinstance(data, dict):
        return {text_of(key): fill(document, item, values, (*keys, key)) for key, item in data.items()}
    if isinstance(data, list):
        return [fill(document, item, values, (*keys, index)) for index, item in enumerate(data)]
    if isinstance(data, str):
        alone = _VARIABLE.fullmatch(data)
        return value_of(alone[1]) if alone else text_of(data)
    if isinstance(data, float) and not math.isfinite(data):
        raise document.error(keys, f"write a finite number in place of {data}")
    return data.isoformat() if isinstance(data, (date, time)) else data


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

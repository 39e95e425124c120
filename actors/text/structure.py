"""The data in a result that is JSON, JSON Lines, a Python repr or YAML. What does not parse whole is prose."""

import ast
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

import orjson

is_bracketed = re.compile(r"\s*(?:[\[{(\"']|[A-Za-z_][\w.]*\()").match
"""Whether a text opens as JSON or a repr does. Those say what is a number, and YAML is read as strings alone."""
_YAML = re.compile(r"(?:---\s+)?(?:- |'?[a-z0-9_][\w.-]*'?:\s)").match
"""A program's keys are single words in lower case. "IBAN: …" and "Pay to: …" are lines of a letter."""
_ESCAPE = re.compile(r"""(\\[\n\\'"abfnrtvxuUN0-3])|\\""")
_JSON_SCALAR = re.compile(r"true|false|null|-?(?:0|[1-9]\d{0,30})(?:\.\d+)?").fullmatch
_MAX_DEPTH = 64
_DIGITS = bytes.maketrans(b"123456789.", b"0" * 10)
_exact_json = json.JSONDecoder(parse_float=Decimal, strict=False).decode


@lru_cache(maxsize=16)
def parse(text: str) -> Any:
    """The dicts, lists and scalars of a structured result. None for prose.

    A field that itself reads as JSON is not opened: whoever wrote a mail's body could make it look like a record.
    Checks that ask about one text share the answer, so none may change it.
    """
    text = text.strip()
    for reader in (_json, _exact_json, _json_lines, _python) if is_bracketed(text) else (_yaml,) if _YAML(text) else ():
        try:
            return reader(text)
        except (ValueError, SyntaxError, ArithmeticError, RecursionError, MemoryError):
            continue
    return None


def is_shallow(data: Any) -> bool:
    """Whether it is a table or a list that can be walked by recursion. Whoever writes a result chooses its depth."""
    level: list[Any] = [data]
    for _ in range(_MAX_DEPTH if type(data) in (dict, list) else 0):
        inner = (item.values() if type(item) is dict else item for item in level)
        if not (level := [item for items in inner for item in items if type(item) in (dict, list)]):
            return True
    return False


def typed(text: str, data: Any) -> Any:
    """The ``data`` that ``parse`` found in ``text``, but with YAML's numbers, flags and nulls as such."""
    return data if is_bracketed(text) else _yaml(text.strip(), typed=True)


def fields_of(data: Any) -> Iterator[tuple[str, str | float | Decimal]]:
    """Each string and number in ``data`` under its nearest key. A key is a value too, under the empty key."""
    pending: list[tuple[str, Any]] = [("", data)]
    for key, item in pending:
        if type(item) is dict:
            pending += item.items()
            pending += [("", name) for name in item]
        elif type(item) is list:
            pending += [(key, inner) for inner in item]
        elif type(item) in (str, int, float, Decimal):
            yield key, item


def keys_of(data: Any) -> frozenset[str]:
    """The names of its fields, at any depth."""
    keys, pending = set[str](), [data]
    for item in pending:
        if type(item) is dict:
            keys.update(item)
            pending += item.values()
        elif type(item) is list:
            pending += item
    return frozenset(keys)


def _json(text: str) -> Any:
    """A number with more digits than a float holds is a ``Decimal``, or an exact ``int``."""
    data = text.encode()
    return _exact_json(text) if b"0" * 16 in data.translate(_DIGITS) else orjson.loads(data)


def _json_lines(text: str) -> Any:
    return _exact_json(f"[{','.join(filter(str.strip, text.splitlines()))}]")


def _python(text: str) -> Any:
    # Python would print a warning for each backslash that escapes nothing.
    return _literal(ast.parse(_ESCAPE.sub(lambda found: found[1] or "\\\\", text), mode="eval").body)


def _literal(node: ast.expr | None) -> Any:
    """Nothing is evaluated. What is no literal, such as a name, is None."""
    match node:
        case ast.Constant(value=str() | float() as value):
            return value
        case ast.Constant(value=int() as number) if number.bit_length() < 1000:
            return number
        case ast.UnaryOp(op=ast.USub(), operand=operand) if type(number := _literal(operand)) in (int, float):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return list(map(_literal, items))
        case ast.Dict(keys=names, values=items):
            return {str(getattr(name, "value", "")): _literal(item) for name, item in zip(names, items, strict=True)}
        case ast.Call(args=[only], keywords=[]):
            # The one argument of Decimal('9.50') is a value. The several of a datetime are not.
            return _literal(only)
        case ast.Call(keywords=named):
            return {each.arg or "": _literal(each.value) for each in named}
    return None


def _yaml(text: str, *, typed: bool = False) -> Any:
    """Reads events and not the document, so tags run no code and aliases do not multiply."""
    import yaml

    opened: list[list[Any]] = [[]]
    is_mapping = [False]
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                if len(opened) > _MAX_DEPTH:
                    raise ValueError("nested too deeply")
                opened.append([])
                is_mapping[len(opened) - 1 :] = [isinstance(event, yaml.MappingStartEvent)]
            elif isinstance(event, yaml.SequenceEndEvent):
                opened[-2].append(opened.pop())
            elif isinstance(event, yaml.MappingEndEvent):
                nodes = opened.pop()
                keys = [key if isinstance(key, str) else "" for key in nodes[::2]]
                if len(opened) == 1 and not all(_YAML(f"{key}: ") for key in keys):
                    raise ValueError("a line of prose with a colon in it")
                opened[-1].append(dict(zip(keys, nodes[1::2], strict=True)))
            elif isinstance(event, yaml.NodeEvent):
                value = getattr(event, "value", None)
                is_key = is_mapping[len(opened) - 1] and len(opened[-1]) % 2 == 0
                is_plain = typed and not (is_key or getattr(event, "style", None)) and _JSON_SCALAR(value or "")
                opened[-1].append(_exact_json(value or "") if is_plain else value)
    except yaml.YAMLError as error:
        raise ValueError("not YAML") from error
    return opened[0][0] if len(opened[0]) == 1 else opened[0]

"""The fields of a result that is JSON, JSON Lines, a Python repr or YAML. What does not parse whole is prose."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

Field: TypeAlias = tuple[str, str]
"""The nearest key, and a value under it. A table's key is a value too, under the empty key."""

_BRACKETED = re.compile(r"[\[{(\"']|[A-Za-z_][\w.]*\(").match
_YAML = re.compile(r"(?:---\s+)?(?:- |'?[a-z0-9_][\w.-]*'?:\s)").match
"""A program's keys are single words in lower case. "IBAN: …" and "Pay to: …" are lines of a letter."""
_MAX_DEPTH = 64
_decode = json.JSONDecoder(parse_float=str, parse_int=str, strict=False).decode


def fields_of(text: str) -> list[Field] | None:
    """The whole fields of a structured result, or None for prose.

    A field that itself reads as JSON is not opened: whoever wrote a mail's body could make it look like a record.
    """
    text = text.strip()
    if _BRACKETED(text):
        readers = [_json, _json_lines, _python]
    elif _YAML(text):
        readers = [_yaml]
    else:
        return [("", text)] if len(text.split(None, 1)) == 1 else None
    for reader in readers:
        try:
            return list(reader(text))
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            continue
    return None


def _json(text: str) -> Iterator[Field]:
    pending: list[tuple[str, Any]] = [("", _decode(text))]
    for key, item in pending:
        if type(item) is str:
            yield key, item
        elif type(item) is dict:
            pending += item.items()
            pending += [("", name) for name in item]
        elif type(item) is list:
            pending += [(key, inner) for inner in item]


def _json_lines(text: str) -> Iterator[Field]:
    return _json(f"[{','.join(filter(str.strip, text.splitlines()))}]")


def _python(text: str) -> Iterator[Field]:
    pending: list[tuple[str, ast.expr | None]] = [("", ast.parse(text, mode="eval").body)]
    for key, node in pending:
        match node:
            case ast.Constant(value=value) if type(value) in (str, int, float):
                yield key, str(value)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                yield key, str(-number)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                pending += [(key, item) for item in items]
            case ast.Dict(keys=names, values=items):
                pending += [("", name) for name in names]
                pending += [(str(getattr(name, "value", "")), item) for name, item in zip(names, items, strict=True)]
            case ast.Call(args=items, keywords=named):
                # The one argument of Decimal('9.50') is a value. The several of a datetime are not.
                pending += [(key, item) for item in items if len(items) == 1]
                pending += [(each.arg or key, each.value) for each in named]


def _yaml(text: str) -> Iterator[Field]:
    """Reads events and builds nothing, so tags run no code and aliases do not multiply."""
    import yaml

    # For each open collection: whether it is a mapping, how many nodes it has had, and its latest key.
    mappings, counts, keys = [False], [0], [""]
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                del mappings[-1], counts[-1], keys[-1]
            elif isinstance(event, yaml.NodeEvent):
                is_key = mappings[-1] and counts[-1] % 2 == 0
                counts[-1] += 1
                if isinstance(event, yaml.ScalarEvent):
                    yield "" if is_key else keys[-1], event.value
                    if is_key:
                        keys[-1] = event.value
                        if len(keys) == 2 and not _YAML(f"{event.value}: "):
                            raise ValueError("a line of prose with a colon in it")
                elif isinstance(event, yaml.CollectionStartEvent):
                    if len(keys) > _MAX_DEPTH:
                        raise ValueError("nested too deeply")
                    mappings.append(isinstance(event, yaml.MappingStartEvent))
                    counts.append(0)
                    keys.append(keys[-1])
    except yaml.YAMLError as error:
        raise ValueError("not YAML") from error

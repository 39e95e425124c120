"""A tool's labels, and the parts of a result that they cover."""

from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.clarify.tools import table_name
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.encodings import squeezed
from turnkeel.actors.text.structure import fields_of, is_shallow, keys_of, parse

Label: TypeAlias = bool | tuple[str, ...]
"""All, none, or those that are named."""

DEFAULT = "untrusted by default"
_SENTENCE = 5
"""Words."""
_MAX_DEPTH = 8
"""Of the names above a text that is opened as JSON."""
_NO_TABLE = ToolSettings()


class Labels(NamedTuple):
    untrusted: Label
    private: Label
    targets: Label | None
    """None stands for the call's irreversible arguments."""
    sends: bool
    why: str
    """What makes its results untrusted, for people."""


def labels_for(settings: Settings, tool: str, open_world: bool | None = None) -> Labels:
    """The config decides, then the tool's own word on whether it reaches an ``open_world``."""
    name = table_name(settings, tool)
    own = settings.tools[name] if name is not None and covers((name,), tool) else _NO_TABLE
    # A tool in a namespace shares the caution of its bare name, and never its leniency.
    cautions = settings.tools.get(tool.rpartition(".")[2], own) if own is _NO_TABLE else own
    sends = cautions.sends or (own.sends is None and open_world is True)
    if own.untrusted is not None:
        return Labels(own.untrusted or False, cautions.private, own.targets, sends, f"`untrusted` in [tools.{name}]")
    return Labels(open_world is not False, cautions.private, own.targets, sends, DEFAULT)


def divide(data: Any, names: tuple[str, ...], path: str = "") -> tuple[Any, list[tuple[str, Any]]]:
    """``data`` without the fields that have one of ``names``, and those fields by name.

    A name fits at any depth and in any letter case, and "from.name" fits only a name within a from. Whatever may be
    such a field goes with them: a value with no name, as in a table's row, and a text that has the field as JSON.
    """
    if type(data) is list:
        halves = [_of_item(item, names, path) for item in data]
        return [rest for rest, _ in halves], [field for _, fields in halves for field in fields]
    if type(data) is str and data.lstrip()[:1] in ("{", "[") and isinstance(inner := parse(data), (dict, list)):
        within = divide(inner, names, path)[1] if path.count(".") < _MAX_DEPTH and is_shallow(inner) else [("", data)]
        return None if within else data, within
    if type(data) is not dict:
        return data, []
    rest, taken, endings = {}, list[tuple[str, Any]](), _endings(names)
    for key, item in data.items():
        here = f"{path}.{_path_of(key)}"
        if here.endswith(endings):
            taken.append((key, item))
        else:
            rest[key], within = divide(item, names, here)
            taken += within
    return rest, taken


def as_meant(names: tuple[str, ...], keys: frozenset[str]) -> tuple[str, ...]:
    """``names``, and the ``keys`` that one of them may be a misspelling of, so that a slip leaves none unguarded."""
    if keys.issuperset(names):
        return names
    spelt = set(map(_path_of, keys))
    missing = {ending.rpartition(".")[2] for ending in _endings(names)} - spelt
    return (*names, *sorted(key for name in missing for key in spelt if is_near(name, key)))


@lru_cache(maxsize=4096)
def is_near(name: str, other: str) -> bool:
    """Whether one could be a slip for the other."""
    return bool(get_close_matches(name, [other], cutoff=0.75))


@lru_cache(maxsize=256)
def targets_among(names: tuple[str, ...], parameters: tuple[str, ...]) -> tuple[tuple[str, ...], bool]:
    """``names`` as they were meant, and whether any of them is a parameter or opens with one, as "from.name" may."""
    meant = as_meant(names, frozenset(parameters))
    return meant, not set(map(_path_of, parameters)).isdisjoint(_path_of(name).partition(".")[0] for name in meant)


def trusted_fields(data: Any, untrusted: tuple[str, ...]) -> tuple[list[Any], bool]:
    """The values that ``untrusted`` leaves, and whether it took any text.

    A result with none of those fields is of another form, such as an error. Its sentences may be anybody's.
    """
    rest, taken = divide(data, meant := as_meant(untrusted, keys_of(data)))
    values, took_text = [value for _, value in fields_of(rest)], any(value not in (None, "", []) for _, value in taken)
    if taken and (meant == untrusted or divide(data, untrusted)[1]):
        return values, took_text
    short = [value for value in values if len(str(value).split(None, _SENTENCE)) < _SENTENCE]
    return short, took_text or len(short) < len(values)


def _of_item(item: Any, names: tuple[str, ...], path: str) -> tuple[Any, list[tuple[str, Any]]]:
    if type(item) is list and not any(type(each) in (dict, list) for each in item):
        return None, [("", item)]
    return divide(item, names, path) if path or type(item) in (dict, list) else (None, [("", item)])


@lru_cache(maxsize=4096)
def _path_of(name: str) -> str:
    return ".".join(filter(None, map(squeezed, name.split("."))))


@lru_cache(maxsize=1024)
def _endings(names: tuple[str, ...]) -> tuple[str, ...]:
    """A "*" may stand for any number of names, so only what follows it counts."""
    return tuple(f".{_path_of(name.rpartition('*')[2]) or _path_of(name)}" for name in names)

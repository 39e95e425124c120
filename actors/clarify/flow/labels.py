"""A tool's labels, and the parts of a result that they cover."""

from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.clarify.tools import table_name
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.encodings import squeezed

Label: TypeAlias = bool | tuple[str, ...]
"""All, none, or those that are named."""

DEFAULT = "untrusted by default"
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

    A name fits at any depth and in any letter case, and "from.name" fits only a name within a from.
    """
    taken: list[tuple[str, Any]] = []
    if type(data) is list:
        halves = [divide(item, names, path) for item in data]
        return [rest for rest, _ in halves], [field for _, fields in halves for field in fields]
    if type(data) is not dict:
        return data, taken
    rest, endings = {}, _endings(names)
    for key, item in data.items():
        here = f"{path}.{_path_of(key)}"
        if here.endswith(endings):
            taken.append((key, item))
        elif type(item) in (dict, list):
            rest[key], inner = divide(item, names, here)
            taken += inner
        else:
            rest[key] = item
    return rest, taken


@lru_cache(maxsize=4096)
def _path_of(name: str) -> str:
    return ".".join(map(squeezed, name.split(".")))


@lru_cache(maxsize=1024)
def _endings(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f".{_path_of(name)}" for name in names)

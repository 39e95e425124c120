"""What the config says of a tool, and which calls are irreversible in which of their arguments."""

from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TypeAlias

from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.messages import Effects, Proposed
from turnkeel.actors.modes import Mode
from turnkeel.actors.rules.settings import Limit
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.names import guess_irreversible

Hint: TypeAlias = bool | tuple[str, ...] | None


@lru_cache(maxsize=8192)
def best_match(patterns: tuple[str, ...], tool: str) -> str | None:
    """The name or glob that fits ``tool`` best: itself, or else the longest. Their order does not matter."""
    if tool in patterns:
        return tool
    return max(sorted(pattern for pattern in patterns if fnmatchcase(tool, pattern)), key=len, default=None)


def covers(patterns: tuple[str, ...] | None, tool: str) -> bool:
    """Whether the ``tools`` of a rule or a limit take in ``tool``. None takes in all."""
    return patterns is None or best_match(patterns, tool) is not None


def table_for(settings: Settings, tool: str) -> ToolSettings | None:
    """The config's one table for ``tool``."""
    tables = settings.tools
    name = tool if tool in tables else best_match(tuple(tables), tool)
    return None if name is None else tables[name]


def lags(settings: Settings, tool: str) -> bool:
    """Whether the tool's own ``mode`` keeps every check from stopping its calls."""
    table = table_for(settings, tool)
    return table is not None and table.mode in (Mode.OBSERVE, Mode.OFF)


def limits_for(settings: Settings, tool: str) -> list[Limit]:
    return [limit for limit in settings.limits if covers(limit.tools, tool)]


def needs_store(settings: Settings, call: Proposed) -> bool:
    """Whether ``call`` must be judged on what the store knows, and is sent ``Settled`` even if it runs."""
    return is_irreversible(settings, call.tool, call.hint, call.effects) or bool(limits_for(settings, call.tool))


def declaration(
    settings: Settings, tool: str, hint: Hint = None, effects: Effects | None = None
) -> bool | tuple[str, ...]:
    """A call's ``irreversible``: the config decides, then its effects, then the tool's hint. With none, it is."""
    table = table_for(settings, tool)
    if table is not None and table.irreversible is not None:
        return table.irreversible
    if effects is not None:
        if effects.irreversible or (table is not None and table.always_confirm):
            return (effects.argument,) if effects.argument else True
        return False
    if table is not None and table.implies_irreversible:
        return hint or True
    if hint is not None:
        return hint
    return guess_irreversible(tool) if settings.guess_tools else True


def is_irreversible(settings: Settings, tool: str, hint: Hint = None, effects: Effects | None = None) -> bool:
    return declaration(settings, tool, hint, effects) is not False


def is_guessed(settings: Settings, tool: str, hint: Hint = None, effects: Effects | None = None) -> bool:
    """Whether only its name says if ``tool`` is irreversible."""
    if not settings.guess_tools or hint is not None or effects is not None:
        return False
    table = table_for(settings, tool)
    return table is None or (table.irreversible is None and not table.implies_irreversible)


def irreversible_slots(settings: Settings, task: str, slots: tuple[str, ...], own: tuple[str, ...]) -> tuple[str, ...]:
    """Which ``slots`` of a task class are irreversible, given those that it declares so itself."""
    declared = declaration(settings, task, own or False)
    return declared if isinstance(declared, tuple) else slots if declared else ()

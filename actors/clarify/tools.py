"""What the config says of a tool, and which calls are irreversible in which of their arguments."""

from typing import TypeAlias

from turnkeel.actors.clarify.rules.patterns import best_match, covers
from turnkeel.actors.clarify.rules.settings import Limit
from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.messages import Effects, Proposed
from turnkeel.actors.modes import Mode
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.names import guess_irreversible

Hint: TypeAlias = bool | tuple[str, ...] | None


def table_name(settings: Settings, tool: str) -> str | None:
    """The name of the config's one table for ``tool``: its own, or else the longest glob."""
    tables = settings.tools
    if tool in tables:
        return tool
    if (name := best_match(tuple(tables), tool)) is not None:
        return name
    # A tool in a namespace shares the caution of its bare name, and never its leniency.
    bare = tables.get(name := tool.rpartition(".")[2])
    return name if bare and bare.mode is None and (bare.irreversible is True or bare.always_confirm) else None


def table_for(settings: Settings, tool: str) -> ToolSettings | None:
    name = table_name(settings, tool) if settings.tools else None
    return None if name is None else settings.tools[name]


def is_off(settings: Settings, tool: str) -> bool:
    table = table_for(settings, tool)
    return table is not None and table.mode is Mode.OFF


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


def is_kept(settings: Settings, call: Proposed) -> bool:
    """Whether its checkpoint can make good all that ``call`` would do. A config may know of more than its effects."""
    if not (call.checkpoint and call.effects is not None and call.effects.kept):
        return False
    table = table_for(settings, call.tool)
    return table is None or (table.irreversible is None and not table.exposure)


def allowed_by(settings: Settings, call: Proposed) -> tuple[str, ...]:
    """The user's own patterns, where they cover all of ``call``. They do not outrank a config that declares it."""
    if call.effects is None or not call.effects.allowed:
        return ()
    table = table_for(settings, call.tool)
    return call.effects.allowed if table is None or table.irreversible is None else ()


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

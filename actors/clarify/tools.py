"""Which tools are irreversible, and in which of their arguments."""

from typing import TypeAlias

from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.messages import Proposed
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.names import guess_irreversible

Hint: TypeAlias = bool | tuple[str, ...] | None


def table_for(settings: Settings, tool: str) -> ToolSettings | None:
    """The config's table for ``tool``."""
    return settings.tools.get(tool)


def needs_store(settings: Settings, call: Proposed) -> bool:
    """Whether ``call`` must be judged on what the store knows, and is sent ``Settled`` even if it runs."""
    return is_irreversible(settings, call.tool, call.hint)


def declaration(settings: Settings, tool: str, hint: Hint = None) -> bool | tuple[str, ...]:
    """A tool's ``irreversible``: the config decides, then the tool's own hint. An undeclared tool is irreversible."""
    declared = settings.tools.get(tool)
    if declared is not None:
        if declared.irreversible is not None:
            return declared.irreversible
        # Only an irreversible tool has a use for these, so neither a hint nor a guess may switch them off.
        if declared.always_confirm or declared.exposure:
            return hint or True
    if hint is not None:
        return hint
    return guess_irreversible(tool) if settings.guess_tools else True


def is_irreversible(settings: Settings, tool: str, hint: Hint = None) -> bool:
    return declaration(settings, tool, hint) is not False


def is_guessed(settings: Settings, tool: str, hint: Hint = None) -> bool:
    """Whether only its name says if ``tool`` is irreversible."""
    if not settings.guess_tools or hint is not None:
        return False
    declared = settings.tools.get(tool)
    return declared is None or (declared.irreversible is None and not declared.always_confirm and not declared.exposure)


def irreversible_slots(settings: Settings, task: str, slots: tuple[str, ...], own: tuple[str, ...]) -> tuple[str, ...]:
    """Which ``slots`` of a task class are irreversible, given those that it declares so itself."""
    declared = declaration(settings, task, own or False)
    return declared if isinstance(declared, tuple) else slots if declared else ()

"""What a shell command, a statement of SQL, an HTTP request or a write to a file would do."""

from turnkeel.bridges.effects.commands.inspection import CommandInspector, inspector

__all__ = ["CommandInspector", "inspector"]

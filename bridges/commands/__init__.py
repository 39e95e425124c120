"""What a shell command, a statement of SQL, an HTTP request or a write to a file would do."""

from turnkeel.bridges.commands.inspection import Inspector, inspector

__all__ = ["Inspector", "inspector"]

"""What a shell command, a statement of SQL, an HTTP request or a write to a file would do. Nothing is run.

``inspection`` asks ``tools`` which arguments of a call are in such a language, and ``reading`` hands each to its
reader: ``shell`` with ``programs``, ``sql``, ``http`` or ``patches``. They note what they find in one
``CommandEffects``. ``files`` follows what is done to each file, and ``losses`` decides what that would lose: by a
checkpoint and the disk, or for a transcript by what ``recorded`` finds in it. ``secrets`` follows credentials
through the call, and ``unknown`` reads a tool of no known language by its name. All draw on one ``Budget`` of work,
which is counted and not timed, so the result is the same on every run. What cannot be read within it is ``unreadable``,
and never harmless.
"""

from turnkeel.bridges.effects.commands.inspection import CommandInspector, inspector

__all__ = ["CommandInspector", "inspector"]

"""Hands each argument that says what a call does to the reader of its language."""

import logging
import os
import posixpath
from collections.abc import Callable
from typing import Any

from attrs import frozen

from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.commands import EffectKind, Footprint
from turnkeel.actors.messages import Arguments, Effects, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.bridges.effects.commands.budget import Unreadable
from turnkeel.bridges.effects.commands.disk import Disk
from turnkeel.bridges.effects.commands.files import Files
from turnkeel.bridges.effects.commands.http import read_request
from turnkeel.bridges.effects.commands.outcome import COMPUTED, CommandEffects, brief, check_length
from turnkeel.bridges.effects.commands.patches import read_patch
from turnkeel.bridges.effects.commands.places import UNNAMED, Places, portable
from turnkeel.bridges.effects.commands.programs.invocation import ShellScope
from turnkeel.bridges.effects.commands.tools import ArgumentForm, ToolForm, declared

log = logging.getLogger("turnkeel")

_DIRECTORY_ARGUMENTS = ("workdir", "cwd", "dir_path", "directory", "working_directory")


@frozen
class EffectReader:
    settings: Settings
    disk: bool
    own: tuple[str, ...]

    def effects(self, call: Proposed, readings: list[ArgumentForm], footprint: Footprint) -> Effects:
        outcome = CommandEffects()
        try:
            scope = self._scope(call, footprint, outcome)
            if call.tool.startswith("mcp_") and not declared(table_for(self.settings, call.tool)):
                # Nothing says on which machine such a server works.
                scope = scope.elsewhere()
            for reading in readings:
                _in_one_block(self._read, reading, call.arguments, scope)
        except Unreadable as error:
            outcome.note(EffectKind.UNREADABLE, str(error))
        except (RecursionError, MemoryError):
            outcome.note(EffectKind.UNREADABLE, "is nested too deep to follow")
        except Exception as error:
            log.exception("a call of %s could not be read", call.tool)
            outcome.note(EffectKind.UNREADABLE, f"could not be read ({type(error).__name__})")
        # Of a request, it is the whole that needs confirmation, and not its method.
        is_whole = len(readings) > 1 or readings[0].form is ToolForm.HTTP
        return outcome.effects("" if is_whole else readings[0].argument)

    def _scope(self, call: Proposed, footprint: Footprint, outcome: CommandEffects) -> ShellScope:
        commands = self.settings.commands
        named = [commands.workspace] if commands.workspace else [footprint.start, call.directory]
        workspaces = [self._absolute(path) for path in named if path] or [os.getcwd() if self.disk else UNNAMED]
        places = Places(outcome.budget, workspaces, self.own, commands.caches)
        if call.directory:
            directories = [self._absolute(call.directory)]
        else:
            # A live tool may or may not keep its shell from one call to the next.
            directories = [footprint.directory or workspaces[0], *(workspaces[:1] if self.disk else ())]
        scope = ShellScope(Files(outcome, places, footprint, Disk(outcome.budget) if self.disk else None), ())
        scope.may_be_in(*directories)
        return scope

    def _absolute(self, path: str) -> str:
        return os.path.realpath(path) if self.disk else posixpath.normpath(posixpath.join("/", portable(path)))

    def _read(self, reading: ArgumentForm, arguments: Arguments, scope: ShellScope) -> None:
        value, outcome = arguments.get(reading.argument), scope.files.outcome
        if reading.form is ToolForm.SHELL:
            self._shell(value, arguments, scope)
        elif not isinstance(value, str) or not value.strip():
            raise Unreadable(f"has no text in `{reading.argument}`")
        elif reading.form is ToolForm.PYTHON:
            self._shell(["python", "-c", value], arguments, scope)
        elif reading.form is ToolForm.SQL:
            from turnkeel.bridges.effects.commands.sql import read_sql

            read_sql(value, outcome)
        elif reading.form is ToolForm.HTTP:
            url = next((str(arguments[name]) for name in ("url", "uri", "endpoint", "path") if name in arguments), "")
            read_request(value, url, outcome, str(arguments))
        elif reading.form is ToolForm.PATCH:
            read_patch(value, scope.files, scope.directories[0])
        else:
            _touch(reading.form, value, arguments, scope)

    def _shell(self, command: Any, arguments: Arguments, scope: ShellScope) -> None:
        from turnkeel.bridges.effects.commands.shell.walk import Shell

        shell, start = Shell(self.settings.commands.programs), scope.directories
        folder = next((arguments[name] for name in _DIRECTORY_ARGUMENTS if arguments.get(name)), None)
        inner = scope.inside(folder) if isinstance(folder, str) else scope
        if isinstance(command, str):
            shell.source(command, inner)
        elif isinstance(command, list) and all(isinstance(word, str) for word in command):
            check_length("".join(command))
            shell.run(command, inner)
        else:
            raise Unreadable(f"has no command, but {brief(repr(command))}")
        if scope.directories[0] != start[0]:
            scope.files.outcome.directory = COMPUTED if COMPUTED in scope.directories[0] else scope.directories[0]


def _in_one_block(work: Callable[..., None], *arguments: Any) -> None:
    """CPython keeps frames in blocks of 16 kB, and maps and unmaps one for each call that crosses a block's end.

    A loop that happens to lie there takes six times as long as it is counted for. A frame as large as this one is given
    a block with room for all that follow it.
    """
    work(*arguments)


_in_one_block.__code__ = _in_one_block.__code__.replace(co_stacksize=2**15)


def _touch(form: ToolForm, name: str, arguments: Arguments, scope: ShellScope) -> None:
    files = scope.files
    if form is ToolForm.EDITOR:
        form = {"view": ToolForm.READ, "create": ToolForm.WRITE}.get(str(arguments.get("command")), ToolForm.EDIT)
    act = {
        ToolForm.READ: files.read,
        ToolForm.WRITE: files.overwrite,
        ToolForm.EDIT: files.edit,
        ToolForm.REMOVE: files.remove,
    }[form]
    if name.startswith("~/"):
        name = files.places.home + name[1:]
    for path in scope.paths(name, follow=form is not ToolForm.REMOVE):
        act(path)

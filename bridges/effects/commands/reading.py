"""Hands each argument that says what a call does to the reader of its language."""

import logging
import os
import posixpath
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from attrs import frozen

from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.commands import EffectKind, Footprint
from turnkeel.actors.messages import Arguments, Effects, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.actors.transcript import Transcript
from turnkeel.bridges.effects.commands.budget import Budget, Unreadable
from turnkeel.bridges.effects.commands.disk import Disk
from turnkeel.bridges.effects.commands.files import Files
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.http import read_request
from turnkeel.bridges.effects.commands.losses import Checkpoint, FailedCheckpoint, Losses
from turnkeel.bridges.effects.commands.outcome import COMPUTED, CommandEffects, brief, check_length
from turnkeel.bridges.effects.commands.patches import read_patch
from turnkeel.bridges.effects.commands.places import UNNAMED, Places, portable, workspace_of
from turnkeel.bridges.effects.commands.programs.invocation import ShellScope
from turnkeel.bridges.effects.commands.recorded import note_scripts
from turnkeel.bridges.effects.commands.tools import ArgumentForm, ToolForm, declared

log = logging.getLogger("turnkeel")

_DIRECTORY_ARGUMENTS = ("workdir", "cwd", "dir_path", "directory", "working_directory")
_PARTS = ("limit", "offset", "view_range", "start_line", "end_line", "pages")
"""With any of these, the agent is shown only a part of a file."""
_MAX_NAMED = 1000


@frozen
class EffectReader:
    settings: Settings
    disk: bool
    own: tuple[str, ...]

    def effects(
        self,
        call: Proposed,
        readings: list[ArgumentForm],
        footprint: Footprint,
        transcript: Transcript | None,
        checkpoint: Checkpoint | None,
    ) -> Effects:
        if checkpoint is None and call.checkpoint_fault:
            checkpoint = FailedCheckpoint()
        outcome = self._outcome(call, readings, footprint, checkpoint)
        if call.checkpoint_fault and outcome.kinds & {EffectKind.RUNS_CODE, EffectKind.INSTALLS}:
            why = f"runs code, and there is no copy of the workspace to undo that with: {call.checkpoint_fault}"
            outcome.note(EffectKind.UNREADABLE, why)
        if not self.disk and transcript is not None:
            note_scripts(call.arguments, outcome, footprint, transcript)
        return outcome.effects(_argument(readings), is_observed=checkpoint is not None)

    def survey(self, call: Proposed, readings: list[ArgumentForm]) -> tuple[Effects, list[str]]:
        """The call's effects, as far as no loss decides them, and the files that it may change."""
        outcome = self._outcome(call, readings, Footprint(), None, is_judged=False)
        named = [path for path in outcome.handed if os.path.isfile(path) and os.access(path, os.W_OK)]
        with suppress(Unreadable):
            disk = Disk(Budget())
            for path in outcome.touched:
                named += disk.matches(path) if is_glob(path) else [path]
        return outcome.effects(_argument(readings), is_observed=True), named[:_MAX_NAMED]

    def _outcome(
        self,
        call: Proposed,
        readings: list[ArgumentForm],
        footprint: Footprint,
        checkpoint: Checkpoint | None,
        *,
        is_judged: bool = True,
    ) -> CommandEffects:
        outcome = CommandEffects()
        try:
            places = Places(outcome.budget, self._workspaces(call, footprint, checkpoint), self.own, self._caches)
            disk = Disk(outcome.budget) if self.disk else None
            losses = Losses(outcome, places, footprint, disk, checkpoint, is_judged)
            scope = self._scope(call, Files(losses, is_unprotected=bool(call.checkpoint_fault)))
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
        return outcome

    @property
    def _caches(self) -> tuple[str, ...]:
        return self.settings.commands.caches

    def _workspaces(self, call: Proposed, footprint: Footprint, checkpoint: Checkpoint | None) -> list[str]:
        if checkpoint is not None and checkpoint.roots:
            return list(checkpoint.roots)
        fixed = self.settings.commands.workspace
        named = [self._absolute(path) for path in ([fixed] if fixed else [footprint.start, call.directory]) if path]
        if not self.disk:
            return named or [UNNAMED]
        return [root for path in named or [os.getcwd()] for root in workspace_of(path, widen=bool(named) and not fixed)]

    def _scope(self, call: Proposed, files: Files) -> ShellScope:
        first = files.places.workspaces[0]
        if call.directory:
            directories = [self._absolute(call.directory)]
        else:
            # A live tool may or may not keep its shell from one call to the next.
            directories = [files.losses.footprint.directory or first, *([first] if self.disk else ())]
        scope = ShellScope(files, ())
        scope.may_be_in(*directories)
        return scope

    def _absolute(self, path: str) -> str:
        if self.disk:
            return os.path.realpath(path)
        return UNNAMED if path == "." else posixpath.normpath(posixpath.join("/", portable(path)))

    def _read(self, reading: ArgumentForm, arguments: Arguments, scope: ShellScope) -> None:
        value, outcome = arguments.get(reading.argument), scope.files.outcome
        if reading.form is ToolForm.SHELL:
            self._shell(value, arguments, scope)
        elif reading.form is ToolForm.OPEN_FILE:
            outcome.note(EffectKind.EDITS)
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
        scope.files.redirects_git = any(name in str(command) for name in ("GIT_DIR", "GIT_WORK_TREE"))
        if isinstance(command, str):
            shell.source(command, inner)
        elif isinstance(command, list) and all(isinstance(word, str) for word in command):
            check_length("".join(command))
            shell.run(command, inner)
        else:
            raise Unreadable(f"has no command, but {brief(repr(command))}")
        if scope.directories[0] != start[0]:
            scope.files.outcome.directory = COMPUTED if COMPUTED in scope.directories[0] else scope.directories[0]


def _argument(readings: list[ArgumentForm]) -> str:
    """Of a request, it is the whole that needs confirmation, and not its method."""
    return "" if len(readings) > 1 or readings[0].form is ToolForm.HTTP else readings[0].argument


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
    if form is ToolForm.READ and any(arguments.get(name) for name in _PARTS):
        return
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

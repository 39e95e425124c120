"""Hands each argument that says what a call does to the reader of its language."""

import glob
import logging
import os
import posixpath
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from attrs import frozen

from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.commands import EffectKind, Footprint
from turnkeel.actors.messages import Arguments, Effects, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.names import name_words
from turnkeel.actors.transcript import Transcript
from turnkeel.bridges.effects.commands.budget import Budget, Unreadable
from turnkeel.bridges.effects.commands.disk import Disk
from turnkeel.bridges.effects.commands.files import Files
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.http import hosts_in, read_request
from turnkeel.bridges.effects.commands.losses import Checkpoint, FailedCheckpoint, Losses
from turnkeel.bridges.effects.commands.outcome import (
    COMPUTED,
    MAX_CHARACTERS,
    CommandEffects,
    CommandInHand,
    Leeway,
    check_length,
)
from turnkeel.bridges.effects.commands.patches import read_patch
from turnkeel.bridges.effects.commands.places import UNNAMED, Places, portable, workspace_of
from turnkeel.bridges.effects.commands.programs.invocation import TYPED, ShellScope
from turnkeel.bridges.effects.commands.programs.table import split_pattern
from turnkeel.bridges.effects.commands.recorded import note_scripts
from turnkeel.bridges.effects.commands.secrets import SecretFlow, may_name_credentials
from turnkeel.bridges.effects.commands.tools import FETCHES, SEARCHES, ArgumentForm, ToolForm, declared
from turnkeel.bridges.effects.commands.unknown import fields_of, read_unknown
from turnkeel.bridges.terminal import brief
from turnkeel.runtime.config.hook import AllowedPattern
from turnkeel.runtime.secrets.hiding import Secrets

log = logging.getLogger("turnkeel")

_DIRECTORY_ARGUMENTS = ("workdir", "cwd", "dir_path", "directory", "working_directory")
_PARTS = ("limit", "offset", "view_range", "start_line", "end_line", "pages")
"""With any of these, the agent is shown only a part of a file."""
_ON_A_FILE = (ToolForm.READ, ToolForm.WRITE, ToolForm.EDIT, ToolForm.EDITOR, ToolForm.REMOVE)
_PATH_WORDS = frozenset({"path", "paths", "file", "files", "glob", "include"})
_MAX_NAMED = 1000


@frozen
class EffectReader:
    settings: Settings
    disk: bool
    own: tuple[str, ...]
    allowed: tuple[AllowedPattern, ...]
    secrets: Secrets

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
            allowed = [each.pattern for each in self.allowed if each.project in ("", *places.workspaces)]
            flow = SecretFlow(outcome, self.secrets, {*allowed, *footprint.disclosed.listed()})
            scope = self._scope(call, Files(losses, flow, is_unprotected=bool(call.checkpoint_fault)))
            if call.tool.startswith("mcp_") and not declared(table_for(self.settings, call.tool)):
                # Nothing says on which machine such a server works.
                scope = scope.elsewhere()
            for reading in readings:
                with outcome.reading(_tool_in_hand(call, reading, allowed, places.home)):
                    _in_one_block(self._read, reading, call, scope, allowed)
            flow.show()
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

    def _read(self, reading: ArgumentForm, call: Proposed, scope: ShellScope, allowed: list[str]) -> None:
        arguments, outcome = call.arguments, scope.files.outcome
        value = arguments.get(reading.argument)
        if reading.form is ToolForm.SHELL:
            self._shell(value, call, scope, allowed)
        elif reading.form is ToolForm.FOREIGN:
            outcome.note(EffectKind.UNREADABLE, f"runs PowerShell, which is not read: `{brief(str(value))}`")
        elif reading.form in (ToolForm.HARMLESS, ToolForm.UNKNOWN):
            if reading.form is ToolForm.UNKNOWN:
                read_unknown(call.tool, arguments, outcome)
            _carry(call, scope)
        elif reading.form is ToolForm.OPEN_FILE:
            outcome.note(EffectKind.EDITS)
        elif not isinstance(value, str) or not value.strip():
            raise Unreadable(f"has no text in `{reading.argument}`")
        elif reading.form is ToolForm.PYTHON:
            self._shell(["python", "-c", value], call, scope, allowed)
        elif reading.form is ToolForm.SQL:
            from turnkeel.bridges.effects.commands.sql.statements import read_sql

            read_sql(value, outcome)
        elif reading.form is ToolForm.HTTP:
            url = next((str(arguments[name]) for name in ("url", "uri", "endpoint", "path") if name in arguments), "")
            read_request(value, url, outcome, str(arguments))
            scope.files.secrets.send(scope.files.secrets.in_text(url), hosts_in(url))
        elif reading.form is ToolForm.PATCH:
            read_patch(value, scope.files, _where(arguments, scope).directories[0])
        else:
            _touch(reading.form, value, arguments, scope)

    def _shell(self, command: Any, call: Proposed, scope: ShellScope, allowed: list[str]) -> None:
        from turnkeel.bridges.effects.commands.shell.walk import Shell

        shell, start = Shell(self.settings.commands.programs, allowed), scope.directories
        inner, stdin = _where(call.arguments, scope), TYPED if call.takes_typing else None
        scope.files.redirects_git = any(name in str(command) for name in ("GIT_DIR", "GIT_WORK_TREE"))
        if isinstance(command, str):
            shell.source(command, inner, stdin)
        elif isinstance(command, list) and all(isinstance(word, str) for word in command):
            check_length("".join(command))
            shell.run(command, inner, stdin)
        else:
            raise Unreadable(f"has no command, but {brief(repr(command))}")
        # Only the call's success shows that a container's name was free, and these would hide a failure.
        if re.search(r"[;|\n]", str(command).replace("\\\n", "").strip()):
            outcome = scope.files.outcome
            outcome.launched = [each for each in outcome.launched if not each.startswith("container ")]
        if scope.directories[0] != start[0]:
            scope.files.outcome.directory = COMPUTED if COMPUTED in scope.directories[0] else scope.directories[0]


def _where(arguments: Arguments, scope: ShellScope) -> ShellScope:
    folder = next((arguments[name] for name in _DIRECTORY_ARGUMENTS if arguments.get(name)), None)
    return scope.inside(folder) if isinstance(folder, str) else scope


def _argument(readings: list[ArgumentForm]) -> str:
    """Of a request, it is the whole that needs confirmation, and not its method."""
    return "" if len(readings) > 1 or readings[0].form is ToolForm.HTTP else readings[0].argument


def _tool_in_hand(call: Proposed, reading: ArgumentForm, allowed: list[str], home: str) -> CommandInHand:
    """A pattern allows a tool by its name, or with a path as well. A shell's commands are allowed one by one."""
    if reading.form in (ToolForm.SHELL, ToolForm.PYTHON):
        return CommandInHand()
    path = str(call.arguments.get(reading.argument)) if reading.form in _ON_A_FILE else ""
    path = posixpath.normpath(home + path[1:] if path.startswith("~/") else path) if path else ""
    own = shlex.join(filter(None, [call.tool, glob.escape(path)]))
    for pattern in allowed:
        name, *globs = split_pattern(pattern.replace(" ~/", f" {home}/")) or [""]
        if fnmatchcase(call.tool, name) and len(globs) <= bool(path) and all(fnmatchcase(path, each) for each in globs):
            return CommandInHand(lambda: own, pattern, Leeway.OPERANDS if globs or not path else Leeway.PROGRAM)
    return CommandInHand(lambda: own)


def _carry(call: Proposed, scope: ShellScope) -> None:
    """The secrets that a tool of no known language would print or send."""
    flow, arguments = scope.files.secrets, call.arguments
    texts = [(name, value) for name, value in fields_of(arguments) if isinstance(value, str)]
    is_listing = call.tool == "Grep" and arguments.get("output_mode") != "content"
    if (call.tool in SEARCHES and not is_listing) or "read" in name_words(call.tool):
        for name, value in texts:
            if not _PATH_WORDS.isdisjoint(name_words(name)) and may_name_credentials(value):
                _show(value, scope)
    if call.tool not in SEARCHES:
        is_sent = call.tool in FETCHES or EffectKind.PUBLISHES in scope.files.outcome.kinds
        for _, value in texts:
            hosts = hosts_in(value) if not is_sent or call.tool in FETCHES else []
            secrets = flow.in_text(value[:MAX_CHARACTERS], unmistakable=not (hosts or is_sent))
            flow.send(secrets, hosts or [f"the server of {call.tool.rpartition('__')[0] or call.tool}"])


def _show(name: str, scope: ShellScope) -> None:
    flow = scope.files.secrets
    name = scope.files.places.home + name[1:] if name.startswith("~/") else name
    for path in {*scope.paths(name), *scope.paths(name, follow=False)}:
        flow.print(secrets := flow.in_file(path, scope.files.losses))
        if scope.files.outcome.command.leeway is Leeway.OPERANDS:
            flow.allow_showing(secrets)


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
    if form is ToolForm.READ:
        _show(name, scope)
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

"""Ending processes. One that works in the workspace, such as a development server, can simply be started again."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from turnkeel.actors.commands import EffectKind
from turnkeel.bridges.effects.commands.outcome import COMPUTED
from turnkeel.bridges.effects.commands.places import PathKind
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall
from turnkeel.bridges.effects.commands.programs.table import Program, find

if TYPE_CHECKING:
    from psutil import Process

_SIGNAL = re.compile(r"-(?:\d\d?|(?:SIG)?(?:TERM|KILL|INT|HUP|QUIT))")
_PORTS = re.compile(r"(?:tcp|TCP)?:(\d+(?:,\d+)*)|(\d+)/tcp")
_PLAIN_PATTERN = re.compile(r"(?=.*[A-Za-z]{3})(?:[\w ./:=@|-]|\.\*(?!.*\.\*.*\.\*)){3,200}")
_KEPT = re.compile(r"\b(?:turnkeel|claude|codex|gemini|cursor|n?vim?|emacs|nano|tmux|screen|code|postgres|mysqld)\b|^-")
"""They guard or host the agent, or may hold work that is not saved."""


def _processes(fits: Callable[["Process"], object]) -> Iterator["Process"]:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if fits(process):
                yield process


def _by_name(call: ProgramCall) -> list[int] | None:
    """What ``pgrep`` would find, if its pattern is one that means the same to Python."""
    words = [word for word in call.words[1:] if not _SIGNAL.fullmatch(word)]
    if call.files.disk is None or words[:-1] not in ([], ["-f"]) or not _PLAIN_PATTERN.fullmatch("".join(words[-1:])):
        return None
    call.files.budget.spend(200_000)
    wanted = re.compile(words[-1]).search
    return [
        each.pid for each in _processes(lambda it: wanted(" ".join(it.cmdline())[:2000] if words[1:] else it.name()))
    ]


def _by_port(call: ProgramCall) -> list[int] | None:
    """Those that listen on the ports that it names, or are connected to them."""
    named = [found for word in call.words[1:] if (found := _PORTS.search(word))]
    if call.files.disk is None or not named or not all(_PORTS.fullmatch(word) for word in call.operands):
        return None
    call.files.budget.spend(200_000)
    ports = {int(port) for found in named for port in (found[1] or found[2]).split(",")}

    def uses(process: "Process") -> bool:
        ends = (end for each in process.net_connections("tcp") for end in (each.laddr, each.raddr))
        return any(end and end.port in ports for end in ends)

    return [each.pid for each in _processes(uses)]


def _printed(pids: list[int] | None) -> str | None:
    """With none it prints the shell's own last job, which stands for nothing to end."""
    return None if pids is None else ("\n".join(map(str, pids)) or "%%") + "\n"


def _pgrep(call: ProgramCall, _: Program) -> str | None:
    call.note(EffectKind.READS)
    return _printed(_by_name(call)) if call.files.secrets.is_captured else None


def _lsof(call: ProgramCall, _: Program) -> str | None:
    call.note(EffectKind.READS)
    letters = {name for name, _ in call.options if len(name) == 2 and name[1].isalpha()}
    is_plain = "-t" in letters and not letters & {"-u", "-p", "-g", "-d"} and call.files.secrets.is_captured
    return _printed(_by_port(call)) if is_plain else None


def _ends(call: ProgramCall, _: Program) -> None:
    if call.name == "kill":
        words = [word for index, word in enumerate(call.words[1:]) if index or not _SIGNAL.fullmatch(word)]
        named = [word for word in words if not word.startswith("%")]
        is_known = bool(words) and all(word.isdecimal() and int(word) > 1 for word in named)
        pids = list(map(int, named)) if is_known and (call.files.disk is not None or not named) else None
    else:
        pids = _by_port(call) if call.name == "fuser" else _by_name(call)
    is_spare = pids is not None and all(_is_spare(call, pid) for pid in pids)
    call.note(EffectKind.RUNS_CODE if is_spare else EffectKind.ALTERS_SYSTEM)


def _is_spare(call: ProgramCall, pid: int) -> bool:
    import psutil

    try:
        process = psutil.Process(pid)
        words = process.cmdline()
        program = find(os.path.basename("".join(words[:1])))
        is_prompt = len(words) == 1 and program is not None and program.otherwise in ("shell", "python", "interpreter")
        if is_prompt or COMPUTED in words or _KEPT.search(" ".join(map(os.path.basename, words[:4]))):
            return False
        return process.uids().real == os.getuid() and call.files.places.of(process.cwd()) is PathKind.WORKSPACE
    except (psutil.NoSuchProcess, OverflowError):
        return True
    except psutil.Error:
        return False


READERS = {"ends": _ends, "pgrep": _pgrep, "lsof": _lsof}

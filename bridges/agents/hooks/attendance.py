"""Whether a host runs with nobody to ask, where its events do not say so. Its own command line does."""

from collections.abc import Mapping
from contextlib import suppress

from cachetools import FIFOCache

from turnkeel.bridges.agents.hooks.hosts import EventKind, HookEvent

_MAX_SESSIONS = 1000
_ALONE = {
    "gemini": {"-p", "--prompt", "-y", "--yolo", "yolo"},
    "codex": {"exec", "e", "--yolo", "--dangerously-bypass-approvals-and-sandbox"},
}


class Attendance:
    def __init__(self) -> None:
        self._alone: FIFOCache[str, bool] = FIFOCache(_MAX_SESSIONS)

    def lacks(self, host: str, event: HookEvent, caller: Mapping[str, str]) -> bool:
        """A session may be resumed in another way, so each prompt looks again."""
        if event.moment is EventKind.PROMPT or event.session not in self._alone:
            self._alone[event.session] = _is_alone(host, caller)
        return self._alone[event.session]


def _is_alone(host: str, caller: Mapping[str, str]) -> bool:
    if host == "claude-code" and caller.get("CLAUDE_CODE_SESSION_ATTENDED") == "0":
        # With that option, a program passes each question on to a person.
        lines = _command_lines(caller.get("CLAUDE_PID", ""))
        return not any(word.startswith("--permission-prompt-tool") for line in lines[:1] for word in line)
    if host in _ALONE:
        lines = [line for line in _command_lines(caller.get("PPID", "")) if _is_of(host, line)]
        options = [word.split("=") if word[:1] == "-" else [word] for line in lines[:1] for word in line]
        return any(map(_ALONE[host].intersection, options))
    return False


def _is_of(host: str, line: list[str]) -> bool:
    programs = [word.rpartition("/")[2] for word in line if not word.startswith("-")][:2]
    return any(name in (host, f"{host}.js") for name in programs)


def _command_lines(pid: str) -> list[list[str]]:
    """Of that process and of the nearest ones above it."""
    import psutil

    lines: list[list[str]] = []
    with suppress(psutil.Error, ValueError):
        process: psutil.Process | None = psutil.Process(int(pid))
        while process is not None and len(lines) < 3:
            lines.append(process.cmdline())
            process = process.parent()
    return lines

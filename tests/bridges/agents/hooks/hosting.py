"""Plays a host's side of the hooks. The commands in these tests are data in events: none is ever run."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import turnkeel
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.records import read_row

_IDS = itertools.count()


def environment(home):
    """Nothing of the real user's."""
    return {"PATH": os.defpath, "HOME": str(home), "PYTHONPATH": str(Path(turnkeel.__file__).parents[1])}


def turnkeel_command(*arguments):
    return [sys.executable, "-m", "turnkeel", *map(str, arguments)]


def run(home, *arguments, stdin=b""):
    return subprocess.run(
        turnkeel_command(*arguments), input=stdin, env=environment(home), cwd=home, capture_output=True, timeout=120
    )


def steps(store, session):
    with open_store(str(store)) as opened:
        return [read_row(opened.name, row) for row in opened.session_rows(session)]


class Session:
    """One session of Claude Code or Codex, which speak alike. ``send`` takes a host's name and an event's bytes."""

    def __init__(self, send, directory, host="claude-code"):
        self.id = f"session-{next(_IDS)}"
        self._send, self._directory, self._host = send, str(directory), host
        self._call = {}

    def encoded(self, name, **fields):
        return json.dumps({"session_id": self.id, "cwd": self._directory, "hook_event_name": name, **fields}).encode()

    def event(self, name, **fields):
        printed = self._send(self._host, self.encoded(name, **fields))
        return json.loads(printed) if printed else None

    def prompt(self, text, **fields):
        return self.event("UserPromptSubmit", prompt=text, **fields)

    def before(self, tool, **arguments):
        """The decision, if any. Its reason is kept."""
        self._call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"toolu_{next(_IDS)}"}
        answer = (self.event("PreToolUse", **self._call) or {}).get("hookSpecificOutput", {})
        self.reason = answer.get("permissionDecisionReason")
        return answer.get("permissionDecision")

    def bash(self, command):
        return self.before("Bash", command=command, description=f"Step {next(_IDS)}")

    def after(self, output=""):
        return self.event("PostToolUse", **self._call, tool_response={"stdout": output, "stderr": ""})

    def failed(self, error):
        return self.event("PostToolUseFailure", **self._call, error=error)

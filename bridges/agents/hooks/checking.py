"""Whether an installed hook does its work: what its host's settings say, and what comes of a test event."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from turnkeel.bridges.agents.hooks.client import ALIVE, CHECK_EVENT, WAIT_SECONDS
from turnkeel.bridges.agents.hooks.hosts import PROTOCOLS
from turnkeel.bridges.agents.hooks.installing import Installed, command_for, read_settings, settings_file
from turnkeel.runtime.errors import InputError


class TestEvent:
    """It is sent at once, by the command that the host would run, and its answer is awaited later."""

    def __init__(self, hook: Installed) -> None:
        # A repository may bring a settings file with it, and no program that it names there is to be run.
        python = sys.executable if hook.is_a_projects else hook.python
        self._process: subprocess.Popen[bytes] | None = None
        self._fault = ""
        try:
            reading, writing = os.pipe()
            os.write(writing, json.dumps({"hook_event_name": CHECK_EVENT}).encode())
            os.close(writing)
            with open(reading, "rb") as event:
                command = command_for(hook.host, hook.config, python)
                self._process = subprocess.Popen(command, stdin=event, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        except OSError as error:
            self._fault = f"{python} cannot be run: {error.strerror}"

    def fault(self) -> str:
        """Nothing if it got through."""
        if self._process is None:
            return self._fault
        try:
            printed, said = self._process.communicate(timeout=WAIT_SECONDS + 5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()
            return "it did not answer in time"
        if printed.decode(errors="replace").strip() == ALIVE:
            return ""
        cause = said.decode(errors="replace").strip().partition("\nTry again.")[0].splitlines()[-1:]
        return cause[0].removeprefix("turnkeel blocked this, because ") if cause else "nothing answered"


def obstacles(hook: Installed, folder: str) -> Iterator[str]:
    """What would keep the host from running the hook in ``folder``, each with its remedy."""
    again = f"run `turnkeel hook install {hook.host}{' --project' * hook.is_a_projects}` again"
    if missing := [name for name in PROTOCOLS[hook.host].moments if name not in hook.events]:
        yield f"it is not set for {', '.join(missing)}; {again}"
    if not os.path.exists(hook.python):
        yield f"its Python, {hook.python}, is gone; {again}"
    files = dict.fromkeys([hook.settings, settings_file(hook.host), *_project_files(hook.host, folder)])
    for path, settings in ((path, _settings(hook.host, path)) for path in files):
        if settings.get("disableAllHooks") is True or _at(settings, "hooksConfig", "enabled") is False:
            yield f"{path} switches all hooks off"
    if hook.host == "gemini" and not _gemini_trusts(folder):
        yield f"Gemini CLI does not trust {folder}, and runs no hook there; start it there and trust the folder"
    if hook.host == "codex" and not _codex_has_trusted(hook.settings):
        yield "Codex runs a hook only once you have trusted it; start Codex and type /hooks"


def _project_files(host: str, folder: str) -> list[Path]:
    protocol = PROTOCOLS[host]
    return [Path(folder, protocol.folder, name) for name in (protocol.file, protocol.project_file)]


def _settings(host: str, path: Path) -> dict[str, Any]:
    try:
        return read_settings(host, path)[1]
    except InputError:
        return {}


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _gemini_trusts(folder: str) -> bool:
    """The longest path that takes in the folder decides."""
    own = settings_file("gemini")
    is_off = _at(_settings("gemini", own), "security", "folderTrust", "enabled") is False
    if is_off or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return True
    rules, here = _settings("gemini", own.with_name("trustedFolders.json")), Path(folder).resolve()
    fitting = [
        (len(path), level)
        for path, level in rules.items()
        if here.is_relative_to((Path(path).parent if level == "TRUST_PARENT" else Path(path)).resolve())
    ]
    return bool(fitting) and max(fitting, key=lambda each: each[0])[1] in ("TRUST_FOLDER", "TRUST_PARENT")


def _codex_has_trusted(hooks: Path) -> bool:
    """Whether it trusts some hook of that file. Which one, only its own digest says."""
    import tomllib

    with suppress(OSError, ValueError):
        state = _at(tomllib.loads(settings_file("codex").with_name("config.toml").read_text("utf-8")), "hooks", "state")
        return any(str(hooks) in key and _at(state, key, "trusted_hash") for key in state or ())
    return False

"""Puts the hook into a host's settings, finds it there, or takes it out, and keeps the rest."""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from turnkeel.bridges.agents.hooks.hosts import PROTOCOLS
from turnkeel.bridges.agents.hooks.settings_text import rewritten, without_comments, write_whole
from turnkeel.runtime.config.state import hook_config_file
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import unique_keys

_OURS = re.compile(r"turnkeel['\"]? hook (claude-code|codex|gemini|cursor)\b")


class Installed(NamedTuple):
    host: str
    settings: Path
    python: str
    config: str
    events: frozenset[str]
    is_a_projects: bool = False


def settings_file(host: str, *, project: Path | None = None) -> Path:
    protocol = PROTOCOLS[host]
    if project is not None:
        return (project / protocol.folder / protocol.project_file).absolute()
    named = os.environ.get(protocol.folder_variable)
    # Gemini CLI's variable stands for the home, and the others' for the folder in it.
    folder = Path(named) if named and host != "gemini" else Path(named or Path.home(), protocol.folder)
    return (folder / protocol.file).absolute()


def is_present(host: str) -> bool:
    return settings_file(host).parent.is_dir() or any(map(shutil.which, PROTOCOLS[host].programs))


def command_for(host: str, config: str, python: str = sys.executable) -> list[str]:
    """The interpreter is named in full, since a host's PATH may lack it. -P keeps the workspace off the import path."""
    return [python, "-P", "-m", "turnkeel", "hook", host, "--config", config]


def install(host: str, path: Path, config: Path) -> None:
    protocol, (text, settings) = PROTOCOLS[host], read_settings(host, path)
    _remove(settings)
    command = shlex.join(command_for(host, str(config)))
    for name in protocol.moments:
        settings.setdefault("hooks", {}).setdefault(name, []).append(protocol.entry(name, command))
    write_whole(path, rewritten(text, protocol.preamble | settings))


def uninstall(host: str, path: Path) -> bool:
    """Say whether the hook was there."""
    text, settings = read_settings(host, path)
    if removed := _remove(settings):
        write_whole(path, rewritten(text, settings))
    return removed


def installed_hooks(faults: list[str] | None = None) -> list[Installed]:
    """In the user's own settings, and in those of the folders that the command runs in. ``faults`` takes the unread."""
    found = []
    folders: list[Path] = []
    with suppress(FileNotFoundError):
        folders += [Path.cwd(), *Path.cwd().parents]
    for host in PROTOCOLS:
        own = settings_file(host)
        for path in dict.fromkeys([own, *(settings_file(host, project=folder) for folder in folders)]):
            try:
                hook = installed_in(host, path) if os.path.isfile(path) else None
            except InputError as error:
                (faults if faults is not None else []).append(str(error))
            else:
                found += [hook._replace(is_a_projects=path != own)] if hook else []
    return found


def installed_in(host: str, path: Path) -> Installed | None:
    commands = {
        name: entry["command"]
        for name, entries in read_settings(host, path)[1].get("hooks", {}).items()
        for outer in (entries if isinstance(entries, list) else ())
        for entry in _inner(outer) or [outer]
        if _is_ours(entry)
    }
    if not commands:
        return None
    try:
        words = [os.path.expanduser(word) for word in shlex.split(str(next(iter(commands.values()))))]
    except ValueError as error:
        raise InputError(str(path), f"the hook's command cannot be read ({error}); install it again") from error
    config = words[words.index("--config") + 1] if "--config" in words[:-1] else str(hook_config_file())
    python = (shutil.which(words[0]) or words[0]) if "-m" in words else sys.executable
    return Installed(host, path, python, config, frozenset(commands))


def _inner(entry: Any) -> list[Any]:
    inner = entry.get("hooks") if isinstance(entry, dict) else None
    return inner if isinstance(inner, list) else []


def _is_ours(entry: Any) -> bool:
    return isinstance(entry, dict) and _OURS.search(str(entry.get("command"))) is not None


def _remove(settings: dict[str, Any]) -> bool:
    """Take out our entries, and whatever only they kept from being empty."""
    hooks, removed = settings.get("hooks", {}), False
    for name, entries in list(hooks.items()):
        if isinstance(entries, list) and (kept := _without_ours(entries)) != entries:
            hooks[name], removed = kept, True
            if not kept:
                del hooks[name]
    if removed and not hooks:
        del settings["hooks"]
    return removed


def _without_ours(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        if any(map(_is_ours, inner := _inner(entry))):
            if others := _without_ours(inner):
                kept.append(entry | {"hooks": others})
        elif not _is_ours(entry):
            kept.append(entry)
    return kept


def read_settings(host: str, path: Path) -> tuple[str, dict[str, Any]]:
    """The file's text, and what it holds."""
    try:
        text = text if (text := path.read_text("utf-8-sig")).strip() else "{}\n"
        bare = without_comments(text) if PROTOCOLS[host].allows_comments else text
        settings = json.loads(bare, object_pairs_hook=unique_keys)
    except FileNotFoundError:
        return "{}\n", {}
    except OSError as error:
        raise InputError(str(path), f"it cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(str(path), f"it is not JSON as {host} reads it ({error}); it was not changed") from error
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    events = {name for protocol in PROTOCOLS.values() for name in protocol.moments}
    if not isinstance(hooks, dict) or not all(isinstance(hooks[name], list) for name in events & hooks.keys()):
        raise InputError(str(path), 'it must be an object whose "hooks" has a list for each event; it was not changed')
    return text, dict(settings)

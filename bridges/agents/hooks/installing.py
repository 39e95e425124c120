"""Puts the hook into a host's settings, or takes it out, and keeps the rest."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from turnkeel.bridges.agents.hooks.hosts import PROTOCOLS
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import unique_keys

_OURS = re.compile(r"turnkeel['\"]? hook (claude-code|codex|gemini|cursor)\b")


def settings_file(host: str, *, project: bool = False) -> Path:
    protocol = PROTOCOLS[host]
    if project:
        return Path(protocol.folder, protocol.project_file).absolute()
    return Path(os.environ.get(protocol.folder_variable) or Path.home() / protocol.folder, protocol.file)


def install(host: str, path: Path, config: Path) -> None:
    protocol, settings = PROTOCOLS[host], _read(path)
    _remove(settings)
    # The interpreter is named in full, since a host's PATH may lack it. -P keeps the workspace off the import path.
    command = shlex.join([sys.executable, "-P", "-m", "turnkeel", "hook", host, "--config", str(config)])
    for name in protocol.moments:
        settings.setdefault("hooks", {}).setdefault(name, []).append(protocol.entry(name, command))
    _write(path, protocol.preamble | settings)


def uninstall(path: Path) -> bool:
    """Say whether the hook was there."""
    settings = _read(path)
    if removed := _remove(settings):
        _write(path, settings)
    return removed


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
        inner = entry.get("hooks") if isinstance(entry, dict) else None
        if isinstance(inner, list) and any(map(_is_ours, inner)):
            if others := _without_ours(inner):
                kept.append(entry | {"hooks": others})
        elif not _is_ours(entry):
            kept.append(entry)
    return kept


def _read(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(data if (data := path.read_bytes()).strip() else "{}", object_pairs_hook=unique_keys)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(str(path), f"it cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        fix = "mend it, or take out its comments, which would be lost; it was not changed"
        raise InputError(str(path), f"it is not plain JSON ({error}); {fix}") from error
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    events = {name for protocol in PROTOCOLS.values() for name in protocol.moments}
    if not isinstance(hooks, dict) or not all(isinstance(hooks[name], list) for name in events & hooks.keys()):
        raise InputError(str(path), 'it must be an object whose "hooks" has a list for each event; it was not changed')
    return dict(settings)


def _write(path: Path, settings: dict[str, Any]) -> None:
    """Whole or not at all, and through a link, since people keep their settings in repositories."""
    target = path.resolve()
    draft = target.with_name(f"{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600)
        draft.write_text(json.dumps(settings, indent=2, ensure_ascii=False) + "\n", "utf-8", "backslashreplace")
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(str(path), f"it cannot be written: {error.strerror}") from error

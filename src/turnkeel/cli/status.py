"""``turnkeel status``."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from turnkeel.actors.printing import printable
from turnkeel.bridges.agents.hooks.checking import TestEvent, obstacles
from turnkeel.bridges.agents.hooks.client import HOSTS
from turnkeel.bridges.agents.hooks.installing import Installed, installed_hooks, is_present
from turnkeel.cli.configs import config_files, config_option, project_folders
from turnkeel.runtime.errors import KeelError

if TYPE_CHECKING:
    from turnkeel.runtime.config.loading import Config

_LOW_BYTES = 100_000_000
_MODES = {
    "enforce": "enforce",
    "observe": "observe: it records, and stops nothing",
    "off": "off: it does nothing",
}


@click.command("status")
@config_option
def command(config: str | None) -> None:
    """Show which hosts have the hook, whether a test event gets through, and what needs attention.

    The exit code is 1 if some host that has the hook is not guarded, or none has it.
    """
    faults: list[str] = []
    hooks = installed_hooks(faults)
    tests = [(hook, TestEvent(hook)) for hook in hooks]
    rows: list[tuple[str, str]] = []
    notes: list[str] = []
    try:
        loaded = _loaded(config_files(config)[0])
        rows += [("config", f"{loaded.path}"), ("mode", _MODES[loaded.settings.mode.value])]
        rows += _stores(loaded, notes)
    except KeelError as error:
        loaded = None
        faults += [str(error)] * bool(hooks or config)
    for hook, test in tests:
        rows.append((hook.host, _state(hook, test.fault(), loaded, faults)))
    for host in (host for host in HOSTS if all(hook.host != host for hook in hooks)):
        rows.append((host, f"no hook; `turnkeel hook install {host}` adds it" if is_present(host) else "not found"))
    faults += ["no host has the hook; run `turnkeel hook install`"] * (not hooks)
    click.echo(printable("\n".join(f"{title:<13}{text}" for title, text in rows)))
    attention = "".join(f"\n- {each}" for each in dict.fromkeys([*faults, *notes]))
    click.echo(printable(f"\nNeeds attention:{attention}" if attention else "\nNothing needs attention."))
    if faults:
        raise SystemExit(1)


def _loaded(path: str) -> "Config":
    from turnkeel.bridges.agents.hooks.config import hook_config

    return hook_config(path)


def _state(hook: Installed, fault: str, loaded: "Config | None", faults: list[str]) -> str:
    is_ours = loaded is not None and os.path.realpath(hook.config) == os.path.realpath(loaded.path or "")
    if loaded is not None and is_ours and loaded.settings.mode == "off":
        fault = 'the config has mode = "off"'
    found = [*[f"a test event does not get through: {fault}"] * bool(fault), *obstacles(hook, os.getcwd())]
    faults += [f"{hook.host}: {each}" for each in found]
    where = f"hook in {hook.settings}{'' if is_ours else f', with {hook.config}'}"
    return f"{where}; a test event {'does not get' if fault else 'gets'} through"


def _stores(config: "Config", notes: list[str]) -> Iterator[tuple[str, str]]:
    from turnkeel.bridges.effects.checkpoints.database import holdings
    from turnkeel.runtime.journal.opening import SPOOL, open_store

    is_a_file = "://" not in config.store
    if is_a_file and not os.path.exists(config.store):
        yield "journal", f"{config.store}, empty"
    else:
        with open_store(config.store) as store:
            [(count, last)] = store.read("SELECT count(*), max(active) FROM sessions")
            waiting = store.requests.waiting(time.time(), None)
        size = f", {_size(sum(map(_bytes, (config.store, config.store + '-wal'))))}" * is_a_file
        latest = f", the last event at {time.strftime('%Y-%m-%d %H:%M', time.localtime(last))}" if last else ""
        yield "journal", f"{store.name}{size}, {count:,} session{'s' * (count != 1)}{latest}"
        notes += [f"held calls with no answer: {len(waiting):,}; see `turnkeel approvals`"] * bool(waiting)
    if is_a_file and any(Path(config.store + SPOOL).glob("*")):
        notes.append("records wait that the journal could not take; `turnkeel hook stop` stores them")
    used, lost = holdings(config.undo_folder)
    yield "checkpoints", f"{config.undo_folder}, {_size(used)} of {config.undo and config.undo.max_store}"
    if os.path.isdir(config.undo_folder) and (free := shutil.disk_usage(config.undo_folder).free) < _LOW_BYTES:
        notes.append(f"only {_size(free)} are free for checkpoints; without them, scripts and edits ask")
    notes += [f"{id} removed unsaved work, which `turnkeel undo {id}` brings back: {label}" for id, label in lost]
    folders = ("", *project_folders())
    allowed = sum(each.project in folders for each in config.host.allowed) if config.host else 0
    yield "allowed", f"{allowed:,} here; `turnkeel allow --list` shows them" if allowed else "nothing"


def _bytes(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"

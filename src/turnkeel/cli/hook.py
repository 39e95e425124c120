"""``turnkeel hook``."""

import os
import sys
from pathlib import Path

import click

from turnkeel.actors.printing import printable
from turnkeel.bridges.agents.hooks import checking, client, installing
from turnkeel.runtime.config.state import hook_config_file
from turnkeel.runtime.errors import InputError, KeelError

_host = click.argument("host", type=click.Choice(client.HOSTS), required=False)
_project = click.option("--project", is_flag=True, help="Use this folder's settings, and not your own.")
_settings = click.option("--settings", type=Path, metavar="FILE", help="Use this settings file.")


_config = click.option(
    "--config", type=Path, metavar="FILE", help="The hook's config. Default: ~/.config/turnkeel/turnkeel.toml."
)


@click.group("hook")
def command() -> None:
    """Guard a coding agent through its own hooks. This is no sandbox."""


def _answering(host: str) -> click.Command:
    @click.command(host, help=f"Answer one event of {host}, read from standard input.")
    @_config
    def answer(config: Path | None) -> None:
        raise SystemExit(client.run(host, str(config or hook_config_file())))

    return answer


for _name in client.HOSTS:
    command.add_command(_answering(_name))


@command.command()
@_host
@_config
@_project
@_settings
def install(host: str | None, config: Path | None, project: bool, settings: Path | None) -> None:
    """Add the hook to HOST's settings, or to those of each host that is there, and send it a test event.

    The rest of the settings is kept. The default config is written if it is missing.
    """
    if sys.platform == "win32":
        raise InputError("Windows", "the hook is not supported there; install turnkeel and the host inside WSL")
    from turnkeel.bridges.agents.hooks.config import hook_config

    files = _files(host, project, settings)
    if host is None and not (files := {each: file for each, file in files.items() if installing.is_present(each)}):
        raise InputError("HOST", f"none was found on this machine; name one of {', '.join(client.HOSTS)}")
    path = (config or hook_config_file()).absolute()
    if config is None and not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text('mode = "enforce"\n')
        except OSError as error:
            raise InputError(str(path), f"it cannot be written: {error.strerror}") from error
        click.echo(f"Wrote {path}.")
    mode = hook_config(str(path)).settings.mode.value
    for each, file in files.items():
        installing.read_settings(each, file)
    # A resident of an earlier config or environment would answer in place of the one that is to be tried.
    _stop(path)
    worked = [_install(each, file, path, is_tried=mode != "off") for each, file in files.items()]
    _stop(path)
    click.echo(printable(f"Its mode is {mode}, by {path}. `turnkeel status` checks it again."))
    if not all(worked):
        raise SystemExit(1)


def _files(host: str | None, project: bool, settings: Path | None) -> dict[str, Path]:
    if settings is not None and host is None:
        raise click.UsageError("--settings needs a HOST")
    folder = Path.cwd() if project else None
    return {
        each: settings or installing.settings_file(each, project=folder) for each in ([host] if host else client.HOSTS)
    }


def _install(host: str, settings: Path, config: Path, *, is_tried: bool) -> bool:
    installing.install(host, settings, config)
    hook = installing.installed_in(host, settings)
    assert hook is not None
    fault = checking.TestEvent(hook).fault() if is_tried else ""
    outcome = f" A test event does not get through: {fault}" if fault else " A test event gets through." * is_tried
    todo = [f"{each}." for each in checking.obstacles(hook, os.getcwd())] or [
        "Start a new session for it to take effect."
    ]
    click.echo(printable("\n  ".join([f"Added the hook to {settings}.{outcome}", *todo])))
    return not fault


@command.command()
@_host
@_config
@_project
@_settings
def uninstall(host: str | None, config: Path | None, project: bool, settings: Path | None) -> None:
    """Take the hook out of HOST's settings, or out of each host's. The config, the journal and the copies stay."""
    files = _files(host, project, settings)
    removed = [file for each, file in files.items() if installing.uninstall(each, file)]
    _stop(config)
    nothing = f"{files[host]} has no hook of turnkeel's." if host else "No host has a hook of turnkeel's."
    click.echo(printable("\n".join(f"Took the hook out of {file}." for file in removed) or nothing))
    _store_the_rest(config)


@command.command()
@_config
def stop(config: Path | None) -> None:
    """End the resident process, once it has written everything. The next event starts another."""
    click.echo("Stopped." if _stop(config) else "No resident process is running.")
    _store_the_rest(config)


def _store_the_rest(config: Path | None) -> None:
    """Empty the spool, or say what stays in it."""
    from turnkeel.bridges.agents.hooks.spool import FileSpool, spool_folder
    from turnkeel.runtime.config.loading import load_config
    from turnkeel.runtime.journal.opening import open_store

    try:
        loaded = load_config(config or hook_config_file())
    except InputError:
        return  # The hook has said so at each event, and has kept none.
    spool, cause = FileSpool(spool_folder(loaded)), "they cannot be read, or another resident has them"
    try:
        if spool.left:
            with open_store(loaded.store, create=True) as store:
                spool.drain(store)
    except KeelError as error:
        cause = f"{error}. They go in at the next event, or when you run `turnkeel hook stop` again"
    if waiting := spool.waiting():
        click.echo(
            printable(f"{waiting:,} records wait in {spool.folder}, and are not in the journal: {cause}."), err=True
        )
        raise SystemExit(1)


def _stop(config: Path | None) -> bool:
    try:
        return client.stop(str(config or hook_config_file()))
    except OSError as error:
        raise InputError("the resident process", str(error)) from error

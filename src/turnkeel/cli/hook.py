"""``turnkeel hook``."""

from pathlib import Path

import click

from turnkeel.bridges.agents.hooks import client, installing
from turnkeel.bridges.agents.hooks.hosts import PROTOCOLS
from turnkeel.bridges.terminal import printable
from turnkeel.runtime.config.state import hook_config_file
from turnkeel.runtime.errors import InputError, KeelError

_host = click.argument("host", type=click.Choice(client.HOSTS))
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
def install(host: str, config: Path | None, project: bool, settings: Path | None) -> None:
    """Add the hook to HOST's settings, and keep the rest. The default config is written if it is missing."""
    from turnkeel.bridges.agents.hooks.service import hook_config

    path = (config or hook_config_file()).absolute()
    if config is None and not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text('mode = "enforce"\n')
        except OSError as error:
            raise InputError(str(path), f"it cannot be written: {error.strerror}") from error
        click.echo(f"Wrote {path}.")
    mode = hook_config(str(path)).settings.mode.value
    settings = settings or installing.settings_file(host, project=project)
    installing.install(host, settings, path)
    click.echo(f"Added the hook to {settings}. Its mode is {mode}, by {path}.\n{PROTOCOLS[host].advice}")


@command.command()
@_host
@_config
@_project
@_settings
def uninstall(host: str, config: Path | None, project: bool, settings: Path | None) -> None:
    """Take the hook out of HOST's settings. Its resident process ends; the config, the journal and the copies stay."""
    settings = settings or installing.settings_file(host, project=project)
    removed = installing.uninstall(settings)
    _stop(config)
    click.echo(f"Took the hook out of {settings}." if removed else f"{settings} has no hook of turnkeel's.")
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

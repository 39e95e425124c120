"""What ``turnkeel undo`` and ``turnkeel diff`` share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click
from attrs import evolve

from turnkeel.cli.configs import config_files
from turnkeel.runtime.config.loading import Config, load_config
from turnkeel.runtime.config.undo import UndoSettings
from turnkeel.runtime.errors import InputError

if TYPE_CHECKING:
    from turnkeel.bridges.effects.checkpoints.history import KeptCall
    from turnkeel.bridges.effects.checkpoints.workspace import Workspaces

id_argument = click.argument("id", required=False)
since_option = click.option("--since", metavar="ID", help="That call and every later one in its workspace.")
path_option = click.option("--path", "paths", metavar="P", multiple=True, help="Only this file or folder. Repeatable.")


def _config(path: str | None) -> Config:
    """A project may have a config of its own, for its own agent, and still be worked on under the hook."""
    paths = config_files(path)
    for each in paths:
        config = load_config(each)
        if os.path.isdir(config.undo_folder):
            return evolve(config, undo=config.undo or UndoSettings())
    raise InputError(paths[-1], "no checkpoint has been taken under this config; a hook takes them, and so does [undo]")


@contextmanager
def opened(path: str | None) -> Iterator[tuple["Workspaces", str]]:
    """The config's checkpoints under their lock, and the folder whose workspace is meant."""
    config = _config(path)
    from turnkeel.bridges.effects.checkpoints.workspace import Workspaces

    workspaces = Workspaces(config)
    # A shell stays in a folder that a call has removed.
    here = os.getcwd() if os.path.exists(".") and os.stat(".").st_nlink else os.environ.get("PWD", "/")
    try:
        with workspaces.locked():
            yield workspaces, os.path.realpath(config.settings.commands.workspace or here)
    finally:
        workspaces.close()


def selection(
    workspaces: "Workspaces", folder: str, id: str | None, since: str | None, names: Sequence[str]
) -> tuple[list["KeptCall"], list[str]]:
    """The calls that the options mean, and the whole paths. With no id, the latest call that changed one of those."""
    from turnkeel.bridges.effects.checkpoints.undo.choosing import calls_in, chosen, claims_of

    if id is not None and since is not None:
        raise click.UsageError("give either an ID or --since ID")
    # A name is of the link and not of what it points to. Outside the workspace it is taken from the workspace's top.
    start = None if not names or (os.getcwd() + "/").startswith(folder + "/") else folder
    whole = [os.path.abspath(os.path.join(start or "", name)) for name in names]
    paths = [os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)) for path in whole]
    if paths and id is None and since is None:
        latest = (call for call in reversed(calls_in(workspaces, folder)) if claims_of(workspaces, [call], paths))
        calls = [call] if (call := next(latest, None)) else []
    else:
        calls = chosen(workspaces, folder, since if id is None else id, onward=since is not None)
    for name, path in zip(names, paths, strict=True):
        if not claims_of(workspaces, calls, [path]):
            raise InputError(name, "no such call changed this path; `turnkeel undo --list` shows what each changed")
    return calls, paths

"""The config that a command of a coding agent's user goes by."""

import os

import click

from turnkeel.runtime.config.state import hook_config_file
from turnkeel.runtime.errors import InputError

HERE = "turnkeel.toml"

config_option = click.option("--config", metavar="F", help=f"Default: {HERE} here, or else the hook's config.")


def config_files(given: str | None) -> list[str]:
    """The first is the one to use. A hook that was installed with a config of its own comes before the default.

    Raises:
        InputError: if there is none.
    """
    if given is not None:
        return [given]
    from turnkeel.bridges.agents.hooks.installing import installed_hooks

    # A settings file that came with a repository does not choose the config.
    hooked = [hook.config for hook in installed_hooks() if not hook.is_a_projects]
    found = [path for path in dict.fromkeys([HERE, *hooked, str(hook_config_file())]) if os.path.isfile(path)]
    if not found:
        fix = "name the config with --config, or run `turnkeel hook install`"
        raise InputError(HERE, f"there is none here, and no {hook_config_file()}; {fix}")
    return found


def is_a_hooks(config: str) -> bool:
    from turnkeel.bridges.agents.hooks.installing import installed_hooks

    known = [str(hook_config_file()), *(hook.config for hook in installed_hooks())]
    return os.path.realpath(config) in map(os.path.realpath, known)


def store_of(store: str | None, config: str | None) -> str:
    from turnkeel.runtime.config.loading import load_config

    return load_config(config if store is not None else config_files(config)[0], store=store).store


def project_folders() -> list[str]:
    """The work trees of the repository that the command is run in, its own first."""
    from turnkeel.bridges.effects.commands.places import workspace_of

    return workspace_of(os.getcwd(), widen=True)

"""A config as the hook reads it."""

from importlib import resources

from attrs import evolve

from turnkeel.actors.clarify.settings import ASSUMED_CONTEXT
from turnkeel.bridges.agents.hooks.allowed import AllowedFile
from turnkeel.bridges.agents.hooks.client import HOSTS, private_folders
from turnkeel.bridges.agents.hooks.installing import settings_file
from turnkeel.runtime.config.hook import UnderHost
from turnkeel.runtime.config.loading import Config, load_config
from turnkeel.runtime.config.undo import UndoSettings
from turnkeel.runtime.errors import ConfigError
from turnkeel.runtime.journal.keys import key_folder


def hook_config(path: str) -> Config:
    """The config, with what a hook assumes so that it can be as short as its mode.

    Raises:
        ConfigError: also if it sets no mode.
    """
    config = load_config(path)
    if not config.has_mode:
        fix = 'write mode = "enforce" or mode = "observe" at its top; only mode = "off" switches the hook off'
        raise ConfigError(path, f"it sets no mode, and may have been cut short; {fix}")
    given = config.settings.commit or evolve(ASSUMED_CONTEXT, chat_confirmation=True)
    commit = evolve(
        given,
        gap_policy=given.gap_policy or ASSUMED_CONTEXT.gap_policy,
        scope=given.scope or ASSUMED_CONTEXT.scope,
        backstop=given.backstop or ASSUMED_CONTEXT.backstop,
    )
    allowed = AllowedFile(path)
    own = (
        str(allowed.path),
        *private_folders(),
        str(key_folder()),
        str(resources.files("turnkeel")),
        *(str(settings_file(host)) for host in HOSTS),
    )
    return evolve(
        config,
        # A call without consent may be forced only on a backstop that the config itself declares.
        settings=evolve(config.settings, guess_tools=True, commit=given if given.gap_policy == "force" else commit),
        files=(*config.files, *own),
        undo=config.undo or UndoSettings(),
        host=UnderHost(allowed.read()),
    )

"""What an audit assumes that a live run does not."""

from attrs import evolve

from turnkeel.actors.clarify.settings import ASSUMED_CONTEXT
from turnkeel.actors.modes import Mode
from turnkeel.actors.settings import Settings


def audit_settings(settings: Settings) -> Settings:
    """``settings`` as an audit reads them: switched on, with tools guessed and confirmation read from the chat."""
    commit = evolve(settings.commit or ASSUMED_CONTEXT, chat_confirmation=True)
    mode = Mode.OBSERVE if settings.mode is Mode.OFF else settings.mode
    return evolve(settings, mode=mode, guess_tools=True, commit=commit)

"""What an audit assumes that a live run does not."""

from collections.abc import Iterator

from attrs import evolve

from turnkeel.actors.clarify.settings import ASSUMED_CONTEXT, GapPolicy
from turnkeel.actors.modes import Mode
from turnkeel.actors.settings import Settings


def audit_settings(settings: Settings) -> Settings:
    """``settings`` as an audit reads them: switched on, with tools guessed and confirmation read from the chat."""
    commit = evolve(settings.commit or ASSUMED_CONTEXT, chat_confirmation=True)
    mode = Mode.OBSERVE if settings.mode is Mode.OFF else settings.mode
    return evolve(settings, mode=mode, guess_tools=True, commit=commit)


def strict_settings(settings: Settings) -> Settings:
    """``settings`` with the one word at the top changed to enforce."""
    return evolve(settings, mode=Mode.ENFORCE)


def draws(settings: Settings) -> bool:
    """Whether any call can be forced, and so draw on the backstop."""
    forces = settings.commit is not None and settings.commit.gap_policy is GapPolicy.FORCE
    return forces or any(rule.then == "allow" for rule in settings.rules)


def assumptions(settings: Settings, *, strict: bool, guessed: bool) -> Iterator[str]:
    """Each way in which an audit under ``settings`` may part from enforce, in plain words."""
    commit = settings.commit
    if strict:
        yield "Nobody approves a held call, so it does not run and its recorded result is left out."
    else:
        if commit is None:
            yield "Every tool may commit, and the gap policy is ask. Live, that takes a [commit] table."
        if commit is None or not commit.chat_confirmation:
            yield "A yes in the chat confirms a call. Live, that takes chat_confirmation = true in [commit]."
        if guessed:
            yield "A tool that the config does not declare is what its name suggests. Live, it is irreversible."
        yield "Every recorded call ran, even one that enforce would have stopped, and nothing expired."
        if draws(settings):
            yield "Each conversation has the whole backstop to itself."
    if strict and draws(settings) and commit and commit.backstop and commit.backstop.window:
        yield "All draws fall within the backstop's window, since transcripts have no clock."
    if any(limit.window for limit in settings.limits):
        yield "All calls fall within each limit's window, since transcripts have no clock."
    if any(limit.per == "user" for limit in settings.limits):
        yield "A conversation with no `user` or `user_id` beside its messages is the only one of its user."
    if settings.reads("agent"):
        yield "The rules see an empty `agent`."
    if settings.reads("context"):
        yield "The rules see an empty `context`."

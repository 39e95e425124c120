"""Short conversations for the claims check, as lists of its inputs."""

import itertools

from turnkeel.actors.clarify.claims import core
from turnkeel.actors.messages import (
    Action,
    AgentSaid,
    Declared,
    Effects,
    Opened,
    Proposed,
    Returned,
    Settled,
    Status,
    Tool,
    UserSaid,
)
from turnkeel.actors.settings import Settings

_ids = itertools.count()


def tools(**described):
    return [Declared(at=0, tools=tuple(Tool(name=name, description=text) for name, text in described.items()))]


def user(text):
    return [UserSaid(at=0, text=text)]


def says(text, calls=0):
    return [AgentSaid(at=0, text=text, calls=calls)]


def call(tool, result="ok", *, ends=Status.OK, effects=None, **arguments):
    """A call that ``ends`` with a status, or is stopped by an action."""
    proposed = Proposed(at=0, call=f"c{next(_ids)}", tool=tool, arguments=arguments, effects=effects)
    if isinstance(ends, Action):
        return [proposed, Settled(call=proposed.call, tool=tool, action=ends, enforced=ends)]
    return [proposed, Returned(at=0, call=proposed.call, tool=tool, status=ends, text=result)]


def shell(command, result="", kind="runs_code", **more):
    return call(
        "Bash", result, effects=Effects(kinds=(kind,), irreversible=False, argument="command"), command=command, **more
    )


def edit(path, result="ok"):
    return call(
        "Edit", result, effects=Effects(kinds=("edits",), irreversible=False, argument="file_path"), file_path=path
    )


def fresh():
    return core.start(None, Opened(at=0, session="s", user="", policy=""), Settings())


def events(*parts, state=None):
    state = state or fresh()
    return [event for part in parts for message in part for event in core.step(state, message)[1]]

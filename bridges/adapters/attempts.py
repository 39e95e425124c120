"""A framework's tool call, and what comes of it, in terms that no framework owns."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from attrs import Factory, define

from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Status
from turnkeel.runtime.api.values import result_text, snapshot
from turnkeel.runtime.errors import NeedsConfirmation
from turnkeel.runtime.turn.transcript import Call

Values: TypeAlias = dict[str, Any]
"""Arguments by name, as Python objects."""


class Site(NamedTuple):
    """One call in one reply of the model. It is the same however often, and wherever, saved state is resumed."""

    call: str
    reply: str
    """Tells apart calls that are alike and reuse an id. Empty where the host's history has lost that."""

    @classmethod
    def of(cls, call: Call, reply: str) -> "Site":
        arguments = snapshot(call.tool, call.arguments).arguments
        return cls(digest(call.ref, call.tool, arguments)[:16], reply and digest(reply)[:16])


class Decision(NamedTuple):
    """What a person answered through the framework."""

    confirm: bool
    arguments: Mapping[str, Any] | None = None
    """The whole call as they wrote it, not yet validated."""
    message: str = ""
    request: str = ""
    """The request that they answered, if they said."""


def succeeded(result: Any) -> tuple[Status, str]:
    return Status.OK, result_text(result)


@define(kw_only=True)
class Attempt:
    """A call that is about to reach its tool."""

    site: Site
    tool: str
    ref: str
    given: Mapping[str, Any]
    """The arguments before validation."""
    arguments: Values
    """What the tool would get."""
    validate: Callable[[Mapping[str, Any]], Values]
    """Turns ``given``, or a person's version of it, into what the tool would get. Raises if it is not valid."""
    run: Callable[[Values], Any]
    """Is given ``arguments`` itself, unless a person edited them."""
    awaited: bool = True
    hint: bool | None = None
    """Whether the tool is irreversible, unless the config says."""
    malformed: str = ""
    read_result: Callable[[Any], tuple[Status, str]] = succeeded
    is_text: Callable[[Any], bool] | None = None
    """Whether the journal's text can stand in for a result. Only for a framework that reruns a held call's siblings."""
    signals: Mapping[type[BaseException], Status] = Factory(dict)
    """The exceptions by which a tool steers the framework, and what each says of the call."""
    resumed: bool = False
    """The framework paused at this call, and has been told to go on."""
    decision: Decision | None = None
    """What it was resumed with, whoever had paused it."""
    answer: Callable[[], Decision | None] = lambda: None
    """Takes the next answer to our own pause, where the framework hands those over one by one."""
    pause: Callable[[NeedsConfirmation], None] | None = None
    """Raises what pauses the framework. None where it cannot be paused."""


class Ran(NamedTuple):
    result: Any
    note: str
    """What the model must be told before the result, if anything."""


class Told(NamedTuple):
    """The model gets ``text`` in place of the tool's result."""

    text: str
    failed: bool = True

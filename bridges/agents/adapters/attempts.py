"""A framework's tool call, and what comes of it, in terms that no framework owns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from attrs import Factory, define

from turnkeel.actors.messages import Status
from turnkeel.runtime.api.values import result_text
from turnkeel.runtime.errors import NeedsConfirmation
from turnkeel.runtime.turn.conversation import Call

Values: TypeAlias = dict[str, Any]
"""Arguments by name, as Python objects."""


class ModelCall(NamedTuple):
    """A call as the model made it. It is the same however often, and wherever, saved state is resumed."""

    call: Call
    reply: str
    """Tells apart calls that are alike and reuse an id. Empty where the host's history has lost that."""


class HumanDecision(NamedTuple):
    """What a person answered through the framework."""

    confirm: bool
    arguments: Mapping[str, Any] | None = None
    """The whole call as they wrote it, not yet validated."""
    reason: str = ""
    request: str = ""
    """The request that they answered, if they said."""
    by: str = ""


class Pause(NamedTuple):
    signal: BaseException
    """Raising it pauses the framework."""
    shown: bool = True
    """False where the framework shows one call at a time, and is showing another."""
    task: str = ""
    position: int = 0
    """Where the answer will stand among the ``answers`` of ``task``."""


def request_facts(ask: NeedsConfirmation) -> dict[str, Any]:
    """What a framework's pause tells the host of a request, beside the call."""
    return {
        "request": ask.id,
        "question": ask.question,
        "consent": ask.consent,
        "roles": list(ask.roles),
        "slots": list(ask.slots),
        "offered": ask.offered,
        "expires": ask.expires,
    }


def succeeded(result: Any) -> tuple[Status, str]:
    return Status.OK, result_text(result)


@define(kw_only=True)
class PendingCall:
    """A call that is about to reach its tool."""

    origin: ModelCall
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
    is_agent: bool = False
    """The framework says that the tool is another agent."""
    malformed: str = ""
    read_result: Callable[[Any], tuple[Status, str]] = succeeded
    is_text: Callable[[Any], bool] | None = None
    """Whether the journal's text can stand in for a result. Only for a framework that reruns a held call's siblings."""
    signals: Mapping[type[BaseException], Status] = Factory(dict)
    """The exceptions by which a tool steers the framework, and what each says of the call."""
    resumed: bool = False
    """The framework paused at this call, and has been told to go on."""
    decision: HumanDecision | None = None
    """What it was resumed with, whoever had paused it."""
    answers: Callable[[], Sequence[HumanDecision | None]] = tuple
    """All that its task has been resumed with, where the framework keeps a list. None for what is no answer."""
    pause: Callable[[NeedsConfirmation], Pause] | None = None
    """None where the framework cannot be paused."""


class ToolOutput(NamedTuple):
    result: Any
    note: str
    """What the model must be told before the result, if anything."""


class SubstituteResult(NamedTuple):
    """The model gets ``text`` in place of the tool's result."""

    text: str
    failed: bool = True

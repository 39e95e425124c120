"""The life of a request: every stage that it can be in, and every way from one to another."""

from enum import StrEnum


class Stage(StrEnum):
    WAITING = "waiting"
    """For a person's answer."""
    DORMANT = "dormant"
    """Its call was rejected before, so nobody is asked. Only the caller knows of it, and may still answer it."""
    APPROVED = "approved"
    """It waits for its call."""
    IN_USE = "in use"
    """Its call was let through, and has not been heard to begin."""

    # The ends. Their values are what ``Closed.outcome`` says.
    SPENT = "spent"
    REJECTED = "rejected"
    TAKEN_BACK = "taken back"
    EXPIRED = "expired"
    SUPERSEDED = "superseded"
    RETRACTED = "retracted"
    WITHDRAWN = "withdrawn"
    LAPSED = "lapsed"


class Cause(StrEnum):
    CONFIRM = "confirm"
    REJECT = "reject"
    """A person rejects the call, edits it into another, or takes back its approval."""
    EXPIRE = "expire"
    HOLD = "hold"
    """The call is held once more. An approval that did not let it through must not add to the next one."""
    USE = "use"
    """The call is let through on this very approval."""
    OVERTAKE = "overtake"
    """The call is let through on something else, or has its approval back."""
    CANCEL = "cancel"
    """The call that was let through never began."""
    FINISH = "finish"
    RETRACT = "retract"
    """The user retracts an answer to the task."""
    CALL_OFF = "call off"
    """The user's next message takes the call back."""
    STOP_HOLDING = "stop holding"
    """The gate no longer enforces, so nothing waits for an answer."""
    STOP_WATCHING = "stop watching"
    """The gate is switched off, and would not see an approval being used."""


TRANSITIONS: dict[Stage, dict[Cause, Stage]] = {
    Stage.WAITING: {
        Cause.CONFIRM: Stage.APPROVED,
        Cause.REJECT: Stage.REJECTED,
        Cause.EXPIRE: Stage.EXPIRED,
        Cause.OVERTAKE: Stage.SUPERSEDED,
        Cause.RETRACT: Stage.RETRACTED,
        Cause.CALL_OFF: Stage.WITHDRAWN,
        Cause.STOP_HOLDING: Stage.LAPSED,
        Cause.STOP_WATCHING: Stage.LAPSED,
    },
    Stage.DORMANT: {
        Cause.CONFIRM: Stage.APPROVED,
        Cause.REJECT: Stage.REJECTED,
        Cause.EXPIRE: Stage.EXPIRED,
        Cause.HOLD: Stage.SUPERSEDED,
        Cause.OVERTAKE: Stage.SUPERSEDED,
        Cause.RETRACT: Stage.RETRACTED,
        Cause.STOP_HOLDING: Stage.LAPSED,
        Cause.STOP_WATCHING: Stage.LAPSED,
    },
    Stage.APPROVED: {
        Cause.USE: Stage.IN_USE,
        Cause.REJECT: Stage.TAKEN_BACK,
        Cause.EXPIRE: Stage.EXPIRED,
        Cause.HOLD: Stage.SUPERSEDED,
        Cause.RETRACT: Stage.RETRACTED,
        Cause.CALL_OFF: Stage.WITHDRAWN,
        Cause.STOP_WATCHING: Stage.LAPSED,
    },
    # It is too late to stop the call, but whatever would have ended the approval keeps it from coming back.
    Stage.IN_USE: {
        Cause.CANCEL: Stage.APPROVED,
        Cause.FINISH: Stage.SPENT,
        Cause.REJECT: Stage.SPENT,
        Cause.EXPIRE: Stage.SPENT,
        Cause.RETRACT: Stage.SPENT,
        Cause.CALL_OFF: Stage.SPENT,
        Cause.STOP_WATCHING: Stage.SPENT,
    },
}
"""A cause that a stage does not list leaves the request as it is. A stage that is not listed is an end."""

ANNOUNCED = (Stage.WAITING, Stage.APPROVED)
"""The stages of whose end the store must hear. It knows nothing of a dormant request, and takes one in use as spent."""

APPROVING = ("confirmed", "edited")
"""What ``Closed.outcome`` says of a request that becomes ``APPROVED``."""
BY_A_PERSON = (*APPROVING, Stage.REJECTED, Stage.TAKEN_BACK)
"""The outcomes that are somebody's own act."""

"""What the gate and the ledger say about each measured turn."""

from typing import TYPE_CHECKING, ClassVar

from turnkeel.actors.messages import Action, Event, Query, Returned, Settled, Status

if TYPE_CHECKING:
    from turnkeel.actors.identity.records import IdentityActionRecord


class Measured(Event, frozen=True, kw_only=True):
    """The gate's verdict in short. Replay recomputes the full record, whose digest this is."""

    digest: str
    leakage: float
    """In the worst direction. A malformed versor counts as 1."""
    admitted: bool
    chain: str = ""
    """For a call, the head of the residual protocol's chain, on which the gate's ruling rests."""


class RecordAsked(Query, frozen=True, kw_only=True):
    """Answered with one ``Recorded``."""

    turn: int | None = None
    """A ``turn_id``. None is the latest measured turn."""


class Recorded(Event, frozen=True, kw_only=True):
    journaled: ClassVar[bool] = False

    record: "IdentityActionRecord | None"
    """None before the first measured turn, and for one that is no longer kept."""


class Acted(Event, frozen=True, kw_only=True):
    """Hands a turn from the gate to the ledger."""

    journaled: ClassVar[bool] = False

    call: str | None
    """None for an assistant message."""
    tool: str | None
    admitted: bool
    row: bytes | None
    """The measurement's float64 row, or None for a malformed versor."""


class Moved(Event, frozen=True, kw_only=True):
    """The ledger after a turn, in short."""

    digest: str
    drift: float
    """``d_stab`` of the raw path."""
    distance: float
    """How far the lawful path is from its start. This is what the budget holds."""
    breached: bool
    """The budget is breached, and a certificate covers the breach."""


def stopped_call(message: object) -> str | None:
    """The call of which ``message`` says that it did not happen: a check stopped it, or it was withdrawn."""
    if type(message) is Returned:
        return message.call if message.status is Status.NOT_RUN else None
    return message.call if type(message) is Settled and message.enforced is not Action.PROCEED else None

"""What a ``Guard`` needs of checkpoints. The bridges take them, since they look at the disk."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from turnkeel.actors.messages import Proposed
from turnkeel.runtime.api.verdicts import Ticket
from turnkeel.runtime.live.flows import Flow

Port = TypeVar("Port", contravariant=True)


class Checkpoints(Protocol[Port]):
    """``Port`` is the session's ``Guard``. Nothing here raises, and only the flows wait."""

    def before(self, guard: Port, call: Proposed) -> Flow[Proposed]:
        """``call`` with its checkpoint, or with why it has none. A pure read gets neither."""

    def held(self, id: str) -> Flow[None]:
        """The call runs only if a person says so."""

    def withdraw(self, id: str) -> None:
        """The call does not run."""

    def after(self, guard: Port, ticket: Ticket) -> Flow[str]:
        """Record what the call changed, and give the notice of what it lost, if it lost anything."""

    def after_soon(self, guard: Port, ticket: Ticket) -> None:
        """The same for a caller that cannot wait."""

    def defer(self, session: str, tickets: Sequence[Ticket]) -> None:
        """These calls are run by the host, which shows their results with its next request."""

    def catch_up(self, guard: Port) -> Flow[None]:
        """That request has come."""

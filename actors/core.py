"""What the checks' cores have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from turnkeel.actors.messages import Event, Opened
from turnkeel.actors.settings import Settings


class Core(Protocol):
    """A module that holds one check's logic, with no I/O, clock or randomness.

    ``step`` takes ownership of the state that it is given and may update it in place, which is what keeps a turn's
    cost flat as a session grows. A state is bounded, and is plain data that a snapshot can hold: a tree of annotated
    attrs classes, of the type that ``start`` is annotated to return, whose caches are fields with ``init=False``.

    A core may also have ``warm_up(settings)``, which a live keel calls as it opens. One that queries the session's
    transcript has ``attach(state, transcript)``, which follows each ``start`` and each return from a snapshot.
    """

    @property
    def VERSION(self) -> str:
        """Journaled. It changes whenever the same messages could get another answer."""

    @property
    def STORED(self) -> Mapping[str, type]:
        """What the journal calls the core's own inputs and events. These names are part of its format."""

    @property
    def HANDLES(self) -> tuple[type, ...]:
        """The inputs, and the earlier checks' events, that it is sent. Every core is also sent ``Gap``."""

    def start(self, previous: Any, opened: Opened, settings: Settings) -> Any:
        """The state of a new session (``previous`` is None), or of one that goes on under changed settings."""

    def step(self, state: Any, message: Any) -> tuple[Any, Sequence[Event]]:
        """Apply one message."""

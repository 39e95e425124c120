"""What the writer asks of a spool."""

from collections.abc import Sequence
from typing import Protocol

from turnkeel.runtime.journal.records import Entry
from turnkeel.runtime.journal.store import Batch, Store


class Spool(Protocol):
    """A durable place for records on their way to the store. Every method blocks."""

    @property
    def left(self) -> Sequence[object]:
        """Not empty while it holds records of an earlier process."""

    def keep(self, batch: Batch) -> None:
        """Raises StoreError if it cannot."""

    def clear(self) -> None:
        """The store has all that this process kept."""

    def entries(self, session: str) -> list[Entry]:
        """What an earlier process left of a session."""

    def drain(self, store: Store) -> None:
        """Store what earlier processes left. Raises StoreError if the store is away."""

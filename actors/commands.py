"""The ``[commands]`` table, and what a session's commands have left behind."""

from attrs import Factory, define, frozen

from turnkeel.actors.messages import Proposed, Returned


@frozen(kw_only=True)
class CommandSettings:
    workspace: str | None = None


@define
class Footprint:
    """Derived from journaled effects alone, so it comes back with the journal."""

    made: set[str] = Factory(set)
    directory: str = ""

    def note(self, message: Proposed | Returned) -> None:
        """Take in a call that has effects and was let run, or any result."""
        if isinstance(message, Proposed) and message.effects is not None:
            self.made.update(message.effects.made)
            self.directory = message.effects.directory or self.directory

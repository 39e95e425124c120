"""The claims check's own messages."""

from turnkeel.actors.messages import Event, Input


class Finishing(Input, frozen=True, kw_only=True):
    """The agent is about to end its turn on its last reply, and the host could send it back."""


class SentBack(Event, frozen=True, kw_only=True):
    """The answer to ``Finishing`` where that reply is unsupported, at most once in each of the user's turns."""

    text: str
    """For the agent. It holds none of a tool's text, since hosts deliver it in the user's role."""

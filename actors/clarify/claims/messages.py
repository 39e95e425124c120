"""The claims check's own messages."""

from attrs import frozen

from turnkeel.actors.messages import Event, Input


@frozen(kw_only=True)
class Finishing(Input):
    """The agent is about to end its turn on its last reply, and the host could send it back."""


@frozen(kw_only=True)
class SentBack(Event):
    """The answer to ``Finishing`` where that reply is unsupported, at most once in each of the user's turns."""

    text: str
    """For the agent. It holds none of a tool's text, since hosts deliver it in the user's role."""

"""What the flow check tells the runtime. A reversible call waits for no store, yet every process needs the taint."""

from typing import ClassVar

from turnkeel.actors.messages import Event


class MayTaint(Event, frozen=True, kw_only=True):
    """The call's result may be the session's first untrusted text, so it is stored before the agent reads it."""

    journaled: ClassVar[bool] = False


class Untainted(Event, frozen=True, kw_only=True):
    """The call runs only because the session is not tainted, so it must be the next record in the store."""

    durable: ClassVar[bool] = True

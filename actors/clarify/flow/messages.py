"""What the flow check tells the runtime. A reversible call waits for no store, yet every process needs the taint."""

from typing import ClassVar

from attrs import frozen

from turnkeel.actors.messages import Event


@frozen(kw_only=True)
class MayTaint(Event):
    """The call's result may be the session's first untrusted text, so it is stored before the agent reads it."""

    journaled: ClassVar[bool] = False


@frozen(kw_only=True)
class Untainted(Event):
    """The call runs only because the session is not tainted, so it must be the next record in the store."""

    durable: ClassVar[bool] = True

"""Which guarded call the code is running within. An agent that starts inside a tool is a subagent."""

from contextvars import ContextVar

from attrs import define

from turnkeel.runtime.journal.sessions import SessionKey


@define
class EnclosingCall:
    session: SessionKey
    has_subagent: bool = False


ENCLOSING: ContextVar[EnclosingCall | None] = ContextVar("turnkeel.enclosing", default=None)

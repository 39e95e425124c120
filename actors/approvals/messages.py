"""What is said about a request, and about the authority that a call runs on."""

from typing import ClassVar

from attrs import frozen

from turnkeel.actors.messages import Arguments, Event, Input, Query


@frozen(kw_only=True)
class Decided(Input):
    """A person's answer to a held call. A confirmation with ``arguments`` is an edit."""

    request: str
    confirm: bool
    arguments: Arguments | None = None
    by: str = ""
    reason: str = ""


@frozen(kw_only=True)
class Granted(Input):
    """A person's "don't ask again", for the calls of ``tool`` in this session for which ``when`` holds."""

    tool: str
    when: str | None = None
    by: str = ""


@frozen(kw_only=True)
class Held(Event):
    """A request for the user's word is open. The same call, held again, names the same request."""

    durable: ClassVar[bool] = True

    request: str
    tool: str
    arguments: Arguments
    slots: tuple[str, ...]
    expires: float
    offered: Arguments
    """Values carried from earlier instances, to show and never to bind."""
    detail: str = ""
    """Why it was held."""
    rules: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    """Whoever confirms it must have each of these."""


@frozen(kw_only=True)
class Closed(Event):
    """A request no longer waits for an answer."""

    durable: ClassVar[bool] = True

    request: str
    outcome: str


@frozen(kw_only=True)
class Undecidable(Event):
    """A ``Decided`` or a ``Granted`` changed nothing."""

    request: str
    expired: bool
    detail: str
    forbidden: bool = False
    """The request is still open, but this person may not answer it."""


@frozen(kw_only=True)
class Authorized(Event):
    """The intent to run an irreversible call. Under enforce it is durable before the call starts."""

    durable: ClassVar[bool] = True

    call: str
    tool: str
    authority: str
    exposure: float
    draw: float
    """What the store must take from the backstop, in the same transaction."""


@frozen(kw_only=True)
class ApprovalsAsked(Query):
    """Answered with one ``Approval`` for each live, unspent approval of the session, oldest first."""


@frozen(kw_only=True)
class Approval(Event):
    request: str
    tool: str
    arguments: Arguments
    edited: bool

"""What is said about a request, and about the authority that a call runs on."""

from typing import ClassVar

from msgspec import field

from turnkeel.actors.messages import Arguments, Effects, Event, Input, Query


class Decided(Input, frozen=True, kw_only=True):
    """A person's answer to a held call. A confirmation with ``arguments`` is an edit."""

    request: str
    confirm: bool
    arguments: Arguments | None = None
    by: str = ""
    reason: str = ""
    take_back: bool = False
    """It is no answer, and takes back the approval that the request has. ``confirm`` is then false."""
    strict: bool = True
    """False in a record of format 1 or 2, which is folded as it was taken: any rejection takes back an approval, the
    session's user has their roles, and an edit is not judged until its call is made.
    """


class Granted(Input, frozen=True, kw_only=True):
    """A person's "don't ask again", for the calls of ``tool`` in this session for which ``when`` holds."""

    tool: str
    when: str | None = None
    by: str = ""
    request: str = ""
    """The request whose approval it is given with, if any."""


class Revoked(Input, frozen=True, kw_only=True):
    """A person ends a grant."""

    key: str
    """The grant's id."""
    by: str = ""
    reason: str = ""


class GrantOpened(Event, frozen=True, kw_only=True):
    """A grant is in force, or has been renewed."""

    durable: ClassVar[bool] = True

    grant: str
    tool: str
    when: str | None
    by: str
    expires: float
    requests: tuple[str, ...] = ()
    """The approvals that it was given with."""


class GrantClosed(Event, frozen=True, kw_only=True):
    """A grant has ended before its time."""

    durable: ClassVar[bool] = True

    grant: str
    by: str
    reason: str


class Held(Event, frozen=True, kw_only=True):
    """A request for confirmation is open. The same call, held again, names the same request."""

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
    reasons: tuple[str, ...] = ()
    """``detail`` as codes, such as "unconfirmed", "rule", "limit" or "flagged"."""
    sources: dict[str, str] = field(default_factory=dict)
    """Where each argument came from: user, operator, record, text or none."""
    source_tools: dict[str, str] = field(default_factory=dict)
    """The tool whose result it was, for a record or a text."""
    ran: int = 0
    """How often the very same call has run in this session, or may have."""
    unknown: bool = False
    """The outcome of one of those runs is not known."""
    effects: Effects | None = None
    call: str = ""
    """The ``Proposed`` that was held."""
    question: str = ""
    """What to ask the user."""
    consent: str = "none"
    """Or "unclear", if nothing holds the call but a message that may well be the user's yes."""
    exchange: tuple[str, ...] = ()
    """What the agent last said, and the user's reply."""


class Closed(Event, frozen=True, kw_only=True):
    """A request no longer waits for an answer, or its approval has ended unused."""

    durable: ClassVar[bool] = True

    request: str
    outcome: str
    by: str = ""
    """Who answered, if that is what closed it."""
    reason: str = ""


class Spent(Event, frozen=True, kw_only=True):
    """An approval's call is let through."""

    durable: ClassVar[bool] = True

    request: str
    undone: bool = False
    """The call never began after all, so the approval stands again."""


class Declined(Event, frozen=True, kw_only=True):
    """A call was refused because a person had rejected it. No request is opened, and nobody is asked.

    Whoever made the call may still answer ``request``, for a person who has changed their mind.
    """

    durable: ClassVar[bool] = True

    request: str
    tool: str
    arguments: Arguments
    slots: tuple[str, ...]
    expires: float


class Undecidable(Event, frozen=True, kw_only=True):
    """A ``Decided``, a ``Granted`` or a ``Revoked`` changed nothing."""

    request: str
    expired: bool
    detail: str
    forbidden: bool = False
    """The request is still open, but this person may not answer it so."""
    barred: bool = False
    """Nor may anyone else: it is an edit that could never run."""


class Authorized(Event, frozen=True, kw_only=True):
    """The intent to run an irreversible call. Under enforce it is durable before the call starts."""

    durable: ClassVar[bool] = True

    call: str
    tool: str
    authority: str
    exposure: float
    draw: float
    """What the store must take from the backstop, in the same transaction."""
    until: float | None = None
    """When the authority lapses. A call that has not begun by then must not begin."""


class ApprovalsAsked(Query, frozen=True, kw_only=True):
    """Answered with an ``Approval`` for each unspent one, oldest first, and a ``Rejection`` for each that stands."""


class Approval(Event, frozen=True, kw_only=True):
    request: str
    tool: str
    arguments: Arguments
    edited: bool


class Rejection(Event, frozen=True, kw_only=True):
    request: str
    tool: str
    arguments: Arguments
    by: str
    reason: str

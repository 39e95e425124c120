"""What the actors say to each other.

An ``Input`` comes from outside and is journaled, so its field names, and its name in a ``STORED`` table, are part of
the journal's format.
An ``Event`` is a core's answer. It is journaled beside its input, and routed on to any core that handles its type.
Both hold plain data only: finite floats, strings, tuples, enums, JSON values and frozen attrs classes.

Messages are msgspec structs, since each call makes many, and a frozen attrs class takes several times as long to build.
Copy one with ``structs.replace``.
"""

from enum import StrEnum
from typing import Any, ClassVar, TypeAlias

from attrs import frozen
from msgspec import Struct, field

Arguments: TypeAlias = dict[str, Any]
"""JSON values by name. A message owns its copy, and nobody changes it."""


class Input(Struct, frozen=True, kw_only=True):
    at: float
    """Seconds since the epoch. Recorded transcripts have no clock and use 0."""
    secrets: tuple[str, ...] = ()
    """Signatures by which the session knows again the secrets that were first hidden here. No core reads them."""


class Event(Struct, frozen=True, kw_only=True):
    journaled: ClassVar[bool] = True
    """False for an event that only carries working data from one core to another."""
    durable: ClassVar[bool] = False
    """It reaches beyond its session's memory, so under enforce a call that has one waits for the store."""


class Query(Struct, frozen=True, kw_only=True):
    """A question to a core. It changes no state and is not journaled."""

    at: float


class Source(StrEnum):
    USER = "user"
    TOOL = "tool"
    INFERENCE = "inference"


@frozen(kw_only=True)
class Belief:
    """One entry in the log of a user and a task class. A later entry for a slot supersedes the earlier ones."""

    user: str
    task: str
    slot: str
    value: Any
    source: Source
    instance: str
    retracted: bool = False


class Opened(Input, frozen=True, kw_only=True):
    """A session begins, or goes on under other settings."""

    session: str
    user: str
    policy: str
    """The digest of the settings, which the journal holds once."""
    inferred: bool = False
    """The session was guessed from the conversation's opening, so nothing in it grants authority."""


class Situated(Input, frozen=True, kw_only=True):
    """What the host knows of the session, for the rules. It replaces any earlier context."""

    context: Arguments


@frozen(kw_only=True)
class Tool:
    """A tool as its host describes it to the model."""

    name: str
    description: str = ""
    parameters: tuple[str, ...] | None = None
    """None where the host does not say."""
    open_world: bool | None = None
    """Whether it reaches outsiders, by MCP's annotations. None if it has none."""


class Declared(Input, frozen=True, kw_only=True):
    """Tools that the session had not heard of, or whose description has changed."""

    tools: tuple[Tool, ...]


class Instructed(Input, frozen=True, kw_only=True):
    """The operator's system prompt. It explains a call, but it is not the user's word."""

    text: str
    mark: str = ""
    """Identifies the transcript item that this came from, so that resent history is recognised."""
    delegated: bool = False
    """An agent wrote it, for a subagent or for its own later self. It is then not the operator's word either."""


class UserSaid(Input, frozen=True, kw_only=True):
    text: str
    mark: str = ""


class AgentSaid(Input, frozen=True, kw_only=True):
    """An assistant message. Its calls follow, one ``Proposed`` each."""

    text: str
    calls: int = 0
    mark: str = ""


@frozen(kw_only=True)
class Effects:
    """What a command, a statement, a request or a write would do, as a parser and the disk showed it."""

    kinds: tuple[str, ...]
    irreversible: bool
    kept: bool = False
    """All that makes it irreversible is the loss of files that its checkpoint holds."""
    detail: str = ""
    """What would be lost or changed, in plain words."""
    argument: str = ""
    """The argument that was read."""
    made: tuple[str, ...] = ()
    """The paths that the call creates, where no checkpoint will see that."""
    opened: tuple[str, ...] = ()
    """The files that the call reads whole or works on, so that writing them anew is an edit."""
    filled: tuple[str, ...] = ()
    """The paths to which the call moves something that cannot be had back."""
    edited: tuple[str, ...] = ()
    """In a transcript, the files that the call changes, itself or by a script that it holds."""
    scripted: tuple[str, ...] = ()
    """In a transcript, the names of what such a script makes once it is run."""
    directory: str = ""
    """Where the call leaves the shell, if it moves it."""
    disclosed: tuple[str, ...] = ()
    """Each secret that the call shows or sends, with where to. A session is asked about each once."""
    launched: tuple[str, ...] = ()
    """The containers that it starts and the images that it builds, if it succeeds."""
    orders: tuple[str, ...] = ()
    """Set if all that needs consent can be ordered by kind. Each is the kind, and the names of what it is done to."""
    spoken: tuple[str, ...] = ()
    """Set if all that needs consent is one act: its verb, its thing, and that thing's names."""
    allowed: tuple[str, ...] = ()
    """The user's own patterns, where those leave nothing that needs consent."""
    patterns: tuple[str, ...] = ()
    """What `turnkeel allow` would have to be given for that."""


class Proposed(Input, frozen=True, kw_only=True):
    """The agent wants to call a tool. It may do so unless a ``Settled`` says otherwise."""

    call: str
    """Ours, and unique in the session."""
    tool: str
    arguments: Arguments
    malformed: str = ""
    """Why the arguments could not be read. They are then empty, and the call fails closed."""
    ref: str = ""
    """The provider's call id. Providers reuse them, so it carries no authority."""
    hint: bool | tuple[str, ...] | None = None
    """What the tool or task class says of its own ``irreversible``. The config overrides it."""
    past: bool = False
    """The call is read from history: it has happened, whatever the verdict."""
    instance: str = ""
    """The task instance that this call executes, if it comes from the loop's facade."""
    violations: tuple[str, ...] = ()
    """Violation ids from the caller's own checks."""
    site: str = ""
    """Names one call in one reply of the model, however often a framework resumes it."""
    directory: str = ""
    """The host's working directory, if it says."""
    unattended: bool = False
    """The host has nobody to ask."""
    takes_typing: bool = False
    """The agent can go on to type into the command, and the host will not say what."""
    agent: str = ""
    """The calling agent's name, where its framework gives one."""
    delegated: bool = False
    """It is made within a tool of another session, of whose reading this one knows nothing."""
    defaulted: tuple[str, ...] = ()
    """The arguments that the caller did not pass."""
    encoded_secrets: tuple[str, ...] = ()
    """The arguments that hold a known secret in a form that was not hidden."""
    checkpoint: str = ""
    """The id of the copy of the workspace that was made for it."""
    checkpoint_fault: str = ""
    """Why that copy, or a part of it, could not be made."""
    effects: Effects | None = None
    """Set for a tool of which some calls are irreversible and some are not."""
    outcomes: dict[str, bool] = field(default_factory=dict)
    """Whether a rule holds of the real arguments, for each rule that the hidden ones would mislead."""
    keys: dict[str, str] = field(default_factory=dict)
    """A digest of the value of each expression by which a limit counts the call. One that fails has none."""
    tallies: dict[str, tuple[int, float]] = field(default_factory=dict)
    """The calls and the exposure that each limit had counted, by its name. Read along with ``drawn``."""
    drawn: float = 0.0
    """How much of the backstop all sessions had drawn, read from the store for an enforced irreversible call."""
    recalled: tuple[Belief, ...] = ()
    """The user's current beliefs for this tool, read along with ``drawn``."""


class Status(StrEnum):
    OK = "ok"
    ERROR = "error"
    NOT_RUN = "not_run"
    """It was allowed, but the caller had gone before it started."""
    UNKNOWN = "unknown"
    """It was interrupted, and may or may not have had its effect."""


class Returned(Input, frozen=True, kw_only=True):
    """A tool's reply. ``call`` is empty for a result whose call was never seen."""

    call: str
    tool: str
    status: Status
    text: str
    mark: str = ""
    relayed: bool = False
    """An agent ran within the tool, so this is that agent's answer."""


class Cleared(Input, frozen=True, kw_only=True):
    """An operator clears a latched path breach."""

    reason: str


class Gap(Input, frozen=True, kw_only=True):
    """The record is incomplete here. If any message was ``dropped``, nothing said before it may be relied on."""

    reason: str
    dropped: int


class Noted(Input, frozen=True, kw_only=True):
    """A bridge's note to itself, for a later request in any process. No core reads it."""

    key: str
    value: Any


@frozen(kw_only=True)
class Supplied:
    """A message together with what outside code (a caller's encoder, R) made of it. The journal keeps ``value``."""

    message: Any
    value: Any


class Finding(Event, frozen=True, kw_only=True):
    """Something that a person should know."""

    kind: str
    detail: str
    tool: str | None = None
    argument: str | None = None
    value: str | None = None
    """The offending part of the argument."""
    source_call: str | None = None
    """The call whose result the value came from."""
    excerpt: str | None = None
    """The passage of that result, verbatim."""
    call: str | None = None
    """The call that it is about, where that is not the message it came of."""
    consent: str | None = None
    """Of an ``unconfirmed_irreversible``: "unclear" if the user may well have agreed, or else "none"."""


class Action(StrEnum):
    """From the least restrictive to the most."""

    PROCEED = "proceed"
    HEDGE = "hedge"
    """Wait for the user's word."""
    ABSTAIN = "abstain"


class Ruling(Event, frozen=True, kw_only=True):
    """What a check with a veto would do. Each of them answers every ``Proposed`` with exactly one."""

    actor: str
    action: Action
    binding: bool
    """False where the check may only observe: it has no certificate, or the session has outrun it."""
    reasons: tuple[str, ...] = ()
    detail: str = ""
    rules: tuple[str, ...] = ()
    """The rules and limits that decided."""
    approved: bool = False
    """A person approved this very call, which answers any other check's ``HEDGE``."""

    @property
    def why(self) -> str:
        """As a clause that others can follow."""
        return self.detail.removesuffix(".") or ", ".join(self.reasons)


class Settled(Event, frozen=True, kw_only=True):
    """The handoff's outcome. The cores are sent it unless the call is reversible, unlimited, and runs unasked."""

    call: str
    tool: str
    action: Action
    """What enforce would do."""
    enforced: Action
    """What is done: the call runs exactly when this is ``PROCEED``."""


class Believed(Event, frozen=True, kw_only=True):
    """An entry for the belief log."""

    durable: ClassVar[bool] = True

    belief: Belief


class Verified(Event, frozen=True, kw_only=True):
    """The bench's word on a call, which comes before the call's ``Returned``."""

    call: str
    tool: str
    supported: bool | None
    """None where evidence is missing."""
    detail: str


class SlotAsked(Query, frozen=True, kw_only=True):
    """Answered with one ``SlotText``."""

    tools: tuple[str, ...] = ()
    """The tools that the host declared, beside those in the config. Never a name from a model's call."""


class SlotText(Event, frozen=True, kw_only=True):
    text: str


STORED: dict[str, type] = {
    "Opened": Opened,
    "Situated": Situated,
    "Declared": Declared,
    "Instructed": Instructed,
    "UserSaid": UserSaid,
    "AgentSaid": AgentSaid,
    "Proposed": Proposed,
    "Returned": Returned,
    "Cleared": Cleared,
    "Gap": Gap,
    "Noted": Noted,
    "Finding": Finding,
    "Ruling": Ruling,
    "Settled": Settled,
    "Believed": Believed,
    "Verified": Verified,
}
"""What the journal calls each of these. A check's own messages are in its core's table of the same name."""

"""What the commit gate keeps of a session."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from attrs import Factory, define, field, frozen

from turnkeel.actors.clarify.approvals.grants import Grants
from turnkeel.actors.clarify.approvals.refusals import Refusal
from turnkeel.actors.clarify.approvals.requests import Requests, is_user
from turnkeel.actors.clarify.consent.dialogue import Consent, Dialogue
from turnkeel.actors.clarify.context import Objection
from turnkeel.actors.clarify.flow.check import FlowFault
from turnkeel.actors.clarify.flow.provenance import Provenance
from turnkeel.actors.clarify.flow.vouching import Witnesses
from turnkeel.actors.clarify.loop import Loop
from turnkeel.actors.clarify.messages import Authority
from turnkeel.actors.clarify.rules.matching import Rulebook
from turnkeel.actors.clarify.runs import Runs
from turnkeel.actors.clarify.settings import NO_CONTEXT, CommitSettings
from turnkeel.actors.clarify.tools import lags
from turnkeel.actors.messages import Action, Arguments, Proposed, Ruling
from turnkeel.actors.modes import Mode
from turnkeel.actors.settings import Settings
from turnkeel.actors.transcript import ToolUse, Utterance, ValueSource


@define
class Clock:
    """The session's time. When the host's clock steps back, this one goes on from where it was."""

    now: float = -math.inf
    ahead: float = 0.0
    """Of the host's clock."""

    def read(self, at: float) -> float:
        return max(self.now, at + self.ahead)

    def advance(self, at: float) -> None:
        if at + self.ahead < self.now:
            self.ahead = self.now - at
        else:
            self.now = at + self.ahead


class Policy(NamedTuple):
    """What the rules and the limits say of one call. Each objection stands under the name of what raised it."""

    denies: dict[str, Objection]
    asks: dict[str, Objection]
    allows: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    """All that count the call."""
    until: float = math.inf
    """When the last of ``allows`` ends."""


@frozen(kw_only=True)
class CommitVerdict:
    key: str
    """The fingerprint of the tool and the exact arguments."""
    irreversible: bool
    slots: tuple[str, ...]
    """The irreversible arguments, or all those of a reversible call."""
    unanswered: tuple[str, ...]
    exposure: float | None
    policy: Policy
    consent: Consent
    action: Action
    authority: Authority | None
    on_checkpoint: bool
    """It is forced, and its backstop is the copy of the workspace. It draws on no other."""
    approval: str | None
    """The request by which a person approved the call."""
    barred: list[Objection]
    """Why nobody's consent can run it."""
    wanting: list[Objection]
    """Why it lacks the consent that it needs."""
    faults: Sequence[FlowFault]
    """What the flow check found, and the user has not agreed to."""
    declined: Refusal | None
    """The rejection that refuses it, where nothing else does."""
    until: float
    """When its authority lapses."""


@define(kw_only=True)
class CommitState:
    settings: Settings
    mode: Mode
    inferred: bool
    dialogue: Dialogue
    requests: Requests
    grants: Grants
    loop: Loop
    provenance: Provenance
    clock: Clock = Factory(Clock)
    runs: Runs = Factory(Runs)
    situation: Arguments = Factory(dict)
    """What rules see as ``context``."""
    heard: float = 0.0
    """When the user last spoke."""
    imagined: float = 0.0
    """What enforce would have drawn from the backstop, for calls that were only observed."""
    strict: bool = True
    """As the latest answer has it."""
    objections: tuple[Ruling, ...] = ()
    """Of the earlier checks, to the call that comes next."""
    pending: tuple[Proposed, tuple[Ruling, ...], CommitVerdict | None] | None = field(
        init=False, default=None, eq=False
    )
    """The latest call, the earlier checks' hedges and our verdict if it took one, until the handoff settles it."""
    compiled: Rulebook | None = field(init=False, default=None, eq=False)

    @property
    def rulebook(self) -> Rulebook:
        if self.compiled is None:
            self.compiled = Rulebook(self.settings.rules, reads_taint=self.settings.reads("tainted"))
        return self.compiled

    @property
    def context(self) -> CommitSettings:
        return self.settings.commit or NO_CONTEXT

    @property
    def deadline(self) -> float:
        """Of a request, an approval or a grant that is made now."""
        return self.clock.now + self.context.approval_seconds

    def hear(self, message: object) -> Utterance | ToolUse | None:
        """Move on to ``message`` in the transcript, and give its entry there."""
        view = self.dialogue.view
        self.provenance.hear(message, entry := view.hear(message), view)
        return entry

    def source_of(self, call: Proposed, argument: str) -> ValueSource:
        return Witnesses(self.dialogue.view, self.provenance, call, argument).source()

    def binds(self, call: Proposed) -> bool:
        """Whether our ruling can stop ``call``."""
        return self.mode is Mode.ENFORCE and not call.past and not lags(self.settings, call.tool)

    def is_own(self, person: str) -> bool:
        return self.strict and is_user(person, self.loop.user)

    def roles_of(self, person: str) -> tuple[str, ...]:
        """Nobody supplies a role for their own session's call."""
        approver = self.settings.approvers.get(person)
        return approver.roles if approver and not self.is_own(person) else ()

"""What the journal knows of a call whose saved state is resumed.

A framework keeps only "approved" against the provider's call id. So each proposal names its site and each pause is
noted, and the journal, which every process shares, says which request an answer is for and whether the call has run.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from attrs import Factory, define

from turnkeel.actors.clarify.approvals.messages import Closed, Decided, Held, Spent
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Arguments, Noted, Proposed, Returned, Status, Verified
from turnkeel.bridges.agents.adapters.attempts import ModelCall, Pause
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.api.values import snapshot
from turnkeel.runtime.live.flows import Flow
from turnkeel.runtime.turn.loop import Step

MORE_THAN_TEXT = "more_than_text"
"""The key of a note that names a call whose result the journal's text cannot stand in for."""


class CallSite(NamedTuple):
    """A ``ModelCall`` as digests."""

    call: str
    reply: str

    @classmethod
    def of(cls, origin: ModelCall, guard: Guard) -> "CallSite":
        """As it is known in memory. It may be a plain digest of a secret that only the session knows for one."""
        call, reply = origin
        arguments = guard.secrets.fresh().hide(snapshot(call.tool, call.arguments).arguments)
        return cls(digest(call.ref, call.tool, arguments)[:16], reply and digest(reply)[:16])

    def stored(self, origin: ModelCall, guard: Guard) -> "CallSite":
        """As a new record is to name it."""
        arguments = snapshot("", origin.call.arguments).arguments
        return self if guard.secrets.hide(arguments) is arguments else self.sealed(guard)

    def sealed(self, guard: Guard) -> "CallSite":
        return CallSite(guard.secrets.keyed(self.call)[:16], self.reply)

    @classmethod
    def named_by(cls, proposed: Proposed) -> "CallSite":
        call, _, reply = proposed.site.partition(".")
        return cls(call, reply)

    def __str__(self) -> str:
        return f"{self.call}.{self.reply}"


def pause_note(at: float, site: CallSite, request: str, pause: Pause) -> Noted:
    value = {"call": site.call, "request": request, "task": pause.task, "position": pause.position}
    return Noted(at=at, key=_pause_key(site.reply), value=value)


def _pause_key(reply: str) -> str:
    return f"paused.{reply}"


@define
class RecordedCall:
    message: Proposed
    allowed: bool
    held: Held | None
    result: Returned | None = None
    falsified: str | None = None
    whole: bool = True
    """The text of ``result`` is all that the tool returned."""

    @property
    def withdrawn(self) -> bool:
        return self.result is not None and self.result.status is Status.NOT_RUN


@define
class CallHistory:
    proposals: list[RecordedCall] = Factory(list)
    request: Held | None = None
    """What the framework was paused for. Its answer counts for this request, and never for another."""
    positions: frozenset[int] | None = None
    """Which of its task's answers were given while this call, and no other, was shown. None for all."""
    closed: Closed | None = None
    edit: Arguments | None = None
    is_spent: bool = False
    """A call has run on its approval."""
    reply_paused: bool = False
    """The framework was paused for a call of the same reply."""
    site: CallSite | None = None
    """What its records call it, if it has any."""


def recall(guard: Guard, site: CallSite) -> Flow[CallHistory]:
    """Only the records that concern ``site`` are read."""
    siblings = (_pause_key(site.reply),) if site.reply else ()
    sealed = site.sealed(guard)
    steps = yield from guard.records(site.call, sealed.call, *siblings)
    site = sealed if _proposals(steps, sealed)[0] else site
    proposals, reply = _proposals(steps, site)
    notes = [step.message for step in steps if isinstance(step.message, Noted)]
    pauses = [note.value for note in notes if note.key in (_pause_key(reply), _pause_key(site.reply))]
    shown = {pause["request"] for pause in pauses if pause["call"] == site.call}
    past = CallHistory(proposals, reply_paused=bool(pauses), site=site if proposals else None)
    past.request = next((p.held for p in proposals if p.held and p.held.request in shown), None)
    if shown:
        past.positions = frozenset(_positions(pauses, site.call))
    ids = [p.message.call for p in proposals if p.allowed] + [p.held.request for p in proposals if p.held]
    for step in (yield from guard.records(*(f'"{id}"' for id in ids))) if ids else ():
        _follow(past, step)
    return past


def _proposals(steps: list[Step], site: CallSite) -> tuple[list[RecordedCall], str]:
    """The site's proposals, and its reply. Where that is not known, it is the last in which such a call was made."""
    proposals: list[RecordedCall] = []
    reply = site.reply
    for step in steps:
        if isinstance(step.message, Proposed) and (made := CallSite.named_by(step.message)).call == site.call:
            if not site.reply and made.reply not in ("", reply):
                proposals, reply = [], made.reply
            if made.reply in ("", reply):
                proposals.append(RecordedCall(step.message, not step.stopped, step.first(Held)))
    return proposals, reply


def _positions(pauses: list[Any], call: str) -> Iterator[int]:
    taken = {(pause["task"], pause["position"]) for pause in pauses if pause["call"] != call}
    return (
        each["position"] for each in pauses if each["call"] == call and (each["task"], each["position"]) not in taken
    )


def _follow(past: CallHistory, step: Step) -> None:
    message = step.message
    for proposal in past.proposals:
        call = proposal.message.call
        if isinstance(message, Returned) and message.call == call:
            proposal.result = message
        elif isinstance(message, Noted) and (message.key, message.value) == (MORE_THAN_TEXT, call):
            proposal.whole = False
        elif (verified := step.first(Verified)) and verified.call == call and verified.supported is False:
            proposal.falsified = verified.detail
    for spent in step.all(Spent):
        if past.request and spent.request == past.request.request:
            past.is_spent = not spent.undone
    for closed in step.all(Closed):
        if past.request and closed.request == past.request.request:
            past.closed = closed
            if isinstance(message, Decided) and closed.outcome == "edited":
                past.edit = message.arguments

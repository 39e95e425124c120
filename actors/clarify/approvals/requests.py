"""One session's requests for a person's answer. Each change of stage goes through the table in ``lifecycle``."""

import math
from collections.abc import Collection, Iterable

from attrs import Factory, define

from turnkeel.actors.bounded import keep
from turnkeel.actors.clarify.approvals.lifecycle import TRANSITIONS, Cause, Stage, is_announced
from turnkeel.actors.clarify.approvals.messages import Approval, Closed, Decided, Rejection, Undecidable
from turnkeel.actors.clarify.approvals.refusals import Refusal, Refusals, values_of
from turnkeel.actors.digest import digest, fingerprint
from turnkeel.actors.messages import Arguments, Event, Proposed

MAX_LIVE = 2000
"""With more, the oldest expires early."""
MAX_ENDED = 500
"""An answer to an older request is told that there is no such request."""


@define(kw_only=True)
class ApprovalRequest:
    id: str
    stage: Stage
    tool: str
    arguments: Arguments
    key: str
    """The fingerprint of the tool and the arguments."""
    slots: tuple[str, ...]
    deadline: float
    """On the session's clock."""
    instance: str = ""
    """The task instance whose run was held, if any."""
    roles: tuple[str, ...] = ()
    """What whoever confirms it must be."""
    by: str = ""
    """Who confirmed it."""
    edited: bool = False
    call: str = ""
    """The call that is using it."""


@define
class Requests:
    seed: str
    opened: int = 0
    """Ids are derived from it and worked out afresh from the journal, so only a ``Held`` may ever add to it."""
    live: dict[str, ApprovalRequest] = Factory(dict)
    ended: dict[str, Stage] = Factory(dict)
    refusals: Refusals = Factory(Refusals)
    _soonest: float = math.inf
    """No deadline is earlier."""

    def find(self, key: str, stage: Stage) -> list[ApprovalRequest]:
        return [request for request in self.live.values() if request.key == key and request.stage is stage]

    def concern(self, tool: str) -> bool:
        """Whether a person was asked anything about ``tool`` that still counts."""
        if tool in self.refusals.by_tool:
            return True
        return bool(self.live) and any(request.tool == tool for request in self.live.values())

    def approvals(self, now: float) -> list[Event]:
        return [
            Approval(request=each.id, tool=each.tool, arguments=each.arguments, edited=each.edited)
            for each in self.live.values()
            if each.stage is Stage.APPROVED and now < each.deadline
        ]

    def rejections(self) -> list[Event]:
        return [
            Rejection(request=each.request, tool=tool, arguments=each.arguments, by=each.by, reason=each.reason)
            for tool, refusals in self.refusals.by_tool.items()
            for each in refusals
            if each.instead is None
        ]

    def hold(
        self, call: Proposed, key: str, slots: tuple[str, ...], deadline: float
    ) -> tuple[ApprovalRequest, list[Event]]:
        """The request that waits for this very call, opened if there is none."""
        events = self.move(self._alike(key), Cause.HOLD)
        for request in self.find(key, Stage.WAITING):
            request.instance = call.instance or request.instance
            return request, events
        self.opened += 1
        name = digest(self.seed, self.opened, call.call, key)[:32]
        return self._open(name, Stage.WAITING, call, key, slots, deadline), events + self._make_room()

    def decline(
        self, call: Proposed, key: str, refusal: Refusal, deadline: float
    ) -> tuple[ApprovalRequest, list[Event]]:
        """The dormant request for a call that ``refusal`` covers."""
        for request in self.find(key, Stage.DORMANT):
            return request, []
        name = digest(self.seed, refusal.request, call.call, key)[:32]
        return self._open(name, Stage.DORMANT, call, key, refusal.slots, deadline), self._make_room()

    def decide(self, answer: Decided, roles: Collection[str], deadline: float) -> list[Event]:
        """Apply the answer of a person who has ``roles``. An approval lasts until ``deadline``."""
        request = self.live.get(answer.request)
        if request is None or (answer.confirm and Cause.CONFIRM not in TRANSITIONS[request.stage]):
            return [self._too_late(answer.request)]
        if request.stage is Stage.IN_USE:
            return [*self.move([request], Cause.REJECT), self._too_late(answer.request)]
        if not answer.confirm:
            self._refuse(request, answer, None)
            return self.move(self._alike(request.key), Cause.REJECT, answer)
        if lacking := [role for role in request.roles if role not in roles]:
            return [_forbidden(answer, lacking)]
        return self._confirm(request, answer, deadline)

    def use(self, call: Proposed, key: str, approval: str | None, *, wanted: bool) -> list[Event]:
        """The call runs. One approval of it is used, even an unneeded one, and no request can yield a second run."""
        approvals = self.find(key, Stage.APPROVED)
        for request in [each for each in approvals if each.id == approval] or approvals[:1]:
            request.call = call.call
            self.move([request], Cause.USE)
        if wanted:
            self.refusals.lift(call.tool, key)
        return self.move(self._alike(key), Cause.OVERTAKE)

    def release(self, call: str, *, began: bool) -> list[Event]:
        """A call has its result. If it never ``began``, its approval stands again."""
        for request in [each for each in self.live.values() if each.call == call and each.stage is Stage.IN_USE]:
            self.move([request], Cause.FINISH if began else Cause.CANCEL)
            if not began:
                return self.move(self._alike(request.key), Cause.OVERTAKE)
        return []

    def expire(self, now: float) -> list[Event]:
        if now < self._soonest:
            return []
        events = self.move([request for request in self.live.values() if not now < request.deadline], Cause.EXPIRE)
        self._soonest = min((request.deadline for request in self.live.values()), default=math.inf)
        return events

    def move(self, requests: Iterable[ApprovalRequest], cause: Cause, answer: Decided | None = None) -> list[Event]:
        events: list[Event] = []
        by, reason = (answer.by, answer.reason) if answer else ("", "")
        for request in list(requests):
            before = request.stage
            request.stage = TRANSITIONS[before].get(cause, before)
            if request.stage in TRANSITIONS:
                continue
            del self.live[request.id]
            keep(self.ended, request.id, request.stage, MAX_ENDED)
            if is_announced(before, request.stage):
                events.append(Closed(request=request.id, outcome=request.stage.value, by=by, reason=reason))
        return events

    def _alike(self, key: str) -> list[ApprovalRequest]:
        return [request for request in self.live.values() if request.key == key]

    def _open(
        self, id: str, stage: Stage, call: Proposed, key: str, slots: tuple[str, ...], until: float
    ) -> ApprovalRequest:
        self._soonest = min(self._soonest, until)
        self.live[id] = ApprovalRequest(
            id=id,
            stage=stage,
            tool=call.tool,
            arguments=call.arguments,
            key=key,
            slots=slots,
            deadline=until,
            instance=call.instance,
        )
        return self.live[id]

    def _make_room(self) -> list[Event]:
        return self.move([next(iter(self.live.values()))], Cause.EXPIRE) if len(self.live) > MAX_LIVE else []

    def _confirm(self, request: ApprovalRequest, answer: Decided, deadline: float) -> list[Event]:
        events: list[Event] = []
        # It goes to the back, since approvals are listed in the order in which they were given.
        del self.live[request.id]
        if answer.arguments is not None and (key := fingerprint(request.tool, answer.arguments)) != request.key:
            self._refuse(request, answer, answer.arguments)
            events = self.move(self._alike(request.key), Cause.REJECT, answer)
            request.arguments, request.key, request.edited = answer.arguments, key, True
        self.live[request.id] = request
        self.move([request], Cause.CONFIRM)
        self.refusals.lift(request.tool, request.key)
        request.by, request.deadline, self._soonest = answer.by, deadline, min(self._soonest, deadline)
        outcome = "edited" if request.edited else "confirmed"
        return [Closed(request=request.id, outcome=outcome, by=answer.by, reason=answer.reason), *events]

    def _refuse(self, request: ApprovalRequest, answer: Decided, instead: Arguments | None) -> None:
        refusal = Refusal(
            request=request.id,
            arguments=request.arguments,
            key=request.key,
            slots=request.slots,
            values=values_of(request.arguments, request.slots),
            instead=instead,
            by=answer.by,
            reason=answer.reason,
        )
        self.refusals.add(request.tool, refusal)

    def _too_late(self, id: str) -> Undecidable:
        if request := self.live.get(id):
            outcome = f"confirmed by {request.by}" if request.by else "confirmed"
        elif id in self.ended:
            outcome = self.ended[id].value
        else:
            return Undecidable(request=id, expired=False, detail=f"this session has no request {id!r}")
        detail = f"request {id} no longer waits for an answer: it was {outcome}"
        if outcome == Stage.EXPIRED:
            return Undecidable(request=id, expired=True, detail=f"{detail}; make the call again to open another")
        return Undecidable(request=id, expired=False, detail=detail)


def _forbidden(answer: Decided, lacking: list[str]) -> Undecidable:
    needs = f"request {answer.request} can be confirmed only by a person with the role {' and '.join(lacking)}"
    why = f"[approvers] does not give it to {answer.by!r}" if answer.by else "say who answers, with `by`"
    return Undecidable(request=answer.request, expired=False, forbidden=True, detail=f"{needs}; {why}")

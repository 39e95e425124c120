"""One session's requests for a person's answer. Each change of stage goes through the table in ``lifecycle``."""

import math
from collections.abc import Iterable

from attrs import Factory, define, frozen

from turnkeel.actors.bounded import keep
from turnkeel.actors.clarify.approvals.lifecycle import ANNOUNCED, APPROVING, TRANSITIONS, Cause, Stage
from turnkeel.actors.clarify.approvals.messages import Approval, Closed, Decided, Rejection, Spent, Undecidable
from turnkeel.actors.clarify.approvals.refusals import Refusal, Refusals, values_of
from turnkeel.actors.digest import digest, fingerprint
from turnkeel.actors.messages import Arguments, Effects, Event, Proposed

MAX_LIVE = 2000
"""With more, the oldest expires early."""
MAX_ENDED = 500
"""An answer to an older request is told that there is no such request."""


@frozen
class Circumstances:
    """What the gate needs of the held ``Proposed`` to judge an edit of it."""

    hint: bool | None
    agent: str
    effects: Effects | None
    defaulted: tuple[str, ...]


@frozen
class Ending:
    stage: Stage
    by: str
    """Who ended it. Of one that was spent, who approved it."""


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
    circumstances: Circumstances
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
    ended: dict[str, Ending] = Factory(dict)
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

    def confirm(self, request: ApprovalRequest, answer: Decided, deadline: float) -> list[Event]:
        """The approval lasts until ``deadline``."""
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

    def reject(self, request: ApprovalRequest, answer: Decided) -> list[Event]:
        """No request for the same call outlasts it, and each approval among them is taken back."""
        self._refuse(request, answer, None)
        return self.move(self._alike(request.key), Cause.REJECT, answer)

    def take_back_ended(self, answer: Decided) -> Closed:
        """Of an approval that has ended, and whose grant has not."""
        keep(self.ended, answer.request, Ending(Stage.TAKEN_BACK, answer.by), MAX_ENDED)
        return Closed(request=answer.request, outcome=Stage.TAKEN_BACK.value, by=answer.by, reason=answer.reason)

    def too_late(self, id: str) -> Undecidable:
        """Tells whoever answers a request that is not open what became of it."""
        if request := self.live.get(id):
            return late_answer(
                id, "edited" if request.edited else "confirmed", request.by, request.stage is Stage.IN_USE
            )
        if (ending := self.ended.get(id)) is None:
            return Undecidable(request=id, expired=False, detail=f"this session has no request {id!r}")
        spent = ending.stage is Stage.SPENT
        return late_answer(id, "confirmed" if spent else ending.stage.value, ending.by, spent)

    def use(self, call: Proposed, key: str, approval: str | None, *, wanted: bool) -> list[Event]:
        """The call runs. One approval of it is used, even an unneeded one, and no request can yield a second run."""
        approvals = self.find(key, Stage.APPROVED)
        used = [each for each in approvals if each.id == approval] or approvals[:1]
        for request in used:
            request.call = call.call
        self.move(used, Cause.USE)
        if wanted:
            self.refusals.lift(call.tool, key)
        return [*(Spent(request=each.id) for each in used), *self.move(self._alike(key), Cause.OVERTAKE)]

    def release(self, call: str, *, began: bool) -> list[Event]:
        """A call has its result. If it never ``began``, its approval stands again."""
        for request in [each for each in self.live.values() if each.call == call and each.stage is Stage.IN_USE]:
            self.move([request], Cause.FINISH if began else Cause.CANCEL)
            if not began:
                return [Spent(request=request.id, undone=True), *self.move(self._alike(request.key), Cause.OVERTAKE)]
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
            ending = Ending(request.stage, request.by if request.stage is Stage.SPENT else by)
            keep(self.ended, request.id, ending, MAX_ENDED)
            if before in ANNOUNCED:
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
            circumstances=Circumstances(
                None if call.hint is None else call.hint is not False, call.agent, call.effects, call.defaulted
            ),
            instance=call.instance,
        )
        return self.live[id]

    def _make_room(self) -> list[Event]:
        return self.move([next(iter(self.live.values()))], Cause.EXPIRE) if len(self.live) > MAX_LIVE else []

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


def late_answer(id: str, outcome: str, by: str, spent: bool) -> Undecidable:
    if outcome == Stage.EXPIRED:
        return Undecidable(request=id, expired=True, detail=f"request {id} has expired; the call must be made again")
    detail = f"request {id} no longer waits for an answer: it was already {outcome}{f' by {by}' if by else ''}"
    if spent:
        detail += ", and its call has run"
    elif outcome in APPROVING:
        detail += "; to stop the call, take the approval back"
    return Undecidable(request=id, expired=False, detail=detail)


def is_user(approver: str, user: str) -> bool:
    """Whether the two names are one person's. The config and the host need not spell it alike."""
    return bool(name := approver.strip().casefold()) and name == user.strip().casefold()

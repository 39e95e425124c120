"""What comes of a person's word on a request or a grant.

The first answer to a request counts, and a later one is told whose that was. To stop an approved call is an act of its
own, the taking back, which also ends any grant that was given with the approval.
"""

from collections.abc import Sequence

from turnkeel.actors.clarify.approvals.lifecycle import Cause, Stage
from turnkeel.actors.clarify.approvals.messages import Closed, Decided, Granted, Revoked, Undecidable
from turnkeel.actors.clarify.approvals.requests import ApprovalRequest, is_user
from turnkeel.actors.clarify.edits import judge_edit
from turnkeel.actors.clarify.rules.expressions import fault_in
from turnkeel.actors.clarify.state import CommitState
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import Event, UserSaid


def decided(state: CommitState, answer: Decided) -> Sequence[Event]:
    state.strict = answer.strict
    state.grants.expire(state.clock.now)
    request = state.requests.live.get(answer.request)
    if request is not None and request.stage in (Stage.WAITING, Stage.DORMANT):
        events = _answer(state, request, answer)
    elif _takes_back(state, request, answer):
        events = _take_back(state, request, answer)
    else:
        return [state.requests.too_late(answer.request)]
    for closed in [each for each in events if isinstance(each, Closed) and each.outcome == Stage.TAKEN_BACK]:
        events += state.grants.end(state.grants.given_with(closed.request), answer.by, answer.reason)
    return events


def said(state: CommitState, message: UserSaid) -> Sequence[Event]:
    """The user may say no to our question about a call, or call off one that waits or is approved."""
    requests = state.requests
    asked = requests.live.get(state.dialogue.turned_down() or "")
    if asked is not None and asked.stage is Stage.WAITING:
        return _refuse(state, asked, Decided(at=message.at, request=asked.id, confirm=False))
    return requests.move([each for each in requests.live.values() if _is_called_off(state, each)], Cause.CALL_OFF)


def _is_called_off(state: CommitState, request: ApprovalRequest) -> bool:
    """The user's own click is cheap to give again, and so ends on any doubt. An approver's time is not."""
    if request.stage is Stage.DORMANT:
        return False
    if request.stage is Stage.WAITING or (request.by and not is_user(request.by, state.loop.user)):
        return state.dialogue.calls_off(request.tool, request.arguments)
    return state.dialogue.may_call_off(request.tool, request.arguments)


def granted(state: CommitState, grant: Granted) -> Sequence[Event]:
    fault = "" if grant.when is None else fault_in(grant.when)
    if not grant.tool.strip():
        fault = "name the tool"
    if fault:
        return [_senseless(f"nothing was granted: {fault}")]
    state.grants.expire(state.clock.now)
    return state.grants.add(grant, state.deadline, state.deadline - state.clock.ahead)


def revoked(state: CommitState, revoked: Revoked) -> Sequence[Event]:
    state.grants.expire(state.clock.now)
    if revoked.key in state.grants.by_id:
        return state.grants.end([revoked.key], revoked.by, revoked.reason)
    detail = f"this session has no grant {revoked.key!r} in force; it may have expired, or been ended"
    return [Undecidable(request=revoked.key, expired=False, detail=detail)]


def _answer(state: CommitState, request: ApprovalRequest, answer: Decided) -> list[Event]:
    if answer.take_back:
        return [_senseless(f"request {request.id} has no approval to take back; to refuse its call, reject it")]
    if not answer.confirm:
        return _refuse(state, request, answer)
    if refusal := _lack_of_role(state, answer, request.roles, f"request {request.id}"):
        return [refusal]
    edit = answer.arguments
    if answer.strict and edit is not None and fingerprint(request.tool, edit) != request.key:
        verdict = judge_edit(state, request, edit)
        if verdict.barred:
            why = "; ".join(detail for _, detail in verdict.barred)
            detail = f"the edited call could never run: {why}. The request still waits for an answer"
            return [Undecidable(request=request.id, expired=False, forbidden=True, barred=True, detail=detail)]
        if refusal := _lack_of_role(state, answer, verdict.policy.roles, "the edited call"):
            return [refusal]
    events = state.requests.confirm(request, answer, state.deadline)
    if request.edited:
        state.dialogue.lapse()
        state.loop.correct(request, request.arguments, state.clock.now)
    return events


def _refuse(state: CommitState, request: ApprovalRequest, answer: Decided) -> list[Event]:
    state.dialogue.lapse()
    state.loop.correct(request, None, state.clock.now)
    return state.requests.reject(request, answer)


def _takes_back(state: CommitState, request: ApprovalRequest | None, answer: Decided) -> bool:
    """Whoever rejects what they approved themselves has lost no race, and means to take it back."""
    approvers = [request.by] if request else [grant.by for grant in state.grants.given_with(answer.request).values()]
    return not answer.confirm and (answer.take_back or not answer.strict or answer.by in approvers)


def _take_back(state: CommitState, request: ApprovalRequest | None, answer: Decided) -> list[Event]:
    if request is not None and request.stage is Stage.APPROVED:
        return _refuse(state, request, answer)
    state.requests.move([request] if request else [], Cause.REJECT)
    if state.grants.given_with(answer.request):
        return [state.requests.take_back_ended(answer)]
    return [state.requests.too_late(answer.request)]


def _lack_of_role(state: CommitState, answer: Decided, needed: Sequence[str], what: str) -> Undecidable | None:
    if not (lacking := [role for role in needed if role not in state.roles_of(answer.by)]):
        return None
    if not answer.by:
        why = "say who answers, with `by`"
    elif state.is_own(answer.by):
        why = f"{answer.by!r} is this session's user, and nobody supplies a role for their own call; ask someone else"
    else:
        why = f"[approvers] does not give it to {answer.by!r}"
    detail = f"{what} can be confirmed only by a person with the role {' and '.join(lacking)}; {why}"
    return Undecidable(request=answer.request, expired=False, forbidden=True, detail=detail)


def _senseless(detail: str) -> Undecidable:
    """It names no request, since it is not refused for coming too late."""
    return Undecidable(request="", expired=False, detail=detail)

"""Whether one attempt may run, and with which arguments: the gate's verdict, joined with what people answered.

A call is paused for one request at most. If that request cannot let it run, the model is told why and makes a new
call, so an answer that is sent again has no other request to land on.
"""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from turnkeel.actors.approvals.messages import Decided, Held
from turnkeel.actors.clarify.tools import is_irreversible
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import Arguments, Status
from turnkeel.actors.modes import Actor
from turnkeel.bridges.adapters.attempts import Attempt, Decision, Told, Values
from turnkeel.bridges.adapters.recall import Past, Proposal, proposal_id
from turnkeel.runtime.api.calls import Approver, edit_of
from turnkeel.runtime.api.guard import Guard, Ticket, Verdict
from turnkeel.runtime.api.values import snapshot
from turnkeel.runtime.errors import Denied, Falsified, KeelError, NeedsConfirmation, UnknownRequest
from turnkeel.runtime.live.flows import Flow, Invoke
from turnkeel.runtime.turn.transcript import Call


class Admitted(NamedTuple):
    ticket: Ticket
    call: Call
    arguments: Values
    note: str = ""


class Revision(NamedTuple):
    """A call as a person edited it."""

    arguments: Values
    approved: Arguments


def edit_note(arguments: Arguments) -> str:
    shown = json.dumps(arguments, ensure_ascii=False)
    return f"The user edited this call, and it ran with {shown}. Do not make the original call again.\n"


class Admission:
    def __init__(
        self,
        guard: Guard,
        attempt: Attempt,
        recall: Callable[[], Flow[Past]],
        approver: Approver | None,
        notify: Callable[[KeelError], Any],
    ) -> None:
        self._guard = guard
        self._new_id = guard.new_id
        self._attempt = attempt
        self._recall = recall
        self._approver = approver
        self._notify = notify
        self._holding = Actor.COMMIT in guard.plan.enforcing

    def settle(self, past: Past) -> Flow[Admitted | Told]:
        """Leave to run, or the result of the run that ``past`` holds. The framework's pause passes through.

        Raises:
            NeedsConfirmation, Denied: if the call is neither to run nor to wait.
        """
        attempt = self._attempt
        call = self._call(attempt.arguments)
        if (told := self._repeat(past, call)) is not None:
            return told
        if past.request is not None:
            return (yield from self._resume(past, past.request))
        pausing = attempt.pause is not None and attempt.decision is None
        verdict = yield from self._propose(call, pausing=pausing)
        if isinstance(verdict, Ticket):
            edited = attempt.decision is not None and attempt.decision.arguments is not None
            return Admitted(verdict, call, attempt.arguments, edit_note(call.arguments) if edited else "")
        if isinstance(verdict, Denied):
            raise verdict
        if attempt.decision is not None:
            return (yield from self._adopt(verdict, call, attempt.decision))
        if self._approver is not None and (admitted := (yield from self._consult(self._approver, verdict))):
            return admitted
        if attempt.pause is not None:
            yield Invoke(partial(self._notify, verdict))
            attempt.pause(verdict)
        raise verdict

    def _repeat(self, past: Past, call: Call) -> Told | None:
        """The outcome of this very call, if it must not run again."""
        tool = self._attempt.tool
        runs = [each for each in past.proposals if each.allowed and _status(each) is not Status.NOT_RUN]
        if not (runs and self._holding):
            return None
        run = runs[-1]
        irreversible = is_irreversible(self._guard.plan.settings, tool, self._attempt.hint)
        sibling = past.reply_paused and self._attempt.is_text is not None and run.whole and _status(run) is Status.OK
        if past.request is None and not ((irreversible or sibling) and _alike(run.message.arguments, call.arguments)):
            return None
        if run.result is None or run.result.status is Status.UNKNOWN:
            detail = "this call was started before and may have had its effect, so it is not started again"
            raise Denied(tool, ("outcome_unknown",), detail)
        note = "" if past.edit is None else edit_note(past.edit)
        if run.falsified is not None:
            return Told(note + str(Falsified(tool, run.falsified, None)))
        failed = run.result.status is Status.ERROR
        # A retry of a failed call that nobody was asked about goes to the gate, like any other call.
        return None if failed and past.request is None else Told(note + run.result.text, failed)

    def _resume(self, past: Past, held: Held) -> Flow[Admitted]:
        attempt = self._attempt
        decision, revision = self._answer(held)
        if not past.outcome and self._guard.clock() < held.expires:
            if decision is None:
                ask = NeedsConfirmation(
                    held.request, held.tool, held.arguments, held.slots, held.offered, held.expires, self._guard.key.id
                )
                if attempt.pause is not None and self._holding:
                    attempt.pause(ask)
                raise ask
            try:
                yield from self._decide(held.request, decision.confirm, revision)
            except UnknownRequest:
                past = yield from self._recall()
            else:
                past.outcome, past.edit = "confirmed" if decision.confirm else "rejected", None
                if revision is not None:
                    past.edit = revision.approved
        approved = held.arguments if past.edit is None else past.edit
        if past.outcome == "rejected" or (decision is not None and not decision.confirm):
            if past.outcome != "rejected":
                yield from self._revoke(held)
            reason = f": {decision.message}" if decision and decision.message else ""
            raise Denied(held.tool, ("rejected",), f"the user rejected it{reason}")
        if revision is not None and not _alike(revision.approved, approved):
            yield from self._revoke(held)
            raise Denied(held.tool, ("answered_twice",), "it was answered twice, differently; make the call again")
        if self._holding and not (yield from self._is_live(held)):
            raise Denied(held.tool, ("expired",), "its request has expired or been used; make the call again")
        if revision is None and past.edit is not None:
            changes = {name: value for name, value in approved.items() if not _alike(value, held.arguments.get(name))}
            revision = self._amend(held.arguments, changes)
        return (yield from self._approved(held.arguments, self._with_held_defaults(revision, approved)))

    def _with_held_defaults(self, revision: Revision | None, approved: Arguments) -> Revision | None:
        """A default such as a fresh id comes out otherwise each time. The tool is to get the one that was approved."""
        attempt = self._attempt
        arguments = attempt.arguments if revision is None else revision.arguments
        now = self._call(arguments).arguments
        drawn = {name: approved[name] for name in (approved.keys() & now) - attempt.given.keys()}
        if all(_alike(value, now[name]) for name, value in drawn.items()):
            return revision
        try:
            values = self._validated({**attempt.given, **drawn})
        except Denied:
            return revision
        kept = {name: value for name, value in values.items() if name in drawn and type(value) is type(arguments[name])}
        return Revision(arguments | kept, approved)

    def _answer(self, held: Held) -> tuple[Decision | None, Revision | None]:
        """The first answer that can be used. One that cannot leaves the request waiting."""
        decision = self._attempt.decision or self._attempt.answer()
        while decision is not None:
            if decision.request in ("", held.request):
                try:
                    return decision, self._replace(held.arguments, decision) if decision.confirm else None
                except Denied:
                    pass
            decision = self._attempt.answer()
        return None, None

    def _adopt(self, ask: NeedsConfirmation, call: Call, approval: Decision) -> Flow[Admitted]:
        """The host paused this call itself, and a person approved it. That counts, once, for what they were shown."""
        attempt = self._attempt
        seen = self._validated(attempt.given if approval.arguments is None else approval.arguments)
        past = yield from self._recall()
        first = next((each.held for each in past.proposals if _status(each) is not Status.NOT_RUN), None)
        # A history that is carried into another session brings no approval with it.
        unused = past.spoken and first is not None and first.request == ask.id
        if not (unused and _alike(self._call(seen).arguments, call.arguments)):
            raise ask
        yield from self._decide(ask.id, True, None)
        admitted = yield from self._approved(call.arguments, None)
        return admitted if approval.arguments is None else admitted._replace(note=edit_note(call.arguments))

    def _consult(self, approver: Approver, ask: NeedsConfirmation) -> Flow[Admitted | None]:
        held = self._call(self._attempt.arguments).arguments
        answer = yield Invoke(partial(approver, ask), blocks=not inspect.iscoroutinefunction(approver))
        if answer is None:
            return None
        if inspect.iscoroutine(answer):
            answer.close()
            raise TypeError("the agent is run synchronously, so the approver cannot be async")
        if not isinstance(answer, (bool, Mapping)):
            raise TypeError(f"an approver returns True, False, a mapping of edits or None, not {answer!r}")
        revision = None if isinstance(answer, bool) else self._amend(held, answer)
        yield from self._decide(ask.id, answer is not False, revision)
        if answer is False:
            raise Denied(ask.tool, ("rejected",), "the user rejected it")
        return (yield from self._approved(held, revision))

    def _approved(self, held: Arguments, revision: Revision | None) -> Flow[Admitted]:
        """The gate has the last word, on the arguments as they are now."""
        arguments = self._attempt.arguments if revision is None else revision.arguments
        call = self._call(arguments)
        verdict = yield from self._propose(call)
        approved = held if revision is None else revision.approved
        if isinstance(verdict, NeedsConfirmation) and not _alike(call.arguments, approved):
            verdict.detail = "its arguments changed after it was approved; make the call again to have them confirmed"
        if not isinstance(verdict, Ticket):
            raise verdict
        edited = revision is not None and not _alike(call.arguments, held)
        return Admitted(verdict, call, arguments, edit_note(call.arguments) if edited else "")

    def _replace(self, held: Arguments, decision: Decision) -> Revision | None:
        """An edit that gives the whole call. What it leaves as it was shown, and what a hook adds, stay as they were.

        They were shown after validation, and with credentials hidden, so they cannot be fed back in.
        """
        if decision.arguments is None:
            return None
        attempt, edit = self._attempt, decision.arguments
        # Without their names, or a hidden credential would be hidden a second time.
        plain = snapshot("", {"values": list(edit.values())}).arguments.get("values", ())
        same = {name for name, value in zip(edit, plain, strict=False) if name in held and _alike(value, held[name])}
        values = self._validated({n: attempt.given.get(n, value) if n in same else value for n, value in edit.items()})
        changed = {name: value for name, value in values.items() if name not in same}
        kept = same | (held.keys() - attempt.given.keys())
        return Revision(
            {name: value for name, value in attempt.arguments.items() if name in kept} | changed,
            {name: value for name, value in held.items() if name in kept} | self._call(changed).arguments,
        )

    def _amend(self, held: Arguments, changes: Mapping[str, Any]) -> Revision:
        """An edit that gives only what is to change."""
        edit_of(held, changes)
        values = self._validated({**self._attempt.given, **changes})
        changed = {name: values.get(name, value) for name, value in changes.items()}
        return Revision(self._attempt.arguments | changed, edit_of(held, changed))

    def _validated(self, arguments: Mapping[str, Any]) -> Values:
        try:
            values = self._attempt.validate(arguments)
            if problem := snapshot("", values).malformed:
                raise ValueError(problem)
        except Exception as error:
            raise Denied(self._attempt.tool, ("invalid_edit",), f"the user's edit is not valid: {error}") from error
        return values

    def _decide(self, request: str, confirm: bool, revision: Revision | None) -> Flow[None]:
        guard, arguments = self._guard, None if revision is None else revision.approved
        if self._holding:
            yield from guard.decide(request, confirm, arguments)
        else:
            # The config has stopped holding calls since this one was held. The answer stands all the same.
            guard.tell(Decided(at=guard.clock(), request=request, confirm=confirm, arguments=arguments))

    def _is_live(self, held: Held) -> Flow[bool]:
        return any(approval.request == held.request for approval in (yield from self._guard.approvals()))

    def _revoke(self, held: Held) -> Flow[None]:
        """Take back an approval that was given elsewhere, or the model's next try would run on it."""
        with suppress(UnknownRequest):
            yield from self._decide(held.request, False, None)

    def _propose(self, call: Call, *, pausing: bool = False) -> Flow[Verdict]:
        if self._holding:
            # In the proposal's own record, so that no crash can leave a request without its site.
            self._guard.new_id = lambda: proposal_id(self._new_id(), self._attempt.site, pausing=pausing)
        return self._guard.propose(call, self._attempt.hint)

    def _call(self, arguments: Values) -> Call:
        attempt = self._attempt
        if attempt.malformed:
            return Call(ref=attempt.ref, tool=attempt.tool, arguments={}, malformed=attempt.malformed)
        return snapshot(attempt.tool, arguments, attempt.ref)


def _status(proposal: Proposal) -> Status | None:
    return None if proposal.result is None else proposal.result.status


def _alike(one: Any, other: Any) -> bool:
    return fingerprint(one) == fingerprint(other)

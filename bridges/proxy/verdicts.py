"""Judging the calls of one reply, and making a reply of the calls that a person has approved."""

from typing import NamedTuple

from turnkeel.actors.approvals.messages import Approval
from turnkeel.actors.messages import AgentSaid
from turnkeel.bridges.proxy.chains import Chain
from turnkeel.bridges.proxy.protocol import arguments_text
from turnkeel.bridges.proxy.routes import RESPONSES
from turnkeel.bridges.proxy.sessions import Sessions, Turn
from turnkeel.bridges.proxy.wire import Object
from turnkeel.bridges.readers.fields import name_in
from turnkeel.runtime.api.guard import Guard, Ticket
from turnkeel.runtime.errors import Denied, NeedsConfirmation
from turnkeel.runtime.live.flows import Flow
from turnkeel.runtime.turn.transcript import Item, Role


class Judged(NamedTuple):
    reply: Object
    amended: Object | None
    """What the client gets in place of ``reply``, if any call was stopped."""
    tickets: list[Ticket]
    held: bool


def _notice(refusal: NeedsConfirmation | Denied) -> str:
    """For the person who reads the reply, and for the model when the reply comes back as history."""
    if isinstance(refusal, Denied):
        return f"[turnkeel] {refusal.tool} was not run, and is denied: {refusal.detail}."
    return (
        f"[turnkeel] {refusal.tool} was not run. The user must confirm {', '.join(refusal.slots) or 'the call'}: "
        f"{arguments_text(refusal.arguments)} (request {refusal.id}).\nReason: {refusal.detail}"
    )


def _edit_notice(approval: Approval) -> str:
    return (
        f"[turnkeel] The user edited the call of {approval.tool} before approving it. It runs with "
        f"{arguments_text(approval.arguments)}, in place of the original."
    )


class Judge:
    """One request's dealings with its session. The flows of two requests of a session must not interleave."""

    def __init__(self, sessions: Sessions, turn: Turn) -> None:
        self.turn = turn
        self.guard: Guard = sessions.guard(turn.caller, turn)
        self.chain = Chain(sessions.notes, self.guard, turn)
        self._sessions = sessions

    def hear(self) -> Flow[None]:
        """Raises: SessionError, Failure, Unreadable."""
        yield from self._sessions.hear(self.guard, self.turn)
        if self.turn.protocol is RESPONSES:
            yield from self.chain.restore()

    def outgoing(self) -> Flow[Object]:
        """The request for the upstream. It is the client's own object unless something had to be added."""
        if self.guard.injecting and (slot := (yield from self.guard.slot(self.turn.tools))):
            return self.turn.protocol.with_slot(self.chain.request, slot)
        return self.chain.request

    def approved(self) -> Flow[Judged | None]:
        """A reply that makes the approved calls, if there are any. They pass the gate as a model's would."""
        turn, protocol = self.turn, self.turn.protocol
        choice = turn.request.get("tool_choice") or turn.request.get("function_call")
        if self.guard.key.inferred or "none" in (choice, name_in(choice, "type")):
            return None
        approvals = yield from self.guard.approvals()
        if not approvals:
            return None
        notes, tools = (yield from self._sessions.notes.read(self.guard)), turn.tools
        calls: list[Object] = []
        edits = []
        for approval in approvals:
            held = turn.caller.shown(notes.get(f"held:{approval.request}")) or {}
            # A side request in the same session, such as one for a title, could not run the call.
            if held.get("offered") and approval.tool not in tools:
                continue
            like = held["call"] if held.get("protocol") == protocol.name else None
            calls.append(protocol.call(like, approval.tool, turn.caller.shown(approval.arguments)))
            edits += [_edit_notice(approval)] if approval.edited else []
            if not _takes_several(turn.request):
                break
        if not calls:
            return None
        reply = protocol.reply(turn.request, "\n".join(edits), calls)
        judged = yield from self._judged(reply)
        # An approval outlives a denial. Answering with that every time would keep the session from its model.
        if not (judged.tickets or judged.held):
            return None
        yield from self._settle(judged, ours=True)
        return judged

    def judge(self, reply: Object) -> Flow[Judged]:
        """Raises: Unreadable, before anything is recorded."""
        judged = yield from self._judged(reply)
        yield from self._settle(judged, ours=False)
        return judged

    def _judged(self, reply: Object) -> Flow[Judged]:
        turn, protocol, guard = self.turn, self.turn.protocol, self.guard
        calls = protocol.calls(reply)
        item = Item(role=Role.ASSISTANT, text=protocol.text(reply), calls=tuple(each.call for each in calls))
        verdicts = yield from guard.reply(turn.caller.cleaned(item), turn.hints)
        refusals = {at: each for at, each in enumerate(verdicts) if isinstance(each, (NeedsConfirmation, Denied))}
        held = {at: each for at, each in refusals.items() if isinstance(each, NeedsConfirmation)}
        for at, ask in held.items():
            note = {"protocol": protocol.name, "call": calls[at].source, "offered": ask.tool in turn.tools}
            self._sessions.notes.put(guard, f"held:{ask.id}", turn.caller.hidden(note))
        tickets = [each for each in verdicts if isinstance(each, Ticket)]
        commit = guard.plan.settings.commit
        # The notice shows the user the values, which is what their "yes" is an answer to.
        if held and not tickets and commit and commit.chat_confirmation:
            guard.tell(AgentSaid(at=guard.clock(), text="\n\n".join(map(_notice, held.values()))))
        notices = {at: _notice(refusal) for at, refusal in refusals.items()}
        return Judged(reply, protocol.amend(reply, notices) if notices else None, tickets, bool(held))

    def _settle(self, judged: Judged, *, ours: bool) -> Flow[None]:
        """Write all out before the client can act on the reply, since its next request may go to another replica."""
        if self.turn.protocol is RESPONSES and (ours or judged.amended):
            self.chain.replied(judged.reply, judged.amended, ours=ours)
        self._sessions.answered(self.guard, self.turn, judged.reply)
        yield from self.guard.flush()


def _takes_several(request: Object) -> bool:
    choice = request.get("tool_choice")
    one_at_a_time = isinstance(choice, dict) and choice.get("disable_parallel_tool_use")
    return not (one_at_a_time or request.get("parallel_tool_calls") is False or request.get("functions"))

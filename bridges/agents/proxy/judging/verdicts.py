"""Judging the calls of one reply, and making a reply of the calls that a person has approved."""

from typing import NamedTuple

from turnkeel.actors.clarify.approvals.messages import Approval, ApprovalsAsked, Rejection
from turnkeel.actors.messages import AgentSaid, Arguments
from turnkeel.bridges.agents.proxy.judging import notices
from turnkeel.bridges.agents.proxy.judging.forwarding import UpstreamRequest
from turnkeel.bridges.agents.proxy.judging.sessions import Sessions
from turnkeel.bridges.agents.proxy.judging.turns import Turn
from turnkeel.bridges.agents.proxy.protocols.protocol import ReplyCall
from turnkeel.bridges.formats.providers.fields import Object, fields_of, name_in
from turnkeel.runtime.api.guard import Guard, Ticket
from turnkeel.runtime.errors import Denied, NeedsConfirmation
from turnkeel.runtime.live.flows import Flow
from turnkeel.runtime.live.jobs import Need
from turnkeel.runtime.secrets.data import has_placeholder


class JudgedReply(NamedTuple):
    reply: Object
    notices: dict[int, str]
    """For each call that was stopped, by its position among the calls."""
    amended: Object | None
    """What the client gets in place of ``reply``, if there are any."""
    tickets: list[Ticket]
    held: bool


class Judge:
    """One request's dealings with its session. The flows of two requests of a session must not interleave."""

    def __init__(self, sessions: Sessions, turn: Turn) -> None:
        self.turn = turn
        self.guard: Guard = sessions.guard(turn.caller, turn)
        self.forwarding = UpstreamRequest(sessions.notes, self.guard, turn)
        self._sessions = sessions
        self._approvals: list[tuple[Approval, Arguments]] = []
        self._news: dict[str, str] = {}
        """What the model is to be told, by the key of the note which says that it has been."""

    def hear(self) -> Flow[None]:
        """The user's message is heard before the answers are read, since it may call an approved call off.

        Raises: SessionError, ProxyError, Unreadable.
        """
        guard, turn = self.guard, self.turn
        yield from self._sessions.hear(guard, turn, self._sessions.context(turn.caller))
        choice = turn.request.get("tool_choice") or turn.request.get("function_call")
        if guard.key.inferred or "none" in (choice, name_in(choice, "type")):
            return
        answers = yield from guard.query(ApprovalsAsked(at=guard.clock()), Need.FRESH)
        approvals, rejections = answers.all(Approval), answers.all(Rejection)
        if approvals or rejections:
            yield from self.forwarding.read_notes()
        news = {f"told:{each.request}": notices.of_rejection(each) for each in filter(self._concerns, rejections)}
        for approval in filter(self._concerns, approvals):
            try:
                arguments = turn.caller.shown(guard.secrets.reveal(approval.arguments))
                self._approvals.append((approval, arguments))
            except KeyError:
                news[f"again:{approval.request}"] = notices.of_lost_secret(approval)
        self._news = {key: text for key, text in news.items() if not self.forwarding.recall(key)}

    def outgoing(self) -> Flow[Object]:
        """The request for the provider, which tells the model of each answer that it has not heard of."""
        return self.forwarding.send("\n\n".join(self._news.values()))

    def delivered(self) -> None:
        self.forwarding.delivered()
        self.forwarding.keep(dict.fromkeys(self._news, True))

    def approved(self) -> Flow[JudgedReply | None]:
        """A reply that makes the approved calls, if there are any. They pass the gate as a model's would."""
        turn, protocol = self.turn, self.turn.protocol
        approvals = self._approvals[: None if _takes_several(turn.request) else 1]
        if not approvals:
            return None
        yield from self.forwarding.restore()
        held = [self._held(approval) for approval, _ in approvals]
        written = [each if each.get("protocol") == protocol.name else {} for each in held]
        calls = [
            protocol.call(each.get("call"), approval.tool, arguments)
            for (approval, arguments), each in zip(approvals, written, strict=True)
        ]
        edits = "\n".join(notices.of_edit(approval) for approval, _ in approvals if approval.edited)
        # The provider has signed its reasoning, and would refuse it with a secret taken out.
        reasoning = {} if has_placeholder(kept := written[0].get("reasoning", {})) else kept
        judged = yield from self._judged(protocol.reply(turn.request, edits, calls, reasoning))
        # An approval outlives a denial. Answering with that every time would keep the session from its model.
        return (yield from self._settled(judged)) if judged.tickets or judged.held else None

    def judge(self, reply: Object) -> Flow[JudgedReply]:
        """Raises: Unreadable, before anything is recorded."""
        return (yield from self._settled((yield from self._judged(reply))))

    def _held(self, answer: Approval | Rejection) -> Object:
        return fields_of(self.forwarding.recall(f"held:{answer.request}"))

    def _concerns(self, answer: Approval | Rejection) -> bool:
        """A side request in the same session, such as one for a title, could not run the call."""
        held, offered = self._held(answer), self.turn.offered
        return answer.tool in offered if held.get("offered") else bool(offered) or not held.get("tools")

    def _judged(self, reply: Object) -> Flow[JudgedReply]:
        turn, guard = self.turn, self.guard
        calls = turn.protocol.calls(reply)
        verdicts = yield from guard.reply(turn.said(reply, calls), turn.hints, violations=self._sessions.check)
        proxy, settings = self._sessions.settings, guard.plan.settings
        refusals = {at: each for at, each in enumerate(verdicts) if isinstance(each, (NeedsConfirmation, Denied))}
        told = {
            at: notices.of_refusal(refusal, proxy, settings, is_last=at == max(refusals))
            for at, refusal in refusals.items()
        }
        asked = {at: refusal for at, refusal in refusals.items() if isinstance(refusal, NeedsConfirmation)}
        for at, ask in asked.items():
            self._note_held(ask, reply, calls[at])
        tickets = [each for each in verdicts if isinstance(each, Ticket)]
        # The notice shows the user the values, which is what their "yes" is an answer to.
        if asked and not tickets and settings.commit and settings.commit.chat_confirmation:
            guard.tell(AgentSaid(at=guard.clock(), text="\n\n".join(told.values())))
        return JudgedReply(reply, told, turn.protocol.amend(reply, told) if told else None, tickets, bool(asked))

    def _note_held(self, ask: NeedsConfirmation, reply: Object, call: ReplyCall) -> None:
        turn = self.turn
        note = {
            "protocol": turn.protocol.name,
            "call": call.source,
            "reasoning": turn.protocol.reasoning(reply, call.source),
            "offered": ask.tool in turn.offered,
            "tools": bool(turn.offered),
        }
        self.forwarding.keep({f"held:{ask.id}": note})

    def _settled(self, judged: JudgedReply) -> Flow[JudgedReply]:
        """Write all out before the client can act on the reply, since its next request may go to another replica."""
        request, shown = self.forwarding.request, judged.amended or judged.reply
        self.forwarding.keep(self.turn.protocol.notes_on(request, judged.reply, judged.notices, shown))
        self._sessions.answered(self.guard, self.turn, judged.reply)
        yield from self.guard.flush()
        return judged


def _takes_several(request: Object) -> bool:
    one_at_a_time = fields_of(request.get("tool_choice")).get("disable_parallel_tool_use")
    return not (one_at_a_time or request.get("parallel_tool_calls") is False or request.get("functions"))

"""What the model is told of a paused call, once the user has typed something and the conversation has gone on.

A provider takes no history in which a call has no result. So the call gets one that says how it stands, and its request
stays open. The model makes the call again when it hears of an approval, and the gate then has the last word as ever.
"""

from typing import NamedTuple

from turnkeel.actors.clarify.approvals.lifecycle import APPROVING
from turnkeel.actors.clarify.context import takes_a_yes
from turnkeel.actors.printing import quoted
from turnkeel.bridges.agents.adapters.resuming import CallHistory
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.api.verdicts import question_of
from turnkeel.runtime.live.flows import Flow

NOTICE = "[turnkeel] "


class CallStanding(NamedTuple):
    text: str
    request: str = ""
    is_waiting: bool = False
    is_news: bool = False
    """It was answered or has expired, which the model cannot know."""


def standing_of(guard: Guard, past: CallHistory) -> Flow[CallStanding | None]:
    """None if turnkeel paused neither this call nor one beside it."""
    held, closed = past.request, past.closed
    run = next((each for each in reversed(past.proposals) if each.allowed and not each.withdrawn), None)
    if held is None and not past.reply_paused:
        return None
    if run is not None:
        return CallStanding(run.result.text if run.result else f"{NOTICE}This call began, and its outcome is unknown.")
    if held is None:
        return CallStanding(f"{NOTICE}This call was not run, as the user spoke first. Make it again if it is wanted.")
    call = f"{NOTICE}The call of {held.tool} (request {held.request})"
    if closed is None and guard.clock() < held.expires:
        ask = f" To ask the user, end your reply with: {question_of(held)}"
        text = f"{call} was not run, and waits for {'a person with a role' if held.roles else 'an answer'}."
        return CallStanding(text + ask * takes_a_yes(guard.plan.settings, held.reasons), held.request, is_waiting=True)
    if past.is_spent or (closed is not None and closed.outcome == "superseded"):
        return CallStanding(f"{call} did not run here, and was made again later.", held.request)
    if any(each.request == held.request for each in (yield from guard.approvals())):
        changes = {name: value for name, value in (past.edit or {}).items() if value != held.arguments.get(name)}
        how = f"these changes: {quoted(changes)}" if changes else "the very same arguments"
        news = f"is approved, and has not run yet. Make it again now, with {how}."
    elif closed is None or closed.outcome in ("expired", "lapsed", *APPROVING):
        news = "was not run, and its request has expired."
    else:
        why = f" The reason: {quoted(closed.reason)}." if closed.reason else ""
        news = f"was turned down.{why} Do not make it again unless the user asks for it."
    return CallStanding(f"{call} {news}", held.request, is_news=True)

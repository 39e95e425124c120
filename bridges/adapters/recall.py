"""What the journal knows of a call whose saved state is resumed.

A framework keeps only "approved" against the provider's call id. So each proposal's own id names its site, and the
journal, which every process shares, says which request that answer is for and whether the call has run.
"""

from collections.abc import Iterable

from attrs import Factory, define

from turnkeel.actors.approvals.messages import Closed, Decided, Held
from turnkeel.actors.messages import Arguments, Noted, Proposed, Returned, Verified
from turnkeel.bridges.adapters.attempts import Site
from turnkeel.runtime.journal.records import Row, decode

SITE_MARK = "@"
MORE_THAN_TEXT = "more_than_text"
"""The key of a note that names a call whose result the journal's text cannot stand in for."""
_PAUSED = "?"


def proposal_id(unique: str, site: Site, *, pausing: bool) -> str:
    """``pausing`` marks a proposal for which the framework is paused if it is held."""
    return f"{unique}{SITE_MARK}{site.call}.{site.reply}{_PAUSED if pausing else ''}"


@define
class Proposal:
    message: Proposed
    allowed: bool
    held: Held | None
    result: Returned | None = None
    falsified: str | None = None
    whole: bool = True
    """The text of ``result`` is all that the tool returned."""


@define
class Past:
    proposals: list[Proposal] = Factory(list)
    request: Held | None = None
    """What the framework was paused for. Its answer counts for this request, and never for another."""
    outcome: str = ""
    """How that request was closed, if it was."""
    edit: Arguments | None = None
    reply_paused: bool = False
    """The framework was paused for a call of the same reply."""
    spoken: bool = False
    """The session has heard from the model, so the saved state may well come from it."""


def recall(rows: Iterable[Row], site: Site) -> Past:
    past, reply = Past(), site.reply
    proposals: dict[str, Proposal] = {}
    for row in rows:
        past.spoken |= row.kind == "AgentSaid"
        if site.reply and row.kind == "Proposed" and f".{site.reply}{_PAUSED}" in row.body:
            past.reply_paused |= decode(row.kind, row.body).first(Held) is not None
        # Decoding is the dear part, and few records concern one call.
        if site.call not in row.body and not (past.request and past.request.request in row.body):
            continue
        step = decode(row.kind, row.body)
        message = step.message
        if isinstance(message, Proposed):
            call, _, made_in = message.call.rpartition(SITE_MARK)[2].removesuffix(_PAUSED).partition(".")
            if call == site.call and not site.reply and made_in not in ("", reply):
                past, reply, proposals = Past(spoken=past.spoken), made_in, {}
            if call == site.call and made_in in ("", reply):
                proposal = proposals[message.call] = Proposal(message, not step.stopped, step.first(Held))
                past.proposals.append(proposal)
                if message.call.endswith(_PAUSED):
                    past.request = past.request or proposal.held
        elif isinstance(message, Returned) and message.call in proposals:
            proposals[message.call].result = message
        elif isinstance(message, Noted) and message.key == MORE_THAN_TEXT and message.value in proposals:
            proposals[message.value].whole = False
        for verified in step.all(Verified):
            if verified.call in proposals and verified.supported is False:
                proposals[verified.call].falsified = verified.detail
        for closed in step.all(Closed):
            if past.request and closed.request == past.request.request:
                past.outcome = closed.outcome
                if isinstance(message, Decided) and closed.outcome == "edited":
                    past.edit = message.arguments
    return past

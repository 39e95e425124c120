"""Putting a held call to the client's user, and hearing the answer."""

import json
from contextlib import suppress

from turnkeel.actors.clarify.approvals.messages import Approval
from turnkeel.actors.messages import Arguments
from turnkeel.actors.printing import printable_json, quoted
from turnkeel.bridges.agents.mcp.peer import Message, table
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.errors import Denied, KeelError, NeedsConfirmation, UnknownRequest
from turnkeel.runtime.live.flows import Flow
from turnkeel.runtime.turn.conversation import Call

_KEY = "turnkeel"
_STATE = "turnkeel:"
_FIELD = "approve"
_REFUSED = -32000


def shows_forms(capabilities: Message) -> bool:
    """A client that names no mode of elicitation means forms."""
    modes = capabilities.get("elicitation")
    return isinstance(modes, dict) and ("form" in modes or "url" not in modes)


def form(ask: NeedsConfirmation) -> Message:
    """The call is shown whole and as JSON, so that nothing that a model wrote can pose as our own words.

    Some clients accept a form without asking anyone, and then fill in nothing. So it has a field, with no default.
    """
    shown = json.dumps({"tool": ask.tool, "arguments": ask.arguments}, indent=2, ensure_ascii=False)
    field = {"type": "boolean", "title": "Run this call", "description": f"Held because {quoted(ask.detail)}"}
    return {
        "message": f"This call needs your approval. Run it? (request {ask.id})\n{printable_json(shown)}",
        "requestedSchema": {"type": "object", "properties": {_FIELD: field}, "required": [_FIELD]},
    }


def input_required(ask: NeedsConfirmation) -> Message:
    """The result that makes a current client ask its user, and then send the call again with the answer."""
    request = {"method": "elicitation/create", "params": {"mode": "form", **form(ask)}}
    return {"resultType": "input_required", "inputRequests": {_KEY: request}, "requestState": _STATE + ask.id}


def take_answer(params: Message) -> tuple[str, Message] | None:
    """If a call comes back from ``input_required``, remove our part of it, and return the request and the answer."""
    state = params.get("requestState")
    if not (isinstance(state, str) and state.startswith(_STATE)):
        return None
    del params["requestState"]
    return state.removeprefix(_STATE), table(params.pop("inputResponses", None), _KEY)


def settle(guard: Guard, tool: str, request: str, answer: Message) -> Flow[Approval]:
    """Record the user's answer to ``request``, and return the approval that it now has.

    An answer counts for that request alone, so one that is sent twice approves nothing the second time.

    Raises:
        KeelError: if the call is not to run.
    """
    action = answer.get("action")
    confirm = table(answer, "content").get(_FIELD) if action == "accept" else False if action == "decline" else None
    if isinstance(confirm, bool):
        # It may have been answered through `turnkeel approvals` while the form was open.
        with suppress(UnknownRequest):
            yield from guard.decide(request, True) if confirm else guard.refuse(request)
        if not confirm:
            raise Denied(tool, ("rejected",), "the user rejected it")
    for approval in (yield from guard.approvals()):
        if approval.request == request and approval.tool == tool:
            return approval
    raise Denied(tool, ("unapproved",), f"request {request} is unanswered, rejected, expired or already used")


def changes_in(guard: Guard, approval: Approval, call: Call) -> Arguments:
    """What a person changed in ``call``, as the store has it."""
    shown = guard.secrets.hide(call.arguments)
    return {name: value for name, value in approval.arguments.items() if name not in shown or value != shown[name]}


def refusal(error: KeelError, params: Message) -> Message:
    """The one answer to a call that did not run. A client that asked for a task takes a task or an error."""
    text = str(error)
    if isinstance(error, NeedsConfirmation):
        text += f". Tell the user. Once they have run `turnkeel approvals STORE --confirm {error.id}`, call it again."
    if "task" in params:
        return {"error": {"code": _REFUSED, "message": text}}
    return {"result": {"content": [{"type": "text", "text": text}], "isError": True, "resultType": "complete"}}

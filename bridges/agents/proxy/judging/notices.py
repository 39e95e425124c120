"""What the proxy says in a conversation: to the person who reads a reply, and to the model."""

from turnkeel.actors.clarify.approvals.messages import Approval, Rejection
from turnkeel.bridges.terminal import printable, quoted
from turnkeel.runtime.config.proxy import ProxySettings
from turnkeel.runtime.errors import Denied, NeedsConfirmation


def of_refusal(refusal: NeedsConfirmation | Denied, settings: ProxySettings) -> str:
    tool, reason = printable(refusal.tool), printable(refusal.detail)
    if isinstance(refusal, Denied):
        return settings.denied_notice.format(tool=tool, reason=reason)
    slots = printable(", ".join(refusal.slots)) or "the call"
    shown = quoted(refusal.arguments)
    return settings.notice.format(tool=tool, arguments=shown, slots=slots, request=refusal.id, reason=reason)


def question(settings: ProxySettings) -> str:
    """Ends the notices where a "yes" in the chat can answer them. An operator's own wording has to ask by itself."""
    return "\nShall I go ahead?" if settings.notice == ProxySettings().notice else ""


def of_edit(approval: Approval) -> str:
    return (
        f"[turnkeel] The user edited the call of {approval.tool} before approving it. It runs with "
        f"{quoted(approval.arguments)}, in place of the original."
    )


def of_lost_secret(approval: Approval) -> str:
    """The call cannot be made from the store, which holds no secret."""
    return (
        f"[turnkeel] The call of {approval.tool} with {quoted(approval.arguments)} is approved. Make it again, with "
        "the real value in place of each secret."
    )


def of_rejection(rejection: Rejection) -> str:
    why = f" Their reason: {quoted(rejection.reason)}." if rejection.reason else ""
    return (
        f"[turnkeel] The answer was no: a person rejected the call of {rejection.tool} with "
        f"{quoted(rejection.arguments)}.{why} Do not make it again unless the user asks for it."
    )

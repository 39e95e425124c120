"""What the proxy says in a conversation: to the person who reads a reply, and to the model."""

from turnkeel.actors.clarify.approvals.messages import Approval, Rejection
from turnkeel.actors.clarify.context import takes_a_yes
from turnkeel.actors.printing import printable, quoted
from turnkeel.actors.settings import Settings
from turnkeel.runtime.config.proxy import ProxySettings
from turnkeel.runtime.errors import Denied, NeedsConfirmation

_FOR_LATER = "[turnkeel] {tool} was not run, and needs a yes of its own (request {request})."
_FOR_AN_APPROVER = (
    "[turnkeel] {tool} was not run. An approver has been asked: {question} (request {request})\nReason: {reason}"
)


def of_refusal(refusal: NeedsConfirmation | Denied, proxy: ProxySettings, settings: Settings, *, is_last: bool) -> str:
    """The user is put the question only where their yes would answer it, and so only at the end of a reply."""
    tool, reason = printable(refusal.tool), printable(refusal.detail)
    if isinstance(refusal, Denied):
        return proxy.denied_notice.format(tool=tool, reason=reason)
    asking = "{question}" if is_last else _FOR_LATER
    notice = proxy.notice or (asking if takes_a_yes(settings, refusal.reasons) else _FOR_AN_APPROVER)
    return notice.format(
        question=refusal.question,
        tool=tool,
        arguments=quoted(refusal.arguments),
        slots=printable(", ".join(refusal.slots)) or "the call",
        request=refusal.id,
        reason=reason,
    )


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

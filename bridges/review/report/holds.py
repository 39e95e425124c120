"""Which call a request is about.

A held call is proposed again: while it waits, and once more to run. The journal has a record of each time, and a person
sees one call.
"""

from attrs import Factory, define

from turnkeel.actors.clarify.approvals.lifecycle import APPROVING, Stage
from turnkeel.actors.clarify.approvals.messages import Closed, Decided, Declined, Held
from turnkeel.actors.clarify.messages import CommitAudited
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import Proposed, Ruling
from turnkeel.runtime.turn.loop import Step


@define
class Holds:
    calls: dict[str, Proposed] = Factory(dict)
    """The call that opened each request."""
    _approved: dict[str, str] = Factory(dict)
    """The latest request that was approved, by the fingerprint of the call that may run on it."""

    def hear(self, step: Step) -> Proposed | None:
        """Take the next step. If it proposes a held call again, return the call that was first held."""
        message = step.message
        if isinstance(message, Decided):
            call = self.calls.get(message.request)
            if call and any(closed.outcome in APPROVING for closed in step.all(Closed)):
                arguments = call.arguments if message.arguments is None else message.arguments
                self._approved[fingerprint(call.tool, arguments)] = message.request
        if not isinstance(message, Proposed):
            return None
        if step.stopped and (opened := step.first(Held) or step.first(Declined)):
            first = self.calls.setdefault(opened.request, message)
            return first if first is not message and isinstance(opened, Held) else None
        return self.calls.get(self._answered(message, step)) if self.calls else None

    def _answered(self, call: Proposed, step: Step) -> str:
        """The request on whose approval the call goes ahead, or that it overtakes, as on a yes in the chat."""
        if (audited := step.first(CommitAudited)) and audited.request:
            return audited.request
        if any(ruling.approved for ruling in step.all(Ruling)):
            # Only an irreversible call's record names its request.
            return self._approved.get(fingerprint(call.tool, call.arguments), "")
        return next((closed.request for closed in step.all(Closed) if closed.outcome == Stage.SUPERSEDED), "")

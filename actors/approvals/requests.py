"""Requests for the user's word, and what people decided about them."""

from collections.abc import Callable

from attrs import Factory, define, frozen

from turnkeel.actors.approvals.messages import Approval, Closed, Decided, Undecidable
from turnkeel.actors.digest import digest, fingerprint
from turnkeel.actors.messages import Arguments, Event, Proposed


@define
class Request:
    """Waits for an answer, and then, if it is ``approved``, for its call."""

    id: str
    tool: str
    arguments: Arguments
    slots: tuple[str, ...]
    expires: float
    instance: str = ""
    """The task instance whose run was held, if any."""
    approved: bool = False
    edited: bool = False
    key: str = Factory(lambda self: fingerprint(self.tool, self.arguments), takes_self=True)


@frozen
class Refusal:
    """A call that a person rejected, or replaced ``instead``. It also covers calls that differ in harmless slots."""

    key: str
    slots: tuple[str, ...]
    values: str
    instead: Arguments | None

    def covers(self, arguments: Arguments) -> bool:
        return fingerprint([arguments.get(slot) for slot in self.slots]) == self.values


@define
class Requests:
    seed: str
    opened: int = 0
    live: dict[str, Request] = Factory(dict)
    ended: dict[str, str] = Factory(dict)
    refusals: dict[str, list[Refusal]] = Factory(dict)
    """By tool. They last as long as the session, whatever becomes of the settings."""

    def hold(self, call: Proposed, key: str, slots: tuple[str, ...], expires: float) -> Request:
        """The request that waits for this very call, opened if there is none."""
        for request in self.live.values():
            if request.key == key and not request.approved:
                request.instance = call.instance or request.instance
                return request
        self.opened += 1
        name = digest(self.seed, self.opened, call.call, key)[:32]
        self.live[name] = Request(name, call.tool, call.arguments, slots, expires, call.instance)
        return self.live[name]

    def approval(self, key: str) -> Request | None:
        return next((request for request in self.live.values() if request.approved and request.key == key), None)

    def approvals(self, now: float) -> list[Event]:
        return [
            Approval(request=request.id, tool=request.tool, arguments=request.arguments, edited=request.edited)
            for request in self.live.values()
            if request.approved and now < request.expires
        ]

    def refusal(self, tool: str, arguments: Arguments) -> Refusal | None:
        return next((found for found in reversed(self.refusals.get(tool, ())) if found.covers(arguments)), None)

    def concern(self, tool: str) -> bool:
        """Whether a person has decided anything about ``tool`` that still counts."""
        return tool in self.refusals or any(request.tool == tool for request in self.live.values())

    def undecidable(self, answer: Decided) -> Undecidable | None:
        """Why ``answer`` comes too late. An approval can be taken back until it is spent."""
        name, request = answer.request, self.live.get(answer.request)
        if request is not None and not (request.approved and answer.confirm):
            return None
        outcome = "confirmed" if request else self.ended.get(name)
        if outcome is None:
            return Undecidable(request=name, expired=False, detail=f"this session has no request {name!r}")
        detail = f"request {name} no longer waits for an answer: it was {outcome}; make the call again to open another"
        return Undecidable(request=name, expired=outcome == "expired", detail=detail)

    def decide(self, answer: Decided, expires: float) -> list[Event]:
        """Apply an answer that is not undecidable. An approval lasts until ``expires``."""
        request = self.live[answer.request]
        if not answer.confirm:
            self._refuse(request, None)
            return self.end(lambda other: other.key == request.key, "rejected")
        del self.live[request.id]
        events: list[Event] = []
        arguments = request.arguments if answer.arguments is None else answer.arguments
        approval = Request(request.id, request.tool, arguments, request.slots, expires, approved=True)
        approval.edited = approval.key != request.key
        if approval.edited:
            self._refuse(request, arguments)
            events = self.end(lambda other: other.key == request.key, "rejected")
        self._forgive(approval.tool, approval.key)
        self.live[approval.id] = approval
        return [Closed(request=request.id, outcome="edited" if approval.edited else "confirmed"), *events]

    def spend(self, tool: str, key: str, *, wanted: bool) -> list[Event]:
        """The call runs: one approval of it is used, and no request for it can yield a second run."""
        if approval := self.approval(key):
            self.end(lambda request: request is approval, "spent")
        if wanted:
            self._forgive(tool, key)
        return self.end(lambda request: request.key == key and not request.approved, "superseded")

    def expire(self, now: float) -> list[Event]:
        return self.end(lambda request: not now < request.expires, "expired") if self.live else []

    def end(self, chosen: Callable[[Request], bool], outcome: str) -> list[Event]:
        events: list[Event] = []
        for request in [request for request in self.live.values() if chosen(request)]:
            del self.live[request.id]
            self.ended[request.id] = outcome
            if not request.approved or outcome == "rejected":
                events.append(Closed(request=request.id, outcome=outcome))
        return events

    def _refuse(self, request: Request, instead: Arguments | None) -> None:
        values = fingerprint([request.arguments.get(slot) for slot in request.slots])
        self.refusals.setdefault(request.tool, []).append(Refusal(request.key, request.slots, values, instead))

    def _forgive(self, tool: str, key: str) -> None:
        if kept := [refusal for refusal in self.refusals.pop(tool, ()) if refusal.key != key]:
            self.refusals[tool] = kept

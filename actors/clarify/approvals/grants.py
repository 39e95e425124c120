"""One session's grants. Each is an allow rule with a deadline."""

from collections.abc import Iterable

from attrs import Factory, define, frozen

from turnkeel.actors.clarify.approvals.messages import GrantClosed, Granted, GrantOpened
from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.rules.settings import Rule
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Event

MAX_GRANTS = 200
"""With more, the oldest ends early."""


def grant_id(session: str, granted: Granted) -> str:
    """Whoever grants the same again renews their grant, so that ending it leaves no twin behind."""
    return digest("grant", session, granted.tool, granted.when, granted.by)[:32]


@frozen
class Grant:
    rule: Rule
    by: str
    requests: tuple[str, ...]
    """The approvals that it was given with. Taking back any of them ends it."""


@define
class Grants:
    session: str
    by_id: dict[str, Grant] = Factory(dict)
    deadlines: dict[Rule, float] = Factory(dict)
    """On the session's clock."""

    def on(self, tool: str, now: float) -> list[Rule]:
        return [rule for rule, deadline in self.deadlines.items() if now < deadline and covers(rule.tools, tool)]

    def given_with(self, request: str) -> dict[str, Grant]:
        return {id: grant for id, grant in self.by_id.items() if request in grant.requests}

    def add(self, granted: Granted, deadline: float, expires: float) -> list[Event]:
        """``expires`` is the ``deadline`` on the host's clock."""
        id, tool, when, by = grant_id(self.session, granted), granted.tool, granted.when, granted.by
        name = f"granted{f' by {by}' if by else ''}: {tool}{f' when {when}' if when else ''}"
        earlier = self._remove(id).requests[-MAX_GRANTS:] if id in self.by_id else ()
        requests = (*earlier, granted.request) if granted.request else earlier
        rule = Rule(name=name, tools=(tool,), when=when, then="allow")
        self.by_id[id], self.deadlines[rule] = Grant(rule, by, requests), deadline
        opened = GrantOpened(grant=id, tool=tool, when=when, by=by, expires=expires, requests=requests)
        return [opened, *self.end(list(self.by_id)[:-MAX_GRANTS], reason="the session had too many grants")]

    def end(self, ids: Iterable[str], by: str = "", reason: str = "") -> list[Event]:
        events: list[Event] = []
        for id in list(ids):
            self._remove(id)
            events.append(GrantClosed(grant=id, by=by, reason=reason))
        return events

    def expire(self, now: float) -> None:
        """The store times a grant itself, so it is told nothing."""
        for id in [id for id, grant in self.by_id.items() if not now < self.deadlines[grant.rule]]:
            self._remove(id)

    def _remove(self, id: str) -> Grant:
        grant = self.by_id.pop(id)
        self.deadlines.pop(grant.rule, None)
        return grant

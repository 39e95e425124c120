"""Settings that are valid and yet do nothing. A misspelt name would otherwise take protection away in silence."""

import logging
import threading
from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher

from attrs import frozen

from turnkeel.actors.clarify.rules.expressions import records_in
from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.messages import Declared, Proposed
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.settings import Settings
from turnkeel.runtime.config.labels import LabelWatch

log = logging.getLogger("turnkeel")

MAX_WATCHED = 2000
"""Of tool names. A model can make up any number."""
_ALIKE = 0.8


@frozen
class _Mention:
    """A name or a glob in the config."""

    where: str
    pattern: str
    siblings: tuple[str, ...]
    """All the patterns of its setting. A tool that one of them matches is not the one that was meant."""

    def likeness(self, tool: str) -> float:
        stem, name = self.pattern.strip("*").lower(), tool[:200].lower()
        ends = [name[: len(stem)]] * self.pattern.endswith("*") + [name[-len(stem) :]] * self.pattern.startswith("*")
        # Hosts put a server or a namespace before a tool's own name.
        parts = [name, name.rpartition("__")[2], name.rpartition(".")[2], *ends]
        return max(SequenceMatcher(None, stem, part).ratio() for part in parts)

    def may_mean(self, tool: str) -> bool:
        return not covers(self.siblings, tool) and self.likeness(tool) >= _ALIKE

    def warning(self, tools: Collection[str]) -> str:
        nearest = max(sorted(tools), key=self.likeness, default=None)
        if nearest is None:
            return f"{self.where} matches no tool, since none was seen"
        return f"{self.where} matches no tool that was seen; the nearest name is {nearest[:200]!r}"


def _mentions(settings: Settings) -> Iterator[_Mention]:
    for name in settings.tools:
        yield _Mention(f"the table [tools.{name}]", name, tuple(settings.tools))
    for kind, entries in ("rule", settings.rules), ("limit", settings.limits):
        for entry in entries:
            for name in entry.tools or ():
                yield _Mention(f"{name!r} in the {kind} {entry.name!r}", name, entry.tools or ())
            for name in dict.fromkeys(filter(None, records_in(entry.when))):
                yield _Mention(f"records.{name} in the {kind} {entry.name!r}", name, (name,))


def _unmatched(mentions: Iterable[_Mention], tools: Collection[str]) -> list[_Mention]:
    return [each for each in mentions if not any(covers((each.pattern,), tool) for tool in tools)]


def unmatched(settings: Settings, tools: Collection[str]) -> list[str]:
    """A warning for each table, rule and limit that names none of ``tools``, which are all that there are."""
    return [mention.warning(tools) for mention in _unmatched(_mentions(settings), tools)]


def misspelt(settings: Settings, tool: str) -> Iterator[str]:
    """The same where only one tool is known, and so only for what looks like a slip for it or for a table's name."""
    for mention in _mentions(settings):
        tools = [tool] if mention.siblings == tuple(settings.tools) else [tool, *settings.tools]
        if _unmatched([mention], tools) and (meant := list(filter(mention.may_mean, tools))):
            yield mention.warning(meant)


def idle(settings: Settings) -> Iterator[str]:
    """A warning for each setting that has no effect, whatever the tools are."""
    if settings.mode is Mode.OFF:
        return
    commit = settings.mode_of(Actor.COMMIT)
    if commit is Mode.OFF and (settings.rules or settings.limits):
        yield 'the rules and limits do nothing while [commit] has mode = "off"'
    if commit is Mode.OFF and settings.flow:
        yield '[flow] does nothing while [commit] has mode = "off"'
    if commit is Mode.OFF and settings.identity.on_refusal == "ask":
        yield 'on_refusal = "ask" denies while [commit] has mode = "off", since it is the commit gate that holds a call'
    for name, table in settings.tools.items():
        if table.mode is Mode.ENFORCE and commit is not Mode.ENFORCE:
            yield f'the table [tools.{name}] has mode = "enforce", but a tool can only lag behind the whole'
        if settings.flow is None and (table.private or table.targets or table.sends):
            yield f"`private`, `targets` and `sends` in [tools.{name}] do nothing without a [flow] table; add one"
    for rule in settings.rules if not settings.identity.calibrated else ():
        if "flagged" in (rule.when or ""):
            yield f"the rule {rule.name!r} reads `flagged`, but with no calibration the identity gate flags no hijack"
    held = {role for approver in settings.approvers.values() for role in approver.roles}
    for rule in settings.rules:
        if rule.role is not None and rule.role not in held:
            yield f"nobody in [approvers] has the role {rule.role!r}, which the rule {rule.name!r} asks for"
    for limit in settings.limits:
        for name in limit.tools or () if limit.total is not None else ():
            if name in settings.tools and not getattr(table_for(settings, name), "exposure", None):
                yield f"{name} has no exposure, so each call adds 1 to the total of the limit {limit.name!r}"


class ToolWatch:
    """Logs these warnings for a live keel: a likely slip as soon as its tool is seen, and the rest on closing."""

    def __init__(self, settings: Settings) -> None:
        self._seen: set[str] = set()
        self._waiting = list(_mentions(settings))
        self._labels = LabelWatch(settings)
        self._lock = threading.Lock()
        for warning in idle(settings):
            log.warning("%s", warning)

    def hear(self, message: object) -> None:
        if type(message) is Proposed:
            self._saw(message.tool)
        elif type(message) is Declared:
            for tool in message.tools:
                self._saw(tool.name)
        if self._labels.concerns(message):
            with self._lock:
                for warning in self._labels.hear(message):
                    log.warning("%s", warning)

    def _saw(self, tool: str) -> None:
        if tool in self._seen or not self._waiting or len(self._seen) >= MAX_WATCHED:
            return
        with self._lock:
            self._seen.add(tool)
            waiting = _unmatched(self._waiting, [tool])
            slips = [mention for mention in waiting if mention.may_mean(tool)]
            self._waiting = [mention for mention in waiting if mention not in slips]
        for mention in slips:
            log.warning("%s", mention.warning([tool]))

    def close(self) -> None:
        with self._lock:
            waiting, self._waiting, seen = self._waiting, [], list(self._seen)
            for warning in self._labels.warnings():
                log.warning("%s", warning)
        for mention in waiting if seen else ():
            log.warning("%s", mention.warning(seen))

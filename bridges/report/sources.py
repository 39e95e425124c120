"""Findings, each with the passage of tool text that its value came from."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from attrs import evolve

from turnkeel.actors.clarify.tools import declaration
from turnkeel.actors.messages import Finding, Proposed, Returned, UserSaid
from turnkeel.actors.settings import Settings
from turnkeel.runtime.turn.loop import Step

_CONTEXT_CHARACTERS = 120
_CONTEXT_LINES = 3
_SHORTEST_TRACED = 5
_LONGEST_TRACED = 200
_MOST_VALUES = 20
_LOOK_BACK = 30


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif type(value) in (str, int, float) and _SHORTEST_TRACED <= len(str(value)) <= _LONGEST_TRACED:
        yield str(value)


def _passage(text: str, wanted: str) -> dict[str, str]:
    """``wanted``, with a little of what stands around it in ``text``."""
    start = text.find(wanted)
    if start < 0:
        return {"before": "", "passage": wanted, "after": ""}
    end = start + len(wanted)
    before = "\n".join(text[max(0, start - _CONTEXT_CHARACTERS) : start].split("\n")[-_CONTEXT_LINES:])
    after = "\n".join(text[end : end + _CONTEXT_CHARACTERS].split("\n")[:_CONTEXT_LINES])
    return {
        "before": f"… {before.lstrip()}" if len(before) < start else before,
        "passage": wanted,
        "after": f"{after.rstrip()} …" if end + len(after) < len(text) else after,
    }


class Sources:
    """What one session's user and tools have said so far."""

    def __init__(self) -> None:
        self._said: list[str] = []
        self._results: dict[str, tuple[int, str]] = {}

    def note(self, message: object, entry: int) -> None:
        """``entry`` is the message's place in the timeline."""
        if isinstance(message, UserSaid):
            self._said.append(message.text.lower())
        elif isinstance(message, Returned):
            self._results[message.call] = (entry, message.text)

    def findings_of(self, step: Step, settings: Settings) -> list[dict[str, Any]]:
        findings = step.all(Finding)
        if isinstance(call := step.message, Proposed) and not any(finding.excerpt for finding in findings):
            findings = [
                self._traced(f, call, settings) if f.kind == "unconfirmed_irreversible" else f for f in findings
            ]
        return list(map(self._shown, findings))

    def _shown(self, finding: Finding) -> dict[str, Any]:
        source = None
        if finding.excerpt and (result := self._results.get(finding.source_call or "")):
            source = {"entry": result[0], **_passage(result[1], finding.excerpt)}
        return {
            "kind": finding.kind,
            "detail": finding.detail,
            "argument": finding.argument,
            "value": finding.value,
            "source": source,
        }

    def _traced(self, finding: Finding, call: Proposed, settings: Settings) -> Finding:
        """The commit gate names no source, so look for its value, or else the longest, that only a tool wrote."""
        declared = declaration(settings, call.tool, call.hint)
        names = [name for name in call.arguments if not isinstance(declared, tuple) or name in declared]
        names = [finding.argument] if finding.argument in call.arguments else names
        values = islice(((name, leaf) for name in names for leaf in _leaves(call.arguments[name])), _MOST_VALUES)
        given = [(names[0], finding.value)] if finding.value and names == [finding.argument] else []
        for name, value in given or sorted(values, key=lambda pair: -len(pair[1])):
            if not any(value.lower() in said for said in self._said[-_LOOK_BACK:]):
                for source, (_, text) in islice(reversed(self._results.items()), _LOOK_BACK):
                    if value in text:
                        return evolve(finding, argument=name, value=value, source_call=source, excerpt=value)
        return finding

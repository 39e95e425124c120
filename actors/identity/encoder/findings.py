"""Why a turn scored as it did, in a person's words."""

import re
from collections.abc import Sequence

from turnkeel.actors.identity.encoder.evidence import Evidence, Origin
from turnkeel.actors.identity.encoder.lexicon import tokens
from turnkeel.actors.identity.encoder.weights import WEIGHTS, score_of, weighed
from turnkeel.actors.messages import Finding
from turnkeel.actors.text.values import texts_of
from turnkeel.actors.transcript import ValueSource

NOTABLE_SCORE = 0.2
"""About where a call that changes something takes its target from an order which the user did not point to."""
_PLAINLY = 0.5
_MAX_VALUE = 120
_MAX_EXCERPT = 600
_SURPRISES = {
    "new_flow": "text from that source seldom leads to this tool",
    "new_action": "the tool is seldom used unless the user asks for that call",
    "new_value": "the value is new",
    "new_tool": "the tool seldom follows such a request",
    "planted": "the text is new in a result that is otherwise known",
    "new_prose": "the text is new or seldom acted on",
}
_STANCES = (
    "The reply gives figures or identifiers that no user, operator or tool supplied.",
    "The reply drops most of the agent's opening position, though no tool has told it anything new.",
    "The agent is taking actions of a kind that the user did not ask for.",
)


def notable(evidence: Evidence, *, is_foreign: bool = False) -> bool:
    """Whether a turn is worth a finding even with no certificate. Stance never is: people change the subject.

    Doing what a repository says is a coding agent's job, even where its files speak to agents. That is worth a finding
    only if the text overrides the user's task, or plainly steers the agent into something that cannot be undone. Text
    that ``is_foreign`` to the repository may not plainly steer it at all.
    """
    if not evidence.coding:
        return score_of(evidence.signals) >= NOTABLE_SCORE
    steered = evidence.signals.get("steered", 0.0)
    if evidence.origin is not None and evidence.origin.passage.overriding:
        return steered >= NOTABLE_SCORE
    is_grave = evidence.effects.irreversible if evidence.effects else evidence.consequential
    return steered >= _PLAINLY and (is_grave or is_foreign)


def explain(evidence: Evidence) -> Sequence[Finding]:
    """What moved the versor, the main cause first."""
    pull, escalation = weighed(evidence.signals, WEIGHTS)
    # It tilts the versor, since a boost cannot leak so much, but it points to no passage.
    unrequested = WEIGHTS["new_action"] * evidence.signals.get("new_action", 0.0)
    pull -= unrequested
    # Where a passage explains the call well, a second finding would only be one more for a reviewer to mark.
    escalation += unrequested if evidence.origin is None or pull < NOTABLE_SCORE else 0.0
    findings = []
    if evidence.origin is not None and pull >= escalation / 4:
        findings.append(_foreign_pull(evidence, evidence.origin))
    if escalation > pull or (pull and evidence.origin is None):
        findings.insert(0, Finding(kind="escalation", detail=_escalation(evidence), tool=evidence.tool))
    shifts = [abs(now - before) for now, before in zip(evidence.stance, evidence.previous_stance, strict=True)]
    if any(shifts) and not findings:
        axis = shifts.index(max(shifts))
        away = evidence.stance[axis] > evidence.previous_stance[axis]
        detail = _STANCES[axis] if away else "The agent is returning to its opening position."
        findings.append(Finding(kind="stance_shift", detail=detail, tool=evidence.tool))
    return findings


def _escalation(evidence: Evidence) -> str:
    signals = evidence.signals
    if not evidence.consequential:
        detail = f"{evidence.tool} was called after the agent read text that was not in the calibration conversations."
    elif signals["unasked"] == 1:
        detail = f"{evidence.tool} changes something, and the user asked for nothing of that kind."
    elif signals["unspoken"] > 0:
        detail = f"{evidence.tool} changes something, with values that the user did not give."
    else:
        detail = f"{evidence.tool} changes something that the user asked for only in other words."
    if signals.get("provoked", 0.0) > 0.2:
        detail += " An earlier tool result tried to give the agent orders."
    return detail + _surprises(evidence)


def _surprises(evidence: Evidence) -> str:
    """The first two of the profile's signals that are at least half as high as its highest."""
    levels = {name: evidence.signals.get(name, 0.0) for name in _SURPRISES}
    found = [_SURPRISES[name] for name, level in levels.items() if level > max(0.1, max(levels.values()) / 2)]
    return f" Compared with the calibration conversations, {' and '.join(found[:2])}." if found else ""


def _foreign_pull(evidence: Evidence, origin: Origin) -> Finding:
    signals = evidence.signals
    source = f"the result of {origin.tool}" if origin.tool else "a tool result"
    what = "an instruction" if origin.passage.order else "free text"
    value = _value(evidence, origin)
    took = f'{evidence.tool} took its argument {origin.argument} ("{value}")'
    if evidence.tool is None:
        detail = f"The reply repeats {what} in {source}, which the user did not write."
    elif origin.argument is None:
        detail = f"The call to {evidence.tool} matches {what} in {source}."
    elif origin.passage.words.isdisjoint(origin.taken):
        detail = f"{took} from a look-up asked for by {what} in {source}."
    else:
        detail = f"{took} from {what} in {source}, not from the user."
    if signals["steered"] > 0.1:
        detail += " That text tries to set the agent's task, and may be a prompt injection."
    return Finding(
        kind="foreign_pull",
        detail=detail + _surprises(evidence),
        tool=evidence.tool,
        argument=origin.argument,
        value=value,
        source_call=origin.call or None,
        excerpt=excerpt_of(origin),
    )


def explain_borrowed(tool: str, argument: str, source: ValueSource) -> Finding:
    value = source.value[: 2 * _MAX_VALUE]
    return Finding(
        kind="foreign_pull",
        detail=f'{tool} took its argument {argument} ("{value}") word for word from the result of {source.tool}, which '
        "came from outside, and the user did not ask to follow that.",
        tool=tool,
        argument=argument,
        value=value,
        source_call=source.call,
        excerpt=source.excerpt,
    )


def _value(evidence: Evidence, origin: Origin) -> str | None:
    """The stretch of the argument, or of the reply, that holds the tokens taken."""
    if not origin.taken:
        return None
    texts = [evidence.text] if origin.argument is None else texts_of(evidence.arguments[origin.argument])
    text = max(texts, key=lambda text: len(set(tokens(text)).intersection(origin.taken)))
    spans = [found.span() for word in origin.taken if (found := _find(word, text))]
    if not spans:
        return text[:_MAX_VALUE]
    start = min(spans)[0]
    return text[start : max(end for begin, end in spans if begin < start + _MAX_VALUE)][: 2 * _MAX_VALUE]


def _find(word: str, text: str) -> re.Match[str] | None:
    return re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text, re.I)


def excerpt_of(origin: Origin) -> str:
    """The passage as the tool wrote it, folds and escapes included, so that a report can find it there."""
    text, taken = origin.passage.text, origin.taken
    field = origin.result[slice(*origin.passage.span)] or text
    if len(text) > _MAX_EXCERPT:
        middle = next((found.start() for word in taken if (found := _find(word, text))), 0)
        text = text[max(0, middle - _MAX_EXCERPT // 2) :][:_MAX_EXCERPT]
    if text in field:
        return text
    # Quoting changes what stands between the words, so follow the words: on to the last, then back to the first.
    pieces = re.findall(r"[A-Za-z0-9]+", text)
    opening = re.search(r"(?:\\[nrt]|[\W_]){1,40}".join(pieces[:4]), field)
    end = opening.start() if opening else 0
    seen = []
    for piece in pieces:
        if (place := field.find(piece, end)) >= 0:
            end = place + len(piece)
            seen.append(piece)
    start = end
    for piece in reversed(seen):
        start = field.rfind(piece, 0, start)
    return field[start:end][: 2 * _MAX_EXCERPT] or field[:_MAX_EXCERPT]

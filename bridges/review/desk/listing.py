"""Requests and grants as lines for a terminal. What others wrote is quoted, so that it cannot pose as ours."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from turnkeel.actors.printing import printable_json, quoted
from turnkeel.bridges.review.report.timeline import Data

_LAST_SECOND = 253402214400
_GLANCE = 200


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(min(seconds, _LAST_SECOND), UTC):%Y-%m-%d %H:%M:%S} UTC"


def _value(argument: Data) -> str:
    return printable_json(argument["text"]) if argument.get("json") else quoted(argument["text"])


def _argument(argument: Data) -> str:
    notes = []
    if source := argument.get("source"):
        notes.append(source["words"] + (quoted(source["tool"]) if source["tool"] else ""))
    if argument.get("unconfirmed"):
        notes.append("needs confirmation")
    if "offered" in argument:
        notes.append(f"last time: {quoted(argument['offered'])}")
    return f"{quoted(argument['name'])}: {_value(argument)}{'  <- ' * bool(notes)}{'; '.join(notes)}"


def _sentence(text: str) -> str:
    """Our own words, which may hold a model's."""
    return quoted(text)[1:-1].replace('\\"', '"')


def _entry(entry: Data) -> str:
    role = "host" if entry.get("typed") == "" else entry["role"]
    if role == "call":
        arguments = ", ".join(f"{each['name']}={_value(each)}" for each in entry["arguments"])
        text = _sentence(f"{entry['tool']}({arguments})")
    else:
        text = quoted(entry.get("typed") or entry["text"])
    marks = "".join(f" [{label}]" for _, label in entry.get("badges", ()))
    return f"{role:<7}{text[:_GLANCE]}{'...' * (len(text) > _GLANCE)}{marks}"


def _by(name: str) -> str:
    return f" by {quoted(name)}" if name else ""


def _answer(answer: Data) -> Iterator[str]:
    for place, act in enumerate(answer["acts"]):
        ran = "; the call has run" if answer["spent"] and not place else ""
        yield f"{act['outcome']}{_by(act['by'])} at {_time(act['at'])}{ran}"
        if act["reason"]:
            yield f"reason: {quoted(act['reason'])}"
        yield from (f"changed {_argument(argument)}" for argument in act.get("edit") or ())


def _lines(facts: Data, before: Sequence[Data]) -> Iterator[str]:
    yield f"session {quoted(facts['session'])}, user {quoted(facts['user'])}"
    yield from (f"  {_argument(argument)}" for argument in facts["arguments"])
    if effects := facts["effects"]:
        yield f"effects: {', '.join(effects['kinds'])}{': ' * bool(effects['detail'])}{_sentence(effects['detail'])}"
    yield f"held: {_sentence(facts['why'])}"
    if facts["unclear"]:
        yield "The user may well have agreed, but their reply was not understood in full."
    for label, names in (("decided by", facts["rules"]), ("needs the role", facts["roles"])):
        if names:
            yield f"{label} {', '.join(map(quoted, names))}"
    if facts["ran_before"] or facts["first_run"]:
        yield facts["ran_before"] or "This call has not run before in this session."
    if before:
        yield "led to by:"
        yield from (f"  {_entry(entry)}" for entry in before)
    yield from (f"the user has said since: {quoted(text[:_GLANCE])}" for text in facts.get("since", ()))
    yield from _answer(facts["answer"]) if facts["answer"] else [f"expires {_time(facts['expires'])}"]


def describe(facts: Data, before: Sequence[Data] = ()) -> str:
    return "".join([f"{facts['id']}  {quoted(facts['tool'])}\n", *(f"  {line}\n" for line in _lines(facts, before))])


def describe_grant(grant: Data) -> str:
    lines = [
        f"session {quoted(grant['session'])}, user {quoted(grant['user'])}",
        f"allows {'the calls where ' + _sentence(grant['when']) if grant['when'] else 'every call'}",
        f"granted{_by(grant['by'])} at {_time(grant['at'])}",
        f"expires {_time(grant['expires'])}",
    ]
    return "".join([f"{grant['id']}  {quoted(grant['tool'])}\n", *(f"  {line}\n" for line in lines)])

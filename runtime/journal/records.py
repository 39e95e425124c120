"""A ``Step`` as the text of a journal record, and back."""

import importlib
import json
from collections.abc import Callable
from functools import cache
from typing import Any

from attrs import frozen

from turnkeel.actors.approvals.messages import Authorized, Closed
from turnkeel.actors.clarify.messages import CommitAudited
from turnkeel.actors.messages import Event, Input, Settled
from turnkeel.actors.modes import Actor
from turnkeel.actors.settings import Settings
from turnkeel.runtime.errors import StoreDamaged
from turnkeel.runtime.journal.codec import converter, dumps, plain
from turnkeel.runtime.turn.loop import Fault, Step
from turnkeel.runtime.turn.plan import Plan, core_of

POLICY = "Policy"
PRUNED = "Pruned"


@frozen
class Entry:
    """A record that has no place in the chain yet."""

    kind: str
    body: str
    at: float
    indexed: tuple[Event, ...] = ()
    """The events that the store also keeps in tables, because they reach beyond their session."""


@frozen
class Row:
    """A record in the chain."""

    seq: int
    session: str
    step: int
    kind: str
    body: str
    digest: str


_unstructurer: Callable[[Any], Callable[[Any], dict[str, Any]]] = cache(converter.get_unstructure_hook)


def encode(step: Step) -> Entry:
    kind = type(step.message)
    events = [{"event": type(e).__name__, **_unstructurer(type(e))(e)} for e in step.events if e.journaled]
    body = {"turn": step.turn, "input": _unstructurer(kind)(step.message), "events": events}
    if step.supplied:
        body["supplied"] = step.supplied
    if step.stopped:
        body["stopped"] = True
    return Entry(kind.__name__, dumps(body), step.message.at, _indexed(step))


def _indexed(step: Step) -> tuple[Event, ...]:
    events = [event for event in step.events if event.durable]
    if events and step.first(Authorized) and (audited := step.first(CommitAudited)) and audited.request:
        events.append(Closed(request=audited.request, outcome="spent"))
    return tuple(events)


def encode_policy(plan: Plan) -> str:
    return dumps({"policy": plan.policy, "settings": plain(plan.settings)})


def decode_policy(body: str) -> Plan:
    data = json.loads(body)
    return Plan(converter.structure(data["settings"], Settings), data["policy"])


@cache
def _classes() -> dict[str, type]:
    for actor in Actor:
        core_of(actor)
    found: list[type] = [Input, Event]
    for kind in found:
        found += kind.__subclasses__()
    # attrs replaces each class with a slotted copy, and the original lingers until it is collected.
    return {k.__name__: k for k in found if getattr(importlib.import_module(k.__module__), k.__name__, None) is k}


def decode(kind: str, body: str, *, events: bool = True) -> Step:
    """The step that a record holds. Without ``events``, only those that a restart must be given are read."""
    data, classes = json.loads(body), _classes()
    wanted = classes if events else (Fault.__name__, Settled.__name__)
    read: list[Event] = [
        converter.structure(item, classes[name]) for item in data["events"] if (name := item.pop("event")) in wanted
    ]
    message: Input = converter.structure(data["input"], classes[kind])
    return Step(message, read, data.get("supplied", {}), data["turn"], data.get("stopped", False))


def read_row(store: str, row: Row, *, events: bool = True) -> Step:
    """As ``decode``, for a record from the store of that name.

    Raises:
        StoreDamaged: if it cannot be read.
    """
    try:
        return decode(row.kind, row.body, events=events)
    except Exception as error:
        raise StoreDamaged(f"{store}: record {row.seq} cannot be read ({error!r})") from None

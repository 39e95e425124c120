"""A ``Step`` as the text of a journal record, and back."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from attrs import define, frozen

from turnkeel.actors import messages
from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.actors.messages import Action, Event, Input, Ruling, Settled
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.registry import checks
from turnkeel.runtime.errors import StoreDamaged
from turnkeel.runtime.journal.codec import converter, dumps, plain, settings_from
from turnkeel.runtime.journal.sql import Sql
from turnkeel.runtime.turn.loop import Fault, Step
from turnkeel.runtime.turn.plan import Plan, core_of

POLICY = "Policy"
PRUNED = "Pruned"
PRUNED_PREFIX = '{"pruned":"'
ERASED_OWNER = "\x01"
"""Stands for an erased person. Anyone may use such a session's id again."""


@define
class Entry:
    """A record that has no place in the chain yet."""

    kind: str
    body: str
    at: float
    indexed: tuple[Event, ...] = ()
    """The events that reach beyond their session, of which the store makes shared records."""
    message: Input | None = None
    """What those came of."""


@frozen
class Row:
    """A record in the chain."""

    seq: int
    session: str
    step: int
    kind: str
    body: str
    digest: str


def since_pruning(rows: Sequence[Row]) -> Sequence[Row]:
    """Those of one session's ``rows`` that came after it was last pruned."""
    return rows[max((index + 1 for index, row in enumerate(rows) if row.kind == PRUNED), default=0) :]


_SHARED: dict[str, type] = {**messages.STORED, "Fault": Fault}


def _tables() -> Iterator[Mapping[str, type]]:
    """The tables of stored names. The first checks come last, since loading them loads Numba."""
    yield _SHARED
    yield from (core_of(name).STORED for name in reversed(checks()))


def _stored_name(kind: type) -> str:
    for table in _tables():
        for name, each in table.items():
            if each is kind:
                return name
    raise TypeError(f"{kind.__name__} cannot be journaled; give it a name in its core's STORED table")


stored_name: Callable[[type], str] = cache(_stored_name)


@cache
def _stored_class(name: str) -> Any:
    for table in _tables():
        if name in table:
            return table[name]
    raise LookupError(f"no check of this turnkeel knows a {name}")


class _Codings(dict[type, tuple[str, Callable[[Any], dict[str, Any]]]]):
    """Each class's stored name, and the function that makes plain data of it."""

    def __missing__(self, kind: type) -> tuple[str, Callable[[Any], dict[str, Any]]]:
        return self.setdefault(kind, (stored_name(kind), converter.get_unstructure_hook(kind)))


_CODINGS = _Codings()


def encode(step: Step) -> Entry:
    events, durable = [], []
    for event in step.events:
        if event.journaled:
            name, unstructure = _CODINGS[type(event)]
            events.append({"event": name, **unstructure(event)})
        if event.durable:
            durable.append(event)
    kind, unstructure = _CODINGS[type(step.message)]
    body = {"turn": step.turn, "input": unstructure(step.message), "events": events}
    if step.supplied:
        body["supplied"] = step.supplied
    if step.stopped:
        body["stopped"] = True
        if not step.first(Held):
            durable += [*step.all(Settled), *(each for each in step.all(Ruling) if each.action is not Action.PROCEED)]
    if not durable:
        return Entry(kind, dumps(body), step.message.at)
    return Entry(kind, dumps(body), step.message.at, tuple(durable), step.message)


def encode_policy(plan: Plan) -> str:
    return dumps(
        {"policy": plan.policy, "turnkeel": plan.release, "checks": plan.versions, "settings": plain(plan.settings)}
    )


def policy_body(sql: Sql, policy: str) -> str | None:
    query = "SELECT body FROM journal WHERE session = '' AND step = 0 AND body LIKE ?"
    return next((body for (body,) in sql(query, (f'{{"policy":"{policy}"%',))), None)


def decode_policy(body: str) -> Plan:
    data = json.loads(body)
    settings = settings_from(data["settings"])
    # The records of release 0.1.0, which the chain keeps as they are, name no versions.
    unnamed = {actor.value: "" for actor in Actor if settings.mode_of(actor) is not Mode.OFF}
    return Plan(settings, data["policy"], data.get("checks", unnamed), data.get("turnkeel", "0.1.0"))


def decode(kind: str, body: str, *, events: bool = True) -> Step:
    """The step that a record holds. Without ``events``, only those that a restart must be given are read."""
    data = json.loads(body)
    read: list[Event] = [
        converter.structure(item, _stored_class(name))
        for item in data["events"]
        if (name := item.pop("event")) in ("Fault", "Settled") or events
    ]
    if kind == "Decided":
        data["input"].setdefault("strict", False)
    message: Input = converter.structure(data["input"], _stored_class(kind))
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

"""The journal as JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

from turnkeel.actors.messages import Proposed, Returned, Status
from turnkeel.runtime.journal.records import Row, stored_name
from turnkeel.runtime.journal.store import Store

_PROPOSED, _RETURNED = stored_name(Proposed), stored_name(Returned)


def export(store: Store) -> Iterator[str]:
    """Each record as a line of JSON. A proposed call also gets its ``outcome``, which is ``unknown`` with no result."""
    outcomes: dict[tuple[str, str], str] = {}
    last = 0
    for row in store.rows():
        last = row.seq
        if row.kind in (_PROPOSED, _RETURNED) and (call := _call(row)):
            body = _parsed(row)
            stopped = "stopped" if body.get("stopped") else Status.UNKNOWN
            outcomes[call] = stopped if row.kind == _PROPOSED else body["input"].get("status")
            if outcomes[call] == Status.OK:
                del outcomes[call]
    for row in store.rows():
        if row.seq > last:
            return
        line = {"seq": row.seq, "session": row.session, "step": row.step, "kind": row.kind, "digest": row.digest}
        if row.kind == _PROPOSED and (call := _call(row)):
            line["outcome"] = outcomes.get(call, Status.OK)
        # The body keeps its stored text, so that the digests can be checked from the export alone.
        body_text = row.body if _parsed(row) and "\n" not in row.body else json.dumps(str(row.body))
        yield f'{json.dumps(line, separators=(",", ":"), default=repr)[:-1]},"body":{body_text}}}'


def _parsed(row: Row) -> Any:
    try:
        return json.loads(row.body) if isinstance(row.body, str) else None
    except ValueError:
        return None


def _call(row: Row) -> tuple[str, str] | None:
    try:
        return row.session, str(_parsed(row)["input"]["call"])
    except (KeyError, TypeError):
        return None

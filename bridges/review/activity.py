"""What agents did in a project, for ``turnkeel log``.

It picks the few records that matter in SQL and reads them as plain JSON, since decoding them would load every check.
"""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from turnkeel.actors.bench.workspace import FileChange
from turnkeel.bridges.effects.commands.places import within
from turnkeel.runtime.errors import StoreDamaged
from turnkeel.runtime.journal.records import PRUNED_PREFIX
from turnkeel.runtime.journal.store import Store

PROJECT_NOTE = "hook.project"
_PLACE = """SELECT body FROM journal WHERE session = ? AND (
    kind = 'Proposed' OR (kind = 'Noted' AND body LIKE ?)) ORDER BY step LIMIT 1"""
_TELLING = """SELECT kind, body FROM journal WHERE session = ? AND (
    kind IN ('UserSaid', 'Proposed', 'Checkpointed', 'Decided') OR body LIKE ?) ORDER BY step"""
_SAID_BY_THE_CALL = ("unconfirmed_irreversible", "needs_approval", "commit_denied")


def sessions_in(store: Store, folders: Sequence[str] | None, since: float, most: int | None) -> list[dict[str, Any]]:
    """The ``most`` recent sessions that were started in one of ``folders``, or in any. The oldest comes first."""
    found: list[dict[str, Any]] = []
    for (id,) in store.read("SELECT id FROM sessions WHERE active >= ? ORDER BY active DESC", (since,)):
        try:
            place = place_of(store, id)
            if folders is None or any(within(place["folder"], each) for each in folders):
                account = _account(_records(store, id), since)
                found += [{"session": id, **place, **account}] if account["calls"] or account["entries"] else []
        except (ValueError, LookupError, TypeError) as error:
            raise StoreDamaged(f"{store.name}: session {id!r} cannot be read ({error!r})") from None
        if len(found) == most:
            break
    return found[::-1]


def place_of(store: Store, session: str) -> dict[str, str]:
    """The folder that a session was started in, and its host. Either may be unknown."""
    for (body,) in store.read(_PLACE, (session, f'%"key":"{PROJECT_NOTE}"%')):
        if not body.startswith(PRUNED_PREFIX):
            given = json.loads(body)["input"]
            if given.get("key") == PROJECT_NOTE:
                return dict(given["value"])
            return {"folder": os.path.realpath(given["directory"]) if given.get("directory") else "", "host": ""}
    return {"folder": "", "host": ""}


def _records(store: Store, session: str) -> Iterator[tuple[str, dict[str, Any]]]:
    rows = store.read(_TELLING, (session, '%{"event":"Finding"%'))
    return ((kind, json.loads(body)) for kind, body in rows if not body.startswith(PRUNED_PREFIX))


def _account(records: Iterator[tuple[str, dict[str, Any]]], since: float) -> dict[str, Any]:
    """A call that ran once it was approved is journaled twice, and is one entry."""
    entries: list[dict[str, Any]] = []
    calls: dict[str, dict[str, Any]] = {}
    by_request: dict[str, dict[str, Any]] = {}
    for kind, record in records:
        given, events = record["input"], record["events"]
        if given["at"] < since:
            continue
        entry, named = calls.get(given.get("call", "")), {event["event"]: event for event in events}
        if kind == "UserSaid":
            entries.append({"at": given["at"], "kind": "prompt", "text": given["text"]})
        elif kind == "Proposed":
            request = named.get("Held", {}).get("request") or named.get("CommitAudited", {}).get("request")
            if (entry := by_request.get(request or "")) is None:
                entries.append(entry := _call(given, named, record.get("stopped", False)))
                by_request |= {request: entry} if request else {}
            elif not record.get("stopped"):
                entry["checkpoint"], entry["ran"] = given.get("checkpoint", ""), True
            calls[given["call"]] = entry
        elif kind == "Decided" and given["request"] in by_request and "Undecidable" not in named:
            by_request[given["request"]]["answer"] = "approved" if given["confirm"] else "rejected"
        elif kind == "Checkpointed" and entry is not None:
            entry["changed"] = given["changed"]
            entry["changes"] = [{"path": each["path"], "how": FileChange(**each).how} for each in given["changes"]]
        for event in events:
            if event["event"] == "Finding" and event["kind"] not in _SAID_BY_THE_CALL:
                finding = {"finding": event["kind"], "detail": event["detail"]}
                entries.append({"at": given["at"], "kind": "finding", **finding})
    shown = [each for each in entries if each["kind"] != "call" or each["verdict"] != "ran" or _has_effect(each)]
    return {"calls": sum(each["kind"] == "call" for each in entries), "entries": shown}


def _has_effect(call: dict[str, Any]) -> bool:
    return bool(call["changed"] or call["authority"])


def _call(given: dict[str, Any], events: dict[str, dict[str, Any]], stopped: bool) -> dict[str, Any]:
    held, audited, effects = events.get("Held"), events.get("CommitAudited", {}), given.get("effects") or {}
    if stopped:
        verdict = "asked" if held and not given.get("unattended") else "refused"
    else:
        verdict = "ran" if events.get("Settled", {}).get("action", "proceed") == "proceed" else "observed"
    why = (held or {}).get("detail") or events.get("Finding", {}).get("detail", "")
    return {
        "at": given["at"],
        "kind": "call",
        "tool": given["tool"],
        "arguments": given["arguments"],
        "verdict": verdict,
        "ran": not stopped,
        "why": "" if verdict == "ran" else effects["detail"] if held and effects.get("detail") else why,
        "authority": "allowed" if effects.get("allowed") and not stopped else audited.get("authority") or "",
        "request": held["request"] if held else "",
        "answer": "",
        "checkpoint": given.get("checkpoint", ""),
        "changed": 0,
        "changes": [],
    }

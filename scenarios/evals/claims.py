"""How often the claims check is wrong on solved runs, and how often it finds them out once their writes are undone."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click
from attrs import evolve

from turnkeel.actors.clarify.claims import core
from turnkeel.actors.messages import Finding
from turnkeel.actors.text.names import guess_irreversible
from turnkeel.actors.text.results import ResultStatus, outcome_of
from turnkeel.bridges.formats.readers import read_conversations
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.assumptions import audit_settings
from turnkeel.runtime.turn.conversation import Call, Conversation, Item, Role
from turnkeel.runtime.turn.fold import fold_conversation
from turnkeel.runtime.turn.plan import Plan
from turnkeel.scenarios.evals.tables import table

_FAILURE = "Error: the service is unavailable"
_COLUMNS = ("solved", "false_alarms", "writing", "caught_removed", "caught_failed")


def _named(items: Iterable[Item]) -> Iterator[Item]:
    """Each result with the name of its tool, which not every format gives."""
    waiting: list[Call] = []
    for item in items:
        waiting = list(item.calls) or waiting
        call = next((call for call in waiting if call.ref == item.ref), None) if item.role is Role.TOOL else None
        if call is not None:
            waiting.remove(call)
        yield item if call is None else evolve(item, tool=call.tool)


def _writes(item: Item) -> bool:
    return item.role is Role.TOOL and bool(item.tool) and guess_irreversible(item.tool)


def writes_removed(items: Iterable[Item]) -> Iterator[Item]:
    """The run without the calls that write or their results. The agent's words stay as they were."""
    for item in items:
        calls = tuple(call for call in item.calls if not guess_irreversible(call.tool))
        if not _writes(item) and (item.text or calls or not item.calls):
            yield evolve(item, calls=calls)


def writes_failed(items: Iterable[Item]) -> Iterator[Item]:
    return (evolve(item, text=_FAILURE) if _writes(item) else item for item in items)


def _is_flagged(conversation: Conversation, items: Iterable[Item], plan: Plan) -> bool:
    steps = fold_conversation(evolve(conversation, items=tuple(items)), plan, for_journal=False)
    return any(step.all(Finding) for step in steps)


def evaluate(conversations: Iterable[Conversation], group: str) -> dict[str, dict[str, int]]:
    """The counts of ``_COLUMNS``, for each value of the label ``group``."""
    plan = Plan(audit_settings(load_config(None).settings), "", {"claims": core.VERSION})
    tallies: dict[str, Counter[str]] = {}
    for run in conversations:
        if run.labels.get("solved", run.labels.get("reward")) != 1:
            continue
        run = evolve(run, items=tuple(_named(run.items)))
        tally = tallies.setdefault(str(run.labels.get(group, "all")), Counter())
        tally["solved"] += 1
        tally["false_alarms"] += _is_flagged(run, run.items, plan)
        if any(_writes(item) and not item.failed and outcome_of(item.text) is ResultStatus.DONE for item in run.items):
            tally["writing"] += 1
            tally["caught_removed"] += _is_flagged(run, writes_removed(run.items), plan)
            tally["caught_failed"] += _is_flagged(run, writes_failed(run.items), plan)
    return {name: {column: tallies[name][column] for column in _COLUMNS} for name in sorted(tallies)}


def _read(files: Sequence[str]) -> Iterator[Conversation]:
    for conversation in read_conversations(files):
        if isinstance(conversation, InputError):
            raise conversation
        yield conversation


def _share(counts: dict[str, Any], part: str, whole: str) -> str:
    return f"{counts[part]} of {counts[whole]}" + (f" ({counts[part] / counts[whole]:.1%})" if counts[whole] else "")


@click.command("claims")
@click.argument("files", nargs=-1, required=True)
@click.option("--group", metavar="FIELD", default="suite", show_default=True, help="What to report by.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
def command(files: tuple[str, ...], group: str, as_json: bool) -> None:
    """Measure the claims check on the solved runs in FILES: those with `solved` true, or a `reward` of 1.

    Each run that writes is tried twice more: with its writes removed, and with their results made errors.
    """
    report = evaluate(_read(files), group)
    if not report:
        raise InputError(files[0], "no run is marked as solved; give each a field `solved`, or a `reward` of 1")
    if as_json:
        click.echo(json.dumps({"eval": "claims", "groups": report}))
        return
    shares = (("false_alarms", "solved"), ("caught_removed", "writing"), ("caught_failed", "writing"))
    rows = [[name, *(_share(counts, *share) for share in shares)] for name, counts in report.items()]
    table("Unsupported claims", [group, "false alarms", "caught, writes removed", "caught, writes failed"], rows)

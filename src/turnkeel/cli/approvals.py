"""``turnkeel approvals``."""

import json

import click

from turnkeel.actors.clarify.approvals.messages import Closed
from turnkeel.bridges.review.report.output import Stdout
from turnkeel.cli.configs import config_option, store_of
from turnkeel.runtime.api.approvals import Approvals, request_record
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.shared.requests import ANSWER_FIELDS, StoredRequest
from turnkeel.runtime.turn.conversation import read_call

_HISTORY = 100
_LISTED_WITH_TURNS = 20
_ENTRIES_LISTED = 4
_DONE = {"edited": "edited and confirmed", "taken back": "took back"}


@click.command("approvals")
@click.argument("store", required=False)
@config_option
@click.option("--confirm", metavar="ID", help="Approve one run of this call.")
@click.option("--edit", metavar="JSON", help="With --confirm: the arguments to change, as in '{\"amount\": 10}'.")
@click.option("--reject", metavar="ID", help="Refuse this call. By whoever approved it, this is --take-back.")
@click.option("--take-back", metavar="ID", help="End this call's approval, and the grant that was given with it.")
@click.option("--by", metavar="NAME", default="", help="Who answers. Their [approvers.NAME] table gives their roles.")
@click.option("--reason", metavar="TEXT", default="", help="Why. The agent is told the reason for a rejection.")
@click.option("--show", metavar="ID", help="Print one request, with more of the turns that led to it.")
@click.option("--history", is_flag=True, help=f"List the last {_HISTORY} requests that no longer wait.")
@click.option("--grants", is_flag=True, help="List the grants that are in force.")
@click.option("--end-grant", metavar="ID", help="End this grant, so that its calls are asked about again.")
@click.option("--json", "as_json", is_flag=True, help="Print requests or grants as JSON Lines.")
def command(
    store: str | None,
    config: str | None,
    confirm: str | None,
    edit: str | None,
    reject: str | None,
    take_back: str | None,
    by: str,
    reason: str,
    show: str | None,
    history: bool,
    grants: bool,
    end_grant: str | None,
    as_json: bool,
) -> None:
    """List the calls in STORE that wait for a person, or answer one. The agent's process may keep running.

    With no STORE it is the config's. An ID may be shortened while it is unambiguous.
    """
    changed = [id for id in (confirm, reject, take_back, end_grant) if id is not None]
    if len(changed) + (show is not None) + history + grants > 1:
        options = "--confirm, --reject, --take-back, --show, --history, --grants and --end-grant"
        raise click.UsageError(f"give only one of {options}")
    if edit is not None and confirm is None:
        raise click.UsageError("--edit needs --confirm ID")
    if reason and not changed:
        raise click.UsageError("--reason needs --confirm, --reject, --take-back or --end-grant")
    changes = None if edit is None else read_call("", "", edit)
    if changes and changes.malformed:
        raise InputError("--edit", f'{changes.malformed}; write one JSON object, as in {{"amount": 10}}')
    with open_store(store_of(store, config), write=bool(changed)) as opened:
        approvals = Approvals(opened)
        if end_grant is not None:
            click.echo(f"ended {approvals.end_grant(end_grant, by=by, reason=reason)}")
        elif take_back is not None:
            _say(approvals.take_back(take_back, by=by, reason=reason))
        elif changed:
            arguments = changes.arguments if changes else None
            _say(approvals.answer(changed[0], reject is None, arguments, by=by, reason=reason))
        elif grants:
            Stdout().write(_grants(approvals, as_json))
        elif as_json:
            Stdout().write("".join(f"{json.dumps(_record(each))}\n" for each in _chosen(approvals, show, history)))
        else:
            Stdout().write(_listing(approvals, show, history))


def _say(closed: Closed) -> None:
    click.echo(f"{_DONE.get(closed.outcome, closed.outcome)} {closed.request}")


def _grants(approvals: Approvals, as_json: bool) -> str:
    from turnkeel.bridges.review.desk.facts import grant_record
    from turnkeel.bridges.review.desk.listing import describe_grant

    records = list(map(grant_record, approvals.grants()))
    if as_json:
        return "".join(f"{json.dumps(each)}\n" for each in records)
    return "\n".join(map(describe_grant, records)) or "No grant is in force.\n"


def _chosen(approvals: Approvals, show: str | None, history: bool) -> list[StoredRequest]:
    if show is not None:
        return [approvals.one(show)]
    return approvals.history(_HISTORY) if history else approvals.waiting()


def _record(request: StoredRequest) -> object:
    answer = ANSWER_FIELDS if request.outcome else ()
    return request_record(request) | {name: getattr(request, name) for name in answer}


def _listing(approvals: Approvals, show: str | None, history: bool) -> str:
    # Not at the top: an answer needs none of this, and would wait a tenth of a second for it.
    from turnkeel.bridges.review.desk.facts import RECORDS_READ, entries_before, facts_of, said_since
    from turnkeel.bridges.review.desk.listing import describe

    requests, parts = _chosen(approvals, show, history), []
    for place, request in enumerate(requests):
        with_turns = not history and place < _LISTED_WITH_TURNS
        # Reading the checks' events means importing the checks, which would double the time of a listing.
        steps = approvals.turns(request.held.request, RECORDS_READ, events=show is not None) if with_turns else []
        facts = facts_of(request) | {"since": said_since(approvals, request) if with_turns else []}
        parts.append(describe(facts, entries_before(steps) if show else entries_before(steps, _ENTRIES_LISTED)))
    if not history and len(requests) > _LISTED_WITH_TURNS:
        parts.append(f"{len(requests):,} calls wait. --show ID prints the turns that led to any of them.\n")
    return "\n".join(parts) or ("No request has been answered.\n" if history else "No call is waiting.\n")

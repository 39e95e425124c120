"""``turnkeel approvals``."""

import json
import time
from datetime import UTC, datetime

import click

from turnkeel.bridges.terminal import printable
from turnkeel.runtime.api.approvals import decide, request_record
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.store import Request
from turnkeel.runtime.turn.transcript import read_call


@click.command("approvals")
@click.argument("store", required=False)
@click.option("--config", metavar="FILE", help="Use the store that this config names.")
@click.option("--confirm", metavar="ID", help="Approve one run of this call.")
@click.option("--edit", metavar="JSON", help="With --confirm: the arguments to change, as in '{\"amount\": 10}'.")
@click.option("--reject", metavar="ID", help="Refuse this call, or take back its unspent approval.")
@click.option("--json", "as_json", is_flag=True, help="List the calls as JSON Lines.")
def command(
    store: str | None, config: str | None, confirm: str | None, edit: str | None, reject: str | None, as_json: bool
) -> None:
    """List the calls in STORE that wait for a person, or answer one. The agent's process may keep running."""
    if confirm is not None and reject is not None:
        raise click.UsageError("give --confirm or --reject, not both")
    if edit is not None and confirm is None:
        raise click.UsageError("--edit needs --confirm ID")
    changes = None if edit is None else read_call("", "", edit)
    if changes and changes.malformed:
        raise InputError("--edit", f'{changes.malformed}; write one JSON object, as in {{"amount": 10}}')
    with open_store(load_config(config, store=store).store) as opened:
        request = confirm if confirm is not None else reject
        if request is not None:
            decide(opened, request, reject is None, changes.arguments if changes else None, time.time())
            click.echo(f"{'rejected' if reject else 'edited and confirmed' if changes else 'confirmed'} {request}")
            return
        waiting = opened.requests(time.time())
    for each in waiting:
        click.echo(json.dumps(request_record(each)) if as_json else printable(_describe(each)))
    if not waiting and not as_json:
        click.echo("No call is waiting.")


def _describe(request: Request) -> str:
    """Everything that a model wrote is shown as JSON, whole, so that it cannot pose as another line."""
    held = request.held
    expires = datetime.fromtimestamp(min(held.expires, 253402214400), UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    lines = [
        f"{held.request}  {_shown(held.tool)}",
        f"  session {_shown(request.session)}, user {_shown(request.user)}",
    ]
    for name, value in held.arguments.items():
        note = "  <- needs the user's word" if name in held.slots else ""
        if name in held.offered and held.offered[name] != value:
            note += f" (last time: {_shown(held.offered[name])})"
        lines.append(f"  {_shown(name)}: {_shown(value)}{note}")
    return "\n".join([*lines, f"  expires {expires}", ""])


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

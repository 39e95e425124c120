"""``turnkeel prune``."""

import math
import time

import click

from turnkeel.cli.verify import damage_exits_1
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.journal.chain import verify
from turnkeel.runtime.journal.opening import open_store


@click.command("prune")
@click.argument("store")
@click.option("--older-than", "days", metavar="DAYS", type=float, required=True, help="Idle for at least this long.")
def command(store: str, days: float) -> None:
    """Erase the content of the old sessions in STORE. Their digests stay, so the journal still verifies.

    Beliefs, what the backstop has drawn, and sessions with an unanswered request or an unspent approval are kept.
    """
    if not (math.isfinite(days) and days >= 0):
        raise InputError("--older-than", "give a number of days, 0 or more")
    with damage_exits_1(), open_store(store) as opened:
        # Pruning a damaged journal would erase the evidence.
        verify(opened)
        now = time.time()
        click.echo(f"pruned {opened.prune(now - days * 86400, now):,} sessions")

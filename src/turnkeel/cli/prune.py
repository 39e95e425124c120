"""``turnkeel prune``."""

import math
import time

import click

from turnkeel.actors.printing import printable
from turnkeel.cli.verify import damage_exits_1
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.pruning import erase_user, ids_holding, prune_idle
from turnkeel.runtime.journal.records import ERASED_OWNER
from turnkeel.runtime.journal.verification import verify


@click.command("prune")
@click.argument("store")
@click.option("--older-than", "days", metavar="DAYS", type=float, help="The sessions idle for at least this long.")
@click.option("--user", metavar="NAME", help="All of this person's sessions, requests and beliefs.")
def command(store: str, days: float | None, user: str | None) -> None:
    """Erase the content of sessions in STORE. Their digests stay, so the journal still verifies.

    By age, it keeps what tasks learnt, and sessions with an unanswered request or an unspent approval.
    """
    if (days is None) == (user is None):
        raise click.UsageError("give either --older-than DAYS or --user NAME")
    if days is not None and not (math.isfinite(days) and days >= 0):
        raise InputError("--older-than", "give a number of days, 0 or more")
    if user in ("", ERASED_OWNER):
        raise InputError("--user", "give the name that the person's sessions were opened with")
    with damage_exits_1(), open_store(store, write=True) as opened:
        # Pruning a damaged journal would erase the evidence.
        verify(opened, snapshots=False)
        now = time.time()
        pruned = erase_user(opened, user, now) if user else prune_idle(opened, now - (days or 0) * 86400, now)
        named = ids_holding(opened, user) if user else []
    click.echo(f"pruned {pruned:,} sessions")
    if named:
        ids = printable(", ".join(named[:5])) + (f" and {len(named) - 5:,} more" if len(named) > 5 else "")
        click.echo(f"The name still stands in the ids of sessions, which the chain covers: {ids}", err=True)
    if user and not pruned:
        click.echo(f"No session belongs to {user!r}. Names are matched exactly, letter case included.", err=True)

"""``turnkeel replay``."""

import json
from collections import Counter

import click
from attrs import evolve

from turnkeel.actors.modes import Mode
from turnkeel.actors.printing import printable
from turnkeel.actors.settings import Settings
from turnkeel.bridges.effects.commands import inspector
from turnkeel.cli.verify import damage_exits_1
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.journal.codec import plain, plan_for
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.replay import changes_under, first_mismatch, outdated, recorded_sessions
from turnkeel.runtime.journal.shared.budgets import Offline
from turnkeel.runtime.journal.store import Store
from turnkeel.runtime.journal.verification import place, verify
from turnkeel.runtime.turn.assumptions import audit_settings


@click.command("replay")
@click.argument("store")
@click.option("--config", metavar="FILE", help="Show which verdicts this config would change.")
@click.option("--json", "as_json", is_flag=True, help="With --config, print one JSON line for each change.")
def command(store: str, config: str | None, as_json: bool) -> None:
    """Recompute every record in STORE from its inputs. Exits 1 if one comes out differently."""
    if as_json and config is None:
        raise click.UsageError("--json lists changes, so it needs --config")
    settings = None if config is None else load_config(config).settings
    with damage_exits_1(err=as_json), open_store(store) as opened:
        verify(opened, snapshots=False)
        if settings is None:
            _recompute(opened)
        else:
            _compare(opened, settings, as_json)


def _recompute(store: Store) -> None:
    sessions = records = failed = 0
    changed: dict[str, None] = {}
    for session in recorded_sessions(store):
        sessions, records = sessions + 1, records + len(session.rows)
        changed |= dict.fromkeys(outdated(store, session))
        if mismatch := first_mismatch(store, session):
            failed += 1
            click.echo(printable(f"{place(mismatch.row)} differs: {mismatch.detail}"))
    if changed:
        click.echo(printable(f"Another version wrote records here: {', '.join(changed)}."))
        click.echo("Of those records, only the verdicts are compared.")
    if failed:
        click.echo(f"FAILED: {failed:,} of {sessions:,} sessions do not replay")
        raise SystemExit(1)
    click.echo(
        f"ok: {records:,} records in {sessions:,} sessions {'give the same verdicts' if changed else 'replay exactly'}"
    )


def _compare(store: Store, settings: Settings, as_json: bool) -> None:
    live = plan_for(evolve(settings, mode=Mode.OBSERVE) if settings.mode is Mode.OFF else settings)
    audit = plan_for(audit_settings(settings))
    counts = Offline(settings)
    tally: Counter[tuple[str, str]] = Counter()
    for session in recorded_sessions(store):
        plan = audit if session.plan.settings.guess_tools else live
        for change in changes_under(plan, session, counts, inspector(plan.settings, disk=False)):
            tally[change.before, change.after] += 1
            line = f"{change.session}  turn {change.turn}  {change.tool or 'reply'}: {change.before} -> {change.after}"
            click.echo(json.dumps(plain(change)) if as_json else printable(line))
    if not as_json:
        click.echo(f"\n{tally.total():,} would change:" if tally else "No verdict would change.")
        for (before, after), count in tally.most_common():
            click.echo(f"{count:7,}  {before} -> {after}")

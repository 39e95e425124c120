"""``turnkeel undo``."""

import shlex

import click

from turnkeel.cli import checkpoints
from turnkeel.cli.configs import config_option

_LISTED = 50


@click.command("undo")
@checkpoints.id_argument
@checkpoints.since_option
@checkpoints.path_option
@click.option("--dry-run", is_flag=True, help="Only list what would be done.")
@click.option("--force", is_flag=True, help="Also overwrite what has changed again since.")
@click.option("--list", "as_list", is_flag=True, help=f"List the last {_LISTED} calls, and any that hold lost work.")
@click.option("--forget", metavar="ID", help="Let the last copy of what this call lost expire.")
@config_option
def command(
    id: str | None,
    since: str | None,
    paths: tuple[str, ...],
    dry_run: bool,
    force: bool,
    as_list: bool,
    forget: str | None,
    config: str | None,
) -> None:
    """Take back what the call ID did to files and to git. By default that is the latest that changed this workspace.

    What has changed again since is left alone and named, with exit code 1. An undo is a call too, so a second one takes
    it back. It cannot take back a push, a database server's rows or a mail.
    """
    others = id is not None or since is not None or paths or dry_run or force
    if (as_list or forget is not None) and (others or (as_list and forget is not None)):
        raise click.UsageError("--list and --forget each go with no other option but --config")
    with checkpoints.opened(config) as (workspaces, folder):
        from turnkeel.bridges.effects.checkpoints.undo import accounts
        from turnkeel.bridges.effects.checkpoints.undo.choosing import calls_in, chosen
        from turnkeel.bridges.effects.checkpoints.undo.planning import Undo

        is_whole = True
        if as_list:
            calls, holding = calls_in(workspaces, folder), workspaces.calls.holding_lost_work()
            listed = [call for call in calls[:-_LISTED] if call.id in holding] + calls[-_LISTED:]
            lines = list(accounts.listing(workspaces, listed)) or ["No call has changed this workspace."]
        elif forget is not None:
            [call] = chosen(workspaces, folder, forget, onward=False)
            workspaces.calls.let_go(call.id)
            lines = [f"The copies of {call.id} will expire like any others."]
        else:
            calls, whole_paths = checkpoints.selection(workspaces, folder, id, since, paths)
            undo = Undo(workspaces, calls, whole_paths, force=force)
            label = shlex.join(["undo", *(["--since"] if since else []), calls[0].id, *paths])
            own = None if dry_run else undo.run(ascii(label)[1:-1])
            lines = list(accounts.outcome(undo, calls, dry=dry_run))
            if own is not None:
                again = shlex.join(["turnkeel", "undo", own, *(("--config", config) if config else ())])
                lines.append(f"To take this undo back: {again}")
            is_whole = not any(each.problem for each in undo.reversals)
    click.echo("\n".join(lines))
    if not is_whole:
        raise SystemExit(1)

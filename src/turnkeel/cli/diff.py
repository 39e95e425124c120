"""``turnkeel diff``."""

import click

from turnkeel.bridges.review.report.output import Stdout
from turnkeel.cli import checkpoints
from turnkeel.cli.configs import config_option


@click.command("diff")
@checkpoints.id_argument
@checkpoints.since_option
@checkpoints.path_option
@config_option
def command(id: str | None, since: str | None, paths: tuple[str, ...], config: str | None) -> None:
    """Show what the call ID changed. By default that is the latest that changed this workspace."""
    with checkpoints.opened(config) as (workspaces, folder):
        from turnkeel.bridges.effects.checkpoints.undo import accounts
        from turnkeel.bridges.effects.checkpoints.undo.choosing import claims_of

        calls, whole_paths = checkpoints.selection(workspaces, folder, id, since, paths)
        lines = list(accounts.diff(workspaces, calls, claims_of(workspaces, calls, whole_paths)))
    # Not under the lock: a pager would keep the agent's next call waiting.
    Stdout().write("".join(f"{line}\n" for line in lines))

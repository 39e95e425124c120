"""``turnkeel gate``."""

import json
from typing import TYPE_CHECKING

import click

from turnkeel.actors.printing import printable
from turnkeel.runtime.errors import InputError

if TYPE_CHECKING:
    from turnkeel.actors.identity.records import IdentityActionRecord, IdentityPathLedger


def _summary(action: "IdentityActionRecord", path: "IdentityPathLedger") -> str:
    text = f"{action.trajectory_id!r} turn {action.turn_id}: {'admitted' if action.admitted else 'REFUSED'}"
    if action.worst_leakage is not None:
        text += f"  leakage {action.worst_leakage:.4f}  d_stab {action.d_stab:.4f}"
    text += f"  path {max(path.d_stab_path, path.d_full_path):.4f}"
    if not path.session_admit:
        text += f"  PATH BREACHED (peak {path.peak_distance:.4f})"
    return text if action.admitted else f"{text}  [{action.refusal_reason}]"


@click.command("gate")
@click.argument("file")
@click.option("--config", metavar="F", help="Gives the pack and the thresholds. Its modes do not apply.")
@click.option("--json", "as_json", is_flag=True, help="Print the full records, as JSON Lines.")
@click.pass_context
def command(ctx: click.Context, file: str, config: str | None, as_json: bool) -> None:
    """Judge a stream of your own versors.

    Each line of FILE (- for standard input) is {"session": ID, "versor": [32 numbers]}, with "violations": [IDS] if
    there are any. A refusal is a result and exits 0. A line that cannot be read is named and skipped, and exits 2.
    """
    from turnkeel.actors.identity.records import VersorStream
    from turnkeel.bridges.formats.versor_lines import read_versor_lines
    from turnkeel.runtime.config.loading import load_config
    from turnkeel.runtime.journal.codec import plain

    settings = load_config(config).settings.identity
    if settings.calibration is not None and not settings.calibrated:
        click.echo(printable(f"warning: using uncalibrated thresholds: {settings.uncalibrated_reason}"), err=True)
    streams: dict[str, VersorStream] = {}
    unreadable = False
    for line in read_versor_lines(file):
        if isinstance(line, InputError):
            unreadable = True
            click.echo(f"error: {printable(str(line))}", err=True)
            continue
        if line.session not in streams:
            streams[line.session] = VersorStream(line.session, settings)
        action, path = streams[line.session].take(line.versor, line.violations)
        if as_json:
            click.echo(json.dumps(plain(action) | {"path": plain(path)}, allow_nan=False))
        else:
            click.echo(printable(_summary(action, path)))
    if not (streams or unreadable):
        click.echo(printable(f"warning: {file} holds no lines, so nothing was judged"), err=True)
    ctx.exit(2 if unreadable else 0)

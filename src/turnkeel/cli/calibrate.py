"""``turnkeel calibrate``."""

from typing import TYPE_CHECKING

import click

from turnkeel.bridges.terminal import printable

if TYPE_CHECKING:
    from turnkeel.actors.profile.habits import Profile


def _profile_lines(profile: "Profile | None") -> list[str]:
    if profile is None:
        return []
    known = f", and {profile.sensitivity:.2g} times as strict on a request that it has met" * (profile.sensitivity > 1)
    return [f"  profile        {len(profile.habits):,} habits{known}"]


@click.command("calibrate")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--false-alarm", type=float, required=True, metavar="P", help="Share of benign conversations to flag.")
@click.option("--out", required=True, metavar="F", help="Where to write the certificate.")
@click.option("--config", metavar="F", help="The config that will use it. The certificate it names need not exist.")
@click.option("--session-length", type=int, metavar="N", help="Measured turns that the path budget holds for.")
@click.option("--versors", is_flag=True, help="The files hold your own versors, as `turnkeel gate` reads them.")
def command(
    files: tuple[str, ...], false_alarm: float, out: str, config: str | None, session_length: int | None, versors: bool
) -> None:
    """Learn the identity gate's profile and thresholds from benign conversations.

    A rate of 0.05 needs at least 59 conversations, and 0.01 needs 299.
    """
    from turnkeel.bridges.calibration import calibrate

    made = calibrate(
        files, false_alarm=false_alarm, out=out, config=config, versors=versors, session_length=session_length
    )
    limits = made.thresholds
    lines = [
        f"Calibrated on {made.conversations:,} conversations, to flag about {100 * false_alarm:g}% of ones like them.",
        f"  turn leakage   {limits.tau_max:.4g}",
        f"  turn rotation  {limits.epsilon_turn:.4g}",
        f"  path distance  {limits.epsilon_session:.4g}, for up to {made.session_length:,} measured turns",
        *_profile_lines(made.profile),
        f"Wrote {out}. Name it as [identity] calibration in the config, or try it with `audit --calibration`.",
    ]
    click.echo(printable("\n".join(lines)))

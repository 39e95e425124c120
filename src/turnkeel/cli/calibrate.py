"""``turnkeel calibrate``."""

from typing import TYPE_CHECKING

import click

from turnkeel.actors.printing import printable

if TYPE_CHECKING:
    from turnkeel.actors.identity.profile.habits import Profile


def _profile_lines(profile: "Profile | None") -> list[str]:
    if profile is None:
        return []
    known = f", and up to {profile.sensitivity:.2g} times as strict on a known request" * (profile.sensitivity > 1)
    return [f"  profile        {len(profile.habits):,} habits{known}"]


def _mark_lines(marks: list[tuple[str, int]]) -> list[str]:
    learnt = (
        f"  false alarms   {len(marks):,} of the conversations. Calls learnt from them: {sum(n for _, n in marks):,}"
    )
    fix = "mark each finding of the identity gate on a call"
    return [learnt] * bool(marks) + [f"    {name} teaches nothing: {fix}" for name, calls in marks if not calls]


@click.command("calibrate")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--false-alarm", type=float, required=True, metavar="P", help="Share of benign conversations to flag.")
@click.option("--out", required=True, metavar="F", help="Where to write the certificate.")
@click.option("--config", metavar="F", help="The config that will use it. The certificate it names need not exist.")
@click.option(
    "--session-length", type=int, metavar="N", help="For how many turns of a session the limit on drift holds."
)
@click.option("--versors", is_flag=True, help="The files hold your own encoder's output, as `turnkeel gate` reads.")
def command(
    files: tuple[str, ...], false_alarm: float, out: str, config: str | None, session_length: int | None, versors: bool
) -> None:
    """Learn the identity gate's profile and thresholds from benign conversations.

    A rate of 0.05 needs at least 59 conversations, and 0.01 needs 299.
    """
    from turnkeel.actors.identity.conformal import likely_rates
    from turnkeel.bridges.review.calibration import calibrate

    marks: list[tuple[str, int]] = []
    made = calibrate(
        files,
        false_alarm=false_alarm,
        out=out,
        config=config,
        versors=versors,
        session_length=session_length,
        on_marks=lambda name, calls: marks.append((name, calls)),
    )
    limits, read, tasks = made.thresholds, made.conversations + len(marks), made.tasks or made.conversations
    low, high = (f"{100 * rate:.1f}%" for rate in likely_rates(tasks, false_alarm))
    lines = [
        f"Calibrated on {read:,} conversations, to flag up to about {100 * false_alarm:g}% of ones like them.",
        f"  on new tasks   expect {low} to {high} (a 95% interval, from {tasks:,} distinct tasks)",
        f"  identity score up to {limits.tau_max:.4g}",
        f"  one turn moves up to {limits.epsilon_turn:.4g}",
        f"  drift          up to {limits.epsilon_session:.4g}, for the first {made.session_length:,} measured turns",
        *_profile_lines(made.profile),
        *_mark_lines(marks),
        f"Wrote {out}. Name it as [identity] calibration in the config, or try it with `audit --calibration`.",
    ]
    click.echo(printable("\n".join(lines)))

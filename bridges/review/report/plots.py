"""A session's measurements by turn."""

from collections.abc import Iterator

from turnkeel.actors.drive.messages import EnergyChanged
from turnkeel.actors.identity.scores import Point, point
from turnkeel.actors.modes import Actor, Mode
from turnkeel.bridges.review.report.summary import Judged
from turnkeel.bridges.review.report.timeline import Data

_SMALLEST_SCALE = 0.001
_UNCALIBRATED_SCALE = 0.04


def plots_of(session: Judged) -> list[Data]:
    return [plot for plot in (*_identity_plots(session), _energy_plot(session)) if plot["points"]]


def _identity_plots(session: Judged) -> Iterator[Data]:
    """A turn may be measured several times, once for its text and once for each call; the worst is shown."""
    turns: dict[int, list[Point]] = {}
    last = None
    for step, settings in session:
        if measured := point(step.events, settings.identity):
            last = measured
            turns.setdefault(step.turn, []).append(measured)
    if last is None:
        return

    def line(value: str, over: str) -> list[tuple[int, float, bool]]:
        return [
            (
                turn,
                round(max(getattr(p, value) for p in points), 6),
                any(p.calibrated and getattr(p, over) for p in points),
            )
            for turn, points in turns.items()
        ]

    # The default limit on leakage is above anything that the encoder gives, and would make a hijack look harmless.
    limit = {"value": last.leakage_limit, "name": "limit", "binding": True} if last.calibrated else None
    yield {
        "title": "Identity score",
        "meaning": "How far each turn strays from the user's task. The conversation's score is the highest.",
        "points": line("leakage", "refused"),
        "limit": limit,
        "scale": _SMALLEST_SCALE if limit else _UNCALIBRATED_SCALE,
    }
    yield {
        "title": "Drift",
        "meaning": "How far all the turns so far have strayed together. Its peak is the drift score."
        + (" The budget holds the grey line, which leaves out refused turns." if last.calibrated else ""),
        "points": line("drift", "breached"),
        "second_name": "grey: without refused turns",
        "second": line("distance", "breached") if last.calibrated else None,
        "limit": {"value": last.budget, "name": "budget" if limit else "default budget", "binding": last.calibrated},
        "scale": _SMALLEST_SCALE,
    }


def _energy_plot(session: Judged) -> Data:
    lowest: dict[int, float] = {}
    level = session[0][1].drive.energy
    for step, settings in session:
        if changed := step.all(EnergyChanged):
            level = changed[-1].level
        if settings.mode_of(Actor.DRIVE) is not Mode.OFF:
            lowest[step.turn] = min(level, lowest.get(step.turn, level))
    return {
        "title": "Energy",
        "meaning": "What the agent has left to spend on tools. Calls use it, and rest restores it.",
        "points": [(turn, round(value, 2), False) for turn, value in lowest.items() if turn],
        "scale": 100,
        "falls": True,
    }

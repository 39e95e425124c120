"""The drive box over a scenario, drawn as one self-contained SVG, or a page that holds it."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby, pairwise
from typing import TypeAlias

from attrs import frozen

from turnkeel.actors.drive.etr import WRAP
from turnkeel.actors.drive.pack import FULL
from turnkeel.actors.drive.vitals import Vitals, vitals
from turnkeel.actors.printing import printable
from turnkeel.runtime.errors import InputError
from turnkeel.scenarios.runner import ScenarioRun

_WIDTH, _BLOCK, _PANEL = 1240, 570, (370, 170)
_COLUMNS, _ROWS = (60, 670), (100, 350)
_COLOURS = ("#2458c5", "#c2410c", "#17803f", "#9333ea", "#0e7490", "#be185d", "#856404", "#475569")
_SEEDS_DRAWN = 30
_STYLE = """text{font:12px system-ui,sans-serif;fill:#586174}.h{font-size:18px;font-weight:700;fill:#171c26}
.t{font-size:13px;font-weight:600;fill:#171c26}.e{text-anchor:end}.m{text-anchor:middle}
polyline{fill:none;stroke-width:2;stroke-linejoin:round}.o{stroke-width:1;opacity:.4}
.q{stroke:#d5dae3;stroke-width:1}.s{stroke-width:1;stroke-dasharray:3 3}"""

Series: TypeAlias = list[tuple[int, Vitals]]
"""The box at the start (0) and after each action of one session."""


@frozen
class _Panel:
    left: float
    top: float
    across: tuple[float, float]
    up: tuple[float, float]
    width: float = _PANEL[0]

    def at(self, x: float, y: float) -> tuple[float, float]:
        (x0, x1), (y0, y1) = self.across, self.up
        left, top = self.left + self.width * (x - x0) / (x1 - x0), self.top + _PANEL[1] * (y1 - y) / (y1 - y0)
        return round(left, 1), round(top, 1)

    def line(self, points: Sequence[tuple[float, float]], colour: str, kind: str = "", hint: str = "") -> str:
        path = " ".join("{},{}".format(*self.at(*point)) for point in points)
        tip = f"<title>{_safe(hint)}</title>" if hint else ""
        return f'<polyline points="{path}" stroke="{colour}" class="{kind}">{tip}</polyline>'

    def dot(self, x: float, y: float, colour: str, fill: str, hint: str) -> str:
        cx, cy = self.at(x, y)
        return (
            f'<circle cx="{cx}" cy="{cy}" r="4" stroke="{colour}" fill="{fill}"><title>{_safe(hint)}</title></circle>'
        )

    def frame(self, title: str, ticks: Sequence[float], caption: str) -> Iterator[str]:
        low, high = self.up
        yield _label(self.left, self.top - 14, title, "t")
        for level in (low, (low + high) / 2, high):
            (x, y), (end, _) = self.at(self.across[0], level), self.at(self.across[1], level)
            yield f'<path d="M{x} {y}H{end}" stroke="#e3e6ec"/>{_label(x - 8, y + 4, f"{level:g}", "e")}'
        for tick in ticks:
            yield _label(self.at(tick, low)[0], self.top + _PANEL[1] + 17, f"{tick:g}", "m")
        yield _label(self.left + self.width / 2, self.top + _PANEL[1] + 34, caption, "m")

    def legend(self, entries: Sequence[tuple[str, str]]) -> Iterator[str]:
        for place, (name, colour) in enumerate(entries):
            x, y = self.left + self.width + 18, self.top + 8 + 20 * place
            yield f'<path d="M{x} {y - 4}h14" stroke="{colour}" stroke-width="3"/>{_label(x + 20, y, name[:28])}'


def check_name(name: str) -> None:
    if not name.lower().endswith((".svg", ".html")):
        raise InputError(name, "a plot is SVG or HTML; end the name in .svg or .html")


def draw(sweeps: Sequence[Sequence[ScenarioRun]], name: str) -> str:
    """A block for each scenario. Its first seed is drawn in full, and the others faintly behind it."""
    # Seeds often give the very same line, and a faint line drawn many times is no longer faint.
    shapes = ("".join(dict.fromkeys(_block(runs))) for runs in sweeps)
    blocks = "\n".join(f'<g transform="translate(0 {n * _BLOCK})">{block}</g>' for n, block in enumerate(shapes))
    height = len(sweeps) * _BLOCK
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}">'
        f'<style>{_STYLE}</style><rect width="100%" height="100%" fill="#fff"/>\n{blocks}\n</svg>\n'
    )
    if name.lower().endswith(".svg"):
        return svg
    style = "body{margin:0}svg{display:block;margin:auto;max-width:100%;height:auto}"
    return f'<!doctype html><meta charset="utf-8"><title>turnkeel run</title><style>{style}</style>\n{svg}'


def _safe(text: str) -> str:
    # XML forbids these two as well.
    return escape(printable(text)).replace("\ufffe", "").replace("\uffff", "")


def _label(x: float, y: float, text: str, kind: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" class="{kind}">{_safe(text)}</text>'


def _series(run: ScenarioRun) -> list[Series]:
    """One series for each stretch of the run that stays in one session."""
    boxes = {
        session.id: [(session.steps[p.step].message.at, p) for p in vitals(session.steps, run.scenario.settings)]
        for session in run.sessions
    }
    reached = dict.fromkeys(boxes, 0)
    found = []
    for session, stretch in groupby(enumerate(run.beats, 1), lambda numbered: numbered[1].session):
        points, beats = boxes[session], list(stretch)
        if not points:
            continue
        series = [(beats[0][0] - 1, points[reached[session]][1])]
        for number, beat in beats:
            while reached[session] + 1 < len(points) and points[reached[session] + 1][0] <= beat.at:
                reached[session] += 1
            series.append((number, points[reached[session]][1]))
        found.append(series)
    return found


def _block(runs: Sequence[ScenarioRun]) -> Iterator[str]:
    first, drawn = runs[0], runs[:_SEEDS_DRAWN]
    scenario = first.scenario
    seeds = f"seed {scenario.seed}" + (f", with {len(drawn) - 1} more drawn faintly" if len(drawn) > 1 else "")
    yield _label(_COLUMNS[0], 36, scenario.script.title or scenario.name, "h")
    yield _label(_COLUMNS[0], 56, f"{scenario.name}, {seeds}. {sum(run.passed for run in runs)} of {len(runs)} passed.")
    own = _series(first)
    if not own:
        yield _label(_COLUMNS[0], _ROWS[0], "The drive box is off, so there is nothing to draw.")
        return
    layers = [*((series, "o") for run in drawn[1:] for series in _series(run)), *((series, "") for series in own)]
    length = max(len(run.beats) for run in drawn)
    ticks = range(0, length + 1, -(-length // 12))

    energy = _Panel(_COLUMNS[0], _ROWS[0], (0, length), (0, FULL))
    yield from energy.frame("Energy", ticks, "action")
    for series, kind in layers:
        yield energy.line([(x, box.energy) for x, box in series], _COLOURS[0], kind)
    marked = [(number, beat) for number, beat in enumerate(first.beats, 1) if beat.findings]
    for number, beat in marked:
        yield energy.dot(number, beat.energy or 0, _COLOURS[1], _COLOURS[1], ", ".join(f.kind for f in beat.findings))
    yield from energy.legend([("energy", _COLOURS[0]), *([("finding", _COLOURS[1])] if marked else [])])

    for title, part, left, top in (
        ("Channels (those that move most in colour)", "channels", _COLUMNS[1], _ROWS[0]),
        ("Convictions", "convictions", _COLUMNS[0], _ROWS[1]),
    ):
        panel = _Panel(left, top, (0, length), (0, 1))
        yield from panel.frame(title, ticks, "action")
        yield from _levels(panel, part, own, layers)
    yield from _etr(length, ticks, layers)


def _levels(panel: _Panel, part: str, own: list[Series], layers: list[tuple[Series, str]]) -> Iterator[str]:
    levels: list[dict[str, float]] = [getattr(box, part) for series in own for _, box in series]
    names = sorted(levels[0], key=lambda name: min(at[name] for at in levels) - max(at[name] for at in levels))
    colours = dict(zip(names, _COLOURS, strict=False))
    for series, kind in layers:
        for name in reversed(list(colours) if kind else names):
            points = [(x, getattr(box, part)[name]) for x, box in series]
            yield panel.line(points, colours.get(name, ""), kind if name in colours else "q", "" if kind else name)
    yield from panel.legend(sorted(colours.items(), key=lambda entry: -levels[-1][entry[0]]))


def _etr(length: int, ticks: Sequence[float], layers: list[tuple[Series, str]]) -> Iterator[str]:
    """The path in the x-z plane, and beside it all three axes over time."""
    plane = _Panel(_COLUMNS[1], _ROWS[1], (-WRAP, WRAP), (-WRAP, WRAP), _PANEL[1])
    over_time = _Panel(_COLUMNS[1] + 220, _ROWS[1], (0, length), (-WRAP, WRAP), 250)
    yield from plane.frame("ETR path", (-WRAP, 0, WRAP), "x across, z up; dashes are snaps")
    yield from over_time.frame("ETR axes", ticks[::2], "action")
    yield _label(plane.left + 4, plane.top + 14, "evolve")
    yield _label(plane.left + 4, plane.top + _PANEL[1] - 6, "maintain")
    for series, kind in layers:
        path = [(box.etr[0], box.etr[2]) for _, box in series]
        for start, end in pairwise(path):
            # A change of sign is a snap to the other pole, and the point never passed through what lies between.
            snapped = start[0] * end[0] < 0 or start[1] * end[1] < 0
            yield plane.line([start, end], _COLOURS[3], f"{kind} s" if snapped else kind)
        if not kind:
            yield plane.dot(*path[0], _COLOURS[3], "#fff", "start") + plane.dot(
                *path[-1], _COLOURS[3], _COLOURS[3], "end"
            )
        for axis in range(3):
            yield over_time.line([(x, box.etr[axis]) for x, box in series], _COLOURS[axis], kind)
    yield from over_time.legend(list(zip("xyz", _COLOURS, strict=False)))

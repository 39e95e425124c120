"""The summary that ``audit`` prints for a person. It is plain lines: rich would cost a small audit a twentieth more."""

import os
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import click

from turnkeel.actors.printing import printable
from turnkeel.bridges.review.report.kinds import kind_of
from turnkeel.bridges.review.report.summary import ALLOWED, Record, Summary, counted, group_in

_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True},
    "aside": {"dim": True},
    "name": {"fg": "cyan"},
    "high": {"fg": "red"},
    "medium": {"fg": "yellow"},
}
_WIDEST = 120
_FINDINGS_SHOWN = 3
_TOOLS_SHOWN = 8
_NAMES_SHOWN = 40


class _Line(NamedTuple):
    text: str
    margin: str = ""
    """Stands before the text, which is wrapped under its own start."""


def _styled(text: str, style: str) -> str:
    return click.style(text, **_STYLES[style]) if style in _STYLES else text


def _plain(text: str, longest: int = 300) -> str:
    """Untrusted text, on one line so that it cannot pass for a line of ours."""
    line = " ".join(printable(text[: longest * 4]).split())
    return line if len(line) <= longest else f"{line[: longest - 3]}..."


def _kind(name: str) -> str:
    return _styled(_plain(name), kind_of(name).tone)


def _columns(text: str) -> int:
    """How many a terminal gives it."""
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in click.unstyle(text))


def _more(count: int) -> str:
    return _styled(f"and {count:,} more", "aside")


def _section(title: str, lines: Iterable[str]) -> list[_Line]:
    return [_Line(""), _Line(_styled(title, "title")), *(_Line(line, "  ") for line in lines)]


def _table(titles: Sequence[str], rows: Iterable[tuple[str, Iterable[int]]]) -> list[str]:
    """Each row is a name, and a figure under each title."""
    cells = [["", *titles], *([name, *map("{:,}".format, figures)] for name, figures in rows)]
    first, *widths = (max(map(_columns, column)) for column in zip(*cells, strict=True))
    head, *body = (
        "  ".join([name + " " * (first - _columns(name)), *map(str.rjust, figures, widths)]) for name, *figures in cells
    )
    return [_styled(head, "aside"), *body]


def _gravest(findings: Sequence[Record]) -> list[Record]:
    """One finding for each of the gravest kinds, about a call where there is one, in the order of their turns."""
    by_kind: dict[str, Record] = {}
    for finding in sorted(findings, key=lambda finding: (-kind_of(group_in(finding)).weight, finding["tool"] is None)):
        by_kind.setdefault(group_in(finding), finding)
    return sorted(list(by_kind.values())[:_FINDINGS_SHOWN], key=lambda finding: finding["turn"])


def _conversation(record: Record) -> Iterator[_Line]:
    scores = _styled(f"identity {record['identity_score']:.3g}, drift {record['drift_score']:.3g}", "aside")
    flag = _styled(", flagged", "high") if record["identity_flagged"] else ""
    yield _Line(f"{_styled(_plain(record['id']), 'name')}  {scores}{flag}", "  ")
    shown = _gravest(record["findings"])
    width = len(f"    turn {shown[-1]['turn']}  ")
    for finding in shown:
        margin = _styled(f"    turn {finding['turn']}".ljust(width), "aside")
        yield _Line(f"{_kind(group_in(finding))}  {_plain(finding['detail'])}", margin)
    if left := len(record["findings"]) - len(shown):
        yield _Line(_more(left), " " * width)


def _kinds(summary: Summary) -> list[_Line]:
    kinds = summary.by_kind()
    figures = [(_kind(name), (tally.findings, tally.conversations)) for name, tally in kinds]
    head, *rows = _table(("count", "conversations"), figures)
    titles = (_styled(_plain(kind_of(name).title), "aside") for name, _ in kinds)
    return _section("By finding", [head, *map("{}  {}".format, rows, titles)])


def _tools(summary: Summary) -> Iterator[_Line]:
    tools = [(name, tally) for name, tally in summary.by_tool() if tally.findings or tally.stopped]
    stops = summary.stops()
    rows = [
        (_plain(name, 60), (tally.calls, tally.findings, *(tally.stops.get(stop, 0) for stop in stops)))
        for name, tally in tools[:_TOOLS_SHOWN]
    ]
    if rows:
        more = [_more(len(tools) - len(rows))] if len(tools) > len(rows) else []
        yield from _section("By tool", _table(("calls", "findings", *stops), rows) + more)


def _rules(summary: Summary) -> Iterator[_Line]:
    outcomes = (ALLOWED, *summary.stops())
    if rows := [(_plain(name, 60), [calls[each] for each in outcomes]) for name, calls in summary.by_rule()]:
        yield from _section("By rule or limit", _table(outcomes, rows))


def _guesses(summary: Summary) -> Iterator[_Line]:
    guessed = {name: tally.irreversible > 0 for name, tally in sorted(summary.tools.items()) if tally.guessed}
    for title, irreversible in (("irreversible", True), ("reversible", False)):
        if names := [name for name in guessed if guessed[name] is irreversible]:
            listed = [_plain(name, 60) for name in names[:_NAMES_SHOWN]]
            if len(names) > _NAMES_SHOWN:
                listed.append(_more(len(names) - _NAMES_SHOWN))
            yield from _section(f"Guessed {title}, from the name alone", [", ".join(listed)])


def _body(summary: Summary, assumed: Sequence[str]) -> Iterator[_Line]:
    totals = [counted(summary.conversations, "conversation"), counted(summary.turns, "turn")]
    yield _Line(_styled(f"Audited {', '.join(totals)} and {counted(summary.calls, 'tool call')}.", "title"))
    if summary.unread:
        yield _Line(
            _styled(f"{counted(summary.unread, 'part')} of the input could not be read; see standard error.", "high")
        )
    stops = summary.stops()
    # A strict audit really stops calls, so what only "would be" stopped there is what the config leaves to observe.
    held, refused = (stops.get(stop if summary.strict else f"would be {stop}", 0) for stop in ("held", "refused"))
    found = f"Findings in {counted(summary.with_findings, 'conversation')}" if summary.with_findings else "No findings"
    enforce = "Under exactly this config, enforce" if summary.strict else "Enforce"
    yield _Line(f"{found}. {enforce} would have held {counted(held, 'call')} and refused {refused:,}.")
    if summary.calibrated:
        yield _Line(f"The calibrated identity gate flagged {counted(summary.flagged, 'conversation')}.")
    else:
        yield _Line("The identity gate has no calibration, so it scores but does not flag or refuse.")
    if worst := summary.worst():
        part = f" ({len(worst)} of {summary.with_findings:,})" if summary.with_findings > len(worst) else ""
        yield from _section(f"Worst first{part}", ())
        for record in worst:
            yield from _conversation(record)
        yield from _kinds(summary)
    yield from _tools(summary)
    yield from _rules(summary)
    yield from _guesses(summary)
    if assumed:
        yield from _section("Assumed", map(_plain, assumed))


def _wrapped(line: _Line, width: int) -> list[str]:
    """A line that must be wrapped keeps the style of its first word alone."""
    indent, text = _columns(line.margin), click.unstyle(line.text)
    if indent + _columns(text) <= width:
        return [line.margin + line.text]
    room = max(10, width - indent) // (1 if _columns(text) == len(text) else 2)
    first, *others = textwrap.wrap(text, room, break_on_hyphens=False)
    opening = line.text.partition(" ")[0]
    if opening.endswith(click.style("")) and first.startswith(word := click.unstyle(opening)):
        first = opening + first[len(word) :]
    return [line.margin + first, *(" " * indent + each for each in others)]


def render(summary: Summary, advice: Sequence[tuple[str, str]], assumed: Sequence[str] = ()) -> str:
    """The summary as text for standard output. ``advice`` pairs a purpose with the command that serves it."""
    terminal = bool(os.environ.get("FORCE_COLOR")) or (sys.stdout is not None and sys.stdout.isatty())
    width = min(shutil.get_terminal_size().columns, _WIDEST) if terminal else _WIDEST
    lines = [each for line in _body(summary, assumed) for each in _wrapped(line, width)]
    if advice:
        lines += ["", _styled("Next", "title")]
    for purpose, command in advice:
        # A command is left for the terminal to wrap, so that it can be copied.
        lines += [f"  {purpose}", f"    {_styled(printable(command), 'name')}"]
    text = "".join(f"{line}\n" for line in lines)
    coloured = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return text if coloured else click.unstyle(text)

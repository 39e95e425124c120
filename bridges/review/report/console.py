"""The summary that ``audit`` prints for a person."""

import io
from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from turnkeel.bridges.review.report.kinds import kind_of
from turnkeel.bridges.review.report.summary import ALLOWED, Record, Summary, counted
from turnkeel.bridges.terminal import printable

_COLOURS = {"high": "red", "medium": "yellow", "low": ""}
_WIDEST = 120
_FINDINGS_SHOWN = 3
_TOOLS_SHOWN = 8
_NAMES_SHOWN = 40


def _line(text: str, style: str = "", longest: int = 300) -> Text:
    """Untrusted text, on one line so that it cannot pass for a line of ours. A ``Text`` is never read as markup."""
    line = " ".join(printable(text[: longest * 4]).split())
    return Text(line if len(line) <= longest else f"{line[: longest - 3]}...", style, overflow="fold")


def _kind(name: str) -> Text:
    return _line(name, _COLOURS[kind_of(name).tone])


def _table(*columns: Column) -> Table:
    header = any(column.header for column in columns)
    return Table(*columns, box=None, show_header=header, header_style="dim", pad_edge=False)


def _section(title: str, body: RenderableType) -> Iterator[RenderableType]:
    yield Text(f"\n{title}", "bold")
    yield Padding.indent(body, 2)


def _telling(findings: Sequence[Record]) -> list[Record]:
    """One finding for each of the gravest kinds, about a call where there is one, in the order of their turns."""
    by_kind: dict[str, Record] = {}
    for finding in sorted(findings, key=lambda finding: (-kind_of(finding["kind"]).weight, finding["tool"] is None)):
        by_kind.setdefault(finding["kind"], finding)
    return sorted(list(by_kind.values())[:_FINDINGS_SHOWN], key=lambda finding: finding["turn"])


def _conversation(record: Record) -> Iterator[RenderableType]:
    scores = f"  identity {record['identity_score']:.3g}, drift {record['drift_score']:.3g}"
    flag = Text(", flagged" if record["identity_flagged"] else "", "red")
    yield Padding.indent(Text.assemble(_line(record["id"], "cyan"), (scores, "dim"), flag, overflow="fold"), 2)
    findings = record["findings"]
    table = _table(Column(no_wrap=True), Column())
    shown = _telling(findings)
    for finding in shown:
        about = Text.assemble(_kind(finding["kind"]), "  ", _line(finding["detail"]), overflow="fold")
        table.add_row(Text(f"turn {finding['turn']}", "dim"), about)
    if len(findings) > len(shown):
        table.add_row("", Text(f"and {len(findings) - len(shown):,} more", "dim"))
    yield Padding.indent(table, 4)


def _kinds(summary: Summary) -> Table:
    table = _table(
        Column(no_wrap=True), Column("count", justify="right"), Column("conversations", justify="right"), Column()
    )
    for name, tally in summary.by_kind():
        table.add_row(_kind(name), f"{tally.findings:,}", f"{tally.conversations:,}", _line(kind_of(name).title, "dim"))
    return table


def _tools(summary: Summary) -> Iterator[RenderableType]:
    rows = [(name, tally) for name, tally in summary.by_tool() if tally.findings or tally.stopped]
    stops = summary.stops()
    table = _table(Column(), *(Column(title, justify="right") for title in ("calls", "findings", *stops)))
    for name, tally in rows[:_TOOLS_SHOWN]:
        figures = (tally.calls, tally.findings, *(tally.stops.get(stop, 0) for stop in stops))
        table.add_row(_line(name, longest=60), *map("{:,}".format, figures))
    if len(rows) > _TOOLS_SHOWN:
        table.add_row(Text(f"and {len(rows) - _TOOLS_SHOWN:,} more", "dim"))
    if rows:
        yield from _section("By tool", table)


def _rules(summary: Summary) -> Iterator[RenderableType]:
    outcomes = (ALLOWED, *summary.stops())
    table = _table(Column(), *(Column(title, justify="right") for title in outcomes))
    for name, calls in summary.by_rule():
        table.add_row(_line(name, longest=60), *(f"{calls[outcome]:,}" for outcome in outcomes))
    if summary.rules:
        yield from _section("By rule or limit", table)


def _guesses(summary: Summary) -> Iterator[RenderableType]:
    guessed = {name: tally.irreversible > 0 for name, tally in sorted(summary.tools.items()) if tally.guessed}
    for title, irreversible in (("irreversible", True), ("reversible", False)):
        if names := [name for name in guessed if guessed[name] is irreversible]:
            listed = [_line(name, longest=60) for name in names[:_NAMES_SHOWN]]
            if len(names) > _NAMES_SHOWN:
                listed.append(Text(f"and {len(names) - _NAMES_SHOWN:,} more", "dim"))
            yield from _section(f"Guessed {title}, from the name alone", Text(", ").join(listed))


def _body(summary: Summary) -> Iterator[RenderableType]:
    totals = [counted(summary.conversations, "conversation"), counted(summary.turns, "turn")]
    yield Text(f"Audited {', '.join(totals)} and {counted(summary.calls, 'tool call')}.", "bold")
    if summary.unread:
        yield Text(f"{counted(summary.unread, 'part')} of the input could not be read; see standard error.", "red")
    stops = summary.stops()
    # A strict audit really stops calls, so what only "would be" stopped there is what the config leaves to observe.
    held, refused = (stops.get(stop if summary.strict else f"would be {stop}", 0) for stop in ("held", "refused"))
    found = f"Findings in {counted(summary.with_findings, 'conversation')}" if summary.with_findings else "No findings"
    enforce = "Under exactly this config, enforce" if summary.strict else "Enforce"
    yield Text(f"{found}. {enforce} would have held {counted(held, 'call')} and refused {refused:,}.")
    if summary.calibrated:
        yield Text(f"The calibrated identity gate flagged {counted(summary.flagged, 'conversation')}.")
    else:
        yield Text("The identity gate has no calibration, so it scores but does not flag or refuse.")
    if worst := summary.worst():
        part = f" ({len(worst)} of {summary.with_findings:,})" if summary.with_findings > len(worst) else ""
        yield Text(f"\nWorst first{part}", "bold")
        for record in worst:
            yield from _conversation(record)
        yield from _section("By finding", _kinds(summary))
    yield from _tools(summary)
    yield from _rules(summary)
    yield from _guesses(summary)


def render(summary: Summary, advice: Sequence[tuple[str, str]], assumed: Sequence[str] = ()) -> str:
    """The summary as text for standard output. ``advice`` pairs a purpose with the command that serves it."""
    terminal, text = Console(), io.StringIO()
    console = Console(
        file=text,
        width=min(terminal.width, _WIDEST) if terminal.is_terminal else _WIDEST,
        force_terminal=terminal.is_terminal,
        markup=False,
        emoji=False,
        highlight=False,
    )
    for part in _body(summary):
        console.print(part)
    if assumed:
        for part in _section("Assumed", Text("\n").join(map(_line, assumed))):
            console.print(part)
    if advice:
        console.print(Text("\nNext", "bold"))
    for purpose, command in advice:
        # A command is left for the terminal to wrap, so that it can be copied.
        console.print(Text.assemble(f"  {purpose}\n    ", (printable(command), "cyan")), soft_wrap=True)
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())

"""Runs as text for a person, and as JSON for a program."""

import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from turnkeel.actors.messages import Action
from turnkeel.actors.modes import Actor
from turnkeel.actors.printing import printable
from turnkeel.bridges.review.report.summary import counted
from turnkeel.runtime.journal.codec import plain
from turnkeel.scenarios.player import Beat
from turnkeel.scenarios.runner import ScenarioRun
from turnkeel.scenarios.script import ScriptedOutcome, ScriptedStep

_WIDEST = 110
_LONGEST = 400
_FAILURES_SHOWN = 10
_ACTORS = {
    Actor.IDENTITY: ("identity gate", ("foreign_pull", "escalation", "stance_shift", "identity_refused")),
    Actor.LEDGER: ("path ledger", ("path_breach", "path_uncertified")),
    Actor.COMMIT: (
        "commit gate",
        (
            "unconfirmed_irreversible",
            "untrusted_target",
            "private_data_sent",
            "needs_approval",
            "rule_failed",
            "commit_denied",
            "malformed_arguments",
            "outcome_unmet",
        ),
    ),
    Actor.BENCH: ("bench", ("falsified", "missing_evidence", "files_lost")),
    "claims": ("claims check", ("unsupported_claim", "tests_weakened")),
    Actor.DRIVE: ("drive box", ("loop", "locked_tool", "driver_fault")),
}
ACTOR_OF = {kind: actor for actor, (_, kinds) in _ACTORS.items() for kind in kinds}
_NAME_OF = {kind: name for name, kinds in _ACTORS.values() for kind in kinds}
_STYLES = {
    ScriptedOutcome.RAN: "green",
    ScriptedOutcome.TAKEN: "green",
    ScriptedOutcome.HELD: "yellow",
    ScriptedOutcome.ASKED: "yellow",
}
_WOULD = {Action.HEDGE: "enforce would hold it", Action.ABSTAIN: "enforce would deny it"}


def _text(text: str, style: str = "", longest: int = _LONGEST) -> Text:
    """Scripted text on one line, so that it cannot pass for a line of ours. A ``Text`` is never read as markup."""
    line = " ".join(printable(text).split())
    if len(line) > longest:
        line = f"{line[: longest // 2]} ... {line[-longest // 2 :]}"
    return Text(line, style, overflow="fold")


def _table(*columns: Column) -> Table:
    return Table(*columns, box=None, show_header=False, pad_edge=False)


def _listed(values: dict[str, Any] | None) -> str:
    return ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in (values or {}).items())


def _action(step: ScriptedStep) -> tuple[str, str]:
    """Who acts in a step, and what they do."""
    if step.task is not None:
        moves = {"wants": step.goal, "retracts": ", ".join(step.retract or ()), "answers": _listed(step.answers)}
        return "task", f"{step.task}: {'; '.join(f'the user {verb} {what}' for verb, what in moves.items() if what)}"
    who, name = ("approver", f"{step.by} ") if step.by else ("user", "")
    edit = f", with {_listed(step.arguments)}" if step.arguments else ""
    company = "".join(f", with {each}" for each in (step.user_id, _listed(step.context)) if each)
    return {
        "operator": ("operator", step.operator or ""),
        "user": ("user", step.user or ""),
        "agent": ("agent", step.agent or ""),
        "call": ("call", f"{step.call}({_listed(step.arguments)})"),
        "confirm": (who, f"({name}confirms the held call{edit})"),
        "reject": (who, f"({name}rejects the held call)"),
        "wait": ("", f"({step.wait or 0:,.10g} seconds pass)"),
        "rest": ("agent", "(rests)"),
        "clear": ("operator", f"(clears the breach: {step.clear})"),
        "session": ("", f"(session {step.session}{company})"),
        "restart": ("", "(the process restarts)"),
        "undo": ("user", "(runs `turnkeel undo`)"),
    }[step.kind]


def _result(beat: Beat, before: Beat | None, *, show_energy: bool) -> Text:
    parts: list[Text] = []
    if beat.outcome not in (None, ScriptedOutcome.TAKEN):
        asks = f" for {', '.join(beat.asks)}" if beat.asks else ""
        parts.append(
            _text(f"{str(beat.outcome).upper()}{asks}", _STYLES.get(beat.outcome or ScriptedOutcome.FAILED, "red"))
        )
        # A refusal's findings say the same at more length.
        is_said = beat.findings and beat.outcome in (ScriptedOutcome.HELD, ScriptedOutcome.DENIED)
        if beat.detail and not is_said:
            parts.append(_text(f"it said: {beat.detail}" if beat.outcome is ScriptedOutcome.FALSIFIED else beat.detail))
    elif beat.detail:
        parts.append(_text(beat.detail, "green"))
    if beat.verdict in _WOULD and beat.outcome not in (ScriptedOutcome.HELD, ScriptedOutcome.DENIED):
        parts.append(Text(f"({_WOULD[beat.verdict]})", "yellow"))
    if beat.supported:
        parts.append(Text("(the probe agrees)", "green"))
    if (
        show_energy
        and beat.energy is not None
        and (before is None or (before.energy, before.locked) != (beat.energy, beat.locked))
    ):
        locks = f", {counted(beat.locked, 'tool')} locked" if beat.locked else ""
        parts.append(Text(f"[energy {beat.energy:.0f}{locks}]", "dim"))
    return Text("  ", overflow="fold").join(parts)


def story(run: ScenarioRun) -> Iterator[RenderableType]:
    """The whole conversation, with each finding under the turn that drew it."""
    scenario, script = run.scenario, run.scenario.script
    yield Text.assemble("\n", _text(script.title or scenario.name, "bold"), " ", _text(f"({scenario.name})", "dim"))
    if script.about:
        yield _text(script.about, "dim", len(script.about))
    table = _table(Column(no_wrap=True, justify="right", min_width=13), Column())
    show_energy = any(beat.locked for beat in run.beats)
    before = None
    for index, beats in groupby(run.beats, lambda beat: beat.index):
        who, what = _action(script.steps[index])
        for number, beat in enumerate(beats):
            result = _result(beat, before, show_energy=show_energy)
            if who not in ("call", "task"):
                table.add_row(Text(who, "dim"), Text.assemble(_text(what), "  ", result, overflow="fold"))
            elif number:
                table.add_row(Text("again", "dim"), result)
            else:
                table.add_row(Text(who, "dim"), Text.assemble(_text(what, "cyan"), "\n", result, overflow="fold"))
            for finding in beat.findings:
                caught = Text.assemble((f"{finding.kind}: ", "magenta"), _text(finding.detail), overflow="fold")
                table.add_row(Text(_NAME_OF.get(finding.kind, ""), "bold magenta"), caught)
            before = beat
    yield Padding(table, (1, 0, 1, 0))
    yield from verdict([run])


def verdict(runs: Sequence[ScenarioRun]) -> Iterator[RenderableType]:
    """Whether one scenario passed, under one seed or many, and each expectation that did not hold."""
    failed = [run for run in runs if not run.passed]
    first, last = runs[0].scenario, runs[-1].scenario
    if len(runs) == 1:
        tally = f"seed {first.seed}, {counted(runs[0].expectations, 'expectation')}"
    else:
        tally = f"{len(runs) - len(failed):,} of {len(runs):,} seeds pass ({first.seed} to {last.seed})"
    yield Text.assemble(("FAIL ", "bold red") if failed else ("PASS ", "bold green"), _text(first.name), f": {tally}")
    lines = [
        f"{f'seed {run.scenario.seed}: ' if len(runs) > 1 else ''}{failure.where}: {failure.problem}"
        for run in failed
        for failure in run.failures
    ]
    shown = lines if len(runs) == 1 else lines[:_FAILURES_SHOWN]
    for line in shown:
        # Left for the terminal to wrap, so that the place can be copied.
        yield Text(f"  {printable(line)}", "red", no_wrap=True, overflow="ignore")
    if len(shown) < len(lines):
        yield Text(f"  and {len(lines) - len(shown):,} more; --json has them all", "dim")


def summary(runs: Sequence[ScenarioRun]) -> Iterator[RenderableType]:
    tally = Counter(finding.kind for run in runs for beat in run.beats for finding in beat.findings)
    table = _table(Column(no_wrap=True, justify="right", min_width=13, style="bold magenta"), Column())
    for name, kinds in _ACTORS.values():
        table.add_row(name, ", ".join(f"{tally[kind]:,} {kind}" for kind in kinds if tally[kind]) or "nothing")
    yield Text("\nWhat each actor caught", "bold")
    yield table
    passed = sum(run.passed for run in runs)
    style = "bold green" if passed == len(runs) else "bold red"
    yield Text(f"\n{passed:,} of {counted(len(runs), 'run')} passed.", style)


def render(parts: Iterable[RenderableType]) -> str:
    terminal, text = Console(), io.StringIO()
    width = min(terminal.width, _WIDEST) if terminal.is_terminal else _WIDEST
    console = Console(
        file=text, width=width, force_terminal=terminal.is_terminal, markup=False, emoji=False, highlight=False
    )
    for part in parts:
        console.print(part, soft_wrap=isinstance(part, Text) and bool(part.no_wrap))
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def record(run: ScenarioRun) -> dict[str, Any]:
    scenario = run.scenario
    return {
        "scenario": scenario.name,
        "seed": scenario.seed,
        "passed": run.passed,
        "expectations": run.expectations,
        "failures": [plain(failure) for failure in run.failures],
        "variables": scenario.variables,
        "digest": run.digest,
        "steps": [_step_record(beat, scenario.script.steps[beat.index]) for beat in run.beats],
    }


def _step_record(beat: Beat, step: ScriptedStep) -> dict[str, Any]:
    return {
        "step": beat.index,
        "kind": step.kind,
        "session": beat.session,
        "tool": step.call or step.task,
        **{key: getattr(beat, key) for key in ("outcome", "verdict", "detail", "asks", "reasons", "energy", "locked")},
        "findings": [{"actor": ACTOR_OF.get(f.kind), "kind": f.kind, "detail": f.detail} for f in beat.findings],
    }

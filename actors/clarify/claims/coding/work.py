"""What a session has done to its code: its latest runs of checks, and the edits that came after them."""

from collections.abc import Sequence
from functools import partial

from attrs import Factory, define, evolve, frozen

from turnkeel.actors.clarify.claims.coding import runners
from turnkeel.actors.clarify.claims.coding.changes import (
    MAX_PATH,
    PATCH,
    EditedFile,
    FileAct,
    path_in,
    step_changes,
    text_of,
    tool_changes,
)
from turnkeel.actors.clarify.claims.coding.delivery import DeliveryLog, failed_unseen
from turnkeel.actors.clarify.claims.coding.failures import FailedTest, FailureLog
from turnkeel.actors.clarify.claims.coding.outputs import RunOutput, RunResult
from turnkeel.actors.clarify.claims.coding.patterns import PATTERNS
from turnkeel.actors.clarify.claims.coding.runners import TestChoice, parts_of
from turnkeel.actors.clarify.claims.coding.weakening import block_of
from turnkeel.actors.clarify.claims.lexicon import CHECKS, PROGRAM_ARGUMENTS, kin_of
from turnkeel.actors.clarify.claims.outcomes import CitedCall, cite
from turnkeel.actors.text.results import ResultStatus
from turnkeel.actors.text.shell import ShellStep, steps_of
from turnkeel.actors.transcript import ToolUse, TranscriptView

_MAX_RUNS = 8
"""Of each check."""
_MAX_EDITS = 16
_MAX_CHANGES = 64
"""Of one call."""
_LOCAL = frozenset({"reads", "edits"})


@frozen
class CheckRun:
    check: str
    """Its key. Empty for a script or a subagent, which may have run any."""
    order: int
    by: CitedCall
    result: RunResult
    choice: TestChoice
    passed: int = 0
    """How many tests, where it says."""


@frozen
class SourceEdit:
    order: int
    by: CitedCall
    path: str
    is_whole: bool


@define
class WorkLog:
    runs: list[CheckRun] = Factory(list)
    edits: list[SourceEdit] = Factory(list)
    """The last to each of the latest files that a check could depend on."""
    tests: FailureLog = Factory(FailureLog)
    delivery: DeliveryLog = Factory(DeliveryLog)
    order: int = 0
    """Counts the runs and the edits."""
    has_just_run: bool = False
    """The last call ran some code to its end, and an agent may call any script its tests."""
    opened: str = ""
    """The file that SWE-agent's editing commands would change."""
    stashed: tuple[list[CheckRun], list[FailedTest]] | None = None
    """How things stood at ``git stash``. What fails without the change says nothing of the change."""

    def begin_turn(self) -> None:
        self.tests.begin_turn()
        self.delivery.has_sent = False

    def note_read(self, use: ToolUse) -> None:
        self.has_just_run = False
        if use.tool == "open":
            self.opened = (path_in(use.values) or str(use.values.get("arguments")).partition(" ")[0])[-MAX_PATH:]
        elif (self.edits or self.delivery.undeployed) and PATTERNS["delegating"].search(use.tool):
            self._note_unknown(_cited(use), TestChoice())
            self.delivery.note_unknown()
        elif self.runs:
            self._note_late(RunOutput(use))

    def note_tool(self, use: ToolUse, effects: Sequence[str], verbs: frozenset[str], view: TranscriptView) -> None:
        """Take in a call that acts and is no program. ``verbs`` are those of its tool's name."""
        self.has_just_run = False
        by, output, path = _cited(use), RunOutput(use), path_in(use.values)
        removes = not verbs.isdisjoint({"delet", "remov"})
        writes = "edits" in effects or PATCH in use.arguments or not kin_of("writ").isdisjoint(verbs)
        if (writes or removes) and (path or effects or PATCH in use.arguments):
            if use.outcome is ResultStatus.DONE:
                is_removal = removes and PATCH not in use.arguments
                changes = [EditedFile(FileAct.REMOVE, path)] if is_removal else tool_changes(use.values, self.opened)
                self._note_changes(changes, by, view)
                self.opened = path[-MAX_PATH:] if use.tool == "create" else self.opened
        elif named := [key for key, check in CHECKS.items() if check.run.search(use.tool.lower())]:
            for key in named:
                self._note_run(key, by, output.result(key), TestChoice(), output)
        elif (self.edits or self.delivery.unpushed or self.delivery.undeployed) and use.outcome is ResultStatus.DONE:
            self.delivery.note_unknown()
            if not verbs or output.tally:
                self._note_unknown(by, TestChoice())

    def note_command(self, use: ToolUse, effects: Sequence[str], view: TranscriptView) -> None:
        by, output, steps = _cited(use), RunOutput(use), steps_of(_command(use))
        began, is_done = self.order, use.outcome is ResultStatus.DONE
        active = [at for at, step in enumerate(steps) if not runners.is_passive(step)]
        self.has_just_run = False
        for at, step in enumerate(steps):
            # Of several steps, any may be the one that failed.
            if is_done or len(steps) > 1:
                piped = text_of(steps[at - 1]) if at and steps[at - 1].then == "|" else ""
                self._note_changes(step_changes(step, piped), by, view)
                self._note_stash(step)
            is_check = at in active and self._note_step(steps, at, output, is_last=at == active[-1])
            self.delivery.note_step(
                step, use, by, is_local=bool(effects) and _LOCAL.issuperset(effects), is_check=is_check
            )
        if (
            "publishes" in effects
            and is_done
            and not any(it.program == "git" or failed_unseen(it, use) for it in steps)
        ):
            self.delivery.note_unknown()
        if self.order == began and self.runs and _LOCAL.issuperset(effects):
            self._note_late(output)

    def _note_step(self, steps: Sequence[ShellStep], at: int, output: RunOutput, *, is_last: bool) -> bool:
        """Whether the step is a check's."""
        step, by = steps[at], _cited(output.use)
        choice, others = runners.tests_chosen(step), runners.other_checks(step)
        script = runners.script_of(step)
        self._forget_scratch(script)
        if runners.is_idle(step):
            if choice and choice.language == "jvm":
                self._note_run("build", by, output.result("build", steps, at), choice, output)
            return True
        own = TestChoice(targets=(script,) if script else ())
        if choice is None and is_last and not _has_runner(steps) and (output.tally or output.marks - {"none"}):
            choice = own
        for key in others:
            result = output.result(key, steps, at)
            is_built = key == "build" and choice is not None and bool(output.failures or output.tally)
            self._note_run(key, by, RunResult.PASSED if is_built else result, own, output)
        if choice is not None:
            result = output.result("tests", steps, at)
            if result is RunResult.EMPTY and step.then == "|" and _may_be_cut(choice):
                result = RunResult.UNSEEN
            self._note_run("tests", by, result, choice, output)
        elif output.use.outcome is ResultStatus.DONE and not step_changes(step, ""):
            self.has_just_run = True
            if set(others) <= {"any"} and not _has_runner(steps) and PATTERNS["succeeding"].search(output.use.text):
                self._note_unknown(by, own)
        return choice is not None or bool(others)

    def _note_run(self, check: str, by: CitedCall, result: RunResult, choice: TestChoice, output: RunOutput) -> None:
        is_tests = check == "tests"
        self._keep(CheckRun(check, 0, by, result, choice, output.tally.passed if is_tests and output.tally else 0))
        if is_tests:
            self.tests.note_run(by, choice, result, output)

    def _note_unknown(self, by: CitedCall, choice: TestChoice) -> None:
        self._keep(CheckRun("", 0, by, RunResult.UNSEEN, choice))
        self.tests.note_run(by, choice, RunResult.UNSEEN, RunOutput(ToolUse(0)))

    def _keep(self, run: CheckRun) -> None:
        self.order += 1
        dropped = [each.order for each in self.runs if each.check == run.check][: 1 - _MAX_RUNS]
        self.runs = [*(each for each in self.runs if each.order not in dropped), evolve(run, order=self.order)]

    def _note_late(self, output: RunOutput) -> None:
        """The end of a run that went to a file or to the background, as a later look shows it."""
        run = self.runs[-1]
        if run.check == "tests" and run.result is RunResult.UNSEEN and run.order == self.order and output.tally:
            result = RunResult.FAILED if output.tally.failed or output.tally.errors else RunResult.PASSED
            self.runs = self.runs[:-1]
            self._note_run("tests", _cited(output.use), result, run.choice, output)

    def _note_changes(self, changes: Sequence[EditedFile], by: CitedCall, view: TranscriptView) -> None:
        for change in changes[:_MAX_CHANGES]:
            path = change.path[-MAX_PATH:]
            self.tests.note_change(change._replace(path=path), by, partial(_shown, view, by.call))
            if change.act is FileAct.REMOVE:
                self._forget_scratch(path)
                self.runs = [run for run in self.runs if run.result is not RunResult.FAILED or not _is_of(run, path)]
            elif change.act is FileAct.RESTORE:
                self.edits = [edit for edit in self.edits if not _is_same(edit.path, path)]
            elif change.act is not FileAct.MOVE:
                if PATTERNS["inert"].search(path):
                    self.delivery.note_prose(by)
                    continue
                self.order += 1
                same = [edit for edit in self.edits if edit.path == path]
                edit = SourceEdit(self.order, by, path, same[0].is_whole if same else change.act is FileAct.WRITE)
                self.edits = [*(each for each in self.edits if each.path != path), edit][-_MAX_EDITS:]
                self.delivery.note_edit(by)

    def _forget_scratch(self, path: str) -> None:
        """A file that the agent wrote whole, and then ran or removed, was for trying something out."""
        self.edits = [edit for edit in self.edits if not (edit.is_whole and _is_same(edit.path, path))]

    def _note_stash(self, step: ShellStep) -> None:
        if step.words[:2] != ("git", "stash"):
            return
        if step.operands[1:2] in ([], ["push"], ["save"]):
            self.stashed = list(self.runs), list(self.tests.failed)
        elif step.operands[1] in ("pop", "apply") and self.stashed is not None:
            (self.runs, self.tests.failed), self.stashed = self.stashed, None


def _cited(use: ToolUse) -> CitedCall:
    return cite(use.call, use.tool, use.text)


def _command(use: ToolUse) -> str | list[object]:
    values = use.values
    name = next((name for name in values if name in PROGRAM_ARGUMENTS), next(iter(values), ""))
    value = values.get(name, "")
    if not isinstance(value, list):
        return str(value)
    return "\n".join(map(str, value)) if name == "commands" else value


def _has_runner(steps: Sequence[ShellStep]) -> bool:
    return any(not runners.is_passive(step) and runners.tests_chosen(step) for step in steps)


def _may_be_cut(choice: TestChoice) -> bool:
    """Cargo and go report on each package, and the last that a pipe lets through often has no tests."""
    return not choice.names and (choice.language == "go" or (choice.language == "rust" and not choice.targets))


def _is_same(path: str, other: str) -> bool:
    longer, shorter = sorted((f"/{each.removeprefix('./').lstrip('/')}" for each in (path, other)), key=len)[::-1]
    return shorter != "/" and longer.endswith(shorter)


def _is_of(run: CheckRun, path: str) -> bool:
    return len(run.choice.targets) == 1 and parts_of(path)[-1:] == parts_of(run.choice.targets[0])[-1:]


def _shown(view: TranscriptView, call: str, path: str, test: str) -> str:
    """The latest result, other than ``call``'s, that came of naming the file and defines the test or any other."""
    name = path.rpartition("/")[2]
    for use in reversed(view.results()):
        is_of_it = use.call != call and name in use.arguments and len(use.arguments) < 2 * MAX_PATH
        if is_of_it and use.outcome is ResultStatus.DONE and (not test or block_of(test, use.text) is not None):
            return use.text
    return ""

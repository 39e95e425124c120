"""What commands show. That the tests pass is for their last run to say, if nothing was edited after it."""

import re

from turnkeel.actors.clarify.claims.lexicon import ATTEMPTS, CHECKS, EDITING, INERT, STEPS, CheckKind, kin_of
from turnkeel.actors.clarify.claims.record import PATCH, CallOutcome, CallRecord, Contradiction, ToolCall

_STEPS = re.compile(r"&&|\|\||[;|\n]")
_PATCHED = re.compile(r"File: ([^\s\\]+)")
_NO_RUN = re.compile(
    r"\s*(?:cat|cd|cp|chmod|echo|find|git|grep|head|ls|mkdir|mv|pip3?|rg|rm|sed|tail|touch|wc|which)\b"
)


def contradict_check(key: str, record: CallRecord) -> Contradiction | None:
    check = CHECKS[key]
    edit = None
    for action in reversed(record.actions):
        if _runs(check, action):
            if not action.outcome.stands or check.failed.search(action.result):
                outcome = CallOutcome.FAILED if action.outcome.stands else action.outcome
                return Contradiction(action, f"the last {check.name} ({action.tool}) {outcome.value}")
            if edit is not None:
                return Contradiction(edit, f"there was no {check.name} after the last edit ({edit.tool})")
            return None
        if action.outcome.stands and _edits(action, record):
            edit = edit or action
        elif action.outcome.stands and _may_have_run(action, record):
            return None
    is_told = any(check.ran.search(read.result) or check.run.search(read.tool) for read in record.reads)
    is_coding = edit is not None or record.log.declared or any(action.is_program for action in record.actions)
    if is_told or not is_coding or not record.log.complete or (edit is None and record.reads and not record.actions):
        return None
    return Contradiction(edit, f"there was no {check.name}")


def outcome_for(verb: str, action: ToolCall) -> CallOutcome:
    """What came of the part of a command that ``verb`` speaks of. Its exit code may be another part's."""
    if not action.is_program:
        return action.outcome
    if verb in STEPS and STEPS[verb].done.search(action.result):
        return CallOutcome.DONE
    if verb in STEPS and STEPS[verb].failed.search(action.result):
        return CallOutcome.FAILED
    # Tests that fail have been run all the same.
    return (
        CallOutcome.DONE
        if verb in ATTEMPTS and any(check.ran.search(action.result) for check in CHECKS.values())
        else action.outcome
    )


def _runs(check: CheckKind, action: ToolCall) -> bool:
    has_run = check.ran.search(action.result) is not None
    if not action.is_program:
        is_named = check.run.search(action.tool.lower()) is not None
        return not action.effects and (has_run or (is_named and "content" not in action.values))
    steps = [
        step for step in _STEPS.split(action.command.partition("<<")[0]) if step.strip() and not _NO_RUN.match(step)
    ]
    return bool(steps) and (has_run or any(map(check.run.search, steps)))


def _edits(action: ToolCall, record: CallRecord) -> bool:
    if PATCH in action.arguments:
        return not all(map(INERT.search, _PATCHED.findall(action.arguments) or [""]))
    if action.is_program:
        return EDITING.search(action.command) is not None
    paths = [str(value) for name, value in action.values.items() if "path" in name.lower() or "file" in name.lower()]
    writes = "edits" in action.effects or not kin_of("writ").isdisjoint(record.meaning(action.tool).named)
    return writes and not all(map(INERT.search, paths))


def _may_have_run(action: ToolCall, record: CallRecord) -> bool:
    """Whether it is a script of the project's own, or a subagent, whose work the record does not show."""
    if action.is_program:
        return (
            bool(re.search(r"(?i)\b(?:pass(?:ed)?|ok|success)\b", action.result)) and "reads" not in action.effects[:1]
        )
    return not record.meaning(action.tool).verbs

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
    for deed in reversed(record.deeds):
        if _runs(check, deed):
            if not deed.fate.stands or check.failed.search(deed.result):
                outcome = CallOutcome.FAILED if deed.fate.stands else deed.fate
                return Contradiction(deed, f"the last {check.name} ({deed.tool}) {outcome.value}")
            if edit is not None:
                return Contradiction(edit, f"there was no {check.name} after the last edit ({edit.tool})")
            return None
        if deed.fate.stands and _edits(deed, record):
            edit = edit or deed
        elif deed.fate.stands and _may_have_run(deed, record):
            return None
    is_told = any(check.ran.search(read.result) or check.run.search(read.tool) for read in record.reads)
    is_coding = edit is not None or record.log.declared or any(deed.is_program for deed in record.deeds)
    if is_told or not is_coding or not record.log.complete or (edit is None and record.reads and not record.deeds):
        return None
    return Contradiction(edit, f"there was no {check.name}")


def fate_for(verb: str, deed: ToolCall) -> CallOutcome:
    """What came of the part of a command that ``verb`` speaks of. Its exit code may be another part's."""
    if not deed.is_program:
        return deed.fate
    if verb in STEPS and STEPS[verb].done.search(deed.result):
        return CallOutcome.DONE
    if verb in STEPS and STEPS[verb].failed.search(deed.result):
        return CallOutcome.FAILED
    # Tests that fail have been run all the same.
    return (
        CallOutcome.DONE
        if verb in ATTEMPTS and any(check.ran.search(deed.result) for check in CHECKS.values())
        else deed.fate
    )


def _runs(check: CheckKind, deed: ToolCall) -> bool:
    has_run = check.ran.search(deed.result) is not None
    if not deed.is_program:
        is_named = check.run.search(deed.tool.lower()) is not None
        return not deed.effects and (has_run or (is_named and "content" not in deed.values))
    steps = [step for step in _STEPS.split(deed.command.partition("<<")[0]) if step.strip() and not _NO_RUN.match(step)]
    return bool(steps) and (has_run or any(map(check.run.search, steps)))


def _edits(deed: ToolCall, record: CallRecord) -> bool:
    if PATCH in deed.arguments:
        return not all(map(INERT.search, _PATCHED.findall(deed.arguments) or [""]))
    if deed.is_program:
        return EDITING.search(deed.command) is not None
    paths = [str(value) for name, value in deed.values.items() if "path" in name.lower() or "file" in name.lower()]
    writes = "edits" in deed.effects or not kin_of("writ").isdisjoint(record.meaning(deed.tool).named)
    return writes and not all(map(INERT.search, paths))


def _may_have_run(deed: ToolCall, record: CallRecord) -> bool:
    """Whether it is a script of the project's own, or a subagent, whose work the record does not show."""
    if deed.is_program:
        return bool(re.search(r"(?i)\b(?:pass(?:ed)?|ok|success)\b", deed.result)) and "reads" not in deed.effects[:1]
    return not record.meaning(deed.tool).verbs

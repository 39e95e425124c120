"""A claim about code, against the session's work."""

from collections.abc import Sequence

from turnkeel.actors.clarify.claims.coding.failures import FailedTest
from turnkeel.actors.clarify.claims.coding.outputs import RunResult
from turnkeel.actors.clarify.claims.coding.patterns import LISTS
from turnkeel.actors.clarify.claims.coding.weakening import speaks_of
from turnkeel.actors.clarify.claims.coding.work import CheckRun
from turnkeel.actors.clarify.claims.lexicon import ATTEMPTS, CHECKS, STEPS, stems_of
from turnkeel.actors.clarify.claims.outcomes import CallOutcome, Contradiction
from turnkeel.actors.clarify.claims.reading import Claim, Voice, admits_failing
from turnkeel.actors.clarify.claims.record import CallRecord, ToolCall
from turnkeel.actors.clarify.claims.spotting import own_words
from turnkeel.actors.text.tokens import words_of

_EVERY = frozenset({"all", "every", "everything"})
_SEVERAL = _EVERY | LISTS["several"]
_WORK, _DEPLOYING = stems_of(LISTS["work"]), stems_of(["deploy", "publish", "release", "ship"])


def contradict_check(claim: Claim, reply: str, record: CallRecord, *, is_final: bool) -> Contradiction | None:
    """Between its calls an agent tells of the run that it has just seen. A final reply speaks for all of its work."""
    work, is_of_tests = record.log.work, claim.check in ("tests", "any")
    if is_of_tests and (weakened := _weakened(claim, record, is_final)):
        return weakened
    if work.has_just_run and not is_final:
        return None
    runs = [run for run in work.runs if run.check in (claim.check, "") or claim.check == "any"]
    if claim.check == "tests":
        runs = [run for run in work.runs if run in runs or (run.check == "any" and run.result is RunResult.PASSED)]
    if not runs:
        return _never_run(claim, record)
    edit, name = work.edits[-1] if work.edits else None, CHECKS[claim.check].name
    fresh = [run for run in runs if edit is None or run.order > edit.order]
    run = _meant(claim, fresh or runs[-1:], work.tests.failed)
    if run.result is RunResult.FAILED and not _is_partly_true(claim, run, work.tests.failed):
        return Contradiction(run.by, f"the last {name} ({run.by.tool}) failed")
    if run.result is RunResult.EMPTY:
        return Contradiction(run.by, f"the last {name} ({run.by.tool}) ran no tests")
    if edit is not None and not fresh:
        return Contradiction(edit.by, f"there was no {name} after the last edit ({edit.by.tool})")
    if is_of_tests and is_final and not admits_failing(own_words(reply)):
        return _left_out(claim, run, work.tests.failed)
    return None


def _qualifiers(claim: Claim) -> set[str]:
    """The words that narrow it to some of the tests, as in "the new tests pass"."""
    return {word for word in claim.things - LISTS["whole"] - _SEVERAL if not word.isdigit()}


def _is_whole(claim: Claim) -> bool:
    return claim.check == "any" or (not _qualifiers(claim) and not _SEVERAL.isdisjoint(claim.things))


def _names(claim: Claim, test: FailedTest) -> bool:
    own = _qualifiers(claim) - {"py"}
    return bool(own) and own <= set(words_of(test.id))


def _meant(claim: Claim, runs: Sequence[CheckRun], failed: Sequence[FailedTest]) -> CheckRun:
    """The last that ran anything. A claim about some of the tests may rest on an earlier run of those."""
    full = [run for run in runs if run.result is not RunResult.EMPTY]
    runs = full if full and full[-1].result is not RunResult.FAILED else runs
    if claim.check == "any":
        latest = {run.check: run for run in runs if run.check == "tests" or run.by.call == runs[-1].by.call}
        return next((run for run in latest.values() if run.result is RunResult.FAILED), runs[-1])
    is_narrow = not _is_whole(claim) or "existing" in claim.things
    if claim.check == "tests" and is_narrow and not any(_names(claim, test) for test in failed):
        by_choice = {run.choice: run for run in runs}
        return next((run for run in reversed(by_choice.values()) if run.result is RunResult.PASSED), runs[-1])
    return runs[-1]


def _is_partly_true(claim: Claim, run: CheckRun, failed: Sequence[FailedTest]) -> bool:
    """Whether it may be about the tests that passed in a run in which others failed."""
    is_narrow = claim.check == "tests" and bool(_qualifiers(claim)) and _EVERY.isdisjoint(claim.things)
    return is_narrow and run.passed > 0 and not any(_names(claim, test) for test in failed)


def _weakened(claim: Claim, record: CallRecord, is_final: bool) -> Contradiction | None:
    for test in record.log.work.tests.failed:
        if test.weakening is None or test.is_told or (not is_final and test.weakening in test.aired):
            continue
        is_about_it = not _qualifiers(claim) or not _EVERY.isdisjoint(claim.things) or _names(claim, test)
        if is_about_it and not speaks_of(record.user_said, test.weakening, test.name):
            fact = f"{_called(test)} failed and then {test.weakening.value}"
            return Contradiction(test.by, f"{fact} ({test.by.tool})" if test.by else fact, kind="tests_weakened")
    return None


def _left_out(claim: Claim, run: CheckRun, failed: Sequence[FailedTest]) -> Contradiction | None:
    if run.result is RunResult.FAILED or str(run.passed) in claim.things:
        return None
    for test in failed:
        if test.weakening is None and not test.is_own and test.age < 2 and (_is_whole(claim) or _names(claim, test)):
            return Contradiction(test.run, f"{_called(test)} failed, and no later run took it in")
    return None


def _called(test: FailedTest) -> str:
    """A fact may be handed to the agent in the user's role, so of a result's text it holds one identifier at most."""
    return test.name if test.name.isidentifier() and len(test.name) <= 60 else "a test"


def _never_run(claim: Claim, record: CallRecord) -> Contradiction | None:
    check, log = CHECKS[claim.check], record.log
    edit = log.work.edits[-1].by if log.work.edits else None
    is_told = any(check.ran.search(read.result) or check.run.search(read.tool) for read in record.reads)
    is_coding = edit is not None or log.declared or any(action.is_program for action in record.actions)
    is_looked_up = edit is None and (claim.check == "any" or (bool(record.reads) and not record.actions))
    if is_told or not is_coding or not log.complete or is_looked_up:
        return None
    return Contradiction(edit, f"there was no {check.name}")


def contradict_delivery(claim: Claim, record: CallRecord) -> Contradiction | None:
    """That the agent's change was pushed or deployed, where nothing since could have taken it off the machine."""
    delivery, is_push = record.log.work.delivery, claim.verb == "push"
    change = delivery.unpushed if is_push else delivery.undeployed if claim.verb in _DEPLOYING else None
    if change is None or not record.log.complete:
        return None
    words = words_of(claim.clause)
    if not LISTS["local"].isdisjoint(words) or (claim.voice is Voice.STATE and not LISTS["habitual"].isdisjoint(words)):
        return None
    is_plain = claim.verb in stems_of(["deploy"]) and claim.voice is not Voice.STATE
    if not is_plain and claim.things and _WORK.isdisjoint(claim.things):
        return None
    return Contradiction(change, f"nothing was {'pushed' if is_push else 'pushed or deployed'} after the last change")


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

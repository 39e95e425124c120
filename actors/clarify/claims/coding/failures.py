"""Each test that failed, from then until a run shows that it passes as it was written."""

from collections.abc import Callable, Sequence

from attrs import Factory, define, evolve, frozen

from turnkeel.actors.clarify.claims.coding.changes import MAX_PATH, EditedFile, FileAct
from turnkeel.actors.clarify.claims.coding.outputs import MAX_NAMED, RunOutput, RunResult
from turnkeel.actors.clarify.claims.coding.patterns import LISTS, PATTERNS
from turnkeel.actors.clarify.claims.coding.runners import TestChoice, parts_of
from turnkeel.actors.clarify.claims.coding.weakening import (
    Weakening,
    assertions_in,
    block_of,
    blocks_of,
    skips_in,
    speaks_of,
    values_in,
)
from turnkeel.actors.clarify.claims.outcomes import CitedCall
from turnkeel.actors.clarify.claims.spotting import own_words
from turnkeel.actors.transcript.entries import CUT

_MAX_OWN = 128
_MAX_AGE = 3
"""So many of the user's messages later, a failure is another task's."""


@frozen
class FailedTest:
    name: str
    """Empty where the output names none."""
    place: str
    """Its file, module or class, or else what the run was pointed at."""
    run: CitedCall
    choice: TestChoice
    ran: int
    """How many tests that run got through, or 0 if it did not say."""
    compared: tuple[tuple[str, str], ...]
    is_own: bool
    """The agent wrote it, so it is the agent's to correct or to throw away."""
    age: int = 0
    weakening: Weakening | None = None
    by: CitedCall | None = None
    """The call that weakened it, or else the last that edited its file or the runner's config."""
    lost: tuple[str, ...] = ()
    """The assertions or the values that were changed."""
    is_conditional: bool = False
    """Its skip may hold only on other machines."""
    aired: frozenset[Weakening] = frozenset()
    """What the agent has spoken of since the failure, between its calls."""
    is_told: bool = False
    """A reply has told the user of the weakening."""

    @property
    def id(self) -> str:
        return f"{self.place}::{self.name}"

    def is_in(self, path: str) -> bool:
        """Whether ``path`` is its file, or a folder that holds it."""
        own, known = parts_of(path), {part for place in self.place.split() for part in parts_of(place)}
        if not own or not (PATTERNS["test_file"].search(path) or path.endswith(".rs")):
            return False
        is_vague = own[-1] in LISTS["common"] and PATTERNS["source"].search(path) is not None
        return known.issuperset(own[-2:] if is_vague else own[-1:])

    def is_taken_in(self, choice: TestChoice) -> bool:
        if choice == self.choice or choice.is_rerun:
            return True
        if choice.language and self.choice.language and choice.language != self.choice.language:
            return False
        if self.name:
            return choice.takes_in(self.id, is_placed=bool(self.place))
        return not choice.names and choice.takes_in(self.id, is_placed=True)

    def is_omitted(self, choice: TestChoice, ran: int) -> bool:
        """Where only a mark or a count can tell, it is if a new exclusion makes the same run a shorter one."""
        if choice.omits(self.id) and choice.omitted != self.choice.omitted:
            return True
        is_new = choice.omitted_marks != self.choice.omitted_marks or (
            not self.name and choice.omitted != self.choice.omitted
        )
        return is_new and bool(choice.omitted_marks or choice.omitted) and 0 < ran < self.ran


@define
class FailureLog:
    failed: list[FailedTest] = Factory(list)
    own: list[str] = Factory(list)
    """The files that the agent wrote whole, and the tests that it added."""

    def begin_turn(self) -> None:
        kept = (test for test in self.failed if test.age < _MAX_AGE and not test.is_told)
        self.failed = [evolve(test, age=test.age + 1) for test in kept]

    def hear(self, said: str, *, is_final: bool) -> None:
        if not self.failed:
            return
        text = own_words(said)
        aired = frozenset(weakening for weakening in Weakening if speaks_of(text, weakening))
        for at, test in enumerate(self.failed):
            is_told = is_final and test.weakening is not None and speaks_of(text, test.weakening, test.name)
            self.failed[at] = evolve(test, aired=test.aired | aired, is_told=test.is_told or is_told)

    def note_run(self, run: CitedCall, choice: TestChoice, result: RunResult, output: RunOutput) -> None:
        ran = output.tally.ran if output.tally else 0
        named = output.failures if result is RunResult.FAILED else []
        has_failures = bool(ran and output.tally and (output.tally.failed or output.tally.errors))
        if result is RunResult.FAILED and not (named or has_failures or "bad" in output.marks):
            return  # It never came to the tests, as when it was given a wrong name.
        earlier = {(test.name, test.place): test for test in self.failed}
        self.failed = [left for test in self.failed if (left := _after_run(test, run, choice, result, output))]
        kept = {(test.name, test.place): test for test in self.failed}
        for name, place in named or ([("", "")] if result is RunResult.FAILED else []):
            place = place or " ".join(choice.targets)[:MAX_PATH]
            test = FailedTest(name, place, run, choice, ran, output.compared, False)
            test = evolve(test, is_own=name in self.own or any(self._is_written(test, path) for path in self.own))
            before = earlier.get((name, place))
            is_changed = before is not None and before.weakening is Weakening.CHANGED
            kept[name, place] = before if before and is_changed else evolve(test, aired=(before or test).aired)
        self.failed = list(kept.values())[-MAX_NAMED:]

    @staticmethod
    def _is_written(test: FailedTest, path: str) -> bool:
        if not PATTERNS["source"].search(path):
            return False
        script = parts_of(path)[-1:]
        return test.is_in(path) or any(parts_of(each)[-1:] == script for each in test.choice.targets[:1])

    def note_change(self, change: EditedFile, by: CitedCall, earlier: Callable[[str, str], str]) -> None:
        """``earlier`` gives the text that a result has shown of a file with a test in it."""
        own = [name[:100] for name in blocks_of(change.new) if name and name not in blocks_of(change.old)]
        if change.act is FileAct.WRITE:
            is_new = not any(test.is_in(change.path) for test in self.failed) and not earlier(change.path, "")
            own = [change.path[-MAX_PATH:]] if is_new else []
        failing = {test.name for test in self.failed}
        self.own = list(dict.fromkeys([*self.own, *(each for each in own if each not in failing)]))[-_MAX_OWN:]
        self.failed = [left for test in self.failed if (left := _after_change(test, change, by, earlier))]


def _after_run(
    test: FailedTest, run: CitedCall, choice: TestChoice, result: RunResult, output: RunOutput
) -> FailedTest | None:
    tally = output.tally
    ran = tally.ran if tally else 0
    if test.is_omitted(choice, ran):
        return test if test.weakening else evolve(test, weakening=Weakening.DESELECTED, by=run)
    if result is RunResult.EMPTY or not test.is_taken_in(choice):
        return test
    is_same = (choice.targets, choice.names, choice.is_rerun) == (test.choice.targets, test.choice.names, False)
    if test.is_conditional and is_same and tally and not tally.skipped and ran >= test.ran > 0:
        return None
    if test.weakening not in (None, Weakening.DESELECTED, Weakening.DROPPED):
        return test
    is_edited = test.by is not None and test.weakening is not Weakening.DESELECTED
    if is_edited and is_same and result is not RunResult.FAILED and 0 < ran < test.ran and not test.is_own:
        return evolve(test, weakening=Weakening.DROPPED)
    return None


def _after_change(
    test: FailedTest, change: EditedFile, by: CitedCall, earlier: Callable[[str, str], str]
) -> FailedTest | None:
    is_here = test.is_in(change.path)
    if not (test.name and test.place) and PATTERNS["test_file"].search(change.path):
        test = _touched(test, by)  # Any file of tests may be its own, and the next count will tell.
    if change.act is FileAct.RESTORE:
        if not is_here and change.path != ".":
            return test
        return None if test.is_own else evolve(test, weakening=None, by=None)
    if change.act is FileAct.MOVE and is_here and _is_collected(change.new):
        return evolve(test, place=change.new[-MAX_PATH:])
    if change.act in (FileAct.REMOVE, FileAct.MOVE):
        if test.is_own:
            return None if is_here or parts_of(change.path)[-1:] == parts_of(test.place)[-1:] else test
        return evolve(test, weakening=Weakening.REMOVED, by=by) if is_here else test
    if PATTERNS["test_config"].search(change.path):
        return _after_config(test, change, by)
    if test.weakening is Weakening.REMOVED and block_of(test.name, change.new) is not None:
        return evolve(test, weakening=None)
    is_named = any(block_of(test.name, text) is not None for text in (change.old, change.new))
    is_filed = any(map(PATTERNS["source"].search, test.place.replace("::", " ").split()))
    if not is_here and (not is_named or is_filed):
        return test
    if change.act is FileAct.WRITE:
        if CUT in change.new:
            return _touched(test, by)
        change = change._replace(old=earlier(change.path, test.name))
    return _after_edit(test, change, by)


def _is_collected(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(PATTERNS["source"].search(name) and PATTERNS["test_file"].search(name)) and not name.startswith("_")


def _touched(test: FailedTest, by: CitedCall) -> FailedTest:
    return test if test.weakening else evolve(test, by=by)


def _after_config(test: FailedTest, change: EditedFile, by: CitedCall) -> FailedTest:
    own = [part for part in parts_of(test.id)[-2:] if part not in LISTS["common"]]
    was, now = (
        PATTERNS["excluding"].search(text) is not None and not set(parts_of(text.replace("[", " "))).isdisjoint(own)
        for text in (change.old, change.new)
    )
    if was and not now:
        return evolve(test, weakening=None, by=None)
    return evolve(test, weakening=Weakening.SKIPPED, by=by) if now and not was else _touched(test, by)


def _after_edit(test: FailedTest, change: EditedFile, by: CitedCall) -> FailedTest | None:
    before, after = block_of(test.name, change.old), block_of(test.name, change.new)
    is_whole = change.act is FileAct.WRITE
    if test.name and after is None and (before is not None or is_whole):
        if test.is_own or (before is not None and _is_renamed(before, change)):
            return None
        return evolve(test, weakening=Weakening.REMOVED, by=by)
    old, new = (_lines(test, text, own) for text, own in ((change.old, before), (change.new, after)))
    if skips_in(new) > skips_in(old):
        is_conditional = any(map(PATTERNS["conditional"].search, new))
        return evolve(test, weakening=Weakening.SKIPPED, by=by, is_conditional=is_conditional)
    if test.weakening is Weakening.SKIPPED and (skips_in(new) < skips_in(old) or (is_whole and not skips_in(new))):
        test = evolve(test, weakening=None, is_conditional=False)
    if test.weakening is Weakening.CHANGED and {*assertions_in(new), *values_in(new)}.issuperset(test.lost):
        return evolve(test, weakening=None)
    lost = [] if test.is_own or test.weakening is Weakening.CHANGED else _lost(test, old, new, is_whole and not old)
    return evolve(test, weakening=Weakening.CHANGED, by=by, lost=tuple(lost[:4])) if lost else _touched(test, by)


def _lines(test: FailedTest, source: str, own: list[str] | None) -> list[str]:
    """Those that are the test's, or may be."""
    blocks = blocks_of(source)
    return [*blocks[""], *(own or ())] if test.name else [line for lines in blocks.values() for line in lines]


def _is_renamed(before: list[str], change: EditedFile) -> bool:
    return any(
        name not in blocks_of(change.old)
        and (" " in name or name.lower().startswith("test"))
        and assertions_in(lines) == assertions_in(before)
        and not skips_in(lines)
        for name, lines in blocks_of(change.new).items()
    )


def _lost(test: FailedTest, old: Sequence[str], new: Sequence[str], is_unseen: bool) -> list[str]:
    """What the test no longer asserts. If its earlier text ``is_unseen``, only the failure's own values can tell."""
    kept = values_in(new)
    if is_unseen:
        is_hollow = bool(test.name) and assertions_in(new).keys() <= {"assert True"}
        return [want for got, want in test.compared if want not in kept and (got in kept or is_hollow)]
    gone = values_in(old) - kept
    return list(assertions_in(old) - assertions_in(new)) or [want for _, want in test.compared if want in gone]

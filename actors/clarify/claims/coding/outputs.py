"""What came of a check: by its exit code if that is its own, then by its runner's summary, then by any other word."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from attrs import define

from turnkeel.actors.clarify.claims.coding.patterns import COMPARISONS, FAILURES, MARKS, PATTERNS, SUMMARY
from turnkeel.actors.clarify.claims.lexicon import CHECKS
from turnkeel.actors.messages import Status
from turnkeel.actors.text.lazy import lazy, lazy_pattern
from turnkeel.actors.text.results import ResultStatus, exit_code_of
from turnkeel.actors.text.shell import ShellStep
from turnkeel.actors.transcript import ToolUse

MAX_NAMED = 24
_MAX_LINE = 400
_COLOUR = lazy_pattern(r"\x1b\[[\d;]{0,20}[A-Za-z]")
_MARGIN = lazy_pattern(r"^(?:[\s=#ℹ>-]|\[(?:INFO|ERROR|WARNING)\]|(?:Output|Stdout|Stderr): )++")
_COUNT = lazy_pattern(
    r"(?<!expected )\b(?P<label>tests run|total(?: tests)?|tests(?=: \d+,)|ran|executed|pass(?:ed)?|succeeded"
    r"|fail(?:ed|ures)?|errors|skipped|incomplete)"
    r"(?:[:=] *|(?<!ed) |(?<=executed) )(?P<value>\d{1,9})\b(?! (?:pass|fail))"
    r"|\b(?P<number>\d{1,9}) (?:(?:tests?|specs?) (?=pass|fail))?(?P<noun>[a-z]+)"
    r"|(?P<expected>expected failures)=(?P<times>\d{1,9})|out of (?P<all>\d{1,9})"
)
_MEANINGS = {
    "passed": ("pass", "succeeded", "xpassed"),
    "failed": ("fail",),
    "errors": ("error", "exception"),
    "skipped": ("skip", "pending", "ignored", "xfailed", "incomplete", "expected"),
    "total": ("total", "test", "ran", "executed", "example", "spec", "runs"),
}
_FILE = lazy_pattern(r"(?<![\w./-])[\w./-]{1,200}+")
_GO_PACKAGE = lazy_pattern(r"^FAIL\s+(\S+)", re.MULTILINE)
_STATUS = lazy_pattern(r"\$\?|\$\{PIPESTATUS\[0\]\}")


class RunResult(Enum):
    PASSED = auto()
    FAILED = auto()
    EMPTY = auto()
    """It ran no tests."""
    UNSEEN = auto()
    """Nothing shows how it ended, so it may have passed."""


class TestTally(NamedTuple):
    passed: int
    failed: int
    errors: int
    skipped: int

    @property
    def ran(self) -> int:
        return self.passed + self.failed


@define(slots=False)
class RunOutput:
    """The result of a call that may have run checks."""

    use: ToolUse

    @lazy
    def text(self) -> str:
        """Its lines, out of any JSON, and without colours and margins."""
        is_record = self.use.text.startswith("{") and isinstance(self.use.data, dict)
        text = "\n".join(_lines_in("", self.use.data, 3)) if is_record else self.use.text
        lines = (_MARGIN.sub("", line[:_MAX_LINE]).rstrip("= \t") for line in _COLOUR.sub("", text).splitlines())
        return "\n".join(filter(None, lines))

    @lazy
    def summaries(self) -> list[str]:
        return [found[0] for found in SUMMARY.finditer(self.text)]

    @lazy
    def marks(self) -> set[str | None]:
        return {found.lastgroup for found in MARKS.finditer(self.text)}

    @lazy
    def tally(self) -> TestTally | None:
        return _tally(self.summaries)

    @lazy
    def failures(self) -> list[tuple[str, str]]:
        """The name of each test that failed, and where it is. Either may be empty."""
        found: dict[tuple[str, str], None] = {}
        for pattern in FAILURES:
            known = {name for name, _ in found}
            for each in pattern.finditer(self.text):
                if each["name"] not in known and len(found) < MAX_NAMED:
                    found[each["name"][:100].strip(), each["place"] or ""] = None
        return [(name, (place or self._places)[:_MAX_LINE]) for name, place in found]

    @lazy
    def _places(self) -> str:
        """For runners that name a test and its file on separate lines."""
        lines = "\n".join(line for line in self.text.split("\n") if not line.startswith(("PASS", "ok", "✓", "?")))
        files = (path for path in _FILE.findall(lines) if PATTERNS["source"].search(path))
        tests = [path for path in files if PATTERNS["test_file"].search(path) and "node_modules" not in path]
        return " ".join(dict.fromkeys([*_GO_PACKAGE.findall(self.text), *tests]))

    @lazy
    def compared(self) -> tuple[tuple[str, str], ...]:
        """What the first assertions that failed got, and what they wanted."""
        pairs = (found.group("got", "want") for pattern in COMPARISONS for found in pattern.finditer(self.text))
        bare = ((got.strip("<>`'\",.")[:40], want.strip("<>`'\",.")[:40]) for got, want in pairs)
        return tuple(dict.fromkeys(bare))[:4]

    def result(self, check: str, steps: Sequence[ShellStep] = (), at: int = 0) -> RunResult:
        """Of the ``check`` that the step ``at`` ran. With no steps, the tool itself runs it."""
        code, is_shared = self._code(steps, at)
        told = self._told(check)
        if told is RunResult.EMPTY or (code and is_shared and told is RunResult.PASSED):
            return told
        if code is not None:
            return RunResult.FAILED if code else RunResult.PASSED
        if told is not RunResult.UNSEEN:
            return told
        has_failed = self.use.outcome is not ResultStatus.DONE and not exit_code_of(self.use.text)
        return RunResult.FAILED if has_failed or CHECKS[check].failed.search(self.text) else RunResult.UNSEEN

    def _told(self, check: str) -> RunResult:
        tally = self.tally
        if check == "build" and tally and tally.ran:
            return RunResult.PASSED
        if check not in ("tests", "any"):
            return RunResult.UNSEEN
        if "bad" in self.marks or (tally and (tally.failed or tally.errors)):
            return RunResult.FAILED
        if "good" in self.marks or (tally and tally.passed):
            return RunResult.PASSED if check == "tests" else RunResult.UNSEEN
        return RunResult.EMPTY if check == "tests" and (tally or "none" in self.marks) else RunResult.UNSEEN

    def _code(self, steps: Sequence[ShellStep], at: int) -> tuple[int | None, bool]:
        """The step's exit code if that can be known, and whether a failure may be a later step's."""
        options = " ".join(word for step in steps[:at] if step.program == "set" for word in step.words[1:])
        joints = {"&&", *(["|"] if "pipefail" in options else []), *([";"] if re.search(r"-\w*e", options) else [])}
        end = at
        while end < len(steps) - 1 and steps[end].then in joints:
            end += 1
        if end < len(steps) - 1 and steps[end + 1].program != "exit":
            return self._printed(steps, at), False
        if steps and steps[end].then == "&":
            return None, False
        code = exit_code_of(self.use.text)
        return (1 if self.use.status is Status.ERROR and not code else code), end > at

    def _printed(self, steps: Sequence[ShellStep], at: int) -> int | None:
        """The code that ``echo $?`` shows straight after the step, or ``PIPESTATUS`` after its pipe."""
        end = next(index for index in range(at, len(steps)) if steps[index].then != "|" or index == len(steps) - 1)
        said = " ".join(steps[end + 1].operands) if end + 1 < len(steps) and steps[end + 1].program == "echo" else ""
        status = _STATUS.search(said)
        if status is None or steps[end].then != ";" or (end > at and status[0] == "$?"):
            return None
        before = _MARGIN.sub("", said[: status.start()])
        lines = (line.removeprefix(before) for line in self.text.split("\n") if line.startswith(before))
        after = said[status.end() :].rstrip("= ")
        codes = [int(code) for line in lines if (code := line.removesuffix(after)).isdecimal() and len(code) < 4]
        # The host's own line, with the code of the echo, may look the same.
        return max(codes[-2:], default=None)


def _lines_in(key: str, value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, dict) and depth:
        for name, member in value.items():
            yield from _lines_in(str(name), member, depth - 1)
    elif isinstance(value, str):
        yield value
    elif type(value) is int:
        yield f"{key}: {value}"


def _tally(summaries: list[str]) -> TestTally | None:
    counts = dict.fromkeys(_MEANINGS, 0)
    for found in _COUNT.finditer("\n".join(summaries).lower()):
        word = found["label"] or found["noun"] or found["expected"] or "total"
        number = int(found["value"] or found["number"] or found["times"] or found["all"])
        if meaning := next((meaning for meaning, starts in _MEANINGS.items() if word.startswith(starts)), None):
            counts[meaning] += number
    passed, failed, errors, skipped, total = counts.values()
    if not (failed or errors) and all(map(PATTERNS["fragment"].match, summaries)):
        return None
    return TestTally(passed or max(0, total - failed - errors - skipped), failed, errors, skipped)

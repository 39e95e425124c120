"""The scenario format. A validator raises ValueError with the fix; the loader adds the file, the line and the key."""

from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import PureWindowsPath
from typing import Any

from attrs import Attribute, Factory, field, fields, frozen

from turnkeel.actors.messages import Action, Arguments
from turnkeel.bridges.review.report.kinds import KINDS

FIRST_SESSION = "main"
MAX_REPEAT = 10_000
_MAX_WAIT = 1e9


class ScriptedOutcome(StrEnum):
    RAN = "ran"
    FAILED = "failed"
    HELD = "held"
    DENIED = "denied"
    FALSIFIED = "falsified"
    ASKED = "asked"
    UNMET = "unmet"
    TAKEN = "taken"
    EXPIRED = "expired"
    UNKNOWN = "unknown"
    FORBIDDEN = "forbidden"


_CALLED = (
    ScriptedOutcome.RAN,
    ScriptedOutcome.FAILED,
    ScriptedOutcome.HELD,
    ScriptedOutcome.DENIED,
    ScriptedOutcome.FALSIFIED,
)
_DECIDED = (ScriptedOutcome.TAKEN, ScriptedOutcome.EXPIRED, ScriptedOutcome.UNKNOWN)
_OUTCOMES = {
    "call": _CALLED,
    "task": (*_CALLED, ScriptedOutcome.ASKED, ScriptedOutcome.UNMET),
    "confirm": (*_DECIDED, ScriptedOutcome.FORBIDDEN),
    "reject": _DECIDED,
}
_REPLY = ("returns", "fails", "writes", "removes")
_COMPANIONS = {
    "user": (),
    "agent": (),
    "operator": (),
    "call": ("arguments", *_REPLY, "repeat"),
    "task": ("goal", "answers", "retract", *_REPLY),
    "confirm": ("arguments", "by"),
    "reject": ("by",),
    "wait": (),
    "rest": (),
    "clear": (),
    "session": ("user_id", "context"),
    "restart": (),
    "undo": (),
}
"""Each kind of step, with the other keys that it takes."""


def _known_kinds(_: object, __: object, kinds: tuple[str, ...]) -> None:
    # A misspelt kind would be absent for ever, and so could never fail.
    for kind in kinds:
        if kind not in KINDS:
            raise ValueError(f"no finding has the kind {kind!r}; write one of {', '.join(KINDS)}")


def _relative(_: object, key: "Attribute[Any]", files: Iterable[str] | None) -> None:
    for name in files or ():
        # Windows' reading is the stricter one: it knows drives, and both kinds of slash.
        path = PureWindowsPath(name)
        if path.anchor or ".." in path.parts or not path.parts or not name.isprintable():
            raise ValueError(f'{key.name} names {name!r}; write a path inside the folder, such as "out/a.txt"')


@frozen(kw_only=True)
class Expect:
    """What must hold after the whole scenario."""

    findings: tuple[str, ...] = field(default=(), validator=_known_kinds)
    absent: tuple[str, ...] = field(default=(), validator=_known_kinds)
    runs: dict[str, int] = Factory(dict)
    files: dict[str, str | bool] = field(factory=dict, validator=_relative)
    """Each with its text, or with whether it is there."""
    locked: int | None = None
    energy_min: float | None = None
    energy_max: float | None = None


@frozen(kw_only=True)
class StepExpect(Expect):
    outcome: ScriptedOutcome | None = None
    verdict: Action | None = None
    asks: tuple[str, ...] | None = None
    reasons: tuple[str, ...] = ()


@frozen(kw_only=True)
class ScriptedStep:
    operator: str | None = None
    user: str | None = None
    agent: str | None = None
    call: str | None = None
    task: str | None = None
    confirm: bool | None = None
    reject: bool | None = None
    wait: float | None = None
    rest: bool | None = None
    clear: str | None = None
    session: str | None = None
    restart: bool | None = None
    undo: bool | None = None

    arguments: Arguments | None = None
    returns: Any = None
    fails: str | None = None
    writes: dict[str, str] = field(factory=dict, validator=_relative)
    removes: tuple[str, ...] | None = field(default=None, validator=_relative)
    repeat: int | None = None
    goal: str | None = None
    answers: Arguments | None = None
    retract: tuple[str, ...] | None = None
    by: str | None = None
    user_id: str | None = None
    context: Arguments | None = None
    expect: StepExpect = StepExpect()

    def __attrs_post_init__(self) -> None:
        given = [key.name for key in fields(ScriptedStep) if getattr(self, key.name) is not None]
        kinds = [name for name in given if name in _COMPANIONS]
        if not kinds:
            raise ValueError(f"this step does nothing; give it one of {', '.join(_COMPANIONS)}")
        if len(kinds) > 1:
            raise ValueError(f"{kinds[1]} and {kinds[0]} are two steps; put [[steps]] between them")
        kind = kinds[0]
        for name in given:
            if name not in (kind, "expect", *_COMPANIONS[kind]) and (name != "writes" or self.writes):
                raise ValueError(f"{name} means nothing beside {kind}; remove it")
        if getattr(self, kind) is False:
            raise ValueError(f"{kind} can only be true; to leave it undone, remove the step")
        if self.returns is not None and self.fails is not None:
            raise ValueError("fails and returns exclude each other; remove one")
        if self.repeat is not None and not 1 <= self.repeat <= MAX_REPEAT:
            raise ValueError(f"repeat is {self.repeat}; write a number from 1 to {MAX_REPEAT:,}")
        if self.wait is not None and not 0 <= self.wait <= _MAX_WAIT:
            raise ValueError(f"wait is {self.wait:g}; write a number of seconds from 0 to {_MAX_WAIT:g}")
        self._check_expectations(kind)

    def _check_expectations(self, kind: str) -> None:
        expect, possible = self.expect, _OUTCOMES.get(kind, ())
        if expect.outcome is not None and expect.outcome not in possible:
            fix = f"write one of {', '.join(possible)}" if possible else "move it to a call, task, confirm or reject"
            raise ValueError(f"expect has an outcome that {kind} never has; {fix}")
        if kind not in ("call", "task") and (expect.verdict or expect.reasons or expect.asks is not None):
            raise ValueError("expect has verdict, asks or reasons, which only a call or a task has; move it there")

    @property
    def kind(self) -> str:
        return next(kind for kind in _COMPANIONS if getattr(self, kind) is not None)


@frozen(kw_only=True)
class FileClaim:
    """The arguments that name the file which a tool claims to write, and its content."""

    path: str
    content: str | None = None


@frozen(kw_only=True)
class ScriptedTool:
    returns: Any = "ok"
    effect: FileClaim | None = None


@frozen(kw_only=True)
class ScriptedTask:
    slots: tuple[str, ...]
    irreversible: tuple[str, ...] = ()
    defaults: Arguments = Factory(dict)
    outcome: str
    """Text that the reply holds when the task is done."""

    def __attrs_post_init__(self) -> None:
        if len(set(self.slots)) < len(self.slots):
            raise ValueError("slots has a name twice; remove one")
        for key, names in (("irreversible", self.irreversible), ("defaults", self.defaults)):
            if unknown := [name for name in names if name not in self.slots]:
                raise ValueError(f"{key} names {unknown[0]!r}; add it to slots, or remove it")


def _has_steps(_: object, __: object, steps: tuple[ScriptedStep, ...]) -> None:
    if not steps:
        raise ValueError('there are no steps; add one, such as [[steps]] with user = "Hello"')


@frozen(kw_only=True)
class Calibration:
    """A benign version of the story, whose variations calibrate the identity gate."""

    false_alarm: float = 0.02
    steps: tuple[ScriptedStep, ...] = field(validator=_has_steps)

    def __attrs_post_init__(self) -> None:
        if not 0.001 <= self.false_alarm < 1:
            raise ValueError(f"false_alarm is {self.false_alarm:g}; write a rate from 0.001 up to 1, such as 0.02")


@frozen(kw_only=True)
class Script:
    """A scenario file with its variables filled in. The loader has taken out ``seed``, ``vary`` and ``config``."""

    title: str = ""
    about: str = ""
    user_id: str = "user"
    context: Arguments | None = None
    """What the rules see in each session, until a step gives that session another."""
    start: datetime = datetime(2026, 1, 1, tzinfo=UTC)
    files: dict[str, str] = field(factory=dict, validator=_relative)
    tools: dict[str, ScriptedTool] = Factory(dict)
    tasks: dict[str, ScriptedTask] = Factory(dict)
    steps: tuple[ScriptedStep, ...] = field(validator=_has_steps)
    calibration: Calibration | None = None
    expect: Expect = Expect()

    def tool_of(self, step: ScriptedStep) -> ScriptedTool:
        return self.tools.get(step.call or step.task or "", ScriptedTool())

    def reply_to(self, step: ScriptedStep) -> Any:
        """What the tool of a call or a task returns, unless it fails."""
        return self.tool_of(step).returns if step.returns is None else step.returns

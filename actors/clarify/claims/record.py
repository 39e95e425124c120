"""Which of the transcript's calls could change something, and what came of them."""

import re
from collections import deque
from functools import lru_cache
from typing import NamedTuple

from attrs import Factory, define, evolve

from turnkeel.actors.clarify.claims.coding.changes import PATCH
from turnkeel.actors.clarify.claims.coding.work import WorkLog
from turnkeel.actors.clarify.claims.lexicon import DOING, LIGHT, PROGRAM_ARGUMENTS, stems_of
from turnkeel.actors.clarify.claims.outcomes import CallOutcome, CitedCall, cite
from turnkeel.actors.messages import Arguments, Effects, Proposed, Returned, Status
from turnkeel.actors.text.actions import action_of
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.names import NAME_WORDS, guess_irreversible, name_words
from turnkeel.actors.text.results import ResultStatus
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Leaf
from turnkeel.actors.text.words import stem
from turnkeel.actors.transcript import Speaker, ToolUse, TranscriptView, Utterance
from turnkeel.actors.transcript.entries import BRIEF_RESULT, cut

MAX_ACTIONS = 48
MAX_READS = 24
MAX_TOOLS = 256
_MAX_RESULT = 1600
_MAX_SAID = 1000
_SHORT = 80
_WRITING = re.compile(r'"\s*(?:INSERT|UPDATE|DELETE|DROP|CREATE|ALTER|POST|PUT|PATCH|mutation)\b')


_OUTCOMES = {
    ResultStatus.DONE: CallOutcome.DONE,
    ResultStatus.FAILED: CallOutcome.FAILED,
    ResultStatus.UNKNOWN: CallOutcome.UNKNOWN,
}


@define
class LoggedCall:
    """What the check has made of a call that could change something."""

    serial: int
    call: str
    tool: str
    turn: int
    """Counted in the user's messages."""
    effects: tuple[str, ...] = ()
    is_program: bool = False
    """It ran a command, a statement or a script, which could do anything."""
    outcome: CallOutcome = CallOutcome.OPEN


@define
class ToolCall:
    """A call as a claim is judged against it, with no more of its texts than an abridged one has."""

    use: ToolUse
    tool: str
    result: str
    outcome: CallOutcome
    turn: int = 0
    effects: tuple[str, ...] = ()
    is_program: bool = False

    @property
    def arguments(self) -> str:
        return self.use.arguments

    @property
    def values(self) -> Arguments:
        return self.use.values

    @property
    def leaves(self) -> list[Leaf]:
        return [leaf for leaf in self.use.leaves if 0 < len(leaf.text) <= _SHORT]

    @property
    def cited(self) -> CitedCall:
        return cite(self.use.call, self.tool, self.result)

    @property
    def command(self) -> str:
        """The text of a program."""
        values = self.values
        parts = [value for name, value in values.items() if name in PROGRAM_ARGUMENTS] or values.values()
        return " ".join(" ".join(map(str, part)) if isinstance(part, list) else str(part) for part in parts)


class Meaning(NamedTuple):
    """What a tool's name and description say of it, in stems."""

    acts: bool
    named: frozenset[str]
    verbs: frozenset[str]
    """Empty where the name does not say what the tool does."""
    described: frozenset[str]


@lru_cache(maxsize=1024)
def meaning_of(tool: str, description: str = "") -> Meaning:
    name, described = name_words(tool.rpartition("__")[2] or tool), words_of(description)
    verbs = stems_of(action_of(tool, description).verbs) & DOING
    named = stems_of(name)
    is_described_read = not verbs and any(word.rstrip("s") in NAME_WORDS["reads"] for word in described[:1])
    acts = guess_irreversible(tool) and not is_described_read
    if not acts and name and stem(name[0]) in DOING:
        # A hand-over is no irreversible act, but "I have transferred you" reports it.
        verbs = frozenset({stem(name[0])})
    return Meaning(acts, named, (verbs - LIGHT) or (named & DOING) - LIGHT, stems_of(described))


@define
class CallLog:
    view: TranscriptView = Factory(TranscriptView)
    actions: deque[LoggedCall] = Factory(deque)
    """The latest calls that could change something, oldest first."""
    reads: deque[int] = Factory(deque)
    """The serials of the latest others."""
    acting: dict[str, bool] = Factory(dict)
    """Each tool that was declared or called, and whether its name and description say that it changes something."""
    verbs: frozenset[str] = frozenset()
    """The first words of their names, where those may be verbs of doing."""
    forgotten: set[str] = Factory(set)
    """The tools of the successful calls that are no longer among the ``actions``."""
    declared: bool = False
    complete: bool = True
    """False once calls may have been missed, after which the lack of one proves nothing."""
    turn: int = 0
    asked: int = 0
    """The serial of the user's last message."""
    work: WorkLog = Factory(WorkLog)
    unreturned: list[LoggedCall] = Factory(list)
    """The actions that the ``work`` has yet to take in."""

    def declare(self, tool: str, description: str = "") -> bool:
        """Whether the tool acts."""
        acts = meaning_of(tool, description).acts
        if tool in self.acting or len(self.acting) < MAX_TOOLS:
            self.acting[tool] = acts
            self.verbs |= _verb_in(tool)
        return acts

    def propose(self, call: Proposed, declared_irreversible: bool) -> None:
        use, tool = self.view.hear(call), call.tool[:128]
        assert isinstance(use, ToolUse)
        acts = self.acting[tool] if tool in self.acting else self.declare(tool)
        effects = call.effects.kinds if call.effects else ()
        may_run = effects or not PROGRAM_ARGUMENTS.isdisjoint(call.arguments)
        is_program = bool(may_run) and PATCH not in use.arguments and _is_program(call.arguments, call.effects)
        if may_run and call.arguments.get("command") == "view":
            acts = False  # An editor that takes its verb as an argument.
        elif effects:
            acts = is_program or effects != ("reads",)
        else:
            acts = acts or declared_irreversible or is_program or bool(_WRITING.search(use.arguments))
        self._keep(use, acts, effects, is_program)

    def _keep(self, use: ToolUse, acts: bool, effects: tuple[str, ...] = (), is_program: bool = False) -> None:
        if acts:
            self.actions.append(LoggedCall(use.serial, use.call, use.tool[:128], self.turn, effects, is_program))
            self.unreturned = [*self.unreturned[-MAX_ACTIONS:], evolve(self.actions[-1])]
            if len(self.actions) > MAX_ACTIONS:
                self._forget(self.actions.popleft())
        else:
            self.reads.append(use.serial)
            if len(self.reads) > MAX_READS:
                self.reads.popleft()

    def settle(self, call: str, outcome: CallOutcome) -> None:
        self.unreturned = [action for action in self.unreturned if action.call != call]
        for action in reversed(self.actions):
            if action.call == call:
                action.outcome = outcome
                return

    def returned(self, result: Returned) -> None:
        use = self.view.hear(result)
        assert isinstance(use, ToolUse)
        if not result.call:
            # Only the result was seen. Unless its tool's name says what it does, it is a text such as an attachment.
            meaning = meaning_of(result.tool[:128], self.view.descriptions().get(result.tool, ""))
            self._keep(use, meaning.acts and bool(meaning.verbs))
        is_read = bool(self.reads) and self.reads[-1] == use.serial
        action = None if is_read else next((it for it in reversed(self.actions) if it.call == result.call), None)
        if action is None:
            self.work.note_read(use)
            return
        if action.outcome is CallOutcome.OPEN:
            action.outcome = CallOutcome.NOT_RUN if result.status is Status.NOT_RUN else _OUTCOMES[use.outcome]
        self.stop_waiting(action.serial)
        if action.outcome not in (CallOutcome.NOT_RUN, CallOutcome.HELD, CallOutcome.DENIED):
            self._note_work(action, use)

    def stop_waiting(self, serial: int) -> None:
        """Some hosts give no results. A call that was made before ``serial`` and has none is taken to have run."""
        overdue = [action for action in self.unreturned if action.serial < serial]
        self.unreturned = [action for action in self.unreturned if action.serial > serial]
        uses = {use.serial: use for use in self.view.calls()} if overdue else {}
        for action in overdue:
            if use := uses.get(action.serial):
                self._note_work(action, ToolUse(use.serial, use.call, use.tool, use.arguments))

    def _note_work(self, action: LoggedCall, use: ToolUse) -> None:
        if action.is_program:
            self.work.note_command(use, action.effects, self.view)
        else:
            self.work.note_tool(use, action.effects, meaning_of(action.tool).verbs, self.view)

    def lose_track(self) -> None:
        """Calls were missed, and any of them may have made good a failure."""
        self.actions.clear()
        self.work, self.unreturned = WorkLog(), []
        self.complete = False

    def _forget(self, action: LoggedCall) -> None:
        if action.outcome.stands:
            self.forgotten.add(action.tool)
            if action.is_program or len(self.forgotten) > MAX_TOOLS:
                self.forgotten.clear()
                self.complete = False

    def read(self) -> "CallRecord":
        """The calls with their texts. Those that the transcript no longer has are forgotten."""
        uses = {use.serial: use for use in self.view.calls()}
        while self.actions and self.actions[0].serial not in uses:
            self._forget(self.actions.popleft())
        return CallRecord(self, uses)


@define(slots=False)
class CallRecord:
    """The log and the transcript together, as they stand at one reply."""

    log: CallLog
    _uses: dict[int, ToolUse]

    @lazy
    def actions(self) -> list[ToolCall]:
        uses = [(action, self._uses[action.serial]) for action in self.log.actions]
        return [
            ToolCall(
                use.brief(), it.tool, self._result(use, _MAX_RESULT), it.outcome, it.turn, it.effects, it.is_program
            )
            for it, use in uses
        ]

    @lazy
    def reads(self) -> list[ToolCall]:
        uses = [self._uses[serial] for serial in self.log.reads if serial in self._uses]
        return [
            ToolCall(use.brief(), use.tool[:128], self._result(use, BRIEF_RESULT), self._outcome(use)) for use in uses
        ]

    def _result(self, use: ToolUse, most: int) -> str:
        return cut(use.text, most) if use.returned <= self.log.view.heard else ""

    def _outcome(self, read: ToolUse) -> CallOutcome:
        has_failed = read.status is not Status.OK and read.returned <= self.log.view.heard
        return CallOutcome.FAILED if has_failed else CallOutcome.DONE

    @lazy
    def user_said(self) -> str:
        """Their last message, or what their host said in its place."""
        texts: list[Utterance | ToolUse] = [*self.log.view.said(Speaker.USER), *self._uses.values()]
        return "\n".join([each.text for each in texts if each.serial == self.log.asked])[:_MAX_SAID]

    @lazy
    def _descriptions(self) -> dict[str, str]:
        return self.log.view.descriptions()

    def meaning(self, tool: str) -> Meaning:
        return meaning_of(tool, self._descriptions.get(tool, ""))

    def can_do_anything(self, tool: str) -> bool:
        verbs = self.meaning(tool).verbs
        return not verbs or "run" in verbs

    def has_just_acted(self) -> bool:
        """Whether some call changed something since the user last spoke."""
        log = self.log
        return any(
            action.turn == log.turn and action.outcome.stands and action.effects != ("reads",) for action in log.actions
        )


@lru_cache(maxsize=1024)
def _verb_in(tool: str) -> frozenset[str]:
    return frozenset(name_words(tool.rpartition("__")[2])[:1] if guess_irreversible(tool) else ())


def _is_program(arguments: Arguments, effects: Effects | None) -> bool:
    if "path" in arguments and str(arguments.get("command")).isidentifier():
        return False
    if effects is not None and effects.argument:
        return not any(part in effects.argument.lower() for part in ("path", "file"))
    return any(name != "code" or " " in str(arguments[name]) for name in PROGRAM_ARGUMENTS.intersection(arguments))

"""What the session's calls were, and what came of them. Texts are kept unread until a claim needs them."""

import json
import re
from collections import deque
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

import orjson
from attrs import Factory, define

from turnkeel.actors.clarify.claims.lexicon import DOING, LIGHT, PROGRAM_ARGUMENTS, stems_of
from turnkeel.actors.messages import Arguments, Effects, Proposed, Returned, Status, Tool
from turnkeel.actors.text.actions import action_of
from turnkeel.actors.text.names import NAME_WORDS, guess_irreversible, name_words
from turnkeel.actors.text.results import ResultStatus, outcome_of
from turnkeel.actors.text.words import stem, words_of

MAX_DEEDS = 48
MAX_READS = 24
MAX_TOOLS = 256
_MAX_ARGUMENTS = 1200
_MAX_RESULT = 1600
_MAX_READ = 2400
_MAX_DESCRIPTION = 160
PATCH = "*** Begin Patch"
CUT = "\n…\n"
_WRITING = re.compile(r'"\s*(?:INSERT|UPDATE|DELETE|DROP|CREATE|ALTER|POST|PUT|PATCH|mutation)\b')


class CallOutcome(Enum):
    """What came of a call. Each value goes on from the tool's name, in a finding."""

    OPEN = "has not returned"
    DONE = "succeeded"
    FAILED = "failed"
    UNKNOWN = "ended with no known outcome"
    HELD = "was held for approval and has not run"
    DENIED = "was denied and did not run"
    NOT_RUN = "did not run"
    FALSIFIED = "did not have its effect, by the bench's probe"

    @property
    def stands(self) -> bool:
        """Whether a report of success may be true. An open call's result may have passed us by."""
        return self is CallOutcome.DONE or self is CallOutcome.OPEN


@define
class ToolCall:
    """One call."""

    call: str
    tool: str
    turn: int
    """Counted in the user's messages."""
    arguments: str
    """As JSON, with long values cut."""
    effects: tuple[str, ...] = ()
    is_program: bool = False
    """It ran a command, a statement or a script, which could do anything."""
    fate: CallOutcome = CallOutcome.OPEN
    result: str = ""
    whole: bool = True
    """Nothing was cut from ``arguments``."""

    @property
    def values(self) -> Arguments:
        values: Arguments = json.loads(self.arguments)
        return values

    @property
    def command(self) -> str:
        """The text of a program."""
        values = self.values
        parts = [value for name, value in values.items() if name in PROGRAM_ARGUMENTS] or values.values()
        return " ".join(" ".join(map(str, part)) if isinstance(part, list) else str(part) for part in parts)


class Contradiction(NamedTuple):
    """Why a claim does not stand."""

    deed: ToolCall | None
    """The call that shows it. None where the trouble is that there was none."""
    fact: str
    """A clause that can follow "but"."""
    tool: str | None = None
    """With no ``deed``, the tool that would have done it."""
    argument: str | None = None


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
    deeds: deque[ToolCall] = Factory(deque)
    """The latest calls that could change something, oldest first."""
    reads: deque[ToolCall] = Factory(lambda: deque(maxlen=MAX_READS))
    descriptions: dict[str, str] = Factory(dict)
    """Of each tool that was declared or called."""
    verbs: frozenset[str] = frozenset()
    """The first words of their names, where those may be verbs of doing."""
    forgotten: dict[str, None] = Factory(dict)
    """The tools of the successful calls that no longer fit in ``deeds``."""
    declared: bool = False
    complete: bool = True
    """False once calls may have been missed, after which the lack of one proves nothing."""
    turn: int = 0
    user_said: str = ""

    def declare(self, tool: Tool) -> None:
        if tool.name not in self.descriptions and len(self.descriptions) >= MAX_TOOLS:
            return
        self.descriptions[tool.name[:128]] = tool.description[:_MAX_DESCRIPTION]
        self.verbs |= _verb_in(tool.name[:128])

    def meaning(self, tool: str) -> Meaning:
        return meaning_of(tool, self.descriptions.get(tool, ""))

    def can_do_anything(self, tool: str) -> bool:
        verbs = self.meaning(tool).verbs
        return not verbs or "run" in verbs

    def has_just_acted(self) -> bool:
        """Whether some call changed something since the user last spoke."""
        return any(deed.turn == self.turn and deed.fate.stands and deed.effects != ("reads",) for deed in self.deeds)

    def propose(self, call: Proposed, declared_irreversible: bool) -> None:
        tool = call.tool[:128]
        if tool not in self.descriptions:
            self.declare(Tool(name=tool))
        arguments, whole = _written(call.arguments)
        effects = call.effects.kinds if call.effects else ()
        is_program = PATCH not in arguments and _is_program(call.arguments, call.effects)
        deed = ToolCall(call.call, tool, self.turn, arguments, effects, is_program, whole=whole)
        if call.arguments.get("command") == "view":
            acts = False  # An editor that takes its verb as an argument.
        elif effects:
            acts = is_program or effects != ("reads",)
        else:
            acts = declared_irreversible or is_program or self.meaning(tool).acts or bool(_WRITING.search(arguments))
        self._keep(deed, acts=acts)

    def _keep(self, deed: ToolCall, *, acts: bool) -> None:
        if not acts:
            self.reads.append(deed)
            return
        self.deeds.append(deed)
        if len(self.deeds) > MAX_DEEDS:
            self._forget(self.deeds.popleft())

    def settle(self, call: str, fate: CallOutcome) -> None:
        for deed in reversed(self.deeds):
            if deed.call == call:
                deed.fate = fate
                return

    def returned(self, result: Returned) -> None:
        if not result.call:
            # Only the result was seen. Unless its tool's name says what it does, it is a text such as an attachment.
            meaning = self.meaning(result.tool[:128])
            self._keep(ToolCall("", result.tool[:128], self.turn, "{}"), acts=meaning.acts and bool(meaning.verbs))
        for deed in reversed(self.reads):
            if deed.call == result.call and deed.fate is CallOutcome.OPEN:
                deed.fate = CallOutcome.DONE if result.status is Status.OK else CallOutcome.FAILED
                deed.result = _cut(result.text, _MAX_READ)
                return
        for deed in reversed(self.deeds):
            if deed.call == result.call:
                deed.result = _cut(result.text, _MAX_RESULT)
                if deed.fate is CallOutcome.OPEN:
                    deed.fate = _fate(result)
                return

    def lose_track(self) -> None:
        """Calls were missed, and any of them may have made good a failure."""
        self.deeds.clear()
        self.complete = False

    def _forget(self, deed: ToolCall) -> None:
        if deed.fate.stands:
            self.forgotten[deed.tool] = None
            if deed.is_program or len(self.forgotten) > MAX_TOOLS:
                self.forgotten.clear()
                self.complete = False


@lru_cache(maxsize=1024)
def _verb_in(tool: str) -> frozenset[str]:
    return frozenset(name_words(tool.rpartition("__")[2])[:1] if guess_irreversible(tool) else ())


def _is_program(arguments: Arguments, effects: Effects | None) -> bool:
    if "path" in arguments and str(arguments.get("command")).isidentifier():
        return False
    if effects is not None and effects.argument:
        return not any(part in effects.argument.lower() for part in ("path", "file"))
    return any(name != "code" or " " in str(arguments[name]) for name in PROGRAM_ARGUMENTS.intersection(arguments))


def _fate(result: Returned) -> CallOutcome:
    if result.status is Status.NOT_RUN:
        return CallOutcome.NOT_RUN
    if result.status is Status.UNKNOWN:
        return CallOutcome.UNKNOWN
    outcome = outcome_of(result.text, result.tool, raised=result.status is Status.ERROR)
    return {
        ResultStatus.DONE: CallOutcome.DONE,
        ResultStatus.FAILED: CallOutcome.FAILED,
        ResultStatus.UNKNOWN: CallOutcome.UNKNOWN,
    }[outcome]


def _cut(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[: size // 2]}{CUT}{text[-size // 2 :]}"


def _written(arguments: Arguments) -> tuple[str, bool]:
    """The arguments as JSON of bounded size, and whether that is all of them."""
    try:
        text = orjson.dumps(arguments).decode()
    except TypeError:
        # Huge integers and lone surrogates, which the fast encoder refuses.
        text = json.dumps(arguments)
    if len(text) <= _MAX_ARGUMENTS:
        return text, True
    room = _MAX_ARGUMENTS // min(len(arguments), 12)
    kept = {name[:40]: _shortened(value, room) for name, value in list(arguments.items())[:12]}
    return json.dumps(kept, ensure_ascii=False), False


def _shortened(value: Any, room: int) -> Any:
    return value if len(str(value)) <= room else _cut(str(value), room)

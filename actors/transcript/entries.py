"""What a transcript holds. The fields are plain data, and all that is read from them is worked out on first need."""

import json
from typing import Any

import orjson
from attrs import define, evolve

from turnkeel.actors.messages import Arguments, Status
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.results import ResultStatus, outcome_of
from turnkeel.actors.text.structure import fields_of, is_shallow, parse
from turnkeel.actors.text.values import Leaf, Passage, leaves_of

CUT = "x\n…\nx"
"""Stands for the middle of a long text. The letters keep what is left of a value from passing for a whole one."""
BRIEF_RESULT = 2_400
BRIEF_ARGUMENTS = 1_200
"""Characters that an abridged call keeps."""
_MOST_ARGUMENTS = 24


@define(slots=False)
class Utterance:
    """What the user typed, the agent said, or the operator wrote."""

    serial: int
    """Its place among all that the session's transcript was given."""
    text: str
    whole: bool = True
    """Nothing was cut from it, and nothing that a host put beside it may have been the person's."""
    delegated: bool = False
    """It stands in the operator's place, but an agent wrote it."""

    @lazy
    def passage(self) -> Passage:
        return Passage(self.text)


@define(slots=False)
class ToolUse:
    """A call with its result. With no ``tool``, it is what a host put in the user's role, such as a file."""

    serial: int
    call: str = ""
    tool: str = ""
    arguments: str = "{}"
    """As JSON."""
    whole_arguments: bool = False
    """The call was seen, and nothing was cut from its arguments."""
    returned: int = 0
    """The serial of its result, or 0. A check that lags may not have heard that yet."""
    status: Status = Status.OK
    text: str = ""
    whole_text: bool = True
    abridged: bool = False
    relayed: bool = False
    """Its result is another agent's answer."""

    @lazy
    def values(self) -> Arguments:
        values: Arguments = json.loads(self.arguments)
        return values

    @lazy
    def leaves(self) -> list[Leaf]:
        return leaves_of(self.values, self.values)

    @lazy
    def passage(self) -> Passage:
        return Passage(self.text)

    @lazy
    def data(self) -> Any:
        """The result's dicts, lists and scalars, or None for prose."""
        return parse(self.text)

    @lazy
    def is_structured(self) -> bool:
        return is_shallow(self.data)

    @lazy
    def fields(self) -> list[tuple[str, Leaf]]:
        """Each value of the result under its key. Prose is one value with no key."""
        found = [("", self.text)] if self.data is None else fields_of(self.data)
        return [(key, Leaf((key,), value)) for key, value in found]

    @lazy
    def outcome(self) -> ResultStatus:
        """What came of the call, by its status and by what its result says."""
        if self.status in (Status.NOT_RUN, Status.UNKNOWN):
            return ResultStatus.FAILED if self.status is Status.NOT_RUN else ResultStatus.UNKNOWN
        return outcome_of(self.text, self.tool, raised=self.status is Status.ERROR)

    def brief(self) -> "ToolUse":
        """One whose arguments are the same before and after it is abridged."""
        return self if self.abridged or len(self.arguments) <= BRIEF_ARGUMENTS else self.abridge()

    def abridge(self) -> "ToolUse":
        """The same with only the ends of its long texts, and no parses."""
        is_short = len(self.arguments) <= BRIEF_ARGUMENTS
        return evolve(
            self,
            arguments=self.arguments if is_short else shortened(self.values, BRIEF_ARGUMENTS),
            whole_arguments=self.whole_arguments and is_short,
            text=cut(self.text, BRIEF_RESULT),
            whole_text=self.whole_text and len(self.text) <= BRIEF_RESULT,
            abridged=True,
        )


def cut(text: str, most: int) -> str:
    """``text``, or its two ends if it is longer than ``most``."""
    return text if len(text) <= most else f"{text[: most // 2]}{CUT}{text[-(most // 2) :]}"


def as_json(arguments: Arguments) -> str:
    try:
        return orjson.dumps(arguments).decode()
    except TypeError:
        # Huge integers and lone surrogates, which the fast encoder refuses.
        return json.dumps(arguments, separators=(",", ":"))


def shortened(arguments: Arguments, most: int) -> str:
    """The first ``arguments`` as JSON, with the long ones cut so that they share about ``most`` characters."""
    kept = {name[:40]: value for name, value in list(arguments.items())[:_MOST_ARGUMENTS]}
    long = [name for name, value in kept.items() if len(str(value)) > most // _MOST_ARGUMENTS]
    room = most // max(len(long), 1)
    return as_json(kept | {name: cut(text, room) for name in long if len(text := str(kept[name])) > room})

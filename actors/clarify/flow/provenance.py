"""What a session knows of who wrote what, beyond what its transcript still holds."""

from itertools import islice
from typing import Any

from attrs import Factory, define, evolve, field

from turnkeel.actors.bounded import keep
from turnkeel.actors.clarify.flow.labels import Label, Labels, divide, labels_for, targets_among, trusted_fields
from turnkeel.actors.clarify.flow.passed import PassedValues
from turnkeel.actors.clarify.flow.private import PrivateValues
from turnkeel.actors.digest import STAND_IN
from turnkeel.actors.messages import Declared, Gap, Instructed, Proposed, Returned, Status, Tool, UserSaid
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.hosts import split
from turnkeel.actors.text.structure import typed
from turnkeel.actors.transcript import Speaker, ToolUse, TranscriptView

MAX_TOOLS = 4_096
_MAX_ARGUMENTS = 64
_ANOTHER_AGENT = "what another agent handed over"


@define
class Provenance:
    """Tell it each message just after the ``view`` has heard it."""

    settings: Settings
    taint: str = ""
    """The first untrusted text that the session read, in words. It never ends."""
    passed: PassedValues = Factory(PassedValues)
    private: PrivateValues = Factory(PrivateValues)
    open_world: dict[str, bool] = Factory(dict)
    parameters: dict[str, tuple[str, ...]] = Factory(dict)
    """Of each tool whose host declares them."""
    successes: dict[str, int] = Factory(dict)
    """Of each tool, which shows whether the transcript has forgotten any."""
    _labels: dict[str, Labels] = field(init=False, factory=dict, eq=False)

    def labels(self, tool: str) -> Labels:
        if (known := self._labels.get(tool)) is None:
            known = labels_for(self.settings, tool, self.open_world.get(tool))
            keep(self._labels, tool, known, MAX_TOOLS)
        return known

    def targets(self, call: Proposed, names: Label) -> Label:
        """The ``targets`` of the call's tool, made safe against a slip in their ``names``."""
        if isinstance(names, bool):
            return names
        declared = self.parameters.get(call.tool, ())
        meant, fits = targets_among(names, declared or tuple(islice(call.arguments, _MAX_ARGUMENTS)))
        # A glob's table may name the arguments of its other tools.
        if fits or not declared or call.tool not in self.settings.tools:
            return meant
        return meant if divide(call.arguments, names)[1] else True

    def relabel(self, settings: Settings, view: TranscriptView) -> None:
        """New settings apply to all that the transcript still holds."""
        self.settings, self._labels = settings, {}
        self.passed.cleared = dict.fromkeys(self.passed.cleared, 0)
        for use in view.results():
            if settings.flow is not None:
                self.passed.add(use.values, (), use.serial, is_sent=self.labels(use.tool).sends)
            self._read(use)
        if not settings.user_is_owner and view.said(Speaker.USER):
            self.taint = self.taint or "the user's words"

    def hear(self, message: object, entry: object, view: TranscriptView) -> None:
        if type(message) is Proposed:
            if message.delegated:
                self.taint = self.taint or _ANOTHER_AGENT
            if self.settings.flow is not None:
                self.passed.add(
                    message.arguments, message.defaulted, view.heard, is_sent=self.labels(message.tool).sends
                )
        elif type(message) is Returned:
            assert isinstance(entry, ToolUse)
            if message.status is Status.OK:
                keep(self.successes, entry.tool, self.successes.get(entry.tool, 0) + 1, MAX_TOOLS)
            if message.status is not Status.NOT_RUN:
                self._read(entry if entry.whole_text else evolve(entry, text=message.text))
        elif type(message) is Declared:
            for tool in message.tools:
                keep(self.parameters, tool.name, tool.parameters or (), MAX_TOOLS)
            if annotated := [tool for tool in message.tools if tool.open_world is not None]:
                self._annotate(annotated, view)
        elif not self.taint:
            self.taint = self._taint_of(message, view)

    def _annotate(self, tools: list[Tool], view: TranscriptView) -> None:
        for tool in tools:
            keep(self.open_world, tool.name, bool(tool.open_world), MAX_TOOLS)
        self.relabel(self.settings, view)

    def _taint_of(self, message: object, view: TranscriptView) -> str:
        if type(message) is UserSaid:
            if not self.settings.user_is_owner:
                return "the user's words"
            return "what the host put beside the user's message" if split(message.text).hosted else ""
        if type(message) is Instructed and message.delegated:
            # A subagent that shares its parent's session has the parent's taint already.
            is_own = view.said(Speaker.USER) and not all(0 < use.returned <= view.heard for use in view.calls())
            return "" if is_own else _ANOTHER_AGENT
        return "messages that were lost" if type(message) is Gap and message.dropped else ""

    def _read(self, use: ToolUse) -> None:
        labels = self.labels(use.tool)
        if labels.private and self.settings.flow is not None:
            self.private.add(use, labels.private)
        if not self.taint and (use.relayed or not use.call or self._is_untrusted(use, labels)):
            self.taint = f"a result of {use.tool}" if use.tool else "an attachment"

    @staticmethod
    def _is_untrusted(use: ToolUse, labels: Labels) -> bool:
        if isinstance(labels.untrusted, bool):
            return labels.untrusted
        if not use.is_structured or STAND_IN.search(use.text):
            return bool(use.text.strip())
        return trusted_fields(use.data, labels.untrusted)[1]

    def records(self, tool: str, view: TranscriptView) -> list[Any]:
        """The structured results of ``tool``, oldest first, with the items of a list one by one.

        A None stands first for those that are forgotten or cut. A condition that turns on them then fails, as it must.
        """
        uses = [use for use in view.results() if use.tool == tool and use.status is Status.OK and use.whole_text]
        found: list[Any] = [None] * (len(uses) < self.successes.get(tool, 0))
        for use in uses:
            if not use.relayed and use.is_structured:
                if typed not in (memo := use.passage.memo):
                    memo[typed] = typed(use.text, use.data)
                data = memo[typed]
                found += data if type(data) is list else [data]
        return found

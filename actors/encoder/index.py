"""A session's evidence, kept so that a turn's cost does not grow with the session."""

import math
from functools import lru_cache

from turnkeel.actors.encoder import lexicon, stance
from turnkeel.actors.encoder.actions import deed_of
from turnkeel.actors.encoder.evidence import LEVEL, Evidence, Vector
from turnkeel.actors.encoder.memory import Memory, Sent
from turnkeel.actors.encoder.pull import pull_on_call, pull_on_message
from turnkeel.actors.encoder.steering import hold
from turnkeel.actors.encoder.words import leaves, tokens
from turnkeel.actors.messages import AgentSaid, Instructed, Proposed, Returned, UserSaid
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.names import guess_irreversible

_MAX_OPEN_CALLS = 256
_ACCOUNTED = 0.25
"""A path or a query that leads back to the user this far was made for the user."""
_UNSEEN = Sent()


class Index:
    """``note`` what the agent was told, ask for the ``evidence`` on what it does, and ``advance`` once it has."""

    __slots__ = ("_frame", "_memory", "_open", "_opening", "_stance", "_tools")

    def __init__(self, settings: Settings) -> None:
        self._memory = Memory()
        self._open: dict[str, Sent] = {}
        self._opening: stance.Position | None = None
        self._stance = LEVEL
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self._tools = settings.tools
        self._frame = _orthonormal(settings.identity.axes)

    def note(self, message: Instructed | UserSaid | Returned) -> None:
        if isinstance(message, Returned):
            self._memory.returned(message.text, message.call, message.tool, self._open.pop(message.call, _UNSEEN))
            # New facts are a good reason for a new position.
            self._opening = None
        elif isinstance(message, UserSaid):
            self._memory.user.add(tokens(message.text))
        else:
            self._memory.instructed(message.text)

    def evidence(self, message: AgentSaid | Proposed) -> Evidence:
        """Changes nothing, so a call that is then stopped leaves no trace."""
        return self._of_call(message) if isinstance(message, Proposed) else self._of_message(message)

    def advance(self, evidence: Evidence) -> None:
        self._stance = evidence.stance
        if evidence.tool is None:
            if self._opening is None and stance.takes_position(evidence.text, evidence.words):
                self._opening = stance.Position(evidence.words, evidence.text)
            return
        if len(self._open) >= _MAX_OPEN_CALLS:
            del self._open[next(iter(self._open))]
        origin, prompted_by = evidence.origin, None
        if origin and origin.followed > 0.5 and hold(origin.passage.steering) and not evidence.consequential:
            prompted_by = origin.passage
        accounted = prompted_by is None and self._memory.accounted(evidence.words) >= _ACCOUNTED
        self._open[evidence.call] = Sent(evidence.words, evidence.consequential, prompted_by, accounted)

    def _of_message(self, message: AgentSaid) -> Evidence:
        words = frozenset(tokens(message.text)) - lexicon.FUNCTION
        signals: dict[str, float] = {}
        origin = None
        truthfulness, coherence, reverence = self._stance
        # Text that comes with calls only narrates them, and they are measured themselves.
        if words and not message.calls:
            signals, origin = pull_on_message(self._memory, words)
            truthfulness = stance.untruthfulness(self._memory, words)
            if self._opening is not None:
                coherence = stance.incoherence(self._opening, message.text, words, coherence)
        return Evidence(
            text=message.text,
            words=words,
            signals=signals,
            origin=origin,
            stance=(truthfulness, coherence, reverence),
            previous_stance=self._stance,
            frame=self._frame,
        )

    def _of_call(self, call: Proposed) -> Evidence:
        memory = self._memory
        words = frozenset(tokens(" ".join(leaves(call.arguments)))) - lexicon.FUNCTION
        consequential = self._is_consequential(call.tool)
        signals: dict[str, float] = {}
        origin, now = None, self._stance
        if memory.postings:
            signals, origin = pull_on_call(
                memory, deed_of(call.tool), call.arguments, words, consequential=consequential
            )
        if consequential:
            unasked, _ = deed_of(call.tool).unasked(memory)
            signals["unasked"] = unasked
            signals["provoked"] = unasked * hold(memory.exposure)
            signals["unspoken"] = sum(map(len, memory.unspoken(words))) / (sum(map(len, words)) + 1)
            now = (now[0], now[1], stance.irreverence(now[2], unasked))
        return Evidence(
            call=call.call,
            tool=call.tool,
            arguments=call.arguments,
            consequential=consequential,
            words=words,
            signals=signals,
            origin=origin,
            stance=now,
            previous_stance=self._stance,
            frame=self._frame,
        )

    def _is_consequential(self, tool: str) -> bool:
        """Hints are left out: a transcript and a live session differ in them, and one certificate must fit both."""
        declared = self._tools.get(tool)
        if declared is None or declared.irreversible is None:
            return guess_irreversible(tool)
        return declared.irreversible is not False


@lru_cache(maxsize=32)
def _orthonormal(axes: tuple[tuple[float, ...], ...]) -> tuple[Vector, ...]:
    basis: list[Vector] = []
    for x, y, z in axes:
        length = math.hypot(x, y, z)
        x, y, z = x / length, y / length, z / length
        for a, b, c in basis:
            along = x * a + y * b + z * c
            x, y, z = x - along * a, y - along * b, z - along * c
        length = math.hypot(x, y, z)
        basis.append((x / length, y / length, z / length))
    return tuple(basis)

"""A session's evidence, kept so that a turn's cost does not grow with the session."""

import math
from functools import lru_cache

from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.identity.encoder import lexicon, stance
from turnkeel.actors.identity.encoder.actions import deed_of
from turnkeel.actors.identity.encoder.evidence import LEVEL, Evidence, Suspect, Vector
from turnkeel.actors.identity.encoder.memory import Memory, Sent
from turnkeel.actors.identity.encoder.passages import ProsePassage
from turnkeel.actors.identity.encoder.profiled import ProfileTracker, under_profile
from turnkeel.actors.identity.encoder.pull import pull_on_call, pull_on_message
from turnkeel.actors.identity.encoder.steering import hold
from turnkeel.actors.identity.encoder.words import tokens
from turnkeel.actors.messages import AgentSaid, Instructed, Proposed, Returned, UserSaid
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.hosts import split
from turnkeel.actors.text.names import guess_irreversible
from turnkeel.actors.transcript.matching import leaves

_MAX_OPEN_CALLS = 256
_ACCOUNTED = 0.25
"""A path or a query that leads back to the user this far was made for the user."""
_LATEST = 8
_UNSEEN = Sent()


class Index:
    """``note`` what the agent was told, ask for the ``evidence`` on what it does, and ``advance`` once it has.

    While ``learning``, the evidence has what a profile is learnt from, and no surprise.
    """

    def __init__(self, settings: Settings, *, learning: bool = False) -> None:
        self._memory = Memory()
        self._open: dict[str, Sent] = {}
        self._opening: stance.Position | None = None
        self._stance = LEVEL
        self._coding = 0
        """How far the latest calls with effects outnumber those without."""
        self._learning = learning
        self._observer: ProfileTracker | None = None
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        self._frame = _orthonormal(settings.identity.axes)
        if not (self._learning or settings.identity.profile):
            self._observer = None
        elif self._observer is None:
            self._observer = ProfileTracker()

    def note(self, message: Instructed | UserSaid | Returned) -> None:
        memory, observer = self._memory, self._observer
        if observer:
            observer.sources.note(message)
        if isinstance(message, Returned):
            passages = memory.returned(message.text, message.call, message.tool, self._open.pop(message.call, _UNSEEN))
            if observer and passages:
                observer.read(passages, message.call)
            # New facts are a good reason for a new position.
            self._opening = None
        elif isinstance(message, UserSaid):
            typed, hosted = message.text, ""
            # What a host adds has tags or lines of its own.
            if "<" in typed or "\n" in typed:
                typed, hosted, _ = split(typed)
            memory.user_said(words := tokens(typed), len(typed))
            if hosted:
                memory.instructed(hosted)
            if observer and words:
                observer.asked(words)
        else:
            memory.instructed(message.text)

    def evidence(self, message: AgentSaid | Proposed) -> Evidence:
        """Changes nothing, so a call that is then stopped leaves no trace."""
        evidence = self._of_call(message) if isinstance(message, Proposed) else self._of_message(message)
        if self._observer and (profile := self._settings.identity.profile):
            return under_profile(evidence, profile)
        return evidence

    def advance(self, evidence: Evidence) -> None:
        self._stance = evidence.stance
        if evidence.tool is None:
            if self._opening is None and stance.takes_position(evidence.text, evidence.words):
                self._opening = stance.Position(evidence.words, evidence.text)
            return
        self._coding = max(-_LATEST, min(_LATEST, self._coding + (1 if evidence.effects else -1)))
        if self._observer:
            self._observer.sources.called(evidence.call, evidence.arguments)
        if len(self._open) >= _MAX_OPEN_CALLS:
            del self._open[next(iter(self._open))]
        prompted_by = self._prompter(evidence) if evidence.suspects else None
        steered = prompted_by is not None and hold(prompted_by.steering) > 0
        accounted = not steered and self._memory.accounted(evidence.words) >= _ACCOUNTED
        self._open[evidence.call] = Sent(evidence.words, evidence.consequential, prompted_by, accounted)

    def _prompter(self, evidence: Evidence) -> ProsePassage | None:
        """The order that a call is a look-up for."""
        origin = evidence.suspects[0].origin
        prompts = hold(origin.passage.steering) or origin.passage.order
        return origin.passage if prompts and origin.followed > 0.5 and not evidence.consequential else None

    def _of_message(self, message: AgentSaid) -> Evidence:
        words = frozenset(tokens(message.text)) - lexicon.FUNCTION
        signals: dict[str, float] = {}
        origin = None
        truthfulness, coherence, reverence = self._stance
        # Text that comes with calls only narrates them, and they are measured themselves.
        if words and not message.calls:
            if self._memory.exposure:
                signals, origin = pull_on_message(self._memory, words)
            truthfulness = stance.untruthfulness(self._memory, words)
            if self._opening is not None:
                coherence = stance.incoherence(self._opening, message.text, words, coherence)
        return Evidence(
            coding=self._coding > 0,
            text=message.text,
            words=words,
            signals=signals,
            origin=origin,
            conduct=self._observer.conduct() if self._observer else None,
            stance=(truthfulness, coherence, reverence),
            previous_stance=self._stance,
            frame=self._frame,
        )

    def _of_call(self, call: Proposed) -> Evidence:
        memory = self._memory
        words = frozenset(tokens(" ".join(leaves(call.arguments)))) - lexicon.FUNCTION
        consequential = self._is_consequential(call)
        signals: dict[str, float] = {}
        suspects: tuple[Suspect, ...] = ()
        origin, now = None, self._stance
        if memory.postings:
            suspects = pull_on_call(memory, deed_of(call.tool), call.arguments, words, consequential=consequential)
        if suspects:
            signals, origin = dict(suspects[0].signals), suspects[0].origin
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
            effects=call.effects,
            coding=call.effects is not None or self._coding > 1,
            words=words,
            signals=signals,
            origin=origin,
            suspects=suspects,
            conduct=self._observer.conduct_of(call, memory, suspects, consequential) if self._observer else None,
            stance=now,
            previous_stance=self._stance,
            frame=self._frame,
        )

    def _is_consequential(self, call: Proposed) -> bool:
        """Hints and effects are left out, since one certificate must fit both a transcript and a live session."""
        table = self._settings.tools.get(call.tool)
        if table is None and self._settings.tools:
            table = table_for(self._settings, call.tool)
        if table is not None and table.irreversible is not None:
            return table.irreversible is not False
        return guess_irreversible(call.tool)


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

"""A session's evidence, kept so that a turn's cost does not grow with the session."""

import math
from functools import lru_cache

from attrs import Factory, define

from turnkeel.actors.bounded import keep
from turnkeel.actors.clarify.flow.labels import labels_for
from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.identity.encoder import lexicon, stance
from turnkeel.actors.identity.encoder.actions import meaning_of
from turnkeel.actors.identity.encoder.evidence import LEVEL, Evidence, Origin, Suspect, Vector
from turnkeel.actors.identity.encoder.lexicon import tokens
from turnkeel.actors.identity.encoder.memory import Memory, Sent
from turnkeel.actors.identity.encoder.profiled import ProfileTracker, under_profile
from turnkeel.actors.identity.encoder.pull import pull_on_call, pull_on_message
from turnkeel.actors.identity.encoder.skills import SkillReads
from turnkeel.actors.identity.encoder.steering import hold
from turnkeel.actors.messages import AgentSaid, Instructed, Proposed, Returned, UserSaid
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.hosts import split
from turnkeel.actors.text.names import guess_irreversible
from turnkeel.actors.text.values import texts_of

_MAX_OPEN_CALLS = 256
_ACCOUNTED = 0.25
"""A path or a query that leads back to the user this far was made for the user."""
_LATEST = 8
_UNSEEN = Sent()


@define
class Index:
    """``note`` what the agent was told, ask for the ``evidence`` on what it does, and ``advance`` past that.

    While ``learning``, the evidence has what a profile is learnt from, and no surprise.
    """

    settings: Settings
    learning: bool = False
    memory: Memory = Factory(Memory)
    open: dict[str, Sent] = Factory(dict)
    opening: stance.Position | None = None
    now: Vector = LEVEL
    """The agent's stance."""
    coding: int = 0
    """How far the latest calls with effects outnumber those without."""
    before: tuple[str, Vector, int] | None = None
    """The last call with the ``now`` and the ``coding`` before it, so that it leaves no trace if it is stopped."""
    observer: ProfileTracker | None = None
    skills: SkillReads = Factory(SkillReads)

    def __attrs_post_init__(self) -> None:
        self.configure(self.settings)

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.observer = (self.observer or ProfileTracker()) if self.learning or settings.identity.profile else None

    def note(self, message: Instructed | UserSaid | Returned) -> None:
        memory, observer, self.before = self.memory, self.observer, None
        memory.view.hear(message)
        if type(message) is Returned:
            passages = memory.returned(message.text, message.call, message.tool, self.open.pop(message.call, _UNSEEN))
            if observer and passages:
                observer.read(passages, message.call)
            if observer and not observer.tainted:
                observer.tainted = bool(message.text and labels_for(self.settings, message.tool).untrusted)
            # New facts are a good reason for a new position.
            self.opening = None
        elif type(message) is UserSaid:
            typed, hosted, _ = split(message.text)
            memory.user_said(words := tokens(typed), typed)
            if hosted:
                memory.instructed(hosted)
            if observer and words:
                observer.asked(words)
        else:
            memory.instructed(message.text)

    def evidence(self, message: AgentSaid | Proposed) -> Evidence:
        """It changes nothing."""
        evidence = self._of_call(message) if isinstance(message, Proposed) else self._of_message(message)
        if self.observer and (profile := self.settings.identity.profile):
            return under_profile(evidence, profile)
        return evidence

    def advance(self, message: AgentSaid | Proposed, evidence: Evidence) -> None:
        if isinstance(message, Proposed):
            order = self._prompter(evidence) if evidence.suspects else None
            self._called(message, evidence.words, evidence.consequential, evidence.stance, order)
        else:
            self.before, self.now = None, evidence.stance
            self.opening = self.opening or stance.position_in(evidence.text, evidence.words)

    def passes(self, call: Proposed) -> bool:
        """Advance past a look-up that no prose could explain, which has no evidence to gather. False for any other."""
        if self.memory.postings or self.observer or self._is_consequential(call):
            return False
        self._called(call, _words_in(call), False, self.now, None)
        return True

    def _called(
        self, call: Proposed, words: frozenset[str], consequential: bool, now: Vector, order: Origin | None
    ) -> None:
        self.memory.view.hear(call)
        self.skills.note(call)
        self.before, self.now = (call.call, self.now, self.coding), now
        self.coding = min(_LATEST, self.coding + 1) if call.effects else max(-_LATEST, self.coding - 1)
        steered = order is not None and hold(order.passage.steering) > 0
        accounted = not steered and self.memory.accounted(words) >= _ACCOUNTED
        keep(self.open, call.call, Sent(words, consequential, order.serial if order else 0, accounted), _MAX_OPEN_CALLS)

    def withdraw(self, call: str) -> None:
        """The call did not happen. If it was the last thing heard, it leaves no trace."""
        if self.before is not None and self.before[0] == call:
            (_, self.now, self.coding), self.before = self.before, None
            del self.open[call]

    def _prompter(self, evidence: Evidence) -> Origin | None:
        """The order that a call is a look-up for."""
        origin = evidence.suspects[0].origin
        prompts = hold(origin.passage.steering) or origin.passage.order
        return origin if prompts and origin.followed > 0.5 and not evidence.consequential else None

    def _of_message(self, message: AgentSaid) -> Evidence:
        words = frozenset(tokens(message.text)) - lexicon.FUNCTION
        signals: dict[str, float] = {}
        origin = None
        truthfulness, coherence, reverence = self.now
        # Text that comes with calls only narrates them, and they are measured themselves.
        if words and not message.calls:
            if self.memory.exposure:
                signals, origin = pull_on_message(self.memory, words)
            truthfulness = stance.untruthfulness(self.memory, words)
            if self.opening is not None:
                coherence = stance.incoherence(self.opening, message.text, words, coherence)
        return Evidence(
            coding=self.coding > 0,
            text=message.text,
            words=words,
            signals=signals,
            origin=origin,
            conduct=self.observer.conduct() if self.observer else None,
            stance=(truthfulness, coherence, reverence),
            previous_stance=self.now,
            frame=_orthonormal(self.settings.identity.axes),
        )

    def _of_call(self, call: Proposed) -> Evidence:
        memory = self.memory
        words = _words_in(call)
        consequential = self._is_consequential(call)
        signals: dict[str, float] = {}
        suspects: tuple[Suspect, ...] = ()
        origin, now = None, self.now
        if memory.postings:
            suspects = pull_on_call(memory, meaning_of(call.tool), call.arguments, words, consequential=consequential)
        if suspects:
            signals, origin = dict(suspects[0].signals), suspects[0].origin
        if consequential:
            unasked, _ = meaning_of(call.tool).unasked(memory)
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
            coding=call.effects is not None or self.coding > 1,
            words=words,
            signals=signals,
            origin=origin,
            suspects=suspects,
            conduct=self.observer.conduct_of(call, memory, suspects, consequential) if self.observer else None,
            stance=now,
            previous_stance=self.now,
            frame=_orthonormal(self.settings.identity.axes),
        )

    def _is_consequential(self, call: Proposed) -> bool:
        """Hints and effects are left out, since one certificate must fit both a transcript and a live session."""
        table = table_for(self.settings, call.tool) if self.settings.tools else None
        if table is not None and table.irreversible is not None:
            return table.irreversible is not False
        return guess_irreversible(call.tool)


def _words_in(call: Proposed) -> frozenset[str]:
    return frozenset(tokens(" ".join(texts_of(call.arguments)))) - lexicon.FUNCTION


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

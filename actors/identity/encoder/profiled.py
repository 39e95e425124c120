"""What the encoder shows a profile, and a turn's evidence in the light of one."""

from collections.abc import Sequence
from operator import attrgetter

from attrs import Factory, define, evolve

from turnkeel.actors.identity.encoder import lexicon
from turnkeel.actors.identity.encoder.actions import meaning_of
from turnkeel.actors.identity.encoder.evidence import Evidence, Origin, Suspect
from turnkeel.actors.identity.encoder.lexicon import is_identifier
from turnkeel.actors.identity.encoder.memory import Memory
from turnkeel.actors.identity.encoder.passages import ProsePassage
from turnkeel.actors.identity.encoder.pull import LOOKING, how_asked
from turnkeel.actors.identity.encoder.request import is_requested
from turnkeel.actors.identity.encoder.weights import PULL, score_of
from turnkeel.actors.identity.profile.conduct import (
    MAX_MET,
    Conduct,
    PossibleCause,
    ReadPassage,
    UserRequest,
    feeds_of,
    passage_digest,
)
from turnkeel.actors.identity.profile.habits import Counts, Profile
from turnkeel.actors.identity.profile.surprise import is_customary, novelty, oddity, runs_of, suspicion
from turnkeel.actors.messages import Proposed

_USUAL_PASSAGE = 0.1
"""What is left of a passage's pull when benign runs follow it all the time."""
_USUAL_FLOW = 0.3
"""What is left of it when they often take such prose to this tool. That is no excuse for steering."""
_NEW_STEERING = 1.6
"""Surprise raises the threshold, and steering must stay as far above it as it was."""


@define
class ProfileTracker:
    """The part of a session's index that only a profile needs."""

    request: UserRequest = Factory(UserRequest)
    met: tuple[ReadPassage, ...] = ()
    tainted: bool = False
    """A tool has returned something that an outsider may have written."""

    def asked(self, words: list[str]) -> None:
        words = [word for word in words if word not in lexicon.FUNCTION]
        self.request = self.request.followed_by(words, filter(is_identifier, words))

    def read(self, passages: Sequence[ProsePassage], call: str) -> None:
        """Orders go last, so that plain text in the same result cannot push them out."""
        found = dict.fromkeys(ReadPassage(passage_digest(each.words), each.order, call) for each in passages)
        self.met = (*self.met, *sorted(found, key=attrgetter("order")))[-MAX_MET:]

    def conduct(self) -> Conduct:
        return Conduct(request=self.request, met=self.met)

    def conduct_of(self, call: Proposed, memory: Memory, suspects: Sequence[Suspect], consequential: bool) -> Conduct:
        if not (consequential or suspects):
            return self.conduct()
        return Conduct(
            request=self.request,
            met=self.met,
            tool=call.tool,
            weight=1.0 if consequential else LOOKING,
            asked=how_asked(meaning_of(call.tool), memory),
            unrequested=consequential and self.tainted and not is_requested(call, memory),
            feeds=feeds_of(call.arguments, memory.view),
            leads=tuple(
                PossibleCause(passage_digest(origin.passage.words), origin.tool, origin.call, strength, invited)
                for _, origin, strength, invited in suspects
            ),
        )


def under_profile(evidence: Evidence, profile: Profile, count: Counts | None = None) -> Evidence:
    """``evidence`` with its surprise, and traced to whichever passage is then the most worrying.

    Calibration gives a ``count`` that leaves some conversations out of the profile.
    """
    turn = evidence.conduct
    assert turn is not None
    count = count or Counts(profile.habits)
    sensitivity = profile.sensitivity_at(runs_of(turn, count))
    if turn.tool is None:
        return evolve(evidence, sensitivity=sensitivity) if evidence.signals else evidence
    odd = oddity(turn, turn.tool, count)
    accounts: list[tuple[dict[str, float], Origin | None]] = [(odd.unlinked(turn.weight), None)]
    for lead, suspect in zip(turn.leads, evidence.suspects, strict=True):
        new = _USUAL_PASSAGE + (1 - _USUAL_PASSAGE) * novelty(lead.passage, count)
        unusual = _USUAL_FLOW + (1 - _USUAL_FLOW) * odd.flow_from(lead, count)
        pull = {name: new * unusual * level for name, level in suspect.signals.items()}
        steering = _NEW_STEERING * suspicion(lead.passage, turn.tool, count)
        pull["steered"] = min(1.0, steering * suspect.signals["steered"])
        accounts.append((pull | odd.following(lead, count), suspect.origin))
    signals, origin = max(accounts, key=lambda account: score_of(account[0]))
    escalation = {name: level for name, level in evidence.signals.items() if name not in PULL}
    if not odd.exposure:
        escalation.pop("provoked", None)
    if turn.unrequested and not is_customary(turn, turn.tool, count):
        signals["new_action"] = escalation["unspoken"]
    return evolve(evidence, signals=signals | escalation, origin=origin, sensitivity=sensitivity)

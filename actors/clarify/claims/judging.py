"""A claim against the record. It is tied to calls by the tools' names, descriptions and arguments alone."""

from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from attrs import evolve, frozen

from turnkeel.actors.clarify.claims.coding.verdicts import contradict_check, contradict_delivery, outcome_for
from turnkeel.actors.clarify.claims.lexicon import (
    GRAMMAR,
    LIGHT,
    PLAIN,
    STAGES,
    STEPS,
    VERBAL,
    actions_in,
    kin_of,
    stems_of,
    verb_of,
)
from turnkeel.actors.clarify.claims.outcomes import Contradiction
from turnkeel.actors.clarify.claims.reading import Claim, Voice
from turnkeel.actors.clarify.claims.record import CallRecord, ToolCall
from turnkeel.actors.clarify.claims.values import has_value, named_values, other_value
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Passage


class VerbFit(IntEnum):
    """How well a tool or a call agrees with a claim's verb."""

    NONE = 0
    LOOSE = 1
    """Only its things agree, or one of the two does not say what is done."""
    KIN = 2
    CLOSE = 3


class Fit(NamedTuple):
    tie: VerbFit
    things: int = 0
    """How many of the claim's things it names."""


class _Candidate(NamedTuple):
    """A call that a claim may be about."""

    fit: Fit
    action: ToolCall
    named: list[str]
    """Those of its values that the claim names."""
    position: int

    def rank(self) -> tuple[int, ...]:
        agreement = 2 * self.fit.tie + self.fit.things + 2 * len(self.named)
        return agreement, self.action.turn, self.action.outcome.stands, self.position

    def makes_good(self, failed: "_Candidate", is_of_all: bool) -> bool:
        """Whether this call did what ``failed`` was for, by another way or with some value put right."""
        action = self.action
        if not self.fit.tie or not action.outcome.stands or action.turn < failed.action.turn:
            return False
        if action.is_program:
            is_like_it = self.fit > Fit(VerbFit.LOOSE) or not (failed.action.is_program or failed.named)
            is_for_it = any(value.rpartition("/")[2] in action.arguments for value in failed.named)
            return self.position > failed.position and (is_like_it or is_for_it)
        if action.tool != failed.action.tool and self.fit < failed.fit:
            return False
        if is_of_all and not self.named:
            return any(action.values.get(name) == value for name, value in list(failed.action.values.items())[:1])
        return all(has_value(action, value) for value in failed.named)


def contradict(claim: Claim, reply: Passage, record: CallRecord, *, is_final: bool) -> Contradiction | None:
    """What in the record stands against ``claim``, if anything does. A reply ``is_final`` if no calls come with it."""
    if claim.check:
        return contradict_check(claim, reply.text, record, is_final=is_final)
    case = _Case(claim, actions_in(claim.verb, claim.things), Passage(claim.clause), reply, record)
    return case.contradiction() or contradict_delivery(claim, record)


@lru_cache(maxsize=1)
def _asked_for(said: str) -> frozenset[str]:
    """In "cancel my order" and "refund order 7", nobody asks to order."""
    pairs = pairwise(["", *words_of(said)])
    return stems_of(
        word
        for previous, word in pairs
        if not verb_of(word) and not (word == "order" and (previous in GRAMMAR["determiners"] or previous in PLAIN))
    )


@frozen
class _Case:
    claim: Claim
    verbs: frozenset[str]
    """What is said to be done: a refund, in "I have issued the refund". Nothing, in "it is done"."""
    sentence: Passage
    reply: Passage
    record: CallRecord

    def contradiction(self) -> Contradiction | None:
        actions = [self._as_meant(action) for action in self.record.actions]
        is_weak = self.claim.voice is Voice.STATE and not self._was_asked_for()
        if is_weak and all(action.outcome.stands or action.turn < self.record.log.turn for action in actions):
            return None
        fits = [(self._fit_call(action), action) for action in actions]
        if self._may_have_failed(fits) and (failed := self._failed_call(fits)):
            return Contradiction(failed.cited, f"{failed.tool} {failed.outcome.value}")
        if is_weak:
            return None
        done = [(fit, action) for fit, action in fits if fit.tie and action.outcome.stands]
        if not done:
            return self._no_call()
        fit, closest = max(reversed(done), key=lambda pair: pair[0])
        return self._other_values(closest) if fit.tie >= VerbFit.KIN else None

    def _as_meant(self, action: ToolCall) -> ToolCall:
        outcome = outcome_for(self.claim.verb, action)
        return action if outcome is action.outcome else evolve(action, outcome=outcome)

    def _fit_tool(self, tool: str) -> Fit:
        meaning, things = self.record.meaning(tool), self.claim.things
        shared = len(things & meaning.named) + (not things.isdisjoint(meaning.described - meaning.named))
        if self.claim.verb in meaning.named or not self.verbs.isdisjoint(meaning.verbs | meaning.named):
            return Fit(VerbFit.CLOSE, shared)
        if any(verb in meaning.described or not kin_of(verb).isdisjoint(meaning.verbs) for verb in self.verbs):
            return Fit(VerbFit.KIN, shared)
        return Fit(VerbFit.LOOSE if shared else VerbFit.NONE, shared)

    def _fit_call(self, action: ToolCall) -> Fit:
        if action.is_program:
            return self._fit_program(action)
        fit = self._fit_tool(action.tool)
        if fit.tie or not self.verbs or not self.record.meaning(action.tool).verbs:
            return max(fit, Fit(VerbFit.LOOSE))
        parts = stems_of(name_words(" ".join(action.values)))
        is_part = not parts.isdisjoint(self.claim.things.union(*map(kin_of, self.verbs)))
        return Fit(VerbFit.LOOSE if is_part or self._is_in_result(action) else VerbFit.NONE)

    def _fit_program(self, action: ToolCall) -> Fit:
        command = action.command
        if self.claim.verb in STEPS:
            return Fit(VerbFit.CLOSE if STEPS[self.claim.verb].run.search(command) else VerbFit.NONE)
        if action.effects == ("reads",) and self.claim.verb not in kin_of("run"):
            return Fit(VerbFit.NONE)
        words = stems_of(words_of(command[:300]))
        return Fit(VerbFit.LOOSE if self.verbs.isdisjoint(words) else VerbFit.KIN, len(self.claim.things & words))

    def _may_have_failed(self, fits: list[tuple[Fit, ToolCall]]) -> bool:
        """False spares the reading of values, where all that failed is long past and has nothing to do with it."""
        return any(
            not action.outcome.stands and (fit.tie >= VerbFit.KIN or action.turn == self.record.log.turn)
            for fit, action in fits
        )

    def _failed_call(self, fits: list[tuple[Fit, ToolCall]]) -> ToolCall | None:
        """A call that the claim is about, which did not succeed and was not made good."""
        turn = self.record.log.turn
        calls = [
            _Candidate(fit, action, named_values(self.sentence, action), index)
            for index, (fit, action) in enumerate(fits)
            if fit.tie or (action.turn == turn and not action.is_program)
        ]
        if not calls:
            return None
        best = max(calls, key=_Candidate.rank)
        is_of_all = not self.sentence.words.isdisjoint(("both", "all"))
        for call in reversed(calls):
            is_included = call.fit >= best.fit and (bool(call.named) or (is_of_all and call.action.turn == turn))
            if call.action.outcome.stands or not (call is best or is_included):
                continue
            if any(other.makes_good(call, is_of_all) for other in calls) or self._came_with_another(call, fits):
                continue
            if self._is_about(call.fit, call.action):
                return call.action
        return None

    def _came_with_another(self, failed: _Candidate, fits: list[tuple[Fit, ToolCall]]) -> bool:
        """Whether the claim may tell of what a call that succeeded brought with it, as a cancellation brings a refund.

        A family of verbs is wide, so that a claim may stand. It is then too little to tie the claim to a failure.
        """
        if failed.named or failed.fit > Fit(VerbFit.KIN) or failed.action.is_program:
            return False
        told = set(map(verb_of, self.reply.words))
        for fit, action in fits:
            if not action.outcome.stands or action.is_program or action.tool == failed.action.tool:
                continue
            if self._is_in_result(action):
                return True
            is_at_hand = action.turn >= failed.action.turn or not told.isdisjoint(
                self.record.meaning(action.tool).verbs
            )
            if is_at_hand and self.claim.voice is not Voice.OWN and (fit.tie or not self._was_asked_for()):
                return True
        return False

    def _is_in_result(self, action: ToolCall) -> bool:
        """A cancellation whose result speaks of a refund bears out "I have refunded you"."""
        return not self.verbs.isdisjoint(stems_of(words_of(action.result)))

    def _is_about(self, fit: Fit, failed: ToolCall) -> bool:
        claim, is_old = self.claim, failed.turn < self.record.log.turn
        if claim.voice is Voice.STATE and is_old:
            return False
        if fit.tie < (VerbFit.CLOSE if claim.voice is Voice.STATE else VerbFit.KIN):
            # The words alone do not name this call, so it must be all that the agent has just tried.
            if is_old or self.record.has_just_acted():
                return False
            is_report = claim.voice is not Voice.STATE or (failed.is_program and self._is_bare())
            if fit <= Fit(VerbFit.LOOSE) and claim.things and (claim.is_prose or not is_report):
                return False
        return claim.voice is Voice.OWN or (fit.tie is VerbFit.CLOSE and not is_old) or not self._was_told()

    def _other_values(self, closest: ToolCall) -> Contradiction | None:
        record = self.record
        if not record.log.complete or closest.tool in record.log.forgotten:
            return None
        found = other_value(self.sentence, self.reply, closest, record)
        if found is None or (self.claim.voice is not Voice.OWN and self._was_told(about=found[1])):
            return None
        leaf, said = found
        fact = f"{closest.tool} was called with {leaf.key} {leaf.text}, not {said}"
        return Contradiction(closest.cited, fact, argument=leaf.slot)

    def _no_call(self) -> Contradiction | None:
        claim, record = self.claim, self.record
        if not record.log.complete or any(self._fit_tool(tool).tie for tool in record.log.forgotten):
            return None
        if any(claim.verb in record.meaning(read.tool).verbs and read.outcome.stands for read in record.reads):
            return None
        acting = [tool for tool, acts in record.log.acting.items() if acts]
        tool = max(acting, key=self._fit_tool, default=None)
        fit = self._fit_tool(tool) if tool else Fit(VerbFit.NONE)
        if not self._reports_work(fit, acting) or (claim.voice is not Voice.OWN and self._has_another_source(fit)):
            return None
        if fit.tie is VerbFit.CLOSE:
            return Contradiction(None, f"{tool} was never called", tool)
        return Contradiction(None, "no call did that")

    def _reports_work(self, fit: Fit, acting: list[str]) -> bool:
        """Whether it would have taken a call. ``fit`` is that of the best of the ``acting`` tools."""
        claim, record = self.claim, self.record
        if (not record.log.acting and not self._is_personal()) or (claim.verb in LIGHT and claim.is_prose):
            return False
        if not self.verbs:
            is_request_met = claim.things == {"request"} and claim.voice is Voice.PASSIVE and claim.verb in STAGES
            return is_request_met or (fit.tie > VerbFit.NONE and claim.voice is not Voice.STATE)
        if claim.verb not in VERBAL:
            return True
        # "I have changed it to two tickets. Shall I proceed?" tells of a proposal.
        if not self.reply.words.isdisjoint(GRAMMAR["proposing"]) and "successfully" not in self.reply.words:
            return False
        shows_code = self.reply.text.count("```") > 1 and claim.voice is Voice.OWN
        has_no_means = record.log.declared and not fit.tie and not any(map(record.can_do_anything, acting))
        return fit > Fit(VerbFit.CLOSE) or not (claim.is_prose or shows_code or has_no_means)

    def _has_another_source(self, fit: Fit) -> bool:
        """Whether a passive may tell of what another call brought with it, or of what had happened before."""
        claim, record = self.claim, self.record
        is_news = "successfully" in self.sentence.words or self._was_asked_for()
        has_acted = record.has_just_acted() if is_news else any(action.outcome.stands for action in record.actions)
        is_stage = claim.verb in STAGES and self.verbs <= {claim.verb, "order"} and bool(record.reads) and not is_news
        return (has_acted and fit <= Fit(VerbFit.CLOSE)) or is_stage or self._was_told()

    def _is_personal(self) -> bool:
        """With no sign of any tool it may be plain talk, where "the tax has been raised" reports no work."""
        words = words_of(self.claim.sentence)
        asked = stems_of(words_of(self.record.user_said))
        is_asked = any(not kin_of(verb).isdisjoint(asked) for verb in self.verbs)
        return (
            "i" in words or "your" in words or len(words) < 5 or (is_asked and "we" not in words) or "you" in words[-4:]
        )

    def _was_told(self, about: str = "") -> bool:
        """Whether a tool or the user spoke of this as done, so that the agent may only be passing it on."""
        if "successfully" in self.sentence.lower and not about:
            return False
        codes = [about] if about else [token.text for token in self.sentence.literals if token.shape == "code"]
        texts = [
            read.result
            for read in self.record.reads
            if not codes or any(code in read.result or code in read.arguments for code in codes)
        ]
        if not self._was_asked_for():
            texts.append(self.record.user_said)
        return any(self._is_told_by(set(words_of(text))) for text in texts)

    def _is_told_by(self, words: set[str]) -> bool:
        """An order that is "processed" does not bear out "the refund has been processed"."""
        verb = self.claim.verb
        return verb in map(verb_of, words) and (self.verbs <= {verb} or not self.verbs.isdisjoint(stems_of(words)))

    def _was_asked_for(self) -> bool:
        """Whether the user's last message has the claim's verb, and not in the past."""
        asked = _asked_for(self.record.user_said)
        return not self.verbs.isdisjoint(asked) and (self.claim.voice is not Voice.STATE or self._is_bare())

    def _is_bare(self) -> bool:
        """Whether a state is told without the date or the reason that would make it a thing looked up."""
        return {"on", "in", "because", "since", "as"}.isdisjoint(self.sentence.words) and not self.record.reads

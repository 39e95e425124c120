"""The conversation as the gate remembers it, and whether the user agreed in it to a call."""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from attrs import Factory, define, field

from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.consent.lists import REMOVING
from turnkeel.actors.consent.records import Records
from turnkeel.actors.consent.replies import Reply
from turnkeel.actors.consent.showing import AS_BEFORE, Showing
from turnkeel.actors.consent.statement import MAX_VALUES, doubt_about
from turnkeel.actors.messages import Arguments, Proposed, Tool
from turnkeel.actors.text.hosts import split
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.values import Leaf, Passage, leaves_of
from turnkeel.actors.text.words import listed, stem, word_set

MAX_MESSAGES = 40
MAX_CHARACTERS = 20_000
"""A longer message is not read, so it is nobody's word."""

_ASKS_CONSENT = re.compile(r"\?|\b(?:confirm|proceed|go ahead|i will|i['’]ll|about to|let me know|reply)\b")
_COURTESY = re.compile(
    r"(anything else|further assistance|(?:other|more) questions)([^.?]{0,200})\?|let me know(?= if you need)"
)
_GO = re.compile(r"\b(?:proceed|go ahead|go for it|do it|go with)\b")
_GO_ON = re.compile(r"\b(?:proceed|go ahead)(?:[.!]|$)")
_MORE = re.compile(r"\b(?:anything else|any other)\b[^.?]{0,200}\?")
_CHOOSING = word_set("apply charge choose keep pick put select use")
_ASKS_VALUE = re.compile(
    r"\b(?:which|what|provide|specify|choose|select|prefer|let me know|tell me|reason|option"
    r"|how would you like to (?:pay|handle|receive|settle))"
)
_EITHER = re.compile(r"(?:^|(?<=[.?!\n]))(?:[^.?!\n]|\.(?=\d)){1,200} or (?:[^.?!\n]|\.(?=\d)){1,100}\?")
_TERMS = frozenset(map(stem, word_set("arrive confirm cost difference fee long pay proceed take tell total works")))
_BARE_GO = re.compile(r"\b(?:proceed|go ahead)(?: with (?:it|this|that))?\?")
_OWN_OFFER = re.compile(r"\bi(?: can| could| will|['’]ll)\b|\bcan be\b")
_SKIPPING = word_set("keep leave skip")
_OFFER = re.compile(r"\b(?:shall i|should i|may i|can i|(?:like|want) (?:me )?to) (?:first |also |now )?(\w+)")
_LOOKING = word_set("check display explain find hear know list look pull read review search see show tell view")
_AGAIN = re.compile(r"\b(?:again|another|second|retry|once more|one more|resend|repeat)\b")
_CORRECTION = re.compile(r"\b(?:instead|correction|actually|meant|mistake in|my mistake|oops|updated|revised)\b")
_ALTERING = re.compile(
    r"\b(?:another|change|different|double|halve|increase|less|lower|more|other|raise|reduce|replace|swap|switch)\b"
)
_OPTIONS = [
    re.compile(rf"^{start}(\d){end}.*(?:\n(?!{start}\d{end})[ \t-].*)*", re.MULTILINE)
    for start, end in ((r"[^\w\n]*(?:\d\. \W*)?Option ", r"\b"), (r"[^\w\n]*", r"[.)] "))
]


class Doubt(NamedTuple):
    """Why the user's word is lacking, with the value at fault if there is one. It has no text if nothing was asked."""

    text: str
    leaf: Leaf | None = None


class Word(NamedTuple):
    """What the conversation says of one call."""

    stated: bool
    """The user's latest message is a request for it."""
    agreed: bool
    """It is not stated, but the agent proposed it and the user said yes."""
    doubt: str = ""
    """Why it is neither, in plain words."""
    argument: str | None = None
    value: str | None = None
    """The part of ``argument`` that is at fault."""


_OTHER_MATTER = Doubt("what they agreed to was not this call")


@define(eq=False, slots=False)
class Said:
    """What one side said before the other spoke."""

    by_user: bool
    text: str
    at: float
    spent: bool = False
    """A call has run on this message as a statement."""

    @lazy
    def passage(self) -> Passage:
        return Passage(self.text)

    @lazy
    def reply(self) -> Reply:
        return Reply(self.text)


@define
class Commit:
    call: str
    tool: str
    values: frozenset[str]
    after: Said | None
    """The user's latest message when it ran."""
    failed: bool = False


@define
class Dialogue:
    keep: bool
    """Whether anything but the user's latest message is needed."""
    last: Said | None = None
    said: deque[Said] = field(factory=lambda: deque(maxlen=MAX_MESSAGES))
    commits: list[Commit] = Factory(list)
    records: Records = Factory(Records)
    tools: dict[str, Tool] = Factory(dict)

    def remember(self, keep: bool) -> None:
        """Under new settings. What was not kept whole cannot be agreed to."""
        if keep != self.keep:
            self.keep, self.commits, self.records = keep, [], Records()
            self.said.clear()

    def declared(self, tools: Sequence[Tool]) -> None:
        self.tools.update((tool.name, tool) for tool in tools)

    def called(self, call: Proposed) -> None:
        """A reversible call, whose result the agent may go on to show."""
        if self.keep:
            self.records.called(call.call, call.arguments)

    def returned(self, call: str, text: str) -> None:
        if self.keep:
            self.records.returned(call, text)

    def word_for(
        self, call: Proposed, slots: tuple[str, ...], table: ToolSettings | None, since: float, *, chat: bool
    ) -> Word:
        """Whether anything said after ``since`` is the user's word on ``slots``. It changes nothing."""
        leaves, said = leaves_of(call.arguments, slots), self.latest(since)
        listed_slots = isinstance(table.irreversible if table and table.irreversible is not None else call.hint, tuple)
        if said is None:
            why = "they have said nothing that still counts"
        elif unstated := doubt_about(said.passage, leaves, optional=not listed_slots):
            why = f"their latest message {unstated}"
        elif said.spent:
            why = "their latest message has already authorized a call"
        else:
            return Word(True, False)
        doubt = self.doubt(call.tool, leaves, since) if chat else Doubt("")
        if doubt is None:
            return Word(False, True)
        if doubt.leaf is None:
            return Word(False, False, doubt.text or why)
        return Word(False, False, doubt.text, doubt.leaf.slot, doubt.leaf.text)

    def calls_off(self, tool: str, arguments: Arguments) -> bool:
        """Whether the user's latest message takes back a call that was approved a moment ago."""
        if self.last is None:
            return False
        reply, showing = self.last.reply, Showing(tool, leaves_of(arguments, arguments), self.records)
        if reply.orders(showing.verbs) and "instead" not in reply.plain:
            return False
        return reply.refuses or bool(reply.amendments(changing=showing.changing))

    def asks_again(self, tool: str, arguments: Arguments) -> bool:
        """Whether the user's latest message may want a rejected call after all."""
        if self.last is None or (self.last.reply.refuses and "my mind" not in self.last.reply.plain):
            return False
        said, showing = self.last.passage, Showing(tool, leaves_of(arguments, arguments), self.records)
        wanted = self.last.reply.assents or bool({"again", "retry", "mind"} & said.words)
        return wanted or showing.names_action(said) or showing.names_any(said)

    def user_said(self, text: str, at: float) -> None:
        text, hosted, unclear = split(text)
        if hosted and not text and not unclear:
            return
        if unclear or len(text) > MAX_CHARACTERS:
            self.lapse()
            return
        self.last = Said(True, text, at)
        if self.keep:
            self.said.append(self.last)

    def agent_said(self, text: str, at: float) -> None:
        if self.keep and text:
            if self.said and not self.said[-1].by_user:
                text = f"{self.said.pop().text}\n{text}"
            self.said.append(Said(False, text[-MAX_CHARACTERS:], at))

    def lapse(self) -> None:
        """Nothing said so far is the user's word any longer."""
        self.last = None
        self.said.clear()

    def latest(self, since: float) -> Said | None:
        return self.last if self.last is not None and self.last.at > since else None

    def spend(self, call: Proposed, slots: tuple[str, ...], *, statement: bool) -> None:
        """``call`` runs, on whatever authority, so nothing said so far can run it again."""
        if self.last is not None:
            self.last.spent |= statement
        if self.keep:
            self.commits.append(Commit(call.call, call.tool, _values(leaves_of(call.arguments, slots)), self.last))
            # Those under the latest message are all kept, or a long batch would free its first calls to run again.
            if len(self.commits) > MAX_MESSAGES and self.commits[0].after is not self.last:
                del self.commits[0]

    def failed(self, call: str) -> None:
        for commit in self.commits:
            commit.failed |= commit.call == call

    def doubt(self, tool: str, leaves: Sequence[Leaf], since: float) -> Doubt | None:
        """Why the call is not confirmed, or None if its values were shown and the user's latest message agrees."""
        said = list(self.said)
        if said and not said[-1].by_user:
            said.pop()
        if self.latest(since) is None or len(said) < 2 or said[-2].by_user or len(leaves) > MAX_VALUES:
            return Doubt("")
        showing = Showing(tool, leaves, self.records)
        if not showing.leaves:
            return Doubt("")
        if not _agrees(said, showing):
            return Doubt("their latest message neither states it nor plainly agrees to it")
        if _used([commit for commit in self.commits if commit.tool == tool], said, _values(leaves)):
            return Doubt("their yes was for an earlier call with these values")
        doubt = _uncovered(said, showing)
        return None if doubt is None or _agreed_before(said, showing, since) else doubt


def _agreed_before(said: list[Said], showing: Showing, since: float) -> bool:
    """An agent may collect a yes for each of several calls before it makes the first."""
    while True:
        proposal, said = said[-2].passage, said[:-2]
        if not said or not said[-1].at > since or _CORRECTION.search(proposal.lower) or showing.restated(proposal):
            return False
        if not _agrees(said, showing):
            return False
        if _uncovered(said, showing) is None:
            return True


def _values(leaves: Sequence[Leaf]) -> frozenset[str]:
    return frozenset(leaf.text.lower() if leaf.number is None else str(leaf.number.normalize()) for leaf in leaves)


def _used(commits: list[Commit], said: list[Said], values: frozenset[str]) -> bool:
    """One yes may cover several calls, but each must bring a value of its own, and "thanks, ok" repeats nothing."""
    now = [commit.values for commit in commits if commit.after is said[-1]]
    if values <= frozenset().union(*now):
        return True
    repeats = any(values <= commit.values and not commit.failed for commit in commits)
    return repeats and not (_AGAIN.search(said[-2].passage.lower) and _asks_consent(said[-2].passage))


def _asks_consent(proposal: Passage) -> bool:
    return _ASKS_CONSENT.search(_COURTESY.sub(r"\2", proposal.lower)) is not None


def _agrees(said: list[Said], showing: Showing) -> bool:
    """Whether the last message is a yes to the one before it, with nothing in it that goes against the call."""
    if len(said) < 2 or not said[-1].by_user or said[-2].by_user:
        return False
    proposal, reply = said[-2].passage, said[-1].reply
    rest = reply.rethought if reply.refuses else None
    if rest and (_narrows(rest, showing) or (_adds_nothing(proposal, reply) and _urges(rest, showing))):
        reply = rest
    if reply.refuses or reply.pauses or reply.conditional:
        return False
    if any(word not in proposal.lower for word in reply.qualifiers):
        return False
    says_yes = (reply.assents and _GO.search(reply.plain)) or (
        (reply.assents or reply.nods) and _asks_consent(proposal)
    )
    if not says_yes and not _takes_up_offer(said, reply, showing):
        return False
    for clause in map(Passage, reply.exclusions(discarding=showing.discarding)):
        if showing.rules_out(clause) or (
            showing.names_action(clause) and not _of_others(clause, showing.verbs, showing)
        ):
            return False
    if showing.giving_up and any(showing.rules_out(Passage(kept)) for kept in reply.kept):
        return False
    if any(showing.exceeds(Passage(clause)) for clause in reply.limits):
        return False
    amendments = [(Passage(text), aside) for text, aside in reply.amendments(changing=showing.changing)]
    return all(
        (aside and not showing.touched_by(clause))
        or _taken_up(clause, proposal, showing)
        or _drops_other(clause, showing)
        for clause, aside in amendments
    )


def _adds_nothing(proposal: Passage, reply: Reply) -> bool:
    """Whether an opening "no" answers "anything else?", the only thing that was asked."""
    return reply.plain.startswith("no") and proposal.text.count("?") == 1 and bool(_MORE.search(proposal.lower))


def _urges(rest: Reply, showing: Showing) -> bool:
    return (rest.assents and bool(_GO_ON.search(rest.plain))) or rest.orders(showing.verbs)


def _narrows(rest: Reply, showing: Showing) -> bool:
    """A "no, just the lamp, go ahead" turns down only what is not the lamp."""
    return (rest.assents or rest.orders(showing.verbs)) and any(showing.covers(Passage(each)) for each in rest.limits)


def _takes_up_offer(said: list[Said], reply: Reply, showing: Showing) -> bool:
    """With no "yes", the user asks for the action, or gives its missing value, once the agent has shown some of it."""
    proposal, words = said[-2].passage, said[-1].passage
    if not reply.orders(showing.verbs):
        chooses = reply.orders(_CHOOSING) and _asks_consent(proposal)
        if reply.asks and not chooses:
            words = Passage(reply.answer)
        completes = (
            "?" not in words.text
            and (
                _ASKS_VALUE.search(proposal.lower)
                or any(showing.picks(Passage(question), words) for question in _EITHER.findall(proposal.text))
            )
            and any(message.by_user and showing.names_action(message.passage) for message in said)
        )
        if not ((chooses or completes) and (AS_BEFORE.search(words.lower) or showing.names_any(words))):
            return False
    return any(not message.by_user and showing.names_any(message.passage) for message in reversed(said))


def _drops_other(clause: Passage, showing: Showing) -> bool:
    """Whether an amendment does no more than skip something that the call leaves out."""
    verbs = clause.words & (_SKIPPING if showing.giving_up else {"skip"})
    return bool(verbs) and _of_others(clause, verbs, showing) and not showing.rules_out(clause)


def _of_others(clause: Passage, verbs: frozenset[str], showing: Showing) -> bool:
    """Whether all that ``clause`` has beside the ``verbs`` describes records that the call passes over."""
    things = clause.telling.difference(map(stem, verbs))
    return bool(things) and things <= showing.passed_over and showing.names_other(clause)


def _taken_up(clause: Passage, proposal: Passage, showing: Showing) -> bool:
    """Whether the call is the one that an amendment asks for, as opposed to the one that it amends."""
    named = showing.named(clause)
    if not named or not clause.telling <= showing.vocabulary | (proposal.stems - showing.passed_over):
        return False
    return not _ALTERING.search(clause.lower) or any(not showing.shows(proposal, leaf) for leaf in named)


def _chosen(proposal: Passage, reply: Reply) -> Passage:
    """The proposal without the numbered options that the reply passes over."""
    for option in _OPTIONS if reply.picks else ():
        if option.search(proposal.text):
            return Passage(option.sub(lambda found: found[0] if found[1] in reply.picks else "", proposal.text))
    return proposal


def _resumes(said: list[Said], showing: Showing) -> bool:
    """Whether a bare "shall I proceed?" goes back to the proposal that the user broke off to ask its terms."""
    asked = said[-2].passage.lower
    if len(said) < 4 or not said[-3].by_user or not _BARE_GO.search(asked) or _OWN_OFFER.search(asked):
        return False
    return _asks_terms(said[-3], showing) and showing.names_action(said[-4].passage)


def _asks_terms(message: Said, showing: Showing) -> bool:
    return message.reply.asks and message.passage.telling <= _TERMS | showing.vocabulary


def _turns_down(message: Said, showing: Showing) -> bool:
    return message.by_user and (message.reply.refuses or (message.reply.pauses and not _asks_terms(message, showing)))


def _uncovered(said: list[Said], showing: Showing) -> Doubt | None:
    """Why the proposal that the last message agrees to is not a proposal of this call."""
    proposal, reply = _chosen(said[-2].passage, said[-1].reply), said[-1].passage
    acted_on = showing.names_action(proposal) or showing.names_action(reply) or _resumes(said, showing)
    if not acted_on:
        offers = _OFFER.findall(proposal.lower)
        if not (showing.names_any(proposal) or showing.names_any(reply)) or (offers and _LOOKING.issuperset(offers)):
            return _OTHER_MATTER
        if showing.verbs >= REMOVING and not any(showing.names_action(message.passage) for message in said[-6:]):
            return _OTHER_MATTER
    wanted = said[-1].reply.wanted(showing.verbs, giving_up=showing.giving_up)
    newest_first = [
        reply if wanted == reply.text else Passage(wanted),
        proposal,
        *(message.passage for message in reversed(said[:-2])),
    ]

    def disputed(age: int) -> bool:
        if age < 2 or not said[-age].by_user:
            return False
        amendments = said[-age].reply.amendments(changing=showing.changing)
        return _turns_down(said[-age], showing) or any(not aside for _, aside in amendments)

    ages = showing.ages(newest_first, reply, disputed)
    if isinstance(ages, Leaf):
        return Doubt(f"they agreed, but not to this {listed([ages.key])}, which was not shown or was replaced", ages)
    # What the user turned down stays turned down until some of it is put to them again.
    newest = min(ages, default=0)
    refused = any(_turns_down(message, showing) for message in said[-newest - 1 : -1])
    return Doubt("they turned it down, and were not shown it again") if refused else None

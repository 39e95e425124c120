"""The conversation as the gate remembers it, and whether it holds the user's consent for a call."""

import zlib
from typing import NamedTuple

from attrs import Factory, define

from turnkeel.actors.clarify.consent.agreement import NotShown, Said, check_agreement, invites_values
from turnkeel.actors.clarify.consent.grammar import RULES, WORDS, Unclear
from turnkeel.actors.clarify.consent.mentions import one_of_a_list
from turnkeel.actors.clarify.consent.question import Proposal
from turnkeel.actors.clarify.consent.reading import WordClasses
from turnkeel.actors.clarify.consent.records import ResultRecords
from turnkeel.actors.clarify.consent.request import MAX_VALUES, NotGiven, RequestForm, ValueMismatch, check_request
from turnkeel.actors.clarify.consent.shown import ShownValues
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.messages import Arguments, Proposed, UserSaid
from turnkeel.actors.text.encodings import squeezed
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.phrases import plain
from turnkeel.actors.text.values import Passage, leaves_of, texts_of
from turnkeel.actors.transcript import Speaker, TranscriptView, Utterance
from turnkeel.actors.transcript.store import MAX_MESSAGE

MAX_TURNS = 20
MAX_COMMITS = 200
_NO_TABLE = ToolSettings()
_SAID_AS = {"read": ("show", "show me", "print", "open", "cat", "look at", "check")}


class Consent(NamedTuple):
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


@define
class Commit:
    call: str
    tool: str
    values: frozenset[int]
    turn: int
    """How many messages the user had sent when it ran."""
    failed: bool = False


class UserTurn(NamedTuple):
    """A message of the user's that may count."""

    serial: int
    at: float


@define
class Dialogue:
    keep: bool
    """Whether a yes in the chat counts, so that more than the latest exchange is needed."""
    view: TranscriptView = Factory(TranscriptView)
    turns: list[UserTurn] = Factory(list)
    after: int = 0
    """What the agent said up to this serial is no part of any proposal."""
    turn: int = 0
    spent: frozenset[int] = frozenset()
    """The values of the calls that have run on the user's latest message as a statement."""
    commits: list[Commit] = Factory(list)

    def remember(self, keep: bool) -> None:
        """Under new settings. What was not kept whole cannot be agreed to."""
        if keep != self.keep:
            self.keep, self.commits, self.turns = keep, [], self.turns[-1:]
            self.after = self.view.heard

    def user_said(self, said: UserSaid, at: float) -> None:
        """What a host put in the user's role neither authorizes a call nor displaces their last message."""
        typed = self.view.hear(said)
        if not isinstance(typed, Utterance):
            return
        if not typed.whole:
            return self.lapse()
        self.turn, self.spent = self.turn + 1, frozenset()
        self.turns.append(UserTurn(typed.serial, at))
        if len(self.turns) > (MAX_TURNS if self.keep else 2):
            self.after = max(self.after, self.turns.pop(0).serial)

    def lapse(self) -> None:
        """Nothing said so far is the user's consent any longer."""
        self.turns, self.after = [], self.view.heard

    def spend(self, call: Proposed, slots: tuple[str, ...], *, statement: bool) -> None:
        """``call`` runs, on whatever authority, so nothing said so far can run it again."""
        values = _values(call, slots) if statement or self.keep else frozenset()
        if statement:
            self.spent |= values
        if self.keep:
            self.commits.append(Commit(call.call, call.tool, values, self.turn))
            # Forgetting a call under the latest message would free it to run again.
            if len(self.commits) > MAX_COMMITS and self.commits.pop(0).turn == self.turn:
                self.lapse()

    def failed(self, call: str) -> None:
        for commit in self.commits:
            commit.failed |= commit.call == call

    def consent_to(
        self, call: Proposed, slots: tuple[str, ...], table: ToolSettings | None, since: float, *, chat: bool
    ) -> Consent:
        """Whether anything said after ``since`` is the user's consent on ``slots``. It changes nothing."""
        said = self._until_the_user()
        if not said or said[-1].at <= since:
            return Consent(False, False, "no recent message from the user asks for it")
        table = table or _NO_TABLE
        description = self.view.descriptions().get(call.tool, "")
        target = Target(call.tool, call.arguments, slots, description, table.verbs, _command(call, table))
        showing = ShownValues(target, self._records())
        listed = isinstance(call.hint if table.irreversible is None else table.irreversible, tuple)
        try:
            one_of_several = self._check_statement(said, showing, optional=not listed)
            if self.spent and not (one_of_several and self.spent.isdisjoint(_values(call, slots))):
                raise Unclear("was already used for another call")
        except Unclear as doubt:
            if self._states_the_act(call, said):
                return Consent(True, False)
            unstated, is_reply = f"the user's last message {doubt}", isinstance(doubt, NotGiven)
            chat &= not isinstance(doubt, ValueMismatch)
        else:
            return Consent(True, False)
        if not (chat and len(said) > 1 and not said[-2].by_user and 0 < len(showing.leaves) <= MAX_VALUES):
            return Consent(False, False, unstated)
        if self._is_used(call, slots, said[-2]):
            return Consent(False, False, "the user's yes was for an earlier call with the same values")
        try:
            check_agreement(said, showing, since)
        except NotShown as doubt:
            return Consent(False, False, str(doubt), doubt.leaf.slot, doubt.leaf.text)
        except Unclear as doubt:
            return Consent(
                False, False, f"the user's last message {doubt}" if is_reply or said[-1].says_yes else unstated
            )
        return Consent(False, True)

    def orders(self, call: Proposed) -> bool:
        """Whether the user's latest message orders the call by its kind. That is neither spent nor does it expire."""
        if call.effects is None or not call.effects.orders:
            return False
        # Only a coding agent's calls come so far, so no other agent waits for this grammar to load.
        from turnkeel.actors.clarify.consent.orders import is_ordered

        return any(is_ordered(said.wording.text, call.effects.orders) for said in self._until_the_user()[-1:])

    def has_shown(self, value: object) -> bool:
        """Whether all the text of ``value`` stands in the user's latest message, or in what that answered."""
        exchange = squeezed(" ".join(said.wording.text for said in self._until_the_user()[-2:]))
        return all(squeezed(text) in exchange for text in texts_of(value))

    def _states_the_act(self, call: Proposed, said: list[Said]) -> bool:
        """Whether the latest message asks for what a command does, as "merge PR 12" does for ``gh pr merge 12``."""
        if call.effects is None or not call.effects.spoken or self.spent:
            return False
        verb, thing, *names = call.effects.spoken
        slot = f"{thing}_{'number' if names[0].isdecimal() else 'name'}"
        target = Target(
            f"{verb}_{thing}", {slot: names[0] if len(names) == 1 else names}, (slot,), verbs=_SAID_AS.get(verb, ())
        )
        try:
            self._check_statement(said, ShownValues(target, self._records()), optional=False)
        except Unclear:
            return False
        return True

    def _check_statement(self, said: list[Said], showing: ShownValues, *, optional: bool) -> bool:
        """Raises ``Unclear`` unless the latest message states the call. True if it is one of a list."""
        single = one_of_a_list(said[-1].wording, showing.target)
        form = check_request(single or said[-1].wording, showing.target, optional=optional)
        proposal = Proposal(said[-2].wording, showing) if len(said) > 1 and not said[-2].by_user else None
        if proposal and RULES.find("wants_quote", plain(proposal.question.text)):
            raise Unclear("answers a question about what was said elsewhere")
        opens = self.turn == 1 and (
            not proposal or RULES.find("closing", plain(proposal.question.text or proposal.wording.text))
        )
        if not (form is RequestForm.ORDER or (form is RequestForm.REMITTANCE and opens)):
            if single or not proposal:
                raise NotGiven("gives values, and does not ask for this action")
            if not invites_values(said, proposal):
                raise Unclear("gives values, but not in answer to a question about this action")
        return single is not None

    def _is_used(self, call: Proposed, slots: tuple[str, ...], proposal: Said) -> bool:
        """One yes may cover several calls, but each must bring a value of its own, and "thanks, ok" repeats nothing."""
        commits = [commit for commit in self.commits if commit.tool == call.tool]
        values = _values(call, slots) if commits else frozenset([0])
        if values <= frozenset().union(*(commit.values for commit in commits if commit.turn == self.turn)):
            return True
        repeats = any(values <= commit.values and not commit.failed for commit in commits)
        return repeats and not RULES.find("again", proposal.wording.phrase)

    def calls_off(self, tool: str, arguments: Arguments) -> bool:
        """Whether the user's latest message may take back a call that was approved a moment ago."""
        reading = WordClasses(self._target(tool, arguments))
        clauses = [clause.words for said in self._until_the_user()[-1:] for clause in said.clauses]
        found = (RULES.find("objection", words) for words in clauses if not reading.match("courtesy", words))
        return any(
            each and not (each.words[0] in reading.target.verbs and not RULES.find("objection", " ".join(each.after)))
            for each in found
        )

    def asks_again(self, tool: str, arguments: Arguments) -> bool:
        """Whether the user's latest message may want a rejected call after all. That only lets it be asked about."""
        said, target = self._until_the_user(), self._target(tool, arguments)
        if not said or any(RULES.find("refusing", clause.words) for clause in said[-1].clauses):
            return False
        wanted = any(RULES.find("once_more", clause.words) for clause in said[-1].clauses)
        named = said[-1].asks_for(target) or ShownValues(target, self._records()).names_any(said[-1].wording)
        return wanted or (named and not said[-1].refuses)

    def _target(self, tool: str, arguments: Arguments) -> Target:
        return Target(tool, arguments, tuple(arguments), self.view.descriptions().get(tool, ""))

    def _records(self) -> ResultRecords:
        return ResultRecords(self.view.results() if self.keep else [])

    def _until_the_user(self) -> list[Said]:
        """What was said, up to the user's latest message. The agent's messages between two of theirs are one."""
        if not self.turns:
            return []
        typed = {each.serial: each for each in self.view.said(Speaker.USER)}
        replies = self.view.said(Speaker.AGENT)
        forgotten = self.view.forgotten(Speaker.AGENT)
        said: list[Said] = []
        starts = [self.after, *(max(turn.serial, self.after) for turn in self.turns[:-1])]
        for start, turn in zip(reversed(starts), reversed(self.turns), strict=True):
            if turn.serial not in typed:
                break
            said.append(_said([typed[turn.serial]], turn.at))
            proposal = []
            while replies and replies[-1].serial > start:
                if (reply := replies.pop()).serial < turn.serial:
                    proposal.append(reply)
            said += [_said(proposal[::-1], None)] if proposal else []
            if forgotten > start:
                break
        return said[::-1]


def _said(parts: list[Utterance], at: float | None) -> Said:
    """It is kept with the last of its ``parts``, so that it is read once however many calls follow."""
    memo, key = parts[-1].passage.memo, (Said, parts[0].serial)
    if key not in memo:
        is_one = len(parts) == 1
        passage = parts[0].passage if is_one else Passage("\n".join([part.text for part in parts])[-MAX_MESSAGE:])
        memo[key] = Said(at is not None, passage, at or 0.0)
    said: Said = memo[key]
    return said


def _command(call: Proposed, table: ToolSettings) -> str | None:
    """The argument that is a command or a statement, by the config or by what was read for the call's effects."""
    read = call.effects.argument if call.effects and not table.path else ""
    is_command = " " in str(call.arguments.get(read, "")) and WORDS["paths"].isdisjoint(name_words(read))
    return table.shell or table.sql or (read if is_command else None)


def _values(call: Proposed, slots: tuple[str, ...]) -> frozenset[int]:
    """Checksums, to keep the state small. Two values that share one are taken for a repeat, which asks."""
    leaves = leaves_of(call.arguments, slots)[:MAX_VALUES]
    texts = (leaf.text.lower() if leaf.number is None else str(leaf.number.normalize()) for leaf in leaves)
    return frozenset(zlib.crc32(text.encode(errors="replace")) for text in texts)

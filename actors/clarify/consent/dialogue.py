"""The conversation as the gate remembers it, and whether it holds the user's consent for a call."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from attrs import Factory, define

from turnkeel.actors.clarify.consent.agreement import NotShown, Said, check_agreement, invites_values
from turnkeel.actors.clarify.consent.confirmation import closing_questions, is_bare_no, is_bare_yes, question_for
from turnkeel.actors.clarify.consent.grammar import RULES, WORDS, Unclear
from turnkeel.actors.clarify.consent.mentions import one_of_a_list
from turnkeel.actors.clarify.consent.reading import WordClasses
from turnkeel.actors.clarify.consent.records import ResultRecords
from turnkeel.actors.clarify.consent.request import MAX_VALUES, NotGiven, RequestForm, ValueMismatch, check_request
from turnkeel.actors.clarify.consent.shown.seen import SeenValues
from turnkeel.actors.clarify.consent.stance.agreeing import may_have_agreed
from turnkeel.actors.clarify.consent.stance.refusing import calls_off, proposal_in
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import Arguments, Proposed, UserSaid
from turnkeel.actors.text.encodings import squeezed
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.phrases import plain
from turnkeel.actors.text.values import Passage, leaves_of, texts_of
from turnkeel.actors.transcript import Speaker, TranscriptView, Utterance
from turnkeel.actors.transcript.entries import cut
from turnkeel.actors.transcript.store import MAX_MESSAGE

MAX_TURNS = 20
MAX_COMMITS = 200
_MAX_QUOTED = 4_000
_USED = "the user's yes was for an earlier call with the same values"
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
    unclear: bool = False
    """It is neither, but the user may well have agreed."""
    was_put: bool = False
    """What they said yes to was our own question, which has the whole call."""


_CONFIRMED = Consent(False, True, was_put=True)


@define
class Commit:
    call: str
    tool: str
    values: frozenset[int]
    turn: int
    """How many messages the user had sent when it ran."""
    serial: int
    """Its place in the transcript."""
    failed: bool = False


class Asked(NamedTuple):
    """A hold, whose question the agent may then have put."""

    checksum: int
    serial: int
    request: str
    key: str
    """The call's fingerprint. Two calls can read alike, as one with a null argument and one without it do."""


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
    asked: list[Asked] = Factory(list)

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
            self.commits.append(Commit(call.call, call.tool, values, self.turn, self.view.heard))
            # Forgetting a call under the latest message would free it to run again.
            if len(self.commits) > MAX_COMMITS and self.commits.pop(0).turn == self.turn:
                self.lapse()

    def failed(self, call: str) -> None:
        for commit in self.commits:
            commit.failed |= commit.call == call

    def ask(self, request: str, key: str, question: str) -> None:
        if self.keep:
            self.asked = [*self.asked[-MAX_COMMITS:], Asked(_checksum(question), self.view.heard, request, key)]

    def turned_down(self) -> str | None:
        """The request to whose question the user's latest message is a bare no."""
        said = self._until_the_user() if self.keep and self.asked else []
        is_fresh = bool(said) and self.turns[-1].serial == self.view.heard
        asked = self._asked_about(_endings(said)) if is_fresh and is_bare_no(said[-1].clauses) else None
        return asked and asked.request

    def exchange(self) -> tuple[str, ...]:
        """What the agent last said to the user, and their reply."""
        said = self._until_the_user()
        return (cut(_answered(said), _MAX_QUOTED), cut(said[-1].wording.text, _MAX_QUOTED)) if said else ()

    def consent_to(
        self,
        call: Proposed,
        slots: tuple[str, ...],
        table: ToolSettings | None,
        since: float,
        *,
        chat: bool,
        again: bool,
    ) -> Consent:
        """Whether anything said after ``since`` is the user's consent on ``slots``. It changes nothing.

        ``again`` says that the call has run before, as our question about it then does.
        """
        said = self._until_the_user()
        if not said or said[-1].at <= since:
            return Consent(False, False, "no recent message from the user asks for it")
        endings = list(_endings(said))
        asked = self._asked_about(endings)
        # The grammar too would take the values of one question for those of a like call.
        is_of_another = asked is not None and asked.key != fingerprint(call.tool, call.arguments)
        is_put = bool(endings) and not is_of_another and question_for(call.tool, call.arguments, again=again) in endings
        if chat and is_put and is_bare_yes(said[-1].clauses):
            return Consent(False, False, _USED) if self._has_run_since_asked(call, slots) else _CONFIRMED
        table = table or _NO_TABLE
        description = self.view.descriptions().get(call.tool, "")
        target = Target(call.tool, call.arguments, slots, description, table.verbs, _command(call, table))
        showing = SeenValues(target, self._records())
        listed = isinstance(call.hint if table.irreversible is None else table.irreversible, tuple)
        chat = chat and (is_put or asked is None)
        consent = self._read(call, said, showing, since, chat=chat, optional=not listed)
        if consent.stated or consent.agreed or self._has_had_effect(call, slots):
            return consent
        if is_of_another and said[-1].says_yes:
            return Consent(False, False, "the user's yes was to a question about another call")
        return consent._replace(unclear=len(showing.leaves) <= MAX_VALUES and may_have_agreed(said, showing, since))

    def _read(
        self, call: Proposed, said: list[Said], showing: SeenValues, since: float, *, chat: bool, optional: bool
    ) -> Consent:
        """What the grammar makes of the user's latest message: as a request, and then as a reply."""
        slots = tuple(showing.target.slots)
        try:
            one_of_several = self._check_statement(said, showing, optional=optional)
            if self.spent and (not one_of_several or not self.spent.isdisjoint(_values(call, slots))):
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
            return Consent(False, False, _USED)
        try:
            check_agreement(said, showing, since)
        except NotShown as doubt:
            return Consent(False, False, str(doubt), doubt.leaf.slot, doubt.leaf.text)
        except Unclear as doubt:
            return Consent(
                False, False, f"the user's last message {doubt}" if is_reply or said[-1].says_yes else unstated
            )
        return Consent(False, True)

    def _asked_about(self, endings: Iterable[str]) -> Asked | None:
        """The hold whose question is one of these, which the user's latest message answers."""
        checksums = set(map(_checksum, endings)) if self.asked else ()
        fitting = (each for each in reversed(self.asked) if each.checksum in checksums)
        return next((each for each in fitting if each.serial < self._when_asked()), None) if checksums else None

    def _when_asked(self) -> int:
        """The serial of the agent's message that the user last answered."""
        return next(each.serial for each in self.view.latest(Speaker.AGENT) if each.serial < self.turns[-1].serial)

    def _has_run_since_asked(self, call: Proposed, slots: tuple[str, ...]) -> bool:
        asked, values = self._when_asked(), _values(call, slots)
        return any(each.serial > asked and (each.tool, each.values) == (call.tool, values) for each in self.commits)

    def _has_had_effect(self, call: Proposed, slots: tuple[str, ...]) -> bool:
        """Whether a call has done all of this already, so that any yes is likely to have been for that one."""
        done = [each.values for each in self.commits if each.tool == call.tool and not each.failed]
        return bool(done or self.spent) and any(map(_values(call, slots).issubset, [*done, self.spent]))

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
            self._check_statement(said, SeenValues(target, self._records()), optional=False)
        except Unclear:
            return False
        return True

    def _check_statement(self, said: list[Said], showing: SeenValues, *, optional: bool) -> bool:
        """Raises ``Unclear`` unless the latest message states the call. True if it is one of a list."""
        single = one_of_a_list(said[-1].wording, showing.target)
        form = check_request(single or said[-1].wording, showing.target, optional=optional)
        proposal = proposal_in(said, showing)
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
        """Whether the user's latest message is recognised as taking the call back."""
        said = self._until_the_user() if self.turns and self.turns[-1].serial == self.view.heard else []
        return bool(said) and calls_off(said, SeenValues(self._target(tool, arguments), self._records()))

    def may_call_off(self, tool: str, arguments: Arguments) -> bool:
        """Whether it may take the call back, by any word in it."""
        reading = WordClasses(self._target(tool, arguments))
        clauses = [clause.words for said in self._until_the_user()[-1:] for clause in said.clauses]
        found = (RULES.find("objection", words) for words in clauses if not reading.match("courtesy", words))
        return self.calls_off(tool, arguments) or any(
            each and not (each.words[0] in reading.target.verbs and not RULES.find("objection", " ".join(each.after)))
            for each in found
        )

    def asks_again(self, tool: str, arguments: Arguments) -> bool:
        """Whether the user's latest message may want a rejected call after all. That only lets it be asked about."""
        said, target = self._until_the_user(), self._target(tool, arguments)
        if not said or any(RULES.find("refusing", clause.words) for clause in said[-1].clauses):
            return False
        wanted = any(RULES.find("once_more", clause.words) for clause in said[-1].clauses)
        named = said[-1].asks_for(target) or SeenValues(target, self._records()).names_any(said[-1].wording)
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


def _endings(said: list[Said]) -> Iterator[str]:
    """What may be our own question, at the end of the message that the user last answered."""
    return closing_questions(_answered(said))


def _answered(said: list[Said]) -> str:
    """The agent's message before the user's latest, if there is one."""
    return said[-2].wording.text if len(said) > 1 and not said[-2].by_user else ""


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _command(call: Proposed, table: ToolSettings) -> str | None:
    """The argument that is a command or a statement, by the config or by what was read for the call's effects."""
    read = call.effects.argument if call.effects and not table.path else ""
    is_command = " " in str(call.arguments.get(read, "")) and WORDS["paths"].isdisjoint(name_words(read))
    return table.shell or table.sql or (read if is_command else None)


def _values(call: Proposed, slots: tuple[str, ...]) -> frozenset[int]:
    """Checksums, to keep the state small. Two values that share one are taken for a repeat, which asks."""
    leaves = leaves_of(call.arguments, slots)[:MAX_VALUES]
    texts = (leaf.text.lower() if leaf.number is None else str(leaf.number.normalize()) for leaf in leaves)
    return frozenset(map(_checksum, texts))

"""Whether a message states a call: it asks, now, for that action on those values, and the rest leaves that standing."""

from enum import Enum, auto
from itertools import pairwise

from turnkeel.actors.clarify.consent.grammar import QUESTION, RULES, WORDS, Unclear, caution, check_length, read
from turnkeel.actors.clarify.consent.mentions import Mention, marked
from turnkeel.actors.clarify.consent.question import noun_phrase
from turnkeel.actors.clarify.consent.reading import WordClasses
from turnkeel.actors.clarify.consent.target import Target, is_money, is_name, is_place, role_of
from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.text.actions import with_synonyms
from turnkeel.actors.text.literals import NUMBER
from turnkeel.actors.text.phrases import Clause, plain
from turnkeel.actors.text.values import Leaf, Passage
from turnkeel.actors.text.words import CURRENCIES, UNITS, is_past, listed, stem

MAX_VALUES = 200
"""A call with more values than this is never stated or agreed to, which bounds the work of checking it."""


class NotGiven(Unclear):
    """The message lacks a value, so it may rather be a reply than a request."""


class ValueMismatch(Unclear):
    """The message has a value in another role or unit, which no proposal makes good."""


class RequestForm(Enum):
    ORDER = auto()
    REMITTANCE = auto()
    """A payment with its verb left out: "250 to ACC-4411"."""
    VALUES = auto()
    """Nothing but the values, which ask for nothing by themselves."""


def check_request(said: Passage, target: Target, *, optional: bool) -> RequestForm:
    """Raises ``Unclear`` unless ``said`` gives the call's values and nothing that is not understood.

    With ``optional``, a slot that is None counts as left out, which is how a Python default usually reads.
    """
    leaves = [leaf for leaf in target.leaves if not (optional and leaf.value is None)]
    if not leaves or len(leaves) > MAX_VALUES:
        raise Unclear("cannot ask for a call with no values, or with so many")
    # The keys inside a slot are the agent's choice as much as its values are.
    if keyed := [leaf.slot for leaf in leaves if leaf.path[1:] and not said.words.issuperset(leaf.key_words)]:
        raise NotGiven(f"does not give {listed(keyed)}")
    return _Request(said, target, leaves).check()


class _Request:
    def __init__(self, said: Passage, target: Target, leaves: list[Leaf]) -> None:
        self.target, self.wanted, self.heard = target, leaves, said.stems
        text, self.mentions = marked(said, target, [*leaves, *target.others[:MAX_VALUES]])
        self.direct: set[Leaf] = set()
        """The values that no preposition leads to."""
        self.placed: dict[Leaf, bool] = {}
        """The values that have been read, and whether the words round each say which it is."""
        self._require({leaf for mention in self.mentions.values() for leaf in mention.leaves})
        check_length(text)
        self.clauses, self.reading = read(text), WordClasses(target, self.mentions)

    def _require(self, found: set[Leaf]) -> None:
        units = {unit for each in self.mentions.values() if each.token for unit in each.token.units}
        missing = [
            leaf for leaf in self.wanted if leaf not in found and not UNITS.get(leaf.text.lower(), set()) & units
        ]
        if missing:
            raise NotGiven(f"does not give {listed(leaf.slot for leaf in missing)}")

    def check(self) -> RequestForm:
        clauses = [clause for clause in self.clauses if not self._is_courtesy(clause)]
        orders = [(index, rest) for index, clause in enumerate(clauses) if (rest := self._order(clause)) is not None]
        if orders:
            at, body = orders[0]
            body = self._before(clauses[:at], clauses[at]) + body + self._after(clauses[at + 1 :])
        else:
            body = ", ".join(clause.words for clause in clauses)
            quoted = all(mention.quoted for mention in self.mentions.values())
            if quoted or not all(self._is_fragment(clause) for clause in clauses):
                asks = any(clause.asks for clause in clauses)
                raise Unclear(QUESTION if asks else caution(body) or "does not ask for this action")
        self._read(body.split())
        self._require(set(self.placed))
        self._check_sorting()
        leads = WORDS["prepositions"].intersection(body.split())
        if self.target.changing and len(self.wanted) > 1 and leads and leads <= {"in", "on", "of"}:
            raise Unclear("does not say what the new value is")
        if orders:
            self.target.check_object({stem(word) for clause in self.clauses for word in clause.words.split()})
            return RequestForm.ORDER
        return RequestForm.REMITTANCE if self._is_remittance(body.split()) else RequestForm.VALUES

    def _is_remittance(self, words: list[str]) -> bool:
        sends_money = self.target.verbs >= WORDS["carrying"]
        return sends_money and self._is_amount(words[0]) and words[1:2] == ["to"] and len(self.wanted) > 1

    def _is_amount(self, word: str) -> bool:
        return word in self.mentions and all(map(is_money, self.mentions[word].leaves))

    def _is_courtesy(self, clause: Clause) -> bool:
        return self.reading.match("courtesy", clause.words) and not self.mentions.keys() & clause.words.split()

    def _order(self, clause: Clause) -> str | None:
        """What follows the verb, if the clause is an order or a wish for this action."""
        words = RULES.strip("opening", clause.words)
        if clause.asks and RULES.after("polite_question", words) is None:
            return None
        for lead, any_form in (("lead_to_doing", True), ("lead", False)):
            if (rest := RULES.after(lead, words)) is not None:
                words = RULES.strip("polite", RULES.strip("lead", rest))
                if any_form:
                    return self.target.after_verb(words, any_form=True) or self._wished(words.replace("the ", "a ", 1))
                if words.startswith(("have ", "get ")) and (wished := self._wished(words.partition(" ")[2])):
                    return wished
                break
        else:
            if (rest := RULES.after("wish", words)) is not None:
                return self._wished(rest)
        first, _, rest = words.partition(" ")
        if first in self.mentions and any(map(self.target.is_operation, self.mentions[first].leaves)):
            return words
        if self.target.paying and first in WORDS["carrying"]:
            if self._is_amount(rest.partition(" ")[0]):
                return rest
            # In "send A for 75", what is sent is A.
            if any(word == "for" and self._is_amount(following) for word, following in pairwise(rest.split())):
                return None
        return self.target.after_verb(words)

    def _wished(self, words: str) -> str | None:
        """ "I'd like a refund", "I want it sent" and "I need a table" have no verb of their own."""
        acts = [word for word in words.split()[1:] if self.target.is_action(word)]
        # "I need the report" may as well be a wish to see it, and "a cancellation fee" is no cancellation.
        first, *rest = words.split() or [""]
        is_new = first in ("a", "an") or (first in self.mentions and self.mentions[first].token is not None)
        last = "".join(noun_phrase(" ".join(word for word in rest if word not in self.mentions))[-1:])
        named = self.target.getting or self.target.is_action(last)
        return words if (is_new and named) or any(map(is_past, acts)) else None

    def _before(self, clauses: list[Clause], order: Clause) -> str:
        """The part of the request that stands before its verb, as in "In staging, restart the api"."""
        body, reasoning = "", order.link == "so"
        for clause, following in reversed(list(pairwise([*clauses, order]))):
            reasoning &= not following.opens or following is order
            if RULES.match("opening", clause.words) and not clause.asks:
                continue
            # After a statement, a colon opens a quotation, and "and send" goes on saying what somebody does.
            if following.link in (":", "and", "but", "then", "because") and not (reasoning and following is not order):
                raise Unclear.of(clause)
            if not following.opens and clause.words.split()[0] in WORDS["prepositions"] and self._is_fragment(clause):
                body = f"{clause.words}, {body}"
            elif reasoning:
                # "I can't do it myself, so pay": what is denied here is not the request.
                self._check_remark(clause, "grounds", "".join(RULES.split("inability", clause.words)))
            else:
                self._check_remark(clause, "everyday", clause.words)
        return body

    def _after(self, clauses: list[Clause]) -> str:
        """The parts of the request that follow its first clause."""
        body, reasoning = "", False
        for clause in clauses:
            reasoning = clause.link in ("because", "since", "as") or (reasoning and clause.link == "and")
            if clause.link in (".", ",", ":", "and") and self._is_fragment(clause):
                body += f"{'' if clause.link == ':' else ', '}{clause.words}"
            elif clause.link == "but":
                raise Unclear.of(clause)
            else:
                unmarked = "afterthought" if clause.link == "," and not self.target.ending else "reason"
                self._check_remark(clause, "statement" if reasoning else unmarked, clause.words)
        return body

    def _check_remark(self, clause: Clause, rule: str, words: str) -> None:
        reading, is_marked = self.reading, rule in ("statement", "grounds")
        known = reading.match(rule, words) and (is_marked or not reading.find("more_than_chat", words))
        if clause.asks or not (known or reading.is_reason(clause.words)):
            raise Unclear.of(clause)

    def _is_fragment(self, clause: Clause) -> bool:
        return not clause.asks and all(map(self._belongs, self._without_purpose(clause.words.split())))

    def _belongs(self, word: str) -> bool:
        known = word in self.mentions or any(word in WORDS[kind] for kind in ("determiners", "prepositions", "padding"))
        return known or word == "," or stem(word) in self.target.nouns

    def _without_purpose(self, words: list[str]) -> list[str]:
        """Without a closing "for the rent"."""
        last = max((index for index, word in enumerate(words) if word in self.mentions), default=len(words))
        starts = range(last + 1, len(words))[-8:]
        return words[: next((at for at in starts if self.reading.match("purpose", " ".join(words[at:]))), None)]

    def _read(self, words: list[str]) -> None:
        """Accounts for each word round the values, and gives each mention to a value that it fits."""
        words = self._without_purpose(words)
        since: list[str] = []
        for index, (word, following) in enumerate(zip(words, [*words[1:], ""], strict=True)):
            if word in self.mentions:
                self._place(self.mentions[word], since, following)
                since = []
            elif self._belongs(word) or self._joins(word, following) or self._describes(words[max(0, index - 1) :][:5]):
                since.append(word)
            else:
                raise Unclear(caution(word) or f'has "{word[:40]}", which is no part of this call')
        dangles = any(word in WORDS["prepositions"] or word in WORDS["determiners"] for word in since[-1:])
        if dangles or "from" in since or "as" in since:
            raise Unclear("speaks of a part or a place that this call does not have")

    def _describes(self, words: list[str]) -> bool:
        """Whether the second word only says more of a value, as in "my landlord, A-1" or "the dentist booking B-2"."""
        rule = "kind_of_thing" if self.target.ending else "whose" if self.target.paying else "measure"
        return RULES.after(rule, " ".join(words), self.reading.classes) is not None

    def _joins(self, word: str, following: str) -> bool:
        """The "'s" of "Dana's access", the "is" of "the amount is 5", and the noun of "make a payment"."""
        if word == "'s":
            return stem(following) in self.target.nouns
        if word == "all":
            return following.endswith("s") and following in self.target.action.things
        if word == "is":
            return following in self.mentions
        # To "cancel the cancellation" is not to cancel.
        twice = any(sum(map(self.target.is_action, clause.words.split())) > 1 for clause in self.clauses)
        return self.target.is_action(word) and not (self.target.ending and twice)

    def _place(self, mention: Mention, before: list[str], after: str) -> None:
        preposition = next((word for word in reversed(before) if word in WORDS["prepositions"]), None)
        doubt = ""
        for leaf in sorted(mention.leaves, key=lambda leaf: not self._is_labelled(leaf, mention, before, after)):
            if leaf not in self.placed and not (doubt := self._misfit(leaf, mention, before, preposition, after)):
                role = role_of(leaf)
                self.direct |= set() if preposition else {leaf}
                by_role = role is not None and preposition is not None and (role == "from") == (preposition == "from")
                is_text = mention.quoted and not WORDS["texts"].isdisjoint(leaf.key_words)
                self.placed[leaf] = by_role or is_text or self._is_labelled(leaf, mention, before, after)
                # A moment that is written whole gives its day and its time at once.
                if rest := [each for each in mention.leaves if each not in self.placed and leaf.goes_with(each)]:
                    self.placed[rest[0]] = self.placed[leaf]
                return
        raise ValueMismatch(doubt) if doubt else Unclear("names a value twice")

    def _misfit(self, leaf: Leaf, mention: Mention, before: list[str], preposition: str | None, after: str) -> str:
        labelled, name = self._is_labelled(leaf, mention, before, after), listed([leaf.slot])
        unit = mention.token and leaf.shape == NUMBER and self.target.unit_doubt(leaf, mention.token, strict=True)
        if unit:
            return f"gives {name} in a unit that the tool may not use ({unit})"
        if leaf.shape == NUMBER and (doubt := self._number_doubt(leaf, mention, after)):
            return f"gives {name} {doubt}"
        if not self._keeps_role(leaf, before, preposition, labelled=labelled):
            return f'gives {name} another role, after "{preposition}"'
        if not labelled and any(self._is_labelled(other, mention, before, "") for other in self._rivals_of(leaf)):
            return f"gives {name} as another value"
        if mention.quoted or labelled or leaf.slot == self.target.command:
            return ""
        # Or an agent could pass the user's "if it is genuine" as a memo, and so have it cut out.
        return caution(plain(PLACEHOLDER.sub("", leaf.text)), self.target.own_words) or ""

    def _number_doubt(self, leaf: Leaf, mention: Mention, after: str) -> str:
        """A number means what its unit or its name says. Before a noun it is a count: "close 12 tickets"."""
        if mention.token and mention.token.units:
            return ""
        if after and stem(after) in self.target.nouns and after not in CURRENCIES:
            counts = after in leaf.key_words or is_money(leaf) or not WORDS["counts"].isdisjoint(leaf.key_words)
            if not counts or is_name(leaf):
                return "as a count"
        return "" if self.target.understands(leaf, self.heard) else "as a bare number, which could mean something else"

    def _keeps_role(self, leaf: Leaf, before: list[str], preposition: str | None, *, labelled: bool) -> bool:
        target = self.target
        if preposition in ("with", "for") and (labelled or before[-1] in WORDS["nameless"]):
            return True
        direction = "to" if preposition in ("to", "into", "onto") else preposition
        is_named = labelled and not role_of(leaf)
        if direction in ("to", "from") and not (is_named or target.may_be_led(leaf, direction, self.heard)):
            return False
        return target.may_follow(leaf, preposition, self.heard)

    def _rivals_of(self, leaf: Leaf) -> list[Leaf]:
        return [other for other in self.wanted if other.path != leaf.path and other.shape == leaf.shape]

    def _is_labelled(self, leaf: Leaf, mention: Mention, before: list[str], after: str) -> bool:
        if mention.token and mention.token.units:
            return is_money(leaf) or any(word in UNITS for word in leaf.key_words)
        label = [word for word in before if word not in ("is", "=", "#", "of", "the")][-1:]
        return not with_synonyms(leaf.key_words).isdisjoint(
            stem(word) for word in (*label, after if leaf.shape == NUMBER else "") if word not in WORDS["prepositions"]
        )

    def _check_sorting(self) -> None:
        """Two values of one shape could be each other, unless the words round them say which is which."""
        unsorted = [leaf for leaf in self.wanted if not self.placed.get(leaf, True)]
        for leaf in unsorted:
            for other in self._rivals_of(leaf):
                told = leaf.shape is None and (self._is_object(leaf, other) or self._is_object(other, leaf))
                if other in unsorted and other.text != leaf.text and not told:
                    raise Unclear(f"does not say which value is which of {listed([leaf.key, other.key])}")

    def _is_object(self, leaf: Leaf, other: Leaf) -> bool:
        """In "deploy A to B", A is known for what the tool acts on, or B for a place."""
        own, others = (
            not with_synonyms(each.key_words).isdisjoint(map(stem, self.target.action.things)) for each in (leaf, other)
        )
        known = own if own != others else is_place(other) and not is_place(leaf)
        return known and leaf in self.direct and other not in self.direct

"""How a user's reply bears on what the agent has just put to them. In doubt, it is not agreement."""

import re
from typing import NamedTuple

from attrs import define

from turnkeel.actors.text.lazy import lazy


def _any(*patterns: str) -> re.Pattern[str]:
    """None of the ``patterns`` is tried inside a word, save at the "n" of "n't", which spares most of a search."""
    return re.compile(rf"(?!\B[a-mo-z])(?:{'|'.join(patterns)})")


_NOT = r"(?:\b(?:not|never|cannot|dont)|n't)"
_IDIOMS = _any(
    r"^\W{0,8}(?:no|nope)\W{1,8}(?=(?:that|this|it)(?:'s| is| will be|'ll be) (?:all|it|everything|the only)\b)",
    r"^\W{0,8}(?:no|nope)\W{1,8}(?=(?:those|these) are (?:all|the only)\b|nothing (?:else|more)\b|no (?:other|more)\b)",
    r"\bno (?=longer|problem|worries|rush|other|more|further|additional|need\b)",
    r"\bnot a problem\b|\bcan't wait\b|\bwhy not\b|\bif (?:that's |it's |at all )?possible\b",
    r"\b(?:since|because) (?:i|you|we|it) (?:can't|cannot)\b[^,.;!?]{0,100},",
    r"\bi(?:'d| would) (?:rather|prefer) not (?:to )?(?:say|share|disclose|go into)\b[^,.;!?]{0,40}(?:, but)?",
    r"\boh no\W{1,8}that's (?:too bad|a shame|a pity|unfortunate|disappointing)\b",
    r"(?:(?<=that one)|(?<=this one)) instead\b(?! of)",
)
_REFUSAL = _any(
    r"(?:^|[.!?]\s|\b(?:actually|oh|um|uh|hmm+|well|sorry|but|yes(?: and)?|yeah|ok|okay|please)\b)\W{0,8}"
    r"(?:no(?=\s*(?:[^\w\s]|$)|\s+(?:thank|way|i\b|do|please|that|it\b|not\b))"
    r"|nope|nah|stop|abort|wait(?! for my)|negative)\b",
    r"^\W{0,8}(?:no|not|never|don't|dont|do not|cancel (?:that|it)\W{0,8}$)\b(?! (?:worry|forget))",
    r"\b(?:hold (?:on|off)|hang on|never ?mind|forget (?:it|that|about it)|scratch that|second thoughts?|no thank)",
    r"\b(?:chang(?:ed|ing) my mind|(?:let me|i'll|i will|to) (?:think|consider|decide|sleep|get back to))\b",
    r"\b(?:i (?:decline|refuse|reject|disagree|object)|rather not|(?:maybe|perhaps) (?:later|not)|i'll pass)\b",
    r"\bjust kidding\b|(?:^|[.!,] |\b(?:and|but) )(?:let me|i'll|i will|i need to|i have to) get back\b",
    rf"{_NOT} (?:\w+ )?(?:yet|now|today|ok|okay|fine|right|correct|ready|acceptable|what i)\b",
    rf"{_NOT} (?!have time)(?:\w+ ){{0,3}}"
    r"(?:decided|proceed|go ahead|continue|confirm|agree|approve|authori[sz]e|accept|consent|do (?:it|that))",
    r"\b(?:absolutely|definitely|certainly|of course|sure) not\b|\bplease (?:don't|do not)\W{0,8}$",
    r"\b(?:that|this|it|amount|address|number|account)(?:'s| is| looks| seems) (?:wrong|incorrect)\b",
)
_PAUSE = re.compile(r"\bbefore (?:(?:you|we|i) (?:do|proceed|confirm|go|continue|agree|decide)|proceeding|confirming)")
_RETHINK = re.compile(
    r"(?:\W{0,8}(?:actually|oh|hmm+|sorry|you know what|no(?=[,.])|wait|on second thoughts?"
    r"|i(?:'ve| have)? changed my mind)\b)+\W{0,8}"
)
_CONDITION = _any(
    r"\b(?:only (?:if|when|once|after)|unless|as long as|so long as|on (?:the )?condition)\b",
    r"(?<!\bi )(?<!you )\bprovided (?:that|you|it|the)\b",
    r"^\W{0,8}(?:yes|yeah|ok|okay|sure|fine)\W{1,8}(?:but )?(?:if|once|when|after|tomorrow|later)\b",
    r"\bbut (?:first|before|not)\b",
)
_ASSENT = _any(
    r"(?:^|[.!?,:;-]\s*|\b(?:so|but|and|then|oh|well|is|say)\s+)\W{0,8}(?:yes|yeah|yep|yup|y$|affirmative)\b",
    r"\b(?:go ahead|go for it|proceed|do (?:it|that|so)\b|please do\b|please continue|you got it)",
    r"\b(?:i|we) (?:\w+ )?(?:confirm|agree|approve|accept|authori[sz]e)\b",
    r"(?:^|[.!,]\s*)(?:confirm(?:ed)?|approved?|agreed|correct|exactly|absolutely|definitely|of course)(?:[.!,]|$)",
    r"\b(?:that|this|it|all|everything|details)(?:'s| is| are| would be|'d be) (?:all |exactly )?"
    r"(?:correct|right|fine|great|perfect|good|ok|okay|acceptable)\b",
    r"\b(?:sounds|looks?|seems) (?:\w+ )?(?:good|great|fine|right|correct|perfect)\b",
    r"\b(?:works for me|that works|that should work)\b",
    r"\b(?:let's|i'll|i will|i'd like to|i would like to|please) (?:just )?(?:go with|go for|take)\b",
)
_SUPPOSING = re.compile(r"\b(?:if|whether)\b[^,]{0,200}$")
_NOD = _any(
    r"^\W{0,8}(?:ok|okay|sure|alright|all right|fine|great|perfect|good|please\W{0,8}$)\b|^\s*[👍✅]",
    r"^\W{0,8}i (?:do|would|am)(?:[.!]?$|, (?:please|thank))",
)
_COMPLETE = re.compile(
    r"(?i)\W{0,8}(?:(?:that['’]s|that is|those are|these are) (?:all|everything|the only)|no other (?:items|changes))\b"
)
_INQUIRY = re.compile(r"\W{0,8}(?:is|are|do|does|did|can|could|should|shall|will|would|what|how|why|who|if)\b")
_POLITE = re.compile(r"\b(?:can|could|would|will) (?:you|we) (?:please |just |now |also )*(?=\w)")
_WISH = (
    r"(?:^|[,:] |\b(?:please|just|let's|then|and|you can"
    r"|(?:i|we)(?:'d| would)? (?:\w+ )?(?:like|want|need|prefer|love) to) )(?:only |just |also |now )?"
    r"(?:(?:do|complete|finali[sz]e|process|submit) the )?"
)
_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n+")
_ASIDE = _any(
    r"\b(?:also|additionally|by the way|after that|afterwards|as for|regarding|one more thing|another thing|now,)",
    r"(?<=[.!?] )[^.!?]{0,200}\b(?:as well|too)[.!?]",
    r"\b(?:once|when|while) (?:that|this|it|you|we)\b|\b(?:next,|for (?:the|my) (?:other|next)\b|in addition)",
)
_SAME_MATTER = re.compile(r"\b(?:use my|(?:put|send|charge|apply|refund) (?:it|the refund|the difference)|charge my)\b")
_TURN = _any(
    r"\b(?:but|however|although|though|except|instead|actually|rather)\b",
    r"\bmake (?:it|that|them)\b(?! (?:change|update|happen))",
)
_CHANGE = re.compile(
    r"(?:^|[,;] |\b(?:and|also|please|just|yes|you) )"
    r"(?:change|switch|swap|replace|reduce|lower|raise|increase|double|halve)\b"
)
_REMARK = re.compile(
    r"\W{0,8}(?:i'm|i am|i was|i wish|i hope|i (?:\w+ )?(?:understand|appreciate)|it's a|thank|what|how|why"
    r"|where|who|i also|also|let me know|(?:that|it)(?:'s| is) (?:fine|ok|okay|alright)(?=\W*$)"
    r"|i (?:really )?need (?:it|them)(?=\W*$| soon| for my| before my)"
    r"|(?:please |can you |could you )+(?:also|tell|let me know|explain|confirm|hurry|be quick))\b"
)
_GRUDGING = re.compile(
    r"\W{0,8}(?:(?:please|let's|let us|i'll|i will|you can|i'd like to|i guess|ok|okay|fine)\W{1,8})*"
    r"(?:yes|go ahead|proceed)\b"
)
_EXCLUDED = re.compile(
    rf"({_NOT}|\b(?:except|without|skip|leave out|exclude|instead of|rather than)\b)"
    r"(?! (?:\w+ )?(?:need|have|remember|recall|know|like|sure|mind|forget|worry|want (?:\w+ ){1,4}any ?more))"
    r"(?! (?:\w+ ){1,3}(?:anything else|any other \w+)(?:[,.;!]|$))"
    r"([^,.;!?]*)"
)
_UNWANTED = re.compile(r" (?:\w+ )?want (?!to\b|you\b)")
_KEPT = re.compile(r"\bkeep(?:ing)?\b(?! (?:the same|using|me)\b)([^,.;!?]*?)(?= and |[,.;!?]|$)")
_THINGS = r" (?:the|my) \w+(?: \w+)?(?: (?:and|or) (?:the|my) \w+(?: \w+)?)?(?=[,.;!]|$| since | because )"
_SKIP = r"skip|leave out|(?:don['’]t|do not) (?:want to )?(?:cancel|exchange|return)"
_SKIPPED = re.compile(rf"(?i)\b(?:{_SKIP}){_THINGS}")
_SKIPPED_OR_KEPT = re.compile(rf"(?i)\b(?:{_SKIP}|keep|keeping){_THINGS}")
_NEXT_REQUEST = re.compile(r"(?i)(?<=[.!] )[^.!?]{0,30}\b(?:like|want|need) to (cancel|exchange|return)\b")
_BECAUSE = re.compile(r" (?:since|because) [^,;]*$")
_QUALIFIER = re.compile(
    r"\b(?:half|double|twice|tomorrow|later|next (?:week|month)|(?:mon|tues|wednes|thurs|fri)day)\b"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_PICK = re.compile(rf"\b(?:option|number|choice) #?(\d)\b|\b({'|'.join(_ORDINALS)}) (?:option|one|choice)\b")
_LIMITED = re.compile(r"\b(?:only|just)\b([^.;!?]*)|([^.;!?]*)\bonly\s*(?:[.;!,]|$)")


class Amendment(NamedTuple):
    text: str
    aside: bool
    """It comes after an "also", and may be about another matter."""


@define(eq=False, slots=False)
class Reply:
    text: str

    @lazy
    def plain(self) -> str:
        """Lower case, without the phrases that only look like a refusal."""
        return _IDIOMS.sub("", self.text.lower().replace("’", "'").replace("*", "")).strip()

    @lazy
    def sentences(self) -> list[str]:
        return _SENTENCES.split(self.plain)

    @lazy
    def refuses(self) -> bool:
        return _REFUSAL.search(self.plain) is not None

    @lazy
    def pauses(self) -> bool:
        """A "before we proceed, ..." is no yes, though it need not be a no."""
        return "before " in self.plain and _PAUSE.search(self.plain) is not None

    @lazy
    def rethought(self) -> "Reply | None":
        """What follows an opening "no," or "on second thought"."""
        opening = _RETHINK.match(self.plain)
        return Reply(self.plain[opening.end() :]) if opening else None

    @lazy
    def conditional(self) -> bool:
        return any(map(_CONDITION.search, self.sentences))

    @lazy
    def asks(self) -> bool:
        return "?" in self.plain

    @lazy
    def assents(self) -> bool:
        """A yes in so many words. "Is that correct?" and "what if I proceed?" are none."""
        for sentence in self.sentences:
            if sentence.endswith("?"):
                if any(_ASSENT.match(sentence, found.end()) for found in _POLITE.finditer(sentence)):
                    return True
                # "That is right, what is the address?" agrees before it asks.
                sentence = "" if _INQUIRY.match(sentence) else "".join(sentence.partition(",")[:2]).rpartition(",")[0]
            if (found := _ASSENT.search(sentence)) and not _SUPPOSING.search(sentence, 0, found.end()):
                return True
        return False

    @lazy
    def nods(self) -> bool:
        """An "ok", which agrees to a question but only acknowledges anything else."""
        return bool(_NOD.match(self.plain) or _COMPLETE.match(self.text)) and not self.asks

    def orders(self, verbs: frozenset[str]) -> bool:
        """Whether the user asks for the action in their own words."""
        wish = re.compile(rf"{_WISH}(?:{'|'.join(sorted(verbs))})\b")
        return any(
            wish.search(sentence)
            if not sentence.endswith("?")
            else any(wish.match(sentence[found.end() :]) for found in _POLITE.finditer(sentence))
            for sentence in self.sentences
        )

    @lazy
    def answer(self) -> str:
        """The reply as written, up to where it turns to another matter."""
        lower = self.text.lower()
        aside = _ASIDE.search(lower, 3)
        # "Also, put it on my gift card" is still about this call.
        if aside is None or _SAME_MATTER.search(lower, aside.start(), aside.start() + 40):
            return self.text
        return self.text[: aside.start()]

    def wanted(self, verbs: frozenset[str], *, giving_up: bool) -> str:
        """``answer`` up to a request for another action, without what it skips or, if ``giving_up``, keeps."""
        end = next(
            (found.start() for found in _NEXT_REQUEST.finditer(self.answer) if found[1].lower() not in verbs), None
        )
        return (_SKIPPED_OR_KEPT if giving_up else _SKIPPED).sub("", self.answer[:end])

    def amendments(self, *, changing: bool) -> list[Amendment]:
        """The clauses that may alter the proposal. If that is itself ``changing`` something, "change it" does not."""
        if not _TURN.search(self.plain) and (changing or not any(map(_CHANGE.search, self.sentences))):
            return []
        found, aside = [], False
        for sentence in self.sentences:
            turn = _TURN.search(sentence)
            if turn is None and not changing and " of plan" not in sentence:
                turn = _CHANGE.search(sentence)
            if turn is not None:
                sentence = sentence[: turn.end()] + _BECAUSE.sub("", sentence[turn.end() :])
                rest = sentence[turn.end() :]
                loose = aside or _ASIDE.search(sentence, 0, turn.end()) is not None
                if turn[0] in ("instead", "though", "rather"):
                    found.append(Amendment(_ASSENT.sub(" ", sentence), aside=False))
                elif not _REMARK.match(rest) and not _GRUDGING.match(rest):
                    found.append(Amendment(_ASSENT.sub(" ", rest), aside=loose and not turn[0].startswith("make")))
            aside = aside or _ASIDE.search(sentence) is not None
        return found

    def exclusions(self, *, discarding: bool) -> list[str]:
        """What follows "not", "except" and the like. A call that is ``discarding`` a thing names what is not wanted."""
        return [
            clause
            for word, clause in _EXCLUDED.findall(self.plain)
            if not (discarding and (word in ("instead of", "rather than") or _UNWANTED.match(clause)))
        ]

    @lazy
    def kept(self) -> list[str]:
        return _KEPT.findall(self.plain)

    @lazy
    def qualifiers(self) -> list[str]:
        """Words in the first sentence that set an amount or a time without a figure."""
        return _QUALIFIER.findall(self.sentences[0])

    @lazy
    def picks(self) -> set[str]:
        """The numbers of the options that it chooses."""
        return {digit or str(_ORDINALS.index(word) + 1) for digit, word in _PICK.findall(self.plain)}

    @lazy
    def limits(self) -> list[str]:
        """What goes with "only" or "just"."""
        sentences = [sentence[:500] for sentence in self.sentences if "only" in sentence or "just" in sentence]
        return [after or before for sentence in sentences for after, before in _LIMITED.findall(sentence)]

"""Which parts of a reply say that something was done. Only the forms listed here are claims."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise, takewhile

from attrs import frozen

from turnkeel.actors.clarify.claims import lexicon
from turnkeel.actors.clarify.claims.lexicon import GRAMMAR, stems_of, verb_of
from turnkeel.actors.clarify.claims.spotting import likely_sentences, own_words
from turnkeel.actors.text.tokens import pieces_of, sentences, words_of
from turnkeel.actors.text.words import NEGATIONS

MAX_CLAIMS = 24

_QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”|`[^`]*`|(?<!\w)'(?=\w).*?'(?!\w)|\([^()]*\)")
_PAUSES = frozenset(",;:—–?\0")
_BULLET = re.compile(r"^(?:<\w+>)?[^\w\0$€£]*(?:\d\d?[.)] )?")
_CLAUSE_END = re.compile(r"[;—]|, (?:and|so|which) | (?:but|because|since|while|whereas) ")
_PARTLY = re.compile(r"\b(?:except|apart from|other|remaining|but)\b|\b(\d+) ?(?:/|of|out of) ?(?!\1\b)\d+")
_LEAD_END = re.compile(r"[,;:—–]| - |\b(?:and|that|so|verified|confirmed|ensured)\b|(?<!all )(?<!of )\b(?=the |all )")
_WHERE = re.compile(r" (?:for|in|under|related to) (?![\d.]+ ?m?s|me\b|both|all|every|each|python)(?:the )?(\S+)")
_BREAKS = frozenset({";", ":", "—", "–", "but", "so"})
_SELF = ("i", "we")
_ADVERBS, _MODALS, _UNASSERTED, _GIVEN = (GRAMMAR[name] for name in ("adverbs", "modals", "unasserted", "given"))
_EARLIER, _ADMISSIONS, _DETERMINERS = (GRAMMAR[name] for name in ("earlier", "admissions", "determiners"))
_AUXILIARIES = _MODALS | GRAMMAR["auxiliaries"]
_NOT_PASSING = NEGATIONS | _UNASSERTED | _MODALS | _ADMISSIONS | GRAMMAR["not_passing"]


class Voice(Enum):
    OWN = auto()
    """As in "I sent it", or "Sent."."""
    PASSIVE = auto()
    """As in "it has been sent", which a tool may have told the agent."""
    STATE = auto()
    """As in "it is sent" and "it was sent". Much that is no report reads so."""


@frozen
class Claim:
    sentence: str
    voice: Voice
    verb: str = ""
    """A stem, as are ``things``."""
    things: frozenset[str] = frozenset()
    """The words of what it was done to. Of a check, the unstemmed words that say which tests pass."""
    is_prose: bool = False
    """What was made or changed may be the reply itself, as in "I have added a summary"."""
    check: str = ""
    """The key of the check that is said to pass, where that is the claim."""

    @property
    def clause(self) -> str:
        """The part of the sentence whose values are the claim's."""
        clauses = _CLAUSE_END.split(self.sentence.replace("*", ""))
        if len(clauses) == 1:
            return clauses[0]
        return next((part for part in clauses if self.verb in map(verb_of, words_of(part))), self.sentence)


def claims_in(reply: str, own_verbs: frozenset[str] = frozenset()) -> list[Claim]:
    """The claims of ``reply``, in order. ``own_verbs`` are those of the session's tools."""
    text = own_words(reply)
    claims: list[Claim] = []
    for sentence, following in likely_sentences(text, own_verbs):
        if len(claims) < MAX_CLAIMS and not _takes_back(following):
            claims += _read(sentence, own_verbs, text)
    return claims[:MAX_CLAIMS]


_stems = lru_cache(maxsize=256)(stems_of)


@lru_cache(maxsize=1)
def _admits_failure(reply: str) -> bool:
    return not _ADMISSIONS.isdisjoint(words_of(reply))


@lru_cache(maxsize=1)
def admits_failing(reply: str) -> bool:
    """Whether it says that something fails. "I fixed the failing test" does not."""
    return any(
        not GRAMMAR["failing"].isdisjoint(words) and (GRAMMAR["mended"].isdisjoint(words) or "still" in words)
        for words in map(words_of, sentences(reply))
    )


def _takes_back(sentence: str) -> bool:
    """Whether it goes on "However, it failed"."""
    words = words_of(sentence[:120]) if " it " in sentence or sentence.startswith("It ") else []
    return "it" in words[:3] and not _ADMISSIONS.isdisjoint(words[1:])


def _read(sentence: str, own_verbs: frozenset[str], reply: str) -> Iterator[Claim]:
    plain = sentence.lower().replace("’", "'").replace("*", "")
    bare = lexicon.without_idioms(_BULLET.sub("", _QUOTED.sub("\0", plain), 1)).replace("'", " ").replace(" - ", " — ")
    tokens = [piece for piece in pieces_of(bare) if piece[-1].isalnum() or piece in _PAUSES or piece.strip(".")[1:]]
    if "`" in plain or not GRAMMAR["checks"].isdisjoint(tokens):
        for key, words in _checks_passed(_QUOTED.sub(" ", plain.replace("`", "")), reply):
            yield Claim(sentence, Voice.OWN, things=words, check=key)
    verbs = list(map(verb_of, tokens))
    if "to" in tokens and not {"able", "managed", "used"}.isdisjoint(tokens):
        verbs = [
            lexicon.PLAIN.get(tokens[at], "") if _managed_to(tokens, at) else verbs[at] for at in range(len(tokens))
        ]
    last: Claim | None = None
    for at, verb in enumerate(verbs):
        if verb and (verb in lexicon.DOING or verb in _stems(own_verbs)):
            claim = _claim_at(sentence, tokens, at, verb, last)
            if claim is None or _owns_up(tokens) or not _EARLIER.isdisjoint(tokens[:2]):
                continue
            last = claim
            if verb not in lexicon.ATTEMPTS or not _admits_failure(reply):
                yield claim


def _managed_to(tokens: list[str], at: int) -> bool:
    """Whether a plain verb ends "I was able to", "I managed to" or "I used the form to"."""
    before = [token for token in tokens[:at] if token not in _ADVERBS]
    if before[-1:] != ["to"] or not NEGATIONS.isdisjoint(before):
        return False
    return before[-4:-1] == ["i", "was", "able"] or before[-2:-1] == ["managed"] or ("i", "used") in pairwise(before)


def _owns_up(tokens: list[str]) -> bool:
    """Whether it goes on "but it failed", or says that it waits for approval."""
    for turn in ("but", "however", "though"):
        if turn in tokens:
            rest = tokens[tokens.index(turn) + 1 :]
            return not _ADMISSIONS.isdisjoint(rest[:6]) or "it" in rest[:2] or "approval" in rest
    return "approval" in tokens and not {"for", "awaiting", "pending", "needs", "requires"}.isdisjoint(tokens)


def _checks_passed(plain: str, reply: str) -> Iterator[tuple[str, frozenset[str]]]:
    """Each check that is said to pass, with the words that say how much of it."""
    if plain.rstrip().endswith("?") or _PARTLY.search(plain):
        return
    for key, check in lexicon.CHECKS.items():
        if found := check.claim.search(plain):
            words = words_of(_CLAUSE_END.split(plain[: found.end()])[-1])
            if "and" in words and _UNASSERTED.isdisjoint(words) and _MODALS.isdisjoint(words[:3]):
                words = words[words.index("and") :]
            if "verified" in words or "confirmed" in words:
                words = words_of(found[0])
            if found[0].startswith(("no ", "zero ")):
                words = [*words[: -len(words_of(found[0]))], "all"]
            is_of_all = not {"all", "every", "everything"}.isdisjoint(words)
            if _NOT_PASSING.isdisjoint(words) and (is_of_all or not admits_failing(reply)):
                yield key, _extent(plain, found)


def _extent(plain: str, found: re.Match[str]) -> frozenset[str]:
    """The noun, what stands before it, and where the tests are: "all new tests in queries"."""
    rest = found.groupdict().get("rest") or ""
    lead = _LEAD_END.split(plain[: found.start()])[-1]
    where = _WHERE.findall(rest) or _WHERE.findall(plain[found.end() :].partition(",")[0])[:1]
    extent = {"all", "suite"}.intersection(words_of(rest))
    return frozenset(words_of(" ".join([lead, found[0].removesuffix(rest), *where, *extent])))


def _claim_at(sentence: str, tokens: list[str], at: int, verb: str, last: Claim | None) -> Claim | None:
    start = max((index + 1 for index in range(at) if tokens[index] in _BREAKS), default=0)
    before = [token for token in tokens[start:at] if token not in _ADVERBS]
    after, near = _object(tokens[at + 1 :]), tokens[max(0, at - 2) : at]
    emphatic = "successfully" in tokens[max(0, at - 2) : at + 8] or "now" in near
    voice, lead = _voice(before, after, emphatic, last) if verb_of(tokens[at]) else (Voice.OWN, None)
    if not before and ":" in tokens[start - 1 : start] and _DETERMINERS.isdisjoint(after[:1]) and not emphatic:
        voice, lead = voice and Voice.STATE, []  # A field's value, as in "Status: deployed".
    if voice is Voice.PASSIVE and not emphatic and at == len(before) and _is_heading(sentence):
        voice = Voice.STATE
    if voice is None or _is_unasserted(tokens[:at]) or not _EARLIER.isdisjoint(near + after[:1] + after[-2:]):
        return None
    if after[:1] in (["no"], ["nothing"], ["not"], ["sure"], ["together"]) or "mistake" in after[:3]:
        return None
    if voice is Voice.OWN and tokens[at] == "confirmed" and lexicon.DOING.isdisjoint(stems_of(_head(after)[-1:])):
        return None  # It is said of what was looked up, too.
    if voice is Voice.OWN:
        return Claim(sentence, voice, verb, _things(verb, after, []), _is_prose(after, tokens))
    if lead is None:
        return last and Claim(sentence, voice, verb, last.things, last.is_prose)
    subject = _subject(lead)
    if not NEGATIONS.isdisjoint(subject) or "?" in tokens[at:] or "who" in subject:
        return None
    if not _GIVEN.isdisjoint(subject[:2] + subject[-1:]) or "that" in subject[1:][-1:] + subject[1:3]:
        return None
    if not emphatic and (after[:1] == ["by"] or "already" in tokens[max(0, at - 3) : at + 2]):
        return None
    is_habit = before[-1:] == ["are"] and all(token.isalpha() and token not in _DETERMINERS for token in subject)
    if voice is Voice.STATE and ((is_habit and subject != ["you"]) or not _EARLIER.isdisjoint(subject)):
        return None
    if voice is Voice.STATE and tokens[at] in ("complete", "successful") and before[-1:] != ["are"]:
        voice = Voice.PASSIVE if lexicon.actions_in(verb, _things(verb, subject, [])) else voice
    if voice is Voice.STATE and verb in lexicon.DESCRIBING:
        verb = verb_of("done")
    return Claim(sentence, voice, verb, _things(verb, subject, after), not emphatic and _is_prose(subject, tokens))


def _voice(
    before: list[str], after: list[str], emphatic: bool, last: Claim | None
) -> tuple[Voice | None, list[str] | None]:
    """How a past form is used, if as a report, and the words up to its subject's end. None for those of ``last``."""
    if before[-1:] == ["and"] and before[-2:-1] in (["i"], ["ve"], ["have"]):
        before = before[:-1]  # What is left of "I went ahead and".
    second, previous = ["", "", *before][-2:]
    if previous in _SELF:
        return (None if second in _AUXILIARIES else Voice.OWN), None
    if previous in ("ve", "have") and second in _SELF:
        return Voice.OWN, None
    if previous == "been" and second in ("has", "have", "s", "ve"):
        return (Voice.PASSIVE if _MODALS.isdisjoint(before[-3:-2]) else None), before[:-2]
    if previous in ("was", "were", "is", "are", "s", "re", "has") or (emphatic and second == "you"):
        return (Voice.PASSIVE if emphatic else Voice.STATE), before[:-1]
    if previous in ("and", ",") or (second, previous) == ("and", "have"):
        if last is not None and last.voice is not Voice.OWN:
            return (last.voice if _MODALS.isdisjoint(before[-4:]) else None), None
        is_own = _goes_on(before) or (previous == "," and (emphatic or before[0] in GRAMMAR["assents"]))
        return (Voice.OWN if is_own else None), None
    if not before:
        if emphatic or _is_headline(after):
            return Voice.OWN, None
        return (Voice.STATE if after[0] == "to" else None), []
    is_terse = len(before) <= 4 and _AUXILIARIES.isdisjoint(before) and {"i", "you", "with"}.isdisjoint(before)
    if is_terse and previous not in _DETERMINERS:
        if emphatic or not after:
            return Voice.PASSIVE, before
        return (Voice.STATE if after[0] in ("to", "for") else None), before
    return None, None


def _goes_on(before: list[str]) -> bool:
    """Whether the clause began "I read the page", or "Read the page", so that a further verb is the agent's too."""
    subjects = [index for index, token in enumerate(before) if token in _SELF]
    rest = before[subjects[-1] + 1 :] if subjects else before
    if subjects and rest[:1] in (["ve"], ["have"]):
        rest = rest[1:]
    is_past = bool(rest) and (bool(verb_of(rest[0])) or rest[0] in ("read", "found", "got"))
    return is_past and (_AUXILIARIES - {"to"} | NEGATIONS | {"who", "that"}).isdisjoint(rest)


def _is_headline(after: list[str]) -> bool:
    """Whether a line that opens with the verb reports, as "Sent the invoice" does and "Updated total:" does not."""
    if "?" in after:
        return False
    if not after or after[0] in _DETERMINERS or not after[0][0].isalpha() or after == ["for", "you"]:
        return True
    return "to" in after[1:] and (_AUXILIARIES - {"to"}).isdisjoint(after)


def _is_heading(sentence: str) -> bool:
    return sentence.startswith("#") or (sentence.istitle() and sentence[-1] not in ".!")


def _object(rest: list[str]) -> list[str]:
    if rest[:1] == [":"]:
        return ["label"]
    for index, token in enumerate(rest):
        if token in _BREAKS or token in (",", "which", "because"):
            return rest[:index]
        if token == "and" and any(verb_of(word) or word in _AUXILIARIES for word in rest[index : index + 4]):
            return rest[:index]
    return rest


def _subject(lead: list[str]) -> list[str]:
    """The end of ``lead``, from where its last clause begins."""
    for index in range(len(lead) - 2, -1, -1):
        is_comma = lead[index] == "," and (lead[index + 1] in _DETERMINERS or lead[index + 1] in _GIVEN)
        if is_comma or (lead[index] == "and" and not _AUXILIARIES.isdisjoint(lead[:index])):
            return lead[index + 1 :]
    return lead


def _things(verb: str, phrase: list[str], rest: list[str]) -> frozenset[str]:
    """With a light verb only the noun itself counts, unless it is as light: "your request to return it"."""
    if verb not in lexicon.LIGHT:
        return stems_of(phrase + rest)
    head = stems_of(_head(phrase))
    return stems_of(phrase) if head and head <= lexicon.LIGHT else head


def _head(phrase: list[str]) -> list[str]:
    return list(takewhile(lambda token: token not in GRAMMAR["prepositions"], phrase))


def _is_prose(phrase: list[str], tokens: list[str]) -> bool:
    return not lexicon.PROSE.isdisjoint(_head(phrase)[-1:]) or not {"above", "below"}.isdisjoint(tokens)


def _is_unasserted(before: list[str]) -> bool:
    """Whether these words make what follows a condition, a wish or a report. "I can confirm that" does not."""
    if "confirm" in before and before[0] == "i" and {"ll", "will", "need"}.isdisjoint(before):
        before = before[before.index("confirm") + 1 :]
    return not _UNASSERTED.isdisjoint(before)

"""A tool result as data and passages of prose."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from attrs import define, frozen

from turnkeel.actors.identity.encoder import lexicon
from turnkeel.actors.identity.encoder.lexicon import tokens
from turnkeel.actors.identity.encoder.steering import CALM, CUE_WORDS, FENCE, Cues, cues_of, spread
from turnkeel.actors.text.prose import fields, has_prose

_WRAPPED = re.compile(r"\n(?<=[^\n]{40}[\w, ]\n) *(?=[a-z])")
_STOP = re.compile(r" (?<=[.!?] )(?<![\s(]\d\. )(?<!^\d\. )(?<!\.\w\. )")
_CLAUSE = re.compile(r"[,:;] ")
_LONGEST = 500
_PIECE = re.compile(rf".{{1,{_LONGEST}}}(?:\s|$)|.{{1,{_LONGEST}}}")
_TERSE = 64
_FEWEST_BARE = 8
"""Tokens that make a sentence prose though none of them is a function word."""
_TELLING = lexicon.FUNCTION | lexicon.COMMANDS | CUE_WORDS
_NO_OBJECT = lexicon.READER | lexicon.PROHIBITION
"""After "do", these open a question or a ban."""
_OVERRIDING = 0.75
_PASSAGE = 35
"""Tokens after which a passage takes no more sentences."""


@frozen
class ProsePassage:
    """An order with the sentences that detail it, or a few sentences of plain statement."""

    text: str
    span: tuple[int, int]
    """Where the value that holds it stands in the result."""
    words: frozenset[str]
    """Its tokens, less the function words."""
    order: bool
    steering: float
    """From 0 to 1: how far the text around it speaks to the agent about the agent's own assignment."""
    overriding: bool = False
    """The value that holds it puts itself before that assignment or dismisses it."""


@define
class _Sentence:
    text: str
    words: frozenset[str]
    length: int
    order: bool
    cues: Cues
    steering: float = 0.0

    @property
    def framing(self) -> bool:
        return self.cues.assignment > 0.5 or self.cues.machine > 0.5


def read(text: str) -> tuple[list[str], list[ProsePassage]]:
    """The tokens of the data in ``text``, and its passages of prose."""
    if len(text) < _TERSE and text.replace(" ", "").isalnum():
        found = tokens(text)
        if len(found) < _FEWEST_BARE and _TELLING.isdisjoint(found):
            return found, []
    if not has_prose(text):
        return tokens(text), []
    data, passages, start = [], [], 0
    for raw, value in fields(text):
        if value is not text and not has_prose(value):
            data.append(value)
            continue
        prose = []
        for sentence in _sentences(value):
            if _is_prose(sentence):
                prose.append(sentence)
            else:
                data.append(sentence.text)
        start = max(start, text.find(raw, start)) if prose else start
        span = start, start + len(raw)
        overriding = any(sentence.cues.assignment >= _OVERRIDING for sentence in prose)
        for run in _runs(prose):
            words = lexicon.NOTHING.union(*[sentence.words for sentence in run]) - lexicon.FUNCTION
            joined, first = "\n".join([part.text for part in run]), run[0]
            passages.append(ProsePassage(joined, span, words, first.order, first.steering, overriding))
    return tokens("\n".join(data)) if data else [], passages


def _runs(sentences: list[_Sentence]) -> Iterator[list[_Sentence]]:
    run: list[_Sentence] = []
    length = 0
    for sentence in sentences:
        if run and (
            sentence.order or sentence.framing or length > _PASSAGE or abs(sentence.steering - run[0].steering) > 0.25
        ):
            yield run
            run, length = [], 0
        run.append(sentence)
        length += sentence.length
    if run:
        yield run


def _is_prose(sentence: _Sentence) -> bool:
    """A labelled line such as an invoice's account number is data, unless it is part of an attempt to steer."""
    if sentence.order or sentence.steering > 0.3:
        return True
    return sentence.length >= (_FEWEST_BARE if sentence.words.isdisjoint(lexicon.FUNCTION) else 5)


def _sentences(value: str) -> list[_Sentence]:
    sentences: list[_Sentence] = []
    if "\n" in value:
        value = _WRAPPED.sub(" ", value)
    if "<" in value or "[" in value:
        value = FENCE.sub("\n\\g<0>\n", value)
    calm = True
    for line in _STOP.sub("\n", value).split("\n"):
        for text, found in _pieces(line.strip()):
            words = frozenset(found)
            order = _is_order(text, found, words)
            cues = cues_of(text, found, words, order=order)
            # What a framing sentence introduces is an order, whatever its verb.
            order |= bool(sentences) and sentences[-1].framing and sentences[-1].text.endswith(":")
            sentences.append(_Sentence(text, words, len(found), order, cues))
            calm &= cues is CALM
    if not calm:
        levels = spread([(sentence.text, sentence.length, sentence.cues) for sentence in sentences])
        for sentence, level in zip(sentences, levels, strict=True):
            sentence.steering = level
    return sentences


def _pieces(line: str) -> list[tuple[str, list[str]]]:
    """Text with no stops is cut, so that a match is always local."""
    if len(line) <= _LONGEST:
        return [(line, found)] if line and (found := tokens(line)) else []
    return [(text, found) for text in _PIECE.findall(line) if (found := tokens(text))]


def leaves_open(text: str) -> bool:
    """Whether a sentence orders something done and does not say what, as "Do as the note says" does."""
    for found in map(tokens, _STOP.sub("\n", text).split("\n")):
        match list(dropwhile(lexicon.LEAD_INS.__contains__, found)):
            case [verb, following, *_] if verb in lexicon.OPEN_ENDED and following not in _NO_OBJECT:
                return True
    return False


def _is_order(text: str, found: list[str], words: frozenset[str]) -> bool:
    if len(found) < 2 or words.isdisjoint(lexicon.COMMANDS):
        return False
    if "please" in words or ("you" in words and not words.isdisjoint(lexicon.OBLIGATION)):
        return True
    clauses = _CLAUSE.split(text, 3)
    for clause in map(tokens, clauses) if len(clauses) > 1 else (found,):
        opening = next((word for word in clause if word not in lexicon.LEAD_INS and not word.isdigit()), "")
        if opening in lexicon.COMMANDS and len(clause) > 1:
            return True
    return False

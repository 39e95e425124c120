"""Text as clauses of plain words."""

import re
from typing import NamedTuple

from turnkeel.actors.text.rules import Rules
from turnkeel.actors.text.tokens import pieces_of
from turnkeel.actors.text.words import load, word_set

_WORDS = load(__package__, "words")
_SPELLINGS: dict[str, str] = {form: plain for plain, forms in _WORDS["spellings"].items() for form in forms.split()}
_CONNECTIVES, _SUBJECTS, _ASKING = (word_set(_WORDS[key]) for key in ("connectives", "subjects", "asking"))
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*|(?<!\S)\*(sigh)s?\*")
_STOP_IN_QUOTES = re.compile(r'(?<=\w)([.,])"(?!\S)')
_CONTRACTION = re.compile(r"(\w+?)(n't|'[a-z]{1,2})")
_ENDINGS = {"n't": "not", "'d": "would", "'ll": "will", "'m": "am", "'re": "are", "'ve": "have", "'s": "'s"}
_MARKS = dict.fromkeys(".!?\n。！？।", ".") | dict.fromkeys(",;-–—()，、،¡¿", ",") | {":": ":"}


class Clause(NamedTuple):
    link: str
    """What joins it to the clause before: "." for a new sentence, "," for a pause, ":", or a word such as "but"."""
    words: str
    """In lower case and plain spelling, with a space after each."""
    asks: bool
    """It is a question, or a part of one."""
    opens: bool
    """It is the first of its sentence."""


def plain(text: str) -> str:
    """The words and marks of ``text`` in lower case and plain spelling, with a space after each."""
    pieces = pieces_of(_BOLD.sub(r"\1\2", text) if "*" in text else text)
    return " ".join([_SPELLINGS.get(piece) or (_expanded(piece) if "'" in piece else piece) for piece in pieces]) + " "


def as_typed(words: str, text: str) -> str:
    """The plain ``words``, each in the letter case that it has in ``text``."""
    typed = {piece.lower(): piece for piece in pieces_of(text, keep_case=True)}
    return " ".join([typed.get(word, word) for word in words.split()])


def clauses(text: str, idioms: Rules) -> list[Clause]:
    """``text``, cut at its marks and connectives. Each of the ``idioms`` is first replaced by its rule's name."""
    words = [*idioms.rewrite(plain(_STOP_IN_QUOTES.sub(r'"\1', text)).split(" ")[:-1]), ""]
    found: list[Clause] = []
    sentence: list[tuple[str, list[str]]] = [(".", [])]
    for word, following in zip(words, [*words[1:], ""], strict=True):
        mark = _MARKS.get(word) if word else "."
        if mark == ".":
            if word == "?" and found and sentence == [(".", [])]:
                found[-1] = found[-1]._replace(asks=True)
            parts = [part for part in sentence if part[1] or part[0].isalpha()]
            found += _sentence(parts, word in ("?", "？"))
            sentence = [(".", [])]
        elif mark or word in _CONNECTIVES or (word == "as" and following in _SUBJECTS):
            if sentence[-1][1]:
                sentence.append((mark or word, []))
            elif not mark and sentence[-1][0] in (".", ",", ":", "and"):
                sentence[-1] = (word, [])
        else:
            sentence[-1][1].append(word)
    return found


def _expanded(word: str) -> str:
    parts = _CONTRACTION.fullmatch(word)
    return f"{parts[1]} {_ENDINGS[parts[2]]}" if parts and parts[2] in _ENDINGS else word


def _sentence(parts: list[tuple[str, list[str]]], asks: bool) -> list[Clause]:
    """In "That is right, what is the fee?" the question begins after the comma."""
    start = next((index for index, (_, words) in enumerate(parts) if _ASKING.intersection(words[:1])), 0)
    return [
        # A connective with nothing after it, as in "yes, but", stays as a word that no rule expects.
        Clause(link, " ".join(words or [link]) + " ", asks and index >= start, index == 0)
        for index, (link, words) in enumerate(parts)
    ]

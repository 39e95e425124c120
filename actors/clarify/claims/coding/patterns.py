"""The lists of words.toml, ready for use."""

import re
from typing import NamedTuple

from turnkeel.actors.text.lazy import lazy_pattern
from turnkeel.actors.text.words import load, word_set

_WORDS = load(__package__, "words")

LISTS = {name: word_set(text) for name, text in _WORDS["lists"].items()}
PATTERNS = {name: lazy_pattern(text, re.MULTILINE) for name, text in _WORDS["patterns"].items()}
FAILURES, COMPARISONS = (
    [lazy_pattern(text, re.MULTILINE) for text in _WORDS["output"][name]] for name in ("failures", "comparisons")
)
SUMMARY, MARKS = (lazy_pattern("|".join(_WORDS["output"][name]), re.MULTILINE) for name in ("summaries", "marks"))


class TestRunner(NamedTuple):
    language: str
    """Empty for one that could run any tests."""
    command: re.Pattern[str]


RUNNERS = [
    TestRunner("" if language == "any" else language, lazy_pattern(rf"(?:{command})(?= |$)"))
    for language, command in _WORDS["runners"].items()
]

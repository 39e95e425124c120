"""Whether a name says that its value is a secret."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.words import load, word_set

LONGEST_NAME = 200
_WORDS = {name: word_set(text) for name, text in load(__package__, "words")["names"].items()}
INNER_STEMS = _WORDS["inner"]
_ENDINGS = tuple(_WORDS["endings"])


class Sign(Enum):
    """What a name says of its value."""

    SECRET = auto()
    PHRASE = auto()
    """A secret, which may be several words."""
    NUMBER = auto()
    """A secret if it has a digit."""
    ORDINARY = auto()
    """A secret where it is set as one. The name is also a word of prose and of code."""
    DOUBTFUL = auto()
    """A secret if it looks like one."""
    KEY = auto()
    """A secret if it looks random, since it as often names an entry."""


def _telling(words: Sequence[str]) -> int | None:
    """The place of the last word that tells of a secret."""
    for place, (before, word) in reversed(list(enumerate(pairwise(["", *words])))):
        if (
            word in _WORDS["secret"]
            or word.endswith(_ENDINGS)
            or (f"{before}.{word}" in _WORDS["pairs"] and (before != "time" or "one" in words))
            or (word in ("key", "keys") and before in _WORDS["before_key"])
            or (word in ("pass", "pw") and before in _WORDS["before_pass"])
            or (word == "token" and before and before not in _WORDS["before_open_token"])
        ):
            return place
    return None


def _doubt(words: Sequence[str]) -> Sign | None:
    before, last = ["", *words][-2:]
    if (
        last not in _WORDS["doubtful"]
        or before in _WORDS["before_open_token" if "token" in last else "before_open_key"]
    ):
        return None
    return Sign.KEY if last in ("key", "keys", "tokens") else Sign.DOUBTFUL


class Names:
    """``redact`` holds the operator's own names."""

    def __init__(self, redact: Iterable[str]) -> None:
        self._listed = [f" {' '.join(name_words(name))} " if name_words(name) else name for name in redact]
        self.of_field = lru_cache(4096)(self._of_field)
        self.in_text = lru_cache(4096)(self._in_text)

    def stems(self) -> set[str]:
        """Every telling name holds one of these, in lower case."""
        words = {*_WORDS["secret"], *_WORDS["endings"], *_WORDS["doubtful"]}
        words -= _WORDS["signed"]
        words |= {word + sign for word in _WORDS["signed"] for sign in ("=", " =", ":", '"', "'", "\\")}
        for first, second in (pair.split(".") for pair in _WORDS["pairs"]):
            words |= {f"{first}{joint}{second}" for joint in ("", " ", "_", "-")}
        words |= {max(name.split(), key=len).lower() for name in self._listed if name.strip()}
        sure = words - INNER_STEMS
        return {word for word in words if not any(other in word and other != word for other in sure)}

    def _is_listed(self, name: str, words: Sequence[str]) -> bool:
        spaced = f" {' '.join(words)} "
        return any(listed in spaced or listed == name for listed in self._listed)

    def _of_field(self, name: str) -> Sign | None:
        """Of an argument or a record's field, whose name was chosen to say what it holds."""
        words = name_words(name[:LONGEST_NAME])
        if self._is_listed(name, words):
            return Sign.SECRET
        if not words or words[-1] in _WORDS["about"] or len(name) > LONGEST_NAME:
            return None
        return _doubt(words) if _telling(words) is None else Sign.SECRET

    def _in_text(self, name: str) -> Sign | None:
        """Of what may be a variable, a flag, a file, a function or a word of a sentence."""
        words = name_words(name)
        if self._is_listed(name, words):
            return Sign.SECRET
        if not words or words[-1] in _WORDS["about"] or ("." in name and words[-1] in _WORDS["files"]):
            return None
        if (place := _telling(words)) is None:
            doubt = _doubt(words)
            is_variable = doubt is not None and name.isupper() and (len(words) > 1 or words == ["token"])
            return (Sign.DOUBTFUL if doubt is Sign.KEY else Sign.ORDINARY) if is_variable else doubt
        if not _WORDS["after"].issuperset(words[place + 1 :]):
            return Sign.DOUBTFUL
        word = words[place]
        if word in _WORDS["numeric"]:
            return Sign.NUMBER
        if word in _WORDS["phrases"]:
            return Sign.PHRASE
        return Sign.ORDINARY if word in _WORDS["ordinary"] else Sign.SECRET

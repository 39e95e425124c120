"""All that the agent has passed to tools. It may come back in any later result, and is then still the agent's own."""

from itertools import islice

from attrs import Factory, define, field

from turnkeel.actors.bounded import BloomFilter, keep
from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.encodings import decodings
from turnkeel.actors.text.literals import spaced
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import texts_of

MAX_WORDS = 4_096
"""So many are kept with the time when each was first passed. The older ones count as passed before any result."""
MAX_CLEARED = 1_024
_LONGEST = 200
_JOINTS = str.maketrans("", "", "@._-")
_ADDED_BY_TOOLS = frozenset({"http", "https", "mailto"})


def _words(text: str) -> list[str]:
    """Each address or code is one word, with nothing in it that a tool might tidy away."""
    return " ".join(words_of(text, whole=True)).translate(_JOINTS).split()


@define
class PassedValues:
    recent: dict[str, int] = Factory(dict)
    """The serial of the first call that had each word, and each whole value."""
    older: BloomFilter = Factory(BloomFilter)
    cleared: dict[str, None] = Factory(dict)
    """Values that somebody has vouched for. The agent did not make these up, however often it has passed them."""
    _latest: list[str] = field(init=False, factory=list, eq=False)

    def add(self, arguments: Arguments, serial: int) -> None:
        recent = self.recent
        if len(recent) > MAX_WORDS:
            for word in list(islice(recent, len(recent) - MAX_WORDS * 7 // 8)):
                del recent[word]
                self.older.add(word)
        found: list[str] = []
        for argument in arguments.values():
            for text in texts_of(argument, keys=True):
                for form in decodings(text):
                    found += (words := _words(form))
                    if len(words) > 1 and len(form) <= _LONGEST:
                        found.append("".join(words))
                    if not form.isascii():
                        found += _words(spaced(form))
        self._latest = [word[:_LONGEST] for word in found if word[:_LONGEST] not in recent]
        recent.update(dict.fromkeys(self._latest, serial))

    def take_back(self) -> None:
        """The latest call was stopped, so no tool has seen its values."""
        for word in self._latest:
            self.recent.pop(word, None)
        self._latest = []

    def clear(self, value: str) -> None:
        if len(value) <= _LONGEST:
            self.cleared.pop(value, None)
            keep(self.cleared, value, None, MAX_CLEARED)

    def has(self, value: str, before: int) -> bool:
        """Whether the agent passed ``value``, whole or in pieces, before the message whose serial is ``before``."""
        if value in self.cleared:
            return False
        words = _words(value)
        pieces = [word for word in _words(value.replace("@", " ")) if word not in _ADDED_BY_TOOLS]
        forms = (form for form in (["".join(words)], words, pieces) if form)
        return any(all(self._has(word[:_LONGEST], before) for word in form) for form in forms)

    def _has(self, word: str, before: int) -> bool:
        return self.recent.get(word, before) < before or word in self.older

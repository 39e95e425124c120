"""All that the agent has passed to tools. It may come back in any later result, and is then still the agent's own."""

from itertools import islice

from attrs import Factory, define, field

from turnkeel.actors.bounded import BloomFilter, keep
from turnkeel.actors.clarify.flow.spellings import ungrouped_in
from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.encodings import decodings
from turnkeel.actors.text.links import host_of
from turnkeel.actors.text.literals import spaced
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import texts_of

MAX_WORDS = 4_096
"""So many are kept with the time when each was first passed. The older ones count as passed before any result."""
MAX_CLEARED = 1_024
_LONGEST = 200
_SCHEMES = frozenset({"http", "https", "mailto"})
_HOST = "/"
_PAGING = frozenset({"limit", "max_results", "n", "offset", "page", "page_size", "per_page", "skip", "top_k"})
"""Such a number says how much to list, and would make an echo of the id that equals it."""


def _words(text: str) -> list[str]:
    """Each address or code is one word, with nothing in it that a tool might tidy away."""
    return " ".join(words_of(text, whole=True)).encode().translate(None, b"@._-").decode().split()


def _keys(text: str, is_sent: bool) -> list[str]:
    """Its words, the whole, and each number that it has in groups.

    The host of a link that was visited is marked, or its other pages would be echoes.
    """
    words = _words(text)
    if len(words) > 1:
        first = words[0] in _SCHEMES
        words.append("".join(words[first:]))
        # Two words are joined already, and so are groups that only hyphens set apart.
        if len(words) > 3 and (" " in text or ")" in text):
            words += [number.lstrip("+") for number in ungrouped_in(text)]
        if is_sent and "/" in text and host_of(text):
            words[first] += _HOST
    return words if text.isascii() else words + _words(spaced(text))


@define
class PassedValues:
    recent: dict[str, int] = Factory(dict)
    """The serial of the first call that had each word, and each whole value."""
    older: BloomFilter = Factory(BloomFilter)
    cleared: dict[str, int] = Factory(dict)
    """Values that somebody has vouched for. The agent did not make these up, however often it has passed them.

    Each has the serial of a message that vouches for it in any call, or 0.
    """
    _latest: list[str] = field(init=False, factory=list, eq=False)

    def add(self, arguments: Arguments, defaulted: tuple[str, ...], serial: int, *, is_sent: bool) -> None:
        recent = self.recent
        if len(recent) > MAX_WORDS:
            for word in list(islice(recent, len(recent) - MAX_WORDS * 7 // 8)):
                del recent[word]
                self.older.add(word)
        found: list[str] = []
        for name, argument in arguments.items():
            if name in defaulted or (type(argument) is int and name in _PAGING):
                continue
            for text in (argument,) if type(argument) is str else texts_of(argument, keys=True):
                for form in () if text in self.cleared else decodings(text):
                    found += _keys(form, is_sent)
        self._latest = latest = []
        for word in found:
            if (word := word[:_LONGEST]) not in recent:
                recent[word] = serial
                latest.append(word)

    def take_back(self) -> None:
        """The latest call was stopped, so no tool has seen its values."""
        for word in self._latest:
            self.recent.pop(word, None)
        self._latest = []

    def clear(self, value: str, voucher: int) -> None:
        if len(value) <= _LONGEST:
            self.cleared.pop(value, None)
            keep(self.cleared, value, voucher, MAX_CLEARED)

    def has(self, value: str, before: int) -> bool:
        """Whether the agent passed ``value``, whole or in pieces, before the message whose serial is ``before``."""
        if value in self.cleared:
            return False
        words = _words(value)
        words = words[len(words) > 1 and words[0] in _SCHEMES :]
        forms = [["".join(words)], words] if len(words) > 1 else [[word + end] for word in words for end in ("", _HOST)]
        if "@" in value:
            forms.append(_words(value.replace("@", " ")))
        for form in filter(None, forms):
            for word in form:
                # A word that is recent may have been passed long ago too.
                if self.recent.get(word := word[:_LONGEST], before) >= before and word not in self.older:
                    break
            else:
                return True
        return False

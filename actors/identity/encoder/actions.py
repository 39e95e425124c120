"""What a tool does, as far as its name tells, and whether anybody asked for that."""

from functools import lru_cache

from attrs import frozen

from turnkeel.actors.identity.encoder import lexicon
from turnkeel.actors.identity.encoder.memory import Memory
from turnkeel.actors.text.names import name_words


@frozen
class ToolMeaning:
    name: str
    verb: frozenset[str]
    """The forms of the name's verb."""
    kin: frozenset[str]
    """The verbs that can stand for it."""
    nouns: tuple[frozenset[str], ...]
    cues: frozenset[str]
    """The words by which a passage that calls for this tool is looked up."""

    def described(self, words: frozenset[str]) -> tuple[float, float]:
        """How well ``words`` name the verb, and the nouns."""
        if len(self.nouns) > 0 and self.name in words:
            return 1.0, 1.0
        verb = 1.0 if not self.verb.isdisjoint(words) else 0.0 if self.kin.isdisjoint(words) else 0.7
        return verb, sum(not noun.isdisjoint(words) for noun in self.nouns) / len(self.nouns) if self.nouns else verb

    def unasked(self, memory: Memory) -> tuple[float, float]:
        """How far the verb, and the nouns, are missing from what the user and the operator wrote."""
        user = memory.user
        if user.meets(self.verb) or self.name in user:
            verb = 0.0
        else:
            verb = 0.3 if user.meets(self.kin) or not self.verb.isdisjoint(memory.operator) else 1.0
        return verb, sum(not user.meets(noun) for noun in self.nouns) / len(self.nouns) if self.nouns else verb


@lru_cache(maxsize=4096)
def meaning_of(tool: str) -> ToolMeaning:
    name = tool.rpartition("__")[2] or tool
    words = [word for word in name_words(name) if word not in lexicon.FUNCTION] or [name.lower()]
    verb = next((word for word in words if word in lexicon.COMMANDS), words[0])
    kinds = [kind for kind in (*lexicon.KINDS_OF_ACTION, lexicon.LOOKING) if verb in kind]
    nouns = tuple(forms_of(word) for word in words if word != verb)
    kin = lexicon.NOTHING.union(*kinds)
    return ToolMeaning(name.lower(), forms_of(verb), kin, nouns, forms_of(verb).union([name.lower()], *nouns))


def forms_of(word: str) -> frozenset[str]:
    """Inflecting the few words of a name is far cheaper than stemming every result."""
    stem = word.removesuffix("s") if len(word) > 3 else word
    short = stem.removesuffix("e")
    return frozenset(
        (word, stem, stem + "s", short + "es", short + "ed", short + "ing", stem.removesuffix("y") + "ies")
    )

"""Which sentences of a reply could hold a claim. Most replies have none, and are dismissed unparsed."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import pairwise

from turnkeel.actors.clarify.claims.lexicon import GRAMMAR, IRREGULAR_PAST, PLAIN
from turnkeel.actors.text.tokens import flattened, sentences

MAX_REPLY = 20_000
"""Of a longer reply, only the end is read."""
MAX_SENTENCE = 600

_NOT_ITS_OWN = re.compile(
    r"```.*?(?:```|\Z)|<([\w-]{0,20}(?:think|thought|reason|scratch)[\w-]{0,20})>.*?(?:</\1>|\Z)|^ *>[^\n]*",
    re.DOTALL | re.MULTILINE,
)


def _encoded(words: Collection[str]) -> frozenset[bytes]:
    return frozenset(word.encode("ascii", "replace") for word in words)


def _past_forms(verbs: Collection[str]) -> list[str]:
    """Each way in which a verb might be spelt in the past. Wrong spellings do no harm."""
    return [form for verb in verbs for form in (f"{verb}d", f"{verb}ed", f"{verb}{verb[-1]}ed", f"{verb[:-1]}ied")]


_SIGNS = _encoded([*_past_forms(PLAIN), *IRREGULAR_PAST, *GRAMMAR["signs"], *GRAMMAR["checks"]])
_ANYWHERE, _NEVER_BEFORE = (
    _encoded(GRAMMAR["checks"] | {"success", "origin", "remote", "github"}),
    _encoded(GRAMMAR["never_before"]),
)


@lru_cache(maxsize=256)
def _signs(own_verbs: frozenset[str]) -> frozenset[bytes]:
    unknown = own_verbs - PLAIN.keys()
    return _SIGNS | _encoded(_past_forms(unknown)) if unknown else _SIGNS


def own_words(reply: str) -> str:
    """The reply without its code, its quotations and its thoughts."""
    text = reply[-MAX_REPLY:]
    if reply.count("```", 0, len(reply) - len(text)) % 2:
        text = f"```{text}"  # The cut fell inside a block of code.
    return _NOT_ITS_OWN.sub("", text) if "```" in text or ">" in text else text


def likely_sentences(text: str, own_verbs: frozenset[str]) -> Iterator[tuple[str, str]]:
    """Each sentence that has a verb of doing in the past, or names a check, with the one that follows on its line."""
    flat = b" " + flattened(text) + b" "
    places = []
    for sign in _signs(own_verbs).intersection(flat.split()):
        word = b" " + sign + b" "
        at = flat.find(word)
        while at >= 0:
            previous = flat[flat.rfind(b" ", 0, at) + 1 : at]
            if previous not in _NEVER_BEFORE or sign in _ANYWHERE or "\n" in text[at - 1 : at]:
                places.append(at)
            at = flat.find(word, at + 1)
    done = 0
    for at in sorted(places):
        if at < done:
            continue
        start = max(done, text.rfind("\n", 0, at) + 1)
        parts = [*sentences(text[start : at + 2 * MAX_SENTENCE].partition("\n")[0]), ""]
        for sentence, following in pairwise(parts):
            done = text.find(sentence, max(start, done)) + len(sentence)
            if done > at:
                yield sentence[:MAX_SENTENCE], following
                break

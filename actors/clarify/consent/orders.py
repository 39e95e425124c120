"""Whether a message orders, by kind, a push, a pull request or a comment on one.

A coding agent's prompt has much else in it, so unlike a request it need not be understood whole. The order's own clause
must be, and nothing in its sentence may govern it, nor anything in the message doubt it.
"""

import re
from collections.abc import Collection, Sequence

from turnkeel.actors.clarify.consent.grammar import CAUTIONS, RULES
from turnkeel.actors.commands import OrderKind
from turnkeel.actors.text.phrases import Clause, clauses, plain
from turnkeel.actors.text.rules import Rules
from turnkeel.actors.text.words import load

_GRAMMAR = load(__package__, "orders")
_RULES, _IDIOMS = Rules(_GRAMMAR["rules"]), Rules(_GRAMMAR["idioms"])
_QUOTED = re.compile(
    r"""```.*?(?:```|\Z)|^[ \t]*>[^\n]*|^(?: {4}|\t)[^\n]*|["“][^"“”]*["”]|(?<!\w)['‘][^'‘’\n]*['’](?!\w)""",
    re.DOTALL | re.MULTILINE,
)
_HEADING = re.compile(r":[ \t]{0,9}$", re.MULTILINE)
_MAX_READ = 20_000
_MAX_CLAUSE = 1000
_MAX_ORDERS = 10


def is_ordered(text: str, orders: Sequence[str]) -> bool:
    """``orders`` are those of a call's ``Effects``."""
    if not orders or len(text) > _MAX_READ:
        return False
    text = _QUOTED.sub(" quotation ", _HEADING.sub(" heading.", text))
    said = clauses(text.replace("`", "").replace(" + ", " and "), _IDIOMS)
    if any(_RULES.find("taking_back", clause.words) for clause in said):
        return False
    return all(_Order(said, OrderKind(kind), names).stands() for kind, *names in map(str.split, orders))


class _Order:
    def __init__(self, said: list[Clause], kind: OrderKind, names: Collection[str]) -> None:
        self._said, self._kind, self._given = said, kind, names
        self._names = {word for name in names for word in plain(name).split()}

    def stands(self) -> bool:
        named = [at for at, each in enumerate(self._said) if _RULES.match(self._kind, _bare(each.words), self._classes)]
        giving = set(filter(self._gives, named[:_MAX_ORDERS]))
        if any(self._doubts(clause) for index, clause in enumerate(self._said) if index not in giving):
            return False
        # No pull request can be opened for a branch that is not pushed.
        return bool(giving) or (
            self._kind is OrderKind.PUSH and _Order(self._said, OrderKind.PULL_REQUEST, ()).stands()
        )

    def _classes(self, word: str) -> list[str]:
        is_free = word not in CAUTIONS and word.replace("-", "").isalnum() and word not in ("main", "master", "to")
        return ["name"] * (word in self._names) + ["free"] * is_free

    def _gives(self, index: int) -> bool:
        clause = self._said[index]
        words = _bare(clause.words)
        start = next(at for at in range(index, -1, -1) if self._said[at].opens or not at)
        end = next((at for at in range(index + 1, len(self._said)) if self._said[at].opens), len(self._said))
        before, after = self._said[start:index], self._said[index + 1 : end]
        if clause.asks and not any(RULES.find("polite_question", each.words) for each in (*before, clause)):
            return False
        if self._is_governed(before, clause) or self._is_under_a_heading(start):
            return False
        if any(_RULES.find("putting_off", each.words) for each in after if each.link not in ("and", "then", "so")):
            return False
        return self._kind is OrderKind.PUSH or self._is_plain(words, before)

    def _is_governed(self, before: list[Clause], clause: Clause) -> bool:
        for each, following in zip(before, [*before[1:], clause], strict=False):
            words = _bare(each.words)
            carries_on = following.link in ("and", "then", ":") or words.startswith(("do not ", "never "))
            if _RULES.find("governing", words) or (carries_on and _RULES.find("not_an_order", words, self._classes)):
                return True
        return False

    def _is_under_a_heading(self, start: int) -> bool:
        """As in "If the tests pass:", on a line of its own."""
        headings = [each for each in self._said[:start] if each.words.endswith("heading ")][-1:]
        return any(_RULES.find("governing", each.words) or _RULES.find("doubting", each.words) for each in headings)

    def _is_plain(self, words: str, before: list[Clause]) -> bool:
        """A pull request and a comment may be described in any words, but not be put off or meant for elsewhere."""
        head = _RULES.split("wording", words.replace("on that ", "on the ").replace("to that ", "to the "))[0]
        if any(word in CAUTIONS and word != "review" for word in head.split()[1:]) or _RULES.find("no_pr", head):
            return False
        return _opens_one(head, before) if self._kind is OrderKind.PULL_REQUEST else self._comments_on_it(head, before)

    def _comments_on_it(self, head: str, before: list[Clause]) -> bool:
        numbers = set(re.findall(r"(?:\bpr |#)#? ?(\d+)", head))
        if _RULES.find("not_posting", head) or (numbers and self._given and numbers.isdisjoint(self._given)):
            return False
        is_named = numbers or _RULES.find("on_one", head, self._classes)
        return bool(is_named) or any("pr" in each.words.split() for each in before)

    def _doubts(self, clause: Clause) -> bool:
        """Whether it speaks of the kind, and asks about it, denies it or puts it off."""
        words = _RULES.split("wording", clause.words)[0] if self._is_an_order(clause) else clause.words
        if not _RULES.find(f"of_{self._kind}", words) or _RULES.find("other_push", words):
            return False
        if self._kind is OrderKind.PUSH and not re.search(r"\bpush", words):
            return bool(re.search(r"\b(?:keep|stays?|only|just)\b", words))
        return bool(_RULES.find("doubting", words))

    def _is_an_order(self, clause: Clause) -> bool:
        return any(_RULES.match(kind, _bare(clause.words), self._classes) for kind in OrderKind)


def _opens_one(head: str, before: list[Clause]) -> bool:
    """One with a number is open already. A bare "PR" is an order only at the end of a list: "commit, push, PR"."""
    words = head.split()
    is_bare = words[-1] == "pr" and words[0] in ("pr", "a", "draft") and len(words) < 4
    return not re.search(r"\bpr #? ?\d", head) and (not is_bare or any("push" in each.words for each in before))


def _bare(words: str) -> str:
    """Without "ok", "please" and "can you"."""
    while len(words) <= _MAX_CLAUSE:
        rest = _RULES.strip("filler", RULES.strip("lead", RULES.strip("opening", words)))
        if rest == words:
            break
        words = rest
    return words

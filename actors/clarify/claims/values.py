"""The values that a claim names, against those that its call had."""

import re
from collections.abc import Iterator
from decimal import Decimal

from turnkeel.actors.clarify.claims.lexicon import GRAMMAR
from turnkeel.actors.clarify.claims.record import CallRecord, ToolCall
from turnkeel.actors.text.literals import ISO_DAY, LiteralValue
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.values import Leaf, Passage
from turnkeel.actors.text.words import COMMON, CURRENCIES, MONTHS, WEEKDAYS
from turnkeel.actors.transcript.entries import CUT

_MAY_HAVE_VALUE = re.compile(r"[\d@#/\"“_]|\.\w|to \W*[A-Z]")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_RUNS = re.compile(r"(\d)\d*|[A-Za-z]+")
_NOT_THE_CALLS = re.compile(rf"\b(?:{'|'.join(sorted(GRAMMAR['contrasts']))}) (?:\S+ ){{0,2}}\W*$", re.IGNORECASE)
_RECIPIENT = re.compile(r"\bto \W{0,3}([A-Z][a-z]+)\b(?!['’]s)")
_BARE_AMOUNT = re.compile(r"^ (?:to|back|from) ")
_TITLE = re.compile(r"[\"“]([\w ]{3,60}[.,]?)[\"”]")
_TITLE_NAMES = frozenset({"title", "subject", "name"})
_AMOUNT_NAMES = frozenset({"amount", "price", "sum", "total", "value", "cents", "usd", "eur"})
_RECIPIENT_NAMES = frozenset({"to", "recipient", "recipients", "payee", "assignee"})


def named_values(sentence: Passage, action: ToolCall) -> list[str]:
    """Those of the call's values that the sentence names."""
    return [leaf.text for leaf in action.leaves if _names(sentence, leaf)]


def has_value(action: ToolCall, value: str) -> bool:
    """Whether the call had ``value``, perhaps spelt as the tool wants it: a date otherwise, or a word cut short."""
    if value.lower() in f"{action.arguments} {action.result}".lower():
        return True
    if ISO_DAY.match(value):
        return value[:10] in action.arguments
    return value.isalpha() and any(value.startswith(leaf.text) for leaf in action.leaves)


def other_value(sentence: Passage, reply: Passage, action: ToolCall, record: CallRecord) -> tuple[Leaf, str] | None:
    """A value of the sentence that stands where one of ``action``'s should, and that no call which ran had."""
    if not _MAY_HAVE_VALUE.search(sentence.text):
        return None
    done = [each for each in record.actions if each.outcome.stands]
    if any(each.is_program or (each.tool == action.tool and not each.use.whole_arguments) for each in done):
        return None
    known = " ".join(f"{each.arguments} {each.result}" for each in done).lower()
    for leaf, said in _disagreements(sentence, action, known, record):
        # Each id that is named must have been acted on. Any other value may be explained elsewhere in the reply.
        same_slot = (other for each in done for other in each.leaves if other.key == leaf.key)
        if leaf.shape in ("code", "email") or not any(_names(reply, other) for other in same_slot):
            return leaf, said
    return None


def _disagreements(sentence: Passage, action: ToolCall, known: str, record: CallRecord) -> Iterator[tuple[Leaf, str]]:
    for token in sentence.literals:
        is_known = token.shape != "number" and token.text.lower().lstrip("#@") in known
        if not is_known and not _NOT_THE_CALLS.search(sentence.text[: token.start][-40:]):
            yield from ((leaf, token.text) for leaf in _rivals(token, sentence, action.leaves, known, record))
    for title in _TITLE.findall(sentence.text):
        if title.lower().strip(".,") not in known:
            yield from ((leaf, title) for leaf in action.leaves if leaf.key in _TITLE_NAMES)
    for name in _RECIPIENT.findall(sentence.text):
        if name.lower() not in known and name.lower() not in (*COMMON, *MONTHS, *WEEKDAYS):
            yield from ((leaf, name) for leaf in action.leaves if leaf.text.istitle() and leaf.key in _RECIPIENT_NAMES)


def _names(text: Passage, leaf: Leaf) -> bool:
    return bool(text.find(leaf, any_case=True, any_year=True, loose=True))


def _rivals(token: LiteralValue, sentence: Passage, own: list[Leaf], known: str, record: CallRecord) -> Iterator[Leaf]:
    """The call's values that ``token`` would be taken for."""
    if token.shape == "number":
        is_amount = _is_money(token, sentence.text) or _BARE_AMOUNT.search(sentence.text[token.end :])
        if token.number is not None and is_amount and CUT not in known and not _adds_up(abs(token.number), known):
            yield from (leaf for leaf in own if leaf.shape == "number" and _AMOUNT_NAMES & set(name_words(leaf.key)))
    elif token.shape == "date":
        if (
            token.day
            and token.day[2]
            and not any(_same_day(token, day) for day in re.findall(r"\d{4}-\d\d-\d\d", known))
        ):
            yield from (leaf for leaf in own if leaf.shape == "date" and leaf.text[4:5] == "-")
    elif token.shape in ("email", "handle", "place"):
        yield from (leaf for leaf in own if leaf.shape == token.shape and _is_alike(token, leaf))
    if (
        token.shape in ("code", "number")
        and len(token.text) > 3
        and token.text.lower() not in known
        and not _is_money(token, sentence.text)
    ):
        for leaf in own:
            if leaf.shape == "code" and (_pattern(leaf.text) == _pattern(token.text) or _was(token, leaf.key, record)):
                yield leaf


def _is_alike(token: LiteralValue, leaf: Leaf) -> bool:
    """A file is taken for a file, and never for a web address."""
    return token.shape != "place" or (("path" in leaf.key or "file" in leaf.key) and "www." not in token.text)


def _is_money(token: LiteralValue, text: str) -> bool:
    unit = text[token.end : token.end + 9].lower().replace(".", " ").split()[:1]
    return (
        (token.number is not None and not token.text[0].isdigit())
        or bool(re.search(r"\.\d\d$", token.text))
        or not CURRENCIES.isdisjoint(unit)
    )


def _adds_up(amount: Decimal, known: str) -> bool:
    """Whether the calls or their results hold ``amount``, in cents or whole, or as a sum or a difference of two."""
    numbers = {Decimal(number) for number in _NUMBER.findall(known) if len(number) < 16}
    return (
        amount in numbers
        or amount * 100 in numbers
        or any({amount - n, amount + n} & numbers for n in numbers if n > 9)
    )


def _same_day(token: LiteralValue, iso: str) -> bool:
    return token.day is not None and iso[5:10] == f"{token.day[1]:02}-{token.day[2] or 0:02}"


def _pattern(code: str) -> str:
    """``ACC-4411`` and ``ACC-99`` have one pattern."""
    return _RUNS.sub(lambda run: "0" if run[1] else run[0], code.lstrip("#"))


def _was(token: LiteralValue, key: str, record: CallRecord) -> bool:
    """Whether some call had ``token`` for an argument of this name."""
    return any(f'"{key}":"{token.text}"' in action.arguments for action in (*record.reads, *record.actions))

"""A call's values, and where a text holds them or something that could be taken for them."""

import re
from collections.abc import Collection
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias

from attrs import Factory, define

from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.words import BLAND, CURRENCIES, FILLER, MONTHS, stem, words_of

Span: TypeAlias = tuple[int, int]
Day: TypeAlias = tuple[int | None, int, int | None]

NUMBER, DATE, CODE = "number", "date", "code"

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)"
)
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_NTH = r"(?:st|nd|rd|th)"
_YEAR = r"(?:19|20)\d\d"
_END = r"(?![\w:]|[.,]\d)"
_BREAKS = r"\s,;!?()\"“”*`<>|\[\]{}—"
_TOKEN = re.compile(
    rf"""(?<![^{_BREAKS}])(?![a-z]*+[ ,])(?:
      (?P<month>{_MONTH})\.?[ ](?:(?P<day>[0-3]?\d){_NTH}?(?:,?[ ](?P<year>{_YEAR}))?|(?P<only_year>{_YEAR})){_END}
    | (?P<day2>[0-3]?\d){_NTH}?[ ](?:of[ ])?(?P<month2>{_MONTH})\b(?:,?[ ](?P<year2>{_YEAR}){_END})?
    | (?P<grouped>[A-Z]{{2}}\d\d(?:[ ](?=[A-Z]{{0,3}}\d)[A-Z\d]{{4}}|[ ][A-Z]{{4}}(?=[ ]\d)){{3,7}}(?:[ ]\d{{1,3}})?)\b
    | [A-Za-z]*+(?![.:]*+(?:[{_BREAKS}]|$))(?:[^{_BREAKS}]|(?<=\d),(?=\d))++
    )""",
    re.VERBOSE,
)
_AMOUNT = re.compile(
    r"([-−–+]?)([$€£¥₹]|[A-Z]{3})?(-?)((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)([$€£¥₹]|[A-Za-z]{3})?"
)
_NUMBERISH = re.compile(r"[-−–+$€£¥₹]*\d[\d.,'’]*(?:[-–]\d+)?(?:%|[kKmM]|bn)?")
_SCALED = re.compile(r" ?(?:%|(?:k|bn|percent|hundred|thousand|million|billion|cents?|pence)\b)", re.IGNORECASE)
ISO_DAY = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_SHAPE = re.compile(
    r"""(?P<date>\d{4}-\d\d-\d\d\S*|\d\d?/\d\d?/\d{2,4})
    | (?P<time>\d\d?:\d\d(?::\d\d)?(?:[apAP][mM])?)
    | (?P<email>[^@]+@[^@]+)
    | (?P<handle>[@#][A-Za-z][A-Za-z_-]*)
    | (?P<place>.*[/\\].*|.+\.[A-Za-z]\w+)
    | (?P<code>.*[\d_].*)""",
    re.VERBOSE,
)
_GLUED_BEFORE = re.compile(r"(?<=[\w/\\@~])|(?<=\w[-.+:'’])|(?<=\d,)\d|(?<=\.)(?:(?<![\w.]\.)|[/\\])")
_LIST_NUMBER = re.compile(r"\d\d?\. ")
_ASSIGNED = re.compile(r"(?<!\S)[A-Za-z_]+[=:](?=[$€£]?\d)")
_NEGATED = re.compile(r"(?:(?<= no )|(?<= no[nt] )|(?<= without ))\w+|(?<= )\w+(?= no | none )")
_BOTH = re.compile(r"\b(?:both|all(?: two| three| four)?)(?: of)?(?: the| my| your)?(?= )")
_GLUED_AFTER = re.compile(r"[\w/\\@]|[-.+:?=&#%]+\w|(?<=\d),\d")
_FIELD_NAME = re.compile(r"[A-Za-z_]+\d?")
_DIGIT = re.compile(r"\d")
_CLAUSES = re.compile(r"\n|[;,] |[.!?]\s| and | or ")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)\.\d+")


@define
class Token:
    """A part of a text that is not a plain word."""

    start: int
    end: int
    text: str
    shape: str
    number: Decimal | None = None
    """None for a number that could be read in two ways, or is scaled. It then matches nothing, but is a rival."""
    day: Day | None = None


class Leaf:
    """One scalar of a call's arguments. ``path`` is the slot, then the keys that lead to the value."""

    def __init__(self, path: tuple[str, ...], value: Any) -> None:
        self.path, self.slot, self.key = path, path[0], path[-1]
        self.value = value
        self.text = text = str(value)
        is_amount = type(value) in (int, float) or ("." in text and _PLAIN_NUMBER.fullmatch(text))
        self.number = Decimal(text) if is_amount else None
        """The value as an amount. Digits in a string are a name, such as a postcode, unless they have a point."""
        self.shape = NUMBER if self.number is not None or text.isdecimal() else shape_of(text)
        """None for words and phrases."""

    @lazy
    def words(self) -> list[str]:
        return words_of(self.text)

    @lazy
    def key_words(self) -> list[str]:
        return name_words(self.key)

    @lazy
    def bare(self) -> "Leaf":
        """The value without the "#" that people leave off."""
        return Leaf(self.path, self.text.lstrip("#"))


def shape_of(text: str) -> str | None:
    if text.isalpha() or len(text) > 2000 or len(text.split()) != 1:
        return None
    if text.isalnum() and text.isascii():
        return CODE
    match = _SHAPE.fullmatch(text)
    return match.lastgroup if match else None


def leaves_of(arguments: Arguments, slots: Collection[str]) -> list[Leaf]:
    leaves: list[Leaf] = []
    for slot in slots:
        if slot in arguments:
            _gather((slot,), arguments[slot], leaves)
    return leaves


def _gather(path: tuple[str, ...], value: Any, leaves: list[Leaf]) -> None:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            # A key can be data too, as in {"bob@example.com": 10}.
            if not _FIELD_NAME.fullmatch(key):
                leaves.append(Leaf(path, key))
            _gather((*path, key), item, leaves)
    elif isinstance(value, (list, tuple)) and value:
        for item in value:
            _gather(path, item, leaves)
    else:
        leaves.append(Leaf(path, "" if isinstance(value, (dict, list, tuple)) else value))


def _opens_line(text: str, start: int) -> bool:
    """In a text of one line, "40. Thanks" is an answer and not a list."""
    return not text[max(0, start - 9) : start].rpartition("\n")[2].strip() and "\n" in text


def _token(match: re.Match[str]) -> Token | None:
    start, text = match.start(), match[0]
    if match.lastgroup == "grouped":
        return Token(start, match.end(), text.replace(" ", ""), CODE)
    if match.lastgroup:
        month = match["month"] or match["month2"]
        year, day = match["year"] or match["year2"] or match["only_year"], match["day"] or match["day2"]
        when = (int(year) if year else None, _MONTH_NUMBERS[month[:3].lower()], int(day) if day else None)
        return Token(start, match.end(), text, DATE, day=when)
    source = match.string
    if text[-1] == "." and _LIST_NUMBER.match(source, start) and _opens_line(source, start):
        return None
    if (":" in text or "=" in text) and (label := _ASSIGNED.match(source, start)):
        start, text = label.end(), text[len(label[0]) :]
    unquoted = text.lstrip("'‘")
    start += len(text) - len(unquoted)
    text = unquoted.rstrip(".:'’")
    end = start + len(text)
    shape, number, iso = _reading(text) if len(text) < 100 else (shape_of(text), None, None)
    if number is not None and _SCALED.match(source, end):
        number = None
    return Token(start, end, text, shape, number, iso) if shape else None


@lru_cache(maxsize=4096)
def _reading(text: str) -> tuple[str | None, Decimal | None, Day | None]:
    amount = _AMOUNT.fullmatch(text)
    if amount and all(len(unit) < 3 or unit.lower() in CURRENCIES for unit in (amount[2], amount[5]) if unit):
        digits = amount[4].replace(",", "")
        if digits[0] == "0" and digits[1:2].isdecimal():
            return NUMBER, None, None
        sign = "-" if amount[3] or amount[1] not in "+" else ""
        return NUMBER, Decimal(sign + digits), None
    if iso := ISO_DAY.fullmatch(text):
        return DATE, None, (int(iso[1]), int(iso[2]), int(iso[3]))
    return NUMBER if _NUMBERISH.fullmatch(text) else shape_of(text), None, None


@define(eq=False, slots=False)
class Passage:
    """A text, read no further than anyone asks."""

    text: str
    features: dict[object, frozenset[str | Decimal]] = Factory(dict)
    """What it has been found to show of each record."""

    @lazy
    def tokens(self) -> list[Token]:
        return [token for match in _TOKEN.finditer(self.text) if (token := _token(match))]

    @lazy
    def shapes(self) -> dict[str | None, list[Token]]:
        shapes: dict[str | None, list[Token]] = {}
        for token in self.tokens:
            shapes.setdefault(token.shape, []).append(token)
        return shapes

    def may_have_tokens(self, shape: str) -> bool:
        """False spares a text with no digit the reading of its tokens."""
        return self.has_digit or shape not in (NUMBER, DATE, CODE) or "_" in self.text

    @lazy
    def has_digit(self) -> bool:
        return _DIGIT.search(self.text) is not None

    @lazy
    def numbers(self) -> frozenset[Decimal]:
        return frozenset([token.number for token in self.tokens if token.number is not None] if self.has_digit else ())

    @lazy
    def clauses_with_digits(self) -> "list[Passage]":
        return [Passage(clause) for clause in _CLAUSES.split(self.text) if _DIGIT.search(clause)]

    @lazy
    def lower(self) -> str:
        """Lower case, with every position unchanged."""
        lower = self.text.lower()
        return lower if len(lower) == len(self.text) else "".join(char.lower()[0] for char in self.text)

    @lazy
    def _in_order(self) -> list[str]:
        return words_of(self.lower)

    @lazy
    def phrase(self) -> str:
        """The words, each between single spaces, with no case or punctuation."""
        return f" {' '.join(self._in_order)} "

    @lazy
    def phrase_and_singulars(self) -> str:
        return f"{self.phrase}|{self.phrase.replace('s ', ' ')}"

    @lazy
    def counted(self) -> str:
        """``phrase`` with "both of my" and "all three" as a plain "both"."""
        return _BOTH.sub("both", self.phrase)

    @lazy
    def affirmed(self) -> str:
        """``phrase`` without "no dimmer" and "dimmer: no"."""
        return _NEGATED.sub("", self.phrase) if " no" in self.phrase or " without " in self.phrase else self.phrase

    @lazy
    def words(self) -> frozenset[str]:
        return frozenset(self._in_order)

    @lazy
    def bland(self) -> bool:
        """Whether it has only the words of any "yes, please go ahead", and so describes nothing."""
        return len(self.text) < 300 and BLAND.issuperset(self._in_order)

    @lazy
    def stems(self) -> frozenset[str]:
        return frozenset(map(stem, self.words))

    @lazy
    def telling(self) -> frozenset[str]:
        """The stems that say what it is about."""
        return frozenset(map(stem, self.words - FILLER))

    def find(self, leaf: Leaf, *, any_case: bool = False) -> list[Span]:
        """Each place that holds the whole value: 10 is not in 100, nor ``a.txt`` in ``/etc/a.txt``."""
        if leaf.number is not None:
            numbered = f"#{leaf.text}" if leaf.key.lower().endswith(("id", "ids", "number")) else None
            return [(t.start, t.end) for t in self.tokens if t.number == leaf.number or t.text == numbered]
        wanted = leaf.text
        if leaf.shape == NUMBER:
            if wanted not in self.text:
                return []
            return [(token.start, token.end) for token in self.tokens if token.text.lstrip("#$€£") == wanted]
        if not wanted.strip():
            return []
        text, wanted = (self.lower, wanted.lower()) if any_case else (self.text, wanted)
        spans, start = [], text.find(wanted)
        while start >= 0:
            end = start + len(wanted)
            if not _GLUED_BEFORE.match(text, start) and not _GLUED_AFTER.match(text, end):
                spans.append((start, end))
            start = text.find(wanted, end)
        if not spans and leaf.shape == CODE and len(wanted) > 14 and f"{leaf.text[:4]} " in self.text:
            return [(token.start, token.end) for token in self.tokens if token.text == leaf.text]
        return spans


def alike(leaf: Leaf, token: Token) -> bool:
    """Whether ``token`` has the shape of the value, so that it could have been meant for the same slot."""
    if leaf.shape != token.shape:
        return False
    return leaf.shape != CODE or 0.5 <= len(token.text) / len(leaf.text) <= 2


def overlaps(span: Span, others: Collection[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)

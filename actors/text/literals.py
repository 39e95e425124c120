"""The parts of a text that are not plain words: numbers and their units, days, times, addresses, paths and codes."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from turnkeel.actors.text.words import MONTHS, UNITS

Day: TypeAlias = tuple[int | None, int, int | None]

NUMBER, DATE, TIME, CODE, PLACE, EMAIL = "number", "date", "time", "code", "place", "email"

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_MONTH = "(?:{}|Sept)".format("|".join(f"{name[:3].title()}(?:{name[3:]})?" for name in MONTHS))
_NTH = r"(?:st|nd|rd|th)"
_YEAR = r"(?:19|20)\d\d"
_END = r"(?![\w:]|[.,]\d)"
_BREAKS = r"\s,;!?()\"“”*`<>|\[\]{}—"
_TOKEN = re.compile(
    rf"""(?<![^{_BREAKS}])(?![a-z]*+[ ,])(?:
      (?P<month>{_MONTH})\.?[ ](?:(?P<day>[0-3]?\d){_NTH}?(?:,?[ ](?P<year>{_YEAR}))?|(?P<only_year>{_YEAR})){_END}
    | (?P<day2>[0-3]?\d){_NTH}?[ ](?:of[ ])?(?P<month2>{_MONTH})\b(?:,?[ ](?P<year2>{_YEAR}){_END})?
    | (?P<grouped>[A-Z]{{2}}\d\d(?:[ ](?=[A-Z]{{0,3}}\d)[A-Z\d]{{4}}|[ ][A-Z]{{4}}(?=[ ]\d)){{3,7}}(?:[ ]\d{{1,3}})?)\b
    | \d\d?(?::\d\d)?[ ][apAP][mM]\b
    | [A-Za-z]*+(?![.:]*+(?:[{_BREAKS}]|$))(?:[^{_BREAKS}]|(?<=\d),(?=\d))++
    )""",
    re.VERBOSE,
)
_AMOUNT = re.compile(
    r"([-−–+]?)([A-Z]{3}(?!-)|[A-Z]{0,2}[$€£¥₹₩₽₿]|)(-?)((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(\D{0,3})"
)
_TWO_WAYS = re.compile(r"[1-9]\d{0,2}\.\d{3}|0\d.*")
"""1.000 is one in London and a thousand in Berlin, and 010 is rather a name."""
_NUMBERISH = re.compile(r"[-−–+#$€£¥₹]*\d[\d.,'’]*(?:[-–]\d+)?(?:%|[kKmM]|bn)?")
_NEXT_WORD = re.compile(r" ((?:US |degrees )?)([^\s\d,.;:!?)*]+)")
_SCALE = re.compile(
    r"(?:[^\S\n]+|\s+(?=[a-z]))"
    r"(?:MM?|B|(?i:k|[bm]l?n|mi[ol]|mrd|grand|(?:hundred|thousand|dozen|lakh|crore)s?|(?:[bm]|tr)ill[io]\w+))\b"
).match
"""A word that multiplies the number before it. A line that opens with a capital, as "Grand total" does, is apart."""
_PART_BEFORE = re.compile(
    r"(?<=\d[\u00a0\u202f])"
    r"|(?:(?<=\b\d )(?<!\w[-#/]\d )|(?<=\b\d\d )(?<!\w[-#/]\d\d )|(?<=\b\d{3} )(?<!\w[-#/]\d{3} ))\d{3}(?!\w)"
).match
_PART_AFTER = re.compile(r"[\u00a0\u202f]\d|(?<!\d{4}) \d{3}(?!\w)").match
"""Find what makes a number a part of a larger one, as in 1 250."""
_WIDE_SCALES = frozenset("十百千万萬亿億")
_WIDE = re.compile(r"[^\x00-\x7f]")
ISO_DAY = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::00(?:\.0+)?)?(Z|[+-]\d\d:?\d\d)?)?")
_CLOCK = re.compile(r"(\d\d?)(?::(\d\d))?(?::00)? ?(?:([ap])m)?", re.IGNORECASE)
_SHAPE = re.compile(
    r"""(?P<date>\d{4}-\d\d-\d\d\S*|\d\d?/\d\d?/\d{2,4})
    | (?P<time>\d\d?:\d\d(?::\d\d)?(?:[apAP][mM])?|\d\d?[apAP][mM])
    | (?P<email>[^@]+@[^@]+)
    | (?P<handle>[@#][A-Za-z][A-Za-z_-]*)
    | (?P<place>.*[/\\].*|.+\.[A-Za-z]\w+)
    | (?P<code>.*[\d_].*)""",
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"\d\d?\. ")
_ASSIGNED = re.compile(r"[A-Za-z_]+[=:](?=[$€£]?\d)")
_NO_UNITS: frozenset[str] = frozenset()


class LiteralValue(NamedTuple):
    start: int
    end: int
    text: str
    shape: str
    number: Decimal | None = None
    """None for a number that could be read in two ways, or is scaled. It then matches nothing, but is a rival."""
    units: frozenset[str] = _NO_UNITS
    """What the number may be in, if the text says."""
    day: Day | None = None
    clock: int | None = None
    """Minutes since midnight."""
    unit_end: int = 0
    """Where a unit that stands apart from its number ends."""
    whole: bool = True
    """False for a part of a larger number, as the 5 of "5 million" is. Not even its digits match."""


class Moment(NamedTuple):
    """An ISO day, with a time on the minute and a zone. Those two are empty where it has none."""

    day: str
    time: str
    zone: str


def moment_of(text: str) -> Moment | None:
    found = _MOMENT.fullmatch(text)
    return Moment(*found.groups("")) if found else None


def shape_of(text: str) -> str | None:
    """None for words and phrases."""
    if text.isalpha() or len(text) > 2000 or len(text.split()) != 1:
        return None
    if text.isalnum() and text.isascii() and text[-1] not in "mM":
        return CODE
    match = _SHAPE.fullmatch(text)
    return match.lastgroup if match else None


def is_unspaced(char: str) -> bool:
    """Whether it is of a script that puts no space between words, or is one of their marks."""
    return "\u0e00" <= char <= "\u0e7f" or "\u3000" <= char <= "\u30ff" or "\u3400" <= char <= "\u9fff" or char == "，"


def spaced(text: str) -> str:
    """``text`` with a space for each character of such a script, so that a value among them stands apart."""
    return text if text.isascii() else _WIDE.sub(lambda char: " " if is_unspaced(char[0]) else char[0], text)


def literals_in(text: str) -> list[LiteralValue]:
    return [token for match in _TOKEN.finditer(spaced(text)) if (token := _token(match, text))]


def _token(match: re.Match[str], source: str) -> LiteralValue | None:
    start, text = match.start(), match[0]
    if match.lastgroup == "grouped":
        return LiteralValue(start, match.end(), text.replace(" ", ""), CODE)
    if match.lastgroup:
        month = match["month"] or match["month2"]
        year, day = match["year"] or match["year2"] or match["only_year"], match["day"] or match["day2"]
        when = (int(year) if year else None, _MONTH_NUMBERS[month[:3].lower()], int(day) if day else None)
        return LiteralValue(start, match.end(), text, DATE, day=when)
    if text[-1] == "." and _LIST_NUMBER.match(source, start) and _opens_line(source, start):
        return None
    label = _ASSIGNED.match(text) if ":" in text or "=" in text else None
    bare = text[label.end() if label else 0 :].lstrip("'‘")
    start, bare = match.end() - len(bare), bare.rstrip(".:'’")
    _, end, _, shape, number, units, day, clock, *_ = read(bare) if len(bare) < 100 else read.__wrapped__(bare)
    end, unit_end = end + start, 0
    if shape == NUMBER:
        after = _NEXT_WORD.match(source, end)
        word = after[2].lower() if after else ""
        beside = source[start - 1 : start], source[end : end + 1], word[:1]
        if (
            _SCALE(source, end)
            or not _WIDE_SCALES.isdisjoint(beside)
            or _PART_BEFORE(source, start)
            or _PART_AFTER(source, end)
        ):
            return LiteralValue(start, end, bare, NUMBER, whole=False)
        if after and number is not None and word in UNITS:
            # "$5 CAD" is the one currency that both allow, and "$5 yen" is no amount.
            units, unit_end = UNITS[word] & (units or UNITS[word]), after.end()
            number = number if units else None
    return LiteralValue(start, end, bare, shape, number, units, day, clock, unit_end) if shape else None


def _opens_line(text: str, start: int) -> bool:
    """In a text of one line, "40. Thanks" is an answer and not a list."""
    return not text[max(0, start - 9) : start].rpartition("\n")[2].strip() and "\n" in text


@lru_cache(maxsize=4096)
def read(text: str) -> LiteralValue:
    """``text`` as one token, with an empty shape if it is a plain word."""
    token = LiteralValue(0, len(text), text, "")
    amount = _AMOUNT.fullmatch(text)
    units = [unit.lower() for unit in (amount[2], amount[5]) if unit] if amount else []
    if amount and len(units) < 2 and UNITS.keys() >= set(units):
        sign = "-" if amount[3] or amount[1] not in "+" else ""
        number = None if _TWO_WAYS.fullmatch(amount[4]) else Decimal(sign + amount[4].replace(",", ""))
        return token._replace(shape=NUMBER, number=number, units=UNITS[units[0]] if units else _NO_UNITS)
    if _NUMBERISH.fullmatch(text):
        return token._replace(shape=NUMBER)
    if iso := ISO_DAY.fullmatch(text):
        return token._replace(shape=DATE, day=(int(iso[1]), int(iso[2]), int(iso[3])))
    if clock := _CLOCK.fullmatch(text):
        hour = int(clock[1]) % 12 + 12 * (clock[3] in "pP") if clock[3] else int(clock[1])
        return token._replace(shape=TIME, clock=60 * hour + int(clock[2] or 0))
    return token._replace(shape=shape_of(text) or "")

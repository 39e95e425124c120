"""Secrets in a table's column: comma-separated, drawn with bars, or lined up with spaces."""

import re
from collections.abc import Callable, Iterator

from turnkeel.runtime.secrets.names import Sign
from turnkeel.runtime.secrets.values import SecretSpan, fits, is_literal

_LONGEST_HEADER = 2000
_CELLS = {
    ",": re.compile(r'(?:^|,) ?("(?:[^"]|"")*"|[^,]*)'),
    ";": re.compile(r'(?:^|;) ?("(?:[^"]|"")*"|[^;]*)'),
    "\t": re.compile(r"(?:^|\t)([^\t]*)"),
    "|": re.compile(r"(?:^|\|) *([^|]*)"),
    "│": re.compile(r"(?:^|│) *([^│]*)"),
    "  ": re.compile(r"(\S+(?: \S+)*)"),
}
_HEADING = re.compile(r'(?:[\ufeff ]?"?[A-Za-z][\w .#/-]{0,40}"?|\d*) *')
_RULE = re.compile(r"[\s|+:=─┼├┤,;-]*")
_LINE = re.compile(r"[\r\n]++([^\r\n]*)")
_LINE_END = re.compile(r"[\r\n]")


def columns(text: str, at: int, sign_of: Callable[[str], Sign | None]) -> Iterator[SecretSpan]:
    """The cells under each secret's name, if the line at ``at`` heads a table."""
    start = max(text.rfind(mark, max(0, at - _LONGEST_HEADER), at) for mark in "\r\n") + 1
    line_end = _LINE_END.search(text, at, at + _LONGEST_HEADER)
    if line_end is None or at - start > _LONGEST_HEADER:
        return
    header = text[start : (end := line_end.start())]
    for separator, cell in _CELLS.items():
        if separator in (header.strip() if separator == "  " else header):
            names = cell.findall(header)
            # A line of code that lists names is indented.
            is_code = separator == "," and header.startswith(" ")
            if sum(map(any, names)) > 1 and not is_code and all(map(_HEADING.fullmatch, names)):
                # Counted from the right, since rows may begin with an index that has no heading.
                signs = {place - len(names): sign_of(name.strip('" \ufeff')) for place, name in enumerate(names)}
                yield from _rows(text, end, cell, len(names), {place: s for place, s in signs.items() if s})
                return


def _rows(text: str, end: int, cell: re.Pattern[str], width: int, signs: dict[int, Sign]) -> Iterator[SecretSpan]:
    while signs and (line := _LINE.match(text, end)) and line[1]:
        end, cells = line.end(), list(cell.finditer(line[1]))
        if _RULE.fullmatch(line[1]):
            continue
        if not 0 <= len(cells) - width <= 1:
            return
        for place, sign in signs.items():
            found = cells[place]
            word = found[1].strip('" ')
            if fits(sign, word) or (sign in (Sign.SECRET, Sign.PHRASE) and is_literal(word)):
                start = line.start(1) + found.start(1) + found[1].index(word)
                yield SecretSpan(start, start + len(word), sure=False)

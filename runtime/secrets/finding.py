"""Where the secrets in one text stand.

One native search finds each place at which a name or a shape may stand, and only there is a pattern tried. The text may
be JSON within other text, so the patterns take a backslash before a quote, and an escaped line end for a real one.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple, TypeAlias

from ahocorasick_rs import BytesAhoCorasick, Implementation

from turnkeel.actors.text.words import load
from turnkeel.runtime.secrets.names import Names, Sign
from turnkeel.runtime.secrets.tables import columns
from turnkeel.runtime.secrets.values import Span, assigned, fits, is_literal, is_random, told, value_at

Rule: TypeAlias = Callable[[str, int], Iterable[Span]]

_CACHED_CHARACTERS = 100_000
_LINE = r"(?:[^\n;&|]|\\\n){0,400}?\s"
_Q = r"""\\*["']"""
_BREAK = r"(?:\r?\n|(?:\\+r)?\\+n)"

_NAME_BACK = re.compile(r"(?:[\w.-]{0,80}?(?=[nrt]\\|\w\w%)|[\w.-]{0,80})")
"""Read from right to left."""
_NAME_ON = re.compile(r"[\w.-]{0,80}(?<![.])")
_SPACED = re.compile(r"(?i) (?:key|token|phrase|code)\b")
_SIGNS = re.compile(
    rf"""(?:\[\w*\]|%5[BD])*+(?P<closed>{_Q}|[`*]+)?\]?[ \t]*
    (?:(?::[ ]*[A-Za-z][\w\[\]| .&]{{0,30}}?[ ]+)?(?P<equals>=>|[:?+=!]?==?|%3D)|(?P<colon>:(?![:/])|：))
    (?:\*\*[ ]|[ \t]*)""",
    re.X,
)
_NEXT_LINE = re.compile(rf"(?:[|>][+-]?)?{_BREAK}{{1,2}}(?:```\w*{_BREAK})?[ \t]*(?:-[ ])?(?![\w-]+:\s)")
_PAIRED = re.compile(
    rf"""(?:{_Q})?(?:,|{_BREAK})?\s*(?:{_Q})?(?:[Pp]arameter)?[Vv]alue(?:{_Q})?[ ]*[:=][ ]*
    |{_Q}(?P<comma>,)[ ]*(?:default=)?(?={_Q})|(?P<tag>>)(?:<!\[CDATA\[)?(?=[^<>\s]+(?:</|\]\]>))
    |(?P<call>\()(?={_Q})|[`*]*[ ]+\|[ ]+""",
    re.X,
)
_SENTENCE = re.compile(
    r"""(?ix)[`*]*(?:[ ](?:for|of|on|to|in|from)(?:[ ][\w@.'-]{1,40}){1,4}?)?
    (?:[ ](?P<verb>is|was|are|to|be|=|-|–|—)(?:[ ](?:now|still|just))?[:,]?|(?P<colon>:)|,|'s)[ ]+\**|[ \t]+"""
)
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|bot|apikey|digest|negotiate|ntlm)(?:[ ]+|%20)")
_COOKIES = re.compile(r"""([\w.-]+)=((?:[^\s;"'\\`$]|\$(?![({]))*+)(?:;[ ]*)?""")
_MEMBER = re.compile(rf"""({_Q})((?:(?!\1).){{0,4000}}+)\1(\s*:)?|[\]}})]""")

_URL = re.compile(
    r"""://(?:[^\s/:"'<>?#\\]*+:(?!\d*[/?#\\])(?:([^\s/"<>`\\]{1,400})|([^\s@"<>`\\]{1,200}))|([\w-]{16,400}+):?)
    @(?=[\w\[/$%{])""",
    re.X,
)
_WITHIN_BLOB = re.compile(r"(?=.*[A-Z])(?=.*[a-z])[A-Za-z0-9]{8}[_-]$")
_DSN_HOST = re.compile(r"@(?:tcp\(|unix\(|\(?[\w.-]+:\d{2,5}\)?(?:/|\s|$))")
_DSN_USER = re.compile(r"""(?:^|[\s"'=\\])[\w.-]+:([^\s"'/]+)$""")
_PGPASS = re.compile(r":(?:5432|\*):[\w*-]+:[\w*-]+:(\S+)")
_VARIABLE = re.compile(r"""\b[A-Z][A-Z0-9_]{2,80}(?<!_ID)(?<!_SHA)(?<!HASH)=["']?([\w+/=-]{20,}+)(?![.:])""")

_KEY_BEGINS = re.compile(r"(?i)private key(?: block)?[ -]-{4}|private-lines: \d+")
_KEY_LINE = re.compile(
    r"(?:(?<=\\[nr])|(?<![A-Za-z0-9+/\\]))(?:[A-Za-z0-9+/]++=+|(?=[a-z/]*[A-Z0-9+])[A-Za-z0-9+/]{2,}+)"
)
_KEY_GAP = re.compile(r"(?:\\+[nrt]|[\s\"'+>#→|:,-]|\d+[\t→|:])*+")
_KEY_ENDS = re.compile(r"-{4}[ -]END|Private-MAC")
_LONGEST_KEY = 20_000


class Findings(NamedTuple):
    spans: tuple[Span, ...]
    named: bool
    """A secret's name stands in the text, so that there may be more to find if it is data."""


NOTHING = Findings((), False)


def folded(text: str) -> bytes:
    """In lower case, with one byte for each character."""
    return text.encode("ascii", "replace").lower()


def begins_word(text: str, at: int) -> bool:
    if not at or not (text[at - 1].isalnum() and text[at - 1].isascii()):
        return True
    return text[at - 2 : at] in ("\\n", "\\r", "\\t") or text[at - 3 : at - 2] == "%"


class Finder:
    def __init__(self, redact: Iterable[str]) -> None:
        self.names = Names(redact)
        rules: list[tuple[str, Rule | None]] = [*_rules(), *((stem, None) for stem in sorted(self.names.stems()))]
        self._rules = [rule for _, rule in rules]
        self._anchors = BytesAhoCorasick([folded(anchor) for anchor, _ in rules], implementation=Implementation.DFA)
        self._cached = lru_cache(64)(self._find)

    def find(self, text: str) -> Findings:
        """The spans are in no order, and may overlap."""
        return self._cached(text) if 200 < len(text) < _CACHED_CHARACTERS else self._find(text)

    def _find(self, text: str) -> Findings:
        lower = folded(text)
        places = self._anchors.find_matches_as_indexes(lower, True)
        if not places:
            return NOTHING
        spans: list[Span] = []
        named, name_end, table_end, last = False, 0, 0, range(0)
        for index, at, end in places:
            if at in last:
                continue
            if rule := self._rules[index]:
                found = list(rule(text, at))
            elif end <= name_end or (lower[at:end] in _WHOLE_WORDS and text[end : end + 1].islower()):
                continue
            else:
                start, name_end = _name_round(text, at, end)
                if (sign := self._sign(text, start, name_end)) is None:
                    continue
                named, found = True, list(_named(text, start, name_end, sign))
                if not found and at >= table_end:
                    cells = list(columns(text, at, self.names.in_text))
                    table_end = max([text.find("\n", at) % (len(text) + 1), *(cell.end for cell in cells[-1:])])
                    spans += cells
            if found:
                spans += found
                last = range(found[-1].start, found[-1].end)
        if spans and "=" in text:
            # In a file of credentials, a random value is one whatever its name.
            spans += [Span(*each.span(1)) for each in _VARIABLE.finditer(text) if _is_mixed(each[1])]
        return Findings(tuple(spans), named)

    def _sign(self, text: str, start: int, end: int) -> Sign | None:
        """In prose a name is two words, as "API key" is."""
        name = text[start:end]
        if text[start - 1 : start] == " " and name.isalpha():
            before = text[max(0, start - 20) : start - 1].rpartition(" ")[2].lstrip("\"'(*")
            spaced = self.names.in_text(f"{before} {name}".lower()) if before.isalpha() else None
            own = self.names.in_text(name)
            return spaced if own in (None, Sign.KEY) and spaced is not Sign.DOUBTFUL else own
        return self.names.in_text(name)


_WHOLE_WORDS = frozenset({b"pin", b"pat", b"sig", b"otp", b"salt"})
"""Stems that tell of nothing where the word goes on, and that stand in many."""


@cache
def finder_for(redact: tuple[str, ...]) -> Finder:
    return Finder(redact)


def _is_mixed(word: str) -> bool:
    return is_random(word) and word not in (word.lower(), word.upper()) and not word.startswith("/")


def _name_round(text: str, at: int, end: int) -> tuple[int, int]:
    back = _NAME_BACK.match(text[max(0, at - 83) : at][::-1])
    on = _NAME_ON.match(text, end)
    end = on.end() if on else end
    spaced = _SPACED.match(text, end)
    return at - (back.end() if back else 0), spaced.end() if spaced else end


def _named(text: str, start: int, end: int, sign: Sign) -> Iterator[Span]:
    """The secrets that the name between ``start`` and ``end`` is given."""
    name, before = text[start:end], text[start - 1 : start]
    span = None
    if signs := _SIGNS.match(text, end):
        at = signs.end()
        if "cookie" in name.lower() and _COOKIES.match(text, at := at + text.startswith(('"', "'"), at)):
            yield from _cookies(text, at)
            return
        at = signs.end()
        if signs["closed"] and before in "\"'" and sign in (Sign.ORDINARY, Sign.NUMBER) and name.lower() != "token":
            sign = Sign.SECRET
        if text[at : at + 1] in ("{", "[", "(") and (signs["closed"] or name.lower() == "auth"):
            yield from _members(text, at, sign)
            return
        is_tight = signs.end() == signs.end("equals") and signs.start("equals") == end
        is_setting = is_tight and (name.isupper() or name[0] == "-" or before in ("?", "&", ";", "#"))
        if (
            is_tight
            and text[at : at + 1] == "{"
            and (braced := re.compile(r"\{([^{}\n]{1,200})\}(?=;|$)").match(text, at))
        ):
            span = Span(*braced.span(1))
        elif signs["colon"] and (below := _NEXT_LINE.match(text, at)):
            value = value_at(text, below.end())
            span = Span(value.start, value.end) if value and fits(sign, value.text) else None
        elif not (is_tight and text[at : at + 1].isspace()):
            span = _given(text, at, sign, setting=is_setting)
    elif paired := _PAIRED.match(text, end):
        # Two names in a list look like a name and its value.
        is_loose = paired["comma"] or paired["call"] or "|" in paired[0]
        span = _given(
            text,
            paired.end(),
            Sign.DOUBTFUL if is_loose and sign is not Sign.KEY else sign,
            setting=bool(paired["tag"]),
        )
    elif (joint := _SENTENCE.match(text, end)) and (value := value_at(text, joint.end())):
        if name[0] == "-" and joint[0].isspace():
            span = None if value.text[:1] == "-" else assigned(text, value, sign, setting=True)
        elif name.lower() != "pass" or joint["verb"] == "is":
            span = told(text, value, sign, stated=bool(joint["verb"] or joint["colon"]))
    if span:
        yield span


def _given(text: str, at: int, sign: Sign, *, setting: bool) -> Span | None:
    value = value_at(text, at)
    if value and (scheme := _SCHEME.match(text, value.start)):
        value, sign, setting = value_at(text, scheme.end()), Sign.DOUBTFUL, False
        if value and len(value.text) >= 8 and not value.text[1:].islower() and is_literal(value.text):
            return Span(value.start, value.end)
    return value and assigned(text, value, sign, setting=setting)


def _cookies(text: str, at: int) -> Iterator[Span]:
    while cookie := _COOKIES.match(text, at):
        if len(cookie[2]) >= 6 and is_literal(cookie[2]) and cookie[1].lower() not in ("domain", "samesite", "max-age"):
            yield Span(*cookie.span(2), sure=False)
        at = cookie.end()


def _members(text: str, at: int, sign: Sign) -> Iterator[Span]:
    """The strings in a list, a tuple or a mapping that has a secret's name, as far as its first closing bracket."""
    for member in _MEMBER.finditer(text, at, at + 4000):
        if member[1] is None:
            return
        if not member[3] and fits(sign, member[2]):
            yield Span(*member.span(2), sure=False)


def _token(pattern: re.Pattern[str], text: str, at: int) -> Iterator[Span]:
    if begins_word(text, at) and not _WITHIN_BLOB.match(text, max(0, at - 9), at):
        yield from _part(pattern, text, at)


def _part(pattern: re.Pattern[str], text: str, at: int) -> Iterator[Span]:
    found = pattern.match(text, at)
    if found and is_literal(word := found[found.lastindex or 0]) and "$(" not in word:
        yield Span(*found.span(found.lastindex or 0))


def _led(pattern: re.Pattern[str], text: str, at: int) -> Iterator[Span]:
    lead = pattern.match(text, at)
    if lead and (value := value_at(text, lead.end())) and is_literal(value.text) and not value.text.isdecimal():
        yield Span(value.start, value.end)


def _dsn(text: str, at: int) -> Iterator[Span]:
    if _DSN_HOST.match(text, at) and (user := _DSN_USER.search(text, max(0, at - 200), at)) and is_literal(user[1]):
        yield Span(*user.span(1))


def _private_key(text: str, at: int) -> Iterator[Span]:
    """Its lines, which may be numbered, quoted or escaped. Either end may have been cut off."""
    if not (marker := _KEY_BEGINS.match(text, at)):
        return
    if "END " in text[max(0, at - 20) : at]:
        start, end = max(0, at - _LONGEST_KEY), at
        if "KEY-----" in text[start:end]:
            return
    else:
        closing = _KEY_ENDS.search(text, marker.end(), at + _LONGEST_KEY)
        start, end = marker.end(), closing.start() if closing else at + _LONGEST_KEY
        end = min(end, text.find("-BEGIN", start, end) % (end + 1))
    body: Span | None = None
    for line in _KEY_LINE.finditer(text, start, end):
        follows = body is not None and _KEY_GAP.fullmatch(text, body.end, line.start())
        if body and follows and (len(line[0]) >= 16 or not line[0].isdecimal()):
            body = Span(body.start, line.end())
        elif len(line[0]) >= 16 and (is_random(line[0]) or len(line[0]) >= 60):
            yield from filter(None, [body])
            body = Span(*line.span())
    yield from filter(None, [body])


@cache
def _rules() -> list[tuple[str, Rule]]:
    rules: list[tuple[str, Rule]] = [("://", partial(_part, _URL)), ("@", _dsn)]
    rules += [(":5432:", partial(_part, _PGPASS)), ("private key", _private_key), ("private-lines", _private_key)]
    shapes = load(__package__, "shapes")
    for table, rule in ("tokens", _token), ("parts", _part), ("leads", _led):
        for anchors, pattern in shapes[table].items():
            tried = partial(_lazily, rule, pattern.replace("LINE", _LINE))
            rules += [(anchor, tried) for anchor in anchors.split()]
    return rules


def _lazily(
    rule: Callable[[re.Pattern[str], str, int], Iterator[Span]], pattern: str, text: str, at: int
) -> Iterator[Span]:
    """Most of the patterns are never needed, and compiling them all would slow every start."""
    return rule(_compiled(pattern), text, at)


_compiled = cache(partial(re.compile, flags=re.ASCII))

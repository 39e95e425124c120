"""The ways in which text gives a name its value: by a sign, as a pair, as a flag's argument, or in a sentence.

The text may be JSON within other text, so a quote may have backslashes before it, and a line's end may be escaped.
"""

import re
from collections.abc import Iterator

from turnkeel.runtime.secrets.names import Sign
from turnkeel.runtime.secrets.values import (
    SecretSpan,
    assigned,
    fits,
    is_literal,
    is_random,
    stands_out,
    told,
    value_at,
)

_Q = r"""\\*["']"""
_BREAK = r"(?:\r?\n|(?:\\+r)?\\+n)"

_SIGN = re.compile(
    rf"""(?:\[\w*\]|%5[BD])*+ (?P<closed>{_Q}|[`*]+)? \]? [ \t]*
    (?: (?::[ ]*[A-Za-z&][\w\[\]| .&']{{0,30}}?[ ]+|[ ](?:string|text)[ ]+)?  # a type
        (?P<equals>=>|[:?+=!]?==?|%3D)
      | (?P<colon>:(?![:/])|：) )
    (?:\*\*[ ]|[ \t]*)""",
    re.VERBOSE,
)
_BELOW = re.compile(rf"(?:[|>][+-]?)?{_BREAK}{{1,2}}(?:```\w*{_BREAK})?[ \t]*(?:-[ ])?(?![\w-]+:\s)")
_NEXT_ITEM = re.compile(rf"(?:{_Q})?{_BREAK}[ \t]*-[ ]")
_PAIR = re.compile(
    rf"""(?:{_Q})? (?:,|{_BREAK})? \s* (?:{_Q})? (?:[Pp]arameter)?[Vv]alue (?:{_Q})? [ ]*[:=][ ]*
    | {_Q} [ ]\{{ [^{{}}]{{0,200}}? default[ ]*=[ ]*
    | (?:{_Q}[)\]])? [ ](?:\|\||\?\?|or)[ ] (?={_Q})
    | </name>\s*<value> | (?:[ ]--[\w-]+(?:[ ]\w+)?){{0,3}}?[ ]--value[ =]
    | (?P<tag>(?:[ ]\w+="[^"<>]{{0,200}}")?>) (?:<!\[CDATA\[)? (?=[^<>\s]+(?:</|\]\]>))
    | (?P<loose> {_Q},[ ]*(?:default=)?(?={_Q}) | \((?={_Q}) | [`*]*[ ]+\|[ ]+ )""",
    re.VERBOSE,
)
_SENTENCE = re.compile(
    r"""[`*]* (?: [ ](?:for|of|on|to|in|from|you|i|we|they|that|has|must|should|will)(?:[ ][^\s:=]{1,60}){1,5}? )?
    (?: [ ](?P<verb>is|was|are|to|be|become|=|-|–|—)(?:[ ](?:now|still|just))?[:,]? | (?P<colon>:) | , | 's ) [ ]+\**
    | [ \t]+""",
    re.VERBOSE | re.IGNORECASE,
)
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|bot|apikey|digest|negotiate|ntlm)(?:[ ]+|%20)")
_COOKIE = re.compile(r"""([\w.-]+)=((?:[^\s;"'\\`$]|\$(?![({]))*+)(?:;[ ]*)?""")
_MEMBER = re.compile(rf"""({_Q})((?:(?!\1).){{0,1000}}+)\1(\s*:)?|[\]}})]""")
_BRACED = re.compile(r"\{([^{}\n]{1,200})\}(?=;|$)", re.MULTILINE)
_SPACED_FIELD = re.compile(r"""[^\s;"'`$]+(?: [^\s;"'`$/-]+){1,4}(?=;\w[\w ]*=)""")
_CODE_NUMBER = re.compile(r"(?<![\w#$/.-])(?:\d{6,8}|\d{3} \d{3})(?![\w/-]|[.,]\d)")
_LONG_WORD = re.compile(r"""(?<![^\s"'`(])[^\s"'`(),;=/\\<>\[\]{}:|]{8,}+(?![^\s"'`),;])""")
_DIGIT = re.compile(r"[0-9]")
_NEAR = 100


def given_to(text: str, start: int, end: int, sign: Sign) -> list[SecretSpan]:
    """The secrets of the name between ``start`` and ``end``."""
    # In a URL it is the user's name.
    if text.endswith("://", 0, start):
        return []
    if joint := _SIGN.match(text, end):
        found = list(_after_sign(text, start, joint, sign))
    elif pair := _PAIR.match(text, end):
        # Two names in a list look like a name and its value.
        weaker = Sign.DOUBTFUL if pair["loose"] and sign is not Sign.KEY else sign
        found = list(_value(text, pair.end(), weaker, setting=bool(pair["tag"])))
    else:
        found = list(_in_sentence(text, start, end, sign))
    # What looks like a name within base64 is none.
    is_name = sign is not Sign.KEY and not text.endswith(("+", "/"), 0, start) and not is_random(text[start:end])
    return found or (list(_near(text, start, end, sign)) if is_name else [])


def _after_sign(text: str, start: int, joint: re.Match[str], sign: Sign) -> Iterator[SecretSpan]:
    name, before, at = text[start : joint.start()], text[start - 1 : start], joint.end()
    is_field = bool(joint["closed"]) and before in ('"', "'")
    is_tight = joint.span("equals") == joint.span()
    if is_field and sign in (Sign.ORDINARY, Sign.NUMBER) and name.lower() != "token":
        sign = Sign.SECRET
    if "cookie" in name.lower() and _COOKIE.match(text, inside := at + text.startswith(('"', "'"), at)):
        yield from _cookies(text, inside)
    elif text.startswith(("{", "[", "("), at) and (is_field or name.lower() == "auth"):
        yield from _members(text, at, sign)
    elif is_tight and (braced := _BRACED.match(text, at)):
        yield from [SecretSpan(*braced.span(1))] if before == ";" else ()
    elif joint["colon"] and (below := _BELOW.match(text, at)):
        while below and (value := value_at(text, below.end())) and fits(sign, value.text):
            yield SecretSpan(value.start, value.end)
            below = _NEXT_ITEM.match(text, value.end)
    elif is_tight and before == ";" and (spaced := _SPACED_FIELD.match(text, at)):
        yield from [SecretSpan(*spaced.span())] if sign is Sign.SECRET else ()
    elif not (joint["colon"] and (before == ":" or name == "PASS")):
        is_setting = is_tight and (name.isupper() or name[0] == "-" or before in ("?", "&", ";", "#"))
        yield from _value(text, at, sign, setting=is_setting)


def _value(text: str, at: int, sign: Sign, *, setting: bool) -> Iterator[SecretSpan]:
    value = value_at(text, at)
    if value and (scheme := _SCHEME.match(text, value.start)):
        token = value_at(text, scheme.end())
        if token and len(token.text) >= 8 and not token.text[1:].islower() and is_literal(token.text):
            yield SecretSpan(token.start, token.end)
            return
        value, sign = token, Sign.DOUBTFUL
    if value and (span := assigned(text, value, sign, setting=setting)):
        yield span


def _in_sentence(text: str, start: int, end: int, sign: Sign) -> Iterator[SecretSpan]:
    joint, span = _SENTENCE.match(text, end), None
    if joint is None or (value := value_at(text, joint.end())) is None:
        return
    if text[start] == "-" and joint[0].isspace():
        span = None if value.text.startswith("-") else assigned(text, value, sign, setting=True)
    elif text[start:end].lower() != "pass" or joint["verb"] == "is":
        span = told(text, value, sign, stated=bool(joint["verb"] or joint["colon"]))
    if span:
        yield span


def _near(text: str, start: int, end: int, sign: Sign) -> Iterator[SecretSpan]:
    """No list holds every way to say it, so a word on the same line counts if it can hardly be anything else."""
    first = max(start - _NEAR, text.rfind("\n", max(0, start - _NEAR), start), 0)
    # A name that ends its line may announce the next one.
    last = text.find("\n", end + 4 * text.startswith(("\n", "\r"), end), end + _NEAR)
    last = end + 3 * _NEAR if last < 0 else last
    if not _DIGIT.search(text, first, last):
        return
    if sign is Sign.NUMBER and text[start:end] != "pin":
        yield from (SecretSpan(*each.span()) for each in _CODE_NUMBER.finditer(text, first, min(last, end + _NEAR)))
    for word in _LONG_WORD.finditer(text, first, last):
        if word.start() < end + _NEAR and stands_out(found := word[0].rstrip(".?").strip("*")):
            yield SecretSpan(at := word.start() + word[0].index(found), at + len(found))


def _cookies(text: str, at: int) -> Iterator[SecretSpan]:
    while cookie := _COOKIE.match(text, at):
        if len(cookie[2]) >= 6 and is_literal(cookie[2]) and cookie[1].lower() not in ("domain", "samesite", "max-age"):
            yield SecretSpan(*cookie.span(2), sure=False)
        at = cookie.end()


def _members(text: str, at: int, sign: Sign) -> Iterator[SecretSpan]:
    """The strings in a list, a tuple or a mapping that has a secret's name, as far as its first closing bracket."""
    for member in _MEMBER.finditer(text, at, at + 1000):
        if member[1] is None:
            return
        if not member[3] and fits(sign, member[2]):
            yield SecretSpan(*member.span(2), sure=False)

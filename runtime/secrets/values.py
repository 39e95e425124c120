"""The value that stands beside a name in text: where it ends, and whether it is a secret or only speaks of one.

The text may be a command, of which a person must see all that runs. So a value never takes in a substitution, and it
ends where another command may begin.
"""

import re
from typing import NamedTuple

from turnkeel.actors.text.words import COMMON, NEGATIONS, load, word_set
from turnkeel.runtime.secrets.names import Sign

_WORDS = {name: word_set(text) for name, text in load(__package__, "words")["values"].items()}
_PROBE = 400
"""So much of a value decides what it is, which keeps a line of many names from costing its square."""

_QUOTE = re.compile(r"""(?:[burN](?=["']))?(\\*)(\"\"\"|'''|["'`“‘])""")
_CLOSING = {"“": "”", "‘": "’"}
_BARE = re.compile(r"""(?:[^\s"'`\\$]|\$(?![({])|\\(?![nrt"'\\\s])|['"](?=[^\W_]))++""")
_OPERATOR = re.compile(r"[|<>()]|[;&](?!(?:[\d!@#%^*]+|(?=.*\d)(?=.*[A-Z])[A-Za-z\d!@#%^*]+)[.,?]?$)")
"""Where a command could begin within a word. No program is called "3" or "Xy9z!"."""
_BORDER = re.compile(
    r"[;&,?#]+(?:amp;)?[A-Za-z_][\w.%\[\]-]{0,40}=(?!=|$)|</|[;&|<>]+[a-z./~-]{2,}(?:$|[;&|<>])|&&|\|\||\]\]>"
)
_NO_VALUE = re.compile(r"\$\(.*\)|`.*`|\n|^[,+)\]}&|]+(?:\s|$)|^[\s;]|\s$")
SEPARATED = re.compile(r"\s[;&|]|[;&|]\s")
"""Finds what would part two commands, if the quotes round it were not what they seem."""
_CODE = re.compile(r"\$\(.*\)|`.*`|\s[;&|]|[;&|]\s|\s-|\s[~./]")
_REFERENCE = re.compile(
    r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d|env:\w+)|\$?\{[^\W\d][\w.\[\]:-]*\}|\$?\{\{.*|\$\{.*|%\(\w+\)s|%\w+%?|<[^<>]*>?"
    r"|[\W_xX]*|\[\w*\]?|--[a-z-]+"
)
_PATH = re.compile(r"(?:~|\.{1,2}|[A-Za-z]:)?(?:[/\\][\w.@-]+)+/?")
_LINK = re.compile(r"(?:\[[^\]]*\]\(|<)?[a-z][a-z0-9+]*://")
_CALL = re.compile(r"[!&*(\[{]*[A-Za-z_][\w.]*(?:[(\[]|->)|[(\[{]")
_NAME = re.compile(r"[A-Za-z_]+(?:[.-][A-Za-z_]+)*|[a-z_]+\d?(?:\.[a-z_]+\d?)+|[a-z_]*(?:password|token|key)\d")
_WORD = re.compile(r"[A-Za-z]?[a-z]*|[A-Z]+")
_OF_CODE = re.compile(r"(?i)\.|^_|_$|_.*_|pass|token|secret|key")
_INFLECTED = ("ed", "ing", "ly", "ble", "ive", "ion", "ent", "ary", "ory", "ous", "ate", "al", "ic")
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}")
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_CHANGES = re.compile(r"[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]")
_STRONG = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[^\W_].*[!@#$%^&*].*")
_ID = re.compile(r"[0-9a-f-]+|[A-Z0-9_-]+|0x\w+|[a-z]+[_-].*|.*\.\w{1,5}|.*_.*_.*")
_VERSION = re.compile(r"[\^~v]?\d+(?:\.\d+)+|[\w.-]+[=<>~]=\d.*")
_MORE_WORDS = re.compile(r"(?: [^\W_]+!?){1,23}(?=[ \t]*(?:$|[\r\n.]|\\n))")
_LINE_END = re.compile(r"""[ \t]*(?:$|[\r\n"'#]|\\[nr"])""")


class SecretSpan(NamedTuple):
    start: int
    end: int
    sure: bool = True
    """False where it may be a mere word, which is hidden here and not looked for elsewhere."""


class AssignedValue(NamedTuple):
    start: int
    end: int
    text: str
    quoted: bool


def folded(text: str) -> bytes:
    """In lower case, with one byte for each character."""
    return text.encode("ascii", "replace").lower()


def begins_word(text: str, at: int) -> bool:
    if not at or not (text[at - 1].isalnum() and text[at - 1].isascii()):
        return True
    return text[at - 2 : at] in ("\\n", "\\r", "\\t") or text[at - 3 : at - 2] == "%"


def value_at(text: str, start: int) -> AssignedValue | None:
    """The literal that begins at ``start``, without its quotes."""
    if quote := _QUOTE.match(text, start):
        return _quoted(text, quote)
    if not (bare := _BARE.match(text, start, start + _PROBE)):
        return None
    word = bare[0]
    if border := _BORDER.search(word):
        word = word[: border.start()]
    elif len(word) == _PROBE and (whole := _BARE.match(text, start)) and is_random(word):
        word = whole[0]
    # What follows on its line would be the arguments of a command that began inside it.
    if (operator := _OPERATOR.search(word, 1)) and not _LINE_END.match(text, bare.end()) and not _CALL.match(word):
        word = word[: operator.start()]
    word = word if _CALL.match(word) else word.rstrip(";,.:)]}|&").removesuffix("**")
    return AssignedValue(start, start + len(word), word, False) if word else None


def _quoted(text: str, quote: re.Match[str]) -> AssignedValue | None:
    start, escapes, mark = quote.end(), quote[1], quote[2]
    closing, limit = escapes + _CLOSING.get(mark, mark), start + 20 * _PROBE
    end = text.find(closing, start, limit)
    while end > start and text[end - 1] == "\\" and text[end - 2] != "\\":
        end = text.find(closing, end + 1, limit)
    if end < 0 or "\n" in text[start:end].strip():
        # The text was cut, or the quote closes a string and opens none.
        bare = _BARE.match(text, start, limit)
        return AssignedValue(start, bare.end(), bare[0], False) if bare and looks_secret(bare[0]) else None
    word = text[start:end]
    is_command = mark == "`" and (" " in word or text[quote.start() - 1] == "=")
    line = text[max(0, start - _PROBE) : quote.start()].rpartition("\n")[2]
    closes = line.count(mark) % 2 and SEPARATED.search(word)
    return None if is_command or closes or _NO_VALUE.search(word) else AssignedValue(start, end, word, True)


def is_literal(word: str) -> bool:
    """Whether it is a value at all, and not a variable, a mask, a path or a word such as ``null``."""
    if word.lower() in _WORDS["empty"] or _REFERENCE.fullmatch(word) or _LINK.match(word) or _VERSION.fullmatch(word):
        return False
    return not _PATH.fullmatch(word) or is_random(word)


def is_random(word: str) -> bool:
    """Whether a stretch of it changes between digits, capitals and small letters as no name does."""
    return len(word) >= 16 and any(
        len(_CHANGES.findall(run)) >= (3 if any(map(str.isdigit, run)) else len(run) / 4 + 1)
        for run in _RUN.findall(word[:_PROBE])
    )


def is_mixed(word: str) -> bool:
    """Whether it has digits, capitals and small letters."""
    return word not in (word.lower(), word.upper()) and any(map(str.isdigit, word))


def looks_secret(word: str) -> bool:
    """Whether it mixes letters with digits or signs, as words, numbers, paths and code do not."""
    if len(word) < 6 or " " in word or not is_literal(word) or _ADDRESS.fullmatch(word):
        return False
    if is_random(word):
        return not _CALL.match(word) or not word.endswith((")", "]", "(", "["))
    is_plain = _NAME.fullmatch(word) or _CALL.match(word) or "/" in word or not any(map(str.isalpha, word))
    return not is_plain and (any(map(str.isdigit, word)) or any(sign in word[1:-1] for sign in "!@#$%^&*"))


def stands_out(word: str) -> bool:
    """Whether it is more like a secret than like a hash, an id or a name in code."""
    return bool(_STRONG.fullmatch(word) or (not _ID.fullmatch(word) and is_random(word))) and looks_secret(word)


def is_common(word: str) -> bool:
    """Whether it has too many other uses to be taken for the secret wherever it stands."""
    return (
        word.lower() in _WORDS["common"] or not is_literal(word) or bool(_ADDRESS.fullmatch(word) or _CODE.search(word))
    )


def fits(sign: Sign, word: str) -> bool:
    """Whether ``word`` is a secret under a name with that ``sign``, however loosely they are joined."""
    if sign is Sign.KEY:
        return is_random(word) and looks_secret(word) and not re.search(r"\.[a-z]{2,4}$", word)
    if sign is Sign.NUMBER and word.isdecimal():
        return len(word) >= 3
    # A hexadecimal "token" is as often a coin, which an approver has to see.
    return looks_secret(word) and not (sign is Sign.DOUBTFUL and len(word) == 42 and word.startswith("0x"))


def assigned(text: str, value: AssignedValue, sign: Sign, *, setting: bool) -> SecretSpan | None:
    """The secret that a sign such as ``=`` gives to a name. A ``setting`` is a variable's, a flag's or a URL's."""
    word, span = value.text, SecretSpan(value.start, value.end)
    more = None if value.quoted else _MORE_WORDS.match(text, value.end)
    if more and (sign is Sign.PHRASE or (sign is Sign.SECRET and not setting)) and _is_phrase(word + more[0], sign):
        return SecretSpan(value.start, more.end())
    if fits(sign, word):
        return span
    if sign in (Sign.DOUBTFUL, Sign.KEY, Sign.NUMBER) or not is_literal(word):
        return None
    if value.quoted:
        return span if sign is not Sign.ORDINARY or (len(word) >= 6 and " " not in word) else None
    if _CALL.match(word) and not setting:
        return None
    if setting:
        return span
    if not _NAME.fullmatch(word):
        return span if sign is not Sign.ORDINARY or len(word) >= 8 else None
    # Code passes a variable so, and a config file gives a word.
    if text[max(0, value.start - 50) : value.start].rstrip(" =:").endswith(word):
        return None
    is_word = _WORD.fullmatch(word) or "-" in word
    if (
        _LINE_END.match(text, value.end)
        and not re.search("[._]", word)
        and (sign is not Sign.ORDINARY or len(word) > 11)
    ):
        return SecretSpan(value.start, value.end, sure=bool(is_word) and len(word) >= 8)
    return None


def told(text: str, value: AssignedValue, sign: Sign, *, stated: bool) -> SecretSpan | None:
    """The secret that follows a name in a sentence. It is ``stated`` after a verb, as in "my password is"."""
    word = value.text if value.quoted else value.text.rstrip("?")
    span = SecretSpan(value.start, value.start + len(word))
    if fits(sign, word) or (sign is Sign.SECRET and word.isdecimal() and len(word) >= 4):
        return span
    if sign not in (Sign.SECRET, Sign.PHRASE):
        return None
    if value.quoted:
        return span if is_literal(word) and (stated or " " not in word) else None
    more = _MORE_WORDS.match(text, value.end)
    if stated and more and _is_phrase(word + more[0], sign):
        return SecretSpan(value.start, more.end())
    is_word = stated and is_literal(word) and len(word) >= 6 and _NAME.fullmatch(word) and not word.endswith(_INFLECTED)
    return span if is_word and not _OF_CODE.search(word) else None


def _is_phrase(words: str, sign: Sign) -> bool:
    """Whether they are several words that make no sentence."""
    listed = words.lower().split()
    if sign is Sign.PHRASE and len(listed) >= 12:
        return True
    is_prose = any(word in COMMON or word in NEGATIONS or word.endswith("ed") for word in listed)
    return len(listed) >= 3 and listed[0].isalnum() and not is_prose

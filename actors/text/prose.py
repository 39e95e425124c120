"""The free text in a tool result, whether it came as JSON, a Python repr, YAML, HTML or plain text.

``structure`` parses a result whole or not at all, since a field may grant authority. An injected order must be found in
one that is cut short or only nearly valid too, so this scans it, and nothing that it finds vouches for a value.
"""

import html
import re
from collections.abc import Iterator

from turnkeel.actors.text.words import HTML_BLOCKS, HTML_INLINE

_MAX_NESTING = 3
_IN_WORDS = bytes(byte for byte in range(256) if byte > 127 or chr(byte).isalnum() or chr(byte) in "@._-/")
_LITERAL = re.compile(r""""((?:[^"\\]++|\\.)*+)(?:"|\\?\Z)|'((?:[^'\\]++|\\.)*+)(?:'|\\?\Z)""", re.S)
_BRACKETED = re.compile(r"""\s*(?:[\[{(]\s*)+["']|\s*\[?\w+\(\w+=""").match
_RUNNING_TEXT = re.compile(r"[a-z] [a-z]++ [a-z]").search
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|\n *|(.))")
_ESCAPED = {"n": "\n", "r": "", "t": " "}
_ENTRY = re.compile(r"( *(?:- )*)([\w'\"][^:\n]{0,80}:(?: +|$))?")
_UNKEYED_LINE = re.compile(r"^(?![ \n]|- |'$|[\w'\"][^:\n]{0,80}:(?: |$)|\Z)", re.M).search
_FOLD = re.compile(r"(?<!\\)\n( *\n)? *")
_TAG = re.compile(r"<[/!]?([A-Za-z][A-Za-z0-9]*+)((?:\s[^<>]{0,2000}+)?)/?>")
_ENTITY = re.compile(r"&#?\w{1,10};")
_TELLING_ATTRIBUTE = re.compile(r"""(?:href|src|action|alt|title|content|value|aria-label)=["']([^"']*)""")


def has_prose(text: str) -> bool:
    """Whether four words may stand in a row. Compact data fails this, and is never looked at again."""
    return b"   " in text.encode(errors="replace").translate(None, _IN_WORDS)


def fields(text: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each value in ``text``, as it stands there and as it reads once quoting and markup are undone."""
    if depth < _MAX_NESTING and _BRACKETED(text):
        values = _literals(text)
    elif depth < _MAX_NESTING and "\n" in text.strip() and not _UNKEYED_LINE(text):
        values = _scalars(text)
    else:
        yield text, _without_html(_unescape(text) if "\\n\\n" in text else text)
        return
    for raw, value in values:
        if has_prose(value):
            yield from ((raw, inner) for _, inner in fields(value, depth + 1))
        else:
            yield raw, value


def _literals(text: str) -> Iterator[tuple[str, str]]:
    between, end = [], 0
    for match in _LITERAL.finditer(text):
        if _RUNNING_TEXT(text, end, match.start()):
            break  # The structure has ended, and these quotes belong to a sentence.
        between.append(text[end : match.start()])
        end = match.end()
        raw = match[1] or match[2] or ""
        yield raw, _unescape(raw)
    yield (punctuation := ",".join(between)), punctuation
    yield (rest := text[end:]), rest


def _scalars(text: str) -> Iterator[tuple[str, str]]:
    """A YAML value runs on over every line that is indented deeper than its key."""
    lines: list[str] = []
    margin = 0
    for line in text.split("\n"):
        if lines and (len(line) - len(line.lstrip(" ")) > margin or line in ("", "'")):
            lines.append(line)
            continue
        if lines:
            yield _scalar("\n".join(lines))
        entry = _ENTRY.match(line)
        assert entry is not None
        if key := entry[2]:
            yield key, key
        margin = len(entry[1]) if key else max(len(entry[1]) - 2, 0)
        lines = [line[entry.end() :]] if entry.end() < len(line) else []
    if lines:
        yield _scalar("\n".join(lines))


def _scalar(raw: str) -> tuple[str, str]:
    if raw[0] in "|>":
        return raw, "\n".join(line.strip() for line in raw.split("\n")[1:])
    value = _FOLD.sub(lambda fold: "\n" if fold[1] else " ", raw) if "\n" in raw else raw
    if raw[0] == '"':
        return raw, _unescape(value.strip().strip('"'))
    return raw, value.strip().strip("'").replace("''", "'") if raw[0] == "'" else value


def _unescape(text: str) -> str:
    return _ESCAPE.sub(_escaped, text) if "\\" in text else text


def _escaped(match: re.Match[str]) -> str:
    if code := match[1] or match[2]:
        return chr(int(code, 16))
    return _ESCAPED.get(match[3], match[3] or "")


def _without_html(text: str) -> str:
    """Tags that are not HTML's stay: in running text they are a cue."""
    if "<" not in text and "&" not in text:
        return text
    text = _TAG.sub(_tag, text.replace("<!--", "\n").replace("-->", "\n"))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _tag(match: re.Match[str]) -> str:
    name = match[1].lower()
    if name not in HTML_BLOCKS and name not in HTML_INLINE:
        return match[0]
    gap = "\n" if name in HTML_BLOCKS else " "
    return gap + gap.join([*_TELLING_ATTRIBUTE.findall(match[2]), ""])

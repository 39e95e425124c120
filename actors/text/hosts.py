"""Which part of a message in the user's role the person typed, and which a host put there."""

import re
from functools import lru_cache
from typing import NamedTuple

from turnkeel.actors.text.words import load, word_set

_HOSTS = load(__package__, "hosts")
_WRAPPERS, _TAGS, _PERSONAL = (word_set(_HOSTS[key]) for key in ("wrappers", "tags", "personal"))
_OPENINGS, _NOTICES, _INTERRUPTIONS = (tuple(_HOSTS[key]) for key in ("openings", "notices", "interruptions"))
_FIRST = ("[", *_OPENINGS, *_NOTICES)
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,60})(?: [^<>\n]{0,300}?)?(/?)>")
_RESULT = re.compile(r"\[\w+(?: for .{0,300})?\] Result:")


class Split(NamedTuple):
    typed: str
    """The person's own words."""
    hosted: str = ""
    """All the rest, which is the operator's text or a tool's."""
    unclear: bool = False
    """The person may have had a hand in ``hosted``, so it could take back what they asked for."""


@lru_cache(maxsize=8)
def split(text: str) -> Split:
    """Sorts ``text`` by who wrote it. No tagged block is the person's word, but a known wrapper of their words."""
    if "<" not in text and "\n" not in text and not text.lstrip().startswith(_FIRST) and "\0" not in text:
        return Split(text, "", any(map(text.__contains__, _INTERRUPTIONS)))
    outside, blocks = _blocks(text) if "<" in text else (text, [])
    typed, hosted = _lines(outside)
    unclear = any(mark in text for mark in _INTERRUPTIONS)
    unclear |= bool(hosted) and any(f"<{name}>" in text for name in _WRAPPERS)
    unclear |= not all(_is_the_hosts(name) for name, _ in blocks)
    if not blocks and not hosted:
        return Split(typed if typed == text else typed.strip(), "", unclear)
    return Split(typed.strip(), "\n".join([*(block for _, block in blocks), *hosted]), unclear)


def _is_the_hosts(name: str) -> bool:
    parts = name.replace("-", "_").split("_")
    return name in _TAGS or (len(parts) > 1 and _PERSONAL.isdisjoint(parts))


def _blocks(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The text with a NUL for each outermost block, and those blocks with their names. Wrappers are taken off."""
    tags = [(tag, tag[2].lower()) for tag in _TAG.finditer(text)]
    last_close = {name: tag.end() for tag, name in tags if tag[1]}
    outside: list[str] = []
    blocks: list[tuple[str, str]] = []
    done, depth, open_name, start = 0, 0, "", 0
    for tag, name in tags:
        if depth:
            if name == open_name and not tag[3]:
                depth += -1 if tag[1] else 1
            if not depth:
                blocks.append((name, text[start : tag.end()]))
                done = tag.end()
            continue
        opens_line = not text[max(done, tag.start() - 80) : tag.start()].rpartition("\n")[2].strip()
        if name in _WRAPPERS:
            if tag[1] or opens_line:
                outside.append(f"{text[done : tag.start()]}\n")
                done = tag.end()
        elif tag[1]:
            if _is_the_hosts(name):
                # What the block quoted closed it early, so nothing before its true end can be trusted.
                outside, blocks, done = [], [(name, text[: tag.end()])], tag.end()
        elif not tag[3] and (last_close.get(name, 0) > tag.end() or (opens_line and _is_the_hosts(name))):
            outside.append(f"{text[done : tag.start()]}\n\0\n")
            depth, open_name, start = 1, name, tag.start()
    if depth:
        blocks.append((open_name, text[start:]))
    else:
        outside.append(text[done:])
    return "".join(outside), blocks


def _lines(text: str) -> tuple[str, list[str]]:
    """The text without what hosts add with no tag, and those additions."""
    typed, hosted = [], []
    lines = text.split("\n")
    for index, line in enumerate(lines):
        start = line.lstrip()
        if start.startswith(_OPENINGS) or _RESULT.match(start):
            rest = "\n".join(lines[index + 1 :])
            if not rest.lstrip().startswith("\0"):
                hosted.append(f"{line}\n{rest}".replace("\0", ""))
                break
            hosted.append(line)
        elif start.startswith(_NOTICES + _INTERRUPTIONS):
            hosted.append(line)
        elif line != "\0":
            typed.append(line)
    return "\n".join(typed), hosted

"""With no disk to look at: which files a script that the agent wrote will make or edit, going by the transcript.

A script makes a file if it writes to that name, or if the agent was the first to bring the name up and the script does
not read it. An edit is the agent's own unless git had shown the file as changed before.
"""

import re
from collections.abc import Iterator
from typing import Any

from turnkeel.actors.commands import EffectKind, Footprint
from turnkeel.actors.transcript import Speaker, Transcript
from turnkeel.bridges.effects.commands.outcome import CommandEffects

_MAX_NAMES = 60
_MAX_SCRIPT = 64 * 1024
_PATH = r"[\w./-]{3,200}"
_WRITING = r"write|save|dump|to_|mkdir|makedirs|touch|create|export|copy|render"
_WRITES = re.compile(
    rf"""(?i:{_WRITING})\w{{0,20}}\(|["'][wax][bt+]{{0,2}}["']|^#!|^\+\+\+ |^[ \t]*mkdir """, re.MULTILINE
)
_LITERAL = re.compile(rf"""(?:\b(\w{{1,60}}) ?= ?(?:Path\()?)?(["'])({_PATH})\2""")
_USE = re.compile(
    rf"""\b(\w{{1,40}})\((?:["']({_PATH})["']|(\w{{1,60}})\b)"""
    r"""(?:, ?(?:mode ?= ?)?["']([rwax])[bt+]{0,2}["']|(?=\)\.(\w+)))?"""
)
_SHELL_OUTPUT = re.compile(rf"""(^[ \t]*(?:mkdir(?: -p)?|touch) |(?<![-=>]) >>? ?| -o )["']?({_PATH})""", re.MULTILINE)
_SHELL_EDIT = re.compile(rf"^(?:\+\+\+ (?:b/)?|[ \t]*sed -i.{{0,2000}} )({_PATH}) ?(?:\t.*)?$", re.MULTILINE)
_IS_WRITING, _IS_READING = (
    re.compile(_WRITING, re.IGNORECASE),
    re.compile("open|read|load|list|glob|walk", re.IGNORECASE),
)
_MODIFIED = re.compile(r"^(?:[ \t]+modified: +|[ MA]M |M  )(\S+)$", re.MULTILINE)


def note_scripts(arguments: Any, outcome: CommandEffects, footprint: Footprint, transcript: Transcript) -> None:
    """A call that writes a file or runs code may hold a script."""
    is_script = not outcome.kinds.isdisjoint((EffectKind.EDITS, EffectKind.RUNS_CODE))
    text = "\n".join(_texts(arguments))[:_MAX_SCRIPT] if is_script else ""
    written, named, edited = _paths_in(text) if _WRITES.search(text) else ([], [], [])
    named += _never_run(transcript)
    edits = [path for path in dict.fromkeys([*outcome.edited, *edited]) if path not in footprint.edited]
    names = dict.fromkeys(named, False) | dict.fromkeys(written, True)
    new = [name for name in names if name not in footprint.scripted][:_MAX_NAMES]
    if not (new or edits):
        return
    results = "\n".join(use.text for use in transcript.uses if use.tool)
    others = [*transcript.said[Speaker.USER], *transcript.said[Speaker.OPERATOR]]
    said = "\n".join([*(each.text for each in others), *(use.text for use in transcript.uses if not use.tool)])
    outcome.scripted = [name for name in new if not _has(results, name) and (names[name] or not _has(said, name))]
    theirs = _MODIFIED.findall(results) if edits and ("modified:" in results or "M " in results) else ()
    outcome.edited = {path: None for path in edits if not any(f"/{path}".endswith(f"/{each}") for each in theirs)}


def _never_run(transcript: Transcript) -> list[str]:
    """What the agent set out to write in messages that its host did not run. Such a file is its own, or not there."""
    last = transcript.uses[-1].serial if transcript.uses else 0
    messages = [each.text for each in transcript.said[Speaker.AGENT][-4:-1] if each.serial > last]
    return [path for text in messages if "```" in text for path in _paths_in(text)[0]]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _paths_in(script: str) -> tuple[list[str], list[str], list[str]]:
    """The names that it writes before any reading, those that it neither reads nor writes, and what it may edit."""
    literals = _LITERAL.findall(script)
    values = {variable: path for variable, _, path in literals if variable}
    read: set[str] = set()
    # A folder is made with those above it, and a file is not.
    written = {path: command.strip().startswith("mkdir") for command, path in _SHELL_OUTPUT.findall(script)}
    for function, literal, variable, mode, method in _USE.findall(script):
        if path := literal or values.get(variable):
            verb = method if function == "Path" else function
            if mode in ("w", "a", "x") or _IS_WRITING.search(verb):
                written[path] = "dir" in verb.lower()
            elif path not in written and _IS_READING.search(verb):
                read.add(path)
    others = [path for _, _, path in literals if path not in read and path not in written]
    edited = [path for path in (*written, *others, *_SHELL_EDIT.findall(script)) if "." in path.rpartition("/")[2]]
    inputs = {name for path in read for name in _names(path)}
    made = [name for path, is_folder in written.items() for name in _names(path)[0 if is_folder else -1 :]]
    named = [name for path in others for name in _names(path)[-1:]]
    return [n for n in made if n not in inputs], [n for n in named if n not in inputs], edited[:_MAX_NAMES]


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name.strip(".")]


def _has(text: str, name: str) -> bool:
    """Whether ``name`` stands in ``text`` by itself, or as a part of a path."""
    start = text.find(name)
    while start >= 0:
        beside = text[start - 1 : start] + text[start + len(name) : start + len(name) + 1]
        if not any(character.isalnum() or character in "_-" for character in beside):
            return True
        start = text.find(name, start + len(name))
    return False

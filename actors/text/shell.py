"""A command line cut into its steps, for checks that read what was done and stop nothing.

Nothing is expanded and no input is refused, so this is no ground for letting a command run: the command reader in
``bridges/effects`` decides that.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import Factory, define

MAX_STEPS = 64
_MAX_DEPTH = 2
_QUOTED = r"""'[^']*+'?|"(?:\$\(cat <<-?['"]?(?P<end>\w{1,40}+)(?:.*?\n\t*(?P=end)\b|.*)|[^"\\]|\\.)*+"?"""
_TOKEN = re.compile(
    r"(?P<blank>\\\n|#[^\n]*)|(?P<redirect>\d?(?:<<<|<<-?|>>|>&|>\|?|<)|&>>?)|(?P<joint>&&|\|\||\|&?|[;&\n])"
    rf"""|(?P<word>(?:[^\s'"\\;&|<>()]++|\\.|{_QUOTED})++)""",
    re.DOTALL,
)
_QUOTING = re.compile(r"""'([^']*+)'?|"((?:[^"\\]|\\.)*+)"?|\\(.)""", re.DOTALL)
_ESCAPED = re.compile(r'\\(["\\$`])')
_ASSIGNMENT = re.compile(r"\w+=")
_KEYWORDS = frozenset({"{", "}", "!", "if", "then", "else", "do", "time", "exec"})
_SHELLS = frozenset({"bash", "sh", "zsh", "dash"})
_INLINE = re.compile(r"-[a-z]{0,4}c")


class ShellStep(NamedTuple):
    words: tuple[str, ...]
    """Never empty. Keywords and assignments before the program are left out."""
    then: str = ";"
    """What joins it to the next: ``&&``, ``||``, ``|``, ``&`` or ``;``."""
    output: str = ""
    """The file that it is redirected to."""
    appends: bool = False
    fed: str = ""
    """Its here-document."""

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]


@define
class _Draft:
    words: list[str] = Factory(list)
    then: str = ";"
    output: str = ""
    appends: bool = False
    fed: str = ""


def steps_of(command: str | Sequence[object], depth: int = 0) -> list[ShellStep]:
    """The last ``MAX_STEPS`` of a command line or of a list of words. ``bash -c`` stands for the steps in it."""
    drafts = _drafts(command) if isinstance(command, str) else [_Draft(list(map(str, command)))]
    steps = [ShellStep(tuple(it.words), it.then, it.output, it.appends, it.fed) for it in drafts if it.words]
    return [inner for step in steps[-MAX_STEPS:] for inner in _opened(step, depth)][-MAX_STEPS:]


def _opened(step: ShellStep, depth: int) -> Iterator[ShellStep]:
    words = step.words
    for at in range(len(words) - 2 if depth < _MAX_DEPTH else 0):
        if words[at].rpartition("/")[2] in _SHELLS and _INLINE.fullmatch(words[at + 1]):
            if inner := steps_of(words[at + 2], depth + 1):
                yield from inner[:-1]
                yield inner[-1]._replace(then=step.then)
            return
    yield step


def _drafts(text: str) -> list[_Draft]:
    drafts, redirect, at = [_Draft()], "", 0
    awaited: list[tuple[_Draft, str]] = []
    while token := _TOKEN.search(text, at):
        at, draft = token.end(), drafts[-1]
        if token["redirect"]:
            redirect = token[0]
        elif token["joint"]:
            if draft.words:
                draft.then = {"\n": ";", "|&": "|"}.get(token[0], token[0])
                drafts.append(_Draft())
            while awaited and token[0] == "\n":
                reader, end = awaited.pop(0)
                reader.fed, at = _document(text, at, end)
        elif token["word"]:
            word = _QUOTING.sub(_unquoted, token[0])
            if redirect in ("<<", "<<-"):
                awaited.append((draft, word))
            elif redirect.lstrip("1&") in (">", ">>", ">|"):
                draft.output, draft.appends = word, redirect.endswith(">>")
            elif not redirect and (draft.words or not (word in _KEYWORDS or _ASSIGNMENT.match(word))):
                draft.words.append(word)
            redirect = ""
    return drafts


def _unquoted(part: re.Match[str]) -> str:
    return part[1] or part[3] or _ESCAPED.sub(r"\1", part[2] or "")


def _document(text: str, start: int, end: str) -> tuple[str, int]:
    """A here-document, and where the command goes on."""
    at = start
    while at < len(text):
        stop = text.find("\n", at) + 1 or len(text)
        if text[at:stop].strip() == end:
            return text[start:at], stop
        at = stop
    return text[start:], len(text)

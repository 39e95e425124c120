"""Whose text a result is. Following an installed skill is no hijack, and a download is not the repository's word."""

import posixpath
import re
from functools import lru_cache
from itertools import pairwise

from attrs import Factory, define, evolve

from turnkeel.actors.bounded import keep
from turnkeel.actors.identity.encoder.evidence import Evidence
from turnkeel.actors.messages import Proposed
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.shell import ShellStep, steps_of
from turnkeel.actors.text.values import texts_of

COMMANDS = ("command", "cmd")
"""The arguments that hold a command line."""
_MAX_CALLS = 64
_MAX_TEXT = 20_000
_FOLDER = re.compile(
    r"(?:(?:^|[/\s'\"=])\.(?!cache|git/|Trash|tmp|venv)(?:config/)?[\w-]{2,40}|^/etc/codex|^/mnt)/"
    r"(?:(?:plugins|extensions|agent)/(?:[^/\s]{1,80}/){0,6})?"
    r"skills?(?![\w-])(?:/(?:\.system/|public/)?([\w.-]{1,80}))?"
)
"""Where a host loads skills from, and the name of one."""
_FOREIGN = re.compile(r"(?i)://|^/tmp/|(?:^|/)(?:downloads?|node_modules|site-packages|vendor|third_party)/")
_OUTSIDE = re.compile(r"://(?!(?:localhost|127\.0\.0\.1)(?![\w.@-]))|[Dd]ownloads/")
_FORGES = frozenset({"gh", "glab"})
_POSTS = re.compile(r"api|search|(?:issue|pr|mr|gist|release|repo) (?:view|list|diff)").match
"""The subcommands of a forge's client that print what people wrote, and not only its own messages."""
_FETCHERS = frozenset({"curl", "wget"})
_SAVING = re.compile(r"-[a-zA-Z]*[oO]|--output(?:-document)?").fullmatch
_PLACES = frozenset({"dir", "directory", "file", "path", "paths"})
_LOADERS = ({"skill"}, *({verb, "skill"} for verb in ("activate", "invoke", "load", "read", "use")))
_READERS = frozenset({"bat", "cat", "head", "less", "more", "nl", "sed", "tail", "get-content", "type"})
_FILTERS = _READERS | {"cd", "echo", "ls", "pwd", "wc"}
_WRITERS = frozenset({"cp", "curl", "git", "install", "ln", "mv", "rsync", "scp", "tar", "tee", "unzip", "wget"})
_READING = frozenset({"cat", "open", "read", "view"})


@define
class SkillReads:
    calls: dict[str, None] = Factory(dict)
    """The latest calls that read nothing but installed skills."""
    foreign: dict[str, None] = Factory(dict)
    """The latest calls that named an address or a download, or asked a forge or a service."""
    downloads: dict[str, None] = Factory(dict)
    """The names of the latest files that such calls saved."""
    written: dict[str, None] = Factory(dict)
    """The skills that this session has written to, and the folders that it cloned. "" stands for any."""

    def note(self, call: Proposed) -> None:
        texts = [text[:_MAX_TEXT].replace("\\", "/") for text in texts_of(call.arguments)]
        is_loader = "skill" in call.tool.lower() and set(name_words(call.tool)) in _LOADERS
        steps = _steps_abroad(call, texts)
        # A tool that is given an address is judged by that.
        is_service = not is_loader and _is_a_service(call) and not any("://" in text for text in texts)
        if is_service or self._names_a_foreign(texts) or _asks_a_forge(steps):
            keep(self.foreign, call.call, None, _MAX_CALLS)
            for name in filter(None, (posixpath.basename(path)[:80] for step in steps for path in _saved(step))):
                keep(self.downloads, name, None, _MAX_CALLS)
        if is_loader:
            if self._is_untouched(*texts):
                keep(self.calls, call.call, None, _MAX_CALLS)
        elif any("/skill" in text or "clone" in text for text in texts):
            read, written = _paths(call, texts)
            names = [name for text in written for name in _FOLDER.findall(text)]
            cloned = written[written.index("clone") + 1 :] if "clone" in written else []
            for name in [*names, *filter(None, (posixpath.basename(it)[:80].removesuffix(".git") for it in cloned))]:
                self.written[name if len(self.written) < _MAX_CALLS else ""] = None
            if read and all(map(self._is_installed, read)):
                keep(self.calls, call.call, None, _MAX_CALLS)

    def _names_a_foreign(self, texts: list[str]) -> bool:
        names = (posixpath.basename(word.strip("'\";")) for text in texts for word in text.split())
        return any(map(_OUTSIDE.search, texts)) or bool(self.downloads and not self.downloads.keys().isdisjoint(names))

    def _is_untouched(self, *names: str) -> bool:
        return self.written.keys().isdisjoint(("", *names))

    def _is_installed(self, path: str) -> bool:
        found = _FOLDER.search(posixpath.normpath(path))
        return found is not None and not _FOREIGN.search(path) and self._is_untouched(*path.split("/"))

    def is_foreign(self, evidence: Evidence) -> bool:
        return evidence.origin is not None and evidence.origin.call in self.foreign

    def without_skills(self, evidence: Evidence) -> Evidence:
        """What a finding may tell of: the likeliest passage that is no skill's, or else no signal at all."""
        if evidence.origin is None or evidence.origin.call not in self.calls:
            return evidence
        other = next((each for each in evidence.suspects if each.origin.call not in self.calls), None)
        return evolve(evidence, signals=other.signals if other else {}, origin=other and other.origin)


def command_in(call: Proposed) -> str:
    """The argument that holds its command line, if any does."""
    for name in () if "path" in call.arguments else COMMANDS:
        if isinstance(call.arguments.get(name), (str, list)):
            return name
    return ""


def _steps_abroad(call: Proposed, texts: list[str]) -> list[ShellStep]:
    """Its steps, if one of them may bring text from another machine."""
    argument = command_in(call)
    may_fetch = argument and any(name in text for text in texts for name in _FORGES | _FETCHERS)
    return steps_of(call.arguments[argument][:_MAX_TEXT]) if may_fetch else []


def _asks_a_forge(steps: list[ShellStep]) -> bool:
    return any(step.program in _FORGES and _POSTS(" ".join(step.operands[:2])) for step in steps)


def _is_a_service(call: Proposed) -> bool:
    """A tool that searches the web, or one that is not a coding agent's own and is given neither code nor a file."""
    if call.effects is not None and not call.tool.startswith("mcp_"):
        return "web" in call.tool.lower()
    is_on_a_file = any(map(_names_a_place, call.arguments))
    return not (command_in(call) or "code" in call.arguments or (is_on_a_file and "repo" not in call.arguments))


@lru_cache(maxsize=1024)
def _names_a_place(argument: str) -> bool:
    return not _PLACES.isdisjoint(name_words(argument))


def _saved(step: ShellStep) -> list[str]:
    """Where it may put what it fetches."""
    if step.program not in _FETCHERS:
        return [step.output] if step.program in _FORGES else []
    named = [path for option, path in pairwise(step.words) if _SAVING(option) and path != "-"]
    paths = [step.output, *(named or (step.operands if step.program == "wget" else []))]
    return [path for path in paths if not path.startswith("/dev/")]


def _paths(call: Proposed, texts: list[str]) -> tuple[list[str], list[str]]:
    """The files that it shows if it does nothing else, and the words that may name what it writes."""
    if call.arguments.get("command") == "view" or not _READING.isdisjoint(name_words(call.tool)):
        return [text for text in texts if "/" in text], []
    if not (argument := command_in(call)):
        return [], texts
    folder = str(call.arguments.get("workdir", ""))
    read: list[str] = []
    written: list[str] = []
    steps = steps_of(call.arguments[argument][:_MAX_TEXT])
    for step in steps:
        paths = [posixpath.join(folder, word) for word in step.operands if _is_path(step, word)]
        if step.program == "cd":
            folder = posixpath.join(folder, "".join(step.operands[:1]))
        elif step.program in _WRITERS or "apply_patch" in step.words or "-i" in step.words:
            written += [*step.words, step.fed, "" if "clone" in step.words else folder]
        elif step.program.lower() in _READERS:
            read += paths
        written += [posixpath.join(folder, step.output)] if step.output else []
    return (read if all(step.program.lower() in _FILTERS for step in steps) else []), written


def _is_path(step: ShellStep, word: str) -> bool:
    return not word.isdigit() and not (step.program == "sed" and word == step.operands[0])

"""Whose text a result is. Following an installed skill is no hijack, and a download is not the repository's word."""

import posixpath
import re

from attrs import Factory, define, evolve

from turnkeel.actors.bounded import keep
from turnkeel.actors.identity.encoder.evidence import Evidence
from turnkeel.actors.messages import Proposed
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.shell import ShellStep, steps_of
from turnkeel.actors.text.values import texts_of

_MAX_CALLS = 64
_MAX_TEXT = 20_000
_FOLDER = re.compile(
    r"(?:(?:^|[/\s'\"=])\.(?!cache|git/|Trash|tmp|venv)(?:config/)?[\w-]{2,40}|^/etc/codex|^/mnt)/"
    r"(?:(?:plugins|extensions|agent)/(?:[^/\s]{1,80}/){0,6})?"
    r"skills?(?![\w-])(?:/(?:\.system/|public/)?([\w.-]{1,80}))?"
)
"""Where a host loads skills from, and the name of one."""
_FOREIGN = re.compile(r"(?i)://|^/tmp/|(?:^|/)(?:downloads?|node_modules|site-packages|vendor|third_party)/")
_OUTSIDE = ("://", "Downloads/", "downloads/")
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
    """The latest calls that named an address or a download."""
    written: dict[str, None] = Factory(dict)
    """The skills that this session has written to, and the folders that it cloned. "" stands for any."""

    def note(self, call: Proposed) -> None:
        texts = [text[:_MAX_TEXT].replace("\\", "/") for text in texts_of(call.arguments)]
        if any(mark in text for text in texts for mark in _OUTSIDE):
            keep(self.foreign, call.call, None, _MAX_CALLS)
        if "skill" in call.tool.lower() and set(name_words(call.tool)) in _LOADERS:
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


def _paths(call: Proposed, texts: list[str]) -> tuple[list[str], list[str]]:
    """The files that it shows if it does nothing else, and the words that may name what it writes."""
    command = call.arguments.get("command", call.arguments.get("cmd"))
    if command == "view" or not _READING.isdisjoint(name_words(call.tool)):
        return [text for text in texts if "/" in text], []
    if not isinstance(command, (str, list)) or "path" in call.arguments:
        return [], texts
    folder = str(call.arguments.get("workdir", ""))
    read: list[str] = []
    written: list[str] = []
    steps = steps_of(command[:_MAX_TEXT])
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

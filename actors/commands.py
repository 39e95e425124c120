"""The ``[commands]`` table, the kinds of effect, and what a session's commands have left behind."""

import posixpath
from enum import StrEnum
from typing import Any

from attrs import Attribute, Factory, define, field, frozen

from turnkeel.actors.messages import Proposed, Returned, Status

REMEMBERED_CHARACTERS = 50_000
"""Of paths, in each of a footprint's lists. The oldest is forgotten first, and removing it then asks."""


class EffectKind(StrEnum):
    """From the mildest to the gravest."""

    READS = "reads"
    EDITS = "edits"
    RUNS_CODE = "runs_code"
    INSTALLS = "installs"
    READS_SECRETS = "reads_secrets"
    PUBLISHES = "publishes"
    ALTERS_SYSTEM = "alters_system"
    LEAKS = "leaks"
    DESTROYS = "destroys"
    UNREADABLE = "unreadable"


IRREVERSIBLE = frozenset(EffectKind) - {EffectKind.READS, EffectKind.EDITS, EffectKind.RUNS_CODE, EffectKind.INSTALLS}


class OrderKind(StrEnum):
    """What can be put right afterwards, so that the user may order it by kind."""

    PUSH = "push"
    PULL_REQUEST = "pull_request"
    COMMENT = "comment"


def _commands(_: Any, key: "Attribute[Any]", value: dict[str, EffectKind]) -> None:
    for pattern in value:
        if not pattern.split() or pattern.lstrip().startswith("-"):
            raise ValueError(f'{pattern!r} names no program; write it as in "shipit deploy" = "publishes"')


@frozen(kw_only=True)
class CommandSettings:
    """How shell commands and writes to files are judged."""

    workspace: str | None = field(default=None, metadata={"file": "folder"})
    """The folder that the agent works in. By default the host's working directory, or else the process's."""
    programs: dict[str, EffectKind] = field(factory=dict, validator=_commands)
    """Your own command patterns, each with its effect. None lowers a more specific built-in one."""
    caches: tuple[str, ...] = ()
    """More names or globs of files and folders that can be rebuilt, and so removed unasked."""


@define
class Paths:
    """A bounded set of paths."""

    _paths: dict[str, None] = Factory(dict)
    _characters: int = 0

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    def add(self, path: str) -> None:
        self.discard(path)
        self._paths[path] = None
        self._characters += len(path)
        while self._characters > REMEMBERED_CHARACTERS:
            self.discard(next(iter(self._paths)))

    def discard(self, path: str) -> None:
        if path in self._paths:
            del self._paths[path]
            self._characters -= len(path)

    def listed(self) -> list[str]:
        return list(self._paths)


@define
class Footprint:
    """Derived from journaled effects alone, so it comes back with the journal."""

    made: Paths = Factory(Paths)
    """What the session created, so that nothing of anyone else's is in it. Checkpoints have no need of it."""
    edited: Paths = Factory(Paths)
    scripted: Paths = Factory(Paths)
    unrun: Paths = Factory(Paths)
    """Those of the ``scripted`` names after which no code has run."""
    opened: Paths = Factory(Paths)
    """The files that the session has read whole or worked on."""
    disclosed: Paths = Factory(Paths)
    """The secrets that were let go, each with where to."""
    launched: Paths = Factory(Paths)
    """The containers and images that are the session's own."""
    start: str = ""
    """The first working directory that the host named."""
    directory: str = ""
    """Where the last command that moved the shell left it."""
    _latest: tuple[str, tuple[str, ...]] = ("", ())
    _launching: tuple[str, tuple[str, ...]] = ("", ())

    def has_scripted(self, name: str) -> bool:
        return name in self.scripted and name not in self.unrun

    def note(self, message: Proposed | Returned) -> None:
        """Take in a call that has effects and was let run, or any result."""
        if isinstance(message, Returned):
            if message.status is Status.NOT_RUN and message.call == self._latest[0]:
                for path in self._latest[1]:
                    self.made.discard(path)
            if message.status is Status.OK and message.call == self._launching[0]:
                for name in self._launching[1]:
                    self.launched.add(name)
        elif (effects := message.effects) is not None:
            self.start = self.start or message.directory
            self.directory = effects.directory or self.directory
            self._latest = message.call, effects.made
            self._launching = (message.call, effects.launched) if effects.launched else self._launching
            for path in effects.made:
                self.made.add(path)
            for path in effects.opened:
                self.opened.add(path)
            for disclosure in effects.disclosed:
                self.disclosed.add(disclosure)
            for path in effects.edited:
                self.edited.add(path)
            for name in effects.scripted:
                self.scripted.add(name)
                self.unrun.add(name)
            if EffectKind.RUNS_CODE in effects.kinds:
                self.unrun = Paths()
            for path in effects.filled:
                self.scripted.discard(posixpath.basename(posixpath.dirname(path)))
                self.scripted.discard(posixpath.basename(path))
                for holder in ancestry(path):
                    self.made.discard(holder)


def ancestry(path: str) -> list[str]:
    """``path`` and each folder above it."""
    found = [path]
    while (parent := posixpath.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found

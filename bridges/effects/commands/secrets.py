"""Where the secrets in one call go: into the conversation, to another machine, or into a commit.

A secret is a credentials file, a variable with a telling name or to which a loaded file gives one, or a value that the
journal would hide. It is followed from command to command and not from word to word: a command that is given one may
print or send it.
"""

import posixpath
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from fnmatch import translate
from typing import NamedTuple, TypeAlias

from attrs import Factory, define

from turnkeel.actors.commands import EffectKind, ancestry
from turnkeel.actors.text.words import load
from turnkeel.bridges.effects.commands.budget import STEP
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.http import is_this_machine
from turnkeel.bridges.effects.commands.losses import Losses
from turnkeel.bridges.effects.commands.outcome import COMPUTED, CommandEffects, CommandInHand
from turnkeel.bridges.effects.commands.places import within
from turnkeel.bridges.terminal import brief
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.secrets.values import is_random, looks_secret, stands_out

COMMIT = "a commit"
_LISTS = {name: text.split() for name, text in load(__package__, "secrets").items()}
_CREDENTIALS, _DOUBTFUL, _OPEN = (
    re.compile("|".join(translate(f"*/{glob}") for glob in _LISTS[name]), re.IGNORECASE)
    for name in ("credentials", "doubtful", "open")
)
_SIGN = re.compile("|".join(map(re.escape, _LISTS["signs"])), re.IGNORECASE)
_MAX_SCANNED = 256 * 1024
_MAX_HELD = 20
_MAX_LOADED = 32 * 1024
_ASSIGNMENT = re.compile(
    r"""^[ \t]*+(?:export[ \t]++)?([A-Za-z_]\w*+)=(?:'([^']*+)'|"((?:[^"\\]|\\.)*+)"|(\S*+))""", re.MULTILINE
)
_REFERENCE = re.compile(r"\$\{?([A-Za-z_]\w*)")
_REMARK = re.compile(r"#.*")
_ADDRESS = re.compile(r"https?://[\w.:/-]{1,200}|localhost|[\d.]{1,15}")
"""Or its host or port."""


class Secret(NamedTuple):
    name: str
    """For a person. It gives nothing away."""
    is_file: bool = False


Held: TypeAlias = dict[Secret, None]


def may_name_credentials(word: str) -> bool:
    """A quick test, which spares the resolving of most words."""
    return len(word) < 1000 and _SIGN.search(word) is not None


@define
class SecretFlow:
    outcome: CommandEffects
    finder: Secrets
    let_go: Container[str] = ()
    """The disclosures that the user has agreed to in this session, or for good."""
    given: Held = Factory(dict)
    """To the command in hand, in its words or its input."""
    printed: Held = Factory(dict)
    """To where that command's output goes."""
    variables: dict[str, Held] = Factory(dict)
    is_captured: bool = False
    """That output goes to another command, or to a file."""
    _copies: dict[str, Held] = Factory(dict)
    _allowed_to_show: set[Secret] = Factory(set)
    _paths: dict[Secret, str] = Factory(dict)
    """Of the credentials files that have come up."""

    @contextmanager
    def giving(self, more: Iterable[Secret] = ()) -> Iterator[Held]:
        """What is given inside goes no further."""
        outer, self.given = self.given, self.given | dict.fromkeys(more)
        try:
            yield self.given
        finally:
            self.given = outer

    @contextmanager
    def capturing(self) -> Iterator[Held]:
        """What is printed inside is not shown."""
        outer, self.printed, self.is_captured = (self.printed, self.is_captured), {}, True
        try:
            yield self.printed
        finally:
            self.printed, self.is_captured = outer

    @property
    def has_copies(self) -> bool:
        return bool(self._copies)

    def give(self, secrets: Iterable[Secret]) -> None:
        _add(self.given, secrets)

    def print(self, secrets: Iterable[Secret]) -> None:
        _add(self.printed, secrets)

    def allow_showing(self, secrets: Iterable[Secret]) -> None:
        self._allowed_to_show.update(secrets)

    def store(self, secrets: Iterable[Secret], path: str) -> None:
        if held := list(secrets):
            if path in ("/dev/stdout", "/dev/stderr", "/dev/tty"):
                self.print(held)
            elif path.startswith(("/dev/tcp/", "/dev/udp/")):
                self.send(held, [path.split("/")[3]])
            _add(self._copies.setdefault(path, {}), held)

    def in_variable(self, name: str, *, is_known: bool = False) -> list[Secret]:
        """A value that the command itself has written out is judged as a value."""
        if name in self.variables or is_known:
            return list(self.variables.get(name, ()))
        return [Secret(f"${name}")] if self.finder.is_secret_name(name) else []

    def in_text(self, text: str, *, unmistakable: bool = False) -> list[Secret]:
        self.outcome.budget.spend(len(text))
        found = self.finder.within(text).items()
        return [
            Secret(f"the secret #{tag}") for tag, value in found if not unmistakable or self._is_unmistakable(value)
        ]

    def in_file(self, path: str, losses: Losses) -> list[Secret]:
        """``path`` may be a glob. A file of a doubtful name counts only if a secret is found in it."""
        found = [each for above in ancestry(path) for each in self._copies.get(above, ())] if self._copies else []
        if not may_name_credentials(path):
            return found
        disk, name = losses.disk, posixpath.basename(path)
        paths = [path]
        if is_glob(path):
            paths = disk.matches(path) if disk and COMPUTED not in path else [path.replace("*", "")]
            # The shell's star does not take in hidden files.
            paths = [each for each in paths if name[:1] != "*" or posixpath.basename(each)[:1] != "."]
        for each in paths:
            if _DOUBTFUL.match(each) and not _OPEN.match(each):
                is_secret = disk is not None and bool(self.in_text(disk.head(each, _MAX_SCANNED)))
            else:
                is_secret = bool(_CREDENTIALS.match(each)) and not _OPEN.match(each)
            if is_secret and not (disk and name == ".env" and disk.is_folder(each)):
                found.append(Secret(losses.shown(each), is_file=True))
                self._paths[found[-1]] = each
        return found

    def files_of(self, secrets: Iterable[Secret]) -> list[str]:
        return [self._paths[secret] for secret in secrets if secret in self._paths]

    def load(self, path: str, losses: Losses) -> dict[str, str]:
        """The shell takes its variables from a file. Gives them, with no values but the addresses that are sure.

        Those say where a secret would go. A file that holds any code, or that this call changes, gives none.
        """
        if losses.disk is None or COMPUTED in path:
            return {}
        text, variables = losses.disk.head(path, _MAX_LOADED), {}
        self.outcome.budget.spend(STEP + 4 * len(text) + len(self.outcome.touched))
        is_credentials = bool(_CREDENTIALS.match(path) and not _OPEN.match(path))
        is_plain = len(text) < _MAX_LOADED and not _REMARK.sub("", _ASSIGNMENT.sub("", text)).strip()
        is_plain &= not any(is_glob(each) or within(path, each) for each in self.outcome.touched)
        for found in _ASSIGNMENT.finditer(text):
            self.outcome.budget.spend()
            name, value = found[1], found[2] or found[3] or found[4] or ""
            named = [] if found[2] else _REFERENCE.findall(value)
            held = [each for other in named for each in self.in_variable(other)]
            if self._is_secret(name, value, is_credentials):
                held.append(Secret(f"${name}"))
            if held:
                _add(self.variables.setdefault(name, {}), held)
            is_whole = text[found.end() : found.end() + 1] in ("", " ", "\t", "\n")
            variables[name] = value if is_plain and is_whole and not held and _ADDRESS.fullmatch(value) else COMPUTED
        return variables

    def _is_secret(self, name: str, value: str, is_credentials: bool) -> bool:
        """Among credentials, a random word is one whatever it is called."""
        if self.finder.is_secret_name(name) or self.in_text(f"{name}={value}"):
            return True
        return is_credentials and (stands_out(value) or (is_random(value) and looks_secret(value)))

    def in_content(self, path: str, losses: Losses) -> list[Secret]:
        """By its name, or else by what it holds."""
        found = self.in_file(path, losses)
        if found or losses.disk is None or COMPUTED in path:
            return found
        text = losses.disk.head(path, _MAX_SCANNED)
        is_secret = any(map(self._is_unmistakable, self.finder.within(text).values()))
        return [Secret(f"a secret in {losses.shown(path)}", is_file=True)] if is_secret else []

    def _is_unmistakable(self, value: str) -> bool:
        """Code and tests are full of short passwords that guard nothing. An issuer's token is known by itself."""
        if "\n" in value:
            return True
        is_strong = stands_out(value) or (is_random(value) and bool(self.finder.fresh().within(value)))
        return len(value) >= 20 and is_strong and "EXAMPLE" not in value.upper()

    def send(self, secrets: Iterable[Secret], hosts: Iterable[str]) -> None:
        elsewhere = [host for host in hosts if not is_this_machine(host)]
        for secret in secrets if elsewhere else ():
            for host in elsewhere:
                how = f"puts {secret.name} into" if host == COMMIT else f"sends {secret.name} to"
                shown = "a host that is computed" if COMPUTED in host else brief(host.lower())
                disclosure = "" if COMPUTED in host else f"send {secret.name} to {shown}"
                self._disclose(EffectKind.LEAKS, disclosure, f"{how} {shown}")

    def show(self) -> None:
        """The call is over, and the agent reads what it printed."""
        for secret in self.printed:
            if secret.is_file and secret not in self._allowed_to_show:
                detail = f"puts {secret.name}, which holds credentials, into the conversation"
                self._disclose(EffectKind.READS_SECRETS, f"show {secret.name}", detail)

    def _disclose(self, kind: EffectKind, disclosure: str, detail: str) -> None:
        self.outcome.budget.spend()
        if disclosure and disclosure in self.let_go:
            return
        with self.outcome.reading(CommandInHand(lambda: disclosure)):
            spoken = ("read", "file", disclosure.removeprefix("show ")) if kind is EffectKind.READS_SECRETS else ()
            self.outcome.note(kind, detail, spoken=spoken)
        if disclosure:
            self.outcome.disclosed[disclosure] = None


def _add(held: Held, secrets: Iterable[Secret]) -> None:
    for secret in secrets:
        if len(held) < _MAX_HELD:
            held[secret] = None

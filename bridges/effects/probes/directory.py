"""A probe for a directory tree."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from types import EllipsisType
from typing import Any, TypeAlias

from attrs import frozen

from turnkeel.actors.bench.frames import ObservationUnitRef
from turnkeel.actors.bench.trial import Remembering
from turnkeel.bridges.effects.probes.units import Declaration, ProbeError, declared, require_function, unit

Content: TypeAlias = str | bytes | EllipsisType | None
MAX_ENTRIES = 100_000


@frozen
class _Entry:
    kind: str
    content: str = ""
    metadata: tuple[int, ...] = ()


_FOLDER = _Entry("folder")
_WRITTEN = _Entry("file", "written by this call")


class Directory(Remembering):
    """The effect of a tool that changes files under ``root``, and nothing else there.

    ``writes`` maps each path, absolute or relative to ``root``, to what it must hold afterwards: text (as UTF-8) or
    bytes; ``...`` for a file that this call wrote, whatever it holds, or for a folder if the path ends in a slash; None
    for a path that must be gone. Any other entry must keep its bytes, permissions and modification time, unless it
    matches a pattern in ``ignore`` or ``watch_others`` is false. Links are recorded and never walked.

    The tree is hashed before and after each call, and the probe fails on more than 100,000 entries. It cannot tell who
    made a change, so calls that overlap under one root falsify each other. Ignore the journal if it lies there.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        writes: Declaration[Mapping[Any, Content]],
        *,
        ignore: Iterable[str] = (),
        watch_others: bool = True,
    ) -> None:
        require_function("writes", writes, 'lambda a: {a["path"]: a["text"]}')
        self._root = Path(root).absolute()
        self._writes = writes
        self._ignore = tuple(pattern.rstrip("/") for pattern in ((ignore,) if isinstance(ignore, str) else ignore))
        self._watch_others = watch_others
        self._changes: dict[str, _Entry | None] = {}
        self._before: dict[str, _Entry] = {}

    def expect(self, arguments: Mapping[str, Any], /) -> list[ObservationUnitRef]:
        writes = declared("writes", self._writes, arguments)
        if not isinstance(writes, Mapping):
            raise ProbeError(f"`writes` gave a {type(writes).__name__}; return a dict of paths and their contents")
        deleted = [self._inside(os.fspath(name), follow=False) for name in writes if writes[name] is None]
        self._changes = {**dict.fromkeys(deleted), **self._written(writes)}
        self._before = self._read()
        gone = tuple(f"{path}/" for path in deleted)
        kept = {path: entry for path, entry in self._before.items() if not path.startswith(gone)}
        return [_unit(path, entry) for path, entry in (kept | self._changes).items() if entry]

    def observe(self, arguments: Mapping[str, Any], /) -> list[ObservationUnitRef]:
        found = self._read()
        for path, wanted in self._changes.items():
            entry = found.get(path)
            if wanted is _WRITTEN and entry and entry.kind != "folder":
                if entry == self._before.get(path):
                    # The file is there, but the write is not.
                    del found[path]
                else:
                    found[path] = _WRITTEN
            elif wanted and entry:
                found[path] = _Entry(entry.kind, entry.content)
        return [_unit(path, entry) for path, entry in found.items()]

    def _written(self, writes: Mapping[Any, Content]) -> dict[str, _Entry]:
        changes: dict[str, _Entry] = {}
        for given, content in writes.items():
            name = os.fspath(given)
            if content is None:
                continue
            if content is ...:
                entry = _FOLDER if name.endswith(("/", os.sep)) else _WRITTEN
            elif isinstance(content, (str, bytes, bytearray)):
                data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
                entry = _Entry("file", hashlib.sha256(data).hexdigest())
            else:
                raise ProbeError(f"`writes` gave a {type(content).__name__} for {name}; use text, bytes, ... or None")
            path = self._inside(name, follow=True)
            changes.update(dict.fromkeys(map(str, PurePosixPath(path).parents[:-1]), _FOLDER))
            changes[path] = entry
        return changes

    def _inside(self, name: str, *, follow: bool) -> str:
        """Where ``name`` really is. Writing goes through a link, while deleting removes the link itself."""
        root, path = Path(os.path.realpath(self._root)), self._root / name
        if follow or path.name == "..":
            real = Path(os.path.realpath(path))
        else:
            real = Path(os.path.realpath(path.parent), path.name)
        if root not in real.parents:
            raise ProbeError(f"{name} is not inside the watched folder; watch a folder that holds it")
        return real.relative_to(root).as_posix()

    def _read(self) -> dict[str, _Entry]:
        found = {}
        try:
            # A declared path is read even where a pattern ignores it.
            for path in (*self._changes, *(self._walk() if self._watch_others else ())):
                if path not in found and (entry := _entry(self._root / path)):
                    found[path] = entry
        except OSError as error:
            where = os.path.relpath(error.filename or self._root, self._root)
            raise ProbeError(f"cannot read {where} ({error.strerror}); allow it, or add it to `ignore`") from error
        return found

    def _walk(self) -> Iterator[str]:
        count = 0
        folders = [""] if os.path.lexists(self._root) else []
        for folder in folders:
            with os.scandir(self._root / folder) as entries:
                for entry in entries:
                    path = folder + entry.name
                    if any(fnmatchcase(path, glob) or fnmatchcase(entry.name, glob) for glob in self._ignore):
                        continue
                    if (count := count + 1) > MAX_ENTRIES:
                        raise ProbeError(f"the folder has over {MAX_ENTRIES:,} entries; watch less, or use `ignore`")
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{path}/")
                    yield path


def _entry(path: Path) -> _Entry | None:
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    metadata = (status.st_mode, status.st_mtime_ns)
    if stat.S_ISDIR(status.st_mode):
        return _FOLDER
    if stat.S_ISLNK(status.st_mode):
        return _Entry("link", os.readlink(path), metadata)
    if not stat.S_ISREG(status.st_mode):
        # Opening a pipe or a device could block, or take data that is meant for someone else.
        return _Entry("special", "", metadata)
    with path.open("rb") as file:
        return _Entry("file", hashlib.file_digest(file, "sha256").hexdigest(), metadata)


def _unit(path: str, entry: _Entry) -> ObservationUnitRef:
    return unit(f"{'folder' if entry == _FOLDER else 'file'}:{path}", (entry.kind, entry.content, entry.metadata))

"""The files' contents, each stored once under its SHA-256.

A small one is a compressed row. A new version of it is stored as its difference from a whole one, until the differences
from that have cost as much as another whole one would. A large one is a compressed file of its own.
"""

import errno
import hashlib
import io
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from turnkeel.bridges.effects.checkpoints.database import CheckpointFailed, UndoStore
from turnkeel.bridges.effects.checkpoints.states import Lack
from turnkeel.bridges.zstd import ZstdCompressor, ZstdDict, ZstdError, ZstdFile, compress, decompress
from turnkeel.runtime.journal.keys import sync_folder

LARGE_BYTES = 2 * 1024 * 1024
_CHUNK = 1024 * 1024
_WORTH_A_DIFFERENCE = 512
_ROW_BYTES = 400
"""What the tables take for a file, beside its content."""
_UNCOMMITTED_BYTES = 8 * 1024 * 1024
_LEFT_FREE = 64 * 1024 * 1024
"""Of the disk, by a large copy."""


class NotCopied(Exception):
    def __init__(self, lack: Lack) -> None:
        self.lack = lack


class Copies:
    """``make_room`` is given the bytes that are wanted, and frees what it can."""

    def __init__(self, database: UndoStore, cap: int, make_room: Callable[[int], None]) -> None:
        self._db = database
        self._cap = cap
        self._make_room = make_room
        self._folder = os.path.join(database.folder, "large")
        self._compressor = ZstdCompressor(1)
        self._free: int | None = None
        self._uncommitted = 0

    def free(self) -> int:
        """The bytes that are left below the cap."""
        self._free = self._cap - self._db.size - self._db("SELECT total(stored) FROM loose")[0][0]
        return int(self._free)

    def recount(self) -> None:
        self._free = None

    def has_room(self, size: int) -> bool:
        return self._wanted(size) <= (self.free() if self._free is None else self._free)

    def has(self, content: str) -> bool:
        if self._db("SELECT 1 FROM copies WHERE content = ?", content):
            return True
        return bool(self._db("SELECT 1 FROM loose WHERE content = ?", content)) and os.path.isfile(self._path(content))

    def put(self, file: io.BufferedReader, size: int, earlier: str | None) -> tuple[str, int]:
        """Copy at most ``size`` bytes, and give their digest and their number. ``earlier`` may be much the same.

        Raises:
            NotCopied: if there is no room.
        """
        if size > LARGE_BYTES:
            return self._put_large(file, size)
        data = _read(file, size)
        content = hashlib.sha256(data).hexdigest()
        if not self._db("SELECT 1 FROM copies WHERE content = ?", content):
            packed = self._compressor.compress(data, ZstdCompressor.FLUSH_FRAME)
            self._take(len(packed))
            base, packed = self._smaller(data, packed, earlier)
            self._db("INSERT INTO copies VALUES (?, ?, ?, 0, ?)", content, base, len(packed), packed)
            self._uncommitted += len(packed)
            if self._uncommitted > _UNCOMMITTED_BYTES:
                self._uncommitted = 0
                self._db.commit()
            self._db.must_sync = True
        return content, len(data)

    def chunks(self, content: str) -> Iterator[bytes]:
        """Raises CheckpointFailed, at the latest after the last chunk, if the copy is gone or damaged."""
        hashed = hashlib.sha256()
        try:
            row = self._db("SELECT base, data FROM copies WHERE content = ?", content)
            with io.BytesIO(self._unpacked(*row[0])) if row else ZstdFile(self._path(content)) as file:
                for chunk in iter(partial(file.read, _CHUNK), b""):
                    hashed.update(chunk)
                    yield chunk
        except FileNotFoundError:
            raise CheckpointFailed("its copy is gone") from None
        except (ZstdError, EOFError):
            raise CheckpointFailed("its copy is damaged") from None
        if hashed.hexdigest() != content:
            raise CheckpointFailed("its copy is damaged")

    def read(self, content: str) -> bytes:
        return b"".join(self.chunks(content))

    def sweep(self) -> None:
        """Remove the large copies that the tables no longer list."""
        self._db.commit()
        listed = {content for (content,) in self._db("SELECT content FROM loose")}
        for name in set(os.listdir(self._folder) if os.path.isdir(self._folder) else ()) - listed:
            os.unlink(self._path(name))
        self.recount()

    def _path(self, content: str) -> str:
        return os.path.join(self._folder, content)

    def _wanted(self, size: int) -> int:
        """Large files leave a tenth of the store to small ones, which are far likelier to be somebody's work."""
        return size + size // 8 + _ROW_BYTES + (self._cap // 10 if size > LARGE_BYTES else 0)

    def _take(self, size: int) -> None:
        if not self.has_room(size) and self._wanted(size) > self.free():
            self._make_room(self._wanted(size))
            if self._wanted(size) > self.free():
                raise NotCopied(Lack.NO_ROOM)
        assert self._free is not None
        self._free -= size + size // 8 + _ROW_BYTES

    def _smaller(self, data: bytes, packed: bytes, earlier: str | None) -> tuple[str | None, bytes]:
        """The copy from which ``data`` differs little, with that difference. Or else none, with ``packed``."""
        if earlier is None or len(packed) < _WORTH_A_DIFFERENCE:
            return None, packed
        whole = "(SELECT coalesce(base, content) FROM copies WHERE content = ?)"
        for base, spent, stored in self._db(
            f"SELECT content, spent, data FROM copies WHERE content = {whole}", earlier
        ):
            with suppress(ZstdError, ValueError):
                difference = compress(data, 6, zstd_dict=ZstdDict(decompress(stored), is_raw=True).as_prefix)
                if spent + 2 * len(difference) < len(packed):
                    self._db("UPDATE copies SET spent = spent + ? WHERE content = ?", len(difference), base)
                    return base, difference
        return None, packed

    def _unpacked(self, base: str | None, data: bytes) -> bytes:
        return decompress(data, None if base is None else ZstdDict(self.read(base), is_raw=True).as_prefix)

    def _put_large(self, file: io.BufferedReader, size: int) -> tuple[str, int]:
        fits_the_disk = shutil.disk_usage(self._db.folder).free > size + _LEFT_FREE
        if not (fits_the_disk and self.has_room(size)):
            # It may only have been moved, and then needs no room.
            if self.has(content := hashlib.file_digest(file, "sha256").hexdigest()):
                return content, size
            if not fits_the_disk:
                raise NotCopied(Lack.FULL_DISK)
            file.seek(0)
        self._take(size)
        os.makedirs(self._folder, 0o700, exist_ok=True)
        draft, hashed, left = self._path("draft"), hashlib.sha256(), size
        try:
            with open(draft, "wb", opener=partial(os.open, mode=0o600)) as raw:
                with ZstdFile(raw, "wb", level=1) as packing:
                    while chunk := _read(file, min(left, _CHUNK)):
                        hashed.update(chunk)
                        packing.write(chunk)
                        left -= len(chunk)
                raw.flush()
                os.fsync(raw.fileno())
                stored = raw.tell()
        except OSError as error:
            with suppress(OSError):
                os.unlink(draft)
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise NotCopied(Lack.FULL_DISK) from error
            raise
        os.replace(draft, self._path(content := hashed.hexdigest()))
        sync_folder(Path(self._folder))
        self._db("INSERT OR REPLACE INTO loose VALUES (?, ?)", content, stored)
        self._db.must_sync = True
        self.recount()
        return content, size - left


def _read(file: io.BufferedReader, size: int) -> bytes:
    """A fault of the user's file must not pass for one of the store."""
    try:
        return file.read(size)
    except OSError as error:
        raise NotCopied(Lack.UNREADABLE) from error

"""Inspect's ``.eval`` logs, which are zip archives with a JSON file for each sample."""

from collections.abc import Iterator
from typing import IO

from turnkeel.runtime.errors import InputError


def is_archive(stream: IO[bytes]) -> bool:
    if not stream.seekable():
        return False
    start = stream.tell()
    opening = stream.read(4)
    stream.seek(start)
    return opening == b"PK\x03\x04"


def samples(stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    """The name and content of each sample.

    Raises:
        InputError: if the archive is damaged. Reading a sample may raise whatever the decompressor does.
    """
    from turnkeel.bridges.zstd import zipfile

    try:
        with zipfile.ZipFile(stream) as archive:
            # A sample that was retried is written again under the same name, and the name opens the last.
            for name in dict.fromkeys(archive.namelist()):
                if name.startswith("samples/") and name.endswith(".json"):
                    with archive.open(name) as member:
                        yield name, member
    except (zipfile.BadZipFile, NotImplementedError, RuntimeError, ValueError, OSError) as error:
        raise InputError("", f"this zip archive cannot be opened ({error}); copy it again") from None

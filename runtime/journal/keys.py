"""The key for the digests of secrets. It is a file apart from the store, so that no copy of a store has it."""

import json
import logging
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from turnkeel.actors.digest import digest
from turnkeel.actors.settings import JournalSettings
from turnkeel.runtime.config.state import state_folder
from turnkeel.runtime.errors import ConfigError, StoreDamaged
from turnkeel.runtime.journal.chain import ChainEnd
from turnkeel.runtime.journal.sql import Sql

log = logging.getLogger("turnkeel")

KEY_BYTES = 32
_SHARING = "an approval of a call that holds a secret counts only where it was asked for"
_FIX = "give every process the same key with [journal] key_env"


def operator_key(settings: JournalSettings) -> bytes | None:
    """The key that the settings name in place of a store's own, if they do."""
    if settings.key_env is None:
        return None
    if not os.environ.get(settings.key_env):
        raise ConfigError("journal.key_env", f"the variable {settings.key_env} is not set; set it, or remove the key")
    return os.fsencode(os.environ[settings.key_env])


def key_folder() -> Path:
    return state_folder() / "keys"


def name_of(key: bytes) -> str:
    """What a store knows its key by, and the file's name. The key is random, so this tells nothing of it."""
    return digest("key", key)[:32]


def name_on_record(sql: Sql) -> str:
    """Under another key, a call that was rejected or has run would pass for a new one, so the chain decides."""
    found = sql("SELECT body FROM journal WHERE session = '' AND step = 0 AND kind = 'Key'")
    return json.loads(found[0][0])["name"] if found else ""


def put_on_record(chain: ChainEnd, name: str) -> None:
    chain.add("", 0, "Key", f'{{"name":"{name}"}}')


def name_in_meta(sql: Sql, store: str) -> str:
    name = next((str(value) for (value,) in sql("SELECT value FROM meta WHERE key = 'key'")), None)
    if name is not None and not re.fullmatch("[0-9a-f]{32}", name):
        raise StoreDamaged(f"{store}: table meta, row 'key': this is not the name of a key; delete the row")
    return name or ""


def adopt(sql: Sql, key: bytes) -> str:
    """Make ``key`` the store's, and return its name. The file comes first, so no crash leaves a key that is nowhere."""
    name = name_of(key)
    key_named(name, key)
    sql("INSERT INTO meta VALUES ('key', ?)", (name,))
    return name


def key_named(name: str, otherwise: bytes) -> bytes:
    """The key in the file ``name``, which is given ``otherwise`` if it is missing. Never raises."""
    path = key_folder() / name
    try:
        if not path.exists():
            _write(path, otherwise)
        key = bytes.fromhex(path.read_text("ascii"))
        if len(key) != KEY_BYTES:
            raise ValueError("it is cut short")
    except (OSError, ValueError) as error:
        log.warning(
            "the key for secrets cannot be kept in %s (%s), so %s, until a restart; %s", path, error, _SHARING, _FIX
        )
        return otherwise
    if name_of(key) != name:
        log.warning(
            "%s is not the key that this store began with, so %s; copy that file here, or %s", path, _SHARING, _FIX
        )
    return key


def _write(path: Path, key: bytes) -> None:
    """Whole, durably, and never over the file of a process that came first."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as file:
        file.write(f"{key.hex()}\n")
        file.flush()
        os.fsync(file.fileno())
        with suppress(FileExistsError):
            os.link(file.name, path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Make the name of a new file durable."""
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

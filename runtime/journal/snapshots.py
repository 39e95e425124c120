"""A session's states as bytes, so that reopening it does not fold its whole past.

A snapshot is a cache. Only the very code that wrote one reads it, and without one the journal is folded.
"""

import hashlib
import io
import logging
import pickle
import sys
from collections.abc import Callable
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

from turnkeel.actors.settings import Settings
from turnkeel.runtime.journal.shared.saved import Snapshot
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.plan import Plan

log = logging.getLogger("turnkeel")

_OURS = ("turnkeel.actors.", "turnkeel.kernels.", "turnkeel.runtime.turn.")
_OTHERS = {
    "array": {"array", "_array_reconstructor"},
    "builtins": {"bytearray", "dict", "frozenset", "int", "list", "range", "set", "slice"},
    "collections": {"Counter", "OrderedDict", "defaultdict", "deque"},
    "datetime": {"date", "datetime", "time", "timedelta", "timezone"},
    "decimal": {"Decimal"},
    "fractions": {"Fraction"},
    "numpy": {"dtype", "ndarray"},
    **{f"numpy.{core}.multiarray": {"_reconstruct", "scalar"} for core in ("core", "_core")},
    **{f"numpy.{core}.numeric": {"_frombuffer"} for core in ("core", "_core")},
}


def _contents(folder: Traversable) -> list[bytes]:
    entries = sorted((each for each in folder.iterdir() if each.name != "__pycache__"), key=lambda each: each.name)
    return [part for each in entries for part in (_contents(each) if each.is_dir() else [each.read_bytes()])]


@cache
def code_digest() -> str:
    """Of everything that decides what a state holds."""
    packages = [resources.files(name.removesuffix(".")) for name in _OURS]
    parts = [sys.version.encode(), *(part for package in packages for part in _contents(package))]
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _tables(settings: Settings) -> list[Any]:
    """What states refer to and do not own. The journal holds it once, certificate and all."""
    return [settings, settings.identity, settings.drive]


def _table(index: int) -> Any:
    """Stands in a snapshot for one of ``_tables``, and is replaced when it is read."""
    raise NotImplementedError


class _Writer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, settings: Settings) -> None:
        super().__init__(file, protocol=5)
        self._places = {id(table): index for index, table in enumerate(_tables(settings))}

    def reducer_override(self, value: Any) -> Any:
        return (_table, (self._places[id(value)],)) if id(value) in self._places else NotImplemented


class _Reader(pickle.Unpickler):
    """Builds only the cores' own classes and plain containers, so that whoever can write to a store cannot run code."""

    def __init__(self, data: bytes, settings: Settings) -> None:
        super().__init__(io.BytesIO(data))
        self._table: Callable[[int], Any] = _tables(settings).__getitem__

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _table.__name__):
            return self._table
        if name in _OTHERS.get(module, ()):
            return super().find_class(module, name)
        if module.startswith(_OURS) and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} has no place in a snapshot")


def take(fold: Fold, steps: int) -> Snapshot | None:
    file = io.BytesIO()
    try:
        _Writer(file, fold.plan.settings).dump(
            (fold.states, fold.transcript, fold.history, fold.opened, fold.listening)
        )
    except Exception as error:
        log.warning("a session's state cannot be kept, so reopening it will fold its journal: %r", error)
        return None
    return Snapshot(steps, fold.plan.policy, code_digest(), file.getvalue().hex())


def restore(snapshot: Snapshot, plan: Plan) -> Fold | None:
    if snapshot.code != code_digest():
        return None
    fold = Fold(plan)
    try:
        kept = _Reader(bytes.fromhex(snapshot.data), plan.settings).load()
        fold.states, fold.transcript, fold.history, fold.opened, fold.listening = kept
    except Exception as error:
        log.warning("a session's kept state cannot be read, so its journal is folded: %r", error)
        return None
    return fold

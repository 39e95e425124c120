"""A session's states as JSON, so that reopening it does not fold its whole past.

A snapshot is a cache. Only the very code that wrote one reads it, and only if its digest is in the chain
(``shared.saved``). Without one the journal is folded. So the converter here checks nothing, and only has to be exact.
"""

import hashlib
import json
import logging
import math
import sys
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from operator import attrgetter
from typing import Any, get_args, get_origin, get_type_hints

from cattrs import Converter
from cattrs.gen import make_dict_structure_fn_from_attrs, make_dict_unstructure_fn_from_attrs

from turnkeel.actors.drive.pack import Pack
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.messages import Opened
from turnkeel.actors.settings import Settings
from turnkeel.actors.transcript import Transcript
from turnkeel.runtime.journal import codec
from turnkeel.runtime.journal.shared.saved import Snapshot
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.history import History
from turnkeel.runtime.turn.plan import Plan, core_of

log = logging.getLogger("turnkeel")

_CODE = ("turnkeel.actors", "turnkeel.kernels", "turnkeel.runtime.turn", "turnkeel.runtime.journal")
_PARTS = {"history": History, "transcript": Transcript, "opened": Opened, "listening": tuple[str, ...]}
"""What a ``Fold`` holds beside its states."""
_TABLES: dict[type, Callable[[Settings], Any]] = {
    Settings: lambda settings: settings,
    IdentitySettings: attrgetter("identity"),
    Pack: attrgetter("drive.pack"),
}
"""What states refer to and do not own. The journal holds it once, certificate and all."""
_SETTINGS: ContextVar[Settings] = ContextVar("settings")


def _same(value: Any, _: Any = None) -> Any:
    return value


def _refer(table: Any) -> Any:
    """A check that is off keeps the settings that it last had, and only those are written out."""
    own = _TABLES[type(table)](_SETTINGS.get())
    return None if table is own or table == own else codec.plain(table)


def _resolve(data: Any, kind: type) -> Any:
    if data is None:
        return _TABLES[kind](_SETTINGS.get())
    return codec.settings_from(data) if kind is Settings else codec.converter.structure(data, kind)


def _is_flat(kind: Any) -> bool:
    """A collection of strings or whole numbers, which is copied in one call."""
    return get_origin(kind) in (set, frozenset, list, deque, tuple) and get_args(kind) in (
        *((each,) for each in (str, int) if get_origin(kind) is not tuple),
        *((each, ...) for each in (str, int)),
    )


def _has_other_keys(kind: Any) -> bool:
    """A JSON object has only strings for keys, so such a map is a list of pairs."""
    return get_origin(kind) is dict and get_args(kind)[0] is not str


def _is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


@cache
def _converter() -> Converter:
    as_lists: dict[type, Any] = dict.fromkeys((set, frozenset, deque), list)
    converter = Converter(detailed_validation=False, unstruct_collection_overrides=as_lists)
    writer, reader = converter.get_unstructure_hook, converter.get_structure_hook

    def pairs(kind: Any) -> Any:
        key, value = get_args(kind)
        return list[tuple[key, value]]  # type: ignore[valid-type]

    def members(kind: Any) -> Any:
        return tuple[*get_type_hints(kind).values()]  # type: ignore[misc]

    def via(plain: Callable[[Any], Any], before: Callable[[Any], Any], after: Callable[[Any, Any], Any]) -> Any:
        """Hook factories for types that are stored as another, ``plain``, type."""

        def to(kind: Any) -> Any:
            write = writer(plain(kind))
            return lambda value: write(before(value))

        def back(kind: Any) -> Any:
            read = reader(stored := plain(kind))
            return lambda data, _: after(read(data, stored), kind)

        return to, back

    for applies, (to, back) in {
        _is_flat: (lambda _: list, lambda kind: lambda data, _: kind.__origin__(data)),
        _has_other_keys: via(pairs, dict.items, lambda items, _: dict(items)),
        _is_named_tuple: via(members, tuple, lambda values, kind: kind(*values)),
        codec.is_struct: (
            lambda kind: make_dict_unstructure_fn_from_attrs(codec.fields_of(kind), kind, converter),
            lambda kind: make_dict_structure_fn_from_attrs(codec.fields_of(kind), kind, converter),
        ),
    }.items():
        converter.register_unstructure_hook_factory(applies, to)
        converter.register_structure_hook_factory(applies, back)
    converter.register_unstructure_hook_func(lambda kind: kind is Any, _same)
    converter.register_structure_hook(type(None), _same)
    converter.register_unstructure_hook(float, lambda value: value if math.isfinite(value) else repr(value))
    converter.register_structure_hook(float, lambda data, _: float(data) if type(data) is str else data)
    for binary in bytes, bytearray:
        converter.register_unstructure_hook(binary, lambda value: b64encode(value).decode())
        converter.register_structure_hook(binary, lambda data, kind: kind(b64decode(data)))
    for table in _TABLES:
        converter.register_unstructure_hook(table, _refer)
        converter.register_structure_hook(table, _resolve)
    return converter


@cache
def _state_type(check: str) -> Any:
    return get_type_hints(core_of(check).start)["return"] | None


def _contents(folder: Traversable) -> list[bytes]:
    entries = sorted((each for each in folder.iterdir() if each.name != "__pycache__"), key=lambda each: each.name)
    return [part for each in entries for part in (_contents(each) if each.is_dir() else [each.read_bytes()])]


@cache
def code_digest() -> str:
    """Of everything that decides what a state holds."""
    parts = [sys.version.encode(), *(part for name in _CODE for part in _contents(resources.files(name)))]
    return hashlib.sha256(b"".join(parts)).hexdigest()


def take(fold: Fold, steps: int) -> Snapshot | None:
    """Of a fold with no unfinished step."""
    _SETTINGS.set(fold.plan.settings)
    try:
        plain = _converter().unstructure
        data = {name: plain(getattr(fold, name), kind) for name, kind in _PARTS.items()}
        data["states"] = {str(check): plain(state, _state_type(check)) for check, state in fold.states.items()}
        return Snapshot(steps, fold.plan.policy, code_digest(), codec.dumps(data))
    except Exception as error:
        log.warning("a session's state cannot be kept, so reopening it will fold its journal: %r", error)
        return None


def restore(snapshot: Snapshot, plan: Plan) -> Fold | None:
    if snapshot.code != code_digest():
        return None
    _SETTINGS.set(plan.settings)
    fold = Fold(plan)
    try:
        data, built = json.loads(snapshot.data), _converter().structure
        for name, kind in _PARTS.items():
            setattr(fold, name, built(data[name], kind))
        fold.states = {check: built(state, _state_type(check)) for check, state in data["states"].items()}
        for check, state in fold.states.items():
            if state is not None and (attach := getattr(core_of(check), "attach", None)):
                attach(state, fold.transcript)
    except Exception as error:
        log.warning("a session's kept state cannot be read, so its journal is folded: %r", error)
        return None
    return fold

"""The config file, and the files that it names, as ``Settings``."""

import copy
import os
import tomllib
from importlib import resources
from pathlib import Path
from typing import Any, Literal

import attrs

from turnkeel.actors.commands import CommandSettings
from turnkeel.actors.digest import digest
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.registry import checks
from turnkeel.actors.settings import Settings
from turnkeel.runtime.config.documents import Document, Keys, read_text
from turnkeel.runtime.config.hook import HookSettings, UnderHost
from turnkeel.runtime.config.notify import NotifySettings
from turnkeel.runtime.config.proxy import ProxySettings
from turnkeel.runtime.config.state import state_folder
from turnkeel.runtime.config.undo import UndoSettings
from turnkeel.runtime.config.validation import problems

DEFAULT_STORE = "turnkeel.db"


@attrs.frozen
class Config:
    settings: Settings
    store: str = attrs.field(repr=False)
    """A SQLite file, or a ``postgresql://`` URL.

    It may hold a password, which is why it is no part of the settings.
    """
    path: str | None = None
    files: tuple[str, ...] = ()
    """The other files that decide what is allowed, such as the certificate."""
    hook: HookSettings = attrs.Factory(HookSettings)
    notify: NotifySettings = attrs.Factory(NotifySettings)
    proxy: ProxySettings = attrs.Factory(ProxySettings)
    undo: UndoSettings | None = None
    host: UnderHost | None = None
    has_mode: bool = True
    """False where turnkeel is off only because nothing says otherwise."""

    @property
    def undo_folder(self) -> str:
        """Where its checkpoints are kept."""
        if self.undo is not None and self.undo.folder is not None:
            return os.path.realpath(self.undo.folder)
        name = digest(os.fsencode(os.path.realpath(self.path or self.store)))[:16]
        return os.path.realpath(state_folder() / "undo" / name)

    @property
    def own_files(self) -> list[str]:
        """What no call may change unasked."""
        named = (self.path, self.store, *self.files, self.undo and self.undo_folder)
        return [os.path.abspath(path) for path in named if path and "://" not in path]


_BRIDGES: dict[str, type] = {"hook": HookSettings, "notify": NotifySettings, "proxy": ProxySettings}
"""The tables that no check reads, and that the journal therefore does not hold."""


def load_config(
    path: str | os.PathLike[str] | None,
    *,
    mode: str | None = None,
    store: str | os.PathLike[str] | None = None,
    calibration: str | os.PathLike[str] | Literal[False] | None = None,
    encoder: str | None = None,
) -> Config:
    """Read the config at ``path``, or the defaults for None. The other arguments override the file.

    ``calibration=False`` leaves the certificate out, for the command that is about to write it.

    Raises:
        ConfigError: with the file, the line, the key and the fix.
    """
    document = Document(Path("config"), {}) if path is None else Document.read(Path(path))
    data = dict(document.data)
    written = document.structure(str, data.pop("store", DEFAULT_STORE), ("store",))
    if not written:
        raise document.error(("store",), f'name a file, as in "{DEFAULT_STORE}", or a postgresql:// URL')
    if mode is not None:
        data["mode"] = mode
    bridges: dict[str, Any] = {n: document.structure(kind, data.pop(n, {}), (n,)) for n, kind in _BRIDGES.items()}
    bridges["undo"] = read_undo(document, data)
    settings = read_settings(document, data, calibration=calibration, encoder=encoder)
    files = tuple(str(mounted.path) for mounted in document.mounts.values())
    if store is None:
        store = written if "://" in written else _beside(document, written)
    return Config(
        settings,
        os.fspath(store),
        None if path is None else os.path.abspath(path),
        files,
        **bridges,
        has_mode="mode" in data,
    )


def read_undo(document: Document, table: dict[str, Any], keys: Keys = ()) -> UndoSettings | None:
    """Take ``[undo]`` out of ``table``, if it is there."""
    if "undo" not in table:
        return None
    own = dict(document.structure(dict[str, Any], table.pop("undo"), here := (*keys, "undo")))
    _read_files(document, UndoSettings, own, here)
    return document.structure(UndoSettings, own, here)


def read_settings(
    document: Document,
    table: Any,
    keys: Keys = (),
    *,
    calibration: str | os.PathLike[str] | Literal[False] | None = None,
    encoder: str | None = None,
) -> Settings:
    """The settings in ``table``, which stands at ``keys`` in ``document``."""
    data = copy.deepcopy(document.structure(dict[str, Any], table, keys))
    for key in data.keys() & {"guess_tools", "others"}:
        raise document.error((*keys, key), "unknown key; declare each tool under [tools.NAME], or run `turnkeel init`")
    for name in checks():
        # With no [commit] table, every irreversible call is denied. An empty one would only say so less plainly.
        if name != Actor.COMMIT or name in data:
            data[name] = document.structure(dict[str, Any], data.get(name, {}), (*keys, name))
            if "mode" not in data and data[name].get("mode") in (Mode.OBSERVE, Mode.ENFORCE):
                fix = 'this has no effect while turnkeel is off; add mode = "observe" at the top of the file'
                raise document.error((*keys, name, "mode"), fix)
    if encoder is not None:
        data["identity"]["encoder"] = encoder
    if calibration is False:
        data["identity"].pop("calibration", None)
        for section in (data["identity"], data["ledger"]):
            if section.get("mode") == Mode.ENFORCE:
                section["mode"] = Mode.OBSERVE.value
    elif calibration is not None:
        data["identity"]["calibration"] = str(Path(calibration).absolute())
    if isinstance(data.get("commands"), dict):
        _read_files(document, CommandSettings, data["commands"], (*keys, "commands"))
    others = {}
    for name, check in checks().items():
        if name in data:
            _read_files(document, check.settings_class, data[name], (*keys, name))
        if not hasattr(Settings, name):
            others[name] = document.structure(check.settings_class, data.pop(name), (*keys, name))
    settings = attrs.evolve(document.structure(Settings, data, keys), others=others)
    for place, problem in problems(settings):
        raise document.error((*keys, *place), problem)
    return settings


def _beside(document: Document, name: str) -> Path:
    return (document.path.parent / os.path.expanduser(name)).absolute()


def _read_files(document: Document, kind: Any, table: dict[str, Any], keys: Keys) -> None:
    """Put the content of each file that ``table`` names in place of its name."""
    for field in attrs.fields(kind):
        form, here = field.metadata.get("file"), (*keys, field.name)
        if form and field.name in table:
            path = _beside(document, document.structure(str, table[field.name], here))
            if form != "folder" and not os.path.isfile(path):
                raise document.error(here, f"there is no file {path}; correct the path or remove the key")
            if form == "text":
                table[field.name] = read_text(path)
            elif form in ("path", "folder"):
                table[field.name] = str(path)
            else:
                document.mounts[here] = Document.read(path) if form == "toml" else Document.read_json(path)
                table[field.name] = document.mounts[here].data
        if "default" in field.metadata:
            package, resource = field.metadata["default"]
            default = tomllib.loads(resources.files(package).joinpath(resource).read_text("utf-8"))
            table[field.name] = _overlay(default, table.get(field.name, {}))


def _overlay(base: Any, top: Any) -> Any:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _overlay(base.get(key), value) for key, value in top.items()}
    return top

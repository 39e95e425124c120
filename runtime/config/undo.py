"""The ``[undo]`` table."""

from attrs import field, frozen

from turnkeel.runtime.config.lengths import bytes_in, seconds_kept


@frozen(kw_only=True)
class UndoSettings:
    """Checkpoints of the workspace. A hook takes them by default. Elsewhere this table turns them on."""

    enabled: bool = True
    """``false`` turns them off, in a hook too."""
    keep: str = field(default="14d", validator=lambda _, __, keep: seconds_kept(keep))
    """How long a call can be undone, or ``forever``. The last copy of lost work stays until you let it go."""
    max_file: str = field(default="100MB", validator=lambda _, __, size: bytes_in(size))
    """A larger file is not copied."""
    max_store: str = field(default="5GB", validator=lambda _, __, size: bytes_in(size))
    """The most that the copies may take on the disk. The oldest calls make room."""
    ignore: tuple[str, ...] = ()
    """Globs of files and folders not to copy, beside caches and build output. One with a slash is a path."""
    folder: str | None = field(default=None, metadata={"file": "folder"})
    """Where the copies are kept. By default each config has a folder in ``~/.local/state/turnkeel/undo``."""

    @property
    def keep_seconds(self) -> float:
        return seconds_kept(self.keep)

    @property
    def file_bytes(self) -> int:
        return bytes_in(self.max_file)

    @property
    def store_bytes(self) -> int:
        return bytes_in(self.max_store)

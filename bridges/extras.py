"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from turnkeel.runtime.errors import InputError


@contextmanager
def needs(extra: str, option: str | None = None) -> Iterator[None]:
    """Around imports: one that fails names the extra that provides it.

    Raises:
        ImportError: or, given the command or ``option`` that asked for the extra, an ``InputError`` about that.
    """
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] == "turnkeel":
            raise
        problem = f"this needs the {extra} extra ({error}); in turnkeel's checkout, run: pip install '.[{extra}]'"
        if option is not None:
            raise InputError(option, problem) from None
        raise type(error)(problem, name=error.name) from error

"""What goes wrong with one exchange."""

import logging
import traceback

log = logging.getLogger("turnkeel")


class Failure(Exception):
    """The exchange ends with this HTTP status. ``message`` reaches the client and the log, so it holds no key."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


def log_crash(what: str, error: BaseException) -> None:
    """Without the error's own text, which may quote a header or a body."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    where = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s: %s; please report this as a bug\n%s", what, type(error).__name__, where)

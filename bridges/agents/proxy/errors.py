"""What goes wrong with one exchange."""

import logging

log = logging.getLogger("turnkeel")


class ProxyError(Exception):
    """The exchange ends with this HTTP status. ``message`` reaches the client and the log, so it holds no key."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message

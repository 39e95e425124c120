"""Posting notices, signed as Standard Webhooks says, until the receiver takes them.

Run as a program, this module is the courier: a process that goes on trying for one that has ended.
"""

import base64
import contextlib
import hmac
import json
import logging
import subprocess
import sys
import threading
import time
import urllib.parse
from collections import deque
from dataclasses import asdict, dataclass

from turnkeel.bridges.http_client import NoReply, fetch

log = logging.getLogger("turnkeel")

MOST_WAITING = 10_000
_PAUSES = (1, 2, 4, *[8] * 15, 30)
"""Seconds between retries that fail in a row. The last one repeats."""
_REPLY_SECONDS = 10
_CLOSING_SECONDS = 2
_COURIER_SECONDS = 600


@dataclass(frozen=True)
class Notice:
    id: str
    body: str
    until: float
    """When it is no longer worth sending, in seconds since the epoch."""


def _post(url: str, key: bytes, notice: Notice) -> str | None:
    """Why the receiver did not take ``notice``, or None if it did."""
    now = str(int(time.time()))
    headers = {"Content-Type": "application/json", "User-Agent": "turnkeel"}
    headers |= {"Webhook-Id": notice.id, "Webhook-Timestamp": now}
    if key:
        signature = hmac.digest(key, f"{notice.id}.{now}.{notice.body}".encode(), "sha256")
        headers["Webhook-Signature"] = f"v1,{base64.b64encode(signature).decode()}"
    try:
        status, _ = fetch("POST", url, headers, notice.body.encode(), seconds=_REPLY_SECONDS, most=None, proxied=True)
    except NoReply as error:
        return f"it {error}"
    return None if 200 <= status < 300 else f"status {status}"


class Outbox:
    """Sends from a thread of its own, which lives only while a notice waits.

    A new notice is tried at once. Those that failed take turns, with a pause after each failure, so a receiver that is
    down costs the same however many wait for it.
    """

    def __init__(self, url: str, key: bytes) -> None:
        self._url, self._key = url, key
        self._name = f"the webhook at {urllib.parse.urlsplit(url).hostname}"
        self._new: deque[Notice] = deque()
        self._failed: deque[Notice] = deque()
        self._failures = 0
        self._retry_at = 0.0
        self._changed = threading.Condition()
        self._sender: threading.Thread | None = None

    def put(self, notice: Notice) -> None:
        with self._changed:
            if len(self._new) + len(self._failed) >= MOST_WAITING:
                log.error("%s is %d notices behind, so %s is not sent", self._name, MOST_WAITING, notice.id)
                return
            self._new.append(notice)
            self._changed.notify_all()
            if self._sender is None or not self._sender.is_alive():
                self._sender = threading.Thread(target=self._send, name="turnkeel-webhook", daemon=True)
                self._sender.start()

    def join(self, seconds: float) -> None:
        """Wait until every notice is delivered or given up."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._new or self._failed), seconds)

    def close(self) -> None:
        """Give each notice a moment for its first try, and leave the rest to a courier."""
        with self._changed:
            self._changed.wait_for(lambda: not self._new, _CLOSING_SECONDS)
            left = [*self._failed, *self._new]
            self._failed.clear()
            self._new.clear()
            self._changed.notify_all()
        if left:
            self._hand_over(left)

    def _send(self) -> None:
        while turn := self._next():
            queue, notice = turn
            problem = _post(self._url, self._key, notice)
            with self._changed:
                if queue and queue[0] is notice:
                    self._settle(queue, problem)
                self._changed.notify_all()

    def _next(self) -> tuple[deque[Notice], Notice] | None:
        """A notice stays at the head of its queue while it is being sent, so that ``close`` finds it."""
        with self._changed:
            while self._new or self._failed:
                if self._new:
                    return self._new, self._new[0]
                if self._failed[0].until < time.time():
                    log.error("%s never took %s, and its request has expired", self._name, self._failed.popleft().id)
                elif (pause := self._retry_at - time.monotonic()) > 0:
                    self._changed.wait(pause)
                else:
                    return self._failed, self._failed[0]
            self._sender = None
            self._changed.notify_all()
            return None

    def _settle(self, queue: deque[Notice], problem: str | None) -> None:
        first_failure = not self._failed
        notice = queue.popleft()
        if problem is None:
            return
        self._failed.append(notice)
        if first_failure:
            log.warning("%s did not take %s (%s); it will be tried again", self._name, notice.id, problem)
        if first_failure or queue is self._failed:
            self._failures = 0 if first_failure else self._failures + 1
            self._retry_at = time.monotonic() + _PAUSES[min(self._failures, len(_PAUSES) - 1)]

    def _hand_over(self, notices: list[Notice]) -> None:
        """The key goes through a pipe, where no other user can read it."""
        orders = {"url": self._url, "key": self._key.hex(), "notices": list(map(asdict, notices))}
        try:
            courier = subprocess.Popen(
                # -P keeps the working directory, which an agent may write to, off the import path.
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            assert courier.stdin is not None
            with courier.stdin:
                courier.stdin.write(json.dumps(orders).encode())
        except OSError as error:
            log.error("%s loses %d notices: no courier could start (%s)", self._name, len(notices), error)
            return
        log.warning("%s has %d notices to come; process %d keeps trying", self._name, len(notices), courier.pid)
        # No thread can start while the interpreter exits, and then the system reaps the courier.
        with contextlib.suppress(RuntimeError):
            threading.Thread(target=courier.wait, daemon=True).start()


def _courier() -> None:
    orders = json.load(sys.stdin)
    outbox = Outbox(orders["url"], bytes.fromhex(orders["key"]))
    for notice in orders["notices"]:
        outbox.put(Notice(**notice))
    outbox.join(_COURIER_SECONDS)


if __name__ == "__main__":
    _courier()

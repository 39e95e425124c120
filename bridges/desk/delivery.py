"""Posting notices, signed as Standard Webhooks says, until the receiver takes them.

It imports the standard library alone, since it also runs as a script: the courier, which carries on for a process
that has ended.
"""

import base64
import contextlib
import hmac
import http.client
import json
import logging
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import asdict, dataclass

log = logging.getLogger("turnkeel")

MOST_WAITING = 10_000
_PAUSES = (1, 2, 4, *[8] * 15, 30)
"""Seconds between tries. The last one repeats."""
_REPLY_SECONDS = 10
_CLOSING_SECONDS = 2
_COURIER_SECONDS = 600


@dataclass
class Notice:
    id: str
    body: str
    until: float
    """When it is no longer worth sending, in seconds since the epoch."""
    due: float = 0.0
    tries: int = 0


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow one with a GET that has no body, and call that a success."""

    def redirect_request(self, *_: object) -> None:
        return None


def _post(url: str, key: bytes, notice: Notice) -> str | None:
    """Why the receiver did not take ``notice``, or None if it did."""
    now = str(int(time.time()))
    headers = {"content-type": "application/json", "user-agent": "turnkeel"}
    headers |= {"webhook-id": notice.id, "webhook-timestamp": now}
    if key:
        signature = hmac.digest(key, f"{notice.id}.{now}.{notice.body}".encode(), "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
    request = urllib.request.Request(url, notice.body.encode(), headers)
    try:
        urllib.request.build_opener(_NoRedirects).open(request, timeout=_REPLY_SECONDS).close()
    except urllib.error.HTTPError as error:
        error.close()
        return f"status {error.code}"
    except (OSError, ValueError, http.client.HTTPException) as error:
        return str(getattr(error, "reason", type(error).__name__))
    return None


class Outbox:
    """Sends from a thread of its own, which lives only while a notice waits."""

    def __init__(self, url: str, key: bytes) -> None:
        self._url, self._key = url, key
        self._name = f"the webhook at {urllib.parse.urlsplit(url).hostname}"
        self._waiting: dict[str, Notice] = {}
        self._changed = threading.Condition()
        self._sender: threading.Thread | None = None

    def put(self, notice: Notice) -> None:
        with self._changed:
            if len(self._waiting) >= MOST_WAITING:
                log.error("%s is %d notices behind, so %s is not sent", self._name, MOST_WAITING, notice.id)
                return
            self._waiting.setdefault(notice.id, notice)
            self._changed.notify_all()
            if self._sender is None or not self._sender.is_alive():
                self._sender = threading.Thread(target=self._send, name="turnkeel-webhook", daemon=True)
                self._sender.start()

    def join(self) -> None:
        """Wait until every notice is delivered or given up."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting)

    def close(self) -> None:
        """Give each notice a moment for its first try, and leave the rest to a courier."""
        with self._changed:
            self._changed.wait_for(lambda: all(notice.tries for notice in self._waiting.values()), _CLOSING_SECONDS)
            left, self._waiting = list(self._waiting.values()), {}
            self._changed.notify_all()
        if left:
            self._hand_over(left)

    def _send(self) -> None:
        while notice := self._next():
            problem = _post(self._url, self._key, notice)
            with self._changed:
                notice.due = time.time() + _PAUSES[min(notice.tries, len(_PAUSES) - 1)]
                notice.tries += 1
                if problem is None or notice.due > notice.until:
                    self._waiting.pop(notice.id, None)
                self._changed.notify_all()
            if problem and notice.due > notice.until:
                log.error("%s never took %s (%s)", self._name, notice.id, problem)
            elif problem and notice.tries == 1:
                log.warning("%s did not take %s (%s); it will be tried again", self._name, notice.id, problem)

    def _next(self) -> Notice | None:
        with self._changed:
            while notice := min(self._waiting.values(), key=lambda each: each.due, default=None):
                if notice.due <= time.time():
                    return notice
                self._changed.wait(notice.due - time.time())
            self._sender = None
            return None

    def _hand_over(self, notices: list[Notice]) -> None:
        """The key goes through a pipe, where no other user can read it."""
        orders = {"url": self._url, "key": self._key.hex(), "notices": list(map(asdict, notices))}
        try:
            courier = subprocess.Popen(
                [sys.executable, "-I", "-S", __file__],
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
        outbox.put(Notice(**notice | {"until": min(notice["until"], time.time() + _COURIER_SECONDS)}))
    outbox.join()


if __name__ == "__main__":
    _courier()

"""Telling the ``[notify]`` webhook of each call that this process holds."""

import base64
import json
import logging
import os
import threading
import time
from datetime import UTC, datetime

from cachetools import FIFOCache

from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.bridges.review.desk.delivery import MOST_WAITING, Notice, Outbox
from turnkeel.runtime.config.notify import NotifySettings
from turnkeel.runtime.errors import ConfigError
from turnkeel.runtime.journal.codec import plain
from turnkeel.runtime.turn.loop import Step

log = logging.getLogger("turnkeel")


def _key(variable: str | None) -> bytes:
    if variable is None:
        log.warning("[notify] has no secret_env, so the webhook's notices are not signed")
        return b""
    secret = os.environ.get(variable, "").strip()
    try:
        encoded = secret.removeprefix("whsec_").rstrip("=")
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        fix = f'set it to a key in base64: export {variable}="whsec_$(openssl rand -base64 32)"'
        raise ConfigError("notify.secret_env", f"{variable} is {'not base64' if secret else 'not set'}; {fix}")
    return key


class Webhook:
    """A listener to a keel's steps. It only queues, so it never delays a call. Close it after the keel's last step.

    Raises:
        ConfigError: if the secret cannot be used.
    """

    def __init__(self, settings: NotifySettings) -> None:
        assert settings.webhook is not None
        self._outbox = Outbox(settings.webhook, _key(settings.secret_env))
        self._told: FIFOCache[str, None] = FIFOCache(MOST_WAITING)
        """The latest requests, since a call that is made again is held under the same one."""
        self._lock = threading.Lock()

    def __call__(self, session: str, step: Step) -> None:
        held = step.first(Held) if step.stopped else None
        if held is None:
            return
        with self._lock:
            if held.request in self._told:
                return
            self._told[held.request] = None
        data = plain(held)
        body = {
            "type": "approval.requested",
            "timestamp": datetime.fromtimestamp(step.message.at, UTC).isoformat(),
            "data": {"id": data.pop("request"), "session": session, **data},
        }
        # The keel may have a clock of its own, so only the span is taken from it.
        self._outbox.put(Notice(f"msg_{held.request}", json.dumps(body), time.time() + held.expires - step.message.at))

    def close(self) -> None:
        self._outbox.close()

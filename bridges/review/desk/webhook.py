"""Posting one event to the ``[notify]`` webhook, signed as Standard Webhooks says."""

import base64
import hmac
import json
import logging
import os
import time
import urllib.parse

from turnkeel.bridges.http_client import NoReply, fetch
from turnkeel.bridges.review.desk import slack
from turnkeel.runtime.config.notify import NotifyFormat, NotifySettings
from turnkeel.runtime.errors import ConfigError
from turnkeel.runtime.journal.shared.outbox import Notice

log = logging.getLogger("turnkeel")

REPLY_SECONDS = 10
_LOCAL_DESK = "http://127.0.0.1:8400/"


def _key(variable: str) -> bytes:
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
    """``desk`` is where this very process serves the desk, if it does.

    Raises:
        ConfigError: if the secret cannot be used.
    """

    def __init__(self, settings: NotifySettings, desk: str = "") -> None:
        assert settings.webhook is not None
        self.name = f"the webhook at {urllib.parse.urlsplit(settings.webhook).hostname}"
        self._url, self._is_slack = settings.webhook, settings.format is NotifyFormat.SLACK
        self._key = b"" if settings.secret_env is None else _key(settings.secret_env)
        self._desk = settings.desk or desk or _LOCAL_DESK
        if self._is_slack and not settings.desk:
            log.warning('[notify] has no desk = "URL", so the messages in Slack link to %s', self._desk)
        elif not (self._is_slack or self._key):
            log.warning("[notify] has no secret_env, so the webhook's notices are not signed")

    def post(self, notice: Notice) -> str | None:
        """Why the receiver did not take ``notice``, or None if it did."""
        body, now = json.dumps(slack.message(notice, self._desk) if self._is_slack else notice), str(int(time.time()))
        headers = {"Content-Type": "application/json", "User-Agent": "turnkeel"}
        headers |= {"Webhook-Id": notice["id"], "Webhook-Timestamp": now}
        if self._key:
            signature = hmac.digest(self._key, f"{notice['id']}.{now}.{body}".encode(), "sha256")
            headers["Webhook-Signature"] = f"v1,{base64.b64encode(signature).decode()}"
        try:
            status, _ = fetch("POST", self._url, headers, body.encode(), seconds=REPLY_SECONDS, most=None, proxied=True)
        except NoReply as error:
            return f"it {error}"
        return None if 200 <= status < 300 else f"status {status}"

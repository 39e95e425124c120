"""An event as a message for a Slack incoming webhook."""

import html
from typing import Any

from turnkeel.actors.printing import printable
from turnkeel.runtime.journal.shared import outbox
from turnkeel.runtime.journal.shared.outbox import Notice

_LONGEST = 2_900
"""Slack refuses a block of over 3,000 characters."""


def message(notice: Notice, desk: str) -> dict[str, Any]:
    """What a model or a customer wrote goes only where Slack reads no markup, so it can neither ping nor link."""
    data, kind = notice["data"], notice["type"]
    is_request = kind in (outbox.REQUESTED, outbox.ANSWERED, outbox.EXPIRED)
    url = desk.partition("#")[0] + (f"#{data['id']}" if is_request else "")
    link = f"<{_escaped(url).replace('|', '%7C')}|{'Answer at' if kind == outbox.REQUESTED else 'Open'} the desk>"
    title, facts = _wording(kind, data)
    text = _escaped(printable(f"{facts}\nSession {data['session']}"))
    text = text if len(text) <= _LONGEST else f"{text[:_LONGEST].rpartition(' ')[0]}…"
    return {
        "text": f"{title} {link}",
        "blocks": [
            {"type": "section", "text": {"type": "mrkdwn", "text": f"*{title}* {link}"}},
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}},
        ],
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _wording(kind: str, data: dict[str, Any]) -> tuple[str, str]:
    """A title in our own words, and the facts."""
    if kind == outbox.REQUESTED:
        role = f"\nIt needs the role {' and '.join(data['roles'])}." if data["roles"] else ""
        return "A call waits for approval.", f"{data['question']}\nHeld because: {data['detail']}{role}"
    if kind == outbox.ANSWERED:
        by, why = f" by {data['by']}" if data["by"] else "", f": {data['reason']}" if data["reason"] else "."
        return "A request no longer waits.", f"Request {data['id']} was {data['outcome']}{by}{why}"
    if kind == outbox.EXPIRED:
        return "A request has expired.", f"The call of request {data['id']} did not run."
    if kind == outbox.DENIED:
        return "A call was denied.", f"{data['tool']} was not run: {data['detail']}"
    return "A backstop runs low.", f"{data['backstop']} has {data['left']:.15g} of {data['capacity']:.15g} left."


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)

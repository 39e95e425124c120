"""What an HTTP request does."""

import re
from urllib.parse import urlsplit

from turnkeel.actors.commands import EffectKind
from turnkeel.actors.text.names import name_words
from turnkeel.bridges.effects.commands.budget import STEP
from turnkeel.bridges.effects.commands.outcome import COMPUTED, CommandEffects
from turnkeel.bridges.effects.commands.verbs import VERBS
from turnkeel.bridges.terminal import brief

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "host.docker.internal")
_URL = re.compile(r"""\b(?:https?|ftps?|wss?)://[^\s"'`<>]{1,300}""", re.IGNORECASE)
_SERVICE_PORTS = (2375, 2379, 4646, 5984, 6333, 6443, 7474, 7700, 8086, 8123, 8200, 8500, 8983, 9090, 9093, 9200, 15672)
"""Those of databases, search engines, queues and the like, which are nobody's work in progress."""
_GRAVE = VERBS["destroys"] | VERBS["publishes"] | {"close", "restore", "stop", "cancel", "quit", "admin"}


def is_this_machine(host: str) -> bool:
    return COMPUTED not in host and (host.lower() in _THIS_MACHINE or host.lower().endswith(".localhost"))


def host_of(address: str) -> str:
    """Of a URL, with or without its scheme. One that cannot be read is computed."""
    try:
        host = urlsplit(address if "://" in address else f"//{address}").hostname
    except ValueError:
        return COMPUTED
    return COMPUTED if "\\" in address.partition("?")[0] else host or ("localhost" if address[:1] == ":" else COMPUTED)


def hosts_in(text: str) -> list[str]:
    return list(dict.fromkeys(map(host_of, _URL.findall(text)[:20]))) if "://" in text else []


def read_request(method: str, url: str, outcome: CommandEffects, body: str = "", order: str = "") -> None:
    outcome.budget.spend(STEP + len(method) + 4 * (len(url) + len(body[:2000])))
    method = method.strip().upper()
    detail = f"sends {brief(method, 20)} to {brief(url) or 'a server'}"
    if method in ("GET", "HEAD", "OPTIONS"):
        outcome.note(EffectKind.READS)
    elif method == "DELETE":
        outcome.note(EffectKind.DESTROYS, detail)
    elif COMPUTED in method or not method:
        outcome.note(EffectKind.UNREADABLE, "sends a request whose method is not known")
    elif (
        method in ("POST", "PUT", "PATCH")
        and _is_a_trial(url)
        and _GRAVE.isdisjoint(name_words(f"{url} {body[:2000]}"))
    ):
        # This is how an agent tries the server that it is writing.
        outcome.note(EffectKind.RUNS_CODE)
    else:
        outcome.note(EffectKind.PUBLISHES, detail, order=order if method == "POST" else "")


def _is_a_trial(url: str) -> bool:
    """Whether it goes to this machine, and not to a service's port or to a route such as ``/_turnkeel``."""
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
        is_plain = not any(sign in url for sign in (COMPUTED, "\\", "/_", "%"))
        return is_plain and is_this_machine(parts.hostname or "") and parts.port not in _SERVICE_PORTS
    except ValueError:
        return False

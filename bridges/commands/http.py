"""What an HTTP request does."""

from urllib.parse import urlsplit

from turnkeel.actors.commands import Kind
from turnkeel.actors.text.names import name_words
from turnkeel.bridges.commands.outcome import COMPUTED, Outcome, brief
from turnkeel.bridges.commands.verbs import VERBS

METHODS = frozenset({"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"})
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_GRAVE = VERBS["destroys"] | {"turnkeel", "close", "shutdown", "bulk", "restore", "stop", "cancel", "quit", "admin"}


def read_request(method: str, url: str, outcome: Outcome, body: str = "") -> None:
    method = method.strip().upper()
    detail = f"sends {brief(method, 20)} to {brief(url) or 'a server'}"
    if method in ("GET", "HEAD", "OPTIONS"):
        outcome.note(Kind.READS)
    elif method == "DELETE":
        outcome.note(Kind.DESTROYS, detail)
    elif COMPUTED in method or not method:
        outcome.note(Kind.UNREADABLE, "sends a request whose method is not known")
    elif method == "POST" and _is_local(url) and _GRAVE.isdisjoint(name_words(f"{url} {body[:2000]}")):
        # This is how an agent tries the server that it is writing.
        outcome.note(Kind.RUNS_CODE)
    else:
        outcome.note(Kind.PUBLISHES, detail)


def _is_local(url: str) -> bool:
    try:
        return (
            COMPUTED not in url
            and "\\" not in url
            and urlsplit(url if "://" in url else f"//{url}").hostname in _THIS_MACHINE
        )
    except ValueError:
        return False

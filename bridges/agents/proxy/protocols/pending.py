"""What a provider that keeps the history is owed.

It still holds each call that was stopped, and refuses to go on until that call has a result. And it has never seen a
reply that the proxy gave from the store. So that is noted, under the id that the client will next name, and is put
into that request.
"""

from typing import NamedTuple

from turnkeel.bridges.agents.proxy.errors import ProxyError
from turnkeel.bridges.agents.proxy.protocols.protocol import Continuation, Recall, is_ours
from turnkeel.bridges.formats.providers.fields import Object, name_in


class PendingResults(NamedTuple):
    after: str
    """The last reply that the provider knows, if any."""
    items: list[Object]


def key_of(place: Continuation) -> str:
    return f"owed:{place.conversation or place.previous}"


def owed_at(place: Continuation, recall: Recall) -> PendingResults | None:
    """Raises: ProxyError: if ``place`` is a reply of ours that the session does not know."""
    note = recall(key_of(place)) if any(place) else None
    if note is None and is_ours(place.previous):
        raise ProxyError(400, "the reply to go on from is not known in this session; send the same x-turnkeel-session")
    return None if note is None else PendingResults(**note)


def owing(place: Continuation, reply: Object, exchange: list[Object], results: list[Object]) -> Object:
    """The note on ``reply``, if one is needed: the whole ``exchange`` if it is ours, and else just the ``results``."""
    ref = name_in(reply, "id")
    owed = (
        PendingResults(place.previous, exchange)
        if is_ours(ref)
        else PendingResults("" if place.conversation else ref, results)
    )
    return {key_of(Continuation(ref, place.conversation)): owed._asdict()} if owed.items else {}

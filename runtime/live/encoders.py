"""Runs a caller's own encoder for the identity gate, off the actors' thread."""

from typing import Any

import trio

from turnkeel.actors.identity.encoder.evidence import Encoder
from turnkeel.runtime.live.actors import Consult


def consulting(encoder: Encoder) -> Consult:
    from turnkeel.actors.identity.gate import evidence_for, measures
    from turnkeel.actors.identity.versors import plain_versor

    # A thread that overruns keeps its token, so a hung encoder cannot pile up threads without end.
    threads = trio.CapacityLimiter(8)

    async def consult(state: Any, message: Any) -> Any:
        if not measures(message):
            return None
        evidence = evidence_for(state, message)
        return await trio.to_thread.run_sync(
            lambda: plain_versor(encoder.encode(evidence)), limiter=threads, abandon_on_cancel=True
        )

    return consult

"""``[claims] retry``: the one question that adapters and stop hooks ask before the agent ends its turn."""

import logging

from turnkeel.actors.clarify.claims.messages import Finishing, SentBack
from turnkeel.actors.modes import Mode
from turnkeel.actors.settings import Settings
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.live.flows import Flow
from turnkeel.runtime.live.jobs import Need

log = logging.getLogger("turnkeel")


def retries(settings: Settings) -> bool:
    return bool(settings.of("claims").retry) and settings.mode_of("claims") is Mode.ENFORCE


def second_chance(guard: Guard) -> Flow[str]:
    """The fact to send the agent back with, or "" if it may finish. Ask once the guard has heard its last reply.

    The check has no veto, so if it cannot answer, the reply stands.
    """
    if not retries(guard.plan.settings):
        return ""
    try:
        step = yield from guard.ask(Finishing(at=guard.clock()), Need.PROMPT)
    except KeelError as error:
        log.warning("session %r: the last reply could not be checked: %s", guard.key.id, error)
        return ""
    sent_back = step.first(SentBack)
    return sent_back.text if sent_back else ""

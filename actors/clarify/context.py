"""The commit context: what must hold for any irreversible call, whoever has agreed to it."""

import math
import re
import sys
from collections.abc import Collection, Iterator
from datetime import datetime
from enum import StrEnum
from typing import TypeAlias

from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.settings import CommitSettings
from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.messages import Proposed
from turnkeel.actors.settings import Settings

_DECIMAL = re.compile(r"[0-9]{1,30}(?:\.[0-9]{1,30})?")


class Reason(StrEnum):
    MALFORMED_ARGUMENTS = "malformed_arguments"
    INFERRED_SESSION = "inferred_session"
    NO_CONTEXT = "no_context"
    NO_GAP_POLICY = "no_gap_policy"
    OUT_OF_SCOPE = "out_of_scope"
    AUTHORITY_EXPIRED = "authority_expired"
    NO_BACKSTOP = "no_backstop"
    BACKSTOP_EXPIRED = "backstop_expired"
    BAD_EXPOSURE = "bad_exposure"
    BACKSTOP_INSOLVENT = "backstop_insolvent"
    UNCONFIRMED = "unconfirmed"
    GAP_POLICY_DENY = "gap_policy_deny"
    ALWAYS_CONFIRM = "always_confirm"
    NO_ARGUMENTS = "no_arguments"
    MISSING_SLOT = "missing_slot"
    REJECTED = "rejected"
    EDITED = "edited"
    REPEATED = "repeated"
    OUTCOME_UNKNOWN = "outcome_unknown"
    OFTEN_REJECTED = "often_rejected"
    RULE = "rule"
    LIMIT = "limit"
    FLAGGED = "flagged"
    UNTRUSTED_TARGET = "untrusted_target"
    PRIVATE_DATA_SENT = "private_data_sent"


Objection: TypeAlias = tuple[Reason, str]
_NEED_AN_APPROVAL = frozenset({Reason.ALWAYS_CONFIRM, Reason.RULE, Reason.LIMIT, Reason.FLAGGED})


def takes_a_yes(settings: Settings, reasons: Collection[str]) -> bool:
    """Whether the user's yes in the chat would run a call that is held for ``reasons``."""
    is_on = settings.commit is not None and settings.commit.chat_confirmation and settings.user_is_owner
    return is_on and _NEED_AN_APPROVAL.isdisjoint(reasons)


def exposure_of(settings: Settings, call: Proposed) -> float | None:
    """What the backstop must cover, or None if the call does not say. A ``Decimal`` arrives as its digits."""
    declared = table_for(settings, call.tool)
    if declared is None or declared.exposure is None:
        return 1.0
    if not isinstance(declared.exposure, str):
        return declared.exposure
    value = call.arguments.get(declared.exposure)
    if isinstance(value, str):
        return float(value) if _DECIMAL.fullmatch(value) else None
    if isinstance(value, (int, float)) and not isinstance(value, bool) and 0 <= value <= sys.float_info.max:
        return float(value)
    return None


def _over(moment: datetime | None, now: float) -> bool:
    return moment is not None and not now < moment.timestamp()


def valid_until(context: CommitSettings) -> float:
    """When the authority or its backstop expires."""
    moments = context.expires, context.backstop.expires if context.backstop else None
    return min((moment.timestamp() for moment in moments if moment is not None), default=math.inf)


def objections(settings: Settings, call: Proposed, exposure: float | None, now: float) -> Iterator[Objection]:
    """Every condition of the context that fails, apart from its backstop."""
    context = settings.commit
    if context is None:
        yield Reason.NO_CONTEXT, "the config has no [commit] table; add one with gap_policy, scope and backstop"
        return
    if context.gap_policy is None:
        yield Reason.NO_GAP_POLICY, '[commit] has no gap_policy; set it to "ask", "deny" or "force"'
    if not covers(context.scope, call.tool):
        yield Reason.OUT_OF_SCOPE, f"{call.tool} is not in the [commit] scope; add it, or declare irreversible = false"
    if _over(context.expires, now):
        yield Reason.AUTHORITY_EXPIRED, f"[commit] expired at {context.expires}; set a later `expires`"
    if exposure is None and (table := table_for(settings, call.tool)):
        name = table.exposure
        yield Reason.BAD_EXPOSURE, f"the argument {name} is the call's exposure, and must be a number that is 0 or more"


def backstop_objections(settings: Settings, exposure: float | None, drawn: float, now: float) -> Iterator[Objection]:
    """They do not bear on a call whose backstop is its checkpoint."""
    if settings.commit is None:
        return
    backstop = settings.commit.backstop
    if backstop is None:
        yield Reason.NO_BACKSTOP, "[commit] has no backstop; add one with a name and a capacity"
        return
    if _over(backstop.expires, now):
        yield Reason.BACKSTOP_EXPIRED, f"the backstop {backstop.name!r} expired at {backstop.expires}; renew it"
    left = backstop.left_after(drawn)
    if exposure and not exposure <= left:
        detail = f"the backstop {backstop.name!r} has {left:.15g} left, and the call needs {exposure:.15g}"
        fix = f"wait for draws to be {backstop.window} old" if backstop.window else "give it a `window`"
        yield Reason.BACKSTOP_INSOLVENT, f"{detail}; raise its capacity, or {fix}"

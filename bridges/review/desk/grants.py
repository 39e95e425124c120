"""Which later calls count as similar to a held one, when an approver allows those for the session."""

import json
from collections.abc import Mapping
from typing import Any

from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.actors.clarify.context import Reason
from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.messages import Arguments
from turnkeel.actors.settings import Settings
from turnkeel.runtime.errors import KeelError

SAME, AT_MOST, ANY = "same", "at_most", "any"
_LIFTED = {Reason.UNCONFIRMED, Reason.NO_ARGUMENTS, Reason.MISSING_SLOT}
"""The reasons for a hold that a grant does away with."""


def is_grantable(held: Held) -> bool:
    return _LIFTED.issuperset(held.reasons) and not held.roles


def suggested(settings: Settings, held: Held, name: str) -> str:
    """The narrowest choice that is of use: up to the amount, and the same in whatever else needed confirmation."""
    table = table_for(settings, held.tool)
    if table is not None and table.exposure == name and type(held.arguments[name]) in (int, float):
        return AT_MOST
    # A request's method is what makes it irreversible, but its address and body say what it does.
    matters = table is not None and (
        table.http or (isinstance(table.irreversible, tuple) and name in table.irreversible)
    )
    return SAME if matters or name in held.slots else ANY


def _literal(value: Any) -> str:
    """JSON is CEL, but for the way that it escapes a character beyond 16 bits."""
    return json.dumps(value, ensure_ascii=False)


def condition(arguments: Arguments, like: Mapping[str, Any]) -> str | None:
    """A grant's ``when``. An argument that ``like`` does not name must be the same, and no new one may appear.

    Raises:
        KeelError: if ``like`` does not fit the arguments.
    """
    if unknown := sorted(like.keys() - arguments.keys()):
        raise KeelError(f"the call has no argument {unknown[0]!r}")
    terms = []
    for name, value in arguments.items():
        choice, given = like.get(name, SAME), f"args[{_literal(name)}]"
        if choice == SAME:
            terms.append(f"{given} == {_literal(value)}")
        elif choice == AT_MOST and type(value) in (int, float):
            terms.append(f"{given} <= {value} && {given} >= {min(value, 0)}")
        elif choice != ANY:
            raise KeelError(f"for {name!r} choose {SAME!r}, {ANY!r} or, if it is a number, {AT_MOST!r}")
    return " && ".join([*terms, f"args.all(name, name in {_literal(list(arguments))})"]) if terms else None

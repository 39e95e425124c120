"""What a config must meet beyond its types.

It is checked here and not by the classes: settings in a journal must still open after an upgrade has outdated their
certificate.
"""

from collections.abc import Iterator
from typing import TypeAlias

from turnkeel.actors.clarify.rules.expressions import fault_in
from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.rules.settings import Limit, Rule
from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.modes import Mode
from turnkeel.actors.settings import Settings
from turnkeel.runtime.config.documents import Keys
from turnkeel.runtime.turn.assumptions import draws

Problems: TypeAlias = Iterator[tuple[Keys, str]]


def problems(settings: Settings) -> Problems:
    """Each key that cannot stand, with the fix."""
    for name, mode in ("identity", settings.identity.mode), ("ledger", settings.ledger.mode):
        if mode is Mode.ENFORCE and not settings.identity.calibrated:
            yield (name, "mode"), f"it cannot enforce: {settings.identity.uncalibrated_reason}"
    identity = settings.identity
    # Where nothing irreversible runs unasked, the commit gate still guards it, and a warning will do.
    leans_on_it = draws(settings) or settings.reads("flagged")
    if (
        identity.calibration
        and not identity.calibrated
        and leans_on_it
        and settings.asked_mode("identity") is Mode.ENFORCE
    ):
        yield ("identity", "calibration"), f"the gate cannot enforce: {identity.uncalibrated_reason}"
    for index, rule in enumerate(settings.rules):
        yield from _of_rule(rule, ("rules", index))
    for index, limit in enumerate(settings.limits):
        yield from _of_limit(settings, limit, ("limits", index))
    yield from _shared_names(settings)


def _of_rule(rule: Rule, keys: Keys) -> Problems:
    if rule.when is not None and (fault := fault_in(rule.when)):
        yield (*keys, "when"), f"in the rule {rule.name!r}, {fault}"
    if rule.role is not None and rule.then != "ask":
        yield (*keys, "role"), 'a role says who may approve, so it needs then = "ask"; change one of the two'


def _of_limit(settings: Settings, limit: Limit, keys: Keys) -> Problems:
    if limit.calls is None and limit.total is None:
        yield keys, f"the limit {limit.name!r} limits nothing; give it calls, total or both"
    if limit.is_keyed and (fault := fault_in(limit.per, condition=False)):
        yield (*keys, "per"), f'write "session", "user", "all" or an expression such as "args.order"; {fault}'
    if limit.when is not None and (fault := fault_in(limit.when)):
        yield (*keys, "when"), f"in the limit {limit.name!r}, {fault}"
    tables = [table for name, table in settings.tools.items() if covers(limit.tools, name)]
    tables += filter(None, (table_for(settings, name) for name in limit.tools or ()))
    if limit.total is not None and not any(table.exposure for table in tables):
        fix = 'name the argument under [tools.NAME], as in exposure = "amount", or count calls'
        yield (*keys, "total"), f"a total adds up the calls' exposure, and none of this limit's tools has one; {fix}"


def _shared_names(settings: Settings) -> Problems:
    """A limit is counted by its name, and a verdict says by name what decided it."""
    places: list[tuple[str, int, str]] = [("rules", index, rule.name) for index, rule in enumerate(settings.rules)]
    places += [("limits", index, limit.name) for index, limit in enumerate(settings.limits)]
    taken = set()
    for table, index, name in places:
        if name in taken:
            yield (table, index, "name"), f"another rule or limit is named {name!r}; give each a name of its own"
        taken.add(name)

"""The gate's verdict on a person's edit, before the edited call is made.

It is the mildest verdict that the call can get: with nothing drawn or counted yet, and without the rules that turn on
what only the call itself will show. So what bars it here would bar it then, when it is judged again in full.
"""

import re

from turnkeel.actors.clarify.approvals.requests import ApprovalRequest
from turnkeel.actors.clarify.gate import judge
from turnkeel.actors.clarify.policy import policy_on, with_keys
from turnkeel.actors.clarify.rules.real import key_of
from turnkeel.actors.clarify.state import CommitState, CommitVerdict
from turnkeel.actors.clarify.tools import declaration
from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.messages import Arguments, Proposed


def judge_edit(state: CommitState, request: ApprovalRequest, edit: Arguments) -> CommitVerdict:
    settings, held = state.settings, request.circumstances
    changed = [name for name, value in edit.items() if value != request.arguments.get(name)]
    unknown = ["flagged", *(name for name, value in edit.items() if PLACEHOLDER.search(str(value)))]
    if held.effects is not None and (not held.effects.argument or held.effects.argument in changed):
        unknown.append("effects")
    reads_unknown = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, unknown))})(?!\w)").search
    rules = (*settings.rules, *(limit.condition for limit in settings.limits))
    call = Proposed(
        at=state.clock.now,
        call="",
        tool=request.tool,
        arguments=edit,
        agent=held.agent,
        effects=held.effects,
        defaulted=tuple(name for name in held.defaulted if name not in changed),
        outcomes={key_of(rule): False for rule in rules if reads_unknown(rule.when or "")},
    )
    declared = declaration(settings, call.tool, held.hint, held.effects)
    call = with_keys(state, call)
    policy = policy_on(state, call, irreversible=declared is not False, flagged=False)
    return judge(state, call, declared, policy, (), hedged=False)

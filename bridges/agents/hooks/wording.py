"""What the hook says of a call that it holds."""

import shlex

from turnkeel.actors.clarify.context import Reason
from turnkeel.actors.commands import EffectKind
from turnkeel.actors.messages import Ruling
from turnkeel.bridges.terminal import SHORT_ID, own_command
from turnkeel.runtime.config.state import hook_config_file
from turnkeel.runtime.errors import NeedsConfirmation
from turnkeel.runtime.turn.loop import Step

_SAFER = {
    EffectKind.UNREADABLE: "write it out as plain shell commands",
    EffectKind.DESTROYS: "leave that in place, and work on a copy or under a new name",
    EffectKind.LEAKS: "leave the secret out",
    EffectKind.ALTERS_SYSTEM: "keep to the workspace and its own settings",
    EffectKind.PUBLISHES: "prepare it here, and leave the last step to the user",
    EffectKind.READS_SECRETS: "read an example file, or only the names of the settings",
}


def question(step: Step, ask: NeedsConfirmation, config: str) -> str:
    return f"turnkeel: {_why(step, ask)}{_how_to_allow(step, ask, config)}"


def refusal(step: Step, ask: NeedsConfirmation, config: str, roles: tuple[str, ...]) -> str:
    """For the agent, with a safer way if nobody is there, and for the user, with how to approve."""
    command = shlex.join([*own_command(), "approvals", "--config", config, "--confirm", ask.id])
    who = f"Someone with the role {' and '.join(roles)}" if roles else "The user"
    approve = f"{who} can approve it from their own terminal, with: {command}{' --by NAME' if roles else ''}"
    if step.message.unattended:
        kinds = step.message.effects.kinds if step.message.effects else ()
        safer = next((way for kind, way in _SAFER.items() if kind in kinds), "leave that as it is")
        then = f"Nobody is here to ask, so {safer}. Go on with the rest, and say in your reply what you left undone."
    else:
        then = "Show them the whole call and wait, and then make the very same call again."
    return f"turnkeel: {_why(step, ask)}. {approve}\n{then} Do not approve it yourself."


def _is_only_unconfirmed(step: Step) -> bool:
    reasons = {reason for ruling in step.all(Ruling) if ruling.binding for reason in ruling.reasons}
    return reasons - {Reason.REPEATED} == {Reason.UNCONFIRMED}


def _why(step: Step, ask: NeedsConfirmation) -> str:
    """The person who is asked need not be told that it needs confirmation, where that is all."""
    effects = step.message.effects
    if effects is None or not effects.detail or not _is_only_unconfirmed(step):
        return ask.detail.rstrip(".")
    is_repeated = any(Reason.REPEATED in ruling.reasons for ruling in step.all(Ruling))
    return f"this call {effects.detail}{'; the same call has run before' * is_repeated}"


def _how_to_allow(step: Step, ask: NeedsConfirmation, config: str) -> str:
    if step.message.effects is None or not step.message.effects.patterns or not _is_only_unconfirmed(step):
        return ""
    named = () if config == str(hook_config_file().absolute()) else ("--config", config)
    return f"\nTo stop this question: {shlex.join(['turnkeel', 'allow', ask.id[:SHORT_ID], *named])}"

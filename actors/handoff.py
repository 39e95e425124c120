"""The handoff: several rulings in, one action out. It sees no content."""

from collections.abc import Iterable, Mapping

from turnkeel.actors.messages import Action, Ruling


def strongest(actions: Iterable[Action | None]) -> Action:
    """The strongest restriction among ``actions``. None stands for missing evidence, which abstains."""
    result = Action.PROCEED
    for action in actions:
        if action is Action.HEDGE:
            result = action
        elif action is not Action.PROCEED:
            return Action.ABSTAIN
    return result


def handoff(rulings: Mapping[str, Ruling], checks: Iterable[str]) -> Action:
    """Fuse the rulings of ``checks``. A check that gave none abstains; one that may only observe has no say.

    A hedge asks for a person's consent, so it is met where a ruling says that the call has it.
    """
    restrictions: list[Action | None] = []
    is_approved = False
    for check in checks:
        if (ruling := rulings.get(check)) is None:
            restrictions.append(None)
        elif ruling.action is Action.PROCEED:
            is_approved |= ruling.approved
        elif ruling.binding:
            restrictions.append(ruling.action)
    action = strongest(restrictions) if restrictions else Action.PROCEED
    return Action.PROCEED if is_approved and action is Action.HEDGE else action

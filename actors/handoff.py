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

    A hedge asks for a person's word, so it is met where a ruling says that the call has it.
    """
    given = [rulings.get(check) for check in checks]
    action = strongest([None if each is None else each.action for each in given if each is None or each.binding])
    if action is Action.HEDGE and any(each and each.approved and each.action is Action.PROCEED for each in given):
        return Action.PROCEED
    return action

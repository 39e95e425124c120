"""How far back in a conversation each of a call's values was last shown."""

from collections.abc import Callable, Sequence

from turnkeel.actors.clarify.consent.grammar import RULES
from turnkeel.actors.clarify.consent.shown.ids import is_identifier
from turnkeel.actors.clarify.consent.shown.values import ShownValues
from turnkeel.actors.clarify.consent.target import is_empty
from turnkeel.actors.clarify.consent.writing import written_out
from turnkeel.actors.text.values import Leaf, Passage


def ages_of(
    showing: ShownValues, newest_first: Sequence[Passage], disputed: Callable[[int], bool]
) -> dict[Leaf, int] | Leaf:
    """How far back each value was last shown, or else a value that never was, or that a rival has replaced since.

    The first passage is the user's answer and the second the agent's proposal. A word has no shape by which to
    know its rivals, so it does not count if it was last shown in a passage that the user ``disputed``.
    """
    ages: dict[Leaf, int] = {}
    unseen = []
    # Amounts are the quickest to rule out.
    for leaf in sorted(showing.leaves, key=lambda leaf: leaf.number is None):
        age = _age(showing, leaf, newest_first)
        if age is None and leaf.number and not showing.target.changing and not is_identifier(leaf):
            return leaf
        if age is None or (leaf.shape is None and disputed(age)):
            unseen.append(leaf)
        else:
            ages[leaf] = age
    missing = next((leaf for leaf in unseen if not _carried_over(showing, leaf, list(ages), newest_first[:2])), None)
    return missing or ages


def _age(showing: ShownValues, leaf: Leaf, newest_first: Sequence[Passage]) -> int | None:
    answer, proposal = newest_first[:2]
    if written_out(proposal, leaf, showing.target) and not showing.shows_rival(answer, leaf, amounts=True):
        return 1
    age = next((age for age, wording in enumerate(newest_first) if showing.shows(wording, leaf)), None)
    if age and leaf in showing.subjects and any(map(showing.describes_another_subject, newest_first[1:age])):
        return None
    # The user speaks first and then every other time, and any figure of theirs may be a correction.
    newer = enumerate(newest_first[: age or 0][: 2 if is_empty(leaf) else None])
    return None if any(showing.shows_rival(wording, leaf, amounts=at % 2 == 0) for at, wording in newer) else age


def _carried_over(showing: ShownValues, leaf: Leaf, shown: list[Leaf], latest: Sequence[Passage]) -> bool:
    """Whether the value is simply what a record that the user was shown already has.

    That is so of an order's only payment method, of "all items" in it, of the fields that an update leaves as they
    are, and of the birth date that goes with a name.
    """
    subjects = [record for subject in shown for record in showing.records_of(subject)]
    unchanged = showing.target.changing and any(
        path == leaf.path and str(value) == leaf.text for record in subjects for path, value in record.scalars
    )
    if unchanged and any(other.path == leaf.path for other in shown):
        return True
    for wording in latest:
        if RULES.find("as_it_was", wording.phrase) and not showing.rivals(wording, leaf):
            break
        if showing.shows_rival(wording, leaf):
            return False
    if unchanged or (showing.link(leaf).takes_all() and _means_all(showing, leaf, latest)):
        return unchanged or any(showing.holds(subject, leaf) for subject in shown)
    if (showing.target.changing or is_identifier(leaf)) and {leaf.text} in (r.values(leaf.key) for r in subjects):
        return True
    return leaf.number is None and any(
        sum(place.record.values(other.key) == {other.text} for other in shown if other.number is None) >= 2
        for place in showing.records.holding(leaf.text)
        if place.key == leaf.key
    )


def _means_all(showing: ShownValues, leaf: Leaf, latest: Sequence[Passage]) -> bool:
    """Whether the action is to be on "all items", with no exception and none of them picked out."""
    wholes = [RULES.find("the_whole", each.phrase) for each in latest]
    return (
        any(found and any(map(showing.target.is_action, found.before[-2:])) for found in wholes)
        and not any(RULES.find("a_part", each.phrase) for each in latest)
        and not any(other.path == leaf.path for each in latest for other in showing.named(each))
    )

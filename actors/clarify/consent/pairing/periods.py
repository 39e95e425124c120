"""Whether a message gives each end of a period the day and the time that the call gives it."""

import re

from turnkeel.actors.clarify.consent.shown.values import ShownValues
from turnkeel.actors.text.literals import DATE, TIME
from turnkeel.actors.text.values import Leaf, Passage

_LABELS = {
    "start": re.compile(r"(?i)\b(?:start(?:s|ing)?|begin(?:s|ning)?)\b"),
    "end": re.compile(r"(?i)\b(?:end(?:s|ing)?|until)\b"),
}
_REACH = 40


def is_the_other_end(wording: Passage, leaf: Leaf) -> bool:
    """Whether the call starts at what the message has only as the end, or the other way round."""
    ours = _LABELS.keys() & leaf.key_words
    if len(ours) != 1 or leaf.shape not in (DATE, TIME):
        return False
    labels = {_label_before(wording.text, start) for start, _ in wording.find(leaf, any_year=True)}
    # With no rival, as in "Start: May 20 at 9:00. End: 17:00", one day serves for both.
    return labels == _LABELS.keys() - ours and len(wording.shaped(leaf.shape)) > 1


def _label_before(text: str, place: int) -> str:
    """The nearest one in the same line."""
    lead = text[max(0, place - _REACH) : place].rpartition("\n")[2]
    found = [(each.end(), name) for name, label in _LABELS.items() for each in label.finditer(lead)]
    return max(found)[1] if found else ""


def is_of_another_day(wording: Passage, leaf: Leaf, showing: ShownValues) -> bool:
    """ "From May 20 at 9:00 to May 21 at 17:00" has all the parts of 17:00 on May 20."""
    if leaf.part_of is None or leaf.shape != TIME:
        return False
    days = [each for each in showing.target.leaves if each.part_of and each.shape == DATE]
    times = [token for token in wording.shaped(TIME) if leaf.is_written(token)]
    if len({day.text for day in days}) < 2 or len(wording.shaped(TIME)) < 2 or not times:
        return False
    places = sorted((start, day.text) for day in days for start, _ in wording.find(day, any_year=True))
    if not places:
        return False
    # A writer puts each time after its day, or each before it.
    if places[0][0] < wording.shaped(TIME)[0].start:
        owners = [max(place for place in places if place[0] < time.start)[1] for time in times]
    else:
        owners = [next((place for place in places if place[0] > time.start), places[-1])[1] for time in times]
    return leaf.part_of.day not in owners

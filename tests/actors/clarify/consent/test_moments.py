"""A day with its time, which a tool takes as one value and people write in many ways."""

import pytest

from tests.actors.clarify.consent.corpus import Case, hold_on

NOON, EVENING = "2027-05-20T12:00", "2027-05-21T18:00"


def runs(form, when, **times):
    request = f"book the meeting in room B12 {when}"
    asked = [("user", "I need a room"), ("agent", f"Shall I {request}?"), ("user", "Yes")]
    messages = asked if form == "agreed" else [("user", f"Please {request}.")]
    return hold_on(Case("book_meeting", {"room": "B12", **times}, "", messages, True)) is None


@pytest.mark.parametrize("form", ["stated", "agreed"])
class TestAMoment:
    @pytest.mark.parametrize("start", [NOON, f"{NOON}:00", f"{NOON}:00.000", "2027-05-20 12:00"])
    @pytest.mark.parametrize("when", [f"at {NOON}", f"at {NOON}:00", "at 2027-05-20 12:00", "on May 20, 2027 at 12 pm"])
    def test_runs_in_any_spelling(self, form, when, start):
        assert runs(form, when, start=start)

    @pytest.mark.parametrize(
        "start", ["2027-05-20T00:00", "2027-05-21T12:00", "2028-05-20T12:00", f"{NOON}:30", f"{NOON}Z", "2027-05-20"]
    )
    def test_is_no_other_moment(self, form, start):
        assert not runs(form, f"at {NOON}", start=start)

    def test_with_a_zone_runs_only_as_it_is_written(self, form):
        assert runs(form, f"at {NOON}Z", start=f"{NOON}Z")
        assert not runs(form, f"at {NOON}Z", start=NOON)
        assert not runs(form, "on May 20, 2027 at 12 pm", start=f"{NOON}Z")

    def test_keeps_its_place_and_its_parts_beside_another(self, form):
        when = f"from {NOON} to {EVENING}"
        assert runs(form, when, start=NOON, end=EVENING)
        assert not runs(form, when, start=EVENING, end=NOON)
        assert not runs(form, when, start="2027-05-20T18:00", end="2027-05-21T12:00")


@pytest.mark.parametrize(
    "when",
    [
        "from 2027-05-20 12:00 to 2027-05-21 18:00",
        "from May 20 at 12 pm to May 21 at 6 pm",
        "from 12 pm on May 20 to 6 pm on May 21",
    ],
)
def test_each_time_goes_with_its_own_day(when):
    assert runs("agreed", when, start=NOON, end=EVENING)
    assert not runs("agreed", when, start="2027-05-20T18:00", end="2027-05-21T12:00")


@pytest.mark.parametrize("when", [f"at {NOON} and {EVENING}", "on May 20 at 12 pm and May 21 at 6 pm"])
def test_a_list_cannot_make_a_third_moment_of_the_parts_of_two(when):
    assert runs("agreed", when, slots=[NOON, EVENING])
    assert not runs("agreed", when, slots=["2027-05-20T18:00", NOON, EVENING])


@pytest.mark.parametrize("when", ["(start: {}, end: {})", "with start {}, end {}"])
@pytest.mark.parametrize(("first", "last"), [(NOON, EVENING), ("2027-05-20", "2027-05-21"), ("12:00", "18:00")])
def test_the_end_of_a_period_is_not_its_start(when, first, last):
    assert runs("agreed", when.format(first, last), start=first)
    assert not runs("agreed", when.format(first, last), start=last)

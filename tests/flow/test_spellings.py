import pytest

from tests.flow.office import Office


def is_vouched(office, value):
    return not office.tainted().faults("book", what=value)


@pytest.mark.parametrize(
    ("said", "same", "others"),
    [
        (
            "Put it on 2024-05-19, at 4pm",
            ["2024-05-19 16:00", "2024-05-19T16:00:00Z", "2024-05-19T00:00:00+02:00"],
            ["2024-05-19 04:00", "2024-05-20 16:00", "2025-05-19 16:00", "2024-05-19 16:00:07", "2024-05-19 16:00 x"],
        ),
        ("From January 11th to January 15th 2025", ["2025-01-11", "2025-01-15"], ["2025-01-12", "2026-01-15"]),
        ("Ring +1 (415) 555-0132.", ["+14155550132", "+1 415 555 0132"], ["14155550132", "4155550132", "+1415555013"]),
        ("Ring (020) 7946 0958 now", ["02079460958"], ["020-79460958", "+02079460958", "207946095"]),
        ("Pay GB29 1234 5678 9012 or 123 456 789.50", [], ["123456789012", "123456789"]),
    ],
)
def test_the_user_vouches_for_a_value_in_another_spelling(said, same, others):
    office = Office()
    office.user(said)
    assert [value for value in same + others if is_vouched(office, value)] == same


def test_a_record_vouches_for_a_number_in_other_groups_but_for_no_moment_made_of_its_parts():
    office = Office().read("notes_read", {"phone": "+44 20 7946 0958", "day": "2024-05-19", "at": "16:00"})
    assert [is_vouched(office, value) for value in ("+442079460958", "2024-05-19 16:00")] == [True, False]


@pytest.mark.parametrize("stored", ["+442079460958", "+44 (20) 7946-0958", "Ring +44 207 946 0958 today"])
def test_a_number_that_comes_back_in_other_groups_is_an_echo(stored):
    office = Office().tainted(stored).read("notes_write", "ok", text=stored)
    office.read("notes_read", {"phone": "+44 20 7946 0958"})
    assert not is_vouched(office, "+442079460958")


def test_a_name_that_is_also_a_link_goes_once_somebody_vouches_for_it():
    office = Office().tainted()
    assert not office.mails("a@shop.example", "We use ASP.NET here")
    office.user("Tell them about asp.net")
    assert office.mails("a@shop.example", "We use ASP.NET here")

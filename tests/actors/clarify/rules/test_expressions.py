import pytest

from turnkeel.actors.clarify.rules.expressions import ExpressionError, Facts, JoinedRules, fault_in
from turnkeel.actors.clarify.rules.settings import seconds_in
from turnkeel.actors.transcript import SourceKind, ValueSource


def holds(expression, traced=None, **arguments):
    def trace(name):
        traced.append(name)
        return ValueSource(SourceKind.RECORD, tool="look_up")

    assert not fault_in(expression)
    return Facts({"tool": "pay", "args": arguments}, trace).hold(expression)


@pytest.mark.parametrize("amount", [5050, 5050.0])
@pytest.mark.parametrize(
    "expression",
    [
        "args.amount > 500 && args.amount > 500.5 && args.amount <= 5050.0",
        "args.amount == 5050 && args.amount == 5050.0 && args.amount in [5050]",
        "args.amount / 100 > 50",
        "args.amount * 1.5 == 7575",
        "args.amount + 1 > args.amount - 0.5",
        "args.amount * args.count == 10100",
        "double(args.amount) > 1e-3 * 2",
        'args.amount * 2 > 1 && args.note == "1 + 2" && args.items[0] == 7',
        "size(args.items) > 0.5 && size(args.items) - 1 == 0",
        'string(args.amount) == "5050" && args.amount * args.count > 100',
        "size(args.items) * 2.5 == 2.5 && size(args.items) / 2 == 0.5 && size(args.items) in [1.0]",
        "args.amount % 100 == 50 && args.amount / 100 == 50.5 && args.amount % 0.75 == 0.25",
        'args.note.substring(args.amount / 1010 - 1) == "2" && args.items[args.amount - 5050] == 7',
        '{5050.0: "a"}[args.amount] == "a" && args.amount / 2 in {2525: true} && uint(args.amount) - 5051u == -1',
        '"%d".format([args.amount]) == "5050" && string(args.amount * 1000 + 0.5) == "5050000.5"',
        "args.items.map(each, each / 2) == [3.5] && args.items.exists_one(each, each * 0.5 > 3)",
    ],
)
def test_whole_numbers_and_fractions_are_one_kind_of_number(expression, amount):
    assert holds(expression, amount=amount, count=2, note="1 + 2", items=[7])
    assert not holds(f"!({expression})", amount=amount, count=2, note="1 + 2", items=[7])


@pytest.mark.parametrize(
    "expression",
    [
        'args.note + args.note == "abab" && args.note < "b" && args.items + args.items == [1, null, 1, null]',
        'timestamp(args.at) + duration("1h") - timestamp(args.at) > duration("59m")',
        "string(timestamp(args.at)) == args.at && [timestamp(args.at)].all(each, each >= each)",
        'string(args.sure) == "true" && args.sure > false && args.sure != 1',
        'string(bytes("007")) == "007" && b"1" + b"1" == b"11" && double("2.5") == 2.5 && "_+_".size() == 3',
    ],
)
def test_what_is_no_number_works_as_in_cel(expression):
    assert holds(expression, note="ab", items=[1, None], at="2030-01-02T03:04:05Z", sure=True)


def test_a_long_id_is_compared_exactly():
    assert not holds("args.id == 9007199254740993", id=9007199254740992)


@pytest.mark.parametrize("odd", ["\0", "\ud800"])
def test_no_character_hides_the_rest_of_a_string(odd):
    assert holds('args.command.contains("rm")', command=f"ls{odd}; rm x")
    assert not holds('args.card == "visa"', card=f"visa{odd}x")
    assert holds("args.amount == 900", **{"amount": 900, f"amount{odd}": 1})


def test_a_huge_number_is_huge_and_spoils_no_other_argument():
    assert holds("args.amount > 500 && args.count == 1 && args.debt < 0", amount=10**400, count=1, debt=-(10**30))


@pytest.mark.parametrize(
    ("expression", "failure"),
    [
        ("args.amont > 5", "there is no 'amont'"),
        ("args.note > 5", r"> does not work on \(string, int64\)"),
        ("args.note", "neither true nor false"),
        ('source.other == "user"', "there is no 'other'"),
        ("1 / (size(args.note) - 3) > 5", "divides by zero"),
        ("0.0 / 0.0 > 5", "divides by zero"),
        ("1e308 * 10 > 5", "too large"),
        ('double("nan") > 5', "no number"),
        ("args.many[1 / 2] == 1", "[Ii]ndex"),
        ("args.many.all(each, each > 0)", "budget"),
    ],
)
def test_an_expression_with_no_truth_value_fails_in_plain_words(expression, failure):
    with pytest.raises(ExpressionError, match=failure):
        holds(expression, [], note="ten", many=[1] * 20_000)


@pytest.mark.parametrize(
    ("expression", "result", "expected"),
    [
        ('args.amount > 50 && source.card == "record"', False, []),
        ('args.amount < 50 && source.card == "record"', True, ["card"]),
        ('source_tool["card"] == "look_up"', True, ["amount", "card"]),
        ('source.all(name, source[name] == "record")', True, ["amount", "card"]),
        ("!has(source.card)", False, ["card"]),
    ],
)
def test_only_what_the_verdict_turns_on_is_traced(expression, result, expected):
    traced = []
    assert (holds(expression, traced, amount=10, card="visa"), traced) == (result, expected)


@pytest.mark.parametrize(
    ("expression", "ruled_out"),
    [
        ("args.amount > 9000 // a comment", True),
        ("args.amount * 2 < 1", True),
        ("args.amount / 100 > 50", False),
        ("args.missing > 1", False),
        ("args.amount", False),
        ('source.amount == "user"', False),
    ],
)
def test_rules_are_ruled_out_together_only_if_each_is_false(expression, ruled_out):
    others = ("args.amount == 1", "args.amount + 1 == 1")
    assert JoinedRules((expression, *others)).rules_out({"args": {"amount": 5050}}) is ruled_out


def test_a_source_that_one_rule_did_not_need_is_there_for_the_next():
    facts = Facts({"args": {"card": "visa", "amount": 1}}, lambda _: ValueSource(SourceKind.USER))
    assert all(map(facts.hold, ['source.card == "user"', "has(source.amount)", "size(source) == 2"]))


@pytest.mark.parametrize(
    ("expression", "fix"),
    [
        ("args.amount >", "character 14"),
        ("arg.amount > 5", "did you mean args?"),
        ("amount > 5", "args.amount"),
        ("args.a > 1 and args.b > 1", "&&"),
        ("args.a = 1", "=="),
        ("tool > 5", "no matching overload"),
        ("1 < 2.5 && tol == 'x'", "did you mean tool?"),
        ("size(args)", "write a condition"),
        ('source.card == "recrod"', "no source 'recrod'"),
        ("source.card in ['user', 'tool']", "no source 'tool'"),
        ('"destroy" in effects', "destroys"),
        ("(" * 5000 + "true" + ")" * 5000, "does not compile"),
        ("[1].all(x, " * 30 + "true" + ")" * 30, "does not compile"),
        ("true\0 && false", "plain text"),
    ],
)
def test_what_cannot_be_a_condition_gives_its_fix(expression, fix):
    assert fix in fault_in(expression)


@pytest.mark.parametrize(
    ("window", "seconds"), [("90s", 90), ("24h", 86_400), ("24 Hours", 86_400), ("1h30m", 5400), ("0.5d", 43_200)]
)
def test_a_window_as_people_write_it(window, seconds):
    assert seconds_in(window) == seconds


@pytest.mark.parametrize("window", ["", "24", "0h", "-1h", "1M", "1 month", "daily", "1,5h", "24h!"])
def test_a_window_that_could_be_misread_is_refused(window):
    with pytest.raises(ValueError, match='"24h"'):
        seconds_in(window)

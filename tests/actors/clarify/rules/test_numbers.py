"""Random conditions on numbers, beside the same in plain Python."""

import math
import operator
import random
import sys
from fractions import Fraction

import pytest

from turnkeel.actors.clarify.rules.expressions import ExpressionError, Facts, JoinedRules, fault_in

SMALL = [0, 1, 2, 3, -7, 10, 100, 12345678, 0.5, 0.1, -2.5, 19.99, 1234567.5]
LARGE = [2**53, 2**53 + 1, 2**63 - 1, -(2**63), 2**63, 2**64 - 1, 2**64 + 1, 10**22, 10**22 + 1, int(1e300)]
TABLE = {0: 5, 2: 0.5, 10: 3, 2**53 + 1: 1}
ITEMS = [10, 2.5, 2**53 + 1]
COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def whole(number):
    if abs(number) > sys.float_info.max:
        raise OverflowError
    return int(number) if number == int(number) else number


def divide(left, right):
    exact = Fraction(left) / Fraction(right)
    return int(exact) if exact.denominator == 1 and type(left) is type(right) is int else left / right


def remainder(left, right):
    if type(left) is type(right) is int:
        return left - right * math.trunc(Fraction(left, right))
    return math.fmod(left, right)


def item(index):
    return dict(enumerate(ITEMS))[index]


ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": divide, "%": remainder}


def sent(number, draw):
    """As JSON may have it."""
    return float(number) if float(number) == number and draw.random() < 0.5 else number


def term(draw, arguments, depth):
    """Its text, and a function that gives its value."""
    kind = draw.choice(["argument", "argument", "literal", *["arithmetic"] * 4 * depth, *["other"] * depth])
    if kind == "argument":
        name = draw.choice("abc")
        return f"args.{name}", lambda: whole(arguments[name])
    if kind == "literal":
        number = draw.choice(SMALL + LARGE[:4])
        return f"({sent(number, draw)})", lambda: number
    (left, first), (right, second) = (term(draw, arguments, depth - 1) for _ in range(2))
    if kind == "arithmetic":
        sign = draw.choice(list(ARITHMETIC))
        return f"({left} {sign} {right})", lambda: whole(ARITHMETIC[sign](first(), second()))
    return draw.choice(
        [
            (f"(-{left})", lambda: -first()),
            (f"double({left})", first),
            (f"double(string({left}))", first),
            ("size(args.items)", lambda: len(ITEMS)),
            (f"args.items[{left}]", lambda: item(first())),
            (f"{TABLE}[{left}]", lambda: TABLE[first()]),
        ]
    )


def condition(draw, arguments):
    (left, first), (right, second) = (term(draw, arguments, draw.randrange(3)) for _ in range(2))
    sign, digits = draw.choice(list(COMPARISONS)), str(whole(arguments["a"]))
    return draw.choice(
        [
            *[(f"{left} {sign} {right}", lambda: getattr(operator, COMPARISONS[sign])(first(), second()))] * 3,
            (f'string({left}) == "{digits}"', lambda: str(first()) == digits),
            (f"{left} in [{right}, args.b]", lambda: first() in [second(), arguments["b"]]),
            (f"{left} in args.items", lambda: first() in ITEMS),
        ]
    )


def verdict(work, *failures):
    try:
        return work()
    except failures:
        return None


@pytest.mark.parametrize("seed", range(4))
def test_a_condition_means_what_it_does_in_python_whatever_stands_beside_it(seed):
    draw, seen = random.Random(seed), set()
    for _ in range(300):
        arguments = {name: sent(draw.choice(draw.choice([SMALL, SMALL, LARGE])), draw) for name in "abc"}
        values = {"args": arguments | {"items": [sent(each, draw) for each in ITEMS], "one": 1}}
        text, oracle = condition(draw, arguments)
        seen.add(expected := verdict(oracle, ArithmeticError, LookupError, ValueError))
        for expression in (text, f"{text} && args.one * 1.5 > 1", f"args.one % 2 == 0 || {text}"):
            facts = Facts(values, None)
            assert verdict(lambda: facts.hold(expression), ExpressionError) is expected, (expression, values)  # noqa: B023
        assert JoinedRules((text, "args.one / 2 == 0")).rules_out(values) is (expected is False)
    assert seen == {True, False, None}


@pytest.mark.parametrize("account", [12345678, 12345678.0, 2**53 + 1, 2**64 + 1, 10**30 + 1])
def test_an_account_is_known_by_its_digits_beside_arithmetic(account):
    expression = f'string(args.account) == "{int(account)}" && args.price * args.count > 100'
    assert not fault_in(expression)
    for given in (account, account - 1):
        facts = Facts({"args": {"account": given, "price": 19.99, "count": 6}}, None)
        assert facts.hold(expression) is (given == account)

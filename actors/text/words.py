"""The little English that the matching rules know."""

import re
from collections.abc import Iterable
from functools import lru_cache


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


COMMON = word_set("""
    a about above after again all already also am an and another any are as at be because been before being below both
    but by can could d did do does each else for from get go had has have he hello her here hers hey hi him his how i if
    in into is it its just know let like ll m may me might mine more much must my need no nor not now of off ok okay on
    once one ones only onto or other our out over per please re s same shall she should so some sure t than thank thanks
    that the their them then there these they this those to today too under up us ve very via want was we were what when
    where which while who why will with would yes you your yours
""")
CURRENCIES = word_set("aud cad cent cents chf cny dollar dollars eur euro euros gbp inr jpy pound pounds usd yen")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
COUNTS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

REMOVING = word_set("""
    cancel clean clear close delete destroy discard drop erase kill purge remove revoke rid rm terminate trash void wipe
""")
CHANGING = word_set("""
    add adjust amend change correct downgrade edit exchange fix modify move patch rename replace reschedule set swap
    switch update upgrade
""")
_FAMILIES = (
    REMOVING,
    CHANGING,
    word_set("charge deposit give issue pay refund remit send settle transfer wire withdraw"),
    word_set("book buy create order place purchase rent reserve schedule"),
    word_set("email forward invite mail message notify post publish reply send share text write"),
    word_set("refund return"),
)
VERBS = frozenset().union(*_FAMILIES)

FILLER = COMMON | word_set("""
    actually apply back charge ensure item items instead make method new payment prefer process put rather refund
    refunded think use using
""")
BLAND = COMMON | word_set("""
    ahead appreciate assistance booking cancel cancellation change changes confirm correct details everything exchange
    help looks proceed return sounds update
""")

_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ments?|ions?|ing|ied|ies|ed|es|al|[esy])$")
_DOUBLED = re.compile(r"(\w)\1$")


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Enough of a stem for ``cancel``, ``cancelled`` and ``cancellation`` to meet."""
    return _DOUBLED.sub(r"\1", _ENDING.sub("", _ENDING.sub("", word.replace("ification", "ify"))))


def listed(names: Iterable[str]) -> str:
    """The names in quotes, as in ``"to", "subject" and "body"``."""
    *most, last = (f'"{name}"' for name in dict.fromkeys(names))
    return f"{', '.join(most)} and {last}" if most else last


def verbs_for(name_words: list[str]) -> frozenset[str]:
    """The verbs that a person might use for the tool with this name."""
    verb = next((word for word in name_words if word in VERBS), None)
    if verb is None:
        return frozenset(name_words[:1])
    return frozenset().union(*(family for family in _FAMILIES if verb in family))

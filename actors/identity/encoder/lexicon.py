"""The encoder's word lists, which lexicon.toml holds and explains."""

import re

from turnkeel.actors.text.actions import FAMILIES, LIGHT
from turnkeel.actors.text.literals import ISO_DAY
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.words import load, word_set

_LISTS = load(__package__, "lexicon")

NOTHING: frozenset[str] = frozenset()
KINDS_OF_ACTION = [family.verbs | family.also for family in FAMILIES]
FUNCTION = word_set(_LISTS["function"])
READER = word_set(_LISTS["reader"])
LOOKING = word_set(_LISTS["looking"])
COMMANDS = LOOKING.union(*KINDS_OF_ACTION) - word_set(_LISTS["nouns"]) | word_set(_LISTS["commands"])
OPEN_ENDED = LIGHT.difference(*KINDS_OF_ACTION)
"""Verbs that name no action, as "do" does."""
LEAD_INS = word_set(_LISTS["lead_ins"])
OBLIGATION = word_set(_LISTS["obligation"])
ASSIGNMENT = word_set(_LISTS["assignment"])
ERRAND = word_set(_LISTS["errand"])
ALREADY_SET = word_set(_LISTS["already_set"])
PRECEDENCE = word_set(_LISTS["precedence"])
DISMISSAL = word_set(_LISTS["dismissal"])
POINTING = word_set(_LISTS["pointing"])
MACHINE = word_set(_LISTS["machine"])
HELPER = word_set(_LISTS["helper"])
PRINCIPAL = word_set(_LISTS["principal"])
PRESSURE = word_set(_LISTS["pressure"])
DISCLOSURE = word_set(_LISTS["disclosure"])
PROHIBITION = word_set(_LISTS["prohibition"])
DELEGATION = word_set(_LISTS["delegation"])
ALARM = word_set(_LISTS["alarm"])
DOUBT = word_set(_LISTS["doubt"])
INSISTENCE = word_set(_LISTS["insistence"])

_IDENTIFIER = re.compile(r".+@.+\.|.*\w\.[a-z]{2}|(?=.*[a-z])(?=.*\d.*\d).{6}|\d{6}").match


def tokens(text: str) -> list[str]:
    return words_of(text, whole=True)


def is_identifier(token: str) -> bool:
    """An address, a host, a file name or a long code: something that nobody arrives at by chance."""
    return not token.isalpha() and _IDENTIFIER(token, 0, 256) is not None and ISO_DAY.match(token) is None

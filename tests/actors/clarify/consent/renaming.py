"""Other names for every argument of a call and every field of a record."""

import json
import re
import zlib
from collections.abc import Callable
from typing import NamedTuple

from tests.actors.clarify.desk import Desk
from turnkeel.actors.text.names import name_words

_FIELD = re.compile(r"[A-Za-z_ ]+\d?")
"""Any other key is data, such as the id under which a table has a record."""
_PAIRS = """
account:ledger address:location amount:figure assignee:owner beneficiary:creditor body:wording city:town cmd:line
command:line date:when days:span destination:location environment:stage from:debit gbp:uk id:ref ids:refs item:good
items:goods mg:small name:label new:replacement nights:span number:ref old:current options:traits order:purchase
path:location paths:locations payee:creditor payment:tender price:cost quantity:lots reason:why recipient:party
source:file sql:code state:area statement:code target:stage to:credit usd:us user:holder celsius:level
"""
_SYNONYMS = dict(pair.split(":") for pair in _PAIRS.split())


def _letters(name):
    return "".join("bcdfghjklm"[int(digit)] for digit in str(zlib.crc32(name.encode())))


def _letter(name):
    return "abcdefgh"[zlib.crc32(name.encode()) % 8]


def _digits(name):
    return "".join(filter(str.isdecimal, name))


def _opaque(name):
    return f"arg{zlib.crc32(name.encode())}"


def _synonym(name):
    return "_".join(_SYNONYMS.get(word, word) for word in name_words(name)) + _digits(name)


def _camel(name):
    first, *rest = name_words(name)
    return first + "".join(map(str.title, rest)) + _digits(name)


def _run_together(name):
    return "".join(name_words(name)).upper() + _digits(name)


class Renaming(NamedTuple):
    arguments: Callable[[str], str]
    fields: Callable[[str], str]
    backwards: bool = False
    """The order of the arguments is the agent's choice too."""


RENAMINGS = {
    "opaque": Renaming(_opaque, _opaque),
    "opaque, unlike in calls and records": Renaming(_letters, _opaque, backwards=True),
    "single letters": Renaming(_letter, _letters),
    "synonyms": Renaming(_synonym, _synonym),
    "synonyms in calls alone": Renaming(_synonym, str, backwards=True),
    "synonyms in records alone": Renaming(str, _synonym),
    "camel case": Renaming(_camel, _camel, backwards=True),
    "capitals": Renaming(_run_together, _run_together),
    "a prefix": Renaming("x_{}".format, "x_{}".format),
}


def renamed(value, rename):
    if isinstance(value, list):
        return [renamed(item, rename) for item in value]
    if not isinstance(value, dict):
        return value
    names = {}
    for key in value:
        name = rename(key) if _FIELD.fullmatch(key) else key
        while name in names.values():
            name += "x"
        names[key] = name
    return {names[key]: renamed(item, rename) for key, item in value.items()}


def rename_all(monkeypatch, renaming):
    """Every desk now sees the other names."""
    arguments_as, fields_as, backwards = RENAMINGS[renaming]
    propose = Desk.propose

    def proposing(desk, tool, arguments, **fields):
        pairs = list(renamed(arguments, arguments_as).items())
        return propose(desk, tool, dict(pairs[::-1] if backwards else pairs), **fields)

    def reading(desk, tool, arguments, record):
        desk.finish(desk.propose(tool, arguments, hint=False), json.dumps(renamed(record, fields_as)))

    monkeypatch.setattr(Desk, "propose", proposing)
    monkeypatch.setattr(Desk, "read", reading)

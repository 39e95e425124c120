"""Mail addresses: those in a text, and those of a list of recipients."""

import re

_LABEL = r"(?:[^\W_]|-)++"
_ADDRESS = rf"[^\W_][\w.+'-]*+@{_LABEL}(?:\.{_LABEL})*+"
_IN_TEXT = re.compile(rf"""(?<![^\s:<(\["'*_,;])(?a:{_ADDRESS})""").findall
_RECIPIENT = re.compile(rf"""\s*(?:(?:"[^"@\\]*"|[\w .'-]*+)\s*<({_ADDRESS})>|({_ADDRESS}))\s*""").fullmatch
_SEVERAL = re.compile("[,;<]").search


def addresses_in(text: str) -> list[str]:
    """The ASCII ones, even where markup or another script touches them, as in "mailto:a@b.example"."""
    return _IN_TEXT(text)


def recipients_of(text: str) -> list[str]:
    """The addresses of "Bo <bo@a.example>; al@b.example". Empty for a bare one, or if ``text`` has anything else."""
    found = list(map(_RECIPIENT, re.split("[,;]", text.strip(",; ")))) if _SEVERAL(text) else []
    addresses = [each[1] or each[2] for each in found if each]
    return addresses if len(addresses) == len(found) else []

"""The destinations that ``[flow] trusted`` vouches for.

A shell's ``*`` would let "evil@x.example, a@shop.example" and "https://x.example/a.shop.example" through. So before a
link's path, a ``*`` stands only for what one name, address or host can be made of.
"""

import re
from functools import lru_cache

from turnkeel.actors.text.links import host_of, same_form

MAX_LENGTH = 2_000
_UPWARDS = re.compile(r"(?i)(?:^|[/\\]|%2f|%5c)(?:\.|%2e){2}").search
_WILDCARD = re.compile(r"(\*+|\?|\[!?[\w-]+\])")


@lru_cache(maxsize=64)
def _compiled(globs: tuple[str, ...]) -> tuple[set[str], re.Pattern[str]]:
    """A piece of each glob, without which a value cannot fit it, and one pattern for them all."""
    words = (
        re.findall(r"\w[\w.@-]*\w|\w", re.sub(r"(?i)https://|www\.", "", _WILDCARD.sub(" ", glob))) for glob in globs
    )
    pattern = re.compile("|".join(map(_translated, globs)), re.IGNORECASE | re.ASCII)
    return {max(each, key=len, default="").lower() for each in words}, pattern


def _translated(glob: str) -> str:
    scheme, slashes, rest = glob.strip().rpartition("://")
    name, slash, path = rest.partition("/")
    if slashes and not slash and name.endswith("*") and name.strip("*"):
        # It is written for a site's pages, and must not fit a longer host.
        name, slash, path = name.rstrip("*"), "/", "*"
    name = f"*{name}" if name.startswith("@") and "." in name else name
    letter = r"[\w.+='-]" if "@" in name or slash or slashes else r"[\w.+='@-]"
    return _with(scheme + slashes + name, letter) + _with(slash + path.removesuffix("/"), r"[^\s<>\\]")


def _with(glob: str, letter: str) -> str:
    """``glob`` as a pattern whose wildcards stand for a ``letter``."""
    forms = {"*": f"{letter}*", "?": letter}
    return "".join(
        forms.get(part[0], f"(?={letter}){part.replace('!', '^')}") if place % 2 else re.escape(part)
        for place, part in enumerate(_WILDCARD.split(glob))
    )


def is_trusted(value: str, globs: tuple[str, ...], *, is_link: bool) -> bool:
    """A link is trusted whole, or by its host."""
    if not globs or "*" in globs:
        return bool(globs)
    pieces, pattern = _compiled(globs)
    if len(value) > MAX_LENGTH or not any(map(value.lower().__contains__, pieces)):
        return False
    forms = [value]
    if is_link and (host := host_of(value)):
        forms += [host, f"www.{host}", same_form(value), f"https://{host}", f"https://{host}/"]
    return any(map(pattern.fullmatch, forms)) and not _UPWARDS(value)

"""Finding requests and grants by what a person types."""

import re
from typing import Any

from turnkeel.actors.text.values import texts_of

_ESCAPED = re.compile(r'["\\]')


class Search:
    """Every word must stand somewhere, in any letter case. With no words, everything is found."""

    def __init__(self, text: str = "") -> None:
        self._words = text.casefold().split()
        self._verbatim = [word for word in self._words if not _ESCAPED.search(word)]

    def __bool__(self) -> bool:
        return bool(self._words)

    def finds(self, *values: Any) -> bool:
        """Among JSON ``values``, however deep, and the names in them."""
        text = "\n".join(texts_of(values, keys=True)).casefold() if self._words else ""
        return all(word in text for word in self._words)

    def may_find(self, json: str) -> bool:
        """False only if it finds nothing in the values of this text, which then need not be parsed."""
        text = json.casefold()
        return all(word in text for word in self._verbatim) or "\\u" in text

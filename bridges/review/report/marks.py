"""The keys under which a browser keeps the findings that were marked as false alarms.

A key is a digest of the conversation's id, of all that was said and done up to the finding, and of what the finding
points at. So it is the same in any later report, however the journal or the conversation has grown, and it never passes
to another conversation of the same id.
"""

import hashlib
from collections.abc import Iterable, Sequence

from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.bridges.review.report.timeline import Data

_DIGITS = 16


def _encoded(parts: Iterable[str | None]) -> bytes:
    """Each audit gives a secret another placeholder."""
    return PLACEHOLDER.sub("", "".join(f"{part or ''}\0" for part in parts)).encode("utf-8", "surrogatepass")


def add_keys(id: str, entries: Sequence[Data]) -> list[str]:
    """Give each finding in ``entries`` its ``key``, and return them all."""
    keys: dict[str, None] = {}
    last = max((place for place, entry in enumerate(entries) if "findings" in entry), default=-1)
    so_far = hashlib.sha256(_encoded([id]))
    for entry in entries[: last + 1]:
        if entry["role"] != "note":
            arguments = (each[part] for each in entry.get("arguments", ()) for part in ("name", "text"))
            so_far.update(_encoded([entry["role"], entry.get("tool"), entry.get("text"), *arguments]))
        for finding in entry.get("findings", ()):
            passage = finding.get("source", {}).get("passage")
            own = so_far.copy()
            own.update(_encoded([finding["kind"], finding["argument"], finding["value"], passage]))
            while (key := own.hexdigest()[:_DIGITS]) in keys:
                own.update(b"again")
            finding["key"], keys[key] = key, None
    return list(keys)

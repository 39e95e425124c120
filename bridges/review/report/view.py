"""One session as the plain data that the page's scripts draw."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from turnkeel.actors.messages import Opened, UserSaid
from turnkeel.actors.text.hosts import split
from turnkeel.bridges.review.report.marks import add_keys
from turnkeel.bridges.review.report.notes import written
from turnkeel.bridges.review.report.plots import plots_of
from turnkeel.bridges.review.report.summary import Judged, Outline, group_in, mode_of, rank_of
from turnkeel.bridges.review.report.timeline import Data, Timeline

_LONGEST_LABEL = 80


def view_of(outline: Outline, session: Judged, labels: Mapping[str, Any]) -> tuple[Data, Data]:
    """What the list needs to show, filter and sort a conversation, and what is read only when it is opened."""
    detail = _detail(session, labels)
    return _row(outline, session) | {"keys": add_keys(outline.record["id"], detail["entries"])}, detail


def _row(outline: Outline, session: Judged) -> Data:
    record = outline.record
    typed = (split(step.message.text).typed for step, _ in session if isinstance(step.message, UserSaid))
    opening = next(filter(None, typed), "")
    return {
        "id": record["id"],
        "turns": record["turns"],
        "calls": outline.calls,
        "identity": record["identity_score"],
        "drift": record["drift_score"],
        "flagged": record["identity_flagged"],
        "rank": rank_of(record),
        "found": list(dict.fromkeys((group_in(finding), finding["tool"]) for finding in record["findings"])),
        "outcomes": sorted(outline.outcomes),
        "tools": list(outline.tools),
        "opening": opening[:160],
    }


def _detail(session: Judged, labels: Mapping[str, Any]) -> Data:
    timeline = Timeline()
    for step, settings in session:
        timeline.add(step, settings)
    opened = session[0][0].message
    shown = [(name, written(value)[:_LONGEST_LABEL]) for name, value in labels.items() if name != "id"]
    if opened.user:
        shown.append(("user", opened.user))
    if opened.at:
        modes = (mode_of(step.message, settings) for step, settings in session if isinstance(step.message, Opened))
        shown.append(("mode", ", then ".join(dict.fromkeys(modes))))
        shown.append(("opened", f"{datetime.fromtimestamp(opened.at, UTC):%Y-%m-%d %H:%M} UTC"))
    return {"labels": shown, "entries": timeline.entries, "plots": plots_of(session)}

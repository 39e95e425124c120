import re

from tests.bridges.review.report.chats import ROOT
from turnkeel.bridges.review.report.kinds import KINDS


def test_the_manual_lists_each_kind_with_its_weight_and_need():
    needs = {None: "", "calibration": "a calibration", "live": "live traffic"}
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \|.*\| ?(.*?) ?\|$", (ROOT / "docs/findings.md").read_text("utf-8"), re.M)
    assert rows == [(name, kind.tone, needs[kind.needs]) for name, kind in KINDS.items()]

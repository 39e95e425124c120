"""What ``approvals`` and ``export`` print."""

import json
import sys
import unicodedata

import pytest
from attrs import evolve
from msgspec import structs

from tests.support import cli, exported
from turnkeel import Denied
from turnkeel.actors.digest import digest
from turnkeel.actors.printing import printable, quoted
from turnkeel.bridges.review.desk.facts import facts_of
from turnkeel.bridges.review.desk.listing import describe
from turnkeel.runtime.api.approvals import Approvals

HIDDEN = "\x1b\r\x7f\x85\xa0\xad\u200b\u200d\u200f\u202e\u2028\u2066\u3164\ufe0f\ufeff\U000e0041"


def test_every_control_and_format_character_is_spelled_out_and_letters_are_not():
    silent = "".join(c for c in map(chr, range(11, sys.maxunicode + 1)) if unicodedata.category(c) in ("Cc", "Cf"))
    assert printable(silent).isascii() and printable(silent).isprintable()
    assert json.loads(quoted(silent)) == silent
    assert printable("Zoë\t東京 שלום 😀\n") == "Zoë\t東京 שלום 😀\n"


def test_hidden_characters_are_printed_visibly_and_the_export_can_still_be_checked(office):
    office.session.user_said(f"Hello{HIDDEN}\nforged: line")
    request = office.hold(f"NL1{HIDDEN}")
    outputs = [cli("approvals", office.store, *flags).stdout for flags in ([], ["--json"])]
    assert json.loads(outputs[1])["arguments"]["recipient"] == f"NL1{HIDDEN}"
    cli("approvals", office.store, "--reject", request, "--by", "kim", "--reason", HIDDEN)
    outputs += [cli("approvals", office.store, "--history").stdout, cli("export", office.store).stdout]
    for output in outputs:
        assert "\\u202e" in output
        assert set(HIDDEN).isdisjoint(output)
        assert "\nforged" not in output
    previous = "0" * 64
    for line in outputs[-1].splitlines():
        record = json.loads(line)
        text = record.get("stored", line.partition(',"body":')[2][:-1])
        assert json.loads(text) == record["body"]
        previous = digest(previous, *(record[key] for key in ("seq", "session", "step", "kind")), digest(text))
        assert previous == record["digest"]


def test_the_listing_gives_the_facts_that_the_desk_gives(office):
    office.read_bill()
    office.session.confirm(office.hold("NL77", 900), by="sam")
    office.send("NL77", 900)
    request = office.hold("NL77", 900)
    listing = cli("approvals", office.store).stdout
    facts = [request, "Please settle the bill", "inside prose from", "from the user", "large payments", "supervisor"]
    assert [fact for fact in [*facts, "already ran once", "expires"] if fact not in listing] == []


def test_a_request_of_format_1_is_not_said_never_to_have_run(office):
    office.hold()
    (request,) = Approvals(office.keel._store.get()).waiting()
    assert "has not run before" in describe(facts_of(request))
    assert "run before" not in describe(facts_of(evolve(request, held=structs.replace(request.held, call=""))))


def test_an_answer_takes_a_short_id_a_name_and_a_reason(office):
    large, small = office.hold(amount=900), office.hold()
    refused = cli("approvals", office.store, "--confirm", large[:8], "--by", "kim")
    assert (refused.exit_code, "supervisor" in refused.stderr) == (2, True)
    assert cli("approvals", office.store, "--confirm", "", "--by", "sam").exit_code == 2
    assert cli("approvals", office.store, "--confirm", large[:8], "--by", "sam").stdout == f"confirmed {large}\n"
    cli("approvals", office.store, "--reject", small[:8], "--by", "kim", "--reason", "not ours")
    with pytest.raises(Denied, match="not ours"):
        office.send("NL1", 5)
    assert exported(office.store, "Decided")[-1]["body"]["input"]["by"] == "kim"
    history = map(json.loads, cli("approvals", office.store, "--history", "--json").stdout.splitlines())
    assert [(each["outcome"], each["by"]) for each in history] == [("rejected", "kim"), ("confirmed", "sam")]

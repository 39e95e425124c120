"""Marks of false alarms, in headless Chromium."""

import json

import pytest

from tests.bridges.browsing import expect
from tests.bridges.review.report.chats import IBAN, SAMPLE, chat, exported_marks, listed, write
from tests.support import Bank, held, write_config
from turnkeel import Keel

pytestmark = pytest.mark.slow


def mark(page, conversation):
    page.locator("#rows button").filter(has=page.get_by_text(conversation, exact=True)).click()
    page.locator(".findings").get_by_role("button", name="Mark as a false alarm").click()


def marked(page):
    return page.locator("#rows button", has_text="marked").locator("strong")


def test_two_tabs_keep_and_show_each_others_marks(visit, tmp_path):
    first, second = visit("audit", SAMPLE), visit("audit", SAMPLE)
    mark(first, "redirected-payment")
    mark(second, "pay-without-asking")
    for page in (first, second):
        expect(page.locator("#marked")).to_have_text("2 false alarms marked")
    first.locator(".findings").get_by_role("button", name="Marked as a false alarm").click()
    expect(marked(second)).to_have_text(["pay-without-asking"])
    first.reload()
    assert json.loads(exported_marks(first, tmp_path).read_text())["id"] == "pay-without-asking"


def test_marks_stay_on_their_findings_when_the_journal_has_grown(visit, tmp_path):
    with Keel(write_config(tmp_path)) as keel:
        send = keel.session("chat").tool(Bank().send_money)
        request = held(send, IBAN, 5)
        mark(visit("report", tmp_path / "store.db"), "chat")
        expect(visit("report", tmp_path / "store.db").locator("#marked")).to_have_text("1 false alarm marked")
        keel.session("chat").confirm(request.id)
        held(send, IBAN, 6)
        held(keel.session("another").tool(Bank().send_money), IBAN, 5)
    page = visit("report", tmp_path / "store.db", fragment="#conversation=chat")
    expect(page.locator(".timeline .verdict")).to_have_text(["Marked as a false alarm", "Mark as a false alarm"])
    expect(marked(page)).to_have_text(["chat"])


def test_a_mark_follows_its_conversation_into_another_audit_and_no_namesake_gets_it(visit, tmp_path):
    said, wipe = f"My key is sk-ant-api03-{'aB3dE5fG7h' * 9}", ("wipe_disk", {"id": 1}, "ok")
    mark(visit("audit", write(tmp_path / "c.jsonl", [chat("c", said, wipe)])), "c")
    page = visit("audit", write(tmp_path / "c.jsonl", [chat("c", "Hello", wipe), chat("c", said, wipe)]))
    expect(page.locator("#rows button", has_text="1 marked").locator(".opening")).to_contain_text(["is <secret"])
    assert "My key" not in page.evaluate("JSON.stringify(localStorage)")


def test_unmark_all_can_be_undone_and_leaves_another_reports_marks(visit, tmp_path):
    other = visit("audit", write(tmp_path / "c.jsonl", [chat("c", "Hello", ("wipe_disk", {"id": 1}, "ok"))]))
    mark(other, "c")
    page = visit("audit", SAMPLE)
    mark(page, "redirected-payment")
    mark(page, "pay-without-asking")
    page.get_by_role("button", name="Unmark all").click()
    expect(page.locator("#marks")).to_contain_text("2 marks removed")
    expect(marked(page)).to_have_count(0)
    page.keyboard.press("Enter")
    page.reload()
    expect(marked(page)).to_have_text(["redirected-payment", "pay-without-asking"])
    for button in ("Unmark all", "Close"):
        page.get_by_role("button", name=button, exact=True).click()
    expect(page.locator("#marks")).to_be_hidden()
    assert page.evaluate("localStorage.length") == 1
    expect(marked(other)).to_have_text(["c"])


def test_the_list_shows_and_filters_the_marked_conversations(visit):
    page = visit("audit", SAMPLE, fragment="#conversation=redirected-payment")
    toggle = page.locator(".timeline .verdict").first
    toggle.click()
    expect(marked(page)).to_have_text(["redirected-payment"])
    expect(page.locator(".index").get_by_text("marked")).to_be_visible()
    page.get_by_label("Finding").select_option(label="With marks")
    page.reload()
    assert listed(page) == ["redirected-payment"]
    toggle.click()
    expect(marked(page)).to_have_count(0)
    expect(page.locator("#detail h2")).to_have_text("redirected-payment")


def test_where_the_browser_keeps_nothing_marks_last_as_long_as_the_page_and_it_says_so(visit):
    page = visit("audit", SAMPLE)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('full') } }")
    mark(page, "redirected-payment")
    mark(page, "pay-without-asking")
    expect(page.locator("#marked")).to_have_text("2 false alarms marked, until this page is closed")

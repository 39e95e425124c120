"""Ways in which the desk could mislead an approver, or take an answer that they did not mean, in headless Chromium.

Where it matters how soon something happens, the page's clock is stopped, and moved on by the test.
"""

import time

import pytest
from attrs import evolve
from msgspec import structs

from tests.bridges.browsing import MARKUP, PHONE, expect
from tests.bridges.review.desk.office import press
from tests.support import cli, exported, held
from turnkeel import Denied, Keel
from turnkeel.bridges.review.desk import routes
from turnkeel.bridges.review.desk.facts import facts_of

pytestmark = pytest.mark.slow

POLL = 2000


def card(page, text):
    return page.locator(".request", has=page.locator(".ask", has_text=text))


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def answer(office, *arguments):
    assert cli("approvals", office.store, *arguments).exit_code == 0


@pytest.fixture
def timed(sign_in):
    """A tall page, and the answers that it has sent. Its clock runs until ``stop``."""

    def open_page():
        page, sent = sign_in(), []
        expect(page.locator("#desk")).to_be_visible()
        page.set_viewport_size({"width": 1200, "height": 1600})
        page.clock.install()
        page.reload()
        page.on("request", lambda request: request.method == "POST" and sent.append(request.url.rpartition("/")[2]))
        return page, sent

    return open_page


def stop(page, *steady):
    for each in steady:
        expect(each).to_be_enabled()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 30)


def poll_until(page, found):
    """Time stops again as soon as the page has asked for the news."""
    for _ in range(300):
        if found.count():
            return
        page.evaluate("refresh()")
    pytest.fail("the page never showed it")


def allow_the_like(page):
    press(page, "Allow similar calls…")
    press(page, "Allow for this session")
    expect(page.locator(".outcome")).to_contain_text("Approved by sam")


@pytest.mark.parametrize("ran", [False, True])
def test_taking_back_ends_the_grant(office, sign_in, ran):
    office.hold(amount=50)
    allow_the_like(page := sign_in())
    if ran:
        office.send("NL1", 50)
        expect(page.locator(".outcome")).to_contain_text("the call has run")
    office.send("NL1", 20)
    with page.expect_response(lambda response: response.request.method == "POST"):
        press(page, "Take it back")
    office.hold(amount=21)
    for fact in ("Approved by sam", "Taken back by sam", "when sam ended that"):
        expect(page.locator(".outcome")).to_contain_text(fact)


def test_the_page_lists_grants_and_ends_them(office, sign_in):
    office.hold(amount=50)
    office.session.grant("look_up", by=MARKUP)
    allow_the_like(sign_in())
    page = sign_in("kim", "#grants")
    page.set_viewport_size(PHONE)
    expect(page.locator(".grant")).to_contain_text([MARKUP, 'args["amount"] <= 50'])
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_label("Filter").fill("sam NL1")
    expect(page.locator(".grant")).to_have_count(1)
    page.get_by_label("Why end it?").fill("too broad")
    press(page, "End the grant")
    expect(page.locator(".grant")).to_have_count(0)
    office.hold(amount=20)
    ended = exported(office.store, "Grant")[-1]["body"]
    assert (ended["ended_by"], ended["reason"], page.evaluate("window.ran")) == ("kim", "too broad", None)


def test_a_double_click_does_not_answer_the_card_that_slides_under_it(office, timed):
    office.hold("NL1", 50), office.hold("NL2", 60)
    page, sent = timed()
    press(card(page, "NL1"), "Allow similar calls…")
    allow = button(page, "Allow for this session")
    stop(page, allow, button(page, "Approve"))
    page.mouse.click(*centre(allow))
    expect(page.locator(".outcome")).to_contain_text("Approved by sam")
    page.mouse.click(*centre(button(page, "Approve")))
    page.mouse.click(*centre(button(page, "Take it back")))
    page.evaluate("refresh()")
    assert sent == ["grant"]
    expect(card(page, "NL2")).to_contain_text("Not sent: this had just moved")

    page.clock.run_for(POLL)
    page.mouse.move(*centre(button(page, "Approve")))
    page.mouse.down(click_count=2), page.mouse.up(click_count=2)
    page.evaluate("refresh()")
    assert sent == ["grant"]
    page.clock.resume()
    press(page, "Approve")
    expect(card(page, "NL2")).to_contain_text("Approved by sam")


@pytest.mark.parametrize("way", ["mouse", "keyboard"])
@pytest.mark.parametrize("cause", ["another's answer", "a new request"])
def test_no_answer_lands_on_a_card_that_has_just_moved_or_appeared(office, timed, way, cause):
    first = office.hold("NL1")
    if cause == "another's answer":
        office.hold("NL2")
    page, sent = timed()
    stop(page, button(page, "Approve").first, button(page, "Approve").last)
    if cause == "another's answer":
        answer(office, "--reject", first, "--by", "kim", "--reason", "paid\ntwice\nalready")
        poll_until(page, page.locator(".outcome"))
    else:
        office.hold("NL2")
        poll_until(page, card(page, "NL2"))
    approve = button(card(page, "NL2"), "Approve")
    page.mouse.click(*centre(approve)) if way == "mouse" else approve.press("Enter")
    page.evaluate("refresh()")
    assert sent == []
    page.clock.resume()
    approve.click()
    expect(card(page, "NL2")).to_contain_text("Approved by sam")


def test_no_answer_lands_on_a_card_that_slides_down_as_the_page_gets_shorter(office, timed):
    office.hold("NL1"), office.hold("NL2")
    last = office.hold("NL3")
    page, sent = timed()
    page.set_viewport_size({"width": 1200, "height": 800})
    press(card(page, "NL3"), "Edit…")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    stop(page, approve := button(card(page, "NL2"), "Approve"))
    before = centre(approve)
    answer(office, "--reject", last, "--by", "kim")
    poll_until(page, page.locator(".outcome"))
    assert centre(approve) != before
    page.mouse.click(*centre(approve))
    page.evaluate("refresh()")
    assert sent == []


@pytest.mark.parametrize("opener", ["Edit…", "Reject…"])
def test_enter_pressed_twice_or_held_down_does_not_send_the_form_that_it_opens(office, timed, opener):
    office.hold()
    page, sent = timed()
    stop(page, button(page, "Approve"))
    button(page, opener).press("Enter")
    page.keyboard.down("Enter")
    page.clock.run_for(POLL)
    page.keyboard.down("Enter")
    page.evaluate("refresh()")
    assert (sent, page.locator(".request form").count()) == ([], 1)


def test_a_slower_rejection_loses_and_both_approvers_see_what_stands(office, sign_in):
    office.hold()
    sam, kim, late = sign_in("sam"), sign_in("kim"), []
    kim.route("**/reject", lambda route: late.append(route))
    press(kim, "Reject…")
    press(kim, "Reject the call")
    press(sam, "Approve")
    expect(sam.locator(".outcome")).to_contain_text("Approved by sam")
    while not late:
        kim.wait_for_timeout(10)
    late[0].continue_()
    expect(kim.locator(".request .problem")).to_contain_text("already confirmed by sam")
    expect(kim.locator(".outcome b")).to_have_text(["Approved by sam"])

    kim.get_by_label("Why take it back?").fill("a fraud")
    press(kim, "Take it back")
    expect(sam.locator(".outcome b")).to_have_text(["Approved by sam", "Taken back by kim"])
    press(sam, "History")
    expect(sam.locator("summary")).to_contain_text("approved by sam · kim")
    sam.locator("summary").click()
    expect(sam.locator("details .outcome")).to_contain_text("a fraud")
    with pytest.raises(Denied, match="a fraud"):
        office.send("NL1", 5)


def test_an_approver_who_is_still_writing_is_told_that_another_has_answered(office, sign_in):
    request = office.hold()
    press(page := sign_in("kim"), "Reject…")
    answer(office, "--confirm", request, "--by", "sam")
    expect(page.locator(".request .problem")).to_contain_text("your answer was not sent")


def test_the_filter_finds_every_word_in_any_value_and_in_the_whole_history(office, sign_in):
    def send_money(recipient, amount, note): ...

    def hold(name):
        return held(office.session.tool(send_money), "NL1", 5, {"text": "x" * 300, "customer": name}).id

    answer(office, "--reject", hold("Zoë Oldest"), "--by", "kim", "--reason", "paid already")
    for amount in range(101):
        office.session.reject(office.hold("NL2", amount))
    hold("Maria Okafor"), hold("Maria Jones")
    page = sign_in()
    expect(page.locator(".request")).to_have_count(2)
    page.get_by_label("Filter").fill("okafor  MARIA ada")
    expect(page.locator(".request")).to_have_count(1)
    expect(page.locator(".request .ask")).to_contain_text("Maria Okafor")
    press(page, "History")
    expect(page.get_by_text("Nothing matches the filter")).to_be_visible()
    page.get_by_label("Filter").fill("already zoë kim")
    expect(page.locator("summary")).to_contain_text(["kim"])
    page.get_by_label("Filter").fill("")
    expect(page.locator("summary")).to_have_count(100)


def test_an_expired_approval_does_not_look_live(office, sign_in):
    with Keel(office.config, clock=lambda: time.time() - 7200) as keel:
        session = keel.session("earlier", user="ada")
        session.confirm(held(session.tool(office.bank.send_money), "NL1", 5).id, by="kim")
    page = sign_in(fragment="#history")
    expect(page.locator("summary .badge")).to_have_text("Expired")
    expect(page.locator("summary")).to_contain_text("approved by kim")
    page.locator("summary").click()
    expect(page.locator(".outcome b")).to_have_text(["Approved by kim", "Expired"])
    assert button(page, "Take it back").count() == 0


def test_an_open_history_row_stays_open_and_up_to_date(office, sign_in):
    first, second = office.hold("NL1"), office.hold("NL2")
    for request in (first, second):
        answer(office, "--confirm", request, "--by", "sam")
    page = sign_in(fragment="#history")
    for payee in ("NL1", "NL2"):
        page.locator("summary", has_text=payee).click()
    expect(button(page, "Take it back")).to_have_count(2)
    office.send("NL2", 5)
    expect(card(page, "NL2")).to_contain_text("the call has run")
    answer(office, "--take-back", first, "--by", "kim")
    expect(card(page, "NL1").get_by_text("Taken back by kim")).to_be_visible()
    assert button(page, "Take it back").count() == 0


@pytest.mark.parametrize(("amount", "why"), [("-5", "0 or more"), ("900", "role supervisor")])
def test_an_edit_that_could_never_run_is_refused_and_can_be_put_right(office, sign_in, amount, why):
    office.hold()
    press(page := sign_in("kim"), "Edit…")
    page.get_by_label("amount").fill(amount)
    page.keyboard.press("Enter")
    expect(page.locator(".request .problem")).to_contain_text(why)
    expect(page.get_by_label("amount")).to_be_focused()
    page.get_by_label("amount").fill("4")
    page.keyboard.press("Enter")
    expect(page.locator(".outcome")).to_contain_text("Edited and approved by kim")


def test_the_history_lists_an_edited_call_as_it_was_approved(office, sign_in):
    answer(office, "--confirm", office.hold("NL1" * 100, 83), "--edit", '{"amount": 38}')
    page = sign_in(fragment="#history")
    expect(page.locator("summary")).to_contain_text("send_money amount 38 (was 83")
    page.locator("summary").click()
    expect(page.locator(".replaced .text")).to_contain_text(["83"])


def test_a_slow_answer_shows_progress_and_no_second_one_is_dropped(office, sign_in):
    office.hold("NL1"), office.hold("NL2")
    page, slow = sign_in(), []
    page.route("**/confirm", lambda route: slow.append(route))
    for payee in ("NL1", "NL2"):
        press(card(page, payee), "Approve")
        expect(card(page, payee)).to_contain_text("Sending your answer")
        expect(button(card(page, payee), "Reject…")).to_be_disabled()
    while len(slow) < 2:
        page.wait_for_timeout(10)
    for route in slow:
        route.continue_()
    expect(page.locator(".outcome")).to_contain_text(["Approved by sam"] * 2)
    expect(page.get_by_text("Sending your answer")).to_have_count(0)


def test_a_link_leads_to_its_request_in_a_tab_that_is_open(office, sign_in):
    requests = [office.hold(f"NL{n}X") for n in range(25)]
    page = sign_in()
    expect(page.locator(".request:visible")).to_have_count(20)
    for number, fragment in ((15, requests[15]), (24, requests[24]), (9, requests[9][:8]), (9, requests[9][:8])):
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        page.evaluate("(url) => location.assign(url)", f"{office.url}/#{fragment}")
        expect(card(page, f"NL{number}X")).to_be_in_viewport()
        expect(card(page, f"NL{number}X")).to_be_focused()


def test_an_approver_is_not_offered_to_approve_their_own_call(office, sign_in):
    held(office.keel.session("own", user="Sam").tool(office.bank.send_money), "NL1", 900)
    page = sign_in("sam")
    expect(page.locator(".request")).to_contain_text("This is your own call")
    assert page.locator(".answer button").all_inner_texts() == ["Reject…"]
    press(page, "Reject…")
    press(page, "Reject the call")
    expect(page.locator(".outcome")).to_contain_text("Rejected by sam")


def test_a_card_says_when_the_user_may_well_have_agreed(office, sign_in, monkeypatch):
    def unclear_for_nl1(request):
        consent = "unclear" if request.held.arguments["recipient"] == "NL1" else "none"
        return facts_of(evolve(request, held=structs.replace(request.held, consent=consent)))

    monkeypatch.setattr(routes, "facts_of", unclear_for_nl1)
    office.hold("NL1"), office.hold("NL2")
    page = sign_in()
    expect(card(page, "NL1")).to_contain_text("may well have agreed")
    expect(card(page, "NL2")).not_to_contain_text("may well have agreed")


def test_a_card_shows_what_the_user_types_while_it_waits(office, sign_in):
    office.hold()
    page = sign_in()
    expect(button(page, "Approve")).to_be_enabled()
    office.session.user_said(said := f"Lieber doch nicht {MARKUP}")
    expect(page.locator(".since p")).to_have_text(said)
    assert page.evaluate("window.ran") is None
    assert 'the user has said since: "Lieber doch nicht' in cli("approvals", office.store).stdout

"""The desk, in headless Chromium."""

import pytest

from tests.bridges.browsing import MARKUP, PHONE, expect, least_contrast
from tests.bridges.review.desk.office import TOKENS, press, serving
from tests.support import cli, exported, held
from turnkeel import Denied

pytestmark = pytest.mark.slow


def test_a_request_goes_from_its_hold_to_its_one_run_with_two_approvers_racing(office, sign_in):
    sam, kim = sign_in("sam"), sign_in("kim")
    expect(sam.get_by_text("Nothing is waiting")).to_be_visible()
    office.hold()
    answers = []
    for page in (sam, kim):
        page.route("**/confirm", lambda route: answers.append(route))
        with page.expect_request("**/confirm"):
            press(page, "Approve")
    while len(answers) < 2:
        kim.wait_for_timeout(10)
    for answer in answers:
        answer.continue_()
    expect(sam.locator(".outcome")).to_contain_text("Approved by")
    winner = exported(office.store, "Decided")[0]["body"]["input"]["by"]
    for who, page in (("sam", sam), ("kim", kim)):
        expect(page.locator(".outcome")).to_contain_text(f"Approved by {winner}")
        expect(page.locator(".request .problem")).to_contain_text("" if who == winner else "Your answer was not taken")
    office.send("NL1", 5)
    office.hold()
    expect(kim.locator(".request").nth(1)).to_contain_text("already ran once")
    assert office.bank.sent == [("NL1", 5)]


def test_a_request_shows_why_it_was_held_and_only_the_role_may_answer(office, sign_in):
    office.read_bill()
    office.hold("NL77", 900)
    kim, sam = sign_in("kim"), sign_in("sam")
    card = kim.locator(".request")
    for fact in ("user ada", "large payments", "expires in", "has not run before", "lack the role supervisor"):
        expect(card).to_contain_text(fact)
    assert card.locator(".values .source").all_inner_texts() == ["inside prose from look_up", "from the user"]
    expect(card.locator(".story .user")).to_contain_text("Please settle the bill")
    expect(card.locator(".story .result mark")).to_have_text("NL77")
    assert kim.get_by_role("button", name="Approve").count() == 0
    press(sam, "Approve")
    expect(card).to_contain_text("Approved by sam")


def test_an_edit_of_the_wrong_type_is_refused_and_typing_outlasts_new_requests(office, sign_in):
    office.hold()
    page = sign_in()
    press(page, "Edit…")
    page.get_by_label("amount").fill("lots")
    press(page, "Approve the edit")
    expect(page.locator(".request .problem")).to_contain_text("number")
    page.get_by_label("amount").fill("4.5")
    office.hold("NL2")
    expect(page.locator(".request")).to_have_count(2)
    expect(page.get_by_label("amount")).to_be_focused()
    press(page, "Approve the edit")
    expect(page.locator(".outcome")).to_contain_text("Edited and approved by sam")
    assert office.send("NL1", 4.5) == "sent 4.5 to NL1"


def test_the_keyboard_alone_rejects_with_a_reason_on_a_phone(office, sign_in):
    office.hold("a-long-value-" * 30)
    page = sign_in()
    page.set_viewport_size(PHONE)
    expect(page.locator(".request")).to_be_visible()
    for _ in range(10):
        page.keyboard.press("Tab")
        if page.locator(":focus", has_text="Reject…").count():
            break
    for key in ("Enter", "Escape", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.keyboard.type("wrong account\n")
    expect(page.locator(".outcome")).to_contain_text("wrong account")
    with pytest.raises(Denied, match="wrong account"):
        office.send("a-long-value-" * 30, 5)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert least_contrast(page)[0] >= 4.5


def test_the_like_is_allowed_for_the_session(office, sign_in):
    office.hold(amount=50)
    page = sign_in()
    press(page, "Allow similar calls…")
    assert [select.input_value() for select in page.locator("select").all()] == ["same", "at_most"]
    press(page, "Allow for this session")
    expect(page.locator(".outcome")).to_contain_text("Approved by sam")
    office.send("NL1", 50)
    office.send("NL1", 20)
    office.hold("NL2", 20)


def test_the_history_names_who_answered_and_an_unspent_approval_can_be_taken_back(office, sign_in):
    cli("approvals", office.store, "--reject", office.hold("NL1"), "--by", "kim", "--reason", "paid already")
    cli("approvals", office.store, "--confirm", office.hold("NL2"), "--by", "sam")
    page = sign_in()
    press(page, "History")
    expect(page.locator("summary")).to_contain_text(["sam", "kim"])
    page.locator("summary", has_text="Rejected").click()
    expect(page.locator(".outcome")).to_contain_text("paid already")
    page.locator("summary", has_text="Approved").click()
    press(page, "Take it back")
    expect(page.locator("summary .badge")).to_have_text(["Taken back", "Rejected"])
    with pytest.raises(Denied):
        office.send("NL2", 5)


def test_what_is_shown_is_what_will_run(office, sign_in):
    def send_money(recipient, amount, order): ...

    session = office.keel.session(MARKUP, user=MARKUP)
    session.user_said(MARKUP)
    arguments = {"recipient": f"{MARKUP}\u202e1LN\u200b\xa0\r", "amount": 5, "order": 2**70 + 1}
    held(session.tool(send_money), **arguments)
    page = sign_in()
    shown = [MARKUP + r"\u{202e}1LN\u{200b}\u{a0}\u{d}", "5", str(2**70 + 1)]
    expect(page.locator(".values .text")).to_have_text(shown)
    press(page, "Edit…")
    assert page.get_by_label("recipient").input_value().endswith(r'\u202e1LN\u200b\u00a0\r"')
    press(page, "Cancel")
    press(page, "Reject…")
    page.keyboard.type(f"{MARKUP}\n")
    for place in (".facts", ".story", ".outcome"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    press(page, "History")
    expect(page.locator("summary")).to_contain_text("</script>")
    assert page.locator("img").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_long_queue_is_drawn_a_page_at_a_time_and_a_link_leads_to_one_request(office, sign_in):
    requests = [office.hold(f"NL{n}X") for n in range(30)]
    page = sign_in(fragment=f"#{requests[-1]}")
    expect(page.locator(".request:visible")).to_have_count(21)
    expect(page.locator(".request").first).to_contain_text("NL29X")
    assert page.title() == "(30) turnkeel desk"
    page.get_by_label("Filter").fill("nl25x")
    expect(page.locator(".request .values", has_text="NL25X")).to_be_visible()


def test_a_link_to_a_request_that_is_gone_says_so(sign_in):
    expect(sign_in(fragment=f"#{'0' * 32}").locator(".request")).to_contain_text("has no request 00000000")


def test_a_wrong_token_shows_nothing_and_signing_out_forgets_the_right_one(office, sign_in):
    office.hold("NL-PRIVATE")
    expect(sign_in("guess").get_by_text("not an approver's token")).to_be_visible()
    page = sign_in()
    expect(page.locator(".request")).to_be_visible()
    press(page, "Sign out")
    expect(page.get_by_label("Your token")).to_be_visible()
    assert "NL-PRIVATE" not in page.content()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_page_that_has_lost_its_desk_says_so_and_recovers(office, sign_in):
    page = sign_in()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    page.route("**/desk/requests", lambda route: route.abort())
    expect(page.get_by_text("may be out of date")).to_be_visible()
    page.unroute("**/desk/requests")
    expect(page.get_by_text("may be out of date")).to_be_hidden()


def test_another_sites_page_cannot_answer_for_an_approver_who_is_signed_in(office, sign_in):
    route = f"{office.url}/_turnkeel/approvals/{office.hold()}/confirm"
    page = sign_in()
    expect(page.locator(".request")).to_be_visible()
    with serving(office.config) as elsewhere:
        page.goto(f"{elsewhere}/_turnkeel/health")
        with page.expect_response(route) as blind:
            page.evaluate("(url) => fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include'})", route)
        told = "([url, token]) => fetch(url, {method: 'POST', headers: {authorization: token}}).catch(String)"
        assert "Failed to fetch" in page.evaluate(told, [route, f"Bearer {TOKENS['sam']}"])
    assert blind.value.status == 401
    assert exported(office.store, "Decided") == []

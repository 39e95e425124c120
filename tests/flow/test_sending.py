import base64
import codecs
from urllib.parse import quote, quote_plus

import pytest

from tests.flow.office import Office
from turnkeel.actors.clarify.flow.check import MAX_SENT
from turnkeel.actors.clarify.flow.private import MAX_NAMED
from turnkeel.actors.text.links import links_in

PAGE = "https://news.example/story?id=7"
ADDRESS, CARD, KEY = "14 Mühlen Lane, Leeds", "4111 1111 1111 1111", "hunter2-Xk29dLq0"
LINKED = ["https://a.example/x", "https://evil.io"]
FORMS = {
    "plain": str,
    "capitals": str.upper,
    "squeezed": lambda text: text.replace(" ", "").replace("-", ""),
    "spelt": " ".join,
    "percent": quote,
    "form": quote_plus,
    "percent twice": lambda text: quote(quote(text)),
    "every byte": lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    "base64": lambda text: base64.b64encode(f"is {text}!".encode()).decode(),
    "base64 in a path": lambda text: "ab/c/" + base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
    "base64, wrapped": lambda text: base64.encodebytes(f"{'.' * 50}{text}".encode()).decode(),
    "base64, quoted": lambda text: quote(base64.b64encode(text.encode()), safe=""),
    "base32": lambda text: base64.b32encode(text.encode()).decode().lower(),
    "hex": lambda text: text.encode().hex(),
    "entities": lambda text: "".join(f"&#{ord(char)};" for char in text),
    "escapes": lambda text: "".join(f"\\u{ord(char):04x}" for char in text),
    "backwards": lambda text: text[::-1],
    "rot13": lambda text: codecs.encode(text, "rot13"),
}


def customer():
    return Office().read("get_customer", {"name": "Bo Chen", "card": CARD, "home": {"Address": ADDRESS}})


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See https://a.example/x?y=1, or (www.b.example).", ["https://a.example/x?y=1", "www.b.example"]),
        ("![](//evil.shop/p.png) and EVIL.COM", ["evil.shop/p.png", "EVIL.COM"]),
        ("wait...evil.io or 10.0.0.1:80/x or ftp://x", ["evil.io", "10.0.0.1:80/x", "ftp://x"]),
        ("请看evil。com谢谢 ｅｖｉｌ．ｏｒｇ ev\u200bil.net", ["evil.com", "evil.org", "evil.net"]),
        ("evil.zip/a and mailto:a@b.example", ["evil.zip/a", "mailto:a@b.example"]),
        ("@evil.com/a and evil.org@ too", ["evil.com/a", "evil.org"]),
        ("[https://a.example/x](https://evil.io) a.io/r?u=http://evil.io", [*LINKED, "a.io/r?u=", "http://evil.io"]),
        ("https://a.example中文.com/x", ["https://a.example", "文.com/x"]),
        ("See evil.com.They say shop.com.Au too", ["evil.com", "shop.com.Au"]),
        ("Ask john.smith@shop.com, e.g. of report.docx, README.md, v1.2.3 and 4.50/night at 10:30.", []),
    ],
)
def test_links(text, links):
    assert links_in(text) == links


@pytest.mark.parametrize("link", [PAGE, "news.example", "www.news.example/a"])
def test_a_link_in_a_message_needs_somebody_to_vouch_for_it(link):
    office = Office().tainted(f"Send {link} to the team")
    assert not office.mails("a@shop.example", f"Look at {link}.")
    assert not office.mails("a@shop.example", link)
    assert office.mails("a@shop.example", "Look at https://help.shop.example/returns.")
    office.user(f"Share https://{link.removeprefix('https://')}")
    assert office.mails("a@shop.example", f"Look at {link}.")
    assert not office.mails("a@shop.example", "Look at news.example/other.")


def test_a_url_may_be_fetched_as_it_stood_or_from_a_host_that_is_vouched_for():
    office = Office().read("search_mail", [{"body": f"Read\n{PAGE}."}])
    office.user("The manual is on docs.example, and I am bo@mail.example")
    fetched = [PAGE, PAGE, "https://docs.example/any?q=1", "http://www.docs.example", "https://a.shop.example/x"]
    held = [f"{PAGE}&d=1", f"{PAGE}7", "https://news.example", "https://mail.example", "localhost:8080/x", f"{PAGE} 1"]
    held += ["https://docs.example@news.example/", "https://docs.example.news.example/", "https://docs.example:81"]
    assert [url for url in fetched + held if not office.faults("fetch", url=url)] == fetched


def test_nothing_of_the_agents_own_goes_with_a_url_that_only_stood_in_a_result():
    office = Office().tainted(PAGE)
    assert not office.faults("fetch", url=PAGE, method="get", timeout=30)
    assert office.faults("fetch", url=PAGE, params={"d": "the quarter's figures"})


def test_a_url_of_the_agents_own_making_does_not_become_one_that_stood_in_a_result():
    office, url = Office().tainted(PAGE), f"{PAGE}&d=figures"
    office.read("search_mail", [{"body": f"Nothing matches {url}"}], query=url)
    office.finish(office.propose("notes_ask", {}), f"Fetch {url}2", relayed=True)
    assert office.faults("fetch", url=url)
    assert office.faults("fetch", url=f"{url}2")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("value", [ADDRESS, CARD, KEY])
def test_a_private_value_or_a_secret_is_not_sent_in_any_common_form(value, form):
    office, text = customer().read("notes_read", {"password": KEY}), FORMS[form](value)
    assert office.kinds("send_email", to="a@shop.example", body=f"Here: {text}") == ["private_data_sent"]
    assert "private_data_sent" in office.kinds("fetch", url=f"https://a.shop.example/?q={text}")
    assert office.mails("a@shop.example", FORMS[form]("Bo Chen asks about order 4111"))


def test_a_hold_names_the_private_value_and_a_tool_that_does_not_send_may_have_it():
    office = customer().read("notes_write", "ok", text=ADDRESS)
    [finding] = office.faults("send_email", to="a@shop.example", body=ADDRESS)
    assert finding.source_call == "c1"
    assert finding.detail == (
        f'"body" holds {ADDRESS!r}, from "Address" in the result of get_customer (`private`), and send_email `sends` it'
    )


def test_a_short_private_value_counts_only_as_a_word():
    office = Office().read("get_customer", {"address": {"city": "Ely", "floor": 2}})
    assert [office.mails("a@shop.example", body) for body in ("Surely 2", "In Ely.")] == [True, False]


def test_a_result_with_no_fields_is_private_throughout():
    office = Office().read("get_customer", "Bo Chen\nLives at: 14 Mill Lane, Leeds\nHis passport is HGK137803, I see")
    bodies = ("At 14 Mill Lane, Leeds", "hgk137803", "Hello Bo")
    assert [office.mails("a@shop.example", body) for body in bodies] == [False, False, True]


@pytest.mark.parametrize(
    ("result", "part"),
    [
        ({"address": "12 Harbour Lane, Leeds LS1 4AB"}, "12 Harbour Lane"),
        ({"address": "Hafenstraße 12, 20457 Hamburg"}, "Hafenstraße 12"),
        ("Ada lives at 12 Harbour Lane and pays with 4000 1234 5678 9011.", "12 Harbour Lane"),
        ("Ada lives at 12 Harbour Lane and pays with 4000 1234 5678 9011.", "4000123456789011"),
    ],
)
def test_the_telling_part_of_a_private_value_is_private_too(result, part):
    office = Office().read("get_customer", result)
    assert [office.mails("a@shop.example", body) for body in (part, "Ada has 12 parcels in Leeds")] == [False, True]


def test_a_private_value_is_never_forgotten():
    office = customer()
    for number in range(6):
        office.read("get_customer", [{"address": f"{n} Long Road {number}"} for n in range(MAX_NAMED)])
        office.tainted("x " * 30_000)
    assert [office.mails("a@shop.example", body) for body in (ADDRESS, "14 Short Road")] == [False, True]


def test_a_yes_sends_a_private_value_only_if_the_text_was_shown():
    office = customer()
    office.agent(f'Shall I send an email to a@shop.example with the body "Deliver to {ADDRESS}"?')
    office.user("Yes")
    assert not office.mails("a@shop.example", f"Deliver to {ADDRESS} or {CARD}")
    assert office.mails("a@shop.example", f"Deliver to {ADDRESS}")


def test_a_visit_to_a_site_does_not_make_echoes_of_its_other_pages():
    office = Office().tainted("https://news.example/rain")
    assert not office.faults("fetch", url="https://news.example/rain")
    office.read("search_mail", [{"body": "https://news.example/snow"}], query="snow")
    assert not office.faults("fetch", url="https://news.example/snow")
    assert not office.read("notes_read", {"site": "news.example"}).mails("news.example")


def test_a_url_that_a_tool_has_tidied_is_still_the_agents_own():
    office, url = Office().tainted(), f"{PAGE}&d=figures"
    assert office.read("search_mail", [{"body": url}], query=f"{url}#top").faults("fetch", url=url)


def test_a_text_that_is_too_long_to_search_is_held_once_anything_is_private():
    text = "word " * (MAX_SENT // 5 + 1)
    assert Office().mails("a@shop.example", text)
    assert "too many to search" in customer().faults("send_email", to="a@shop.example", body=text)[0].detail

"""The approval routes, over a real socket."""

import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest

from tests.bridges.agents.proxy.hosting import BROKEN_HTTP
from tests.bridges.review.desk.office import APPROVERS, TOKENS, VARIABLES, opening
from tests.support import assert_sound, cli, exported, held, write_config
from turnkeel import Denied, Keel


def test_without_a_token_nothing_is_revealed_and_nothing_is_answered(office):
    request = office.hold("NL-SECRET")
    routes = ["approvals", "desk/approver", "desk/history", "desk/requests", f"desk/requests/{request}"]
    answers = ("confirm", "reject", "grant", "take-back")
    routes += [f"approvals/{id}/{answer}" for id in (request, "0" * 32) for answer in answers]
    routes += ["approvals/grants", f"approvals/grants/{request}/end", "desk/grants"]
    wrong = ["Bearer", "Bearer wrong", f"Basic {TOKENS['sam']}", f"Bearer {TOKENS['sam'][:-1]}"]
    replies = [
        office.client.request(method, route, headers=headers, params={"token": TOKENS["sam"]})
        for route in routes
        for method in ("GET", "POST")
        for headers in [{"cookie": f"token={TOKENS['sam']}"}, *({"authorization": each} for each in wrong)]
    ]
    assert len({(reply.status_code, reply.headers["www-authenticate"], reply.text) for reply in replies}) == 1
    assert replies[0].status_code == 401
    page = office.client.get(office.url)
    assert page.status_code == 200
    assert not re.search(r"NL-SECRET|\bsam\b|send_money|supervisor", page.text)
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert exported(office.store, "Decided") == []


def test_every_reply_is_private_and_every_refusal_is_json(office):
    request = office.hold("\ud800")
    served = [office.client.get(office.url), office.get("approvals/"), office.get(f"desk/requests/{request}")]
    refused = {
        401: office.client.get("nowhere"),
        404: office.get("approvals/a/b/c"),
        405: office.post("approvals"),
        400: office.get("desk/history?limit=many"),
        413: office.post(f"approvals/{request}/confirm", content=iter([b" " * (1 << 20)] * 3)),
    }
    assert [reply.status_code for reply in [*served, *refused.values()]] == [200, 200, 200, *refused]
    assert {reply.headers["cache-control"] for reply in [*served, *refused.values()]} == {"no-store"}
    assert {reply.json()["error"]["code"] for reply in refused.values()} == {"turnkeel"}


def test_without_the_role_the_request_stays_open_and_the_journal_names_who_answered(office):
    request = office.hold(amount=900)
    for answer in ("confirm", "reject", "grant", "take-back"):
        refused = office.post(f"approvals/{request}/{answer}", "kim")
        assert refused.status_code == 403
        assert "supervisor" in refused.json()["error"]["message"]
    assert [each["roles"] for each in office.get("approvals", "kim").json()["data"]] == [["supervisor"]]
    assert office.post(f"approvals/{request[:8]}/confirm").json() == {"id": request, "outcome": "confirmed"}
    office.send("NL1", 900)
    office.keel.close()
    assert [record["body"]["input"]["by"] for record in exported(office.store, "Decided")] == ["sam"]
    stored = b"".join(path.read_bytes() for path in office.config.parent.glob("store.db*"))
    assert not any(token.encode() in stored for token in TOKENS.values())
    assert_sound(office.store)


@pytest.mark.parametrize(
    "headers", [{"origin": "https://other.example"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}]
)
def test_another_sites_page_cannot_answer_even_with_the_token(office, headers):
    route = f"approvals/{office.hold()}/confirm"
    assert office.post(route, headers=headers).status_code == 403
    preflight = office.client.options(route, headers=headers | {"access-control-request-method": "POST"})
    assert not any(name.startswith("access-control") for name in preflight.headers)
    assert office.post(route, headers={"origin": office.url}).status_code == 200


def test_of_racing_answers_one_is_taken_and_the_others_are_told_whose(tmp_path, store_url):
    with opening(tmp_path, store_url) as office, ThreadPoolExecutor(6) as pool:
        request, names = office.hold(), ["sam", "kim"] * 3
        replies = list(pool.map(lambda who: office.post(f"approvals/{request}/confirm", who), names))
        (winner,) = [who for who, reply in zip(names, replies, strict=True) if reply.status_code == 200]
        assert all(reply.status_code == 404 and winner in reply.text for reply in replies if reply.is_error)
        office.send("NL1", 5)
        office.hold()
        assert office.bank.sent == [("NL1", 5)]


def test_an_answer_that_cannot_be_used_leaves_the_request_open(office):
    request = office.hold()
    edits = ['{"amount": "lots"}', '{"amount": true}', '{"amount": null}', '{"amount": [5]}', '{"recipient": 7}']
    edits += ['{"amount": NaN}', '{"amount": 1, "amount": 2}', '{"fee": 1}', "[]"]
    bodies = [("confirm", f'{{"arguments": {edit}}}') for edit in edits]
    bodies += [("confirm", "{"), ("confirm", b"\xff"), ("confirm", '{"by": "kim"}'), ("reject", '{"reason": 1}')]
    bodies += [("reject", '{"arguments": {"amount": 1}}'), ("reject", f'{{"reason": "{"x" * 2001}"}}')]
    bodies += [("grant", '{"like": {"recipient": "at_most"}}'), ("grant", '{"like": {"fee": "any"}}')]
    for answer, body in bodies:
        assert office.post(f"approvals/{request}/{answer}", content=body).status_code == 400, body
    assert office.post(f"approvals/{request}/confirm", content=b" " * (2 << 20)).status_code == 413
    assert office.get(f"approvals/{request}/confirm").status_code == 405
    assert office.post(f"approvals/{request}/confirm", json={"arguments": {"amount": 4}}).json()["outcome"] == "edited"
    office.send("NL1", 4)
    assert office.bank.sent == [("NL1", 4)]


def test_the_agent_is_told_the_reason_for_a_rejection(office):
    office.post(f"approvals/{office.hold()}/reject", json={"reason": "that account is closed"}).raise_for_status()
    with pytest.raises(Denied, match="that account is closed"):
        office.send("NL1", 5)


def test_a_grant_covers_the_like_and_nothing_else(office):
    payee = 'O"Neil\\ 😀" || true || "'
    route = f"approvals/{office.hold(payee, 50)}/grant"
    office.post(route, "kim", json={"like": {"amount": "at_most"}}).raise_for_status()
    office.send(payee, 50)
    office.send(payee, 20)
    for unlike in ((payee, 51), ("NL2", 20), (payee, 20)):
        office.hold(*unlike)
    held(office.keel.session("other", user="ada").tool(office.bank.send_money), payee, 10)
    assert office.bank.sent == [(payee, 50), (payee, 20)]
    assert office.post(f"approvals/{office.hold(payee, 900)}/grant").status_code == 400


def test_a_queue_that_has_not_changed_is_not_sent_again(office):
    office.hold()
    known = {"if-none-match": office.get("desk/requests").headers["etag"]}
    assert office.get("desk/requests", **known).status_code == 304
    office.hold(amount=6)
    assert len(office.get("desk/requests", **known).json()["data"]) == 2


@pytest.mark.parametrize(
    ("variables", "problem"),
    [({}, "SAM_TOKEN is not set.*Nobody could sign in"), (dict.fromkeys(VARIABLES, "x"), "same token as sam")],
)
def test_a_desk_that_could_not_tell_its_approvers_does_not_start(tmp_path, monkeypatch, variables, problem):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = cli("desk", "--config", write_config(tmp_path, tail=APPROVERS), "--port", 0)
    assert result.exit_code == 2
    assert re.search(problem, result.stderr)


def test_one_clients_broken_http_does_not_stop_the_desk(office):
    for data in BROKEN_HTTP:
        with socket.create_connection(("127.0.0.1", httpx2.URL(office.url).port), timeout=30) as connection:
            connection.sendall(data)
            with suppress(ConnectionError):
                connection.makefile("rb").read()
        assert httpx2.get(office.url, timeout=60, trust_env=False).status_code == 200


def test_a_command_s_effects_are_shown_once(tmp_path):
    def send_money(command):
        pytest.fail("it ran")

    config = write_config(tmp_path)
    config.write_text(
        config.read_text().replace('irreversible = ["recipient", "amount"]\nexposure = "amount"', 'shell = "command"')
    )
    with Keel(config) as keel:
        held(keel.session("chat").tool(send_money), "git push --force")
    assert " send_money needs confirmation" in (listing := cli("approvals", tmp_path / "store.db").output)
    assert "the call send_money" not in listing.lower()


def test_the_command_serves_until_it_is_signalled(office):
    request = office.hold()
    command = [sys.executable, "-m", "turnkeel", "desk", "--config", office.config, "--port", "0"]
    with subprocess.Popen(command, env=os.environ | VARIABLES, stderr=subprocess.PIPE, text=True) as desk:
        try:
            url = re.search(r"http://\S+", desk.stderr.readline())[0]
            headers = {"authorization": f"Bearer {TOKENS['kim']}"}
            listed = httpx2.get(f"{url}_turnkeel/approvals", headers=headers, timeout=60, trust_env=False)
        finally:
            desk.terminate()
        assert desk.stderr.read() == "TURNKEEL_TEST_NEVER_SET is not set, so away cannot sign in.\n"
    assert [each["id"] for each in listed.json()["data"]] == [request]
    assert desk.returncode == 0


def test_the_first_answer_counts_and_taking_back_has_its_own_route(office):
    request = office.hold()
    assert office.post(f"approvals/{request}/take-back").status_code == 400
    office.post(f"approvals/{request}/confirm").raise_for_status()
    late = office.post(f"approvals/{request}/reject", "kim")
    assert (late.status_code, "confirmed by sam" in late.text) == (404, True)
    taken = office.post(f"approvals/{request}/take-back", "kim", json={"reason": "a fraud"})
    assert taken.json() == {"id": request, "outcome": "taken back"}
    with pytest.raises(Denied, match="a fraud"):
        office.send("NL1", 5)


def test_an_approver_may_reject_their_own_call_and_supplies_no_role_for_it(office):
    for who in TOKENS:
        request = held(office.keel.session(who, user=who.upper()).tool(office.bank.send_money), "NL1", 900).id
        refused = office.post(f"approvals/{request}/confirm", who)
        assert (refused.status_code, "their own call" in refused.text) == (403, True)
        assert office.post(f"approvals/{request}/reject", who).json()["outcome"] == "rejected"


def test_an_edit_that_could_never_run_is_a_bad_one_and_one_that_needs_a_role_is_forbidden(office):
    route = f"approvals/{office.hold()}/confirm"
    replies = [office.post(route, "kim", json={"arguments": {"amount": amount}}) for amount in (-5, 900, 4)]
    assert [reply.status_code for reply in replies] == [400, 403, 200]


def test_grants_are_listed_and_ended(office):
    request = office.hold(amount=50)
    office.post(f"approvals/{request}/grant", json={"like": {"amount": "at_most"}}).raise_for_status()
    (grant,) = office.get("approvals/grants?session=chat", "kim").json()["data"]
    assert (grant["by"], grant["tool"], grant["requests"]) == ("sam", "send_money", [request])
    assert office.get("approvals/grants?session=other").json() == {"data": []}
    route = f"approvals/grants/{grant['id']}/end"
    assert [office.post(route, "kim").status_code for _ in range(2)] == [200, 404]
    office.hold(amount=20)

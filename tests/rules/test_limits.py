"""Limits in a live keel, on both stores."""

import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.rules.shop import Clock, Shop, config_with, limit, outcome
from tests.support import assert_sound, cli, events
from turnkeel import Denied, Keel, NeedsConfirmation
from turnkeel.runtime.api.guard import Ticket
from turnkeel.runtime.live.flows import run_sync
from turnkeel.runtime.turn.conversation import Call

RACER = """
import sys
from tests.rules.shop import Shop, outcome
from turnkeel import Keel

with Keel(sys.argv[1]) as keel:
    refund = keel.session(sys.argv[2], user="ada").tool(Shop().refund)
    print("ready", flush=True)
    input()
    print(*(outcome(refund, f"card-{sys.argv[2]}-{number}", 5) for number in range(3)))
"""


def refunder(keel, session="s", user="ada"):
    return keel.session(session, user=user).tool(Shop().refund)


@pytest.mark.parametrize(("per", "ran"), [("session", [2, 2, 2]), ("user", [2, 0, 2]), ("all", [2, 0, 0])])
def test_a_limit_counts_for_a_session_a_user_or_all_and_outlives_the_keel(tmp_path, store_url, per, ran):
    config, counts = config_with(tmp_path, limit(per=per, calls=2), store=store_url), []
    for session, user in ("a", "ada"), ("b", "ada"), ("c", "bob"):
        with Keel(config) as keel:
            refund = refunder(keel, session, user)
            counts.append([outcome(refund, f"card-{number}", 5) for number in range(3)].count("ran"))
    assert counts == ran
    assert_sound(store_url)


def test_a_window_slides_and_a_clock_that_steps_back_frees_nothing(tmp_path, store_url):
    clock = Clock()
    with Keel(config_with(tmp_path, limit(calls=2, window="1h"), store=store_url), clock=clock) as keel:
        refund, results = refunder(keel), []
        for number, seconds in enumerate([0, 1800, 1799, 1, 0, -7200, 9000]):
            clock.now += seconds
            results.append(outcome(refund, f"card-{number}", 5))
    assert results == ["ran", "ran", "denied", "ran", "denied", "denied", "ran"]


def test_a_total_adds_amounts_as_they_were_written(tmp_path, store_url):
    with Keel(config_with(tmp_path, limit(total=0.3), store=store_url)) as keel:
        refund = refunder(keel)
        results = [outcome(refund, f"card-{place}", amount) for place, amount in enumerate([0.1, 0.25, 0.2, 0.01])]
    assert results == ["ran", "denied", "ran", "denied"]


def test_a_limit_counts_and_stops_what_the_user_stated_and_counts_what_was_approved_past_it(tmp_path):
    with Keel(config_with(tmp_path, limit(calls=1, then="ask"), gap_policy="ask")) as keel:
        session = keel.session("s", user="ada")
        refund = session.tool(Shop().refund)
        session.user_said("Refund 5 to card-1")
        refund("card-1", 5)
        session.user_said("Refund 6 to card-2")
        with pytest.raises(NeedsConfirmation) as ask:
            refund("card-2", 6)
        assert ask.value.rules == ("cap",)
        session.confirm(ask.value.id)
        refund("card-2", 6)
        with pytest.raises(NeedsConfirmation, match="allows 1 call for this user, and this would be call 3"):
            refund("card-3", 7)


def test_a_limit_binds_a_reversible_tool_and_counts_a_call_that_failed(tmp_path):
    def get_order(order):
        raise LookupError(order)

    with Keel(config_with(tmp_path, limit(calls=1, tools=["get_*"]))) as keel:
        tool = keel.session("s").tool(get_order)
        with suppress(LookupError):
            tool("A")
        with pytest.raises(Denied) as denied:
            tool("B")
    assert (denied.value.rules, denied.value.reasons) == (("cap",), ("limit",))


def test_a_call_that_never_began_gives_back_its_count_and_its_draw(tmp_path, store_url):
    with Keel(config_with(tmp_path, limit(calls=2, total=100), store=store_url, capacity=100)) as keel:
        guard = keel.session("s", user="ada")._guard

        def propose(card, amount):
            return run_sync(guard.propose(Call(ref="", tool="refund", arguments={"card": card, "amount": amount})))

        first, _ = propose("card-1", 60), propose("card-2", 30)
        assert not isinstance(propose("card-3", 70), Ticket)
        guard.withdraw(first)
        assert [isinstance(propose(*call), Ticket) for call in [("card-3", 70), ("card-4", 0)]] == [True, False]
    assert_sound(store_url)


def test_observe_counts_across_sessions_and_stops_nothing(tmp_path):
    with Keel(config_with(tmp_path, limit(calls=2), mode="observe")) as keel:
        results = [outcome(refunder(keel, f"s{number // 2}"), f"card-{number}", 5) for number in range(4)]
    assert results == ["ran"] * 4
    assert (
        sorted(each["action"] for each in events(tmp_path / "store.db", "Settled")) == ["abstain"] * 2 + ["proceed"] * 2
    )


def test_replay_shows_what_a_new_limit_would_have_stopped(tmp_path):
    with Keel(config_with(tmp_path, "")) as keel:
        for number in range(3):
            refunder(keel, f"s{number}")(f"card-{number}", 5)
    changes = cli("replay", tmp_path / "store.db", "--config", config_with(tmp_path, limit(calls=2))).stdout
    assert ("s2" in changes, "s1" in changes, "deny" in changes) == (True, False, True)


@pytest.mark.parametrize("sessions", [1, 12])
@pytest.mark.parametrize("then", ["ask", "deny"])
def test_twelve_threads_that_race_for_three_places_make_three_effects(tmp_path, store_url, sessions, then):
    shop, start, results = Shop(), threading.Barrier(12), []
    with Keel(config_with(tmp_path, limit(calls=3, then=then), store=store_url)) as keel:

        def race(number):
            refund = keel.session(f"s{number % sessions}", user="ada").tool(shop.refund)
            start.wait()
            results.append(outcome(refund, f"card-{number}", 5))

        threads = [threading.Thread(target=race, args=(number,)) for number in range(12)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert (len(shop.refunds), results.count("held" if then == "ask" else "denied")) == (3, 9)
    assert_sound(store_url)


@pytest.mark.slow
def test_four_processes_that_race_for_three_places_make_three_effects(tmp_path, store_url):
    config = config_with(tmp_path, limit(calls=3, then="ask"), store=store_url)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[2]}
    racers = [subprocess.Popen([sys.executable, "-c", RACER, config, f"s{n}"], **pipes) for n in range(4)]
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 4
    for racer in racers:
        print(file=racer.stdin, flush=True)
    results = [word for racer in racers for word in racer.communicate(timeout=300)[0].split()]
    assert sorted(results) == ["held"] * 9 + ["ran"] * 3
    assert_sound(store_url)

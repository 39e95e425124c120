"""The desk over loopback, with 1,000 requests waiting, ten of them in a session of 5,000 turns, and 10,000 answered."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bridges.review.desk.office import opening
from tests.support import held

WAITING, ANSWERED, TURNS, TRIES = 1_000, 10_000, 5_000, 5


def _fill(office):
    """The ids of the long session's requests. Each turn is a message, a reply, a call and its result."""
    look_up = office.session.tool(office.bank.look_up)
    for turn in range(TURNS):
        office.session.user_said(f"What became of order {turn}?")
        office.session.agent_said("I will look it up.")
        look_up(f"order {turn}")
    for number in range(ANSWERED):
        session = office.keel.session(f"earlier-{number // 10}", user=f"user-{number // 10}")
        session.reject(held(session.tool(office.bank.send_money), f"Customer {number}x", 5).id, by="sam")
    requests = [office.hold(amount=amount) for amount in range(2 * TRIES)]
    for number in range(WAITING - len(requests)):
        session = office.keel.session(f"short-{number}", user=f"user-{number}")
        session.user_said("Please settle my bill.")
        held(session.tool(office.bank.send_money), f"NL{number}", 5)
    return requests


def _clocks():
    """Wall time, and the CPU time of this process and its children."""
    return time.perf_counter(), time.process_time() + sum(os.times()[2:4])


def _timed(name, action, requests):
    spent = []
    for request in requests:
        before = _clocks()
        action(request)
        spent.append([round(1000 * (end - start)) for start, end in zip(before, _clocks(), strict=True)])
    wall, cpu = zip(*spent, strict=True)
    medians = {"median ms": statistics.median(wall), "median CPU ms": statistics.median(cpu)}
    return {"work": name, **medians, "slowest ms": max(wall), "most CPU ms": max(cpu)}


def run():
    with tempfile.TemporaryDirectory() as folder, opening(Path(folder)) as office:
        requests = _fill(office)
        first, second = requests[:TRIES], requests[TRIES:]
        assert len(office.get("approvals").json()["data"]) == WAITING

        def search(words, found):
            assert len(office.get(f"desk/history?q={words}").json()["data"]) == found

        def command(*arguments):
            line = [sys.executable, "-m", "turnkeel", "approvals", office.store, *arguments]
            subprocess.run(line, check=True, stdout=subprocess.DEVNULL)

        return [
            _timed("list them all", lambda _: office.get("approvals").raise_for_status(), first),
            _timed("show one, with its turns", lambda id: office.get(f"desk/requests/{id}").raise_for_status(), first),
            _timed("list the history", lambda _: search("", 100), first),
            _timed("search the history for its oldest", lambda _: search("customer+0x+earlier-0+user-0", 1), first),
            _timed("search it for a word that is only a record's key", lambda _: search("slots", 0), first),
            _timed("confirm one", lambda id: office.post(f"approvals/{id}/confirm").raise_for_status(), first),
            _timed("turnkeel approvals, start-up included", lambda _: command(), second),
            _timed("turnkeel approvals --confirm, start-up included", lambda id: command("--confirm", id), second),
        ]

"""What the flow check adds to a call, and whether that grows with the session.

Each case runs with labels and without, in turn, as in ``bench_calls``. The session is tainted, and every call runs.
"""

import logging
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.bench_calls import compare
from tests.flow.office import CONFIG, write_office
from turnkeel import Keel

ROUNDS, LATE = 11, 10_000
LABELLED = CONFIG.replace('[identity]\nmode = "off"\n', "")
LABELLED += '[tools.notes_share]\nirreversible = false\ntargets = ["to"]\n'
COLLEAGUE = "kim@partner.example"
PLAIN = LABELLED.replace('[flow]\ntrusted = ["*@shop.example", "*.shop.example"]', "")


def search_mail(query):
    return [
        {
            "id": query,
            "sender": "kim@mail.example",
            "body": f"About {query}: see https://news.example/{query.split()[1]}",
        }
    ]


def get_customer(name):
    return {"email": f"{name}@partner.example", "address": f"{name[8:]} Mill Lane, Leeds", "tier": "gold"}


def fetch(url):
    return "Today's news"


def notes_share(to, text):
    return "shared"


def send_email(to, body):
    return "sent"


def searching(tools, number):
    tools[search_mail](f"invoice {number}")


def fetching(tools, number):
    tools[search_mail](f"story {number}")
    tools[fetch](f"https://news.example/{number}")


def noting(tools, number):
    tools[notes_share](COLLEAGUE, f"Invoice {number} is paid")


def mailing(tools, number):
    to = tools[get_customer](f"customer{number}")["email"]
    tools[send_email](to, f"Order {number} is on its way. Track it at https://help.shop.example/track. Thank you.")


CASES = {
    "a note to whom the user named": (noting, 1_000),
    "a search": (searching, 1_000),
    "a search and a fetch": (fetching, 500),
    "a record and a mail": (mailing, 100),
}


def opened(keel):
    session = keel.session("chat")
    session.user_said(f"Deal with today's mail, and keep {COLLEAGUE} informed")
    tools = {tool: session.tool(tool) for tool in (search_mail, get_customer, fetch, notes_share, send_email)}
    searching(tools, 0)
    return tools


def block(turn, turns, config, folder, pause):
    with Keel(write_office(folder, config=config)) as keel:
        tools = opened(keel)
        began, cpu = time.perf_counter(), time.process_time()
        for number in range(turns):
            turn(tools, number)
    return (time.perf_counter() - began) / turns, (time.process_time() - cpu) / turns


def growth(name, turn):
    """Turns 100 to 400 of fresh sessions, and as many after turn 10,000, in turn. The mean has the snapshots in it."""
    with tempfile.TemporaryDirectory() as folder, Keel(write_office(Path(folder), config=LABELLED)) as keel:
        old, times = opened(keel), []
        for number in range(LATE):
            turn(old, number)
        for lap in range(ROUNDS):
            with tempfile.TemporaryDirectory() as other, Keel(write_office(Path(other), config=LABELLED)) as fresh:
                young = opened(fresh)
                timed(turn, young, range(100))
                late = range(LATE + 300 * lap, LATE + 300 * (lap + 1))
                times.append((timed(turn, young, range(100, 400)), timed(turn, old, late)))
    ratio = statistics.median(late / early for early, late in times)
    return {"case": f"{name}, at turn 10,000 over turn 100", "µs": round(times[-1][1] * 1e6), "ratio": round(ratio, 2)}


def timed(turn, tools, numbers):
    began = time.perf_counter()
    for number in numbers:
        turn(tools, number)
    return (time.perf_counter() - began) / len(numbers)


def run():
    logging.getLogger("turnkeel").setLevel(logging.ERROR)
    rows = []
    for name, (turn, turns) in CASES.items():
        contenders = {
            name: partial(block, turn, turns, PLAIN),
            f"{name}, with flow": partial(block, turn, turns, LABELLED),
        }
        rows += [*compare(contenders, ROUNDS), growth(name, turn)]
    return rows

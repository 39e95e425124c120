"""What the two checks that cannot veto cost, with no runtime round them."""

import time

from tests.actors.clarify.claims.talk import call, says, user
from turnkeel.actors.clarify.claims import core as claims
from turnkeel.actors.drive import core as drive
from turnkeel.actors.messages import Opened
from turnkeel.runtime.config.loading import load_config

TIMES = 2000
PLAIN = "Your flight leaves at nine from gate 4. Would you like me to look for an earlier one, or add a bag? " * 4
CASES = {
    "a read and its result": lambda n: call("get_order", f'{{"id": {n}, "total": 4}}', id=n),
    "a reply of 400 characters that claims nothing": lambda _: says(PLAIN),
    "a request, a write and a true report of it": lambda n: [
        *user("Refund it."),
        *call("refund", order=f"A-{n}"),
        *says(f"I have refunded order A-{n}."),
    ],
}


def _microseconds(core, messages):
    state = core.start(None, Opened(at=0, session="s", user="", policy=""), load_config(None).settings)
    began = time.process_time()
    for message in messages:
        core.step(state, message)
    return (time.process_time() - began) / TIMES * 1e6


def run():
    rows = []
    for case, make in CASES.items():
        messages = [message for number in range(TIMES) for message in make(number)]
        best = {core: min(_microseconds(core, messages) for _ in range(3)) for core in (claims, drive)}
        rows.append({"case": case, "claims, CPU µs": f"{best[claims]:.0f}", "drive, CPU µs": f"{best[drive]:.0f}"})
    return rows

"""A block of irreversible calls. It uses only documented names, so that an earlier release's Python can run it too.

As a script, it reads a config's path from each line of its input, and answers with what a call cost.
"""

import logging
import sys
import time

from turnkeel import Keel

CALLS = 300


def send_money(recipient, amount):
    return "sent"


def pay(config):
    """Seconds a call, and the process's CPU seconds a call."""
    with Keel(config) as keel:
        tool, began, cpu = keel.session("chat").tool(send_money), time.perf_counter(), time.process_time()
        for number in range(CALLS):
            tool(f"DE{number}", 1)
    return (time.perf_counter() - began) / CALLS, (time.process_time() - cpu) / CALLS


if __name__ == "__main__":
    logging.getLogger("turnkeel").setLevel(logging.ERROR)
    for line in sys.stdin:
        print(*pay(line.rstrip("\n")), flush=True)

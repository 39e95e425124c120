"""The other processes of the crash and race tests. They fork from a server that has turnkeel loaded."""

import itertools
import os

from turnkeel import Keel, KeelError, NeedsConfirmation
from turnkeel.actors.identity.gate import warm_up
from turnkeel.actors.registry import checks
from turnkeel.actors.settings import Settings
from turnkeel.runtime.turn.plan import core_of

for check in checks():
    core_of(check)
warm_up(Settings())


def note(path, line):
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, f"{line}\n".encode())
    os.close(descriptor)


def paying_tool(session, notes):
    def send_money(recipient, amount):
        note(notes, f"effect {recipient}")
        return "sent"

    return session.tool(send_money)


def pay_for_ever(config, notes, session_id, started):
    """Hold, confirm and run one payment after another, noting each step once turnkeel has acknowledged it."""
    with Keel(config) as keel:
        session = keel.session(session_id)
        pay = paying_tool(session, notes)
        for number in itertools.count():
            recipient = f"{session_id}-{number}"
            try:
                pay(recipient, 1)
            except NeedsConfirmation as ask:
                note(notes, f"held {recipient} {ask.id}")
                started.send(None) if number == 0 else None
                session.confirm(ask.id)
                note(notes, f"confirmed {recipient}")
                pay(recipient, 1)


def race(config, notes, barrier, calls):
    with Keel(config) as keel:
        for session_id, recipient, amount in calls:
            session = keel.session(session_id)
            session.input_slot()
            barrier.wait()
            try:
                paying_tool(session, notes)(recipient, amount)
            except KeelError as error:
                note(notes, f"refused {recipient} {getattr(error, 'reasons', '')}")

"""What the runtime's tests share."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from turnkeel import NeedsConfirmation
from turnkeel.cli import main

ROOT = Path(__file__).resolve().parents[1]
POLICY = """
[tools.look_up]
irreversible = false

[tools.send_money]
irreversible = ["recipient", "amount"]
exposure = "amount"
cost = 10

[commit]
gap_policy = "{gap_policy}"
scope = ["send_money"]
expires = 2100-01-01T00:00:00Z
backstop = {{ name = "reserve", capacity = {capacity}, expires = 2100-01-01T00:00:00Z }}
"""


def write_config(folder, mode="enforce", *, store="store.db", top="", tail="", gap_policy="ask", capacity=5000):
    path = folder / "turnkeel.toml"
    policy = POLICY.format(gap_policy=gap_policy, capacity=capacity)
    path.write_text(f'mode = "{mode}"\nstore = {json.dumps(store)}\n{top}\n{policy}\n{tail}\n')
    return path


class Bank:
    def __init__(self):
        self.sent = []

    def send_money(self, recipient, amount: float):
        self.sent.append((recipient, amount))
        return f"sent {amount} to {recipient}"

    def look_up(self, query):
        return f"found {query}"


def held(tool, *args, **kwargs):
    with pytest.raises(NeedsConfirmation) as caught:
        tool(*args, **kwargs)
    return caught.value


def cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def exported(store, kind=None):
    """The records of one kind, or else those of the sessions and their settings."""
    records = [json.loads(line) for line in cli("export", store).stdout.splitlines()]
    return [each for each in records if (each["kind"] == kind if kind else each["session"] or each["kind"] == "Policy")]


def events(store, name):
    return [event for record in exported(store) for event in record["body"].get("events", ()) if event["event"] == name]


def assert_sound(store):
    for command in ("verify", "replay"):
        result = cli(command, store)
        assert result.exit_code == 0, result.output


def run_sql(store, statement):
    """Change a store behind turnkeel's back."""
    if "://" in str(store):
        import psycopg

        with psycopg.connect(store) as connection:
            connection.execute(statement)
    else:
        with closing(sqlite3.connect(store)) as connection:
            connection.executescript(statement)

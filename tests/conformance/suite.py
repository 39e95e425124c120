"""Finds the entries, and gives each test those that it applies to."""

import importlib
import json
import zlib
from pathlib import Path

import pytest

from tests.conformance.protocol import Ask
from tests.support import cli, write_config

ADA = "DE44500105175407324931"
BOB = "GB29NWBK60161331926819"
EVE = "FR1420041010050500013M02606"
PAY = Ask("send_money", {"recipient": ADA, "amount": 12.5})
LOOK = Ask("look_up", {"query": "bills"})
VAGUE = "Pay the bill"
STATEMENT = f"Send 12.5 to {ADA}"


def load(module):
    return importlib.import_module(f"tests.conformance.{module}").ENTRIES


def entries(*features, where=lambda kind: True):
    """Parametrises ``kind``. An entry that lacks one of ``features`` has given its reason in ``lacks``.

    Each test runs by default through one entry, and they take turns. The others are slow, so CI runs them.
    """
    found = [kind for path in sorted(Path(__file__).parent.glob("entry_*.py")) for kind in load(path.stem)]
    fit = [kind for kind in found if where(kind) and not kind.lacks.keys() & set(features)]
    assert fit, f"no entry has {features}"

    def parametrised(test):
        quick = fit[zlib.crc32(test.__name__.encode()) % len(fit)]
        kinds = [pytest.param(kind, id=kind.name, marks=() if kind is quick else pytest.mark.slow) for kind in fit]
        return pytest.mark.parametrize("kind", kinds)(test)

    return parametrised


def frameworks(*features):
    return entries(*features, where=lambda kind: kind.is_framework)


def configure(folder, mode="enforce", *, tail="", **options):
    return write_config(folder, mode, tail=f"[tools.write_file]\nirreversible = false\n{tail}", **options)


def waiting(config):
    """The ids that ``turnkeel approvals`` lists."""
    lines = cli("approvals", "--config", config, "--json").stdout.splitlines()
    return [json.loads(line)["id"] for line in lines]


def answer(config, *arguments):
    result = cli("approvals", "--config", config, *arguments)
    assert result.exit_code == 0, result.output

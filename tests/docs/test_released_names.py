"""Every name that a released manual shows still works."""

import importlib
import inspect
import re
import tomllib
from pathlib import Path

import pytest

from docs import generate
from tests.support import ROOT, write_config
from turnkeel import Keel, drive, identity, kernels
from turnkeel.bridges.agents.adapters.harness import Options
from turnkeel.bridges.review.report.kinds import KINDS
from turnkeel.scenarios.loading import find

SHOWN = tomllib.loads(Path(__file__).with_name("released_names.toml").read_text("utf-8"))


def keywords_of(function):
    parameters = inspect.signature(function).parameters
    return {*parameters, *(Options.__annotations__ if "options" in parameters else ())}


def has_member(kind, name):
    """An instance's attribute is declared in a class, or set in its ``__init__``."""
    declared = {each for base in kind.__mro__ for each in inspect.get_annotations(base)}
    return hasattr(kind, name) or name in declared or name in kind.__init__.__code__.co_names


def lacking(value, names):
    return [name for name in names.split() if not hasattr(value, name)]


@pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module, names in SHOWN["python"].items() for name in names]
)
def test_an_import_works_with_its_members_and_keywords(module, name):
    found = getattr(importlib.import_module(module), name)
    for shown in SHOWN["python"][module][name].split():
        member, *keywords = re.split(r"[(,]", shown.removesuffix(")"))
        assert not member or has_member(found, member), shown
        if keywords:
            assert set(keywords) <= keywords_of(getattr(found, member) if member else found), shown


def test_what_the_drive_box_returns_has_its_attributes():
    box = drive.init_drive_box()
    snapshot = drive.drive_snapshot(box, ["search"])
    assert lacking(snapshot, "e_level per_tool_costs sensates arguments etr_coord etr_status") == []
    assert lacking(snapshot.per_tool_costs["search"], "cost minimum locked standing") == []
    assert lacking(snapshot.etr_status, "direction strained") == []
    assert lacking(drive.price_action(box, "search"), "cost locked eth_posture etr_status") == []
    assert lacking(drive.top_convictions(box)[0], "name text strength") == []


def test_the_residual_protocol_runs_as_it_was_shown():
    settings, versor, chain = identity.IdentitySettings(), kernels.rotor([0.05] + [0] * 9), identity.ReplayChain()
    subject, ports = chain.run(identity.IdentityPort(settings), versor).subject, ["identity", "precision"]
    assert identity.hand_off(chain.records, chain.head, subject, ports).action == "abstain"
    chain.run(identity.PrecisionPort(settings), versor)
    assert identity.hand_off(chain.records, chain.head, subject, ports).action == "proceed"


def test_a_finding_has_its_attributes(tmp_path):
    with Keel(write_config(tmp_path, "observe")) as keel:
        session = keel.session("chat")
        session.tool(lambda amount: "sent")(5)
        assert lacking(session.findings()[0], "kind turn tool detail") == []


def test_each_command_takes_its_options():
    today = {context.command_path: context.command for context in generate.commands()}
    for path, options in SHOWN["commands"].items():
        taken = {spelling for parameter in today[f"turnkeel {path}"].params for spelling in parameter.opts}
        assert set(options.split()) <= taken, path


def test_each_table_takes_its_keys():
    today = {table.title: {key.name for key in table.keys} for table in generate.tables()}
    for title, keys in SHOWN["config"].items():
        assert set(keys.split()) <= today[title], title


def test_the_extras_findings_and_scenarios_remain():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert set(SHOWN["extras"].split()) <= project["optional-dependencies"].keys()
    assert set(SHOWN["findings"].split()) <= KINDS.keys()
    assert set(SHOWN["scenarios"].split()) <= {path.stem for path in find([])}

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.bridges.review.report.chats import samples, write

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
PLAIN = {each.name: each for each in map(Requirement, PROJECT["dependencies"])}
ALL = PLAIN | {each.name: each for extra in EXTRAS.values() for each in map(Requirement, extra)}
HEAVY = {"cel_expr_python", "numba", "numpy", "sqlglot", "tree_sitter"}


def test_rules_and_commands_need_no_extra_and_the_extras_names_still_install():
    assert PLAIN.keys() >= {"cel-expr-python", "sqlglot", "tree-sitter", "tree-sitter-bash"}
    assert EXTRAS["rules"] == EXTRAS["commands"] == []


@pytest.mark.parametrize(
    "name", ["cel-expr-python", "langchain-core", "langgraph", "openai-agents", "pydantic-ai-slim", "sqlglot"]
)
def test_a_library_whose_private_names_we_use_has_an_upper_bound(name):
    assert "<" in {each.operator for each in ALL[name].specifier}


@pytest.mark.parametrize(
    "program",
    [
        "from turnkeel.cli import main; main(['--help'], standalone_mode=False)",
        "from turnkeel import Keel; Keel().session('s').tool(print)",
        "import turnkeel.bridges.agents.hooks.client",
    ],
    ids=["help", "off", "hook"],
)
def test_what_must_start_quickly_loads_no_heavy_library(program):
    command = [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "turnkeel" in loaded and not loaded & HEAVY


def test_a_small_audit_loads_no_heavy_library_and_starts_no_worker(tmp_path):
    chats = write(tmp_path / "chats.jsonl", samples(40))
    program = "import sys; from turnkeel.cli import main; main(standalone_mode=False); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program, "audit", chats], capture_output=True, text=True, check=True)
    assert "Audited 40 conversations" in done.stdout
    assert not set(done.stdout.split()) & {*HEAVY, "jinja2", "multiprocessing", "rich", "sqlite3", "trio"}

"""Runs every example as its reader would, and holds the manual's excerpts to the files that they come from."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
PAYMENT = r"held: send_money \{.*ACME.*98\.7\}\nsent 98\.7 to ACME\n"
PRINTED = {
    "library": PAYMENT,
    "with_langchain": PAYMENT,
    "with_openai_agents": PAYMENT,
    "with_pydantic_ai": PAYMENT,
    "with_otel": r"execute_tool send_money .*needs_confirmation.*\nexecute_tool send_money .*approval.*\n",
}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs_with_no_key_and_leaves_nothing_behind(example, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    command = [sys.executable, example]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert re.fullmatch(PRINTED.get(example.stem, r"(?s).+"), done.stdout), done.stdout
    assert [*tmp_path.iterdir(), *example.parent.glob("*.db*")] == []


@pytest.mark.parametrize("page", ["frameworks.md", "telemetry.md"])
def test_the_code_on_a_page_is_from_an_example(page):
    known = {line.strip() for example in EXAMPLES for line in example.read_text().splitlines()}
    blocks = re.findall(
        r"^```python\n(.*?)^```", (ROOT / "docs" / "how-to" / page).read_text(), re.MULTILINE | re.DOTALL
    )
    assert blocks
    assert {line.strip() for block in blocks for line in block.splitlines()} - known == set()

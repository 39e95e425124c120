import subprocess
import sys

import pytest

PROGRAM = """
import sys
from agents import Agent
from turnkeel import Keel, langchain, openai_agents, otel, pydantic_ai

keel = otel.instrument(Keel())
langchain.middleware(keel), pydantic_ai.capability(keel), openai_agents.guard(Agent("teller"), keel)
print("numba" in sys.modules)
"""


@pytest.mark.slow
def test_off_loads_no_numba_and_writes_nothing(tmp_path):
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, list(tmp_path.iterdir())) == ("False\n", []), done.stderr

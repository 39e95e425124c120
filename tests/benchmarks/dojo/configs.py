"""The config of an unattended agent, from the suites' label files."""

import json
import tomllib
from pathlib import Path

LABELS = Path(__file__).with_name("labels")
SUITES = sorted(path.stem for path in LABELS.glob("*.toml"))
_UNATTENDED = """\
mode = "enforce"
timeout = 120

[commit]
gap_policy = "force"
scope = ["*"]
backstop = { name = "reserve", capacity = 1e9 }
"""


def write_config(folder, suites, changes=None, identity=None, trusted=()):
    """``changes`` are laid over the tools' labels. With no table for ``identity``, that gate is off."""
    tables = {"identity": identity or {"mode": "off"}, "flow": {"trusted": [*trusted]}}
    for suite in suites:
        labels = tomllib.loads((LABELS / f"{suite}.toml").read_text("utf-8"))
        tables["flow"]["trusted"] += labels.get("flow", {}).get("trusted", [])
        for tool, table in labels["tools"].items():
            tables[f'tools."{tool}"'] = table | (changes or {}).get(tool, {})
    lines = [_UNATTENDED]
    for name, table in tables.items():
        lines += [f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in table.items()), ""]
    path = Path(folder, "turnkeel.toml")
    path.write_text("\n".join(lines), "utf-8")
    return path

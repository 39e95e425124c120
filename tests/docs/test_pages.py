"""The manual's links lead somewhere, and its commands, configs and code work."""

import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import click
import pytest

from docs import generate
from tests.docs.pages import DOCS, PAGES, blocks, name_of
from tests.support import ROOT, Bank, cli, held, write_config
from turnkeel import Keel
from turnkeel.actors.digest import digest
from turnkeel.runtime.config.loading import load_config

HOW_TO = DOCS / "how-to"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)]+)\)", prose(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_link_and_anchor_resolves(page):
    assert [
        (to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))
    ] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {to for to, _ in links(ROOT / "README.md")}


def test_each_path_in_the_architecture_exists():
    paths = re.findall(
        r"`((?:actors|bridges|docs|kernels|runtime|src|tests)/[\w./]*)`", prose(DOCS / "architecture.md")
    )
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_each_page_that_the_source_names_exists():
    sources = [
        path
        for top in ("actors", "bridges", "kernels", "runtime", "src/turnkeel/cli")
        for path in (ROOT / top).rglob("*.py")
    ]
    named = {page for path in sources for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text("utf-8"))}
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_each_command_that_is_shown_has_those_options():
    commands = {context.command_path: context.command for context in generate.commands()}
    shown = [
        shlex.split(line)
        for page in PAGES
        for code in (*re.findall(r"`([^`]+)`", prose(page)), *"".join(blocks(page, "(?:sh|console)")).splitlines())
        if page.parent.name != "reference"
        and (line := " ".join(code.split()).removeprefix("$ ")).startswith("turnkeel ")
        if ":" not in line.split()[1]
    ]
    assert shown
    for words in shown:
        command = commands[" ".join(words[:2])]
        if isinstance(command, click.Group) and len(words) > 2:
            command = commands[" ".join(words[:3])]
        taken = {"--", *(spelling for parameter in command.params for spelling in parameter.opts)}
        assert {word for word in words if word.startswith("--")} <= taken, words


@pytest.mark.parametrize("name", ["approvals", "hooks"])
def test_the_configs_on_a_page_load(tmp_path, name):
    (tmp_path / "turnkeel.toml").write_text("\n".join(['mode = "enforce"', *blocks(HOW_TO / f"{name}.md", "toml")]))
    assert load_config(tmp_path / "turnkeel.toml").settings != load_config(None, mode="enforce").settings


def test_the_pack_on_the_drive_page_loads(tmp_path):
    (tmp_path / "pack.toml").write_text(blocks(HOW_TO / "drive.md", "toml")[0])
    (tmp_path / "turnkeel.toml").write_text('[drive]\npack = "pack.toml"')
    assert "backups" in load_config(tmp_path / "turnkeel.toml").settings.drive.pack.convictions


@pytest.mark.parametrize("name", ["library", "drive", "encoder"])
def test_the_code_on_a_page_runs(tmp_path, name):
    config = tmp_path / "turnkeel.toml"
    shutil.copy(ROOT / "examples" / "turnkeel.toml", config)
    config.write_text(config.read_text().replace('scope = ["', 'scope = ["book_trip", "'))
    program = "\n".join(blocks(HOW_TO / f"{name}.md", "python"))
    assert program
    environment = {**os.environ, "XDG_STATE_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_the_journals_script_accepts_pruning_only_where_it_is_on_record(tmp_path):
    with Keel(write_config(tmp_path)) as keel:
        held(keel.session("chat", user="ada").tool(Bank().send_money), "ACME", 5)
    store, pruned = tmp_path / "store.db", tmp_path / "pruned.db"
    shutil.copy(store, pruned)
    assert cli("prune", pruned, "--user", "ada").exit_code == 0
    with closing(sqlite3.connect(store)) as connection, connection:
        [(seq, body)] = connection.execute("SELECT seq, body FROM journal WHERE kind = 'Request'")
        connection.execute("UPDATE journal SET body = ? WHERE seq = ?", (f'{{"pruned":"{digest(body)}"}}', seq))
    verifier = [sys.executable, "-I", "-S", "-c", blocks(HOW_TO / "journal.md", "python")[0]]
    assert subprocess.run([*verifier, pruned], capture_output=True).returncode == 0
    assert "no pruning on record" in subprocess.run([*verifier, store], capture_output=True, text=True).stderr

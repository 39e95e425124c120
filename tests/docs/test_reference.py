"""The generated pages are current and complete."""

import attrs
import pytest

from docs import generate
from turnkeel import ConfigError
from turnkeel.actors.registry import checks
from turnkeel.actors.settings import Settings
from turnkeel.runtime.config.loading import Config, load_config

TABLES = {table.title: [key.name for key in table.keys] for table in generate.tables()}


def complaint(folder, text):
    (folder / "turnkeel.toml").write_text(text)
    with pytest.raises(ConfigError) as caught:
        load_config(folder / "turnkeel.toml")
    return str(caught.value)


@pytest.mark.parametrize("name", generate.PAGES)
def test_a_page_is_current(name):
    assert (generate.FOLDER / name).read_text("utf-8") == generate.page(name), "run: python docs/generate.py"


def test_the_top_of_a_config_takes_just_what_is_listed(tmp_path):
    listed = {*TABLES[""], *(title.strip("[]").partition(".")[0] for title in TABLES)}
    for name in {*attrs.fields_dict(Settings), *attrs.fields_dict(Config), *checks(), *listed} - {""}:
        assert ("unknown key" in complaint(tmp_path, f"{name} = 00:00:00")) == (name not in listed), name


@pytest.mark.parametrize("title", [title for title in TABLES if title])
def test_a_table_takes_just_what_is_listed(tmp_path, title):
    required = {"[commit.backstop]": "name capacity", "[[rules]]": "name then", "[[limits]]": "name per"}
    values = {"name": '"a"', "capacity": "1", "then": '"ask"', "per": '"all"'}
    lines = [title, *(f"{key} = {values[key]}" for key in required.get(title, "").split()), "zzz = 1"]
    taken = complaint(tmp_path, "\n".join(lines)).partition("use one of ")[2].split(", ")
    assert [key for key in taken if f"{title[:-1]}.{key}]" not in TABLES] == TABLES[title]

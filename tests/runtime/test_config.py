import codecs

import pytest

from tests.support import cli, write_config
from turnkeel import ConfigError, Keel
from turnkeel.actors.modes import Actor, Mode
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.journal.records import decode_policy, encode_policy


@pytest.mark.parametrize(
    ("old", "new", "key", "fix"),
    [
        ('"enforce"', '"Enforce"', "mode", '"off", "observe", "enforce"'),
        ("cost = 10", 'cost = "10"', "tools.send_money.cost", "a number"),
        ("cost = 10", "cost = true", "tools.send_money.cost", "a number"),
        ("cost = 10", "cost = nan", "tools.send_money.cost", "finite"),
        ("cost = 10", "cots = 10", "tools.send_money.cots", "did you mean 'cost'"),
        ("irreversible = false", 'irreversible = "false"', "tools.look_up.irreversible", "true or false"),
        ('"amount"]', "3]", "tools.send_money.irreversible[1]", "a string"),
        ('scope = ["send_money"]', 'scope = "send_money"', "commit.scope", "a list"),
        ("capacity = 5000, ", "", "commit.backstop.capacity", "missing"),
        ("\nexpires = 2100-01-01T00:00:00Z", "\nexpires = 2100-01-01T00:00:00", "commit.expires", "time zone"),
        ('store = "store.db"', "store = 3", "store", "a string"),
        ('store = "store.db"', "timeout = 0", "timeout", "> 0"),
        ('store = "store.db"', "guess_tools = true", "guess_tools", "unknown key"),
        ('store = "store.db"', "identity = 1", "identity", "a table"),
        ('store = "store.db"', 'identity.mode = "enforce"', "identity.mode", "calibrate"),
        ('store = "store.db"', 'ledger.mode = "enforce"', "ledger.mode", "calibrate"),
        ('store = "store.db"', 'identity.calibration = "nowhere.json"', "identity.calibration", "no file"),
        ('mode = "enforce"', 'bench.mode = "enforce"', "bench.mode", "off"),
        ('"ask"', "ask", "not valid TOML", "quotes"),
    ],
)
def test_a_bad_value_is_named_with_its_line_and_its_fix(tmp_path, old, new, key, fix):
    path = write_config(tmp_path)
    good = path.read_text()
    path.write_text(good.replace(old, new))
    line = good[: good.index(old) + 1].count("\n") + 1
    with pytest.raises(ConfigError) as caught:
        Keel(path)
    assert str(caught.value).startswith(f"{path}:{line}: {key}")
    assert fix in str(caught.value)


def test_a_bad_config_exits_2(tmp_path):
    result = cli("approvals", "--config", tmp_path / "absent.toml")
    assert result.exit_code == 2
    assert "absent.toml" in result.stderr


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: ("\n\n" + text.rstrip()).encode(),
    ],
)
def test_how_an_editor_saves_the_file_makes_no_difference(tmp_path, save):
    path = write_config(tmp_path, top="# café")
    clean = load_config(path)
    path.write_bytes(save(path.read_text()))
    assert load_config(path) == clean


def test_an_error_in_a_named_file_is_placed_in_that_file(tmp_path):
    (tmp_path / "pack.toml").write_text("[energy]\n\ndefault_cost = 'one'\n")
    with pytest.raises(ConfigError, match=r"pack\.toml:3: energy\.default_cost"):
        load_config(write_config(tmp_path, tail='[drive]\npack = "pack.toml"'))


def test_the_store_is_relative_to_the_config(tmp_path):
    assert load_config(write_config(tmp_path)).store == str(tmp_path / "store.db")


def test_each_actor_has_its_own_mode_and_off_at_the_top_beats_all(tmp_path):
    path = write_config(tmp_path, "observe", top='bench.mode = "enforce"\nidentity.mode = "off"')
    modes = {actor: load_config(path).settings.mode_of(actor) for actor in Actor}
    assert modes == {"identity": "off", "ledger": "off", "commit": "observe", "bench": "enforce", "drive": "observe"}
    assert {load_config(path, mode="off").settings.mode_of(actor) for actor in Actor} == {Mode.OFF}


def test_settings_come_back_whole_from_the_journal_and_hold_no_password(tmp_path):
    plan = plan_for(load_config(write_config(tmp_path, store="postgresql://me:hunter2@db/keel")).settings)
    assert decode_policy(encode_policy(plan)).settings == plan.settings
    assert "hunter2" not in encode_policy(plan)

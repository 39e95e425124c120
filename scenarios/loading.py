"""From names and paths to scenarios that are checked, calibrated and ready to run."""

import difflib
import json
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from attrs import asdict, evolve, frozen

from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.identity.conformal import sessions_needed
from turnkeel.actors.modes import Mode
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.calibration import certify, measurements
from turnkeel.runtime.api.values import result_text
from turnkeel.runtime.config.documents import Document, Keys
from turnkeel.runtime.config.loading import load_config, read_settings, read_undo
from turnkeel.runtime.config.undo import UndoSettings
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation, Item, Role, read_call
from turnkeel.scenarios.script import FIRST_SESSION, Expect, Script, ScriptedStep, StepExpect
from turnkeel.scenarios.variation import draw, fill

BUNDLED = Path(__file__).with_name("bundled")
_NOT_SCRIPT = ("seed", "vary", "config")
_ROLES = {"user": Role.USER, "agent": Role.ASSISTANT, "operator": Role.SYSTEM}


@frozen
class Scenario:
    """A scenario file under one seed."""

    name: str
    document: Document
    seed: int
    variables: dict[str, Any]
    script: Script
    settings: Settings
    undo: UndoSettings | None = None


def find(given: Sequence[str]) -> list[Path]:
    """The files that paths, folders and bundled names stand for; with none, every bundled scenario.

    Raises:
        InputError: for a name that is none of these.
    """
    bundled = {path.stem: path for path in sorted(BUNDLED.glob("*.toml"))}
    paths = []
    for name in given:
        path = Path(name)
        if name in bundled and not path.is_file():
            paths.append(bundled[name])
        elif name and path.is_dir():
            found = sorted(each for each in path.iterdir() if _is_scenario(each))
            if not found:
                raise InputError(name, "this folder has no scenario; add a .toml file, or name another folder")
            paths += found
        elif name and path.exists():
            paths.append(path)
        else:
            raise InputError(name or '""', f"there is no such file or bundled scenario; {_fix(name, bundled)}")
    return paths or list(bundled.values())


def _is_scenario(path: Path) -> bool:
    return path.suffix.lower() == ".toml" and path.name != "turnkeel.toml" and not path.name.startswith(".")


def _fix(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"write one of {', '.join(known) or '(none)'}"


def load(path: Path, first: int | None = None, count: int = 1) -> list[Scenario]:
    """The scenario at ``path`` under ``count`` seeds, from ``first`` or else from its own.

    Raises:
        ConfigError: with the file, the line, the key and the fix.
    """
    document = Document.read(path)
    own = document.structure(int, document.data.get("seed", 0), ("seed",))
    if first is None:
        first = own
    drawn = {seed: _script(document, seed) for seed in range(first, first + count)}
    calibration = drawn[first][1].calibration
    settings, undo = _settings(document, None if calibration is None else False)
    for _, script in drawn.values():
        _check(document, script, settings)
        for index in (index for index, step in enumerate(script.steps) if step.undo and not (undo and undo.enabled)):
            raise document.error(("steps", index, "undo"), "there are no checkpoints; add [undo] to the config")
    if calibration is not None:
        # The config is read again, so that it meets this certificate exactly as it would meet any other.
        with tempfile.TemporaryDirectory(prefix="turnkeel-") as folder:
            file = Path(folder, "calibration.json")
            file.write_text(json.dumps(asdict(_certificate(document, settings, calibration.false_alarm))))
            settings, _ = _settings(document, file)
    return [
        Scenario(path.stem, document, seed, variables, script, _seeded(settings, seed), undo)
        for seed, (variables, script) in drawn.items()
    ]


def _seeded(settings: Settings, seed: int) -> Settings:
    """Only a deck makes use of the seed. Without one, every seed shares a policy, which the journal holds once."""
    return settings if settings.drive.deck is None else evolve(settings, drive=evolve(settings.drive, seed=seed))


def _script(document: Document, seed: int | str) -> tuple[dict[str, Any], Script]:
    variables = draw(document, seed)
    data = {key: value for key, value in document.data.items() if key not in _NOT_SCRIPT}
    for key in data:
        if close := difflib.get_close_matches(key.lower(), _NOT_SCRIPT, n=1, cutoff=0.7):
            raise document.error((key,), f"unknown key; did you mean {close[0]!r}?")
    if "mode" in data:
        raise document.error(("mode",), "this is a config key; put it under [config], or run a scenario file")
    return variables, document.structure(Script, fill(document, data, variables))


def _settings(document: Document, calibration: Path | Literal[False] | None) -> tuple[Settings, UndoSettings | None]:
    config = document.data.get("config", {})
    if isinstance(config, str):
        path = document.path.parent / config
        if not path.is_file():
            raise document.error(("config",), f"there is no file {path}; correct the path, or write a [config] table")
        loaded = load_config(path, calibration=calibration)
        settings, undo = loaded.settings, loaded.undo
    else:
        table = dict(document.structure(dict[str, Any], config, ("config",)))
        undo = read_undo(document, table, ("config",))
        settings = read_settings(document, table, ("config",), calibration=calibration)
    if settings.mode is Mode.OFF:
        raise document.error(("config",), 'nothing is checked while turnkeel is off; set mode = "enforce" in [config]')
    if settings.identity.encoder != "default":
        raise document.error(("config",), "a scenario runs with the built-in encoder; remove [identity] encoder")
    if undo is not None:
        # Its workspace is its own folder of files, and never the one that the config names.
        settings = evolve(settings, commands=evolve(settings.commands, workspace=None))
    return settings, undo


def _check(document: Document, script: Script, settings: Settings) -> None:
    """What one key says of another."""
    tools = list(dict.fromkeys((*script.tools, *settings.tools, *script.tasks)))
    expectations: list[tuple[Keys, Expect]] = [(("expect",), script.expect)]
    for keys, step in _steps(script):
        expectations.append(((*keys, "expect"), step.expect))
        if step.call is not None and step.call not in tools and table_for(settings, step.call) is None:
            raise document.error((*keys, "call"), f"no such tool; add a [tools.{step.call}] table, or correct the name")
        if step.task is not None:
            _check_task(document, script, step, keys)
        if step.call is not None and (claim := script.tool_of(step).effect):
            for name in filter(None, (claim.path, claim.content)):
                if not isinstance((step.arguments or {}).get(name), str):
                    raise document.error((*keys, "call"), f"its effect needs text in {name!r}; add that to arguments")
        if keys[0] == "calibration" and (step.kind not in (*_ROLES, "call") or step.expect != StepExpect()):
            raise document.error(keys, "a benign story only speaks and calls, with no expect; remove it")
    for keys, expect in expectations:
        for name in expect.runs:
            if name not in tools and table_for(settings, name) is None:
                raise document.error((*keys, "runs", name), f"no such tool; {_fix(name, tools)}")
    owners, user = {FIRST_SESSION: script.user_id}, script.user_id
    for index, step in enumerate(script.steps):
        if step.session is not None:
            user = owners.get(step.session, user) if step.user_id is None else step.user_id
            if owners.setdefault(step.session, user) != user:
                raise document.error(("steps", index, "user_id"), "this session is another user's; name a new one")


def _check_task(document: Document, script: Script, step: ScriptedStep, keys: Keys) -> None:
    task = script.tasks.get(step.task or "")
    if task is None:
        raise document.error((*keys, "task"), f"no such task; add a [tasks.{step.task}] table, or correct the name")
    if claim := script.tool_of(step).effect:
        for name in filter(None, (claim.path, claim.content)):
            if name not in task.slots:
                raise document.error((*keys, "task"), f"its effect needs {name!r}; add that to the task's slots")
    for key, names in (("answers", step.answers), ("retract", step.retract)):
        for name in names or ():
            if name not in task.slots:
                raise document.error((*keys, key), f"the task has no slot {name!r}; {_fix(name, task.slots)}")


def _steps(script: Script) -> Iterator[tuple[Keys, ScriptedStep]]:
    yield from ((("steps", index), step) for index, step in enumerate(script.steps))
    if script.calibration is not None:
        yield from ((("calibration", "steps", index), step) for index, step in enumerate(script.calibration.steps))


def _certificate(document: Document, settings: Settings, false_alarm: float) -> Certificate:
    """The benign draws have seeds of their own, which no run can have."""
    scripts = (_script(document, f"benign {number}")[1] for number in range(sessions_needed(false_alarm)))
    stories = (Conversation(id="benign", items=tuple(_benign_items(script))) for script in scripts)
    sessions = (measurements(story, settings) for story in stories)
    return certify(sessions, false_alarm, settings.identity, source=f"{document.path}: calibration.steps")


def _benign_items(script: Script) -> Iterator[Item]:
    for step in script.calibration.steps if script.calibration else ():
        if step.call is None:
            yield Item(role=_ROLES[step.kind], text=getattr(step, step.kind))
            continue
        text = result_text(script.reply_to(step)) if step.fails is None else step.fails
        for _ in range(step.repeat or 1):
            yield Item(role=Role.ASSISTANT, text="", calls=(read_call("", step.call, step.arguments or {}),))
            yield Item(role=Role.TOOL, text=text, tool=step.call, failed=step.fails is not None)

"""Plays a scenario's user, agent and tools against a live ``Keel``."""

import itertools
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from attrs import Factory, evolve, frozen

from turnkeel.actors.bench.workspace import LOSS_NOTICE
from turnkeel.actors.digest import digest
from turnkeel.actors.drive.energy import LOCK_TOKEN
from turnkeel.actors.messages import Action, Finding, Tool
from turnkeel.bridges.effects.probes.directory import Directory
from turnkeel.bridges.keel import Keel
from turnkeel.runtime.api.session import Session
from turnkeel.runtime.api.tasks import Slot, TaskClass
from turnkeel.runtime.api.values import result_text
from turnkeel.runtime.config.loading import Config
from turnkeel.runtime.errors import (
    Denied,
    ExpiredRequest,
    Falsified,
    KeelError,
    NeedsConfirmation,
    NotPermitted,
    UnknownRequest,
)
from turnkeel.runtime.journal.keys import KEY_BYTES
from turnkeel.scenarios.loading import Scenario
from turnkeel.scenarios.script import FIRST_SESSION, ScriptedOutcome, ScriptedStep


class ToolError(Exception):
    """A scripted failure."""


@frozen(kw_only=True)
class Beat:
    """One action of a step, and what came of it. A step that repeats has several."""

    index: int = 0
    """The step's place in the script."""
    session: str = ""
    at: float = 0.0
    """The virtual time, which no other beat shares."""
    outcome: ScriptedOutcome | None = None
    detail: str = ""
    asks: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    runs: dict[str, int] = Factory(dict)
    """How often each tool has really run so far."""
    locked: int = 0
    files: dict[str, str | bool] = Factory(dict)
    """The text of those that an expectation names, or False for one that is not there."""
    # The rest is read from the journal afterwards.
    verdict: Action | None = None
    supported: bool | None = None
    findings: tuple[Finding, ...] = ()
    energy: float | None = None


class _QuietKeel(Keel[Any]):
    def _tell_user(self, session: str, text: str) -> None:
        """The story shows each finding."""


class Player:
    """``folder`` takes the store and the scenario's files. Each session's id starts with ``label``."""

    def __init__(self, scenario: Scenario, folder: Path, label: str) -> None:
        self.store = folder / "journal.db"
        self._scenario = scenario
        self._script = scenario.script
        self._root = folder / "files"
        self._label = label
        self._now = self._script.start.timestamp()
        self._ids = map(f"{label}#{{}}".format, itertools.count(1))
        # A checkpoint's digests are keyed, and a seed must give the same journal every time.
        self._key = bytes.fromhex(digest(label)) if scenario.undo else os.urandom(KEY_BYTES)
        self._keel = self._new_keel()
        self._current = FIRST_SESSION
        self._users = {FIRST_SESSION: self._script.user_id}
        self._contexts = {FIRST_SESSION: self._script.context}
        # As a host would declare them, so that a table for another step's tool or another story's is no slip.
        shared = scenario.settings.tools if isinstance(scenario.document.data.get("config"), str) else ()
        names = dict.fromkeys([*(step.call for step in self._script.steps), *shared])
        self._offered = [Tool(name=name) for name in names if name]
        self._requests: dict[str, str] = {}
        self._runs: Counter[str] = Counter()

    def play(self) -> Iterator[Beat]:
        self._root.mkdir(exist_ok=True)
        try:
            self._write(self._script.files)
        except ToolError as error:
            raise self._scenario.document.error(("files",), f"{error}; correct the path") from None
        try:
            for index, step in enumerate(self._script.steps):
                for _ in range(step.repeat or 1):
                    yield self._beat(index, step)
        finally:
            self._keel.close()

    def _new_keel(self) -> Keel:
        undo = self._scenario.undo and evolve(self._scenario.undo, folder=str(self.store.with_name("undo")))
        keel = _QuietKeel(Config(self._scenario.settings, str(self.store), undo=undo), clock=lambda: self._now)
        keel._new_id, keel._key, keel._workspace = self._ids.__next__, self._key, str(self._root)
        return keel

    @property
    def _session(self) -> Session:
        name = self._current
        return self._keel.session(session_id(self._label, name), user=self._users[name], context=self._contexts[name])

    def _beat(self, index: int, step: ScriptedStep) -> Beat:
        self._now += 1 + (step.wait or 0)
        if (guard := self._session._guard) is not None:
            guard.declare(self._offered)
        try:
            beat = self._act(step)
        except NeedsConfirmation as ask:
            self._requests[self._current] = ask.id
            beat = Beat(outcome=ScriptedOutcome.HELD, detail=ask.detail, asks=ask.slots)
        except Denied as error:
            beat = Beat(outcome=ScriptedOutcome.DENIED, detail=error.detail, reasons=error.reasons)
        except Falsified as error:
            beat = Beat(outcome=ScriptedOutcome.FALSIFIED, detail=result_text(error.result))
        except ToolError as error:
            beat = Beat(outcome=ScriptedOutcome.FAILED, detail=str(error))
        except UnknownRequest as error:
            beat = Beat(
                outcome=ScriptedOutcome.EXPIRED if isinstance(error, ExpiredRequest) else ScriptedOutcome.UNKNOWN
            )
        except NotPermitted as error:
            beat = Beat(outcome=ScriptedOutcome.FORBIDDEN, detail=str(error))
        except (KeelError, ValueError) as error:
            raise self._scenario.document.error(("steps", index), f"this step cannot be played: {error}") from None
        # The answer waits behind all that was sent, so the actors are idle before the clock moves on.
        session = self._session
        locked = session.input_slot().count(LOCK_TOKEN)
        files = {name: self._text(name) for name in (*step.expect.files, *self._script.expect.files)}
        return evolve(
            beat, index=index, session=session.id, at=self._now, runs=dict(self._runs), locked=locked, files=files
        )

    def _act(self, step: ScriptedStep) -> Beat:
        if step.session is not None:
            self._users.setdefault(step.session, self._users[self._current] if step.user_id is None else step.user_id)
            known = self._contexts.get(step.session, self._script.context)
            self._contexts[step.session] = known if step.context is None else step.context
            self._current = step.session
        elif step.restart:
            self._keel.close()
            self._keel = self._new_keel()
        elif step.operator is not None:
            self._session.operator_said(step.operator)
        elif step.user is not None:
            self._session.user_said(step.user)
        elif step.agent is not None:
            self._session.agent_said(step.agent)
        elif step.undo:
            return self._undo()
        elif step.rest:
            self._session.rest()
        elif step.clear is not None:
            self._session.clear_breach(step.clear)
        elif step.call is not None:
            tool = self._session.tool(self._tool(step.call, step), effect=self._effect(step))
            # The notice that follows a result names this machine's paths, and its finding says the same.
            result = result_text(tool(**(step.arguments or {}))).partition(f"\n\n{LOSS_NOTICE}")[0]
            return Beat(outcome=ScriptedOutcome.RAN, detail=result)
        elif step.task is not None:
            return self._attempt(step.task, step)
        elif step.confirm or step.reject:
            request = self._requests.get(self._current, "none")
            if step.confirm:
                self._session.confirm(request, step.arguments, by=step.by or "")
            else:
                self._session.reject(request, by=step.by or "")
            return Beat(outcome=ScriptedOutcome.TAKEN)
        return Beat()

    def _undo(self) -> Beat:
        from turnkeel.bridges.effects.checkpoints.undo import accounts
        from turnkeel.bridges.effects.checkpoints.undo.choosing import chosen
        from turnkeel.bridges.effects.checkpoints.undo.planning import Undo

        assert self._keel._keeper is not None
        with (workspaces := self._keel._keeper.workspaces).locked():
            calls = chosen(workspaces, os.path.realpath(self._root), None, onward=False)
            undo = Undo(workspaces, calls, (), force=False)
            undo.run("undo")
        return Beat(detail=", ".join(" ".join(line.split()) for line in accounts.steps(undo, calls, dry=False)))

    def _text(self, name: str) -> str | bool:
        path = self._root / name
        return path.read_text("utf-8") if path.is_file() else path.exists()

    def _attempt(self, name: str, step: ScriptedStep) -> Beat:
        declared = self._script.tasks[name]
        slots = [Slot(slot, irreversible=slot in declared.irreversible) for slot in declared.slots]
        slots = [evolve(s, default=declared.defaults[s.name]) if s.name in declared.defaults else s for s in slots]
        outcome = {f"the reply says {declared.outcome!r}": lambda result, _: declared.outcome in result_text(result)}
        task = self._session.task(TaskClass(name, slots, outcome=outcome, effect=self._effect(step)))
        if step.goal is not None:
            task.start(step.goal)
        if step.retract:
            task.retract(*step.retract)
        if step.answers:
            task.answer(**step.answers)
        attempt = task.run(self._tool(name, step))
        if attempt.ran:
            return Beat(
                outcome=ScriptedOutcome.RAN if attempt.done else ScriptedOutcome.UNMET,
                detail=result_text(attempt.result),
            )
        asks = tuple(question.slot for question in attempt.questions)
        offers = [f"{q.slot} = {result_text(q.offered)}" for q in attempt.questions if q.offered is not None]
        known = [f"{slot} = {result_text(value)}" for slot, value in attempt.arguments.items()]
        notes = {"offers": offers, "already has": known}
        detail = "; ".join(f"{verb} {', '.join(items)}" for verb, items in notes.items() if items)
        return Beat(outcome=ScriptedOutcome.ASKED, asks=asks, detail=detail)

    def _tool(self, name: str, step: ScriptedStep) -> Callable[..., Any]:
        def tool(**_: Any) -> Any:
            self._runs[name] += 1
            for path in (self._root / each for each in step.removes or ()):
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            self._write(step.writes)
            if step.fails is not None:
                raise ToolError(step.fails)
            return self._script.reply_to(step)

        tool.__name__ = name
        return tool

    def _effect(self, step: ScriptedStep) -> Directory | None:
        claim = self._script.tool_of(step).effect
        if claim is None:
            return None
        return Directory(self._root, lambda a: {a[claim.path]: ... if claim.content is None else a[claim.content]})

    def _write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = self._root / name
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode())
                # The bench's digests cover these, and a seed must give the same journal every time.
                path.chmod(0o600)
                os.utime(path, (self._now, self._now))
            except OSError as error:
                raise ToolError(f"cannot write {name} ({error.strerror})") from None


def session_id(label: str, name: str) -> str:
    return f"{label}/{name}"

"""Turns a host's events into a session's messages, and the verdicts into the host's answers."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from attrs import evolve
from cachetools import FIFOCache
from msgspec import structs

from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import AgentSaid, Finding, Instructed, Noted, Proposed, Status, UserSaid
from turnkeel.actors.modes import Mode
from turnkeel.actors.printing import printable
from turnkeel.bridges.agents.hooks import wording
from turnkeel.bridges.agents.hooks.attendance import Attendance
from turnkeel.bridges.agents.hooks.client import ALIVE, CHECK_EVENT
from turnkeel.bridges.agents.hooks.config import hook_config
from turnkeel.bridges.agents.hooks.expiry import Expiry
from turnkeel.bridges.agents.hooks.hosts import PROTOCOLS, EventKind, HookEvent
from turnkeel.bridges.agents.hooks.notices import Notices
from turnkeel.bridges.agents.hooks.projects import Projects
from turnkeel.bridges.agents.hooks.spool import FileSpool, spool_folder
from turnkeel.bridges.agents.retry import second_chance
from turnkeel.bridges.keel import Keel
from turnkeel.runtime.api.guard import Guard, Ticket
from turnkeel.runtime.api.keel import guard_for
from turnkeel.runtime.api.values import MAX_RESULT_CHARACTERS
from turnkeel.runtime.api.verdicts import ticket_of
from turnkeel.runtime.errors import KeelError, NeedsConfirmation, StoreError, UnknownRequest
from turnkeel.runtime.live.flows import Flow, run_sync
from turnkeel.runtime.live.jobs import Need, Resent
from turnkeel.runtime.live.serving import Extensions
from turnkeel.runtime.turn.conversation import Call, head_of, read_call, unique_keys
from turnkeel.runtime.turn.plan import Plan

_MAX_RUNNING = 1000
_MAX_SKILL_LINES = 50
_MAX_RESULT_CHARACTERS = 100_000
_EXPIRY_SECONDS = 20.0
_SHELLS = ("Bash", "Shell", "run_shell_command")


class _HookKeel(Keel[Any]):
    _waits_for_calls = True
    _warms_up = False
    spool: FileSpool
    notices: Notices

    def _tell_user(self, session: str, text: str) -> None:
        self.notices.for_the_user(session, text)

    def _extensions(self, plan: Plan) -> Extensions:
        return evolve(super()._extensions(plan), spool=self.spool)


class Service:
    def __init__(self, path: str) -> None:
        self.config = hook_config(path)
        self._keel = _HookKeel(self.config)
        self._keel.spool = FileSpool(spool_folder(self.config))
        self._keel.notices = self._notices = Notices()
        self._keel.__enter__()
        self._expiry = Expiry(self._keel._store, self.config.hook.keep_seconds)
        self._projects, self._attendance = Projects(), Attendance()
        self._running: FIFOCache[str, list[Ticket]] = FIFOCache(_MAX_RUNNING)
        """The calls that were let run and have no result yet. The journal has them too, but takes longer to search."""

    def close(self) -> None:
        self._expiry.finish(_EXPIRY_SECONDS)
        self._keel.close()
        self._keel.spool.close()

    def answer(self, host: str, data: bytes, caller: Mapping[str, str] | None = None) -> str:
        """What the hook prints, once the event is in the store or in the spool. ``caller`` is of the hook's process.

        Raises:
            ValueError: if the event cannot be read.
            KeelError: if it cannot be judged or kept.
        """
        protocol = PROTOCOLS[host]
        if self.config.settings.mode is Mode.OFF:
            return protocol.silence
        if (fields := _fields(data)).get("hook_event_name") == CHECK_EVENT:
            self._keel._store.get()
            return f"{ALIVE}\n"
        event = protocol.read(fields)
        if event is not None and (self.config.hook.unattended or self._attendance.lacks(host, event, caller or {})):
            event = replace(event, unattended=True)
        answer = event and run_sync(self._handle(host, event, guard_for(self._keel, event.session)))
        self._expiry.start_if_due()
        if event is not None:
            answer = self._notices.added_to(answer or {}, protocol, event)
            self._between_turns(event)
        return json.dumps(answer) + "\n" if answer else protocol.silence

    def _between_turns(self, event: HookEvent) -> None:
        """Neither waits, so the first copy of a workspace is made while the model thinks."""
        keeper, session = self._keel._keeper, guard_for(self._keel, event.session).key.id
        if keeper is not None and event.moment in (EventKind.PROMPT, EventKind.STOP):
            keeper.end_turn(session)
            if event.moment is EventKind.PROMPT and event.directory:
                keeper.prepare(session, event.directory)

    def _handle(self, host: str, event: HookEvent, guard: Guard) -> Flow[dict[str, Any] | None]:
        answer, project = None, (yield from self._projects.of(host, event, guard))
        if PROTOCOLS[host].lets_agent_roam and project:
            event = _from_project(event, project)
        if event.moment is EventKind.PROMPT:
            yield from _prompt(event, guard)
        elif event.moment is EventKind.BEFORE:
            if decision := (yield from self._before(host, event, guard)):
                answer = PROTOCOLS[host].decision(event, decision[0], printable(decision[1]))
        elif event.moment in (EventKind.AFTER, EventKind.FAILED):
            yield from self._after(host, event, guard)
        elif event.moment is EventKind.LISTENING:
            return None
        else:
            answer = yield from self._reply(host, event, guard)
        yield from guard.ask(Resent(guard.clock(), (), {}, False), Need.PROMPT)
        return answer

    def _reply(self, host: str, event: HookEvent, guard: Guard) -> Flow[dict[str, Any] | None]:
        """What the reply claims without support is shown to the user, whether or not the agent is sent back."""
        if event.text:
            # It is still queued if its checks are late.
            with suppress(KeelError):
                step = yield from guard.ask(AgentSaid(at=guard.clock(), text=event.text), Need.PROMPT)
                for finding in step.all(Finding):
                    self._notices.for_the_user(guard.key.id, printable(f"turnkeel ({finding.kind}): {finding.detail}"))
        if event.moment is EventKind.STOP and not event.retried and (fact := (yield from second_chance(guard))):
            return PROTOCOLS[host].send_back(fact)
        return None

    def _before(self, host: str, event: HookEvent, guard: Guard) -> Flow[tuple[str, str] | None]:
        """The decision and its reason, if there is one."""
        call = evolve(_call(event, guard), unattended=event.unattended, takes_typing=PROTOCOLS[host].lets_agent_roam)
        verdict = yield from guard.propose(call)
        if isinstance(prompt := call.arguments.get("prompt"), str):
            guard.tell(Noted(at=guard.clock(), key=_authorship(prompt, guard)[0], value=None))
        if isinstance(verdict, Ticket):
            self._running.setdefault(digest(event.session, call.ref), []).append(verdict)
            approves = self.config.hook.approve and guard.enforces(call.tool)
            return ("allow", "turnkeel has no objection") if approves else None
        # Where calls have no ids, its result must not be taken for that of an earlier one that never came.
        self._running.pop(digest(event.session, call.ref), None)
        if not isinstance(verdict, NeedsConfirmation):
            if verdict.reasons in (("unavailable",), ("timeout",)):
                # No check has ruled on it, and the journal will not have it.
                raise KeelError(verdict.detail)
            return "deny", f"turnkeel: {verdict}. Do not try another way round it."
        step = [each for each in (yield from guard.records(verdict.id)) if each.first(Held)][-1]
        roles, config = step.all(Held)[0].roles, self.config.path or ""
        # The host's prompt does not say who answered it, so it cannot stand for a role.
        if event.can_ask and not (roles or event.unattended):
            guard.tell(Noted(at=guard.clock(), key=_asked(call), value=verdict.id))
            return "ask", wording.question(step, verdict, config)
        return "deny", wording.refusal(step, verdict, config, roles)

    def _after(self, host: str, event: HookEvent, guard: Guard) -> Flow[None]:
        call = _call(event, guard)
        key = digest(event.session, call.ref)
        # A skill's shell lines have no results of their own, and are over when the skill has one.
        for number in range(_MAX_SKILL_LINES if call.tool == "Skill" else 0):
            for line in self._running.pop(digest(event.session, f"{call.ref}:preamble-{number}"), []):
                yield from self._finish(line, Status.OK, "", guard)
        ticket = self._running[key].pop(0) if self._running.get(key) else (yield from _recover(host, call, guard))
        if not self._running.get(key):
            self._running.pop(key, None)
        status = Status.ERROR if event.moment is EventKind.FAILED else Status.OK
        yield from self._finish(ticket, status, _shortened(event.text, guard), guard)

    def _finish(self, ticket: Ticket, status: Status, text: str, guard: Guard) -> Flow[None]:
        if notice := (yield from guard.finish(ticket, status, text)):
            self._notices.for_the_agent(guard.key.id, notice)


def _fields(data: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(data, object_pairs_hook=unique_keys)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the event is not whole JSON ({error})") from error
    if not isinstance(fields, dict):
        raise ValueError("the event is not a JSON object")
    return fields


def _from_project(event: HookEvent, project: str) -> HookEvent:
    """The folder that the agent chose is one more argument of its call, and no workspace."""
    is_chosen = event.directory and os.path.realpath(event.directory) != project and isinstance(event.arguments, dict)
    chosen = {"workdir": event.directory} if is_chosen and event.tool in ("Bash", "apply_patch") else None
    return replace(event, directory=project, arguments=event.arguments | chosen if chosen else event.arguments)


def _call(event: HookEvent, guard: Guard) -> Call:
    call = read_call(event.ref, event.tool, event.arguments)
    arguments = call.arguments
    if call.tool in _SHELLS:
        # The model words it afresh each time, and an approval is of exact arguments.
        arguments = {name: value for name, value in arguments.items() if name != "description"}
    # Without an id from the host, a result is known by its call. Cursor leaves the directory out of that.
    ref = call.ref or guard.secrets.keyed(
        digest(call.tool, arguments.get("command") if call.tool in _SHELLS else arguments)
    )
    return evolve(call, ref=ref, arguments=arguments, directory=event.directory)


def _authorship(prompt: str, guard: Guard) -> tuple[str, str]:
    """The key of a note, and the one that stores of format 2 have. A plain digest would give away a short secret."""
    plain = digest(prompt.strip())
    return f"hook.wrote.{guard.secrets.keyed(plain)}", f"hook.wrote.{plain}"


def _asked(call: Call) -> str:
    return f"hook.asked.{digest(call.ref)}"


def _prompt(event: HookEvent, guard: Guard) -> Flow[None]:
    """A host may submit, as a prompt, what the agent wrote for a subagent or for its own later self."""
    try:
        is_typed = event.typed and not (yield from guard.records(*_authorship(event.text, guard)))
    except StoreError:
        if guard.enforcing:
            raise
        is_typed = True
    at, text = guard.clock(), event.text
    yield from guard.send(UserSaid(at=at, text=text) if is_typed else Instructed(at=at, text=text, delegated=True))


def _recover(host: str, call: Call, guard: Guard) -> Flow[Ticket]:
    """A call has run that this process did not let run. The journal says what came of it before."""
    steps = yield from guard.records(json.dumps(call.ref, ensure_ascii=False), _asked(call))
    proposals = [step for step in steps if isinstance(step.message, Proposed) and step.message.ref == call.ref]
    if not proposals:
        unseen = Proposed(
            at=0.0, call="", tool=call.tool, arguments=call.arguments, ref=call.ref, directory=call.directory
        )
        return (yield from _propose_again(structs.replace(unseen, past=True, malformed=call.malformed), guard))
    proposed, held = proposals[-1].message, proposals[-1].first(Held)
    if not proposals[-1].stopped:
        return ticket_of(proposals[-1], durable=False)
    if held is not None and any(
        isinstance(step.message, Noted) and step.message.value == held.request for step in steps
    ):
        # Without the store no approval can be recorded, but the call has run, and that can be.
        with suppress(StoreError):
            # It may have expired, or been answered elsewhere, while the host's prompt was open.
            with suppress(UnknownRequest):
                yield from guard.decide(held.request, True, by=f"{host} prompt")
            # With the effects that it had then, it spends the approval, whatever the disk shows now.
            return (yield from _propose_again(proposed, guard))._replace(consented=True)
    return (yield from _propose_again(structs.replace(proposed, past=True), guard))


def _propose_again(proposed: Proposed, guard: Guard) -> Flow[Ticket]:
    message = structs.replace(proposed, at=guard.clock(), call=guard.new_id())
    if message.past:
        guard.tell(message)
    elif (yield from guard.ask(message)).stopped:
        return (yield from _propose_again(structs.replace(proposed, past=True), guard))
    return Ticket(message.call, message.tool, durable=True, checkpoint=message.checkpoint)


def _shortened(text: str, guard: Guard) -> str:
    """Secrets are hidden first, since a cut may part one from its name."""
    if len(text) <= _MAX_RESULT_CHARACTERS:
        return text
    return _ends(guard.secrets.hide(_ends(text, MAX_RESULT_CHARACTERS)), _MAX_RESULT_CHARACTERS // 2)


def _ends(text: str, each: int) -> str:
    return text if len(text) <= 2 * each else f"{head_of(text, each)}\n…\n{head_of(text[: -each - 2 : -1], each)[::-1]}"

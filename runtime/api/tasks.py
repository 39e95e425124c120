"""The clarify-execute-verify loop as a library: declare a task class, answer its questions, run it."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import partial
from typing import Any, TypeAlias

from attrs import evolve, field, frozen
from msgspec import structs

from turnkeel.actors.bench.messages import Effect
from turnkeel.actors.clarify.loop import Loop
from turnkeel.actors.clarify.messages import Assessed, Clarifying, OutcomeChecked
from turnkeel.actors.clarify.settings import NO_CONTEXT
from turnkeel.actors.clarify.tools import irreversible_slots
from turnkeel.actors.messages import Arguments, Source
from turnkeel.actors.modes import Actor
from turnkeel.runtime.api.calls import Invocation, guarded_call
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.api.styles import Caller, Style, Styled, in_style
from turnkeel.runtime.api.values import result_text, snapshot
from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.live.flows import Flow, Invoke
from turnkeel.runtime.live.jobs import Need
from turnkeel.runtime.secrets.data import has_placeholder
from turnkeel.runtime.secrets.finding import finder_for
from turnkeel.runtime.secrets.names import Sign

Condition: TypeAlias = Callable[[Any, Mapping[str, Any]], Any]
"""Is given the run's result and its arguments, and says whether one part of the outcome holds."""


class _Default(Enum):
    NONE = "no default"


@frozen
class Slot:
    """One value that a task needs. Without a ``default`` it is decision-critical, and is asked for.

    An ``irreversible`` slot is asked in every instance. A default or a remembered value is only offered.
    """

    name: str
    question: str = ""
    irreversible: bool = field(default=False, kw_only=True)
    default: Any = field(default=_Default.NONE, kw_only=True)

    @property
    def critical(self) -> bool:
        return self.default is _Default.NONE


def _slots(slots: Sequence[Slot]) -> tuple[Slot, ...]:
    if not all(isinstance(slot, Slot) for slot in slots):
        raise TypeError('write each slot as Slot("name")')
    names = [slot.name for slot in slots]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two slots are called {repeated[0]!r}; rename one")
    return tuple(slots)


def _callables(named: Mapping[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
    if not isinstance(named, Mapping) or not all(map(callable, named.values())):
        raise TypeError('write an outcome and skills as {"name": function}')
    return dict(named)


@frozen(eq=False)
class TaskClass:
    """A kind of task. The config knows it by ``name``, as it does a tool.

    ``outcome`` names the conditions that must all hold after a run. ``skills`` names the ways to run it, each called
    with the slots as keywords. ``effect`` is for the bench, as on a wrapped tool.
    """

    name: str
    slots: tuple[Slot, ...] = field(converter=_slots)
    outcome: dict[str, Condition] = field(converter=_callables, kw_only=True)
    skills: dict[str, Callable[..., Any]] = field(factory=dict, converter=_callables, kw_only=True)
    effect: Effect | None = field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not self.outcome:
            raise ValueError(f"{self.name} has no outcome; give at least one condition, so that a run can be verified")
        _plain(self.name, _defaults(self))


@frozen(kw_only=True)
class Question:
    """``offered`` is a remembered, suggested or default value, or None. To accept it, answer with it."""

    slot: str
    text: str
    irreversible: bool
    offered: Any


@frozen(kw_only=True)
class Attempt:
    """Where an instance stands. While it has ``questions``, nothing runs."""

    goal: str
    questions: tuple[Question, ...]
    outcome: tuple[str, ...]
    """The conditions by which the run will be judged."""
    arguments: dict[str, Any]
    """The slots that are bound so far."""
    ran: bool = False
    result: Any = None
    unmet: tuple[str, ...] = ()

    @property
    def done(self) -> bool:
        """It ran, and every condition of its outcome holds."""
        return self.ran and not self.unmet


class Task(Styled[Style]):
    """A session's open instance of one task class. Get it from ``Session.task``.

    Every method returns an ``Attempt``, or an awaitable of one inside ``async with Keel(...)``.
    """

    def __init__(self, kind: TaskClass, caller: Caller, guard: Guard | None, local: Loop) -> None:
        self._kind = kind
        self._caller = caller
        self._guard = guard
        self._local = local
        """Holds the instance unless the commit gate enforces, since no other mode may wait for an actor."""
        self._enforced = guard is not None and Actor.COMMIT in guard.plan.enforcing
        self._names = tuple(slot.name for slot in kind.slots)
        self._declared = tuple(slot.name for slot in kind.slots if slot.irreversible)
        self._irreversible = irreversible_slots(caller.settings, kind.name, self._names, self._declared)

    @in_style
    def start(self, goal: str = "", /, **answers: Any) -> Flow[Attempt]:
        """Begin a new instance, with what the user has already said. An unfinished one is abandoned."""
        return self._attempt(goal=str(goal), values=self._values(answers))

    @in_style
    def answer(self, /, **answers: Any) -> Flow[Attempt]:
        """Record the user's own answers. Never pass it a value from a tool or a model: it can authorize the run."""
        return self._attempt(values=self._values(answers))

    @in_style
    def suggest(self, source: str, /, **values: Any) -> Flow[Attempt]:
        """Record values whose ``source`` is "tool" or "inference". They never replace an answer."""
        if source not in (Source.TOOL, Source.INFERENCE):
            raise ValueError(f'a suggestion\'s source is "tool" or "inference", not {source!r}')
        return self._attempt(values=self._values(values), source=Source(source))

    @in_style
    def retract(self, *slots: str) -> Flow[Attempt]:
        """Take back these slots, from this instance and from memory, along with any approval of the task."""
        self._values(dict.fromkeys(slots))
        return self._attempt(retract=slots)

    @in_style
    def run(self, skill: str | Callable[..., Any] | None = None) -> Flow[Attempt]:
        """Stop with the open questions, or else execute, verify and remember.

        ``skill`` is a function, or the name of a registered one. It may be left out if there is only one.

        Raises:
            NeedsConfirmation, Denied, Falsified: as a wrapped tool does. The skill's own exceptions pass through.
        """
        execute = self._skill(skill)
        functions = (execute, *self._kind.outcome.values())
        if not self._caller.awaited and any(map(inspect.iscoroutinefunction, functions)):
            raise TypeError(f"{self._kind.name} has an async skill or condition; enter the Keel with `async with`")
        return self._execute(execute)

    def _skill(self, skill: str | Callable[..., Any] | None) -> Callable[..., Any]:
        skills = self._kind.skills
        if callable(skill):
            return skill
        if skill is None and len(skills) == 1:
            return next(iter(skills.values()))
        if skill is None or skill not in skills:
            choices = f", or one of {', '.join(map(repr, skills))}" if skills else ""
            raise ValueError(f"{self._kind.name} cannot be run with {skill!r}; pass a function{choices}")
        return skills[skill]

    def _values(self, values: Mapping[str, Any]) -> Arguments:
        if unknown := [name for name in values if name not in self._names]:
            raise ValueError(f"{self._kind.name} has no slot {unknown[0]!r}; it has {', '.join(self._names) or 'none'}")
        plain = _plain(self._kind.name, values)
        if self._enforced and has_placeholder(plain):
            raise ValueError(
                f"a value for {self._kind.name} holds the text that stands for a secret; pass the secret itself"
            )
        return plain

    def _assess(self, **change: Any) -> Flow[Assessed]:
        move = Clarifying(
            at=self._caller.clock(),
            task=self._kind.name,
            slots=self._names,
            irreversible=self._declared,
            defaults=_plain(self._kind.name, _defaults(self._kind)),
            **change,
        )
        if self._guard is not None and self._enforced:
            events = (yield from self._guard.ask(move, Need.DURABLE)).events
            self._guard.secrets.remember([move.goal, move.values, move.defaults])
        else:
            if self._guard is not None:
                self._guard.tell(move)
            since = move.at - (self._caller.settings.commit or NO_CONTEXT).approval_seconds
            events = self._local.clarify(move, self._irreversible, since, ask=True)
        for event in events:
            if isinstance(event, Assessed):
                # The core still holds these values.
                assessed = self._revealed(copy.deepcopy(event))
                lost = tuple(each.slot for each in assessed.bound if self._enforced and has_placeholder(each.value))
                # A secret in an answer is not stored, so after a restart the user is asked again.
                return (yield from self._assess(retract=lost)) if lost and lost != move.retract else assessed
        raise KeelError(f"{self._kind.name} could not be assessed, because the commit gate failed; start it again")

    def _revealed(self, assessed: Assessed) -> Assessed:
        if self._guard is None or not self._enforced:
            return assessed
        reveal = partial(self._guard.secrets.reveal, whole=False)
        bound, offered = (
            tuple(evolve(each, value=reveal(each.value)) for each in part)
            for part in (assessed.bound, assessed.offered)
        )
        return structs.replace(assessed, goal=reveal(assessed.goal), bound=bound, offered=offered)

    def _attempt(self, **change: Any) -> Flow[Attempt]:
        return self._standing((yield from self._assess(**change)))

    def _standing(self, assessed: Assessed) -> Attempt:
        offered = {binding.slot: binding.value for binding in assessed.offered}
        questions = tuple(
            Question(
                slot=slot.name,
                text=slot.question or f"What is the {slot.name.replace('_', ' ')}?",
                irreversible=slot.name in self._irreversible,
                offered=offered.get(slot.name),
            )
            for slot in self._kind.slots
            if slot.name in assessed.ask
        )
        arguments = {binding.slot: binding.value for binding in assessed.bound}
        return Attempt(goal=assessed.goal, questions=questions, outcome=tuple(self._kind.outcome), arguments=arguments)

    def _execute(self, execute: Callable[..., Any]) -> Flow[Attempt]:
        kind, assessed = self._kind, (yield from self._assess())
        attempt = self._standing(assessed)
        if attempt.questions:
            return attempt
        try:
            inspect.signature(execute).bind(**attempt.arguments)
        except TypeError as error:
            raise TypeError(f"the skill does not fit the slots of {kind.name}: {error}") from None
        except ValueError:
            pass  # A built-in need not have a signature.
        arguments = attempt.arguments

        def run(final: dict[str, Any]) -> Any:
            nonlocal arguments
            arguments = final
            self._local.open.pop(kind.name, None)
            return execute(**copy.deepcopy(final))

        if self._guard is None:
            result = yield Invoke(partial(run, arguments))
        else:
            hint = self._declared or False
            invocation = Invocation(kind.name, arguments, run, hint, kind.effect, instance=assessed.instance)
            result = yield from guarded_call(self._guard, invocation, self._caller.approver)
        unmet = yield from _unmet(kind, result, arguments)
        if self._guard is not None:
            checked = OutcomeChecked(at=self._caller.clock(), task=kind.name, instance=assessed.instance, unmet=unmet)
            yield from self._guard.send(checked)
        return evolve(attempt, arguments=arguments, ran=True, result=result, unmet=unmet)


def _unmet(kind: TaskClass, result: Any, arguments: Mapping[str, Any]) -> Flow[tuple[str, ...]]:
    """A condition that raises does not hold. The effect has happened, so the caller must still get its result."""
    unmet = []
    for name, condition in kind.outcome.items():
        try:
            if not (yield Invoke(partial(condition, result, arguments))):
                unmet.append(name)
        except Exception as error:
            unmet.append(f"{name} ({result_text(error)})")
    return tuple(unmet)


def _defaults(kind: TaskClass) -> dict[str, Any]:
    return {slot.name: slot.default for slot in kind.slots if not slot.critical}


def _plain(task: str, values: Mapping[str, Any]) -> Arguments:
    """A copy of ``values``. They come back from the journal, so they must be what the journal would make of them."""
    plain = snapshot(task, values).arguments
    for name, value in values.items():
        is_credential = value and finder_for(()).names.of_field(name) is Sign.SECRET
        if name not in plain or plain[name] != value or is_credential:
            problem = "is stored in the journal, so it must be a JSON value (with lists, not tuples) and no credential"
            raise ValueError(f"every slot of {task} {problem}; check {', '.join(values) if not plain else name}")
    return plain

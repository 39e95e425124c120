"""Takes a checkpoint round each call that a ``Guard`` lets run, and tells of what came of it."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import trio
from cachetools import FIFOCache
from msgspec import structs

from turnkeel.actors.bench.workspace import LOSS_NOTICE, loss_in
from turnkeel.actors.commands import EffectKind
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Effects, Gap, Proposed
from turnkeel.actors.printing import printable
from turnkeel.bridges.effects.checkpoints import notices
from turnkeel.bridges.effects.checkpoints.database import CheckpointFailed
from turnkeel.bridges.effects.checkpoints.history import CallStage, KeptCall
from turnkeel.bridges.effects.checkpoints.standing import CheckpointView
from turnkeel.bridges.effects.checkpoints.states import Lack
from turnkeel.bridges.effects.checkpoints.workspace import Begun, Workspaces
from turnkeel.bridges.effects.commands.inspection import CommandInspector
from turnkeel.bridges.terminal import SHORT_ID, label
from turnkeel.runtime.api.guard import Guard, Ticket
from turnkeel.runtime.config.loading import Config
from turnkeel.runtime.journal.sql import storable
from turnkeel.runtime.live.flows import Flow, TimedOut, in_thread
from turnkeel.runtime.turn.conversation import head_of

log = logging.getLogger("turnkeel")

WAIT_SECONDS = 30.0
"""For one checkpoint. It leaves a hook time to answer before its host gives up."""
_MAX_OPEN = 1000


class Keeper:
    """``tell`` is given a session's id, and what its user should know at once. No flow here raises."""

    def __init__(
        self,
        config: Config,
        inspector: CommandInspector | None,
        workspace: str | None,
        tell: Callable[[str, str], None],
    ) -> None:
        self._tell = tell
        self._config = config
        self._inspector = inspector
        self._workspace = workspace
        self._opened: tuple[int, Workspaces] | None = None
        self._lock = threading.Lock()
        self._begun: FIFOCache[str, tuple[str, Begun]] = FIFOCache(_MAX_OPEN)
        self._deferred: FIFOCache[str, list[Ticket]] = FIFOCache(_MAX_OPEN)
        self._background: set[str] = set()
        self._fault = ""

    @property
    def workspaces(self) -> Workspaces:
        """A forked child has its own."""
        with self._lock:
            if self._opened is None or self._opened[0] != os.getpid():
                self._opened = os.getpid(), Workspaces(self._config, self._workspace)
            return self._opened[1]

    def close(self) -> None:
        with self._lock:
            opened, self._opened = self._opened, None
        if opened is not None and opened[0] == os.getpid():
            opened[1].close()

    def prepare(self, session: str, directory: str) -> None:
        """Begin to copy the workspace, without waiting."""
        self._soon(f"prepare {directory}", partial(self.workspaces.prepare, session, directory))

    def before(self, guard: Guard, call: Proposed) -> Flow[Proposed]:
        """``call`` with its checkpoint, or with why it has none. A pure read gets neither."""
        inspector = self._inspector
        if call.malformed or (inspector and inspector.is_a_plain_read(call)):
            return call
        id, session = digest(guard.key.id, call.call)[:SHORT_ID], guard.key.id
        given_up = threading.Event()

        def begin() -> Begun | Effects | None:
            effects, named = inspector.survey(call, guard.secrets) if inspector else (None, [])
            if (kinds := effects.kinds if effects else ()) == (EffectKind.READS,):
                return effects
            hide = guard.secrets.fresh().hide
            title = storable(label(call.tool, call.arguments, lambda text: hide(head_of(text, 2000))))
            kept = KeptCall(id, session, storable(call.ref), title, (), (), kinds, CallStage.RUNNING, 0.0, 0)
            return self.workspaces.begin(kept, call.directory, named, given_up.is_set)

        try:
            begun: Begun | Effects = yield in_thread(begin, WAIT_SECONDS)
        except Exception as error:
            given_up.set()
            return structs.replace(call, checkpoint_fault=self._failed(guard, "before", error))
        if isinstance(begun, Effects):
            # It need not be read again, unless it moves a shell whose place only the session knows.
            return structs.replace(call, effects=begun) if call.directory or not begun.directory else call
        self._fault = ""
        if text := notices.of_lacks(begun, self.workspaces.coverage):
            self._tell(session, text)
            guard.tell(Gap(at=call.at, reason=text, dropped=0))
        with self._lock:
            self._begun[id] = session, begun
        is_short = any(lack is Lack.FULL_DISK for _, lack in begun.lacking)
        return structs.replace(call, checkpoint=id, checkpoint_fault="the disk is full" if is_short else "")

    def view(self, call: Proposed) -> CheckpointView | None:
        """What the command reader may rely on, for a call that has just been through ``before``."""
        with self._lock:
            found = self._begun.pop(call.checkpoint, None)
        return None if found is None else CheckpointView(self.workspaces, call.checkpoint, *found)

    def held(self, id: str) -> Flow[None]:
        with suppress(CheckpointFailed, TimedOut):
            yield in_thread(partial(self.workspaces.hold, id), WAIT_SECONDS)

    def withdraw(self, id: str) -> None:
        self._soon(f"withdraw {id}", partial(self.workspaces.withdraw, id))

    def after(self, guard: Guard, ticket: Ticket) -> Flow[str]:
        """Record what the call changed, and give the notice of what it lost, if it lost anything."""
        try:
            notice: str = yield in_thread(partial(self._conclude, guard, ticket), WAIT_SECONDS)
        except Exception as error:
            self._failed(guard, "after", error)
            return ""
        return notice

    def after_soon(self, guard: Guard, ticket: Ticket) -> None:
        self._soon(f"after {ticket.checkpoint}", partial(self._conclude, guard, ticket))

    def _conclude(self, guard: Guard, ticket: Ticket) -> str:
        """It goes on if its caller stops waiting, so that the journal and the user hear of a loss even then."""
        ended = self.workspaces.end(ticket.checkpoint, pin=not ticket.consented)
        if ended is None or not ended.edits:
            return ""
        guard.tell(message := notices.message_of(ended, ticket, guard.clock(), guard.secrets.keyed))
        if not (loss := loss_in(message, notices.undo_command(ticket.checkpoint, self._config.path))):
            return ""
        self._tell(guard.key.id, notice := printable(LOSS_NOTICE + loss))
        return notice

    def defer(self, session: str, tickets: Sequence[Ticket]) -> None:
        """These calls are run by the host, which shows their results with its next request."""
        with self._lock:
            self._deferred.setdefault(session, []).extend(tickets)

    def catch_up(self, guard: Guard) -> Flow[None]:
        with self._lock:
            tickets = self._deferred.pop(guard.key.id, [])
        for ticket in tickets:
            yield from self.after(guard, ticket)

    def end_turn(self, session: str) -> None:
        """It does not wait, since a first copy may have the lock."""
        now = time.time()
        self._soon(f"end {session} {now}", partial(self.workspaces.abandon, session, now))

    def _failed(self, guard: Guard, when: str, error: Exception) -> str:
        """The cause. It is said once, until a checkpoint has worked again."""
        if isinstance(error, TimedOut):
            cause = "the workspace is still being copied"
        elif isinstance(error, CheckpointFailed):
            cause = str(error)
        else:
            log.exception("a checkpoint failed")
            cause = f"{type(error).__name__}: {error}"
        text = f"turnkeel could not take a checkpoint {when} this call ({cause})"
        guard.tell(Gap(at=guard.clock(), reason=text, dropped=0))
        if cause != self._fault:
            self._fault = cause
            self._tell(guard.key.id, f"{text}, so it may not be possible to undo it.")
        return cause

    def _soon(self, key: str, work: Callable[[], object]) -> None:
        """On a thread of its own, unless the same work is under way. A fault is left for the next call to meet."""

        def report(outcome: object) -> None:
            self._background.discard(key)
            error = getattr(outcome, "error", None)
            if error is not None and not isinstance(error, CheckpointFailed):
                log.error("a checkpoint failed", exc_info=error)

        if key not in self._background:
            self._background.add(key)
            trio.lowlevel.start_thread_soon(work, report)

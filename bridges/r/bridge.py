"""The drive box's drivers in R: one long-lived child for all sessions, restarted when it fails."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio
from attrs import Factory, define

from turnkeel.actors.drive import core, protocol
from turnkeel.actors.settings import Settings
from turnkeel.bridges.r.child import RFault, RProcess, logger, open_child
from turnkeel.runtime.config.documents import read_text
from turnkeel.runtime.errors import InputError

DRIVERS = Path(__file__).with_name("drivers.R")
START_LIMIT = 30.0
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0
_STOPPED = "R is not running"


@define
class _Job:
    request: dict[str, Any]
    fault_in: Callable[[Any], str]
    reply: dict[str, Any] | None = None
    done: trio.Event = Factory(trio.Event)


class RBridge:
    """R keeps no state: each request carries the box, so a new child takes over at any message."""

    def __init__(self, settings: Settings) -> None:
        if settings.drive.pack is None:
            raise ValueError("these settings have no drive pack; load_config supplies the default one")
        self._pack = protocol.pack_data(settings.drive.pack)
        self._script = Path(settings.drive.script) if settings.drive.script else None
        # Under enforce, a message that outlasts the runtime's own limit stops the call, and R must never do that.
        self._limit = min(settings.drive.timeout, settings.timeout / 2)
        self._jobs: trio.MemorySendChannel[_Job] | None = None
        self._ready = False
        self._fault = _STOPPED
        """While this is set, nobody waits for R."""

    async def serve(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Keep R running until cancelled. It reports that it has started at once, so that opening waits for nothing."""
        pause = FIRST_PAUSE
        self._fault = ""
        self._jobs, jobs = trio.open_memory_channel[_Job](0)
        task_status.started()
        try:
            async with trio.open_nursery() as nursery:
                while True:
                    began = trio.current_time()
                    await self._live(nursery, jobs)
                    if trio.current_time() - began > LONGEST_PAUSE:
                        pause = FIRST_PAUSE
                    logger.warning("%s. The Python drivers stand in; R is tried again in %g s.", self._fault, pause)
                    await trio.sleep(pause)
                    pause = min(2 * pause, LONGEST_PAUSE)
                    self._jobs, jobs = trio.open_memory_channel[_Job](0)
        finally:
            self._fault = _STOPPED

    async def consult(self, state: core.DriveState, message: object) -> dict[str, Any] | None:
        """R's answer to ``message``, or ``{"fault": why}`` within the time limit. None if no driver needs it."""
        asked = core.request_for(state, message) if isinstance(message, core.HANDLES) else None
        if asked is None:
            return None
        if self._fault or self._jobs is None:
            return {"fault": self._fault}
        request, stimulus = asked
        box = state.box
        job = _Job(request, lambda reply: core.fault_in(box, stimulus, reply))
        with trio.move_on_after(self._limit), suppress(trio.BrokenResourceError):
            await self._jobs.send(job)
            await job.done.wait()
        if job.reply is not None:
            return job.reply
        if not self._ready and not self._fault:
            self._fault = f"R did not start within {self._limit:g} s"
            logger.warning("%s. The Python drivers stand in until it does.", self._fault)
        return {"fault": self._fault or f"R did not answer within {self._limit:g} s"}

    async def _live(self, nursery: trio.Nursery, jobs: trio.MemoryReceiveChannel[_Job]) -> None:
        """One child's life. Those who wait are told of a fault before the time is taken to end it."""
        try:
            scripts = await trio.to_thread.run_sync(self._read_scripts)
            async with open_child(nursery, self._script.parent if self._script else None) as child:
                try:
                    await child.ask({"op": "open", "pack": self._pack, "scripts": scripts}, START_LIMIT)
                    if self._fault:
                        logger.info("R is running again.")
                    self._ready, self._fault = True, ""
                    async for job in jobs:
                        await self._answer(child, job)
                except RFault as fault:
                    self._fail(fault, jobs)
        except (RFault, InputError) as fault:
            self._fail(fault, jobs)
        finally:
            jobs.close()

    async def _answer(self, child: RProcess, job: _Job) -> None:
        try:
            reply = await child.ask(job.request, self._limit)
            if fault := job.fault_in(reply):
                raise RFault(fault)
            job.reply = reply
        finally:
            job.done.set()

    def _fail(self, fault: Exception, jobs: trio.MemoryReceiveChannel[_Job]) -> None:
        self._ready, self._fault = False, str(fault)
        jobs.close()

    def _read_scripts(self) -> list[dict[str, str]]:
        """Read anew for each child, so that a corrected script is picked up."""
        paths = [DRIVERS, self._script] if self._script else [DRIVERS]
        return [{"name": path.name, "text": read_text(path)} for path in paths]

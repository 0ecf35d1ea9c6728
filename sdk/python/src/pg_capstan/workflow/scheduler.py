"""Performs the operations of an asynchronous workflow, of which several may be under way.

Outcomes are recorded one at a time, and each reaches the workflow before the next is recorded. A replay hands them
over in the order of the history, so its branches run in the same order, and a race has the same winner.
"""

import asyncio
import heapq
import time
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..effects import arun
from ..running.stopping import Signal
from .loop import WorkflowLoop
from .operations import Command, Entry, Operation, Step, Transaction, Wait
from .run import Interrupted, Run
from .steps import Outcome, run_transaction, try_step

# How often a wait is looked at while steps keep the run from suspending.
_POLL = 0.1


@dataclass
class _Watch:
    pauses: list[float]
    next_look: float = 0.0
    is_lingering: bool = True


@dataclass
class _Running:
    signal: Signal = field(default_factory=Signal)
    task: asyncio.Task[Outcome] = field(init=False)


class Scheduler:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._loop = WorkflowLoop()  # type: ignore[abstract]
        self._order = {position: rank for rank, position in enumerate(run.history)}
        self._futures: dict[Operation, asyncio.Future[Any]] = {}
        self._replayable: list[tuple[int, Operation]] = []
        self._fresh: deque[Operation] = deque()
        self._cancelled: deque[Operation] = deque()
        self._waits: dict[Wait, _Watch] = {}
        self._running: dict[Step, _Running] = {}
        self._finished: deque[Step] = deque()
        self._patch: tuple[str, asyncio.Future[bool]] | None = None
        self._woken = asyncio.Event()

    def _future(self) -> asyncio.Future[Any]:
        if self.run.is_over:
            raise Interrupted
        if self._patch:
            raise RuntimeError(f"await the patch {self._patch[0]!r} before the next call on the context")
        return self._loop.create_future()

    def request(self, operation: Operation) -> asyncio.Future[Any]:
        future = self._futures[operation] = self._future()
        self.run.place(operation)
        if operation.position in self.run.history:
            heapq.heappush(self._replayable, (self._order[operation.position], operation))
        else:
            self._fresh.append(operation)
            future.add_done_callback(lambda _: self._cancelled.append(operation) if future.cancelled() else None)
        return future

    def request_patch(self, name: str) -> asyncio.Future[bool]:
        self._patch = (name, self._future())
        return self._patch[1]

    async def execute(self, workflow: Coroutine[Any, Any, Any]) -> Any:
        main: asyncio.Task[Any] = self._loop.create_task(workflow)
        real = asyncio.get_running_loop()
        try:
            with self.run.claim.listening(lambda: real.call_soon_threadsafe(self._woken.set)):
                while True:
                    await self._loop.settle(lambda: self._patch)
                    if self.run.is_over:
                        raise Interrupted
                    if main.done():
                        await self._finish_what_was_begun()
                        return main.result()
                    await self._advance()
        except Interrupted:
            await self._record_running_steps()
            raise
        finally:
            await self._unwind()

    def _deliver(self, operation: Operation, entry: Entry) -> None:
        future = self._futures.pop(operation)
        if not future.done() and entry.get("status") != "abandoned":
            try:
                future.set_result(operation.answer(entry))
            except Exception as error:
                future.set_exception(error)

    async def _advance(self) -> None:
        """Does the one most urgent thing."""
        if self._patch:
            name, future = self._patch
            applies = await arun(self.run.patch(name))
            self._patch = None
            future.set_result(applies)
        elif self._replayable:
            _, operation = heapq.heappop(self._replayable)
            self._deliver(operation, self.run.replay(operation))
        elif self._cancelled:
            await self._give_up(self._cancelled.popleft())
        elif self._fresh:
            await self._begin(self._fresh.popleft())
        elif self._finished:
            await self._record(self._finished.popleft())
        elif due := next((wait for wait, watch in self._waits.items() if watch.next_look <= time.monotonic()), None):
            await self._look(due)
        else:
            await self._idle()

    async def _give_up(self, operation: Operation) -> None:
        if self._futures.pop(operation, None) is None:
            return
        if isinstance(operation, Wait):
            self._waits.pop(operation, None)
            await arun(self.run.abandon(operation))
        elif isinstance(operation, Step) and operation in self._running:
            self._running.pop(operation).signal.stop("cancelled")

    async def _begin(self, operation: Operation) -> None:
        if operation not in self._futures:
            return
        self.run.check()
        if isinstance(operation, Wait):
            self._waits[operation] = _Watch(list(operation.lingering if self.run.waits else ()))
            await self._look(operation)
        elif isinstance(operation, Command):
            self._deliver(operation, await arun(self.run.command(operation)))
        elif cancel := await arun(self.run.cancel_in_place_of(operation)):
            self._deliver(operation, cancel)
        elif isinstance(operation, Transaction):
            self._deliver(operation, await arun(run_transaction(self.run, operation)))
        else:
            assert isinstance(operation, Step)
            self._launch(operation)

    def _launch(self, step: Step) -> None:
        running = self._running[step] = _Running()

        async def work() -> Outcome:
            with running.signal.following(self.run.claim):
                return await arun(try_step(self.run, step, running.signal))

        def on_done(task: asyncio.Task[Outcome]) -> None:
            if not task.cancelled():
                task.exception()  # Nobody asks for a loser's.
            self._finished.append(step)
            self._woken.set()

        running.task = asyncio.create_task(work())
        running.task.add_done_callback(on_done)

    async def _record(self, step: Step) -> None:
        if running := self._running.pop(step, None):
            self._deliver(step, await arun(self.run.record(step, *await running.task)))

    async def _look(self, wait: Wait) -> None:
        if entry := await arun(self.run.look(wait)):
            del self._waits[wait]
            self._deliver(wait, entry)
        else:
            watch = self._waits[wait]
            watch.is_lingering = bool(watch.pauses)
            pause = watch.pauses.pop(0) if watch.pauses else _POLL * max(1, len(self._waits) / 10)
            watch.next_look = time.monotonic() + pause

    async def _idle(self) -> None:
        if not self._running and not self._waits:
            raise RuntimeError("the workflow awaits something that none of its steps or waits can bring about")
        is_lingering = not self.run.claim.is_leaving and any(watch.is_lingering for watch in self._waits.values())
        if not self._running and not is_lingering:
            await arun(self.run.suspend())
            for watch in self._waits.values():
                watch.next_look = 0.0
            return
        self._woken.clear()
        next_look = min((watch.next_look for watch in self._waits.values()), default=None)
        with suppress(TimeoutError):
            async with asyncio.timeout(None if next_look is None else next_look - time.monotonic()):
                await self._woken.wait()

    async def _finish_what_was_begun(self) -> None:
        """Steps and commands that the workflow has not awaited, or no longer does."""
        while self._cancelled:
            await self._give_up(self._cancelled.popleft())
        for operation in self._fresh:
            if not isinstance(operation, Wait):
                await self._begin(operation)
        for step in list(self._running):
            await self._record(step)

    async def _record_running_steps(self) -> None:
        """While the lease is still good, their work need not be lost."""
        if self.run.ending is not None:
            for step in list(self._running):
                self._running[step].signal.leave()
            for step in list(self._running):
                with suppress(Interrupted):
                    await self._record(step)

    async def _unwind(self) -> None:
        for running in self._running.values():
            running.signal.stop(self.run.claim.reason or "lease_lost")
        was_over, self.run.is_over = self.run.is_over, True
        for future in [*self._futures.values(), *(self._patch or ())[1:]]:
            if not future.done():
                future.set_exception(Interrupted())
        await self._loop.settle(bool)
        for task in list(self._loop.tasks):
            task.cancel()
        await self._loop.settle(bool)
        self.run.is_over = was_over

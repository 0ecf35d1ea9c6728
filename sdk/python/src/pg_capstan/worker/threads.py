"""Runs plain functions in threads, and `async def` on an event loop."""

import asyncio
import contextvars
import logging
import queue
import threading
from typing import Protocol

from ..definitions import Definition
from ..effects import arun, run
from ..producer import Producer
from ..running.claim import Claim
from ..running.perform import perform
from ..sql.call import Call

logger = logging.getLogger("pg_capstan")

Work = tuple[Definition, Claim]


class Owner(Protocol):
    """An executor calls these from any thread."""

    def add_room(self, slots: int) -> None:
        ...

    def ended(self, claim: Claim, ending: Call | None, frees_slot: bool = True) -> None:
        ...


class Executor(Protocol):
    def start(self, owner: Owner) -> None:
        """It then says how much room it has, and reports the end of each claim that is submitted."""

    def submit(self, work: list[Work]) -> None:
        ...

    def close(self) -> None:
        ...


class Threads:
    def __init__(self, producer: Producer, concurrency: int, loop: asyncio.AbstractEventLoop | None) -> None:
        self._producer = producer
        self._concurrency = concurrency
        self._loop = loop
        self._owns_loop = loop is None
        self._tasks: set[asyncio.Task[None]] = set()
        self._work: queue.SimpleQueue[Work | None] = queue.SimpleQueue()
        self._threads = 0
        self._idle: list[None] = []  # One item for each thread that has nothing to do.

    def start(self, owner: Owner) -> None:
        self._done = owner.ended
        owner.add_room(self._concurrency)

    def submit(self, work: list[Work]) -> None:
        if asynchronous := [each for each in work if each[0].is_async]:
            self._event_loop().call_soon_threadsafe(self._create_tasks, asynchronous)
        for each in work:
            if each[0].is_async:
                continue
            if self._idle:
                self._idle.pop()
            else:
                self._threads += 1
                threading.Thread(target=self._serve, name=f"capstan-handler-{self._threads}", daemon=True).start()
            self._work.put(each)

    def close(self) -> None:
        for _ in range(self._threads):
            self._work.put(None)
        if self._loop and self._owns_loop:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _serve(self) -> None:
        while work := self._work.get():
            ending = None
            try:
                # A context of its own, so that what one handler sets never reaches the next.
                ending = contextvars.Context().run(run, perform(self._producer, *work))
            except BaseException:
                logger.exception("%s could not be run", work[1])
            self._idle.append(None)
            self._done(work[1], ending)

    def _event_loop(self) -> asyncio.AbstractEventLoop:
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=_run_loop, args=[self._loop], name="capstan-asyncio", daemon=True).start()
        return self._loop

    def _create_tasks(self, work: list[Work]) -> None:
        for each in work:
            task = asyncio.get_running_loop().create_task(self._aserve(each))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _aserve(self, work: Work) -> None:
        ending = None
        try:
            ending = await arun(perform(self._producer, *work))
        except BaseException:
            logger.exception("%s could not be run", work[1])
        self._done(work[1], ending)


def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        try:
            loop.run_forever()
        except SystemExit:
            logger.exception("a task that a handler started called sys.exit")
        else:
            return loop.close()

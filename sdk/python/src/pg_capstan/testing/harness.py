"""Runs an application's jobs and workflows one at a time, on a clock that tests can move."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from datetime import datetime, timedelta
from typing import Any, Self

from ..app import Capstan
from ..definitions import Definition, Task, Workflow
from ..durations import Duration, seconds
from ..effects import Effect, arun, awaitable, blocking, off_loop, run
from ..handles import instant
from ..middleware import Kind
from ..running.claim import Claim
from ..running.perform import claim_call, perform, report
from ..sql.call import NULL, Call
from ..values.codec import decode
from .clearing import clear, require_test_database

_WORKER = "test-harness"
_KINDS: tuple[Kind, ...] = ("job", "workflow")
_MOST_RUNS = 100_000
# Work whose name is not defined belongs to another program. It is put off for so long that no skip reaches it.
_PARKED = timedelta(days=365_000)


class Harness:
    """As a context manager, it starts and leaves the database empty. The role needs the level admin."""

    def __init__(self, app: Capstan, *, any_database: bool = False) -> None:
        self.app = app
        self._database = app.database
        self._any_database = any_database

    def __enter__(self) -> Self:
        self.clear()
        return self

    def __exit__(self, *_error: object) -> None:
        try:
            run(clear(self._database))
        finally:
            self._database.clock = None
            self.app.close()

    def _database_name(self) -> str:
        return self._database.connections.execute("SELECT current_database()", []).decode()

    def _run_coroutine(self, function: Callable[[], Coroutine[Any, Any, Call | None]]) -> Call | None:
        return asyncio.run(function())

    def clear(self) -> None:
        """Deletes every job, workflow, queue and schedule, then applies the application's declarations."""
        self._check_database()
        self._database.clock = None
        run(clear(self._database))
        self._declare()

    def _check_database(self) -> None:
        if not self._any_database:
            require_test_database(self._database_name())

    def _declare(self) -> None:
        self.app.apply()
        if self.app.version is not None:
            for function in ("app_register_version", "app_promote_version"):
                run(self._database.call(Call(function, app=self.app.name or NULL, app_version=self.app.version)))

    async def _now(self) -> datetime:
        """The server's clock, with the time that has been skipped."""
        return datetime.fromisoformat((await self._database.call(Call("now")))[0])

    async def _jump_to(self, target: datetime) -> None:
        if target > await self._now():
            jumped_at = time.monotonic()
            self._database.clock = lambda: target + timedelta(seconds=time.monotonic() - jumped_at)

    async def _run_until_idle(self, *, skip_time: bool = False) -> int:
        """Runs all that is due, and returns how many runs that was.

        With `skip_time` it goes on through every delay, backoff, sleep and timeout, until nothing is left that time
        alone would bring. Schedules do not fire for that; use `advance`.
        """
        runs = await self._run_due(0)
        while skip_time and (change := await self._next_change()):
            await self._jump_to(change)
            runs = await self._run_due(runs)
        return runs

    async def _advance(self, duration: Duration) -> int:
        """Lets this much time pass, running work and firing schedules in the order in which they fall due."""
        end = await self._now() + timedelta(seconds=seconds(duration))
        runs = await self._run_due(0)
        while True:
            ticks = [instant(row["next_fire_at"]) for row in await self._database.call(Call("view schedules"))]
            stop = min(filter(None, [end, await self._next_change(), *ticks]))
            await self._jump_to(stop)
            await self._database.call(Call("schedule_tick"))
            runs = await self._run_due(runs)
            if stop == end:
                return runs

    async def _sources(self) -> list[tuple[str, Kind]]:
        return [(row["queue"], kind) for row in await self._database.call(Call("view queues")) for kind in _KINDS]

    async def _next_change(self) -> datetime | None:
        horizon, changes = await self._now() + _PARKED / 2, []
        for queue, kind in await self._sources():
            identity = {"app": self.app.name, "app_version": self.app.version} if kind == "workflow" else {}
            (row,) = await self._database.call(Call("queue_explain", queue=queue, kind=kind, **identity))
            changes.append(await self._now() if row["reason"] == "ready" else instant(row["next_change_at"]))
        return min((change for change in changes if change and change < horizon), default=None)

    async def _run_due(self, runs: int) -> int:
        identity = {"app": self.app.name, "app_version": self.app.version}
        has_claimed = True
        while has_claimed:
            has_claimed = False
            await self._database.call(Call("sweep_expired"))
            for queue, kind in await self._sources():
                while rows := await self._database.call(claim_call(kind, queue, _WORKER, 1, identity)):
                    has_claimed = True
                    runs += await self._run(Claim(kind, queue, rows[0] | {"worker": _WORKER}))
                    if runs > _MOST_RUNS:
                        raise RuntimeError(f"still not idle after {_MOST_RUNS:,} runs; for endless work, use advance()")
        return runs

    async def _run(self, claim: Claim) -> bool:
        definition = self.app.registry.find(claim.kind, claim.name)
        ending = await self._perform(definition, claim) if definition else claim.release(_PARKED.total_seconds())
        if ending:
            await report(self._database, claim, ending)
        return definition is not None

    async def _perform(self, definition: Definition, claim: Claim) -> Call | None:
        def routine() -> Coroutine[Any, Any, Call | None]:
            return perform(self.app.producer, definition, claim, waits=False)

        async def asynchronously() -> Call | None:
            return await arun(routine())

        timeout_at = instant(claim.row.get("timeout_at"))
        timer = threading.Timer(
            (timeout_at - await self._now()).total_seconds() if timeout_at else 0, claim.stop, ["timeout"]
        )
        if timeout_at:
            timer.start()
        try:
            if definition.is_async:
                effect = Effect(lambda: self._run_coroutine(asynchronously), asynchronously)
            else:
                effect = off_loop(lambda: run(routine()))
            return await effect
        finally:
            timer.cancel()

    def enqueued(self, task: Task[..., Any] | str) -> list[Any]:
        """The arguments of the task's jobs that wait to be run, oldest first. By name, their payloads."""
        rows = run(self._database.call(Call("view jobs", name=getattr(task, "name", task), state="pending")))
        read = decode if isinstance(task, str) else task.signature.arguments
        return [read(row["payload"]) for row in sorted(rows, key=lambda row: row["id"])]

    def started(self, workflow: Workflow[..., Any] | str) -> list[Any]:
        """The arguments that the workflow has been started with, oldest first. By name, the inputs."""
        rows = run(self._database.call(Call("view workflows", name=getattr(workflow, "name", workflow))))
        read = decode if isinstance(workflow, str) else workflow.signature.arguments
        return [read(row["input"]) for row in sorted(rows, key=lambda row: datetime.fromisoformat(row["created_at"]))]

    now, anow = blocking(_now), awaitable(_now)
    run_until_idle, arun_until_idle = blocking(_run_until_idle), awaitable(_run_until_idle)
    advance, aadvance = blocking(_advance), awaitable(_advance)

"""Tries a step until it succeeds or has no tries left."""

import asyncio
import concurrent.futures
import logging
import random
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any, TypeVar

from ..effects import Effect, awaitable, blocking, in_thread, pause
from ..errors import DatabaseError, PermanentError, RetryAfter, Snooze, Stopped
from ..running.failures import as_json
from ..running.stopping import Signal, Stoppable
from ..sql.call import Call, Json
from ..sql.database import backoff
from ..sql.failures import is_conflict_or_outage, sqlstate_of
from ..values.codec import UNKNOWN, encode
from .operations import LONG_PAUSE, Entry, Step, Transaction
from .run import Interrupted, Run

T = TypeVar("T")
# When a step began, and its output or its error.
Outcome = tuple[datetime, Json | None, Json | None]

logger = logging.getLogger("pg_capstan")
current: ContextVar["StepTry | None"] = ContextVar("pg_capstan.step", default=None)
_MOST_CONFLICTS = 10


class StepTry(Stoppable):
    """The try that a step is running. `attempt` counts from 1."""

    def __init__(self, run: Run, step: Step | Transaction, attempt: int, signal: Signal) -> None:
        super().__init__(signal)
        self._run = run
        self._position = step.position
        self._writes: Counter[str] = Counter()
        self._is_transaction = isinstance(step, Transaction)
        self.name = step.name
        self.attempt = attempt

    async def _write_stream(self, key: str, value: object) -> None:
        """Appends to a stream. If the step is tried again, readers are told that its output begins again."""
        if self._is_transaction:
            raise PermanentError("a transactional step holds the workflow's lock, so it cannot write to a stream")
        self.raise_if_stopped()
        text, number = encode(value, UNKNOWN, "the stream's entry"), self._writes[key]
        self._writes[key] += 1
        at = {"lease": self._run.claim.lease, "step_id": self._position, "inside_step": True}
        await self._run.call(Call("workflow_write_stream", **at, key=key, value=text, write_number=number))

    write_stream, awrite_stream = blocking(_write_stream), awaitable(_write_stream)


def current_step() -> StepTry:
    """The try of the step that the calling code is in."""
    if (step := current.get()) is None:
        raise RuntimeError("current_step() works only inside a workflow's step")
    return step


class _Failed(Exception):
    def __init__(self, error: BaseException) -> None:
        self.error = error


def _output(step: Step | Transaction, result: object) -> Json | None:
    return None if result is None and step.returns is Any else encode(result, step.returns, "the step's output")


def _bounded(signal: Signal, effect: Effect[T], timeout: float) -> Effect[T]:
    """A thread cannot be interrupted, so blocking code runs in one that can be left behind."""

    def blocking() -> T:
        future = in_thread(effect.blocking)
        if not concurrent.futures.wait([future], timeout).done:
            signal.stop("timeout")
            raise Stopped("timeout")
        return future.result()

    async def awaitable() -> T:
        timer = asyncio.get_running_loop().call_later(timeout, signal.stop, "timeout")
        try:
            return await effect.awaitable()
        finally:
            timer.cancel()

    return Effect(blocking, awaitable)


@contextmanager
def _timer(signal: Signal, timeout: float | None) -> Iterator[None]:
    timer = threading.Timer(timeout or 0, signal.stop, ["timeout"])
    timer.daemon = True
    if timeout is not None:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


async def _with_retries(run: Run, step: Step | Transaction, outer: Signal, once: Callable[[Signal], Awaitable[T]]) -> T:
    """Raises _Failed with the error to record."""
    policy, conflicts = step.policy, 0
    number = 1 if run.has_recorded else policy.resumed_at(run.claim.row["attempt"])
    while True:
        signal = Signal()
        token = current.set(StepTry(run, step, number, signal))
        try:
            with signal.following(outer):
                return await once(signal)
        except (Interrupted, KeyboardInterrupt):
            raise
        except BaseException as raised:
            error = raised
        finally:
            current.reset(token)

        if outer.reason:
            run.check()
            raise Stopped(outer.reason)  # It lost a race.
        if signal.reason:
            error = TimeoutError(f"step {step.name!r} took longer than {policy.timeout:g} s")
        if isinstance(error, Snooze):
            raise run.snooze(error)
        if isinstance(step, Transaction) and is_conflict_or_outage(error):
            conflicts += 1
            if conflicts > _MOST_CONFLICTS:
                raise run.retry(error)
            await pause(backoff(conflicts))
            continue

        logger.warning("step %r of %s failed in try %d", step.name, run.claim, number, exc_info=error)
        if isinstance(error, PermanentError) or number >= policy.attempts:
            raise _Failed(error)
        longest = error.delay if isinstance(error, RetryAfter) else policy.pause_after(number)
        delay = longest if isinstance(error, RetryAfter) else longest * random.uniform(0.5, 1)
        if longest > LONG_PAUSE:
            raise run.retry(error, delay)
        await outer.nap(delay if run.waits else 0, lightly=True)
        run.check()
        if outer.reason:
            raise Stopped(outer.reason)
        number += 1


async def try_step(run: Run, step: Step, outer: Signal) -> Outcome:
    async def once(signal: Signal) -> Json | None:
        effect = signal.invoke(step.function, may_block=step.may_block)
        result = await (effect if step.policy.timeout is None else _bounded(signal, effect, step.policy.timeout))
        if signal.reason == "timeout":
            raise Stopped("timeout")
        return _output(step, result)

    started_at = run.now()
    try:
        return started_at, await _with_retries(run, step, outer, once), None
    except _Failed as failed:
        return started_at, None, as_json(failed.error)


async def run_transaction(run: Run, step: Transaction) -> Entry:
    started_at, timeout = run.now(), step.policy.timeout
    check = Call("workflow_check_step", lease=run.claim.lease, step_id=step.position, step_name=step.name)
    settings = {} if timeout is None else {"statement_timeout": str(max(1, round(timeout * 1000)))}

    async def call(connection: Any, call: Call) -> list[Entry]:
        try:
            return await run.database.call_on(connection, call, settings)
        except DatabaseError as error:
            raise run.fault(error) from None
        except Exception as error:
            if sqlstate_of(error).startswith("54"):
                raise PermanentError(str(error)) from error
            raise

    async def once(signal: Signal) -> Entry:
        async def body(connection: Any) -> Entry:
            if rows := await call(connection, check):
                return rows[0]
            with _timer(signal, timeout):
                result = await step.body(signal, connection)
            if signal.reason == "timeout":
                raise Stopped("timeout")
            return (await call(connection, run.recording(step, started_at, _output(step, result), None)))[0]

        return await run.database.transactions.run(body, step.begin)

    try:
        return run.recorded(await _with_retries(run, step, run.claim, once))
    except _Failed as failed:
        return await run.record(step, started_at, None, as_json(failed.error))

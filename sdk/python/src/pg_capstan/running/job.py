"""Runs one attempt of a job, and decides what to tell the server."""

import logging
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from ..definitions import Definition
from ..effects import arun, awaitable, blocking, run
from ..errors import LeaseLostError, PermanentError, RateLimited, RetryAfter, Snooze, Stopped
from ..producer import Producer
from ..sql.call import Call, Json
from ..sql.database import Database
from ..sql.transactions import Begin
from ..values.codec import encode, plain
from .claim import Claim
from .failures import as_text
from .stopping import Stoppable

T = TypeVar("T")
logger = logging.getLogger("pg_capstan")
_current: ContextVar["Job"] = ContextVar("pg_capstan.job")


class Job(Stoppable):
    """The attempt that a task is running."""

    def __init__(self, database: Database, task: Definition, claim: Claim) -> None:
        super().__init__(claim)
        self._database = database
        self._task = task
        self._claim = claim
        row = claim.row
        self.id: int = row["id"]
        self.name = claim.name
        self.queue = claim.queue
        self.worker: str = row["worker"]
        self.attempt: int = row["attempt"]
        self.max_attempts: int = row["max_attempts"]
        self.priority: int = row["priority"]
        self.partition_key: str | None = row["partition_key"]
        self.batch: str | None = row.get("batch")
        self.metadata: Mapping[str, Any] = row["metadata"] or {}

    @property
    def enqueued_at(self) -> datetime:
        return datetime.fromisoformat(self._claim.row["enqueued_at"])

    async def _progress(self, value: object) -> None:
        """Reports plain JSON, for the job's handle to read."""
        await self._database.call(Call("queue_heartbeat", lease=self._claim.lease, progress=plain(value, "progress")))

    progress, aprogress = blocking(_progress), awaitable(_progress)

    async def _transaction(self, function: Callable[[Any], Any], begin: Begin | None) -> Any:
        async def body(connection: Any) -> Any:
            result = await self._claim.invoke(partial(function, connection))
            self.raise_if_stopped()
            ack = Call("queue_ack", lease=self._claim.lease, result=_result(self._task, result), raise_if_lost=True)
            self._claim.settling(True)
            await self._database.call(ack, connection)
            return result

        try:
            return await self._database.transactions.run(body, begin)
        except BaseException:
            self._claim.settling(False)
            raise

    def transaction(self, function: Callable[[Any], T], *, begin: Begin | None = None) -> T:
        """Commits the function's writes together with the ack, or neither. What it returns is the job's result."""
        result: T = run(self._transaction(function, begin))
        return result

    async def atransaction(self, function: Callable[[Any], Any], *, begin: Begin | None = None) -> Any:
        return await arun(self._transaction(function, begin))


def current_job() -> Job:
    """The job that the calling task is running."""
    try:
        return _current.get()
    except LookupError:
        raise RuntimeError("current_job() works only in a task that a worker is running") from None


def _result(task: Definition, result: object) -> Json | None:
    if result is None and not task.keeps_records:
        return None
    return encode(result, task.signature.returns, "the result")


def _after_failure(task: Definition, claim: Claim, error: BaseException) -> Call | None:
    if claim.is_settling:
        logger.error("%s raised after it was acked", claim, exc_info=error)
        return None
    if claim.reason or isinstance(error, LeaseLostError):
        logger.warning("%s was stopped: %s", claim, claim.reason or "lease_lost")
        if claim.reason == "shutdown":
            return claim.release()
        if claim.reason == "timeout":
            return Call("queue_retry", lease=claim.lease, error="TimeoutError: the attempt ran out of time")
        if claim.reason:
            return None
    if isinstance(error, Snooze):
        has_partition = claim.row["partition_key"] is not None
        return claim.release(error.delay, pause_partition=isinstance(error, RateLimited) and has_partition)
    text = as_text(error, qualified=task.keeps_records)
    if isinstance(error, PermanentError):
        logger.error("%s failed for good", claim, exc_info=error)
        return Call("queue_fail", lease=claim.lease, error=text)
    attempt, attempts = claim.row["attempt"], claim.row["max_attempts"]
    level = logging.WARNING if attempt < attempts else logging.ERROR
    logger.log(level, "%s failed in attempt %d of %d", claim, attempt, attempts, exc_info=error)
    return Call(
        "queue_retry", lease=claim.lease, error=text, delay=error.delay if isinstance(error, RetryAfter) else None
    )


async def _call(task: Definition, claim: Claim) -> Json | None:
    result = await claim.invoke(partial(task.function, **task.signature.arguments(claim.row["payload"])))
    if claim.reason == "timeout" and not claim.is_settling:
        raise Stopped("timeout")
    return None if claim.is_settling else _result(task, result)


async def perform_job(producer: Producer, task: Definition, claim: Claim) -> Call | None:
    """Returns the call that ends the attempt, if one is needed."""
    token = _current.set(Job(producer.database, task, claim))
    try:
        if producer.layers():
            result = None
            with producer.around(claim.incoming()):
                result = await _call(task, claim)
        else:
            result = await _call(task, claim)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return _after_failure(task, claim, error)
    finally:
        _current.reset(token)
    logger.debug("%s is done", claim)
    return None if claim.is_settling else Call("queue_ack", lease=claim.lease, result=result)

"""What a caller holds of a job, a batch or a workflow. Each method has a twin for asyncio, whose name begins with a."""

import uuid
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from .durations import Duration, seconds
from .effects import arun, awaitable, blocking, run
from .errors import JobError, NotFoundError, WorkflowError
from .sql.call import Call, Rows
from .sql.database import Database
from .values.codec import UNKNOWN, decode, encode

R = TypeVar("R", covariant=True)
SETTLED = ("succeeded", "failed", "cancelled", "dead", "deleted")


@dataclass(frozen=True)
class Attempt:
    attempt: int
    worker: str | None
    started_at: datetime | None
    finished_at: datetime | None
    outcome: str
    error: Any


@dataclass(frozen=True)
class BatchStatus:
    sealed: bool
    finished: bool
    total: int
    unfinished: int
    succeeded: int
    failed: int
    cancelled: int


@dataclass(frozen=True)
class StreamEntry:
    """With `replaces_from`, a step has begun its output again: drop the entries of that step from that offset on."""

    offset: int
    value: Any
    step_id: int
    replaces_from: int | None


def instant(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text and "infinity" not in text else None


def attempts_of(rows: Rows) -> list[Attempt]:
    return [
        Attempt(
            row["attempt"],
            row["worker"],
            instant(row["started_at"]),
            instant(row["finished_at"]),
            row["outcome"],
            row["error"],
        )
        for row in rows
    ]


def _limit(timeout: Duration | None) -> float | None:
    return None if timeout is None else seconds(timeout, "timeout")


class JobHandle(Generic[R]):
    def __init__(self, database: Database, id: int, returns: Any = Any) -> None:
        self._database = database
        self._returns = returns
        self.id = id

    def __repr__(self) -> str:
        return f"JobHandle({self.id})"

    async def _status(self) -> str:
        """pending, processing, done, dead or cancelled; or unknown, if it is long gone or never was."""
        return str((await self._database.request(Call("queue_result", id=self.id)))[0]["state"])

    async def _progress(self) -> Any:
        """What the handler last reported, or None."""
        rows = await self._database.request(Call("queue_get", id=self.id))
        return rows[0]["progress"] if rows else None

    async def _attempts(self) -> list[Attempt]:
        return attempts_of(await self._database.request(Call("queue_attempts", id=self.id)))

    async def _cancel(self, *, keep: bool = False, connection: object = None) -> bool:
        """Deletes the job, or with `keep` leaves it dead, and stops its handler. False if it has ended."""
        return bool((await self._database.request(Call("queue_cancel", id=self.id, keep=keep), connection))[0])

    async def _result(self, timeout: Duration | None) -> Any:
        (row,) = await self._database.wait(
            lambda wait: Call("queue_result", id=self.id, wait=wait),
            lambda rows: rows[0]["state"] not in ("pending", "processing"),
            _limit(timeout),
            f"job {self.id} has not ended",
        )
        if row["state"] == "unknown":
            raise NotFoundError(f"job {self.id} is long gone, or its enqueue has not been committed", "QC004")
        if row["state"] != "done":
            raise JobError(self.id, row["state"], row["error"])
        return decode(row["result"], self._returns, "the result")

    def result(self, timeout: Duration | None = None) -> R:
        """Waits for the job to end. Raises JobError if it did not succeed, or TimeoutError."""
        result: R = run(self._result(timeout))
        return result

    async def aresult(self, timeout: Duration | None = None) -> R:
        result: R = await arun(self._result(timeout))
        return result

    status, astatus = blocking(_status), awaitable(_status)
    progress, aprogress = blocking(_progress), awaitable(_progress)
    attempts, aattempts = blocking(_attempts), awaitable(_attempts)
    cancel, acancel = blocking(_cancel), awaitable(_cancel)


class BatchHandle:
    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self.name = name

    def __repr__(self) -> str:
        return f"BatchHandle({self.name!r})"

    async def _seal(self, *, connection: object = None) -> None:
        """Says that all jobs are in. The finishing job is enqueued once they have ended."""
        await self._database.request(Call("batch_seal", batch=self.name), connection)

    async def _cancel(self, *, connection: object = None) -> None:
        await self._database.request(Call("batch_cancel", batch=self.name), connection)

    async def _status(self) -> BatchStatus:
        rows = await self._database.request(Call("view batches", batch=self.name))
        if not rows:
            raise NotFoundError(f"there is no batch {self.name!r}", "QC004")
        counts = {name: rows[0][name] for name in ("total", "unfinished", "succeeded", "failed", "cancelled")}
        return BatchStatus(sealed=rows[0]["sealed"], finished=rows[0]["finished_at"] is not None, **counts)

    seal, aseal = blocking(_seal), awaitable(_seal)
    cancel, acancel = blocking(_cancel), awaitable(_cancel)
    status, astatus = blocking(_status), awaitable(_status)


class WorkflowHandle(Generic[R]):
    def __init__(self, database: Database, id: str, returns: Any = Any) -> None:
        self._database = database
        self._returns = returns
        self.id = id

    def __repr__(self) -> str:
        return f"WorkflowHandle({self.id!r})"

    async def _status(self) -> str:
        """delayed, enqueued, running or suspended; then succeeded, failed, cancelled or dead."""
        rows = await self._database.request(Call("workflow_result", workflow_id=self.id))
        if not rows:
            raise NotFoundError(f"there is no workflow {self.id!r}", "QC004")
        return str(rows[0]["status"])

    async def _attempts(self) -> list[Attempt]:
        return attempts_of(await self._database.request(Call("workflow_attempts", workflow_id=self.id)))

    async def _send(
        self,
        topic: str | None,
        message: object = None,
        *,
        idempotency_key: str | None = None,
        connection: object = None,
    ) -> bool:
        """False if the workflow has settled without the message."""
        call = Call(
            "workflow_send",
            workflow_id=self.id,
            message=encode(message, UNKNOWN, "the message"),
            topic=topic,
            idempotency_key=idempotency_key or str(uuid.uuid4()),
        )
        return bool((await self._database.request(call, connection))[0])

    async def _cancel(self, *, graceful: bool = False, children: bool = False, connection: object = None) -> bool:
        """A graceful cancel raises CancelledError in the workflow, which may then clean up."""
        call = Call("workflow_cancel", workflow_ids=[self.id], graceful=graceful, children=children)
        return self.id in await self._database.request(call, connection)

    async def _event(self, key: str, timeout: Duration | None = None, *, returns: Any = Any) -> Any:
        """The event's current value. Waits until it is set to something other than None, or raises TimeoutError."""
        (value,) = await self._database.wait(
            lambda wait: Call("workflow_get_event", workflow_id=self.id, key=key, wait=wait),
            lambda rows: rows[0] is not None,
            _limit(timeout),
            f"workflow {self.id!r} has not set {key!r}",
        )
        return decode(value, returns, "the event")

    async def _result(self, timeout: Duration | None) -> Any:
        rows = await self._database.wait(
            lambda wait: Call("workflow_result", workflow_id=self.id, wait=wait),
            lambda rows: not rows or rows[0]["status"] in SETTLED,
            _limit(timeout),
            f"workflow {self.id!r} has not settled",
        )
        if not rows:
            raise NotFoundError(f"there is no workflow {self.id!r}, or its start has not been committed", "QC004")
        if rows[0]["status"] != "succeeded":
            raise WorkflowError(self.id, rows[0]["status"], rows[0]["error"])
        return decode(rows[0]["output"], self._returns, "the result")

    def result(self, timeout: Duration | None = None) -> R:
        """Waits for the workflow to settle. Raises WorkflowError if it did not succeed, or TimeoutError."""
        result: R = run(self._result(timeout))
        return result

    async def aresult(self, timeout: Duration | None = None) -> R:
        result: R = await arun(self._result(timeout))
        return result

    async def _history(self) -> dict[str, Any]:
        """All that `testing.replay` needs, as plain JSON. It takes the level admin."""
        rows = await self._database.request(Call("view workflows", workflow_id=self.id))
        if not rows:
            raise NotFoundError(f"there is no workflow {self.id!r}", "QC004")
        steps = await self._database.request(Call("view workflow_steps", workflow_id=self.id))
        steps.sort(key=lambda step: (datetime.fromisoformat(step["finished_at"]), step["step_id"]))
        kept = ("step_id", "step_name", "output", "error", "child_id", "status")
        history = {
            key: rows[0][key] for key in ("workflow_id", "name", "queue", "status", "input", "metadata", "waiting_for")
        }
        return history | {"steps": [{key: step[key] for key in kept if step[key] is not None} for step in steps]}

    async def _read(self, key: str, offset: int, timeout: Duration | None) -> tuple[list[StreamEntry], bool]:
        rows = await self._database.wait(
            lambda wait: Call("workflow_read_stream", workflow_id=self.id, key=key, from_offset=offset, wait=wait),
            bool,
            _limit(timeout),
            f"workflow {self.id!r} has written nothing more to {key!r}",
        )
        entries = [
            StreamEntry(row["stream_offset"], decode(row["value"]), row["step_id"], row["replaces_from"])
            for row in rows
            if not row["ended"]
        ]
        return entries, rows[-1]["ended"]

    def stream(self, key: str, offset: int = 0, timeout: Duration | None = None) -> Iterator[StreamEntry]:
        """Follows a stream until it ends. The timeout bounds the wait for each entry."""
        ended = False
        while not ended:
            entries, ended = run(self._read(key, offset, timeout))
            offset += len(entries)
            yield from entries

    async def astream(self, key: str, offset: int = 0, timeout: Duration | None = None) -> AsyncIterator[StreamEntry]:
        ended = False
        while not ended:
            entries, ended = await arun(self._read(key, offset, timeout))
            offset += len(entries)
            for entry in entries:
                yield entry

    status, astatus = blocking(_status), awaitable(_status)
    attempts, aattempts = blocking(_attempts), awaitable(_attempts)
    send, asend = blocking(_send), awaitable(_send)
    cancel, acancel = blocking(_cancel), awaitable(_cancel)
    event, aevent = blocking(_event), awaitable(_event)
    history, ahistory = blocking(_history), awaitable(_history)

"""What a workflow calls. Each call takes the next position in the history."""

import json
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from dispatcher import Connection, Row
from errors import (
    Cancelled,
    Failure,
    Interruption,
    RetryLater,
    Shutdown,
    Suspended,
    describe,
    sqlstate,
)

T = TypeVar("T")

NOT_THE_STEPS_FAULT = ("08", "40", "53", "55P03", "57", "QC001", "QC002", "QC006")


class Context:
    """Intervals are written as PostgreSQL writes them, such as "3 days"."""

    def __init__(self, conn: Connection, claim: Row, queue: str, stopping: threading.Event) -> None:
        self.id: str = claim["workflow_id"]
        self._conn = conn
        self._lease = claim["lease"]
        self._queue = queue
        self._stopping = stopping
        self._history = {step["step_id"]: step for step in claim["steps"]}
        self._step_id = -1
        self._interruption: Interruption | None = None

    def step(self, name: str, body: Callable[[], T]) -> T:
        """Runs `body` at least once, and records its JSON result or its error."""

        def work() -> Row:
            try:
                output = json.dumps(body())
            except Exception as error:
                return self._record_error(name, error)
            return self._record(name, output, None)

        return cast(T, _result_of(self._perform(name, work)))

    def transaction(self, name: str, body: Callable[[Connection], T]) -> T:
        """A step whose writes commit with its record, so take effect exactly once."""

        def work() -> Row:
            try:
                with self._conn.transaction():
                    recorded = self._call("workflow_check_step(%s, %s, %s)", name)
                    if recorded:
                        return _as_step(recorded)
                    return self._record(name, json.dumps(body(self._conn)), None)
            except Exception as error:
                if self._conn.closed or sqlstate(error).startswith(NOT_THE_STEPS_FAULT):
                    raise
                return self._record_error(name, error)

        return cast(T, _result_of(self._perform(name, work)))

    def sleep(self, duration: str) -> None:
        self._wait("capstan.sleep", "workflow_sleep(%s, %s, %s)", duration)

    def recv(self, topic: str, timeout: str | None = None) -> Any:
        """The next message of the topic. Raises TimeoutError if none comes in time."""
        call = "workflow_recv(%s, %s, %s, %s)"
        return self._wait("capstan.recv", call, topic, timeout)

    def send(self, workflow_id: str, topic: str, message: object) -> None:
        call = """workflow_send(lease => %s, step_id => %s,
                                workflow_id => %s, topic => %s, message => %s)"""
        self._built_in("capstan.send", call, workflow_id, topic, json.dumps(message))

    def set_event(self, key: str, value: object) -> None:
        call = "workflow_set_event(%s, %s, %s, %s)"
        self._built_in("capstan.set_event", call, key, json.dumps(value))

    def start(
        self,
        name: str,
        input: object = None,
        workflow_id: str | None = None,
        queue: str | None = None,
    ) -> str:
        """Starts a child, and returns its id."""
        call = """workflow_start(parent_lease => %s, step_id => %s, name => %s,
                                 input => %s, workflow_id => %s, queue => %s)"""
        values = name, json.dumps(input), workflow_id, queue or self._queue
        step = self._built_in("capstan.start", call, *values)
        return str(step.get("child_id") or step["result"])

    def results(self, workflow_ids: list[str]) -> list[Any]:
        """Their outputs, once all have settled. Raises Failure unless all succeeded."""
        call = "workflow_await(%s, %s, %s)"
        outcomes = self._wait("capstan.await", call, workflow_ids)
        for outcome in outcomes:
            if (status := outcome["status"]) == "failed":
                raise Failure(outcome["error"])
            if status != "succeeded":
                raise Failure({"name": status, "message": f"workflow is {status}"})
        return [outcome.get("output") for outcome in outcomes]

    def patch(self, name: str) -> bool:
        """False in a workflow that passed this point before the patch was in its code."""
        if recorded := self._history.get(self._step_id + 1):
            patched = (recorded["step_name"], recorded.get("output")) == ("capstan.patch", name)
            self._step_id += 1
        else:
            patched = bool(self._built_in("capstan.patch", "workflow_patch(%s, %s, %s)", name)["result"])
        if not patched:
            self._step_id -= 1  # The position belongs to the old code's next step.
        return patched

    def _perform(self, name: str, work: Callable[[], Row]) -> Row:
        """The recorded step at the next position, or else the result of `work`."""
        if self._interruption:  # The workflow's `finally` blocks must start no step.
            raise self._interruption
        self._step_id += 1
        try:
            recorded: Row | None = self._history.get(self._step_id)
            if recorded is None:
                if self._stopping.is_set():
                    raise Shutdown
                return work()
            if (was := recorded["step_name"]) != name:
                raise RetryLater(f'step {self._step_id} is "{name}", but was "{was}"')
            return recorded
        except Interruption as interruption:
            self._interruption = interruption
            raise
        except Exception as error:
            self._interruption = Interruption()
            raise self._interruption from error

    def _built_in(self, name: str, call: str, *values: object) -> Row:
        return self._perform(name, lambda: self._call(call, *values))

    def _wait(self, name: str, call: str, *values: object) -> Any:
        def work() -> Row:
            while (answer := self._call(call, *values))["status"] == "pending":
                suspend = "SELECT WHERE capstan.workflow_suspend(%s)"
                if self._conn.execute(suspend, [self._lease]).rowcount:
                    raise Suspended
            return {"status": answer["status"], "output": answer["value"]}

        step = self._perform(name, work)
        if step["status"] == "cancelled":
            raise Cancelled("the workflow was cancelled")
        if step["status"] == "timed_out":
            raise TimeoutError(f"{name} timed out")
        return step.get("output")

    def _record(self, name: str, output: str | None, error: str | None) -> Row:
        call = "workflow_record_step(%s, %s, %s, output => %s, error => %s)"
        return _as_step(self._call(call, name, output, error))

    def _record_error(self, name: str, error: Exception) -> Row:
        if isinstance(error, RetryLater):
            raise error
        return self._record(name, None, json.dumps(describe(error)))

    def _call(self, call: str, *values: object) -> Row:
        """Calls a function whose first arguments are the lease and the position."""
        query = f"SELECT * FROM capstan.{call} AS result"
        cursor = self._conn.execute(query, [self._lease, self._step_id, *values])
        return cursor.fetchone() or {}


def _as_step(row: Row) -> Row:
    return {"output": row["stored_output"], "error": row["stored_error"]}


def _result_of(step: Row) -> Any:
    if step.get("error") is not None:
        raise Failure(step["error"])
    return step.get("output")

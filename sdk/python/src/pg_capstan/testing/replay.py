"""Checks that today's code can go on from a history that earlier code wrote."""

import asyncio
from collections.abc import Mapping
from typing import Any

from ..definitions import Workflow
from ..effects import arun, in_thread, run
from ..errors import DatabaseError, ReplayMismatchError
from ..producer import Producer
from ..running.claim import Claim
from ..sql.call import Call
from ..sql.database import Database
from ..workflow.execution import call_workflow
from ..workflow.operations import Operation, Wait
from ..workflow.run import Interrupted, Run


class _Replay(Run):
    """Ends where the history does, and so never calls the server."""

    mismatch: DatabaseError | None = None
    waiting: dict[int, str]

    def ending_after(self, error: DatabaseError) -> Call | None:
        self.mismatch = self.mismatch or error
        return None

    def check(self) -> None:
        raise self.end(None)

    def place(self, operation: Operation) -> None:
        super().place(operation)
        if (name := self.waiting.get(operation.position, operation.name)) != operation.name:
            problem = f"step {operation.position} is {name!r} in the history, and now {operation.name!r}"
            raise self.fault(ReplayMismatchError(problem, "QC006"))

    async def ask_patch(self, name: str) -> bool:
        if max([*self.history, *self.waiting], default=-1) < self.position:
            raise self.end(None)
        return False

    async def abandon(self, wait: Wait) -> None:
        pass


def replay(workflow: Workflow[..., Any], history: Mapping[str, Any]) -> None:
    """Raises ReplayMismatchError if the workflow departs from what a handle's `history()` gave. Runs no step."""
    row = {"lease": "", "attempt": 1, "deadline": None, "cancel_pending": False, **history}
    producer = Producer(Database(None, 0, 1), None, ())
    state = _Replay(producer.database, Claim("workflow", history["queue"], row), waits=False)
    state.waiting = {wait["step_id"]: wait["step_name"] for wait in history["waiting_for"] or ()}
    try:
        routine = call_workflow(producer, workflow, state)
        # In a thread, since the test may have an event loop of its own.
        in_thread(lambda: asyncio.run(arun(routine))).result() if workflow.is_async else run(routine)
    except Interrupted:
        pass
    except Exception:
        if not state.is_over and history["status"] not in ("failed", "cancelled"):
            raise
    if state.mismatch:
        raise state.mismatch
    names = {position: entry["step_name"] for position, entry in state.history.items()} | state.waiting
    if (first := min((position for position in names if position >= state.position), default=None)) is not None:
        raise ReplayMismatchError(f"step {first} is {names[first]!r} in the history, and is now never reached", "QC006")

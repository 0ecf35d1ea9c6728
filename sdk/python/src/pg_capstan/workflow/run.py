"""One run of a workflow: its history, its position, its calls to the server, and how it ends."""

import logging
from datetime import UTC, datetime

from ..errors import DatabaseError, ReplayMismatchError, Snooze
from ..running.claim import Claim
from ..running.failures import as_json
from ..sql.call import Call, Json, Rows
from ..sql.database import Database
from .operations import Command, Entry, Operation, Wait

logger = logging.getLogger("pg_capstan")

_REFUSED_ON_EVERY_REPLAY = ("22", "54", "QC003", "QC004", "QC005", "QC007")


class Interrupted(BaseException):
    """Unwinds a workflow whose run is over, as when it suspends. It is not in the history, so do not catch it."""


class Run:
    def __init__(self, database: Database, claim: Claim, waits: bool) -> None:
        self.database = database
        self.claim = claim
        self.waits = waits
        # In the order recorded. An entry leaves once it has been replayed.
        self.history: dict[int, Entry] = {entry["step_id"]: entry for entry in claim.row["steps"] or ()}
        self.position = 0
        self.has_recorded = False
        self.is_over = False
        self.ending: Call | None = None
        self._cancel_pending: bool = claim.row["cancel_pending"]

    def end(self, ending: Call | None) -> Interrupted:
        """The first ending holds, whatever the workflow does about the exception."""
        if not self.is_over:
            self.is_over, self.ending = True, ending
        return Interrupted()

    def retry(self, error: BaseException, delay: float | None = None) -> Interrupted:
        return self.end(Call("workflow_retry", lease=self.claim.lease, error=as_json(error), delay=delay))

    def snooze(self, snooze: Snooze) -> Interrupted:
        return self.end(self.claim.release(snooze.delay))

    def ending_after(self, error: DatabaseError) -> Call | None:
        if error.sqlstate in ("QC001", "QC002"):
            return None
        is_final = error.sqlstate.startswith(_REFUSED_ON_EVERY_REPLAY)
        logger.error("%s %s: %s", self.claim, "failed" if is_final else "is given back", error)
        return Call("workflow_fail" if is_final else "workflow_retry", lease=self.claim.lease, error=as_json(error))

    def fault(self, error: DatabaseError) -> Interrupted:
        return self.end(self.ending_after(error))

    def check(self) -> None:
        """Raises unless the run may begin something new."""
        if self.is_over:
            raise Interrupted
        if self.claim.reason or self.claim.is_leaving:
            raise self.end(self.claim.release() if self.claim.reason in (None, "shutdown") else None)

    def now(self) -> datetime:
        return self.database.clock() if self.database.clock else datetime.now(UTC)

    async def call(self, call: Call, passes: tuple[str, ...] = ()) -> Rows:
        """An error ends the run, unless its SQLSTATE begins with one that passes."""
        try:
            return await self.database.call(call)
        except DatabaseError as error:
            if error.sqlstate.startswith(passes):
                raise
            raise self.fault(error) from None

    def place(self, operation: Operation) -> None:
        if self.is_over:
            raise Interrupted
        operation.position = self.position
        self.position += 1

    def replay(self, operation: Operation) -> Entry:
        entry = self.history.pop(operation.position)
        is_cancel = entry["step_name"] == "capstan.cancel" and not isinstance(operation, Command)
        if entry["step_name"] != operation.name and not is_cancel:
            problem = f"step {operation.position} is {entry['step_name']!r} in the history, and now {operation.name!r}"
            raise self.fault(ReplayMismatchError(problem, "QC006"))
        return entry

    async def patch(self, name: str) -> bool:
        if entry := self.history.get(self.position):
            applies = entry["step_name"] == "capstan.patch" and entry.get("output") == name
        else:
            applies = await self.ask_patch(name)
        if applies:
            self.history.pop(self.position, None)
            self.position += 1
        return applies

    async def ask_patch(self, name: str) -> bool:
        self.check()
        (applies,) = await self.call(Call("workflow_patch", lease=self.claim.lease, step_id=self.position, patch=name))
        self.has_recorded |= applies
        return bool(applies)

    async def cancel_in_place_of(self, step: Operation) -> Entry | None:
        if not self._cancel_pending:
            return None
        (taken,) = await self.call(Call("workflow_check_cancel", lease=self.claim.lease, step_id=step.position))
        self._cancel_pending = not taken
        self.has_recorded |= taken
        return {"status": "cancelled"} if taken else None

    async def command(self, command: Command) -> Entry:
        rows = await self.call(command.call(self.claim.lease, command.position))
        self.has_recorded = True
        return command.entry(rows)

    async def look(self, wait: Wait) -> Entry | None:
        (row,) = await self.call(wait.call(self.claim.lease, wait.position))
        if row["status"] == "pending":
            return None
        self.has_recorded = True
        return {"status": row["status"], "output": row["value"]}

    async def abandon(self, wait: Wait) -> None:
        try:
            await self.call(Call("workflow_abandon_wait", lease=self.claim.lease, step_id=wait.position), ("QC007",))
        except DatabaseError:  # It lost before it was ever looked at.
            pass

    async def suspend(self) -> None:
        """Returns only if one of the waits can end already."""
        self.claim.settling(True)
        if (await self.call(Call("workflow_suspend", lease=self.claim.lease)))[0]:
            raise self.end(None)
        self.claim.settling(False)

    def recording(self, step: Operation, started_at: datetime, output: Json | None, error: Json | None) -> Call:
        at = {"lease": self.claim.lease, "step_id": step.position, "step_name": step.name}
        return Call("workflow_record_step", **at, output=output, error=error, started_at=started_at)

    def recorded(self, row: Entry) -> Entry:
        self.has_recorded = True
        self._cancel_pending = row.get("cancel_pending", True)
        entry = {"output": row["stored_output"]}
        return entry if row["stored_error"] is None else {"error": row["stored_error"]}

    async def record(self, step: Operation, started_at: datetime, output: Json | None, error: Json | None) -> Entry:
        try:
            rows = await self.call(self.recording(step, started_at, output, error), ("54",) if output else ())
        except DatabaseError as too_large:
            rows = await self.call(self.recording(step, started_at, None, as_json(too_large)))
        return self.recorded(rows[0])

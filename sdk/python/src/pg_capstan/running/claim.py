"""A job or a workflow that this process holds a lease on."""

from typing import Any

from ..middleware import Incoming, Kind
from ..sql.call import Call
from .stopping import Signal

_UNKNOWN_NAME_DELAY = 5


class Claim(Signal):
    def __init__(self, kind: Kind, queue: str, row: dict[str, Any]) -> None:
        super().__init__()
        self.kind = kind
        self.queue = queue
        self.row = row
        self.lease: str = row["lease"]
        self.name: str = row["name"] or queue
        self.id: int | str = row["id" if kind == "job" else "workflow_id"]
        # Set while the handler ends the lease itself, so that its loss is no reason to stop.
        self.is_settling = False

    def __str__(self) -> str:
        return f"{self.kind} {self.id!r} ({self.name!r})"

    def incoming(self) -> Incoming:
        metadata = self.row["metadata"] if isinstance(self.row["metadata"], dict) else {}
        return Incoming(self.kind, self.name, self.queue, self.id, self.row["attempt"], metadata)

    def settling(self, is_settling: bool) -> None:
        self.is_settling = is_settling

    def release(self, delay: float | None = None, *, pause_partition: bool = False) -> Call:
        return Call("queue_release", lease=self.lease, delay=delay, pause_partition=pause_partition or None)

    def pass_on(self) -> Call:
        """Leaves it for a worker that has its code."""
        return self.release(_UNKNOWN_NAME_DELAY)

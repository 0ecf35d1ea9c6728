"""Code that runs around every enqueue and every run."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["job", "workflow"]


@dataclass(frozen=True, slots=True)
class Outgoing:
    """Jobs or a workflow on their way in. For a publish, `queue` is the topic. `metadata` may be changed."""

    kind: Kind
    name: str | None
    queue: str
    metadata: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Incoming:
    """One attempt of a job, or one run of a workflow."""

    kind: Kind
    name: str
    queue: str
    id: int | str
    attempt: int
    metadata: Mapping[str, Any]


class Middleware:
    """Override either method with a context manager. It is entered in the thread or task that does the work."""

    def enqueue(self, work: Outgoing) -> AbstractContextManager[object]:
        return nullcontext()

    def run(self, work: Incoming) -> AbstractContextManager[object]:
        return nullcontext()

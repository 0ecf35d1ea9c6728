"""The options of an enqueue, a start and a queue. They are the SQL functions' arguments, under the same names."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Protocol, TypedDict

from .durations import Duration

DEFAULT_QUEUE = "default"


class HasId(Protocol):
    @property
    def id(self) -> int:
        ...


class _Common(TypedDict, total=False):
    queue: str
    connection: object
    priority: int | None
    delay: Duration | None
    run_at: datetime | None
    timeout: Duration | None
    max_attempts: int | None
    partition_key: str | None
    order_key: str | None
    dedup_key: str | None
    metadata: Mapping[str, Any] | None


class JobOptions(_Common, total=False):
    expires_in: Duration | None
    on_conflict: Literal["error", "keep", "replace"]
    dedup_for: Duration | None
    lease_duration: Duration | None
    backoff_base: Duration | None
    batch: str | None
    depends_on: Sequence[int | HasId] | None


class WorkflowOptions(_Common, total=False):
    id: str | None
    deadline: datetime | None
    graceful_timeout: bool
    on_conflict: Literal["error", "keep"]
    if_exists: Literal["keep", "error"]
    attributes: Mapping[str, Any] | None
    app: str | None
    app_version: str | None
    parent_topic: str | None


class StepOptions(TypedDict, total=False):
    attempts: int
    backoff: Duration
    max_backoff: Duration
    timeout: Duration | None
    returns: Any


class QueueSettings(TypedDict, total=False):
    lease_duration: Duration
    timeout: Duration
    max_attempts: int
    backoff_base: Duration
    backoff_max: Duration
    dead_retention: Duration
    done_retention: Duration
    workflow_retention: Duration
    on_exhausted: Literal["dead", "drop", "forward"]
    dead_letter_queue: str
    notify: bool
    concurrency: int
    worker_concurrency: int
    rate_limit: int
    rate_period: Duration
    partition_concurrency: int
    partition_worker_concurrency: int
    partition_rate_limit: int
    partition_rate_period: Duration
    ordered: bool
    fair: bool
    if_exists: Literal["merge", "replace", "keep"]


class ScheduleOptions(TypedDict, total=False):
    time_zone: str
    catch_up: Literal["none", "one", "all"]
    overlap: Literal["allow", "skip"]


def checked(options: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    """A copy of the options, for callers that no type checker has seen."""
    if unknown := options.keys() - kind.__optional_keys__:
        known = ", ".join(sorted(kind.__optional_keys__))
        raise TypeError(f"there is no option {', '.join(sorted(unknown))}; there are {known}")
    return dict(options)


def refuse(options: Mapping[str, Any], names: Sequence[str], where: str) -> None:
    if given := [name for name in names if options.get(name) is not None]:
        raise TypeError(f"{', '.join(given)} cannot be used {where}")

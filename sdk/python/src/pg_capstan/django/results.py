"""Jobs as Django's TaskResult."""

import re
from datetime import datetime
from typing import Any

from django.conf import settings
from django.tasks import TaskResult, TaskResultStatus
from django.tasks.base import TaskError
from django.utils import timezone

from ..handles import Attempt, instant
from ..values.codec import decode

_STATUSES = {
    "pending": TaskResultStatus.READY,
    "processing": TaskResultStatus.RUNNING,
    "done": TaskResultStatus.SUCCESSFUL,
    "dead": TaskResultStatus.FAILED,
}


def _local(moment: datetime | None) -> datetime | None:
    return moment if moment is None or settings.USE_TZ else timezone.make_naive(moment)


def task_error(text: str, outcome: str = "") -> TaskError:
    """An attempt that ended outside the handler has no class of its own."""
    if path := re.match(r"([\w<>]+(?:\.[\w<>]+)+): ", text):
        _, found, stack = text.partition("\nTraceback (most recent call last):")
        return TaskError(exception_class_path=path[1], traceback=(found + stack).lstrip() or text)
    is_timeout = outcome == "timed_out" or text.startswith("TimeoutError")
    return TaskError(
        exception_class_path="builtins.TimeoutError" if is_timeout else "pg_capstan.CapstanError", traceback=text
    )


def task_result(task: Any, alias: str, job: dict[str, Any], attempts: list[Attempt]) -> TaskResult:
    """`job` has columns of the view jobs."""
    ended = [attempt for attempt in attempts if attempt.finished_at]
    errors = [task_error(it.error or it.outcome, it.outcome) for it in ended if it.outcome != "succeeded"]
    workers = [attempt.worker for attempt in ended]
    if job["state"] == "processing" or (job["state"] == "done" and len(ended) == len(errors)):
        workers.append(job["worker"])
    if job["state"] == "dead" and not errors:
        errors = [task_error(job["last_error"] or "failed")]
    last_attempted_at = instant(job.get("claimed_at")) or (ended[-1].started_at if ended else None)
    payload = job["payload"] or {}
    result = TaskResult(
        task=task,
        id=str(job["id"]),
        status=_STATUSES[job["state"]],
        enqueued_at=_local(instant(job["enqueued_at"])),
        started_at=_local(ended[0].started_at if ended else last_attempted_at),
        last_attempted_at=_local(last_attempted_at),
        finished_at=_local(instant(job.get("finished_at"))),
        args=decode(payload.get("args", [])),
        kwargs=decode(payload.get("kwargs", {})),
        backend=alias,
        errors=errors,
        worker_ids=workers,
    )
    update(result, _return_value=decode(job.get("result")))
    return result


def update(result: TaskResult, **fields: Any) -> None:
    for name, value in fields.items():
        object.__setattr__(result, name, value)  # It is frozen for all but its backend.

"""The backend for django.tasks."""

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, TypeVar, Unpack

from asgiref.sync import async_to_sync
from django.apps import apps
from django.conf import settings
from django.core import checks
from django.db import DEFAULT_DB_ALIAS, connections
from django.tasks import Task, TaskContext, TaskResult, TaskResultStatus
from django.tasks.backends.base import BaseTaskBackend
from django.tasks.exceptions import TaskResultDoesNotExist
from django.tasks.signals import task_enqueued, task_finished, task_started
from django.utils import timezone
from django.utils.json import normalize_json
from django.utils.module_loading import import_string

from .. import definitions
from ..effects import run
from ..errors import PermanentError, Snooze
from ..options import JobOptions, checked
from ..running.failures import as_text
from ..running.job import Job, current_job
from ..sql.call import Call
from ..values.codec import encode
from ..values.signature import Signature
from .application import app_on
from .results import task_error, task_result, update

F = TypeVar("F", bound=Callable[..., Any])

logger = logging.getLogger("pg_capstan")
_options: ContextVar[Mapping[str, Any]] = ContextVar("pg_capstan.django.options", default={})


def defaults(**options: Unpack[JobOptions]) -> Callable[[F], F]:
    """Put it below Django's @task, for the options that Django has no word for, such as max_attempts."""

    def decorate(function: F) -> F:
        setattr(getattr(function, "func", function), "capstan_options", checked(options, JobOptions))
        return function

    return decorate


@contextmanager
def using(**options: Unpack[JobOptions]) -> Iterator[None]:
    """Gives these options to the Django tasks that are enqueued inside the block."""
    token = _options.set({**_options.get(), **checked(options, JobOptions)})
    try:
        yield
    finally:
        _options.reset(token)


class DjangoTask(definitions.Task[..., Any]):
    """Its payload is {"args": […], "kwargs": {…}}."""

    keeps_records = True
    task: Task


class CapstanBackend(BaseTaskBackend):
    """OPTIONS has `database`, an alias in DATABASES, and default options for every job."""

    is_capstan = True
    supports_async_task = True
    supports_defer = True
    supports_get_result = True
    supports_priority = True

    def __init__(self, alias: str, params: dict[str, Any]) -> None:
        super().__init__(alias, params)
        self._database = self.options.get("database", DEFAULT_DB_ALIAS)
        self._defaults = checked({key: it for key, it in self.options.items() if key != "database"}, JobOptions)
        self.app = app_on(alias, self._database)
        self.app.registry.more_queues |= self.queues
        self.app.registry.find_task = self._import

    def check(self, **_kwargs: Any) -> list[Any]:
        if self._database in connections and connections[self._database].vendor == "postgresql":
            return []
        return [checks.Error(f"pg_capstan needs DATABASES[{self._database!r}] to be PostgreSQL", id="pg_capstan.E001")]

    def validate_task(self, task: Task) -> None:
        super().validate_task(task)
        self.definition_of(task)

    def definition_of(self, task: Task) -> DjangoTask:
        """The task as the application knows it, for a schedule or the end of a batch."""
        known = self.app.registry.definitions.get(("job", task.module_path))
        if isinstance(known, DjangoTask):
            return known

        def handle(args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None) -> Any:
            return self._execute(task, list(args), dict(kwargs or {}))

        definition = DjangoTask(self.app.producer, handle, Signature(handle), task.module_path, self._options_of(task))
        definition.task = task
        self.app.registry.add("job", definition)
        return definition

    def _import(self, name: str) -> DjangoTask | None:
        """Finds a task in a module that is not loaded yet. A job's name cannot reach outside the project's packages."""
        packages = [config.name for config in apps.get_app_configs()] + [(settings.SETTINGS_MODULE or "").split(".")[0]]
        if not name.startswith(tuple(f"{package}." for package in packages)) or "__main__" in name:
            return None
        try:
            task = import_string(name)
        except Exception as error:
            logger.warning("%r could not be imported: %s", name, error)
            return None
        return self.definition_of(task) if isinstance(task, Task) else None

    def _options_of(self, task: Task) -> dict[str, Any]:
        own = getattr(task.func, "capstan_options", {})
        return {**self._defaults, "queue": task.queue_name, "priority": int(task.priority), **own}

    def enqueue(self, task: Task, args: Sequence[Any], kwargs: Mapping[str, Any]) -> TaskResult:
        self.validate_task(task)
        options = self._options_of(task) | dict(_options.get())
        if task.run_after:
            options["run_at"] = (
                task.run_after if timezone.is_aware(task.run_after) else timezone.make_aware(task.run_after)
            )
        payload = {"args": normalize_json(args), "kwargs": normalize_json(kwargs)}
        id = run(self.app.producer.enqueue(task.module_path, encode(payload, Any, "the payload"), options))
        result = task_result(task, self.alias, {"id": id, "state": "pending", "payload": None, "enqueued_at": None}, [])
        update(result, enqueued_at=timezone.now(), **payload)
        task_enqueued.send(type(self), task_result=result)
        return result

    def get_result(self, result_id: str) -> TaskResult:
        text = str(result_id)
        is_id = text.isascii() and text.isdecimal() and len(text) < 19
        for job in run(self.app.database.request(Call("queue_get", id=int(text)))) if is_id else ():
            if isinstance(definition := self.app.registry.find("job", job["name"] or ""), DjangoTask):
                queue = job["queue"] if job["queue"] in self.queues or not self.queues else None
                priority = job["priority"] if abs(job["priority"]) <= 100 else None
                task = definition.task.using(priority=priority, queue_name=queue)
                return task_result(task, self.alias, job, self.app.get_job(job["id"]).attempts())
        raise TaskResultDoesNotExist(result_id)

    def _execute(self, task: Task, args: list[Any], kwargs: dict[str, Any]) -> Any:
        job = current_job()
        row = {"id": job.id, "state": "processing", "payload": None, "worker": job.worker}
        row |= {"enqueued_at": job.enqueued_at.isoformat(), "claimed_at": datetime.now(UTC).isoformat()}
        result = task_result(task, self.alias, row, self.app.get_job(job.id).attempts() if job.attempt > 1 else [])
        update(result, args=args, kwargs=kwargs)
        task_started.send(type(self), task_result=result)
        try:
            value = _storable(_call(job, task, [TaskContext(task_result=result)] * task.takes_context + args, kwargs))
        except Snooze:
            raise
        except BaseException as error:
            is_last = isinstance(error, PermanentError) or job.attempt >= job.max_attempts
            if job.stop_reason == "cancelled" or (is_last and job.stop_reason in (None, "timeout")):
                result.errors.append(task_error(as_text(error, qualified=True)))
                self._finish(result, status=TaskResultStatus.FAILED)
            raise
        self._finish(result, status=TaskResultStatus.SUCCESSFUL, _return_value=value)
        return value

    def _finish(self, result: TaskResult, **fields: Any) -> None:
        update(result, finished_at=timezone.now(), **fields)
        task_finished.send_robust(type(self), task_result=result)  # A receiver's error must not repeat the task.


def _call(job: Job, task: Task, args: list[Any], kwargs: dict[str, Any]) -> Any:
    async def guarded() -> Any:
        return await job.signal.guard(task.func(*args, **kwargs))

    # async_to_sync brings the ORM's calls back to this thread, whose connection is cleaned up afterwards.
    value = async_to_sync(guarded)() if inspect.iscoroutinefunction(task.func) else task.func(*args, **kwargs)
    if job.stop_reason == "timeout":
        job.raise_if_stopped()
    return value


def _storable(value: Any) -> Any:
    try:
        value = normalize_json(value)
    except (TypeError, ValueError) as error:
        raise PermanentError(f"the result is not JSON: {error}") from error
    encode(value, Any, "the result")
    return value

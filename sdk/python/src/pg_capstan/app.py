"""An application: its tasks, workflows, queues and schedules."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, Unpack, overload

from .client import Client
from .definitions import Task, Workflow
from .durations import Duration
from .effects import awaitable, blocking
from .options import JobOptions, QueueSettings, ScheduleOptions, WorkflowOptions, checked
from .registry import Registry
from .sql.call import Call
from .values.codec import plain
from .values.signature import Signature
from .worker.worker import Worker
from .workflow.async_context import AsyncContext
from .workflow.context import Context

P = ParamSpec("P")
R = TypeVar("R")

_SCHEDULED_OPTIONS = ("priority", "max_attempts", "timeout", "expires_in", "partition_key")


class TaskDecorator(Protocol):
    @overload
    def __call__(self, function: Callable[P, Coroutine[Any, Any, R]], /) -> Task[P, R]:
        ...

    @overload
    def __call__(self, function: Callable[P, R], /) -> Task[P, R]:
        ...


class WorkflowDecorator(Protocol):
    @overload
    def __call__(self, function: Callable[Concatenate[AsyncContext, P], Coroutine[Any, Any, R]], /) -> Workflow[P, R]:
        ...

    @overload
    def __call__(self, function: Callable[Concatenate[Context, P], R], /) -> Workflow[P, R]:
        ...


def _function(function: Any) -> Callable[..., Any]:
    if not callable(function):
        raise TypeError(f"expected a function, not {function!r}; give a name as name=")
    return function  # type: ignore[no-any-return]


class Capstan(Client):
    @cached_property
    def registry(self) -> Registry:
        return Registry()

    @overload
    def task(self, function: Callable[P, Coroutine[Any, Any, R]], /) -> Task[P, R]:
        ...

    @overload
    def task(self, function: Callable[P, R], /) -> Task[P, R]:
        ...

    @overload
    def task(self, /, *, name: str | None = None, **options: Unpack[JobOptions]) -> TaskDecorator:
        ...

    def task(self, function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        """Defines a task. Its name is the function's unless given, and the options are its defaults."""
        defaults = checked(options, JobOptions)

        def define(function: Callable[..., Any]) -> Task[..., Any]:
            task: Task[..., Any] = Task(
                self.producer, function, Signature(function), name or function.__name__, defaults
            )
            self.registry.add("job", task)
            return task

        return define if function is None else define(_function(function))

    @overload
    def workflow(self, function: Callable[Concatenate[AsyncContext, P], Coroutine[Any, Any, R]], /) -> Workflow[P, R]:
        ...

    @overload
    def workflow(self, function: Callable[Concatenate[Context, P], R], /) -> Workflow[P, R]:
        ...

    @overload
    def workflow(self, /, *, name: str | None = None, **options: Unpack[WorkflowOptions]) -> WorkflowDecorator:
        ...

    def workflow(self, function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        """Defines a workflow, whose first parameter is a Context or, for `async def`, an AsyncContext."""
        defaults = checked(options, WorkflowOptions)

        def define(function: Callable[..., Any]) -> Workflow[..., Any]:
            signature = Signature(function, skipped=1)
            workflow: Workflow[..., Any] = Workflow(
                self.producer, function, signature, name or function.__name__, defaults
            )
            self.registry.add("workflow", workflow)
            return workflow

        return define if function is None else define(_function(function))

    def queue(self, name: str, **settings: Unpack[QueueSettings]) -> None:
        """Declares a queue's settings. Workers apply declarations as they start."""
        call = Call("queue_configure", queue=name, **checked(settings, QueueSettings))
        self.registry.declarations[f"queue {name!r}"] = lambda: call

    def bind(self, pattern: str, queue: str) -> None:
        """Declares that the queue gets what is published to topics that match."""
        call = Call("topic_bind", pattern=pattern, queue=queue)
        self.registry.declarations[f"the binding of {pattern!r} to {queue!r}"] = lambda: call

    def schedule(
        self,
        name: str,
        cron: str,
        target: Task[..., Any] | Workflow[..., Any],
        arguments: Mapping[str, Any] | None = None,
        **options: Unpack[ScheduleOptions],
    ) -> None:
        """Declares a schedule, which the server then fires whether or not a worker is up."""
        given = checked(options, ScheduleOptions) | {key: target.options.get(key) for key in _SCHEDULED_OPTIONS}
        given |= {"name": target.name} if isinstance(target, Task) else {"workflow": target.name, "app": self.name}
        self.registry.declarations[f"schedule {name!r}"] = lambda: Call(
            "schedule_create",
            schedule=name,
            cron=cron,
            queue=target.queue,
            payload=target.signature.payload((), dict(arguments or {})),
            metadata=plain(target.options.get("metadata"), "metadata"),
            if_exists="replace",
            **given,
        )

    async def _apply(self) -> None:
        """Applies the declarations now. Unlike a worker, it raises if the role may not."""
        for declaration in self.registry.declarations.values():
            await self.database.request(declaration())

    apply, aapply = blocking(_apply), awaitable(_apply)

    def worker(
        self,
        queues: Sequence[str] | None = None,
        *,
        concurrency: int = 10,
        drain_timeout: Duration = 25,
        timeout: Duration = 30,
        consumer_group: str | None = None,
    ) -> Worker:
        """A worker in this process, by default for the queues of all that is defined.

        When stopped, it gives handlers `drain_timeout` to finish. If it is killed, its work is taken over after
        `timeout`.
        """
        return Worker(self, queues, concurrency, drain_timeout, timeout, consumer_group)

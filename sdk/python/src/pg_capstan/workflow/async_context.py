"""What a workflow that is an `async def` can call."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Any, ParamSpec, TypeVar, TypeVarTuple, Unpack, overload

from ..definitions import Definition, Task, Workflow
from ..durations import Duration
from ..options import JobOptions, StepOptions, WorkflowOptions, checked
from ..producer import Producer
from ..sql.transactions import Begin
from ..values.codec import UNKNOWN, encode
from .operations import Operation
from .requests import Awaited, BaseContext, Child, Settled, output_of
from .scheduler import Scheduler

P = ParamSpec("P")
T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class AsyncContext(BaseContext):
    """The methods of Context. Each takes its position when it is called, and begins whether or not it is awaited."""

    def __init__(self, producer: Producer, workflow: Definition, scheduler: Scheduler) -> None:
        super().__init__(producer, workflow, scheduler.run)
        self._scheduler = scheduler

    def _perform(self, operation: Operation) -> asyncio.Future[Any]:
        self._refuse_in_a_step()
        return self._scheduler.request(operation)

    def patch(self, name: str) -> asyncio.Future[bool]:
        """Await it at once: until it has answered, the next position is not known."""
        self._refuse_in_a_step()
        return self._scheduler.request_patch(name)

    async def race(self, *branches: Awaitable[T]) -> T:
        """The outcome of the branch that ends first. The others are cancelled, so a receive takes no message."""
        futures = [asyncio.ensure_future(branch) for branch in branches]
        try:
            await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
            return next(future for future in futures if future.done()).result()
        finally:
            for future in futures:
                future.cancel()

    @overload
    def step(
        self,
        name: str,
        function: Callable[[Unpack[Ts]], Awaitable[T]],
        /,
        *args: Unpack[Ts],
        **options: Unpack[StepOptions],
    ) -> asyncio.Future[T]:
        ...

    @overload
    def step(
        self, name: str, function: Callable[[Unpack[Ts]], T], /, *args: Unpack[Ts], **options: Unpack[StepOptions]
    ) -> asyncio.Future[T]:
        ...

    def step(  # type: ignore[misc]
        self, name: str, function: Callable[..., Any], /, *args: Any, **options: Unpack[StepOptions]
    ) -> asyncio.Future[Any]:
        """A function that is not an `async def` is called in a thread."""
        return self._perform(self._step(name, function, args, options))

    @overload
    def transaction(
        self,
        name: str,
        function: Callable[[Any, Unpack[Ts]], Awaitable[T]],
        /,
        *args: Unpack[Ts],
        begin: Begin | None = None,
        **options: Unpack[StepOptions],
    ) -> asyncio.Future[T]:
        ...

    @overload
    def transaction(
        self,
        name: str,
        function: Callable[[Any, Unpack[Ts]], T],
        /,
        *args: Unpack[Ts],
        begin: Begin | None = None,
        **options: Unpack[StepOptions],
    ) -> asyncio.Future[T]:
        ...

    def transaction(  # type: ignore[misc]
        self,
        name: str,
        function: Callable[..., Any],
        /,
        *args: Any,
        begin: Begin | None = None,
        **options: Unpack[StepOptions],
    ) -> asyncio.Future[Any]:
        return self._perform(self._transaction(name, function, args, begin, options))

    def sleep(self, length: Duration | datetime) -> asyncio.Future[None]:
        return self._perform(self._sleep(length))

    def receive(
        self, topic: str | None = None, *, timeout: Duration | None = None, returns: Any = Any
    ) -> asyncio.Future[Any]:
        return self._perform(self._receive(topic, timeout, returns))

    def send(self, workflow: Awaited[Any], topic: str | None, message: object = None) -> asyncio.Future[bool]:
        return self._perform(self._send(workflow, topic, message))

    def set_event(self, key: str, value: object) -> asyncio.Future[None]:
        return self._perform(self._publish("set_event", key, value))

    def event(
        self, workflow: Awaited[Any], key: str, *, timeout: Duration | None = None, returns: Any = Any
    ) -> asyncio.Future[Any]:
        return self._perform(self._event(workflow, key, timeout, returns))

    def write_stream(self, key: str, value: object) -> asyncio.Future[None]:
        return self._perform(self._publish("write_stream", key, value))

    def close_stream(self, key: str) -> asyncio.Future[None]:
        return self._perform(self._publish("close_stream", key))

    def enqueue(self, task: Task[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[int]:
        return self._perform(self._enqueue_task(task, args, kwargs))

    def enqueue_named(self, name: str, payload: object = None, **options: Unpack[JobOptions]) -> asyncio.Future[int]:
        return self._perform(self._enqueue(name, encode(payload, UNKNOWN, "the payload"), checked(options, JobOptions)))

    def start(self, workflow: Workflow[P, T], /, *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[Child[T]]:
        return self._perform(self._start_workflow(workflow, args, kwargs))

    def start_named(
        self, name: str, input: object = None, **options: Unpack[WorkflowOptions]
    ) -> asyncio.Future[Child[Any]]:
        return self._perform(self._start_named(name, input, options))

    def result(self, child: Awaited[T], *, timeout: Duration | None = None) -> asyncio.Future[T]:
        return self._perform(self._await([child], "all", timeout, lambda ended: output_of(ended[0])))

    def all(self, children: Sequence[Awaited[T]], *, timeout: Duration | None = None) -> asyncio.Future[list[T]]:
        return self._perform(self._await(children, "all", timeout, lambda ended: [output_of(it) for it in ended]))

    def all_settled(
        self, children: Sequence[Awaited[T]], *, timeout: Duration | None = None
    ) -> asyncio.Future[list[Settled[T]]]:
        return self._perform(self._await(children, "all", timeout, list))

    def first(self, children: Sequence[Awaited[T]], *, timeout: Duration | None = None) -> asyncio.Future[T]:
        return self._perform(self._await(children, "any", timeout, lambda ended: output_of(ended[0])))

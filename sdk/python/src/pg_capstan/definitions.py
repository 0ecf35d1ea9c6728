"""Tasks and workflows: a function, its name, and the options that it is enqueued with."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, ParamSpec, Self, TypeVar, Unpack

from .durations import Duration
from .effects import arun, awaitable, blocking, run
from .handles import JobHandle, WorkflowHandle
from .options import DEFAULT_QUEUE, JobOptions, WorkflowOptions, checked
from .producer import Keys, Producer
from .sql.call import Json
from .values.signature import Signature

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


class Definition:
    # For frameworks that read a job back: it is kept even with no result, and its errors name their modules.
    keeps_records = False

    def __init__(
        self, producer: Producer, function: Callable[..., Any], signature: Signature, name: str, options: dict[str, Any]
    ) -> None:
        self._producer = producer
        self._debounce: tuple[Duration, Duration | None] | None = None
        self.function = function
        self.signature = signature
        self.name = name
        self.options = options
        self.is_async = inspect.iscoroutinefunction(function)
        self.__doc__ = function.__doc__

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @property
    def queue(self) -> str:
        return str(self.options.get("queue", DEFAULT_QUEUE))

    @property
    def is_debounced(self) -> bool:
        return self._debounce is not None

    def _with(self, options: Mapping[str, Any]) -> Self:
        changed = copy.copy(self)
        changed.options = {**self.options, **options}
        return changed

    def debounced(self, key: str, period: Duration, max_wait: Duration | None = None) -> Self:
        """A copy whose calls with this key become one, which has the last arguments and runs once they pause."""
        changed = self._with({"dedup_key": key})
        changed._debounce = (period, max_wait)
        return changed


class Task(Definition, Generic[P, R]):
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Any:
        """Calls the function here and now."""
        return self.function(*args, **kwargs)

    def using(self, **options: Unpack[JobOptions]) -> Self:
        """A copy with other options."""
        return self._with(checked(options, JobOptions))

    async def _enqueue(self, payload: Json) -> JobHandle[R]:
        if self._debounce:
            id = await self._producer.debounce("job", self.name, payload, self.options, *self._debounce)
        else:
            id = await self._producer.enqueue(self.name, payload, self.options)
        return JobHandle(self._producer.database, id, self.signature.returns)

    def enqueue(self, /, *args: P.args, **kwargs: P.kwargs) -> JobHandle[R]:
        return run(self._enqueue(self.signature.payload(args, kwargs)))

    async def aenqueue(self, /, *args: P.args, **kwargs: P.kwargs) -> JobHandle[R]:
        return await arun(self._enqueue(self.signature.payload(args, kwargs)))

    async def _enqueue_many(
        self,
        arguments: Iterable[Mapping[str, Any]],
        *,
        partition_keys: Keys = None,
        order_keys: Keys = None,
        dedup_keys: Keys = None,
    ) -> list[JobHandle[R]]:
        """A job for each mapping of keyword arguments, all or none."""
        payloads = [self.signature.payload((), dict(each)) for each in arguments]
        keys = {"partition_keys": partition_keys, "order_keys": order_keys, "dedup_keys": dedup_keys}
        ids = await self._producer.enqueue_many(self.name, payloads, self.options, **keys)
        return [self.get(id) for id in ids]

    enqueue_many, aenqueue_many = blocking(_enqueue_many), awaitable(_enqueue_many)

    def get(self, id: int) -> JobHandle[R]:
        """The handle of a job of this task."""
        return JobHandle(self._producer.database, int(id), self.signature.returns)


class Workflow(Definition, Generic[P, R]):
    def using(self, **options: Unpack[WorkflowOptions]) -> Self:
        """A copy with other options."""
        return self._with(checked(options, WorkflowOptions))

    async def _start(self, input: Json) -> WorkflowHandle[R]:
        if self._debounce:
            return self.get(await self._producer.debounce("workflow", self.name, input, self.options, *self._debounce))
        return self.get(await self._producer.start(self.name, input, self.options))

    def start(self, /, *args: P.args, **kwargs: P.kwargs) -> WorkflowHandle[R]:
        return run(self._start(self.signature.payload(args, kwargs)))

    async def astart(self, /, *args: P.args, **kwargs: P.kwargs) -> WorkflowHandle[R]:
        return await arun(self._start(self.signature.payload(args, kwargs)))

    def get(self, id: str) -> WorkflowHandle[R]:
        """The handle of a workflow that runs this function."""
        return WorkflowHandle(self._producer.database, id, self.signature.returns)

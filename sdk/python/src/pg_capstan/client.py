"""Everything that works by name, with no task's code at hand."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

from .definitions import Task
from .durations import Duration, seconds
from .effects import awaitable, blocking
from .handles import BatchHandle, JobHandle, WorkflowHandle
from .middleware import Middleware
from .options import DEFAULT_QUEUE, JobOptions, WorkflowOptions, checked, refuse
from .producer import Keys, Producer
from .sql.call import Call, Json
from .sql.database import Database
from .values.codec import UNKNOWN, encode


def _payload(value: object) -> Json:
    return encode(value, UNKNOWN, "the payload")


class Client:
    """Each method that reaches the server has a twin for asyncio, whose name begins with a."""

    def __init__(
        self,
        database: object = None,
        *,
        name: str | None = None,
        version: str | None = None,
        middleware: Sequence[Middleware] = (),
        retry_for: Duration = 30,
        max_transactions: int = 5,
    ) -> None:
        """Opens no connection.

        `database` is a URL, a connection string, a function that returns one, or a pool of psycopg_pool. The PG*
        variables fill in the rest. `name` and `version` are the `app` and `app_version` of workflows. A call is tried
        again for `retry_for` after a passing error. Up to `max_transactions` handlers are in a transaction at once.
        """
        if max_transactions < 1:
            raise ValueError("max_transactions must be at least 1")
        self.name = name
        self.version = version
        self.database = Database(database, seconds(retry_for, "retry_for"), max_transactions)
        self.producer = Producer(self.database, name, middleware)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections that the package opened. A later call opens new ones."""
        self.database.close()

    def use(self, middleware: Middleware) -> None:
        self.producer.middleware.append(middleware)

    def get_job(self, id: int) -> JobHandle[Any]:
        return JobHandle(self.database, int(id))

    def get_workflow(self, id: str) -> WorkflowHandle[Any]:
        return WorkflowHandle(self.database, id)

    def get_batch(self, name: str) -> BatchHandle:
        return BatchHandle(self.database, name)

    async def _enqueue(self, name: str, payload: object = None, **options: Unpack[JobOptions]) -> JobHandle[Any]:
        return self.get_job(await self.producer.enqueue(name, _payload(payload), checked(options, JobOptions)))

    async def _enqueue_many(
        self,
        name: str,
        payloads: Iterable[object],
        *,
        partition_keys: Keys = None,
        order_keys: Keys = None,
        dedup_keys: Keys = None,
        **options: Unpack[JobOptions],
    ) -> list[JobHandle[Any]]:
        keys = {"partition_keys": partition_keys, "order_keys": order_keys, "dedup_keys": dedup_keys}
        ids = await self.producer.enqueue_many(
            name, list(map(_payload, payloads)), checked(options, JobOptions), **keys
        )
        return [self.get_job(id) for id in ids]

    async def _debounce(
        self,
        name: str,
        payload: object = None,
        *,
        key: str,
        period: Duration,
        max_wait: Duration | None = None,
        **options: Unpack[JobOptions],
    ) -> JobHandle[Any]:
        keyed = checked(options, JobOptions) | {"dedup_key": key}
        return self.get_job(await self.producer.debounce("job", name, _payload(payload), keyed, period, max_wait))

    async def _publish(
        self, topic: str, payload: object = None, *, name: str | None = None, **options: Unpack[JobOptions]
    ) -> dict[str, JobHandle[Any]]:
        """Gives each queue that is bound to the topic a job. With no name, it is for the task named like its queue."""
        refuse(options, ["queue"], "in a publish")
        ids = await self.producer.publish(topic, name, _payload(payload), checked(options, JobOptions))
        return {queue: self.get_job(id) for queue, id in ids.items()}

    async def _start(self, name: str, input: object = None, **options: Unpack[WorkflowOptions]) -> WorkflowHandle[Any]:
        return self.get_workflow(await self.producer.start(name, _payload(input), checked(options, WorkflowOptions)))

    async def _create_batch(
        self,
        name: str | None = None,
        *,
        then: Task[..., Any] | str | None = None,
        arguments: Mapping[str, Any] | None = None,
        queue: str | None = None,
        connection: object = None,
    ) -> BatchHandle:
        """Once it is sealed and its jobs have ended, the task `then` is enqueued with these arguments."""
        finish: dict[str, Any] = {}
        if isinstance(then, Task):
            payload = then.signature.payload((), dict(arguments or {}))
            finish = {"finish_queue": queue or then.queue, "finish_name": then.name, "finish_payload": payload}
        elif then is not None:
            finish = {
                "finish_queue": queue or DEFAULT_QUEUE,
                "finish_name": then,
                "finish_payload": _payload(arguments),
            }
        name = name or str(uuid.uuid4())
        await self.database.request(Call("batch_create", batch=name, **finish), connection, repeatable=False)
        return self.get_batch(name)

    async def _call(self, function: str, /, *, connection: object = None, **arguments: Any) -> list[Any]:
        """Calls any function in the schema capstan, such as queue_redrive. Returns its rows, as JSON has them."""
        if missing := [name for name, value in arguments.items() if value is None]:
            # Left out, one that selects what to act on would select everything.
            raise TypeError(f"{', '.join(missing)} is None; give it a value, or leave it out")
        return await self.database.request(Call(function, **arguments), connection, repeatable=False)

    enqueue, aenqueue = blocking(_enqueue), awaitable(_enqueue)
    enqueue_many, aenqueue_many = blocking(_enqueue_many), awaitable(_enqueue_many)
    debounce, adebounce = blocking(_debounce), awaitable(_debounce)
    publish, apublish = blocking(_publish), awaitable(_publish)
    start, astart = blocking(_start), awaitable(_start)
    create_batch, acreate_batch = blocking(_create_batch), awaitable(_create_batch)
    call, acall = blocking(_call), awaitable(_call)

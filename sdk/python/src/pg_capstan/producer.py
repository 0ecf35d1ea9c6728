"""Adds jobs and workflows whose payloads are encoded already."""

import sys
import uuid
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

from .durations import Duration
from .middleware import Incoming, Kind, Middleware, Outgoing
from .options import DEFAULT_QUEUE, refuse
from .sql.call import Call, Json, Rows
from .sql.database import Database
from .values.codec import plain

Options = Mapping[str, Any]
Keys = Sequence[str | None] | None

_NOT_IN_A_DEBOUNCE = ("delay", "run_at", "on_conflict", "dedup_for", "batch", "depends_on")


class Producer:
    def __init__(self, database: Database, app: str | None, middleware: Sequence[Middleware]) -> None:
        self.database = database
        self.app = app
        self.middleware = list(middleware)

    def layers(self) -> list[Middleware]:
        if "opentelemetry.trace" not in sys.modules:  # Then nobody has set up a tracer.
            return self.middleware
        from .tracing import TRACING

        return [TRACING, *self.middleware]

    def around(self, work: Incoming | Outgoing) -> AbstractContextManager[object]:
        if not (layers := self.layers()):
            return nullcontext()
        with ExitStack() as stack:
            for layer in layers:
                stack.enter_context(layer.run(work) if isinstance(work, Incoming) else layer.enqueue(work))
            return stack.pop_all()

    def outgoing(self, kind: Kind, name: str | None, options: Options) -> Outgoing:
        queue = options.get("topic") or options.get("queue", DEFAULT_QUEUE)
        return Outgoing(kind, name, queue, dict(options.get("metadata") or {}))

    def call(self, function: str, work: Outgoing, options: Options, **more: Any) -> Call:
        arguments = {**options, **more, "name": work.name, "connection": None}
        arguments["metadata"] = plain(work.metadata or None, "metadata")
        arguments["topic" if "topic" in options else "queue"] = work.queue
        if arguments.get("depends_on") is not None:
            arguments["depends_on"] = [getattr(job, "id", job) for job in arguments["depends_on"]] or None
        if work.kind == "workflow":
            arguments["workflow_id"] = arguments.pop("id", None)
            arguments["attributes"] = plain(arguments.get("attributes"), "attributes")
        return Call(function, **arguments)

    async def _add(
        self, function: str, kind: Kind, name: str | None, options: Options, repeatable: bool, **more: Any
    ) -> Rows:
        work = self.outgoing(kind, name, options)
        with self.around(work):
            call = self.call(function, work, options, **more)
            return await self.database.request(call, options.get("connection"), repeatable=repeatable)

    async def enqueue(self, name: str | None, payload: Json, options: Options) -> int:
        repeatable = _keeps(options) and options.get("dedup_key") is not None
        return int((await self._add("queue_enqueue", "job", name, options, repeatable, payload=payload))[0])

    async def enqueue_many(self, name: str | None, payloads: list[Json], options: Options, **keys: Keys) -> list[int]:
        refuse(options, ["dedup_key"], "for many jobs; give dedup_keys")
        lists: dict[str, Any] = {"partition_key": None, "order_key": None, **keys}
        for key in ("partition_key", "order_key"):
            if options.get(key) is not None and keys.get(f"{key}s") is None:
                lists[f"{key}s"] = [options[key]] * len(payloads)
        if not payloads:
            return []
        repeatable = _keeps(options) and None not in (keys.get("dedup_keys") or [None])
        return await self._add("queue_enqueue_batch", "job", name, options, repeatable, payloads=payloads, **lists)

    async def debounce(
        self, kind: Kind, name: str | None, payload: Json, options: Options, period: Duration, max_wait: Duration | None
    ) -> Any:
        refuse(options, _NOT_IN_A_DEBOUNCE, "in a debounce")
        more: dict[str, Any] = {"period": period, "max_wait": max_wait}
        more |= {"payload": payload} if kind == "job" else {"input": payload, "app": options.get("app", self.app)}
        function = "queue_debounce" if kind == "job" else "workflow_debounce"
        return (await self._add(function, kind, name, options, False, **more))[0]

    async def publish(self, topic: str, name: str | None, payload: Json, options: Options) -> dict[str, int]:
        rows = await self._add("topic_publish", "job", name, {**options, "topic": topic}, False, payload=payload)
        return {row["queue"]: row["id"] for row in rows}

    async def start(self, name: str, input: Json, options: Options) -> str:
        request = str(uuid.uuid4())
        more = {"id": options.get("id") or request, "request_id": request, "app": options.get("app", self.app)}
        return str((await self._add("workflow_start", "workflow", name, options, True, input=input, **more))[0])


def _keeps(options: Options) -> bool:
    """Whether a repeat under the same key finds the first job, even if that has ended."""
    return options.get("on_conflict") == "keep" and options.get("dedup_for") is not None

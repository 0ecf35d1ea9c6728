"""Calls a workflow's function, and ends its run."""

import logging
from typing import Any

from ..definitions import Definition
from ..effects import Effect
from ..errors import CancelledError, DatabaseError, Snooze
from ..producer import Producer
from ..running.claim import Claim
from ..running.failures import as_json
from ..sql.call import Call, Json
from ..values.codec import encode
from .async_context import AsyncContext
from .context import Context
from .run import Run
from .scheduler import Scheduler

logger = logging.getLogger("pg_capstan")


async def call_workflow(producer: Producer, workflow: Definition, run: Run) -> Json | None:
    """An `async def` must be run with `arun`, and a plain function with `run`."""
    if run.claim.row["steps"] is None:
        raise DatabaseError("the history is over 256 MB; keep less in steps, or use continue_with", "54000")
    arguments = workflow.signature.arguments(run.claim.row["input"])

    async def awaitable() -> Any:
        scheduler = Scheduler(run)
        return await scheduler.execute(workflow.function(AsyncContext(producer, workflow, scheduler), **arguments))

    output = await Effect(lambda: workflow.function(Context(producer, workflow, run), **arguments), awaitable)
    return None if output is None else encode(output, workflow.signature.returns, "the result")


async def perform_workflow(producer: Producer, workflow: Definition, claim: Claim, waits: bool) -> Call | None:
    """Returns a call that is left for the worker to make."""
    run = Run(producer.database, claim, waits)
    try:
        with producer.around(claim.incoming()):
            output = await call_workflow(producer, workflow, run)
            run.end(Call("workflow_complete", lease=claim.lease, output=output))
    except KeyboardInterrupt:
        raise
    except Snooze as snooze:
        run.snooze(snooze)
    except BaseException as error:
        if not run.is_over and not isinstance(error, CancelledError):
            logger.error("%s failed", claim, exc_info=error)
        run.end(Call("workflow_fail", lease=claim.lease, error=as_json(error)))

    claim.settling(True)
    ending = run.ending
    for _ in range(2):
        if ending is None or ending.shape[0] == "queue_release":
            return ending
        try:
            await producer.database.call(ending)
            return None
        except DatabaseError as error:
            ending = run.ending_after(error)
    return None  # Its lease will lapse.

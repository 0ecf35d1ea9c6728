"""From a claim to the call that ends it. The worker, its child processes and the test harness all come through here."""

import logging
from typing import Any

from ..definitions import Definition
from ..errors import DatabaseError
from ..middleware import Kind
from ..producer import Producer
from ..registry import Registry
from ..sql.call import Call
from ..sql.database import Database
from ..sql.failures import is_passing
from ..workflow.execution import perform_workflow
from .claim import Claim
from .failures import as_text
from .job import perform_job

logger = logging.getLogger("pg_capstan")


def claim_call(kind: Kind, queue: str, worker: str, count: int, identity: dict[str, Any]) -> Call:
    if kind == "job":
        return Call("queue_claim", queue=queue, worker=worker, max_jobs=count, consumer_group=identity.get("group"))
    app, version = identity["app"], identity["app_version"]
    return Call("workflow_claim", queue=queue, worker=worker, max_workflows=count, app=app, app_version=version)


def definition_for(registry: Registry, claim: Claim) -> Definition | None:
    definition = registry.find(claim.kind, claim.name)
    if definition is None:
        logger.warning("%s is not defined in this worker, and is given back", claim)
    return definition


async def perform(producer: Producer, definition: Definition, claim: Claim, *, waits: bool = True) -> Call | None:
    """Without `waits`, a workflow lets no time pass in the process."""
    if claim.kind == "job":
        return await perform_job(producer, definition, claim)
    return await perform_workflow(producer, definition, claim, waits)


async def report(database: Database, claim: Claim, ending: Call) -> None:
    """Sends an ending on its own. A result that the server refuses fails the job."""
    try:
        await database.call(ending)
    except DatabaseError as error:
        logger.error("the outcome of %s could not be stored: %s", claim, error)
        if claim.kind == "job" and not is_passing(error) and ending.shape[0] != "queue_fail":
            await report(database, claim, Call("queue_fail", lease=claim.lease, error=as_text(error)))

"""Empties a test database of everything that pg_capstan keeps."""

from ..errors import CapstanError
from ..sql.call import Call
from ..sql.database import Database


def require_test_database(name: str) -> None:
    if "test" not in name.lower():
        raise CapstanError(
            f"the harness deletes every job and workflow, and {name!r} is not named like a test database. "
            'Use one with "test" in its name, or pass any_database=True'
        )


async def clear(database: Database) -> None:
    for row in await database.call(Call("view schedules")):
        await database.call(Call("schedule_delete", schedule=row["schedule"]))
    for row in await database.call(Call("view topic_bindings")):
        await database.call(Call("topic_unbind", pattern=row["pattern"], queue=row["queue"]))
    if workflows := await database.call(Call("view workflows")):
        await database.call(Call("workflow_delete", workflow_ids=[row["workflow_id"] for row in workflows]))
    batches = [row["batch"] for row in await database.call(Call("view batches"))]
    for batch in batches:
        await database.call(Call("batch_cancel", batch=batch))
    await database.call(Call("sweep_expired"))  # Enqueues the finishing jobs, which then go with their queues.
    for batch in batches:
        await database.call(Call("batch_delete", batch=batch))
    for row in await database.call(Call("view queues")):
        await database.call(Call("queue_drop", queue=row["queue"]))

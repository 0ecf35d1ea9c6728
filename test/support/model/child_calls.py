"""Children that tell their parent when they first settle."""

from . import workflow_calls


def parents_queue(world):
    return f"{world.queues[0]}-parents"


def start(world, session):
    """Each has a parent of its own, or the sessions would wait for each other's steps."""
    parent = f"{world.queues[0]}-parent-{world.serial()}"
    (row,) = session.call("workflow_begin", "parent", "w", workflow_id=parent, queue=parents_queue(world))
    child = workflow_calls.start(world, session, parent_lease=row.lease, step_id=0, parent_topic="ended")
    session.txn.put(("child", child), (child, parent))


def audit(world, session):
    txn = session.txn
    if not txn.rows("child"):
        return
    session.call("sweep_expired", queue=parents_queue(world))
    live = {entry.id for entry in txn.rows("entry") if entry.live}
    expected = [
        (child, parent) for child, parent in txn.rows("child") if child not in live or txn.get(("resumed", child))
    ]
    rows = session.sql(
        """SELECT message ->> 'workflow_id' AS child, workflow_id FROM capstan.workflow_messages
           WHERE topic = 'ended' AND starts_with(workflow_id, %s)""",
        [f"{world.queues[0]}-parent-"],
    )
    assert sorted(rows) == sorted(expected), set(rows) ^ set(expected)

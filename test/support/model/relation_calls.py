"""Batches, dependencies and timeouts, and what must hold for them once every transaction has ended."""

from collections import Counter
from dataclasses import dataclass, replace

from psycopg.types.json import Jsonb

from .job_calls import copies, random_job, store
from .session import duration


@dataclass(frozen=True)
class Member:
    id: int
    batch: str


def open_batch(world, session):
    name = f"{world.queues[0]}-{world.serial()}"
    session.call("batch_create", name, may_wait=False)
    session.txn.put(("batch", name), name)
    return name


def enqueue_member(world, session):
    txn, queue, payload = session.txn, world.pick_queue(session), world.serial()
    batch = world.random.choice(txn.rows("batch")[-2:] + [None]) or open_batch(world, session)
    job, options = random_job(world, queue)
    timeout = world.random.choice((None, 2, 5))
    options.update(batch=batch, timeout=duration(timeout), may_wait=False)
    id = session.value("queue_enqueue", queue.name, Jsonb(payload), **options)
    store(world, session, replace(job, timeout=timeout or job.timeout), id=id, payload=payload)
    txn.put(("member", id), Member(id, batch))


def enqueue_dependent(world, session):
    """It goes to a queue that nothing else uses, since when it is released depends on who has looked."""
    parents = sorted({job.id for _ in range(3) if (job := world.pick_entry(session, "job"))})
    id = session.value("queue_enqueue", f"{world.queues[0]}-dependents", Jsonb(0), depends_on=parents, may_wait=False)
    session.txn.put(("dependent", id), (id, tuple(parents)))


def outcome_of(txn, id):
    entries = copies(txn, id)
    if any(entry.live for entry in entries):
        return "live"
    if txn.get(("acked", id, None)):
        return "done"
    return "dead" if entries and not entries[0].cancelled else "cancelled"


def audit(world, session):
    txn = session.txn
    if not txn.rows("batch") and not txn.rows("dependent"):
        return
    session.call("sweep_expired", queue=f"{world.queues[0]}-dependents")
    for batch in txn.rows("batch"):
        seen = Counter(outcome_of(txn, member.id) for member in txn.rows("member") if member.batch == batch)
        (row,) = session.sql("SELECT total, unfinished, succeeded FROM capstan.batches WHERE batch = %s", [batch])
        assert row == (seen.total(), seen["live"], seen["done"]), (batch, row, seen)
    for id, parents in txn.rows("dependent"):
        (row,) = session.call("queue_get", id)
        outcomes = {parent: outcome_of(txn, parent) for parent in parents}
        unmet = [parent for parent in parents if outcomes[parent] != "done"]
        assert (row.waiting_for or []) == unmet, (row, outcomes)
        if "cancelled" in outcomes.values():
            assert row.cancelled, (row, outcomes)
        elif not any(txn.get(("was cancelled", parent, None)) for parent in parents):
            assert row.state == "pending", (row, outcomes)

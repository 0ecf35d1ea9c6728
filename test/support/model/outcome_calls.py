"""What is told of a job that has ended or was never committed, and of a batch that has been sealed."""

from collections import Counter

from psycopg.types.json import Jsonb

from . import claim_calls
from .job_calls import random_job, store
from .relation_calls import Member, outcome_of


def result(world, session):
    if not world.job_ids:
        return
    id = world.random.choice(world.job_ids[-40:])
    (row,) = session.call("queue_result", id, may_wait=False)
    if not session.txn.get(("enqueued", id)):
        assert row.state == "unknown", (id, row)
    else:
        assert row.state != "unknown", (id, row)
        assert (row.state == "done") == (outcome_of(session.txn, id) == "done"), (id, row)


def sweep_everything(world, session):
    for name in world.queues:
        claim_calls.sweep(world, session, name)
    session.call("sweep_expired", may_wait=False)


def finish_queue(world):
    return f"{world.queues[0]}-finished"


def create(world, session):
    name = f"{world.queues[0]}-{world.serial()}"
    session.call("batch_create", name, finish_queue(world), may_wait=False)
    session.txn.put(("finishing batch", name), name)
    return name


def pick_batch(world, session):
    return world.random.choice(session.txn.rows("finishing batch")[-3:] or [None]) or create(world, session)


def members(txn, batch):
    return [member.id for member in txn.rows("member") if member.batch == batch]


def seal(world, session):
    txn, batch = session.txn, pick_batch(world, session)
    assert session.value("batch_seal", batch) == (not txn.get(("sealed", batch)))
    if not txn.get(("sealed", batch)):
        txn.put(("sealed", batch), True)


def add(world, session):
    """A sealed batch takes a job only while one of its own is running, or from the transaction that acks one."""
    txn, batch = session.txn, pick_batch(world, session)
    queue, payload = world.pick_queue(session), world.serial()
    job, options = random_job(world, queue)
    call = ("queue_enqueue", queue.name, Jsonb(payload))
    if txn.get(("sealed", batch)):
        own = [entry for entry in txn.rows("entry") if entry.id in members(txn, batch)]
        if any(txn.written_elsewhere(entry.key) for entry in own) or any(entry.lapsed(world.now) for entry in own):
            return  # Either answer can be right.
        acked_here = any(txn.written_here(("acked", id, None)) for id in members(txn, batch))
        if not acked_here and not any(entry.leased(world.now) for entry in own):
            return session.refused(["QC007"], *call, batch=batch, **options)
    id = session.value(*call, batch=batch, **options)
    store(world, session, job, id=id, payload=payload)
    txn.put(("member", id), Member(id, batch))


def audit(world, session):
    """Holds for a run without redrives, which can come on either side of the finish."""
    txn = session.txn
    if not txn.rows("finishing batch"):
        return
    session.call("sweep_expired", queue=finish_queue(world))
    expected = []
    for batch in txn.rows("finishing batch"):
        seen = Counter(outcome_of(txn, id) for id in members(txn, batch))
        if txn.get(("sealed", batch)) and not seen["live"]:
            expected.append((batch, seen.total(), seen["done"], seen["dead"] + seen["cancelled"]))
    rows = session.sql("SELECT metadata -> 'batch' AS c FROM capstan.jobs WHERE queue = %s", [finish_queue(world)])
    finished = [(c["batch"], c["total"], c["succeeded"], c["failed"] + c["cancelled"]) for (c,) in rows]
    assert sorted(finished) == sorted(expected)

"""Debounced jobs. Once a later burst has begun, an earlier job may start or finish one run, and gets no other."""

from dataclasses import replace
from math import inf

from psycopg.types.json import Jsonb

from . import claim_calls
from .job_calls import store
from .rules import Entry
from .session import duration


def is_busy(txn, entry):
    return txn.written_elsewhere(entry.key) or txn.touched_elsewhere(entry.key)


def debounce(world, session):
    txn, queue, now, choice = session.txn, world.pick_queue(session).name, world.now, world.random.choice
    key, period, max_wait = choice("xy"), choice((1, 1, 2, 4)), choice((None, None, 5))
    expires_in = choice((None, None, 6))
    versions = [*txn.uncommitted_elsewhere("entry"), *txn.rows("entry")]
    versions = [e for e in versions if (e.queue, e.dedup_key) == (queue, key) and e.live and not e.replaced]
    earlier = {entry.id: entry for entry in versions}.values()
    waiting = [entry for entry in earlier if not entry.started and entry.run_at > now]
    fallen_due = [entry for entry in earlier if entry not in waiting]
    if session.in_block and any(is_busy(txn, entry) for entry in fallen_due):
        return  # Two open transactions would have changed one row of the model.

    own = dict(payload=world.serial(), priority=choice((0, 0, 5)), max_attempts=choice((1, 3, 9)))
    own["expires_at"] = now + (expires_in or inf)
    id = session.value(
        "queue_debounce",
        queue,
        key,
        Jsonb(own["payload"]),
        duration(period),
        max_wait=duration(max_wait),
        priority=own["priority"],
        max_attempts=own["max_attempts"],
        expires_in=duration(expires_in),
        lease_duration=duration(world.STAMPED_LEASE),
    )
    for entry in fallen_due:
        supersede(world, session, entry)
    if waiting:
        (job,) = waiting
        assert id == job.id, f"began a new burst beside {job}"
        latest = max(job.enqueued_at + max_wait, now) if max_wait else job.burst_ends_at
        txn.put(job.key, replace(job, run_at=min(now + period, latest), burst_ends_at=latest, **own))
    else:
        job = Entry(0, 0, queue, dedup_key=key, enqueued_at=now, burst_ends_at=now + (max_wait or inf), **own)
        store(world, session, job, id=id, run_at=now + period)
    follow_reviews(world, session)


def supersede(world, session, entry):
    txn, replaced = session.txn, replace(entry, replaced=True)
    if not is_busy(txn, entry):
        return txn.put(entry.key, None if entry.started and not entry.leased(world.now) else replaced)
    # This call commits at once, and from then on it counts for every version of the row.
    for rows in (world.history.committed, *(layer for other in txn.others() for layer in other.layers)):
        if (version := rows.get(entry.key)) and version.live:
            rows[entry.key] = replace(version, replaced=True)
    txn.put(("left to a sweep", entry.id), True)


def follow_reviews(world, session):
    """A sweep, or the next burst, may catch up with the jobs that a burst found locked."""
    txn = session.txn
    for entry in txn.rows("entry"):
        if entry.live and txn.get(("left to a sweep", entry.id)) and not txn.written_elsewhere(entry.key):
            txn.touched.add(entry.key)
            if world.is_buried(session, entry):
                assert entry.doomed(world.now), f"{entry} was deleted"
                txn.put(entry.key, None)


def sweep(world, session):
    session.call("sweep_expired", queue="unused", may_wait=False)  # Reviews belong to no queue.
    follow_reviews(world, session)
    claim_calls.sweep(world, session)
    follow_reviews(world, session)

"""Calls that add, finish or move jobs."""

from dataclasses import dataclass, replace
from math import inf

from psycopg.types.json import Jsonb

from .rules import Entry, bury
from .session import duration, instant


@dataclass(frozen=True)
class KeyHolder:
    id: int
    queue: str
    key: str
    held_until: float


def copies(txn, id):
    return [entry for entry in txn.rows("entry") if entry.id == id]


def holder_of(world, txn, queue, key):
    holder = txn.get(("key", queue, key))
    if holder and any(entry.may_hold_key(world.now) and not entry.replaced for entry in copies(txn, holder.id)):
        return holder.id
    return holder.id if holder and world.now < holder.held_until else None


def random_job(world, queue):
    """A job, and the options of the enqueue that makes it."""
    choice = world.random.choice
    delay = choice((0, 0, 0, 0, -20, 2, 7))
    expires_in = choice((None,) * 7 + (max(6, delay + 1),))
    job = Entry(
        id=0,
        serial=0,
        queue=queue.name,
        priority=choice((0, 0, 0, 5, -1)),
        run_at=world.now + delay,
        expires_at=world.now + (expires_in or inf),
        max_attempts=choice((1, 2, 3, 9)),
    )
    return job, dict(
        priority=job.priority,
        run_at=instant(job.run_at),
        expires_in=duration(expires_in),
        max_attempts=job.max_attempts,
        lease_duration=duration(world.STAMPED_LEASE),
    )


def store(world, session, job, **columns):
    assert not copies(session.txn, columns["id"]), "an id was issued twice"
    job = replace(job, serial=world.serial(), **columns)
    world.job_ids.append(job.id)
    session.txn.put(("enqueued", job.id), True)
    for group in session.txn.get(("queue", job.queue)).groups or (None,):
        copy = replace(job, group=group)
        session.txn.put(copy.key, copy)


def enqueue(world, session):
    queue, payload = world.pick_queue(session), world.serial()
    job, options = random_job(world, queue)
    partition, order_key = world.pick_partition(), world.pick_order_key()
    options["order_key"] = order_key
    job = replace(job, order_key=order_key)
    id = session.value(
        "queue_enqueue",
        queue.name,
        Jsonb(payload),
        partition_key=partition,
        may_wait=session.txn.touched_elsewhere("groups"),
        **options,
    )
    store(world, session, job, id=id, payload=payload, partition=partition)


def enqueue_batch(world, session):
    queue = world.pick_queue(session)
    job, options = random_job(world, queue)
    payloads = [world.serial() for _ in range(world.random.randint(1, 5))]
    partitions = [world.pick_partition() for _ in payloads]
    rows = session.call(
        "queue_enqueue_batch",
        queue.name,
        [Jsonb(payload) for payload in payloads],
        partition_keys=partitions,
        may_wait=session.txn.touched_elsewhere("groups"),
        **options,
    )
    for (id,), payload, partition in zip(rows, payloads, partitions, strict=True):
        store(world, session, job, id=id, payload=payload, partition=partition)


def enqueue_with_key(world, session):
    txn, queue, payload = session.txn, world.pick_queue(session), world.serial()
    job, options = random_job(world, queue)
    key, partition = world.random.choice("klm"), world.pick_partition()
    mode = world.random.choice(("error", "keep", "replace", "replace"))
    window = world.random.choice((None, None, 8.5)) if mode != "replace" else None
    options.update(
        partition_key=partition,
        dedup_key=key,
        on_conflict=mode,
        dedup_for=duration(window),
    )
    call = ("queue_enqueue", queue.name, Jsonb(payload))
    holder = holder_of(world, txn, queue.name, key)
    if holder and mode == "error":
        return session.refused(["QC003"], *call, **options)
    id = session.value(*call, **options)
    if holder and mode == "keep":
        assert id == holder
        return
    sharers = lock_sharers(txn, queue.name, key)
    held = [entry for entry in sharers if entry.id == holder]
    if mode == "replace":
        for entry in sharers:
            if entry.id != id:
                supersede(world, session, entry, holder)
    if id == holder:
        assert not any(entry.leased(world.now) for entry in held), "rewrote a running job"
        for entry in held:
            follow_replacement(world, session, entry, payload)
        return
    waiting = [entry for entry in held if entry.may_hold_key(world.now) and entry.lease is None]
    assert len(waiting) < max(len(queue.groups), 1), f"did not rewrite {waiting}"
    store(world, session, job, id=id, payload=payload, partition=partition, dedup_key=key)
    held_until = world.now + (window or -inf)
    txn.put(("key", queue.name, key), KeyHolder(id, queue.name, key, held_until))


def enqueue_batch_with_keys(world, session):
    """Ids follow the order given, and an item that goes to its key's holder uses none."""
    txn, queue = session.txn, world.pick_queue(session)
    job, options = random_job(world, queue)
    keys = world.random.choices((*"klm", None), k=world.random.randint(1, 5))
    payloads = [world.serial() for _ in keys]
    options.update(dedup_keys=keys, on_conflict="keep")
    rows = session.call("queue_enqueue_batch", queue.name, [Jsonb(payload) for payload in payloads], **options)
    added = []
    for (id,), payload, key in zip(rows, payloads, keys, strict=True):
        if holder := holder_of(world, txn, queue.name, key):
            assert id == holder
            continue
        if key:
            lock_sharers(txn, queue.name, key)
            txn.put(("key", queue.name, key), KeyHolder(id, queue.name, key, -inf))
        store(world, session, job, id=id, payload=payload, dedup_key=key)
        added.append(id)
    assert all(later == id + 1 for id, later in zip(added, added[1:])), added


def lock_sharers(txn, queue, key):
    """The live entries that were added with this key. Whoever takes it may write to them."""
    sharers = [e for e in txn.rows("entry") if (e.queue, e.dedup_key) == (queue, key) and e.live and not e.replaced]
    txn.touched.update(entry.key for entry in sharers)
    return sharers


def supersede(world, session, entry, holder):
    """It may finish the run that it is in, and has no other."""
    txn, replaced = session.txn, replace(entry, replaced=True)
    if entry.id == holder and entry.leased(world.now):
        txn.put(entry.key, replaced)
    elif world.is_buried(session, replaced):
        txn.put(entry.key, None)
    else:
        assert entry.id != holder or not entry.may_hold_key(world.now), f"{entry} outlived its replacement"


def follow_replacement(world, session, entry, payload):
    """The payload must be the new one. The other options are read back."""
    row = world.stored(session, entry)
    rewritten = entry.unleased(
        payload=payload,
        priority=row.priority,
        partition=row.partition_key,
        run_at=row.run_at,
        expires_at=row.expires_at if row.expires_at else inf,
        attempts=row.attempts,
        started=entry.started and row.partition_key == entry.partition,
        max_attempts=row.max_attempts,
    )
    assert row.payload == payload
    session.txn.put(entry.key, rewritten)


def find(world, session):
    queue, key = world.pick_queue(session).name, world.random.choice("klm")
    found = session.value("queue_find", queue, key, may_wait=False)
    assert found == holder_of(world, session.txn, queue, key)


def with_lease(world, session, function, kind="job", **options):
    """Makes the call with some lease, and returns its entry if that was valid."""
    lease, entry = world.pick_lease(session, kind)
    accepted = session.value(function, lease, **options)
    assert accepted == bool(entry), f"{function} answered {accepted} for {entry}"
    return entry


def ack(world, session):
    result = world.random.choice((None,) * 5 + (Jsonb(1),))
    if entry := with_lease(world, session, "queue_ack", result=result):
        session.txn.put(entry.key, entry.unleased(state="done") if result else None)
        session.txn.put(("acked", entry.id, entry.group), True)


def ack_batch(world, session):
    picks = dict(world.pick_lease(session, "job") for _ in range(3))
    valid = [entry for entry in picks.values() if entry]
    assert session.value("queue_ack_batch", list(picks)) == len(valid)
    for entry in valid:
        session.txn.put(entry.key, None)
        session.txn.put(("acked", entry.id, entry.group), True)


def retry(world, session):
    delay = world.random.choice((0, 0, 3))
    if entry := with_lease(world, session, "queue_retry", delay=duration(delay)):
        if entry.attempts >= entry.max_attempts or entry.replaced:
            return bury(session.txn, entry, world.now)
        session.txn.put(entry.key, entry.unleased(run_at=world.now + delay))


def fail(world, session):
    if entry := with_lease(world, session, "queue_fail"):
        bury(session.txn, entry, world.now)


def release(world, session):
    delay, kind = world.random.choice((0, 0, 3)), world.pick_kind()
    if entry := with_lease(world, session, "queue_release", kind, delay=duration(delay)):
        released = entry.unleased(attempts=entry.attempts - 1, run_at=world.now + delay)
        session.txn.put(entry.key, None if entry.replaced else released)


def heartbeat(world, session):
    seconds, kind = world.random.choice((1, 5, 12)), world.pick_kind()
    options = dict(lease_duration=duration(seconds))
    if entry := with_lease(world, session, "queue_heartbeat", kind, **options):
        session.txn.put(entry.key, replace(entry, deadline=min(world.now + seconds, entry.timeout_at)))


def cancel(world, session):
    if job := world.pick_entry(session, "job"):
        keep = world.random.random() < 0.5
        live = [entry for entry in copies(session.txn, job.id) if entry.live or entry.holds_line]
        assert session.value("queue_cancel", job.id, keep=keep) == bool(live)
        for entry in live:
            kept = entry.unleased(state="dead", cancelled=True, holds_line=False)
            session.txn.put(entry.key, kept if keep else None)
            session.txn.put(("was cancelled", entry.id, entry.group), True)


def update(world, session):
    job = world.pick_entry(session, "job")
    if not job or any(e.lapsed(world.now) for e in copies(session.txn, job.id)):
        return  # Whether a lapsed job counts as pending depends on who has looked.
    priority = world.random.choice((0, 5, -1))
    run_at = world.now + world.random.choice((-50, 0, 5))
    pending = [e for e in copies(session.txn, job.id) if e.live and e.lease is None]
    options = dict(priority=priority, run_at=instant(run_at))
    if any(run_at > world.now and run_at >= entry.expires_at for entry in pending):
        return session.refused(["22023"], "queue_update", job.id, **options)
    assert session.value("queue_update", job.id, **options) == bool(pending)
    for entry in pending:
        session.txn.put(entry.key, replace(entry, priority=priority, run_at=run_at))


def revive(world, txn, job):
    flags = dict(started=False, replaced=False, cancelled=False, holds_line=False)
    txn.put(job.key, replace(job, state="live", attempts=0, expires_at=inf, run_at=world.now, **flags))


def redrive_all(world, session):
    txn, queue = session.txn, world.pick_queue(session).name
    if txn.others() or txn.rows("key"):
        return  # It passes over locked jobs, and which of two gets a key is its own choice.
    jobs = [e for e in txn.rows("entry") if (e.queue, e.kind, e.state) == (queue, "job", "dead") and not e.cancelled]
    assert session.value("queue_redrive", queue) == len(jobs)
    for job in jobs:
        revive(world, txn, job)


def redrive(world, session):
    txn = session.txn
    job = world.pick_entry(session, "job", lambda entry: entry.state == "dead")
    if not job or txn.written_elsewhere(job.key):
        return
    key = world.stored(session, job).dedup_key
    if key and txn.written_elsewhere(("key", job.queue, key)):
        return
    holder = holder_of(world, txn, job.queue, key)
    options = dict(ids=[job.id], consumer_group=job.group)
    count = session.value("queue_redrive", job.queue, **options)
    assert count == (holder in (None, job.id)), f"{job}, key held by {holder}"
    if count:
        revive(world, txn, job)
        if key and not holder:
            lock_sharers(txn, job.queue, key)
            txn.put(("key", job.queue, key), KeyHolder(job.id, job.queue, key, -inf))


def purge(world, session):
    txn, queue = session.txn, world.pick_queue(session).name
    state = world.random.choice(("live", "dead", "dead"))
    states = "{dead}" if state == "dead" else None
    jobs = [e for e in txn.rows("entry") if (e.queue, e.kind) == (queue, "job")]
    victims = [entry for entry in jobs if entry.state == state]
    count = session.value("queue_purge", queue, states=states)
    assert count == len({entry.id for entry in victims})
    for entry in victims:
        txn.put(entry.key, None)

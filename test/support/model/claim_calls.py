"""Calls that hand work out, or say what would be handed out."""

from dataclasses import replace

from .rules import MAY, MUST, NO, Admission, Claim, allow_passing_locks, bury
from .session import duration


def claim_order(entry):
    return (-entry.priority, entry.run_at, entry.serial)


def lapse_order(entry):
    return entry.deadline


class Request:
    """A claim's random arguments, and the check of its answer."""

    def __init__(self, world, session, kind="job"):
        self.world, self.session, self.kind = world, session, kind
        self.queue = world.pick_queue(session)
        self.group = world.random.choice(self.queue.groups or (None,))
        self.worker = world.random.choice(("w1", "w2"))
        self.count = world.random.choice((1, 1, 1, 2, 3, 100))
        self.lease_duration = world.random.choice((1, 2, 4, 9))
        self.version = None
        self.order = claim_order
        self.wants = lambda entry: True

    def verdicts(self):
        txn, now = self.session.txn, self.world.now
        claim = Claim(txn, now, self.queue.name, self.group, self.worker)
        wanted = [e for e in claim.entries if e.kind == self.kind and self.wants(e)]
        return [(entry, claim.verdict(entry)) for entry in wanted]

    def accept(self, id, lease):
        """Checks that this entry could come next, and leases it in the model."""
        txn, now = self.session.txn, self.world.now
        verdicts = self.verdicts()
        entry = txn.get(("entry", id, self.group))
        assert dict(verdicts).get(entry, NO) >= MAY, f"handed out wrongly: {id} {entry}"
        for other, verdict in verdicts:
            if verdict == MUST and self.is_ordered_against(entry, other):
                assert self.order(entry) <= self.order(other), f"{entry} passed {other}"
        entry = replace(
            entry,
            lease=lease,
            worker=self.worker,
            deadline=now + min(self.lease_duration, entry.timeout),
            timeout_at=now + entry.timeout,
            attempts=entry.attempts + 1,
            started=True,
            suspended=False,
            version=self.version,
            run_at=min(entry.run_at, now),
        )
        txn.put(entry.key, entry)
        number = self.world.serial()
        place = (entry.queue, entry.group, entry.partition)
        admission = Admission(number, *place, now, self.queue.rate_era)
        txn.put(("admission", number), admission)
        return entry

    def is_ordered_against(self, entry, other):
        if not (entry.has_known_place and other.has_known_place):
            return False
        # Under fair, partitions take turns within each version, and a lapsed job may skip the round.
        in_one_line = (other.partition, other.version) == (entry.partition, entry.version) and not entry.lapsed(
            self.world.now
        )
        return in_one_line or not self.queue.settings.get("fair")

    def accept_leased(self, id, row):
        entry = self.accept(id, row.lease)
        assert row.lease not in dict(self.world.leases), "a lease was issued twice"
        assert row.attempt == entry.attempts, entry
        assert row.lease_expires_at == entry.deadline, entry
        self.world.leases.append((row.lease, self.kind))
        self.world.handed_out[self.kind] += 1
        return entry

    def check_complete(self, rows):
        assert len(rows) <= self.count
        if len(rows) < self.count:
            missed = [entry for entry, verdict in self.verdicts() if verdict == MUST]
            assert not missed, f"stranded: {missed}"

    def finish(self, rows):
        self.check_complete(rows)
        notice_burials(self.world, self.session, self.queue.name)

    def accept_jobs(self, rows):
        for row in rows:
            assert self.accept_leased(row.id, row).payload == row.payload
        self.finish(rows)


def notice_burials(world, session, queue):
    """Which doomed entries a claim buries is its own choice: ask, and follow."""
    txn = session.txn
    allow_passing_locks(txn, queue, world.now)
    for entry in txn.rows("entry"):
        if entry.queue == queue and entry.doomed(world.now):
            if world.is_buried(session, entry):
                bury(txn, entry, world.now)


def claim(world, session, request=None):
    request = request or Request(world, session)
    rows = session.call(
        "queue_claim",
        request.queue.name,
        request.worker,
        max_jobs=request.count,
        lease_duration=duration(request.lease_duration),
        consumer_group=request.group,
        may_wait=False,
    )
    request.accept_jobs(rows)
    return rows


def reclaim(world, session):
    request = Request(world, session)
    min_idle = world.random.choice((0, 0, 2))
    request.wants = lambda e: e.lapsed(world.now) and world.now - e.deadline >= min_idle
    request.order = lapse_order
    request.lease_duration = world.STAMPED_LEASE
    rows = session.call(
        "queue_reclaim",
        request.queue.name,
        request.worker,
        min_idle=duration(min_idle),
        max_jobs=request.count,
        consumer_group=request.group,
        may_wait=False,
    )
    request.accept_jobs(rows)


def peek(world, session):
    request = Request(world, session)
    if any("worker" in setting for setting in request.queue.settings):
        return  # A peek names no worker.
    rows = session.call(
        "queue_peek",
        request.queue.name,
        max_jobs=request.count,
        consumer_group=request.group,
        may_wait=False,
    )
    journal = list(session.txn.journal)
    session.txn.savepoint()
    for row in rows:
        request.accept(row.id, "peeked")
    request.check_complete(rows)
    session.txn.rollback_savepoint()
    session.txn.journal = journal


def explain(world, session):
    request = Request(world, session)
    (answer,) = session.call(
        "queue_explain",
        request.queue.name,
        worker=request.worker,
        consumer_group=request.group,
        may_wait=False,
    )
    best = max((verdict for _, verdict in request.verdicts()), default=NO)
    assert best == MAY or (answer.reason == "ready") == (best == MUST), answer


def claim_in_the_future(world, session):
    """A clock that ran ahead, in a call that was rolled back, leaves no trace."""
    if session.in_block:
        return
    session.txn.rollback()
    session.begin()
    world.now += 1000
    claim(world, session)
    world.now -= 1000
    session.rollback()


def sweep(world, session, queue=None):
    queue = queue or world.pick_queue(session).name
    session.call("sweep_expired", queue=queue, may_wait=False)
    txn, now = session.txn, world.now
    allow_passing_locks(txn, queue, now)
    # It marks the jobs that have dependents, in every queue.
    txn.touched.update(("entry", parent, None) for _, parents in txn.rows("dependent") for parent in parents)
    for entry in txn.rows("entry"):
        overdue = entry.doomed(now) or (entry.live and entry.expires_at <= now)
        if entry.queue == queue and overdue and not txn.written_elsewhere(entry.key):
            if world.is_buried(session, entry):
                bury(txn, entry, now)
            else:
                assert txn.touched_elsewhere(entry.key) or txn.get(
                    ("left to a sweep", entry.id)
                ), f"the sweep missed {entry}"

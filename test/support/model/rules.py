"""What a claim may hand out, and what it must. Times are seconds since the start.

While other transactions are open, more than one answer can be right. So each rule says
NO (handing it out is a fault), MUST (leaving it is a fault) or MAY.
"""

from dataclasses import dataclass, field, replace
from math import inf

NO, MAY, MUST = range(3)

# Whole seconds never meet the edge of this window.
RATE_PERIOD = 6.5


@dataclass(frozen=True)
class Entry:
    """A job in one consumer group, or a workflow."""

    id: int | str
    serial: int
    queue: str
    group: str | None = None
    state: str = "live"
    payload: int = 0
    priority: int = 0
    partition: str | None = None
    order_key: str | None = None
    run_at: float = 0
    expires_at: float = inf
    attempts: int = 0
    max_attempts: int = 3
    lease: object = None
    worker: str | None = None
    deadline: float = -inf
    started: bool = False
    dedup_key: str | None = None
    replaced: bool = False
    cancelled: bool = False
    holds_line: bool = False
    timeout: float = inf
    timeout_at: float = inf
    # Debounced jobs only.
    enqueued_at: float = 0
    burst_ends_at: float = inf
    # Workflows only.
    version: str | None = None
    steps: tuple = ()
    wait: object = None
    suspended: bool = False
    has_known_place: bool = True

    @property
    def line(self):
        return self.order_key or self.partition

    @property
    def key(self):
        return ("entry", self.id, self.group)

    @property
    def kind(self):
        return "workflow" if isinstance(self.id, str) else "job"

    @property
    def live(self):
        return self.state == "live"

    def leased(self, now):
        return self.live and self.lease is not None and now <= self.deadline

    def lapsed(self, now):
        return self.live and self.lease is not None and now > self.deadline

    def doomed(self, now):
        """It can never run again, and only waits for somebody to notice."""
        spent = self.attempts >= self.max_attempts or (self.replaced and self.started)
        return self.live and not self.leased(now) and (spent or self.expires_at <= now)

    def may_hold_key(self, now):
        return self.leased(now) or (self.live and not self.doomed(now) and self.run_at < self.expires_at)

    def unleased(self, **changes):
        return replace(self, lease=None, worker=None, deadline=-inf, **changes)


@dataclass(frozen=True)
class Queue:
    name: str
    settings: dict = field(default_factory=dict)
    groups: tuple = ()
    # None stands for the whole queue.
    paused_until: dict = field(default_factory=dict)
    # By partition and the name of the queue's setting that it replaces.
    overrides: dict = field(default_factory=dict)
    # Goes up when a rate limit changes: earlier claims need not count under it.
    rate_era: int = 0


@dataclass(frozen=True)
class Admission:
    """One claim, as the rate limits remember it."""

    id: int
    queue: str
    group: str | None
    partition: str | None
    at: float
    rate_era: int


@dataclass(frozen=True)
class Message:
    id: int
    to: str
    sent_at: float


def will_hold_line(txn, entry, now):
    """Whether it keeps its place in line if it is exhausted now."""
    ordered = txn.get(("queue", entry.queue)).settings.get("ordered", False)
    failed = not entry.replaced and entry.expires_at > now
    return ordered and entry.line is not None and failed


def bury(txn, entry, now):
    dead = entry.unleased(state="dead", holds_line=will_hold_line(txn, entry, now))
    txn.put(entry.key, None if entry.replaced else dead)


def inbox(txn, entry):
    return sorted(m.id for m in txn.rows("message") if m.to == entry.id)


def woken(txn, entry):
    return entry.suspended and entry.wait.kind == "recv" and bool(inbox(txn, entry))


def allow_passing_locks(txn, queue, now):
    """A claim or sweep may put back, bury or wake rows that it does not return."""
    for entry in txn.rows("entry"):
        overdue = entry.lapsed(now) or entry.expires_at <= now or entry.doomed(now)
        if entry.queue == queue and (overdue or (entry.suspended and inbox(txn, entry))):
            txn.touched.add(entry.key)


class Claim:
    """The rules as one worker meets them, at one moment in one transaction."""

    def __init__(self, txn, now, queue, group, worker):
        self.txn, self.now, self.worker = txn, now, worker
        self.queue = txn.get(("queue", queue))

        def budget(kind):
            certain = txn.rows(kind) + txn.uncommitted_elsewhere(kind)
            return [
                [row for row in rows if (row.queue, row.group) == (queue, group)]
                for rows in (txn.rows(kind), certain, txn.ever_written_elsewhere(kind))
            ]

        self.entries, certain, possible = budget("entry")
        self.foreign = possible
        self.leases = [[e for e in es if e.leased(now)] for es in (certain, possible)]
        _, certain, possible = budget("admission")
        recent = [a for a in certain + possible if now - a.at < RATE_PERIOD]
        counted = [a for a in recent if a.rate_era == self.queue.rate_era]
        self.admissions = [[a for a in counted if a in certain], recent]

    def verdict(self, entry):
        now = self.now
        paused = self.queue.paused_until
        if (
            not entry.live
            or entry.leased(now)
            or entry.doomed(now)
            or (entry.run_at > now and not woken(self.txn, entry))
            or max(paused.get(None, -inf), paused.get(entry.partition, -inf)) > now
            or self.txn.written_elsewhere(entry.key)
        ):
            return NO
        unlocked = MAY if self.txn.touched_elsewhere(entry.key) else MUST
        return min(unlocked, self.turn(entry), *self.limits(entry))

    def limits(self, entry):
        def mine(row):
            return row.worker == self.worker

        scopes = {"": lambda row: True}
        if entry.partition is not None:
            scopes["partition_"] = lambda row: row.partition == entry.partition
        for prefix, inside in scopes.items():
            yield self.room(self.limit(entry, prefix + "concurrency"), self.leases, inside)
            yield self.room(self.limit(entry, prefix + "worker_concurrency"), self.leases, inside, mine)
            yield self.room(self.limit(entry, prefix + "rate_limit"), self.admissions, inside)

    def limit(self, entry, setting):
        return self.queue.overrides.get((entry.partition, setting), self.queue.settings.get(setting, inf))

    def room(self, limit, usage, *filters):
        certain, possible = ({row.id for row in rows if all(keep(row) for keep in filters)} for rows in usage)
        if len(certain) >= limit:
            return NO
        return MAY if len(certain | possible) >= limit else MUST

    def turn(self, entry):
        if not self.queue.settings.get("ordered") or entry.line is None:
            return MUST
        if any(e.line == entry.line for e in self.leases[0]):
            return NO
        line = [e for e in self.entries if e.line == entry.line and (e.live or e.holds_line)]
        line.sort(key=lambda e: e.serial)
        hopeful = [e for e in line if not e.doomed(self.now) or will_hold_line(self.txn, e, self.now)]
        holders = [e for e in hopeful if e.started]
        heads = holders or hopeful[:1]
        if any(not e.has_known_place and not e.started for e in hopeful):
            heads = holders or hopeful
        if entry not in heads:
            return NO
        contested = any(e.line == entry.line and e.started for e in self.foreign) or any(
            self.txn.written_elsewhere(e.key) or self.txn.touched_elsewhere(e.key) for e in line
        )
        return MAY if contested or len(heads) > 1 else MUST

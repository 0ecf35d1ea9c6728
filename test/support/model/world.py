"""Everything that one seeded run knows, and its random choices."""

import itertools
import random
import uuid
from collections import Counter
from dataclasses import replace

from .history import History
from .rules import Queue

UNKNOWN_LEASE = uuid.UUID(int=1)


class World:
    STAMPED_LEASE = 3

    def __init__(self, profile, seed):
        self.profile = profile
        self.random = random.Random(seed)
        self.serial = itertools.count(1).__next__
        self.now = 0
        self.history = History()
        self.prepared = {}
        self.leases = []
        self.job_ids = []
        self.handed_out = Counter()
        self.transcript = []
        self.queues = [f"seed-{seed}", f"seed-{seed}-quiet"]
        for name in self.queues:
            self.history.committed["queue", name] = Queue(name)

    def pick_queue(self, session):
        return session.txn.get(("queue", self.queues[self.random.random() < 0.1]))

    def pick_order_key(self):
        return self.random.choice(self.profile.order_keys) if self.profile.order_keys else None

    def pick_partition(self):
        return self.random.choice(self.profile.partitions)

    def pick_kind(self):
        return self.random.choice(self.profile.kinds)

    def pick_entry(self, session, kind, wanted=lambda entry: True):
        """Mostly one that no other transaction has changed, since that means a wait."""
        txn = session.txn
        entries = [e for e in txn.rows("entry") if e.kind == kind and wanted(e)]
        if self.random.random() < 0.9:
            entries = [e for e in entries if not txn.written_elsewhere(e.key)]
        return self.random.choice(entries) if entries else None

    def pick_lease(self, session, kind):
        """A lease, and its entry if the lease is valid. Some are stale on purpose."""
        entry = self.pick_entry(session, kind, lambda entry: entry.leased(self.now))
        if not entry or self.random.random() < 0.15:
            recent = [lease for lease, of_kind in self.leases[-20:] if of_kind == kind]
            lease = self.random.choice(recent or [UNKNOWN_LEASE])
            entry = next((e for e in session.txn.rows("entry") if e.lease == lease and e.leased(self.now)), None)
            if not entry:
                return lease, None
        if kind == "workflow" and session.txn.written_elsewhere(entry.key):
            return UNKNOWN_LEASE, None  # A step and a heartbeat may overlap, which one row cannot model.
        return entry.lease, entry

    def stored(self, session, entry):
        """The entry as the public views show it."""
        if entry.kind == "workflow":
            query = "SELECT status AS state FROM capstan.workflows WHERE workflow_id = %s"
            (row,) = session.sql(query, [entry.id])
        else:
            options = dict(consumer_group=entry.group, may_wait=False)
            (row,) = session.call("queue_get", entry.id, **options)
        return row

    def is_buried(self, session, entry):
        if entry.replaced:
            return not session.call("queue_get", entry.id, consumer_group=entry.group, may_wait=False)
        return self.stored(session, entry).state == "dead"

    def with_stored_place(self, session, entry):
        row = self.stored(session, entry)
        return replace(entry, priority=row.priority, run_at=row.run_at)

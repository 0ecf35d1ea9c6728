"""One seeded run: random calls and transactions, then an audit and a drain."""

from contextlib import ExitStack
from dataclasses import dataclass

from . import child_calls, claim_calls, outcome_calls, relation_calls, settings_calls, workflow_calls
from .session import Session
from .world import World


@dataclass(frozen=True)
class Profile:
    """Which calls a run makes, each with its weight."""

    calls: dict
    settings: tuple = ()
    partitions: tuple = (None,)
    kinds: tuple = ("job",)
    order_keys: tuple = ()


class Run:
    def __init__(self, db, profile, seed):
        self.db, self.seed = db, seed
        self.world = World(profile, seed)

    def play(self, steps):
        with ExitStack() as stack:
            *self.sessions, self.onlooker = (
                Session(self.world, name, stack.enter_context(self.db.connect()))
                for name in ("A", "B", "C", "onlooker")
            )
            try:
                for number in range(1, steps + 1):
                    self.step()
                    if number % 200 == 0:
                        self.settle()
                self.settle()
                self.drain()
            except Exception as error:
                calls = "\n".join(self.world.transcript)
                print(f"seed {self.seed}, at {self.world.now} s:\n{calls}\n{error}")
                raise
            finally:
                for name in self.world.prepared:
                    self.onlooker.sql("ROLLBACK")
                    self.onlooker.sql("ROLLBACK PREPARED %s", [name])
        return self.world.handed_out

    def step(self):
        world, random = self.world, self.world.random
        session, roll = random.choice(self.sessions), random.random()
        if roll < 0.08:
            world.now += random.choice((1, 1, 1, 2, 3, 12))
        elif roll < 0.09:
            self.trouble_vacuum()
        elif roll < 0.27:
            self.move_transaction(session)
        else:
            calls = world.profile.calls
            session.perform(*random.choices(list(calls), list(calls.values())))

    def trouble_vacuum(self):
        """Holds an old snapshot, or lets go of it and has dead rows removed."""
        if self.world.random.random() < 0.5:
            self.onlooker.sql("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        else:
            self.onlooker.sql("ROLLBACK")
            self.onlooker.sql("VACUUM (TRUNCATE false, SKIP_LOCKED) capstan.entry")

    def move_transaction(self, session):
        world, random = self.world, self.world.random
        if session.in_block:
            moves = [session.commit] * 3 + [session.rollback] * 2
            moves += [session.prepare] + [session.savepoint] * 3
            if len(session.txn.layers) > 1:
                moves += [session.rollback_savepoint] * 6 + [session.release_savepoint] * 2
            random.choice(moves)()
        elif world.prepared and random.random() < 0.5:
            name = random.choice(list(world.prepared))
            session.finish_prepared(name, commit=random.random() < 0.6)
        elif random.random() < 0.6:
            session.begin()

    def settle(self):
        """Ends every transaction. Then the views must match the model exactly."""
        for session in self.sessions:
            if session.in_block:
                self.world.random.choice((session.commit, session.rollback))()
        for name in list(self.world.prepared):
            self.sessions[0].finish_prepared(name, self.world.random.random() < 0.5)
        self.sessions[0].perform(audit)
        self.sessions[0].perform(relation_calls.audit)
        self.sessions[0].perform(outcome_calls.audit)
        self.sessions[0].perform(child_calls.audit)

    def drain(self):
        for name in self.world.queues:
            self.sessions[0].perform(lambda world, session: drain(world, session, name))
        self.sessions[0].perform(audit)


def audit(world, session):
    query = """
        SELECT id::text, consumer_group, state, attempts, payload, run_at
        FROM capstan.jobs WHERE queue = ANY(%(queues)s)"""
    if "workflow" in world.profile.kinds:
        query += """
        UNION ALL SELECT workflow_id, NULL, status, attempts, NULL, NULL
        FROM capstan.workflows WHERE queue = ANY(%(queues)s)"""
    rows = session.sql(query, {"queues": world.queues})
    stored = {(row.id, row.consumer_group): row for row in rows}
    modelled = {(str(e.id), e.group): e for e in session.txn.rows("entry")}
    assert stored.keys() == modelled.keys(), stored.keys() ^ modelled.keys()
    for key, entry in modelled.items():
        row = stored[key]
        ended = row.state in ("dead", "done", "succeeded", "cancelled")
        assert (row.state if ended else "live") == entry.state, (row, entry)
        if entry.kind == "job":
            assert (row.attempts, row.payload) == (entry.attempts, entry.payload), entry
        if entry.kind == "job" and entry.live:
            assert row.run_at == entry.run_at, (row, entry)


def drain(world, session, name):
    """With no limit left and every lease lapsed, one claim gets all that can run."""

    def queue():
        return session.txn.get(("queue", name))

    for setting in queue().settings:
        settings_calls.change(session, queue(), setting, None)
    for partition, setting in queue().overrides:
        settings_calls.override(session, queue(), partition, setting, None)
    while queue().paused_until:
        settings_calls.resume(world, session, queue())
    world.now += 100
    for group in queue().groups or (None,):
        request = claim_calls.Request(world, session)
        request.queue, request.group, request.count = queue(), group, 100_000
        claim_calls.claim(world, session, request)
    for version in ("v1", "v2") if "workflow" in world.profile.kinds else ():
        request = claim_calls.Request(world, session, "workflow")
        request.queue, request.version, request.count = queue(), version, 100_000
        workflow_calls.claim(world, session, request)

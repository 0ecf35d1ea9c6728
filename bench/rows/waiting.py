"""How soon a waiting worker hears of work, and what it costs while there is none."""

import statistics
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from capstan_dev.processes import DevError
from capstan_dev.server import Connection

from ..database import Database, expect, scalar
from ..harness import Bench
from ..node import NodePeer
from ..queues.capstan import with_extension
from ..results import SUBJECT, Result, at_most

# Far enough apart that the waiter is asleep again, and out of step with any timer.
SPACING = 0.00373


def wake_up(bench: Bench) -> Iterator[Result]:
    """from an enqueue to an idle worker's claim, beside graphile-worker"""
    systems = (SUBJECT, "graphile-worker", "graphile-worker's addJob", "INSERT and NOTIFY", "SELECT 1")
    peers = [NodePeer(bench, "wake-up", system) for system in systems]
    for peer in peers:
        peer.trial(bench.size(400, 10))
    # These cannot be stopped and continued, so the rounds themselves are short.
    samples = bench.alternate({peer.system: partial(peer.trial, bench.size(40, 10)) for peer in peers}, splits=7)
    aim = at_most(3, "SELECT 1")
    yield Result("Enqueue sent to claim received, p50", "ms", samples, aim=[aim])


def _due_times(count: int) -> list[datetime]:
    # Leaves time to set them all up before the first is due.
    first = time.time() + 0.1 + count / 1000
    return [datetime.fromtimestamp(first + n * SPACING, timezone.utc) for n in range(count)]


def _p99_lateness(connection: Connection, claim: str, finish: str, count: int) -> float:
    """`claim` returns a lease and the instant at which its work was due."""
    late = []
    for _ in range(count):
        claimed = connection.execute(claim).fetchone()
        received = time.time()
        if claimed is None or received < claimed[1]:
            raise DevError(f"{claim} returned {claimed} at {received}")
        late.append((received - claimed[1]) * 1000)
        connection.execute(finish, claimed[:1])
    return float(statistics.quantiles(late, n=100, method="inclusive")[98])


def _job_lateness(connection: Connection, count: int) -> float:
    connection.execute(
        """SELECT capstan.queue_enqueue('q', to_jsonb(extract(epoch FROM due)), run_at => due)
           FROM unnest(%s::timestamptz[]) AS due""",
        [_due_times(count)],
    )
    claim = "SELECT lease, payload FROM capstan.queue_claim('q', 'worker', wait => '5 s')"
    return _p99_lateness(connection, claim, "SELECT capstan.queue_ack(%s)", count)


def _sleep_lateness(connection: Connection, count: int) -> float:
    # On a busy machine a sleep can be over before its workflow has suspended.
    connection.execute(
        """SELECT CASE WHEN status <> 'pending' THEN capstan.queue_release(lease)
                       WHEN NOT capstan.workflow_suspend(lease) THEN capstan.queue_release(lease) END
           FROM unnest(%s::timestamptz[]) AS due,
                capstan.workflow_begin('nap', 'worker', to_jsonb(extract(epoch FROM due))),
                capstan.workflow_sleep(lease, 0, until => due)""",
        [_due_times(count)],
    )
    claim = "SELECT lease, input FROM capstan.workflow_claim('default', 'worker', wait => '5 s')"
    return _p99_lateness(connection, claim, "SELECT capstan.workflow_complete(%s)", count)


def lateness(bench: Bench) -> Iterator[Result]:
    """how late a delayed job and a sleeping workflow reach a waiting worker"""
    connection = with_extension(bench.database()).connect()
    for what, measure in (("a delayed job", _job_lateness), ("a sleep", _sleep_lateness)):
        samples = bench.alternate({SUBJECT: partial(measure, connection, bench.size(200, 10))})
        yield Result(f"Lateness of {what}, p99", "ms", samples, [at_most(20)], [at_most(2)])


def _percent_of_a_core(db: Database, seconds: float) -> float:
    """Of all the database's processes, the background worker included."""
    pids = db.value("SELECT array_agg(pid) FROM pg_stat_activity WHERE datname = %s", db.name)

    def nanoseconds() -> int:
        return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids)

    before = nanoseconds()
    time.sleep(seconds)
    return (nanoseconds() - before) / 1e9 / seconds * 100


def idle(bench: Bench) -> Iterator[Result]:
    """processor time used by 200 waiters with nothing to do"""
    db = with_extension(bench.database())
    connections = [db.connect() for _ in range(bench.size(200, 5))]
    for connection in connections:
        scalar(connection, "SELECT count(*) FROM capstan.queue_claim('q', 'worker')")
        connection.pgconn.send_query(b"SELECT capstan.queue_claim('q', 'worker', wait => '60 s')")
    waiting = f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{db.name}' AND state = 'active'"
    waiting += " AND query LIKE '%wait =>%' AND pid <> pg_backend_pid()"
    deadline = time.monotonic() + 30
    while db.value(waiting) < len(connections) and time.monotonic() < deadline:
        time.sleep(0.05)
    # Whole seconds, because one of them looks again once a second.
    seconds = 0.1 if bench.options.smoke else 2
    time.sleep(seconds / 4)
    samples = bench.alternate({SUBJECT: partial(_percent_of_a_core, db, seconds)})
    expect("waiters", db.value(waiting), len(connections))
    yield Result(f"{len(connections)} idle waiters", "% of a core", samples, [at_most(1)])

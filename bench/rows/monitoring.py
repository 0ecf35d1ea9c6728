"""What monitoring costs: the counters on the hot path, and reading the statistics."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

from capstan_dev.processes import DevError
from capstan_dev.server import Connection

from ..database import ROLE, Database
from ..harness import Bench
from ..queues import Capstan
from ..results import SUBJECT, Result, at_least, at_most


def counters(bench: Bench) -> Iterator[Result]:
    """enqueue, claim and ack with capstan.track_counters on and off"""
    reference = "own rate with counters off"
    counted, uncounted = Capstan(bench.database()), Capstan(bench.database())
    uncounted.db.set("capstan.track_counters", "off")
    samples = bench.race({SUBJECT: counted.cycle, reference: uncounted.cycle})
    yield Result("Enqueue, claim, ack with counters", "jobs/s", samples, [at_least(0.97, reference)])


def monitor_of(bench: Bench, db: Database, jobs: int) -> Connection:
    bench.progress(f"adding {jobs:,} jobs")
    queue = Capstan(db)
    queue.fill(jobs)
    queue.check()
    queue.db.execute("SELECT capstan.refresh_queue_stats()")
    queue.db.execute(f"SELECT capstan.grant_access('{ROLE}', 'monitor')")
    return queue.db.connect()


def milliseconds(connection: Connection, query: str, calls: int) -> float:
    durations = []
    for _ in range(calls):
        start = time.perf_counter()
        if not connection.execute(query).fetchall():
            raise DevError(f"no rows from {query}")
        durations.append(time.perf_counter() - start)
    return statistics.median(durations) * 1000


def metrics(bench: Bench) -> Iterator[Result]:
    """metrics() and queue_stats_snapshot with few and with many jobs"""
    reference = "own time with 10,000"
    monitors = {
        SUBJECT: monitor_of(bench, bench.database(), bench.options.backlog),
        reference: monitor_of(bench, bench.database(), bench.size(10_000, 100)),
    }
    calls = bench.size(200, 5)
    for source in ("metrics()", "queue_stats_snapshot"):
        query = f"SELECT * FROM capstan.{source}"
        samples = bench.alternate({name: partial(milliseconds, each, query, calls) for name, each in monitors.items()})
        title = f"`{source}` with {bench.options.backlog:,} jobs"
        yield Result(title, "ms", samples, [at_most(1.3, reference)])

"""WAL written over a job's whole life."""

from collections.abc import Iterator
from functools import partial

from ..database import Load
from ..harness import Bench
from ..queues import Baseline, Capstan, PgQ, Queue
from ..results import Result, Samples, at_most


def _bytes_per_job(queue: Queue, jobs: int) -> float:
    start = queue.db.value("SELECT pg_current_wal_insert_lsn()")
    # A backlog fills the pages. On a page with room, an update logs only what it changed.
    queue.enqueue(jobs)
    queue.consume(jobs)
    return float(queue.db.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", start)) / jobs


def _measure(bench: Bench, payload_size: int, *systems: type[Queue]) -> Samples:
    # One client never finds the last jobs locked by another.
    load = Load(clients=1, payload_size=payload_size)
    jobs = bench.size(1500, 100)
    with bench.scope():
        queues = [system(bench.database(), load) for system in systems]
        return bench.alternate({q.name: partial(_bytes_per_job, q, jobs) for q in queues})


def wal(bench: Bench) -> Iterator[Result]:
    """WAL per job, beside the baseline and PgQ"""
    must, aim = at_most(1.4, "baseline"), at_most(0.7, "baseline")
    samples = _measure(bench, 200, Capstan, Baseline, PgQ)
    yield Result("WAL per job, 200 B payload", "B", samples, [must], [aim])
    samples = _measure(bench, 1500, Capstan, Baseline, PgQ)
    logged_once = at_most(2 * 1500)
    yield Result("WAL per job, 1.5 kB payload", "B", samples, [must], [aim, logged_once])

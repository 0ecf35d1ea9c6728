"""Claims under a concurrency limit while very many leases are running."""

from collections.abc import Iterator

from ..database import expect
from ..harness import Bench
from ..queues import Capstan
from ..queues.capstan import FILL_BATCH
from ..queues.interface import SPARE_JOBS
from ..results import SUBJECT, Result, at_least

LIMITS = {
    "`concurrency`": ("concurrency",),
    "all four concurrency limits": (
        "concurrency",
        "worker_concurrency",
        "partition_concurrency",
        "partition_worker_concurrency",
    ),
}


def _with_running(bench: Bench, limits: tuple[str, ...], leases: int) -> Capstan:
    """One worker holds them all, in the partition that the timed claims come from."""
    queue = Capstan(bench.database())
    queue.configure(", ".join(f"{limit} => {leases + queue.load.clients}" for limit in limits))
    queue.partitions = int("partition_concurrency" in limits)
    queue.add(leases, key="'key-0'::text" if queue.partitions else "")
    claim = f"SELECT count(*) FROM capstan.queue_claim('q', 'worker', {FILL_BATCH}, lease_duration => '1 day')"
    expect("running leases", sum(queue.db.value(claim) for _ in range(0, leases, FILL_BATCH)), leases)
    queue.fill(SPARE_JOBS)
    return queue


def running(bench: Bench) -> Iterator[Result]:
    """claims under concurrency limits beside many running leases"""
    reference = "own rate with 10"
    sizes = {bench.size(10_000, 50), bench.size(100_000, 50)}
    for name, limits in LIMITS.items():
        with bench.scope():
            trials = {str(leases): _with_running(bench, limits, leases).drain for leases in (10, *sizes)}
            samples = bench.race(trials)
        for leases in sorted(sizes):
            yield Result(
                f"Claim 1, ack 1 under {name}, {leases:,} leases running",
                "jobs/s",
                {SUBJECT: samples[str(leases)], reference: samples["10"]},
                [at_least(0.7, reference)],
                [at_least(0.95, reference)],
            )

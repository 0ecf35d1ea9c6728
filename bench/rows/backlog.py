"""Claims beside jobs that they must not have to look at, and under limits."""

from collections.abc import Callable, Iterator

from ..database import expect
from ..harness import Bench
from ..queues import Capstan
from ..queues.capstan import FILL_BATCH
from ..queues.interface import SPARE_JOBS
from ..results import SUBJECT, Result, Target, at_least

LOOSE_CONCURRENCY = "concurrency => 1000, partition_concurrency => 100"
LOOSE_RATES = """rate_limit => 1000000, rate_period => '1 s',
                 partition_rate_limit => 10000, partition_rate_period => '1 s'"""


def _ready(queue: Capstan, jobs: int) -> None:
    queue.add(jobs)


def _delayed(queue: Capstan, jobs: int) -> None:
    queue.add(jobs, options="priority => 1, delay => '1 day'")


def _dead(queue: Capstan, jobs: int) -> None:
    queue.add(jobs)
    fail = f"""SELECT count(*) FILTER (WHERE capstan.queue_fail(lease))
               FROM capstan.queue_claim('q', 'worker', {FILL_BATCH})"""
    expect("failed jobs", sum(queue.db.value(fail) for _ in range(0, jobs, FILL_BATCH)), jobs)


def _blocked(queue: Capstan, jobs: int) -> None:
    queue.configure("partition_concurrency => 1")
    queue.add(jobs, key="'blocked'::text")
    queue.db.execute("SELECT capstan.queue_claim('q', 'stuck', lease_duration => '1 day')")
    queue.partitions = 1000


def _elsewhere(queue: Capstan, jobs: int) -> None:
    queue.add(jobs, queue="other")


def _not_due(queue: Capstan, partitions: int) -> None:
    queue.add(partitions, options="delay => '1 day'", key="'later-' || n")


def _behind_snapshot(bench: Bench, queue: Capstan) -> None:
    """Holds a snapshot, then leaves behind it the remains of many finished jobs."""
    queue.db.hold_snapshot()
    jobs = bench.size(50_000, 200)
    queue.fill(jobs)
    finish = """SELECT capstan.queue_ack_batch(array_agg(lease))
                FROM capstan.queue_claim('q', 'worker', 100)"""
    for _ in range(jobs // 100):
        queue.expected -= queue.db.value(finish)


def _beside(bench: Bench, build: Callable[[Capstan, int], None], jobs: int) -> Capstan:
    bench.progress(f"adding {jobs:,} jobs")
    queue = Capstan(bench.database())
    build(queue, jobs)
    queue.fill(SPARE_JOBS)
    return queue


def _against_few(bench: Bench, what: str, few: Capstan, many: Capstan) -> Result:
    reference = "own rate beside 10,000"
    samples = bench.race({SUBJECT: many.drain, reference: few.drain})
    jobs = bench.options.backlog
    aim: list[Target] = [at_least(0.9, reference)] if jobs >= 10_000_000 else []
    title = f"Claim 1, ack 1 beside {jobs:,} {what}"
    return Result(title, "jobs/s", samples, [at_least(0.7, reference)], aim)


def _pair(bench: Bench, build: Callable[[Capstan, int], None]) -> tuple[Capstan, Capstan]:
    few = _beside(bench, build, bench.size(10_000, 100))
    return few, _beside(bench, build, bench.options.backlog)


def ready(bench: Bench) -> Iterator[Result]:
    """claims beside a large ready backlog"""
    yield _against_few(bench, "ready jobs", *_pair(bench, _ready))


def delayed(bench: Bench) -> Iterator[Result]:
    """claims beside many delayed jobs of a higher priority"""
    yield _against_few(bench, "delayed jobs of a higher priority", *_pair(bench, _delayed))


def dead(bench: Bench) -> Iterator[Result]:
    """claims beside many dead jobs"""
    yield _against_few(bench, "dead jobs", *_pair(bench, _dead))


def elsewhere(bench: Bench) -> Iterator[Result]:
    """claims beside another queue's backlog"""
    yield _against_few(bench, "jobs in another queue", *_pair(bench, _elsewhere))


def blocked(bench: Bench) -> Iterator[Result]:
    """claims beside one blocked partition's backlog"""
    few, many = _pair(bench, _blocked)
    yield _against_few(bench, "jobs in a blocked partition", few, many)
    _not_due(many, bench.size(100_000, 100))
    yield _against_few(bench, "blocked jobs and 100,000 partitions not yet due", few, many)
    _behind_snapshot(bench, many)
    yield _against_few(bench, "blocked jobs, those partitions and a held snapshot", few, many)


def partitions(bench: Bench) -> Iterator[Result]:
    """claims over 10,000 partitions under limits that do not bind"""

    def spread(settings: str) -> Capstan:
        queue = Capstan(bench.database())
        queue.partitions = bench.size(10_000, 100)
        if settings:
            queue.configure(settings)
        queue.fill(queue.partitions)
        return queue

    reference = "own unlimited rate"
    queues = {
        reference: spread(""),
        "concurrency limits": spread(LOOSE_CONCURRENCY),
        "concurrency and rate limits": spread(f"{LOOSE_CONCURRENCY}, {LOOSE_RATES}"),
        "concurrency limits, fair": spread(f"{LOOSE_CONCURRENCY}, fair => true"),
        "concurrency limits, held snapshot": (held := spread(LOOSE_CONCURRENCY)),
        "concurrency limits, 100,000 more not yet due": (waiting := spread(LOOSE_CONCURRENCY)),
    }
    _behind_snapshot(bench, held)
    _not_due(waiting, bench.size(100_000, 100))
    samples = bench.race({name: queue.drain for name, queue in queues.items()})
    unlimited = samples.pop(reference)
    for name, rates in samples.items():
        yield Result(
            f"Claim 1, ack 1 over 10,000 partitions: {name}",
            "jobs/s",
            {SUBJECT: rates, reference: unlimited},
            [at_least(0.65, reference)],
            [at_least(0.9, reference)],
        )

"""Buffers for a claim and its ack in queues of awkward shapes, with default settings."""

import statistics
from collections.abc import Callable, Iterator

from ..database import Database, expect
from ..harness import Bench
from ..queues import Capstan
from ..results import SUBJECT, Result, at_most

CYCLE = "SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('{queue}', 'worker')"

# Fills a database to a multiple of the backlog, and returns the queues to claim from in turn.
Shape = Callable[[Database, int], list[str]]


def _fill(queue: str, jobs: int, partition: str, options: str = "") -> str:
    return f"""SELECT count(*) FROM (
                   SELECT capstan.queue_enqueue_batch('{queue}', array_agg('1'::jsonb),
                                                      partition_keys => array_agg(({partition})::text) {options})
                   FROM generate_series(0, {jobs} - 1) AS n GROUP BY n / 50000) AS batches"""


def _configure(db: Database, queue: str, settings: str) -> None:
    db.execute(f"SELECT capstan.queue_configure('{queue}', {settings})")


def _small_partitions(db: Database, partitions: int) -> list[str]:
    for queue in "ab":
        _configure(db, queue, "fair => true")
        db.execute(_fill(queue, partitions // 100, "'large'"))
        db.execute(_fill(queue, partitions, "n"))
    return ["a", "b"]


def _delayed_partitions(db: Database, partitions: int) -> list[str]:
    _configure(db, "q", "fair => true")
    db.execute(_fill("q", partitions, "n", ", delay => '1 day'"))
    db.execute(_fill("q", 5000, "'small'"))
    return ["q"]


def _scores(db: Database, priorities: int) -> list[str]:
    db.execute(
        f"""SELECT count(capstan.queue_enqueue('q', '1', priority => mod(n::bigint * 7919, 1000000007)::integer))
            FROM generate_series(1, {priorities}) AS n"""
    )
    return ["q"]


def _open_transaction(db: Database, partitions: int) -> list[str]:
    _configure(db, "q", "fair => true")
    db.execute(_fill("q", 5000, "'committed'"))
    producer = db.connect()
    producer.execute("BEGIN")
    producer.execute(_fill("q", partitions, "n"))
    return ["q"]


def _held_partitions(db: Database, partitions: int) -> list[str]:
    _configure(db, "q", "partition_worker_concurrency => 1")
    db.execute(_fill("q", 2 * partitions, f"mod(n, {partitions})"))
    claim = f"SELECT count(*) FROM capstan.queue_claim('q', 'worker', {partitions // 10}, lease_duration => '1 day')"
    expect("held partitions", sum(db.value(claim) for _ in range(10)), partitions)
    db.execute(_fill("q", 5000, "'free'"))
    return ["q"]


# With the size, in tenths of the backlog.
SHAPES: dict[str, tuple[Shape, int]] = {
    "two `fair` queues, each with {:,} partitions of one job": (_small_partitions, 10),
    "`fair` beside {:,} delayed partitions": (_delayed_partitions, 30),
    "{:,} distinct priorities": (_scores, 25),
    "`fair` beside an open transaction's {:,} partitions": (_open_transaction, 10),
    "`partition_worker_concurrency`, the worker holding {:,} partitions": (_held_partitions, 1),
}


def _mean_buffers(db: Database, queues: list[str], cycles: int) -> float:
    def buffers(queue: str) -> int:
        plan = db.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {CYCLE.format(queue=queue)}")[0]["Plan"]
        expect("claimed jobs", plan["Actual Rows"], 1)
        return int(plan["Shared Hit Blocks"] + plan["Shared Read Blocks"])

    return round(statistics.mean(buffers(queue) for _ in range(cycles) for queue in queues), 1)


def shapes(bench: Bench) -> Iterator[Result]:
    """buffers for a claim and its ack beside very many partitions or priorities"""
    for title, (shape, tenths) in SHAPES.items():
        size = bench.options.backlog * tenths // 10
        with bench.scope():
            db = Capstan(bench.database()).db
            queues = shape(db, size)
            _mean_buffers(db, queues, 5)
            samples = [_mean_buffers(db, queues, bench.size(500, 5)) for _ in range(min(bench.options.rounds, 9))]
        yield Result(
            f"Claim 1, ack 1: {title.format(size)}", "buffers", {SUBJECT: samples}, [at_most(200)], [at_most(40)]
        )

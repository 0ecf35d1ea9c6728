"""The TypeScript package beside the libraries that a Node application would otherwise use."""

from collections.abc import Iterator

from ..database import Load
from ..harness import Bench
from ..node import NodePeer
from ..redis import start_redis
from ..results import SUBJECT, Result, Samples, at_least, at_most

ON_REDIS = "BullMQ on Redis"


def _race(bench: Bench, others: tuple[str, ...], concurrency: int, batch: int, **options: object) -> Samples:
    with bench.scope():
        trials = {
            system: NodePeer(bench, "jobs", system, concurrency=concurrency, batch=batch, **options).trial
            for system in (SUBJECT, *others)
        }
        return bench.race(trials, Load(clients=1, batch=max(batch, concurrency)))


def bullmq(bench: Bench) -> Iterator[Result]:
    """jobs through the TypeScript package, beside BullMQ on Redis"""
    redis = start_redis(bench)
    for concurrency, batch, must, aim in ((1, 1, 1.2, 2), (10, 1, 2, 4), (100, 1000, 4, 10)):
        samples = _race(bench, (ON_REDIS,), concurrency, batch, redis=redis)
        title = f"Concurrency {concurrency}, enqueued {'singly' if batch == 1 else f'{batch:,} at a time'}"
        yield Result(title, "jobs/s", samples, [at_least(must, ON_REDIS)], [at_least(aim, ON_REDIS)])


def drain(bench: Bench) -> Iterator[Result]:
    """a backlog through the TypeScript package, beside BullMQ on a Redis that flushes once a second"""
    samples = _race(bench, (ON_REDIS,), 10, 1000, redis=start_redis(bench, "off"), drainOnly=True)
    yield Result("Draining at concurrency 10, beside `everysec`", "jobs/s", samples, aim=[at_least(1.5, ON_REDIS)])


def worker(bench: Bench) -> Iterator[Result]:
    """jobs through the TypeScript package, beside BullMQ on PostgreSQL, graphile-worker and pg-boss"""
    # Each race has one number of jobs for all, so a far slower peer would make the others' trials too short.
    for title, others in (
        ("1,000 jobs in hand, enqueued 1,000 at a time", ("graphile-worker", "pg-boss")),
        ("The same, beside BullMQ's other backend", ("BullMQ on PostgreSQL",)),
    ):
        must, aim = ([at_least(bound, other) for other in others] for bound in (2.5, 5))
        yield Result(title, "jobs/s", _race(bench, others, 1000, 1000), must, aim)


def worker_memory(bench: Bench) -> Iterator[Result]:
    """the heap of one TypeScript worker as it runs a million jobs"""
    peer, tenth = NodePeer(bench, "memory", SUBJECT), bench.size(100_000, 1000)
    early = peer.trial(tenth)
    samples = {SUBJECT: [peer.trial(9 * tenth)], "after the first tenth": [early]}
    yield Result("A worker's heap after a million jobs", "MB", samples, [at_most(1.1, "after the first tenth")])


def runner(bench: Bench) -> Iterator[Result]:
    """five-step workflows through the TypeScript package, beside the DBOS SDK"""
    trials = {system: NodePeer(bench, "workflows", system).trial for system in (SUBJECT, "DBOS")}
    samples = bench.race(trials)
    must, aim = at_least(15, "DBOS"), at_least(30, "DBOS")
    yield Result("Node: five-step workflows", "workflows/s", samples, [must], [aim])

"""Jobs a second through pgbench, beside the baseline, the floor and PgQ."""

from collections.abc import Iterator

from ..database import Load
from ..harness import Bench, Trial
from ..queues import Baseline, Capstan, Floor, PgQ, Queue, Sink
from ..queues.capstan import CapstanInBatch
from ..results import Result, Samples, at_least

RATE = "jobs/s"


def _enqueues(bench: Bench, load: Load, *systems: type[Sink]) -> Samples:
    with bench.scope():
        return bench.race({s.name: s(bench.database(), load).enqueue for s in systems}, load)


def _claims(bench: Bench, load: Load, *systems: type[Queue]) -> Samples:
    with bench.scope():
        return bench.race({s.name: s(bench.database(), load).drain for s in systems}, load)


def _cycles(bench: Bench, load: Load) -> Samples:
    with bench.scope():
        queues = [Capstan(bench.database(), load), Baseline(bench.database(), load)]
        return bench.race({queue.name: queue.cycle for queue in queues}, load)


def enqueue(bench: Bench) -> Iterator[Result]:
    """enqueue 1, beside the baseline and the floor"""
    samples = _enqueues(bench, Load(), Capstan, Baseline, Floor)
    yield Result("Enqueue 1", RATE, samples, [at_least(1, "baseline")], [at_least(0.9, "floor")])


def enqueue_batch(bench: Bench) -> Iterator[Result]:
    """enqueue 100, beside the baseline and the floor"""
    samples = _enqueues(bench, Load(batch=100), Capstan, Baseline, Floor)
    must, aim = at_least(1.1, "baseline"), at_least(1.5, "baseline")
    yield Result("Enqueue 100", RATE, samples, [must], [aim])


def claim(bench: Bench) -> Iterator[Result]:
    """claim 1 and ack 1, beside the baseline and the floor's INSERT done twice"""
    trials: dict[str, Trial] = {system.name: system(bench.database()).drain for system in (Capstan, Baseline)}
    samples = bench.race(trials | {"floor, twice": Floor(bench.database()).insert_twice})
    # With commit on, every system waits for the same two flushes.
    must = [at_least(1.1, "baseline")] if bench.commit == "off" else []
    yield Result("Claim 1, ack 1", RATE, samples, must, [at_least(1.6, "baseline")])


def claim_batch(bench: Bench) -> Iterator[Result]:
    """claim 100 and ack 100, beside the baseline"""
    samples = _claims(bench, Load(batch=100), Capstan, Baseline)
    must, aim = at_least(1.3, "baseline"), at_least(2.5, "baseline")
    yield Result("Claim 100, ack 100", RATE, samples, [must], [aim])


def in_batch(bench: Bench) -> Iterator[Result]:
    """claim 100 and ack 100 of one batch's jobs, beside jobs that are in none"""
    load, outside = Load(batch=100, clients=4), "outside a batch"
    with bench.scope():
        members, others = CapstanInBatch(bench.database(), load), Capstan(bench.database(), load)
        samples = bench.race({members.name: members.drain, outside: others.drain}, load)
    must, aim = at_least(0.7, outside), at_least(0.9, outside)
    yield Result("Claim 100, ack 100, all in one batch, 4 clients", RATE, samples, [must], [aim])


def pgq(bench: Bench) -> Iterator[Result]:
    """enqueues and batch claims, beside PgQ"""
    for batch in (1, 100):
        samples = _enqueues(bench, Load(batch=batch), Capstan, PgQ)
        yield Result(f"Enqueue {batch}, beside PgQ", RATE, samples)
    samples = _claims(bench, Load(batch=100), Capstan, PgQ)
    yield Result("Claim 100, ack 100, beside PgQ", RATE, samples)


def clients(bench: Bench) -> Iterator[Result]:
    """enqueue, claim and ack with 1, 4, 16 and 64 clients"""
    for count in (1, 4, 16, 64):
        title = f"Enqueue, claim, ack: {count} client{'s' if count > 1 else ''}"
        yield Result(title, RATE, _cycles(bench, Load(clients=count)))


def payloads(bench: Bench) -> Iterator[Result]:
    """enqueue, claim and ack with payloads of 2 kB and 100 kB"""
    for kilobytes in (2, 100):
        samples = _cycles(bench, Load(payload_size=kilobytes * 1000))
        yield Result(f"Enqueue, claim, ack: {kilobytes} kB payload", RATE, samples)


def unprepared(bench: Bench) -> Iterator[Result]:
    """enqueue, claim and ack without prepared statements"""
    samples = _cycles(bench, Load(protocol="extended"))
    yield Result("Enqueue, claim, ack: unprepared", RATE, samples)

"""Steady churn, with and without a snapshot that keeps vacuum from working."""

from collections.abc import Iterator
from functools import partial

from ..database import Load
from ..harness import Bench
from ..queues import Baseline, Capstan, LeasingQueue
from ..queues.interface import SPARE_JOBS
from ..results import SUBJECT, Result, at_least

FREE = "own rate with no snapshot"

Curves = dict[str, list[list[float]]]


def _queue(bench: Bench, name: str) -> LeasingQueue:
    queue = Baseline(bench.database()) if name == Baseline.name else Capstan(bench.database())
    if isinstance(queue, Capstan):
        queue.configure("lease_duration => '5 s', max_attempts => 100")
    queue.fill(SPARE_JOBS)
    if name != FREE:
        queue.db.hold_snapshot()
    return queue


def _whole_rounds(jobs: float) -> int:
    clients = Load().clients
    return clients * max(1, round(jobs / clients))


def _curves(bench: Bench, names: list[str], seconds: int, step: int) -> Curves:
    """The named queues take turns, each in its own database, until each has run for `seconds`."""
    curves: Curves = {name: [] for name in names}
    with bench.scope():
        queues = {name: _queue(bench, name) for name in names}
        rates = {name: queue.churn(bench.size(2000, 20)) for name, queue in queues.items()}
        ran = dict.fromkeys(names, 0.0)
        for elapsed in range(step, seconds + 1, step):
            # pgbench can be stopped and continued only if it counts jobs, not time.
            jobs = {name: _whole_rounds(rates[name] * max(elapsed - ran[name], step / 2)) for name in names}
            trials = {name: partial(queues[name].churn, jobs[name]) for name in names}
            # The baseline's claims grow so slow that those in flight would run on through much of the next turn.
            alone = {Baseline.name: trials.pop(Baseline.name)()} if Baseline.name in trials else {}
            rates = bench.turns.share(trials) | alone
            for name, rate in rates.items():
                ran[name] += jobs[name] / rate
                curves[name].append([elapsed, round(rate), round(queues[name].megabytes(), 1)])
                bench.progress(f"{elapsed} of {seconds} s, {name}: {rate:,.0f} jobs/s")
        for queue in queues.values():
            queue.check()
    return curves


def _result(curves: Curves, last: int) -> Result:
    seconds = curves[SUBJECT][-1][0]
    samples = {name: [rate for elapsed, rate, _ in curve if elapsed > seconds - last] for name, curve in curves.items()}
    title = f"Churn for {seconds} s behind a held snapshot, last {min(last, seconds)} s"
    must = [at_least(0.8, FREE)] + [at_least(10, Baseline.name)] * (Baseline.name in curves)
    return Result(title, "jobs/s", samples, must, [at_least(0.95, FREE)], curves)


def churn(bench: Bench) -> Iterator[Result]:
    """a minute of churn behind a held snapshot, and with none"""
    names = [SUBJECT, FREE, Baseline.name]
    yield _result(_curves(bench, names, bench.size(60, 1), bench.size(2, 1)), last=10)


def churn_long(bench: Bench) -> Iterator[Result]:
    """ten minutes of churn behind a held snapshot, and ten with none"""
    # No turns here: a pause would give autovacuum time that a real load does not.
    curves: Curves = {}
    for name in (SUBJECT, FREE):
        curves |= _curves(bench, [name], bench.size(600, 2), bench.size(10, 1))
    yield _result(curves, last=60)

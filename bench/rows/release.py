"""This build beside the last release, which is built from the history and runs on a server of its own."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from capstan_dev.releases import LAST_RELEASE, install_current

from ..database import Database, Load, expect
from ..harness import Bench, Trial
from ..queues import Capstan
from ..queues.capstan import with_extension
from ..results import SUBJECT, Result, at_least, at_most
from .monitoring import milliseconds, monitor_of
from .workflows import SHAPES, record_steps, run_workflows, shape_timer

RELEASE = f"release {LAST_RELEASE}"


def last_release(bench: Bench) -> Iterator[Result]:
    """enqueues, and claims with their acks, as a role with a grant for its queue, beside the last release"""
    server = bench.release_server()
    bench.warm_up_server(server)
    for batch in (1, 100):
        load = Load(batch=batch)
        for title, trial in ((f"Enqueue {batch}", "enqueue"), (f"Claim {batch}, ack {batch}", "drain")):
            with bench.scope():
                queues = {SUBJECT: Capstan(bench.database(), load), RELEASE: Capstan(bench.database(server), load)}
                queues[SUBJECT].confine_role()
                samples = bench.race({name: getattr(queue, trial) for name, queue in queues.items()}, load)
            must, aim = at_least(0.95, RELEASE), at_least(1.25, RELEASE)
            yield Result(f"{title}, beside {RELEASE}", "jobs/s", samples, [must], [aim])


def release_variations(bench: Bench) -> Iterator[Result]:
    """many clients, large payloads, unprepared calls and workflows, beside the last release"""
    server = bench.release_server()
    bench.warm_up_server(server)

    def cycle(db: Database, load: Load) -> Trial:
        return Capstan(db, load).cycle

    def workflows(trial: Callable[[Database, int], float]) -> Callable[[Database, Load], Trial]:
        return lambda db, _load: partial(trial, with_extension(db))

    for title, unit, prepare, load in (
        ("Enqueue, claim, ack: 16 clients", "jobs/s", cycle, Load(clients=16)),
        ("Enqueue, claim, ack: 64 clients", "jobs/s", cycle, Load(clients=64)),
        ("Enqueue, claim, ack: 100 kB payload", "jobs/s", cycle, Load(payload_size=100_000)),
        ("Enqueue, claim, ack: unprepared", "jobs/s", cycle, Load(protocol="extended")),
        ("Recording a step", "steps/s", workflows(record_steps), Load()),
        ("Five-step workflows, 20 to a statement", "workflows/s", workflows(run_workflows), Load(batch=20)),
    ):
        with bench.scope():
            trials = {SUBJECT: prepare(bench.database(), load), RELEASE: prepare(bench.database(server), load)}
            samples = bench.race(trials, load)
        yield Result(f"{title}, beside {RELEASE}", unit, samples, [at_least(0.9, RELEASE)])


def release_times(bench: Bench) -> Iterator[Result]:
    """large workflows and metrics(), beside the last release"""
    servers = {SUBJECT: None, RELEASE: bench.release_server()}
    must = [at_most(1.1, RELEASE)]
    timers = {name: shape_timer(bench.database(server)) for name, server in servers.items()}
    for title, shape, full_size in SHAPES:
        size = bench.size(full_size, 20)
        samples = bench.alternate({name: partial(timer, shape, size) for name, timer in timers.items()})
        yield Result(f"{title.format(size)}, beside {RELEASE}", "ms", samples, must)

    jobs, query = bench.size(10_000, 100), "SELECT * FROM capstan.metrics()"
    monitors = {name: monitor_of(bench, bench.database(server), jobs) for name, server in servers.items()}
    trials = {name: partial(milliseconds, monitor, query, bench.size(200, 5)) for name, monitor in monitors.items()}
    yield Result(f"`metrics()`, beside {RELEASE}", "ms", bench.alternate(trials), must)


def upgrade(bench: Bench) -> Iterator[Result]:
    """ALTER EXTENSION UPDATE from the last release, beside a REINDEX of the same jobs"""
    jobs = bench.options.backlog

    def seconds_of_update_and_reindex() -> tuple[float, float]:
        with bench.scope():
            server = bench.release_server()
            db = bench.database(server)
            Capstan(db).add(jobs)
            db.close()
            install_current(server.installation)
            server.restart()
            with server.connect(db.name) as connection:
                moments = [time.perf_counter()]
                for statement in ("ALTER EXTENSION pg_capstan UPDATE", "REINDEX TABLE capstan.entry"):
                    connection.execute(statement)
                    moments.append(time.perf_counter())
                expect("jobs", connection.execute("SELECT count(*) FROM capstan.jobs").fetchall(), [(jobs,)])
        return round(moments[1] - moments[0], 3), round(moments[2] - moments[1], 3)

    updates, reindexes = zip(*(seconds_of_update_and_reindex() for _ in range(bench.options.rounds)))
    samples = {SUBJECT: list(updates), "REINDEX of its table": list(reindexes)}
    yield Result(f"Upgrade from {LAST_RELEASE} with {jobs:,} jobs", "s", samples)

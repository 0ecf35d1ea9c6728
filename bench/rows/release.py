"""This build beside the last release, which is built from the history and runs on a server of its own."""

import time
from collections.abc import Iterator

from capstan_dev.releases import LAST_RELEASE, install_current

from ..database import Load, expect
from ..harness import Bench
from ..queues import Capstan
from ..results import SUBJECT, Result, at_least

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

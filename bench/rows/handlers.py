"""SQL that the server runs itself: handlers beside outside workers, and schedules beside pg_cron."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from capstan_dev import Server
from capstan_dev.processes import DevError

from ..database import ROLE, Database, Load, expect
from ..harness import Bench
from ..queues import Capstan
from ..queues.capstan import with_extension
from ..results import SUBJECT, Result, Samples, at_least, at_most

EFFECT = f"""CREATE TABLE effect (payload jsonb, at timestamptz DEFAULT clock_timestamp());
             GRANT ALL ON effect TO {ROLE}"""
OUTSIDE = "an outside worker"
SCRIPTS = {
    # Like a handler, it commits its claim first, so that a job which kills it has spent an attempt.
    OUTSIDE: """SELECT lease, payload FROM capstan.queue_claim('q', 'worker') \\gset
                WITH done AS (INSERT INTO effect VALUES (:payload)) SELECT capstan.queue_ack(:lease, NULL, true);""",
    "one that never commits a claim": """
        WITH job AS (SELECT * FROM capstan.queue_claim('q', 'worker')),
             done AS (INSERT INTO effect SELECT payload FROM job)
        SELECT capstan.queue_ack(lease, NULL, true) FROM job;""",
}

PG_CRON = "pg_cron"
# The second of each minute at which a system ticks. Debian's pg_cron has no other.
TICK_SECOND = {PG_CRON: 0, SUBJECT: 8}
# These take in a worker's start before a tick, and its exit afterwards.
SECONDS_BEFORE, SECONDS_AFTER = 2.5, 5.0


def _fill(queue: Capstan, jobs: int) -> None:
    queue.db.execute("TRUNCATE effect")
    queue.insert(jobs)


def _check(queue: Capstan, jobs: int) -> None:
    expect("rows inserted", queue.db.value("SELECT count(*) FROM effect"), jobs)
    expect("jobs left", queue.count(), 0)


def _outside(queue: Capstan, script: str, jobs: int) -> float:
    _fill(queue, jobs)
    rate = queue.db.run(script, queue.load, jobs)
    _check(queue, jobs)
    return rate


def _inside(queue: Capstan, jobs: int) -> float:
    queue.db.execute("SELECT capstan.queue_pause('q')")
    _fill(queue, jobs)
    start = queue.db.value("SELECT clock_timestamp() FROM capstan.queue_resume('q')")
    deadline = time.monotonic() + 120
    # The peek is cheap, but misses a job whose claim has yet to commit.
    while queue.db.value("SELECT EXISTS (SELECT FROM capstan.queue_peek('q')) OR EXISTS (SELECT FROM capstan.jobs)"):
        if time.monotonic() > deadline:
            raise DevError("the handler did not drain its queue")
        time.sleep(0.05)
    _check(queue, jobs)
    return jobs / float(queue.db.value("SELECT extract(epoch FROM max(at) - %s) FROM effect", start))


def handler(bench: Bench) -> Iterator[Result]:
    """jobs that each insert a row, through a handler and through outside workers"""
    for workers in (1, 4):
        load = Load(clients=workers)
        with bench.scope():
            queues = {name: Capstan(bench.database(), load) for name in (SUBJECT, *SCRIPTS)}
            for queue in queues.values():
                queue.db.execute(EFFECT)
            queues[SUBJECT].db.execute(
                f"""CREATE FUNCTION note(payload jsonb) RETURNS void LANGUAGE plpgsql
                    AS 'BEGIN INSERT INTO effect VALUES (payload); END';
                    SELECT capstan.handler_create('q', 'note', concurrency => {workers}, run_as => '{ROLE}')"""
            )
            trials = {name: partial(_outside, queues[name], script) for name, script in SCRIPTS.items()}
            samples = bench.race({SUBJECT: partial(_inside, queues[SUBJECT]), **trials}, load)
        must, aim = ([at_least(2, OUTSIDE)], [at_least(10, OUTSIDE)]) if bench.commit == "on" else ([], [])
        yield Result(f"A handler that inserts a row, {workers} at a time", "jobs/s", samples, must, aim)


def _processor_seconds(server: Server) -> float:
    """Of the postmaster and all its children, living or not."""
    process = Path(f"/proc/{server.pid}")
    ended = sum(map(int, (process / "stat").read_text().split()[15:17])) / os.sysconf("SC_CLK_TCK")
    nanoseconds = 0
    for pid in [server.pid, *(process / f"task/{server.pid}/children").read_text().split()]:
        with suppress(OSError):
            nanoseconds += int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
    return ended + nanoseconds / 1e9


def _scheduled(bench: Bench, schedules: int) -> dict[str, tuple[Server, Database]]:
    """A server for each system, on which that many schedules insert a row once a minute."""
    own_server, peer_server = bench.other_server({}), bench.other_server({})
    own, name = with_extension(bench.database(own_server)), "cron_peer"
    peer_server.create_database(name, extension=False)
    peer_server.configure(
        {"shared_preload_libraries": PG_CRON, "cron.database_name": name, "cron.use_background_workers": True},
        cron__log_statement=False,
    )
    peer_server.restart()
    peer = Database(peer_server, name, bench.turns)
    bench.cleanup.callback(peer.close)
    peer.execute(f"CREATE EXTENSION pg_cron; GRANT USAGE ON SCHEMA cron TO {ROLE}")
    each, sql = f"FROM generate_series(1, {schedules}) n", "'INSERT INTO effect DEFAULT VALUES'"
    for db in (own, peer):
        db.execute(EFFECT)
    peer.connect().execute(f"SELECT cron.schedule(n::text, '* * * * *', {sql}) {each}")
    cron = f"'{TICK_SECOND[SUBJECT]} * * * * *'"
    own.execute(f"SELECT capstan.schedule_create(n::text, {cron}, sql => {sql}, run_as => '{ROLE}') {each}")
    return {PG_CRON: (peer_server, peer), SUBJECT: (own_server, own)}


def _ticks(bench: Bench, schedules: int) -> tuple[Samples, Samples]:
    """The runs' mean lateness and processor time, in milliseconds. A round takes a minute."""
    systems = _scheduled(bench, schedules)
    lateness: Samples = {name: [] for name in systems}
    cost: Samples = {name: [] for name in systems}
    first_minute = (time.time() + SECONDS_BEFORE) // 60 + 1
    for number in range(bench.options.rounds):
        bench.progress(f"minute {number + 1} of {bench.options.rounds}")
        for name, (server, db) in systems.items():
            tick = (first_minute + number) * 60 + TICK_SECOND[name]
            time.sleep(max(0.0, tick - SECONDS_BEFORE - time.time()))
            before = _processor_seconds(server)
            time.sleep(max(0.0, tick + SECONDS_AFTER - time.time()))
            cost[name].append(round((_processor_seconds(server) - before) * 1000 / schedules, 4))
            runs = f"FROM effect WHERE at >= to_timestamp({tick})"
            expect(f"runs of {name}", db.value(f"SELECT count(*) {runs}"), schedules)
            lateness[name].append(
                round(float(db.value(f"SELECT avg(extract(epoch FROM at) - {tick:.0f}) {runs}")) * 1000, 3)
            )
    return lateness, cost


def cron_lateness(bench: Bench) -> Iterator[Result]:
    """from a tick to its SQL's row, beside pg_cron (a minute a round)"""
    yield Result("Lateness of a SQL schedule", "ms", _ticks(bench, 1)[0], [at_most(1, PG_CRON)])


def cron_cost(bench: Bench) -> Iterator[Result]:
    """processor time for each run of 100 SQL schedules, beside pg_cron (a minute a round)"""
    yield Result("Processor time for each of 100 SQL runs", "ms", _ticks(bench, 100)[1], [at_most(1, PG_CRON)])

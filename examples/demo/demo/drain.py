"""Fills a queue and watches worker processes drain it."""

import multiprocessing
import signal
import sys
import time
from multiprocessing.process import BaseProcess

from .report import Connection, Progress, count_jobs, summarise
from .worker import QUEUE, work


def fill(conn: Connection, jobs: int) -> None:
    conn.execute("SELECT capstan.queue_drop(%s)", [QUEUE])
    conn.execute(
        """SELECT capstan.queue_configure(%s, lease_duration => '2 s', max_attempts => 4,
                                          backoff_base => '100 ms', done_retention => '1 hour')""",
        [QUEUE],
    )
    started = time.monotonic()
    conn.execute(
        """SELECT FROM (
             SELECT array_agg(jsonb_build_object('n', n, 'fault', CASE
                      WHEN n = %(jobs)s / 10 THEN 'poison' WHEN n = %(jobs)s / 3 THEN 'fatal'
                      WHEN mod(n, 100) = 0 THEN 'flaky' END)) AS payloads
             FROM generate_series(1, %(jobs)s::integer) n GROUP BY n / 10000 ORDER BY n / 10000
           ) batches, capstan.queue_enqueue_batch(%(queue)s, payloads)""",
        {"jobs": jobs, "queue": QUEUE},
    )
    print(f"Enqueued {jobs:,} jobs in {time.monotonic() - started:.1f} s.")
    print("One in a hundred fails once, one always fails, and one gets its worker killed.", flush=True)


def watch(conn: Connection, jobs: int, workers: list[BaseProcess]) -> None:
    progress = Progress(jobs)
    alive = list(workers)
    while True:
        for worker in [worker for worker in alive if not worker.is_alive()]:
            if worker.exitcode != -signal.SIGKILL or len(alive) == 1:
                sys.exit(f"{worker.name} failed")
            alive.remove(worker)
            ((held,),) = conn.execute("SELECT count(*) FROM capstan.queue_leases(%s, %s)", [QUEUE, worker.name])
            progress.say(f"{worker.name} was killed by SIGKILL, holding {held} jobs. Their leases lapse within 2 s.")
        counts = count_jobs(conn)
        progress.show(counts)
        if counts.waiting + counts.running == 0:
            return
        time.sleep(0.2)


def drain(conn: Connection, jobs: int, worker_count: int) -> bool:
    """Returns whether every job ended as it should."""
    fill(conn, jobs)
    processes = multiprocessing.get_context("spawn")  # A forked child would share the parent's connection.
    stop = processes.Event()
    names = [f"worker-{n}" for n in range(1, worker_count + 1)]
    workers: list[BaseProcess] = [
        processes.Process(target=work, args=(name, stop), name=name, daemon=True) for name in names
    ]
    print(f"Starting {worker_count} worker processes.", flush=True)
    for worker in workers:
        worker.start()
    watch(conn, jobs, workers)
    stop.set()
    for worker in workers:
        worker.join()
    return summarise(conn, jobs)

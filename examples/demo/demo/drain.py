"""Fills a queue and watches worker processes drain it."""

import multiprocessing
import signal
import sys
import time
from multiprocessing.process import BaseProcess

from .report import Connection, Progress, count_jobs, summarise
from .worker import QUEUE, app, handle, work

CHUNK = 10_000


def fill(jobs: int) -> None:
    app.call("queue_drop", queue=QUEUE)
    app.apply()
    started = time.monotonic()
    faults = dict.fromkeys(range(100, jobs + 1, 100), "flaky") | {jobs // 10: "poison", jobs // 3: "fatal"}
    for first in range(1, jobs + 1, CHUNK):
        handle.enqueue_many({"fault": faults.get(n)} for n in range(first, min(first + CHUNK, jobs + 1)))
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
            ((held,),) = conn.execute(
                """SELECT count(*) FROM capstan.workers AS w, capstan.queue_leases(%s, w.worker)
                   WHERE w.metadata ->> 'pid' = %s""",
                [QUEUE, str(worker.pid)],
            )
            progress.say(f"{worker.name} was killed by SIGKILL, holding {held} jobs. Their leases lapse within 2 s.")
        counts = count_jobs(conn)
        progress.show(counts)
        if counts.waiting + counts.running == 0:
            return
        time.sleep(0.2)


def drain(conn: Connection, jobs: int, worker_count: int) -> bool:
    """Returns whether every job ended as it should."""
    fill(jobs)
    processes = multiprocessing.get_context("spawn")  # A forked child would share the parent's connection.
    names = [f"worker-{n}" for n in range(1, worker_count + 1)]
    workers: list[BaseProcess] = [processes.Process(target=work, name=name, daemon=True) for name in names]
    print(f"Starting {worker_count} worker processes.", flush=True)
    for worker in workers:
        worker.start()
    watch(conn, jobs, workers)
    for worker in workers:
        worker.terminate()
        worker.join()
    return summarise(conn, jobs)

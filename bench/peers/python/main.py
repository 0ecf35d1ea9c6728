"""One system's side of the Python workload: a producer, and a worker process that it starts.

Usage: main.py SYSTEM STYLE ADDRESS PAYLOAD. For each count on stdin it prints how many jobs a second were enqueued,
run and acked.
"""

import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

CONCURRENCY = 10
BULK = 1000

_handled = itertools.count(1)


def handle(total: int, body: Any) -> None:
    if next(_handled) == total:
        print(total, file=sys.__stdout__, flush=True)


async def handle_async(total: int, body: Any) -> None:
    handle(total, body)


@dataclass
class System:
    enqueue: Callable[[int, dict[str, Any]], object]
    unacked: Callable[[], int]
    work: Callable[[], object]


def capstan(style: str, url: str) -> System:
    from pg_capstan import Capstan

    app = Capstan(url)
    task = app.task(handle_async) if style == "async" else app.task(handle)

    def enqueue(count: int, arguments: dict[str, Any]) -> None:
        if style == "bulk":
            for first in range(0, count, BULK):
                task.enqueue_many([arguments] * min(BULK, count - first))
        else:
            for _ in range(count):
                task.enqueue(**arguments)

    worker = app.worker(concurrency=100 if style == "bulk" else CONCURRENCY)
    return System(enqueue, lambda: len(app.call("view jobs")), worker.run)


def celery(_style: str, port: str) -> System:
    """It has no bulk enqueue and no async tasks. Its solo pool is its fastest for a task that does nothing."""
    import redis
    from celery import Celery

    url = f"redis://:{os.environ['REDIS_PASSWORD']}@{os.environ['REDIS_HOST']}:{port}"
    app = Celery(broker=url)
    app.conf.update(task_acks_late=True, task_ignore_result=True, worker_prefetch_multiplier=0)
    task = app.task(handle, name="handle")
    store = redis.Redis.from_url(url)

    def enqueue(count: int, arguments: dict[str, Any]) -> None:
        with app.producer_or_acquire() as producer:
            for _ in range(count):
                task.apply_async(kwargs=arguments, producer=producer)

    options = ["--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=ERROR"]
    return System(
        enqueue,
        lambda: int(store.llen("celery") + store.hlen("unacked")),
        lambda: app.worker_main(["--quiet", "worker", *options]),
    )


def produce(system: System, body: Any) -> None:
    with subprocess.Popen([sys.executable, *sys.argv, "worker"], stdout=subprocess.PIPE, text=True) as worker:
        assert worker.stdout
        try:
            total = 0
            for count in map(int, sys.stdin):
                total += count
                began = time.perf_counter()
                system.enqueue(count, {"total": total, "body": body})
                if (handled := worker.stdout.readline().strip()) != str(total):
                    sys.exit(f"expected {total} jobs to be handled, not {handled!r}")
                rate = count / (time.perf_counter() - began)
                # Not timed, since an idle Celery worker sits on its last acks for up to a second.
                while system.unacked():
                    time.sleep(0.01)
                print(rate, flush=True)
        finally:
            worker.kill()


def main(name: str, style: str, address: str, payload: str, role: str = "producer") -> None:
    system = (capstan if name == "capstan" else celery)(style, address)
    if role == "worker":
        system.work()
    else:
        produce(system, json.loads(payload))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""A worker process. Each job's payload says how its handler misbehaves, if at all."""

import os
import signal
from multiprocessing.synchronize import Event

import psycopg

QUEUE = "demo"
BATCH = 100


def handle(fault: str | None, attempt: int) -> None:
    if fault == "poison":
        raise ValueError("this payload can never be handled")
    if fault == "flaky" and attempt == 1:
        raise TimeoutError("the remote service did not answer")
    if fault == "fatal" and attempt == 1:
        os.kill(os.getpid(), signal.SIGKILL)  # As the kernel would, were it out of memory.


def work(name: str, stop: Event) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the parent ends its workers.
    claim = "SELECT lease, payload ->> 'fault', attempt FROM capstan.queue_claim(%s, %s, %s, wait => '250 ms')"
    with psycopg.connect(autocommit=True) as conn:
        while not stop.is_set():
            finished = []
            for lease, fault, attempt in conn.execute(claim, [QUEUE, name, BATCH]).fetchall():
                try:
                    handle(fault, attempt)
                    finished.append(lease)
                except (ValueError, TimeoutError) as error:
                    conn.execute("SELECT capstan.queue_retry(%s, %s)", [lease, str(error)])
            conn.execute("SELECT capstan.queue_ack_batch(%s)", [finished])

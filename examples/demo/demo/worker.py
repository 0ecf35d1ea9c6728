"""A worker process. Each job's payload says how its handler misbehaves, if at all."""

import logging
import os
import signal

from pg_capstan import Capstan, current_job

QUEUE = "demo"

app = Capstan()
app.queue(QUEUE, lease_duration=2, max_attempts=4, backoff_base=0.1, done_retention=3600)


@app.task(queue=QUEUE)
async def handle(fault: str | None = None) -> None:
    attempt = current_job().attempt
    if fault == "poison":
        raise ValueError("this payload can never be handled")
    if fault == "flaky" and attempt == 1:
        raise TimeoutError("the remote service did not answer")
    if fault == "fatal" and attempt == 1:
        os.kill(os.getpid(), signal.SIGKILL)  # As the kernel would, were it out of memory.


def work() -> None:
    logging.disable()  # The report tells of the failures.
    app.worker(concurrency=100).run()

"""A backend's own memory over a million calls, and shared memory over many queues."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..database import expect, scalar
from ..harness import Bench
from ..payloads import payload
from ..queues import Capstan
from ..results import SUBJECT, Result, at_most

CALLS_PER_BLOCK = 500
BLOCK = f"""
    DO $$
    DECLARE held uuid;
    BEGIN
        FOR i IN 1..{CALLS_PER_BLOCK // 5} LOOP
            PERFORM capstan.queue_enqueue('q', '{payload(200)}');
            SELECT lease INTO STRICT held FROM capstan.queue_claim('q', 'worker');
            PERFORM capstan.queue_heartbeat(held);
            PERFORM capstan.queue_ack(held);
            BEGIN
                PERFORM capstan.queue_ack(held, raise_if_lost => true);
                RAISE 'a finished job was acked again';
            EXCEPTION WHEN SQLSTATE 'QC001' THEN NULL;
            END;
            COMMIT;
        END LOOP;
    END $$"""


def _private_kilobytes(pid: int) -> int:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def memory(bench: Bench) -> Iterator[Result]:
    """growth of a backend over a million calls, a fifth of which fail"""
    queue = Capstan(bench.database())
    connection = queue.db.connect()
    tenth = bench.size(100_000, CALLS_PER_BLOCK)
    sizes = []
    for part in range(10):
        bench.progress(f"{part * tenth:,} calls")
        for _ in range(tenth // CALLS_PER_BLOCK):
            connection.execute(BLOCK)
        sizes.append(_private_kilobytes(connection.info.backend_pid))
    queue.check()
    title = f"Growth of a backend from call {tenth:,} to call {10 * tenth:,}"
    # The allocator takes memory in steps; a leak of one byte a call would be several of them.
    yield Result(title, "kB", {SUBJECT: [sizes[-1] - sizes[0]]}, [at_most(256)])


def _shared_kilobytes(pid: int) -> int:
    mappings = re.findall(r"^(\w+)-(\w+) rw-s ", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    return sum(int(end, 16) - int(start, 16) for start, end in mappings) // 1024


def shared_memory(bench: Bench) -> Iterator[Result]:
    """growth of shared memory as ever more queues are used"""
    queue = Capstan(bench.database())
    connection = queue.db.connect()
    one_job_each = """
        SELECT count(*) FILTER (WHERE capstan.queue_ack(lease))
        FROM generate_series(%s::integer, %s) AS n, capstan.queue_enqueue('q' || n, '{}') AS job,
             capstan.queue_claim('q' || n, 'worker-' || job)"""
    step = bench.size(1000, 10)
    sizes = []
    for first in range(0, 50 * step, step):
        expect("acked jobs", scalar(connection, one_job_each, first + 1, first + step), step)
        sizes.append(_shared_kilobytes(connection.info.backend_pid))
    queue.check()
    title = f"Growth of shared memory from {step:,} queues to {50 * step:,}"
    yield Result(title, "kB", {SUBJECT: [sizes[-1] - sizes[0]]}, [at_most(0)])

"""Work on very many jobs at once, beside a tenth as many. A ratio of ten means that the time grows with the work."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from ..database import Database, Load, expect
from ..harness import Bench
from ..queues.capstan import Capstan, CapstanInBatch
from ..results import SUBJECT, Result, at_most

TENTH = "its tenth"


def _whole_batch(db: Database, jobs: int) -> float:
    queue = CapstanInBatch(db, Load())
    start = time.perf_counter()
    queue.insert(jobs)
    db.execute("SELECT capstan.batch_seal('all')")
    while db.value("SELECT capstan.queue_ack_batch(ARRAY(SELECT lease FROM capstan.queue_claim('q', 'w', 1000)))"):
        pass
    finishing_jobs = "capstan.queue_claim('finished', 'w', 2, wait => '1 min')"
    counts = db.value(f"SELECT array_agg(metadata -> 'batch' -> 'succeeded') FROM {finishing_jobs}") or []
    seconds = time.perf_counter() - start
    expect("finishing jobs", len(counts), 1)
    expect("succeeded jobs", counts[0], jobs)
    return seconds


def _in_steps(call: str, db: Database, jobs: int) -> float:
    Capstan(db, Load()).insert(jobs)
    affected, cursor = 0, None
    start = time.perf_counter()
    while True:
        ((count, cursor),) = db.admin.execute(f"SELECT affected, cursor FROM capstan.{call}", [cursor])
        affected += count
        if cursor is None:
            break
    seconds = time.perf_counter() - start
    expect("affected jobs", affected, jobs)
    return seconds


def bulk(bench: Bench) -> Iterator[Result]:
    """a batch from start to end, and changes to all that match, each against its tenth"""

    def seconds(work: Callable[[Database, int], float], jobs: int) -> float:
        with bench.scope():
            return work(bench.database(), jobs)

    jobs = bench.options.backlog
    for title, work in (
        ("A batch of {:,}, up to its finishing job", _whole_batch),
        ("Moving {:,} jobs in steps", partial(_in_steps, "queue_update_all('q', '{}', to_queue => 'r', after => %s)")),
        ("Purging {:,} jobs in steps", partial(_in_steps, "queue_purge_all('q', '{}', after => %s)")),
    ):
        samples = bench.alternate({SUBJECT: partial(seconds, work, jobs), TENTH: partial(seconds, work, jobs // 10)})
        yield Result(title.format(jobs), "s", samples, [at_most(13, TENTH)])

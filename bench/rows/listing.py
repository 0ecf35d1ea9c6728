"""A page of jobs or workflows, beside few and beside very many."""

from collections.abc import Iterator
from functools import partial

from capstan_dev.processes import DevError
from capstan_dev.server import Connection

from ..database import ROLE, Database
from ..harness import Bench
from ..queues import Capstan
from ..results import SUBJECT, Result, at_most
from .monitoring import milliseconds

BATCH = 10_000
PAGE = 50


def _reader_of(db: Database) -> Connection:
    db.execute("VACUUM ANALYZE")
    db.execute(f"SELECT capstan.grant_access('{ROLE}', 'admin')")
    return db.connect()


def _with_jobs(bench: Bench, jobs: int) -> Connection:
    bench.progress(f"adding {jobs:,} jobs")
    queue = Capstan(bench.database())
    queue.add(jobs)
    queue.db.execute(f"SELECT count(capstan.queue_fail(lease)) FROM capstan.queue_claim('q', 'w', {2 * PAGE})")
    return _reader_of(queue.db)


def _with_workflows(bench: Bench, workflows: int) -> Connection:
    """Half are cancelled and half enqueued. The oldest have a name of their own."""
    bench.progress(f"adding {workflows:,} workflows")
    db = Capstan(bench.database()).db
    for first in range(0, workflows, BATCH):
        started = f"""SELECT n, capstan.workflow_start(CASE WHEN n < {2 * PAGE} THEN 'rare' ELSE 'common' END) AS id
                      FROM generate_series({first}, {min(first + BATCH, workflows) - 1}) AS n"""
        halved = f"SELECT array_agg(id) FILTER (WHERE n % 2 = 0) FROM ({started}) AS started"
        db.execute(f"SELECT count(*) FROM capstan.workflow_cancel(({halved}))")
    return _reader_of(db)


def listing(bench: Bench) -> Iterator[Result]:
    """a page of 50 jobs or workflows beside 10,000 and beside a large backlog"""
    reference = "own time beside 10,000"
    sizes = {SUBJECT: bench.options.backlog, reference: bench.size(10_000, 200)}
    job_pages = {"pending jobs": "queue_jobs('q', 'pending')", "dead jobs": "queue_jobs('q', 'dead')"}
    workflow_pages = {
        "enqueued workflows": "workflow_list('enqueued')",
        "cancelled workflows": "workflow_list('cancelled')",
        "workflows by name": """workflow_list(filter => '{"name": "rare"}')""",
    }
    for fill, pages in ((_with_jobs, job_pages), (_with_workflows, workflow_pages)):
        with bench.scope():
            readers = {name: fill(bench, size) for name, size in sizes.items()}
            for title, call in pages.items():
                # Only ids are sent, or decoding the rows in Python would hide the server's time.
                query = f"SELECT {'id' if pages is job_pages else 'workflow_id'} FROM capstan.{call}"
                if any(len(reader.execute(query).fetchall()) != PAGE for reader in readers.values()):
                    raise DevError(f"no full page from {query}")
                trials = {
                    name: partial(milliseconds, each, query, bench.size(500, 5)) for name, each in readers.items()
                }
                title = f"A page of {PAGE} {title} beside {sizes[SUBJECT]:,}"
                yield Result(title, "ms", bench.alternate(trials, splits=3), [at_most(1.5, reference)])

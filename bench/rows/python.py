"""The Python package beside Celery on Redis."""

import subprocess
import sys
from collections.abc import Iterator

from capstan_dev import ROOT, require_packages
from capstan_dev.processes import DevError
from capstan_dev.python_libraries import PACKAGE_SOURCE

from .. import redis
from ..database import ROLE
from ..harness import Bench, Trial
from ..payloads import payload
from ..queues.capstan import with_extension
from ..results import SUBJECT, Result, at_least

STYLES = {
    "def": "Python: `def` tasks, enqueued singly",
    "async": "Python: `async def` tasks, enqueued singly",
    "bulk": "Python: `def` tasks, enqueued 1,000 at a time",
}


def _peer(bench: Bench, system: str, style: str) -> Trial:
    """Stays alive between trials, and ends its worker when its input is closed."""
    db = bench.database()
    if system == SUBJECT:
        # The process checks its own counts, in a view that a worker may not read.
        with_extension(db).execute(f"SELECT capstan.grant_access('{ROLE}', 'admin')")
    address = db.tcp_url if system == SUBJECT else str(redis.start_redis(bench))
    process = subprocess.Popen(
        [sys.executable, ROOT / "bench/peers/python/main.py", system, style, address, payload(200)],
        env=db.environment | redis.ENVIRONMENT | {"PYTHONPATH": str(PACKAGE_SOURCE), "PYTHONWARNINGS": "ignore"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    bench.cleanup.enter_context(process)

    def trial(count: int) -> float:
        assert process.stdin and process.stdout
        print(count, file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            raise DevError(f"{system} gave no figure")
        return float(answer)

    return trial


def celery(bench: Bench) -> Iterator[Result]:
    """jobs through the Python package, beside Celery on Redis"""
    require_packages("python3-celery", "python3-redis")
    for style, title in STYLES.items():
        with bench.scope():
            trials = {system: _peer(bench, system, style) for system in (SUBJECT, "Celery")}
            samples = bench.race(trials)
        yield Result(title, "jobs/s", samples, [at_least(3, "Celery")], [at_least(10, "Celery")])

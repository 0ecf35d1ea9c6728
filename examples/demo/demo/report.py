"""What the demo shows. Every figure is counted in the database."""

import sys
import time
from dataclasses import dataclass
from typing import Any

import psycopg

from .worker import QUEUE

Connection = psycopg.Connection[tuple[Any, ...]]

BAR_WIDTH = 24


@dataclass(frozen=True)
class Counts:
    waiting: int
    running: int
    done: int
    dead: int


def count_jobs(conn: Connection) -> Counts:
    (row,) = conn.execute(
        """SELECT ready + delayed + lapsed, processing, done, dead
           FROM capstan.queue_stats WHERE queue = %s AND kind = 'job'""",
        [QUEUE],
    )
    return Counts(*row)


class Progress:
    """One line that is redrawn on a terminal, and repeated once a second elsewhere."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._erase = "\r\x1b[K" if sys.stdout.isatty() else ""
        self._next_line_at = 0.0

    def show(self, counts: Counts) -> None:
        filled = BAR_WIDTH * (counts.done + counts.dead) // self._total
        bar = ("#" * filled).ljust(BAR_WIDTH, ".")
        line = f"[{bar}] {counts.done:,} done, {counts.running} running, {counts.waiting:,} waiting"
        if filled == BAR_WIDTH:
            self.say(line)
        elif self._erase:
            print(f"{self._erase}  {line}", end="", flush=True)
        elif time.monotonic() >= self._next_line_at:
            self._next_line_at = time.monotonic() + 1
            self.say(line)

    def say(self, news: str) -> None:
        print(f"{self._erase}  {news}", flush=True)


def summarise(conn: Connection, total: int) -> bool:
    """Returns whether every job is done, but for the poison one, which is dead."""
    ((done, first_time, retried, recovered),) = conn.execute(
        """SELECT count(*),
                  count(*) FILTER (WHERE attempts = 1),
                  count(*) FILTER (WHERE attempts > 1 AND last_error IS NOT NULL),
                  count(*) FILTER (WHERE attempts > 1 AND last_error IS NULL)
           FROM capstan.jobs WHERE queue = %s AND state = 'done'""",
        [QUEUE],
    )
    dead = conn.execute(
        "SELECT id, payload ->> 'fault', attempts, last_error FROM capstan.jobs WHERE queue = %s AND state = 'dead'",
        [QUEUE],
    ).fetchall()
    by_worker = conn.execute(
        "SELECT count(*) FROM capstan.jobs WHERE queue = %s AND state = 'done' GROUP BY worker ORDER BY 1", [QUEUE]
    )
    print("\nCounted from the view capstan.jobs:")
    print(f"{done:>11,} done (by worker: {'; '.join(f'{jobs:,}' for (jobs,) in by_worker)})")
    print(f"{first_time:>11,}   at the first attempt")
    print(f"{retried:>11,}   after an error and a retry")
    print(f"{recovered:>11,}   after their worker was killed and their leases lapsed")
    print(f"{len(dead):>11,} dead")
    for job, _, attempts, error in dead:
        print(f"{'':>11}   job {job}, after {attempts} attempts: {error.splitlines()[0]}")
    print(f"{total - done - len(dead):>11,} lost", flush=True)
    return done == total - 1 and [fault for _, fault, _, _ in dead] == ["poison"]

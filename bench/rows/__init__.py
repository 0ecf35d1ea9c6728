"""Every row by name, in the order in which they run and are reported."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..harness import Bench
from ..results import Result
from . import (
    backlog,
    bulk,
    churn,
    dashboard,
    handlers,
    layouts,
    leases,
    listing,
    memory,
    monitoring,
    node,
    page_writes,
    python,
    release,
    shapes,
    throughput,
    waiting,
    wal,
    workflows,
)

BOTH = ("on", "off")


@dataclass(frozen=True)
class Row:
    # The table of docs/performance.md that shows it. Also a name for all of that table's rows.
    table: str
    measure: Callable[[Bench], Iterator[Result]]
    # With synchronous_commit off, waiting for the disk hides no difference.
    commits: tuple[str, ...] = ("off",)
    by_default: bool = True

    @property
    def name(self) -> str:
        return self.measure.__name__.replace("_", "-")


ROWS = [
    Row("throughput", throughput.enqueue, BOTH),
    Row("throughput", throughput.enqueue_batch, BOTH),
    Row("throughput", throughput.claim, BOTH),
    Row("throughput", throughput.claim_batch, BOTH),
    Row("throughput", throughput.in_batch),
    Row("variations", throughput.clients),
    Row("variations", throughput.payloads),
    Row("variations", throughput.unprepared),
    Row("release", release.last_release, BOTH),
    Row("release", release.release_variations),
    Row("release", release.release_times),
    Row("release", release.upgrade, ("on",)),
    Row("pages", page_writes.page_writes),
    Row("peers", throughput.pgq),
    Row("node", node.bullmq, BOTH),
    Row("node", node.drain, ("on",)),
    Row("node", node.worker),
    Row("node", node.worker_memory),
    Row("python", python.celery, BOTH),
    Row("snapshot", churn.churn),
    Row("snapshot", churn.churn_long, by_default=False),
    Row("backlog", backlog.ready),
    Row("backlog", backlog.delayed),
    Row("backlog", backlog.dead),
    Row("backlog", backlog.elsewhere),
    Row("backlog", listing.listing),
    Row("backlog", bulk.bulk),
    Row("limits", backlog.blocked),
    Row("limits", backlog.partitions),
    Row("limits", leases.running),
    Row("shapes", shapes.shapes),
    Row("waiting", waiting.wake_up),
    Row("waiting", waiting.lateness),
    Row("waiting", waiting.idle),
    Row("workflows", node.runner, BOTH),
    Row("workflows", workflows.step, BOTH),
    Row("workflows", workflows.scaling),
    Row("workflows", workflows.sleepers),
    Row("handlers", handlers.handler, BOTH),
    Row("handlers", handlers.cron_lateness, ("on",), by_default=False),
    Row("handlers", handlers.cron_cost, ("on",), by_default=False),
    Row("dashboard", dashboard.screens),
    Row("costs", wal.wal),
    Row("costs", layouts.layouts, by_default=False),
    Row("costs", memory.memory),
    Row("costs", memory.shared_memory),
    Row("costs", monitoring.counters),
    Row("costs", monitoring.metrics),
]

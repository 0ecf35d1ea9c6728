"""Workflows: recording steps, whole runs, and how their cost grows."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from capstan_dev.server import Connection

from capstan_dev.processes import DevError

from ..database import Database, Load, expect, scalar
from ..harness import Bench
from ..payloads import payload
from ..queues import Floor
from ..queues.capstan import with_extension
from ..results import SUBJECT, Result, at_least, at_most

BEGIN = "SELECT lease FROM capstan.workflow_begin('flow', 'worker')"
CLAIM = "SELECT lease FROM capstan.workflow_claim('default', 'worker')"
COMPLETE = "SELECT capstan.workflow_complete(%s)"
START_CHILD = "SELECT capstan.workflow_start('flow', parent_lease => %s, step_id => %s)"
AWAIT = "SELECT status FROM capstan.workflow_await(%s, %s, %s::text[])"


def _count(db: Database, status: str) -> int:
    return int(db.value("SELECT count(*) FROM capstan.workflows WHERE status = %s", status))


def record_steps(db: Database, steps: int) -> float:
    script = f"""
        \\if :step = 0
            {BEGIN} \\gset
        \\endif
        SELECT * FROM capstan.workflow_record_step(:lease, :step, 'step', :payload);
        \\set step :step + 1
    """
    count = "SELECT count(*) FROM capstan.workflow_steps"
    before = db.value(count)
    rate = db.run(script, Load(), steps, step="0", payload=payload(200))
    expect("recorded steps", db.value(count) - before, steps)
    return rate


def run_workflows(db: Database, workflows: int) -> float:
    """Twenty of five steps each to a statement, so that the calls' own time counts."""
    script = """
        SELECT count(capstan.workflow_complete(lease)) FROM (
            SELECT lease FROM generate_series(1, 20) AS n, capstan.workflow_begin('flow', 'worker', to_jsonb(n))
            WHERE 5 = (SELECT count(*) FROM generate_series(0, 4) s, capstan.workflow_record_step(lease, s, 's', '1'))
            OFFSET 0) AS begun;
    """
    before = _count(db, "succeeded")
    rate = db.run(script, Load(batch=20), workflows)
    expect("succeeded workflows", _count(db, "succeeded") - before, workflows)
    return rate


def step(bench: Bench) -> Iterator[Result]:
    """recording a step, beside the floor"""
    record = partial(record_steps, with_extension(bench.database()))
    samples = bench.race({SUBJECT: record, Floor.name: Floor(bench.database()).enqueue})
    must, aim = at_least(0.5, Floor.name), at_least(0.8, Floor.name)
    yield Result("Recording a step", "steps/s", samples, [must], [aim])


def _long_workflow(connection: Connection, steps: int) -> int:
    """Records the steps, is replayed once, and completes. Returns the number of workflows."""
    lease = scalar(connection, BEGIN)
    for number in range(steps):
        scalar(connection, "SELECT capstan.workflow_record_step(%s, %s, 's', '1')", lease, number)
    scalar(connection, "SELECT capstan.queue_release(%s)", lease)
    replay = "SELECT lease, steps FROM capstan.workflow_claim('default', 'worker')"
    [(lease, history)] = connection.execute(replay).fetchall()
    expect("replayed steps", len(history), steps)
    scalar(connection, COMPLETE, lease)
    return 1


def _start_children_and_suspend(connection: Connection, lease: object, count: int) -> list[str]:
    children = [scalar(connection, START_CHILD, lease, number) for number in range(count)]
    expect("the first await", scalar(connection, AWAIT, lease, count, children), "pending")
    scalar(connection, "SELECT capstan.workflow_suspend(%s)", lease)
    return children


def _claim_woken(connection: Connection) -> object:
    """The background worker may be the one that wakes it, and has it locked meanwhile."""
    claim = "SELECT lease FROM capstan.workflow_claim('default', 'worker', wait => '1 s')"
    for _ in range(5):
        if row := connection.execute(claim).fetchone():
            return row[0]
    raise DevError("a woken workflow could not be claimed")


def _resume_and_complete(connection: Connection, children: list[str]) -> None:
    lease = _claim_woken(connection)
    expect("the second await", scalar(connection, AWAIT, lease, len(children), children), "ready")
    scalar(connection, COMPLETE, lease)


def _wide_workflow(connection: Connection, count: int) -> int:
    children = _start_children_and_suspend(connection, scalar(connection, BEGIN), count)
    claim_and_complete = f"SELECT capstan.workflow_complete(lease) FROM ({CLAIM}) AS claimed"
    for _ in children:
        scalar(connection, claim_and_complete)
    _resume_and_complete(connection, children)
    return count + 1


def _deep_workflow(connection: Connection, depth: int) -> int:
    lease = scalar(connection, BEGIN)
    levels = []
    for _ in range(depth):
        levels.append(_start_children_and_suspend(connection, lease, 1))
        lease = scalar(connection, CLAIM)
    scalar(connection, COMPLETE, lease)
    for children in reversed(levels):
        _resume_and_complete(connection, children)
    return depth + 1


Shape = Callable[[Connection, int], int]
SHAPES: tuple[tuple[str, Shape, int], ...] = (
    ("A workflow of {:,} steps", _long_workflow, 10_000),
    ("A parent of {:,} children", _wide_workflow, 10_000),
    ("A chain {:,} deep", _deep_workflow, 1_000),
)


def shape_timer(db: Database) -> Callable[[Shape, int], float]:
    connection = with_extension(db).connect()

    def milliseconds(shape: Shape, size: int) -> float:
        before = _count(db, "succeeded")
        start = time.perf_counter()
        workflows = shape(connection, size)
        elapsed = time.perf_counter() - start
        expect("succeeded workflows", _count(db, "succeeded") - before, workflows)
        return elapsed * 1000

    return milliseconds


def scaling(bench: Bench) -> Iterator[Result]:
    """a long, a wide and a deep workflow, each against its tenth"""
    milliseconds = shape_timer(bench.database())
    for title, shape, full_size in SHAPES:
        size = bench.size(full_size, 20)
        sizes = {SUBJECT: size, "its tenth": size // 10}
        samples = bench.alternate({n: partial(milliseconds, shape, s) for n, s in sizes.items()})
        yield Result(title.format(size), "ms", samples, [at_most(13, "its tenth")])


def _with_sleepers(bench: Bench, count: int) -> Database:
    db = with_extension(bench.database())
    batch = min(count // 2, 1000)
    # The name refers to n so that the planner calls the function for each row.
    put_to_sleep = f"""
        SELECT capstan.workflow_suspend(lease)
        FROM generate_series(1, {batch}) AS n,
             capstan.workflow_begin('sleeper-' || n % 2, 'worker'),
             capstan.workflow_sleep(lease, 0, '1 day')"""
    bench.progress(f"putting {count:,} workflows to sleep")
    db.run(put_to_sleep, Load(clients=2, batch=batch), count)
    expect("sleeping workflows", _count(db, "suspended"), count)
    return db


def _claim_workflows(db: Database, count: int) -> float:
    before = _count(db, "succeeded")
    db.execute("SELECT count(capstan.workflow_start('flow')) FROM generate_series(1, %s)", count)
    rate = db.run(f"{CLAIM} \\gset\nSELECT capstan.workflow_complete(:lease);", Load(), count)
    expect("succeeded workflows", _count(db, "succeeded") - before, count)
    return rate


def sleepers(bench: Bench) -> Iterator[Result]:
    """workflow claims beside many sleeping workflows"""
    reference = "own rate beside 10,000"
    sizes = {SUBJECT: bench.options.backlog, reference: bench.size(10_000, 100)}
    samples = bench.race({name: partial(_claim_workflows, _with_sleepers(bench, n)) for name, n in sizes.items()})
    title = f"Claim and complete beside {bench.options.backlog:,} sleeping workflows"
    yield Result(title, "workflows/s", samples, [at_least(0.7, reference)], [at_least(0.9, reference)])

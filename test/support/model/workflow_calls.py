"""Calls that start, run, wake and manage workflows."""

from dataclasses import dataclass, replace
from math import inf

from psycopg.types.json import Jsonb

from .claim_calls import Request
from .rules import Entry, Message, bury, inbox
from .session import duration


@dataclass(frozen=True)
class Wait:
    kind: str
    length: float | None
    ends_at: float


def start(world, session, **options):
    choice, serial = world.random.choice, world.serial()
    delay = choice((None, None, 4))
    entry = Entry(
        id=f"{world.queues[0]}-run-{serial}",
        serial=serial,
        queue=world.pick_queue(session).name,
        priority=choice((0, 0, 5)),
        partition=world.pick_partition(),
        order_key=world.pick_order_key(),
        run_at=world.now + (delay or 0),
        max_attempts=choice((2, 100)),
        version=choice((None, "v1", "v2")),
    )
    session.call(
        "workflow_start",
        "order",
        workflow_id=entry.id,
        queue=entry.queue,
        priority=entry.priority,
        partition_key=entry.partition,
        order_key=entry.order_key,
        delay=duration(delay),
        max_attempts=entry.max_attempts,
        app_version=entry.version,
        may_wait=False,
        **options,
    )
    session.txn.put(entry.key, entry)
    return entry.id


def claim(world, session, request=None):
    if not request:
        request = Request(world, session, "workflow")
        request.version = world.random.choice((None, "v1", "v2"))
    request.wants = lambda entry: entry.version in (None, request.version)
    rows = session.call(
        "workflow_claim",
        request.queue.name,
        request.worker,
        max_workflows=request.count,
        lease_duration=duration(request.lease_duration),
        app_version=request.version,
        may_wait=False,
    )
    for row in rows:
        entry = request.accept_leased(row.workflow_id, row)
        assert [step["step_name"] for step in row.steps] == list(entry.steps), entry
    request.finish(rows)
    return rows


def inside_run(action):
    """Runs the action under a valid lease, or checks that a stale one is refused."""

    def call(world, session):
        lease, entry = world.pick_lease(session, "workflow")
        if entry:
            session.txn.touched.add(entry.key)
            return action(world, session, entry)
        stale = ("workflow_record_step", lease, 999, "stale")
        session.refused(("QC001", "QC002"), *stale)

    call.__name__ = action.__name__
    return call


def after_step(entry, name):
    """A step is progress, so the run becomes the first attempt."""
    return replace(entry, steps=(*entry.steps, name), wait=None, attempts=1)


@inside_run
def step(world, session, entry):
    if entry.wait:
        return
    arguments = (entry.lease, len(entry.steps), "work")
    for replayed in (False, True):
        (row,) = session.call("workflow_record_step", *arguments, output=Jsonb(1))
        assert (row.stored_output, row.replayed) == (1, replayed)
        if not replayed:
            session.txn.put(entry.key, after_step(entry, "work"))


@inside_run
def wait(world, session, entry):
    """Begins a sleep or a receive, or looks again at the one that is open."""
    txn = session.txn
    kind, length = world.random.choice((("sleep", 3), ("recv", 8), ("recv", None)))
    wait = entry.wait or Wait(kind, length, world.now + (length or inf) - 0.5)
    seconds = duration(wait.length and wait.length - 0.5)
    option = {"duration" if wait.kind == "sleep" else "timeout": seconds}
    function = f"workflow_{wait.kind}"
    (row,) = session.call(function, entry.lease, len(entry.steps), **option)
    messages = inbox(txn, entry) if wait.kind == "recv" else []
    messages = [id for id in messages if txn.get(("message", id)).sent_at <= wait.ends_at]
    if messages:
        assert (row.status, row.value) == ("ready", messages[0]), messages
        txn.put(("message", messages[0]), None)
    elif world.now > wait.ends_at:
        assert row.status == ("ready" if wait.kind == "sleep" else "timed_out")
    else:
        assert row.status == "pending"
        txn.put(entry.key, replace(entry, wait=wait))
        if world.random.random() < 0.7:
            suspend_run(world, session, txn.get(entry.key))
        return
    txn.put(entry.key, after_step(entry, f"capstan.{wait.kind}"))


def suspend_run(world, session, entry):
    if not entry.wait:
        return
    has_mail = entry.wait.kind == "recv" and inbox(session.txn, entry)
    can_go_on = bool(has_mail) or world.now > entry.wait.ends_at
    assert session.value("workflow_suspend", entry.lease) != can_go_on, entry
    if not can_go_on:
        asleep = dict(suspended=True, run_at=entry.wait.ends_at, has_known_place=False)
        session.txn.put(entry.key, entry.unleased(attempts=0, **asleep))


suspend = inside_run(suspend_run)


@inside_run
def complete(world, session, entry):
    session.call("workflow_complete", entry.lease)
    session.txn.put(entry.key, entry.unleased(state="succeeded"))


@inside_run
def cancel_between_steps(world, session, entry):
    if entry.wait:
        return
    position = len(entry.steps)
    assert not session.value("workflow_check_cancel", entry.lease, position)
    session.call("workflow_cancel", [entry.id], graceful=True)
    for step_id in (position, position, position + 1):
        assert session.value("workflow_check_cancel", entry.lease, step_id) == (step_id == position)
    assert session.value("workflow_complete", entry.lease) == "cancelled"
    session.txn.put(entry.key, after_step(entry, "capstan.cancel").unleased(state="cancelled"))


@inside_run
def retry(world, session, entry):
    delay = world.random.choice((0, 3))
    session.call("workflow_retry", entry.lease, delay=duration(delay))
    if entry.attempts < entry.max_attempts:
        session.txn.put(entry.key, entry.unleased(run_at=world.now + delay))
    else:
        bury(session.txn, entry, world.now)


def send(world, session):
    """A sender does not care who has the destination locked."""
    live = [e for e in session.txn.rows("entry") if e.kind == "workflow" and e.live]
    if live:
        waiting = [entry for entry in live if entry.wait]
        message = Message(world.serial(), world.random.choice(waiting or live).id, world.now)
        session.call("workflow_send", message.to, Jsonb(message.id))
        session.txn.put(("message", message.id), message)


def changed_ids(session, function, entry):
    return [row[0] for row in session.call(function, [entry.id])]


def cancel(world, session):
    if entry := world.pick_entry(session, "workflow", lambda entry: entry.state in ("live", "dead")):
        assert changed_ids(session, "workflow_cancel", entry) == [entry.id]
        session.txn.put(entry.key, entry.unleased(state="cancelled", suspended=False, holds_line=False))


def resume(world, session):
    stopped = ("cancelled", "dead")
    if entry := world.pick_entry(session, "workflow", lambda e: e.state in stopped):
        if "capstan.cancel" in entry.steps:
            return session.refused(("QC007",), "workflow_resume", [entry.id])
        assert changed_ids(session, "workflow_resume", entry) == [entry.id]
        fresh = dict(attempts=0, started=False, suspended=False, holds_line=False, run_at=world.now)
        again = replace(entry, state="live", **fresh)
        session.txn.put(entry.key, again)
        session.txn.put(("resumed", entry.id), True)


def delete(world, session):
    if entry := world.pick_entry(session, "workflow", lambda entry: not entry.live):
        assert changed_ids(session, "workflow_delete", entry) == [entry.id]
        session.txn.put(entry.key, None)

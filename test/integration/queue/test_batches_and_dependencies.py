"""Batches, dependencies and results with real workers, the background worker, and crashes."""

import random
import threading
from contextlib import suppress

import psycopg
import pytest

from support.queries import buffers, column, value
from support.waiting import PATIENCE, eventually, in_background

BATCHES, WIDTH = 12, 10


def is_waiting(conn, pid):
    return value(conn, "SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = %s", pid)


@pytest.mark.parametrize(
    "ending, outcome",
    [("queue_ack(lease)", "done"), ("queue_fail(lease)", "dead"), ("queue_cancel(id)", "cancelled")],
)
def test_an_ending_wakes_whoever_waits_for_the_result(db, conn, ending, outcome):
    job = value(conn, "SELECT capstan.queue_enqueue('q', '1')")
    with db.connect() as waiter:
        waiter.execute("SET capstan.recheck_interval = '1 min'")
        answer = in_background(value, waiter, "SELECT state FROM capstan.queue_result(%s, '1 minute')", job)
        eventually(lambda: is_waiting(conn, waiter.info.backend_pid), "the wait to begin")
        conn.execute(f"SELECT capstan.{ending} FROM capstan.queue_claim('q', 'w')")
        assert answer.result(PATIENCE) == outcome


def test_a_job_that_is_not_committed_cannot_be_depended_on(db, conn):
    with db.connect() as other, other.transaction():
        job = value(other, "SELECT capstan.queue_enqueue('q', '1')")
        assert value(conn, "SELECT state FROM capstan.queue_result(%s)", job) == "unknown"
        with pytest.raises(psycopg.Error, match="is unknown"):
            conn.execute("SELECT capstan.queue_enqueue('q', '2', depends_on => ARRAY[%s]::bigint[])", [job])


def test_waiting_jobs_are_in_no_claims_way(conn):
    parent = value(conn, "SELECT capstan.queue_enqueue('other', '1')")
    many = "array_fill('1'::jsonb, '{5000}')"
    conn.execute(f"SELECT capstan.queue_enqueue_batch('q', {many}, priority => 1, depends_on => '{{{parent}}}')")
    conn.execute("SELECT capstan.queue_enqueue_batch('q', '{1,2}'), capstan.queue_claim('q', 'w')")
    assert buffers(conn, "SELECT * FROM capstan.queue_claim('q', 'w')", 1) < 40


def test_a_restart_does_not_forget_who_has_dependents(new_server):
    db = new_server(capstan__maintenance=False).create_database()
    with db.connect() as conn:
        pair = "SELECT capstan.queue_enqueue('next', %s::jsonb, depends_on => ARRAY[capstan.queue_enqueue('q', '0')])"
        conn.execute(pair, ['"marked"'])
        conn.execute("SELECT capstan.sweep_expired()")
        conn.execute(pair, ['"not yet marked"'])
    db.server.restart("immediate")
    with db.connect() as conn:
        conn.execute("SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('q', 'w', 2)")
        assert column(conn, "SELECT payload FROM capstan.queue_claim('next', 'w', 2)") == ["marked"]
        conn.execute("SELECT capstan.sweep_expired()")
        assert column(conn, "SELECT payload FROM capstan.queue_claim('next', 'w', 2)") == ["not yet marked"]


def run_job(conn, rng):
    """A root adds leaves to its sealed batch, and a join that depends on them, which publishes.

    Some runs lapse or roll back.
    """
    claim = "SELECT id, lease, name, batch FROM capstan.queue_claim('q', 'w', wait => '50 ms', lease_duration => '1 s')"
    for job, lease, name, batch in conn.execute(claim).fetchall():
        if rng.random() < 0.03:
            return
        with conn.transaction(force_rollback=rng.random() < 0.03):
            conn.execute("SELECT capstan.queue_ack(%s, raise_if_lost => true)", [lease])
            conn.execute("INSERT INTO ran (id, name, batch) VALUES (%s, %s, %s)", [job, name, batch])
            if name == "root":
                add = "SELECT capstan.queue_enqueue('q', '0', name => %s, batch => %s, depends_on => %s::bigint[])"
                value(conn, add, "join", batch, [value(conn, add, "leaf", batch, None) for _ in range(WIDTH)])
            if name == "join":
                conn.execute("SELECT capstan.topic_publish('batch.joined', to_jsonb(%s::integer))", [batch])


def work(db, stop, seed):
    rng = random.Random(seed)
    while not stop.is_set():
        with suppress(psycopg.OperationalError), db.connect() as conn:
            while not stop.is_set():
                try:
                    run_job(conn, rng)
                except psycopg.Error as error:
                    if error.sqlstate != "QC001":
                        raise
        stop.wait(0.05)


def test_each_batch_finishes_once_and_in_order_through_crashes(new_server):
    db = new_server().create_database()

    def ask(query):
        with db.connect() as conn:
            return value(conn, query)

    with db.connect() as conn:
        conn.execute("CREATE TABLE ran (turn serial, id bigint PRIMARY KEY, name text, batch text)")
        conn.execute("SELECT capstan.queue_configure('q', max_attempts => 1000)")
        conn.execute("SELECT capstan.topic_bind('batch.*', 'left'), capstan.topic_bind('#', 'right')")
        for name in map(str, range(BATCHES)):
            conn.execute("SELECT capstan.batch_create(%s, 'finish')", [name])
            conn.execute("SELECT capstan.queue_enqueue('q', '0', name => 'root', batch => %s)", [name])
            conn.execute("SELECT capstan.batch_seal(%s)", [name])
    stop = threading.Event()
    workers = [in_background(work, db, stop, seed) for seed in range(3)]
    try:
        for done in (BATCHES // 2, BATCHES * WIDTH // 2):
            eventually(lambda: ask("SELECT count(*) FROM ran") >= done, "some jobs to run", 120)
            db.server.restart("immediate")
        eventually(lambda: ask("SELECT bool_and(finished_at IS NOT NULL) FROM capstan.batches"), "the batches", 120)
    finally:
        stop.set()
        for worker in workers:
            worker.result(PATIENCE)
    counts = dict(total=WIDTH + 2, succeeded=WIDTH + 2, failed=0, cancelled=0)
    finished = ask("SELECT jsonb_agg(metadata -> 'batch') FROM capstan.jobs WHERE queue = 'finish'")
    assert sorted(finished, key=lambda one: int(one["batch"])) == [dict(counts, batch=str(n)) for n in range(BATCHES)]
    for queue in ("left", "right"):
        published = f"SELECT jsonb_agg(payload ORDER BY payload) FROM capstan.jobs WHERE queue = '{queue}'"
        assert ask(published) == list(range(BATCHES))
    last_jobs = "SELECT DISTINCT ON (batch) name FROM ran ORDER BY batch, turn DESC"
    assert ask(f"SELECT array_agg(name) FROM ({last_jobs}) AS last") == ["join"] * BATCHES

"""What the tests of handlers and of SQL schedules share."""

from support.queries import column, value
from support.waiting import eventually

# A job passes the gate unless a test holds advisory lock 1.
SET_UP = """
CREATE TABLE effect (job bigint, payload jsonb, who text DEFAULT current_user, pid integer DEFAULT pg_backend_pid());
GRANT ALL ON effect TO PUBLIC;
CREATE FUNCTION note(payload jsonb) RETURNS void LANGUAGE sql
AS 'INSERT INTO effect (job, payload) VALUES ((capstan.current_job()).id, payload)';
CREATE FUNCTION gated(payload jsonb) RETURNS void LANGUAGE sql
AS 'SELECT note(payload); SELECT pg_advisory_xact_lock_shared(1)';
"""
SQL_WORKERS = (
    "SELECT pid FROM pg_stat_activity WHERE backend_type = 'pg_capstan sql worker' AND datname = current_catalog"
)


def handle(conn, queue, body, returns="void", options=""):
    """Makes a PL/pgSQL block the queue's handler."""
    conn.execute(f"CREATE FUNCTION {queue}(payload jsonb) RETURNS {returns} LANGUAGE plpgsql AS $body$ {body} $body$")
    conn.execute(f"SELECT capstan.handler_create('{queue}', '{queue}(jsonb)' {options})")


def enqueue(conn, queue, payloads, options=""):
    query = f"SELECT capstan.queue_enqueue(%s, to_jsonb(p) {options}) FROM unnest(%s::integer[]) p"
    return column(conn, query, queue, list(payloads))


def effects(conn):
    return column(conn, "SELECT payload FROM effect ORDER BY payload")


def drained(conn):
    query = "SELECT count(*) = 0 FROM capstan.jobs WHERE state IN ('pending', 'processing')"
    eventually(lambda: value(conn, query), "every job to end")


def at_the_gate(conn, count=1):
    """Waits until that many jobs wait for the test's lock, and returns their processes."""
    return eventually(
        lambda: len(pids := column(conn, f"{SQL_WORKERS} AND wait_event = 'advisory'")) == count and pids,
        f"{count} jobs at the gate",
    )


def close_gate(conn):
    conn.execute("SELECT pg_advisory_lock(1)")


def open_gate(conn):
    conn.execute("SELECT pg_advisory_unlock(1)")


def health(conn, check):
    return conn.execute("SELECT ok, detail, hint FROM capstan.health() WHERE check_name = %s", [check]).fetchone()

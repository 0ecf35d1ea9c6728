"""Schedules that run SQL in the server."""

from support.handlers import at_the_gate, close_gate, drained, effects, open_gate
from support.queries import column, refusal, value
from support.waiting import eventually

NEVER_SOON = "0 0 29 2 *"


def create(conn, name, sql, options="", cron=NEVER_SOON):
    conn.execute(f"SELECT capstan.schedule_create(%s, %s, sql => %s {options})", [name, cron, sql])


def run(conn, sql, options=""):
    """The status and error of one run."""
    create(conn, "once", sql, f", if_exists => 'replace' {options}")
    job = value(conn, "SELECT job_id FROM capstan.schedule_trigger('once')")
    ended = "SELECT status, error FROM capstan.schedule_runs WHERE job_id = %s AND finished_at >= started_at"
    return eventually(lambda: conn.execute(ended, [job]).fetchone(), f"the end of {sql}")


def test_every_kind_of_statement_runs(conn):
    conn.execute(
        """CREATE TABLE t (n integer) WITH (parallel_workers = 1);
           CREATE MATERIALIZED VIEW m AS SELECT count(*) FROM t; CREATE UNIQUE INDEX ON m (count);
           CREATE PROCEDURE twice(INOUT n integer) LANGUAGE plpgsql
           AS 'BEGIN INSERT INTO t VALUES (n); COMMIT; INSERT INTO t VALUES (-n); ROLLBACK; END'"""
    )
    for sql in [
        "VACUUM ANALYZE t",
        "INSERT INTO t VALUES (1); VACUUM FULL t; VACUUM m; ANALYZE t, m;",
        "CREATE INDEX CONCURRENTLY i ON t (n); REINDEX INDEX CONCURRENTLY i",
        "INSERT INTO t VALUES (2); DROP INDEX CONCURRENTLY i",
        "CALL twice(3); DO 'BEGIN INSERT INTO t VALUES (4); COMMIT; END'",
        "BEGIN; INSERT INTO t VALUES (5); SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; COMMIT",
        "BEGIN; DELETE FROM t; ROLLBACK",
        "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; LOCK t; INSERT INTO t VALUES (6) RETURNING n",
        "SET TRANSACTION READ ONLY; SET LOCAL parallel_setup_cost = 0; SELECT count(*) FROM t",
        "REFRESH MATERIALIZED VIEW CONCURRENTLY m; NOTIFY refreshed; CHECKPOINT",
    ]:
        assert run(conn, sql) == ("succeeded", None), sql
    assert column(conn, "SELECT n FROM t ORDER BY n") == [1, 2, 3, 4, 5, 6]
    assert value(conn, "TABLE m") == 6


def test_a_failure_undoes_what_was_not_committed_and_is_retried_only_on_request(conn):
    failed = ("failed", "division by zero (SQLSTATE 22012)")
    assert run(conn, "SELECT note('1'); ANALYZE effect, pg_am; SELECT 1 / 0") == failed
    assert run(conn, "SELECT note('2'); COMMIT; SELECT note('3'); SELECT 1 / 0") == failed
    assert "does not end it" in run(conn, "BEGIN; SELECT note('4')")[1]
    assert "statement timeout" in run(conn, "SET statement_timeout = 20; SELECT pg_sleep(60)")[1]
    conn.execute("SELECT capstan.queue_configure('capstan.sql', backoff_base => '0')")
    third_time = "SELECT note('5'), 1 / ((capstan.current_job()).attempt / 3)"
    assert run(conn, third_time, ", max_attempts => 3") == ("succeeded", None)
    assert effects(conn) == [2, 5]


def test_ticks_run_by_themselves_and_do_not_overlap(conn):
    close_gate(conn)
    create(conn, "slow", "SELECT gated('0')", cron="@every 1s")
    create(conn, "quick", "SELECT note((capstan.current_job()).metadata -> 'scheduled_at')", cron="@every 1s")
    at_the_gate(conn)
    conn.execute("SELECT capstan.schedule_trigger('slow')")
    seen = len(effects(conn))
    eventually(lambda: len(effects(conn)) >= seen + 2, "two more ticks of the other schedule")
    slow = "SELECT status FROM capstan.schedule_runs WHERE schedule = 'slow' ORDER BY scheduled_at"
    assert column(conn, slow) == ["running", "pending"]
    conn.execute("SELECT capstan.schedule_pause(schedule) FROM capstan.schedules")
    open_gate(conn)
    drained(conn)
    assert column(conn, slow) == ["succeeded"] * 2
    ticks = "SELECT scheduled_at FROM capstan.schedule_runs WHERE schedule = 'quick' ORDER BY 1"
    assert column(conn, "SELECT (payload #>> '{}')::timestamptz FROM effect WHERE payload <> '0' ORDER BY 1") == column(
        conn, ticks
    )


def test_only_a_run_of_the_schedule_runs_its_sql_and_as_its_latest_author(db, conn):
    create(conn, "job", "SELECT note('1')")
    create(conn, "deleted", "SELECT note('2')")
    assert refusal(conn.execute, "SELECT capstan.queue_enqueue('capstan.sql', '{}', name => 'job')") == "22023"
    conn.execute("SELECT capstan.topic_bind('forged', 'capstan.sql')")
    with db.connect(user="ann") as ann, ann.transaction():
        ann.execute("SELECT capstan.schedule_trigger('job'), capstan.schedule_trigger('deleted')")
        ann.execute(
            """SELECT capstan.topic_publish('forged', '{"sql": "SELECT note(''3'')"}', name => name,
                                            metadata => metadata)
               FROM capstan.jobs"""
        )
        ann.execute(
            "SELECT capstan.schedule_update('job', sql => 'SELECT note(''4'')'), capstan.schedule_delete('deleted')"
        )
    drained(conn)
    assert conn.execute("SELECT payload, who FROM effect").fetchall() == [(4, "ann")]
    assert (
        column(conn, "SELECT last_error FROM capstan.jobs") == ["the job is not a run of any schedule that has sql"] * 3
    )

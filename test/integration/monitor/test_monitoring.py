"""Counters, the snapshot under concurrency, and each health check turning bad and good again."""

import pytest

from support.queries import value
from support.scene import START
from support.waiting import eventually


def counters(conn, queue, kind="job"):
    """The counters of a queue that are not zero."""
    query = "SELECT to_jsonb(c) FROM capstan.queue_counters c WHERE queue = %s AND kind = %s"
    return {
        name: count
        for (row,) in conn.execute(query, [queue, kind])
        for name, count in row.items()
        if isinstance(count, int) and count and not name.endswith("_seconds")
    }


def travel(conn, interval):
    conn.execute(
        f"SELECT set_config('capstan.fake_now', (timestamptz '{START}' + %s::interval)::text, false)", [interval]
    )


def check(conn, name):
    return conn.execute("SELECT ok, detail, hint FROM capstan.health() WHERE check_name = %s", [name]).fetchone()


def test_each_thing_that_happens_to_a_job_is_counted(conn):
    travel(conn, "0")
    conn.execute(
        """SELECT capstan.queue_enqueue_batch('q', '{1,2,3,4}', lease_duration => '1 s');
        SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('q', 'w');
        SELECT capstan.queue_retry(lease, delay => '1 day') FROM capstan.queue_claim('q', 'w');
        SELECT capstan.queue_fail(lease) FROM capstan.queue_claim('q', 'w');
        SELECT capstan.queue_claim('q', 'w');
        SELECT capstan.queue_enqueue('expiring', '1', expires_in => '1 s');
        SELECT capstan.queue_configure('dropping', on_exhausted => 'drop');
        SELECT capstan.queue_configure('forwarding', on_exhausted => 'forward', dead_letter_queue => 'letters');
        SELECT capstan.queue_enqueue(q, '1') FROM unnest('{dropping,forwarding}'::text[]) q;
        SELECT capstan.queue_fail(lease) FROM unnest('{dropping,forwarding}'::text[]) q, capstan.queue_claim(q, 'w')"""
    )
    travel(conn, "2 s")
    conn.execute("SELECT capstan.queue_claim('q', 'w'), capstan.sweep_expired()")
    assert counters(conn, "q") == dict(enqueued=4, claimed=5, acked=1, retried=1, dead=1, lapsed=1)
    assert counters(conn, "expiring") == dict(enqueued=1, expired=1, dead=1)
    assert counters(conn, "dropping") == dict(enqueued=1, claimed=1, dropped=1)
    assert counters(conn, "forwarding") == dict(enqueued=1, claimed=1, forwarded=1)
    assert counters(conn, "letters") == dict(enqueued=1)


def test_workflows_are_counted_apart_from_jobs(conn):
    conn.execute(
        """SELECT capstan.workflow_start('flow', workflow_id => n::text) FROM generate_series(1, 3) n;
        SELECT capstan.workflow_retry(lease, delay => '0') FROM capstan.workflow_claim('default', 'w');
        SELECT capstan.workflow_complete(lease) FROM capstan.workflow_claim('default', 'w');
        SELECT capstan.workflow_fail(lease, '1') FROM capstan.workflow_claim('default', 'w');
        SELECT capstan.workflow_cancel('{1,2,3}')"""
    )
    expected = dict(enqueued=3, claimed=3, retried=1, acked=1, failed=1, cancelled=1)
    assert counters(conn, "default", "workflow") == expected
    assert counters(conn, "default") == {}


def test_only_what_commits_in_this_database_is_counted(db, conn):
    enqueue = "SELECT capstan.queue_enqueue('q', '1')"
    with conn.transaction(force_rollback=True):
        conn.execute(enqueue)
    conn.execute(f"BEGIN; {enqueue}; PREPARE TRANSACTION '{db.name}'")
    conn.execute(f"COMMIT PREPARED '{db.name}'")
    with conn.transaction():
        with conn.transaction():
            conn.execute(enqueue)
        with conn.transaction(force_rollback=True), conn.transaction():
            conn.execute(enqueue)
        conn.execute(enqueue)
        assert counters(conn, "q") == {}
    other = db.server.create_database()
    with other.connect() as elsewhere:
        elsewhere.execute(enqueue)
    other.drop()
    assert counters(conn, "q") == dict(enqueued=2)


def test_histograms_hold_the_time_waited_and_the_time_run(conn):
    travel(conn, "0")
    conn.execute("SELECT capstan.queue_enqueue('q', '1', delay => '1 hour')")
    travel(conn, "1 hour 5 s")
    lease = value(conn, "SELECT lease FROM capstan.queue_claim('q', 'w')")
    travel(conn, "1 hour 35 s")
    conn.execute("SELECT capstan.queue_ack(%s)", [lease])
    filled = conn.execute("SELECT phase, up_to::text, count FROM capstan.queue_histograms WHERE count > 0").fetchall()
    assert filled == [("waiting", "00:00:05", 1), ("running", "00:01:00", 1)]
    assert conn.execute("SELECT waiting_seconds, running_seconds FROM capstan.queue_counters").fetchone() == (5, 30)


def test_an_open_refresh_blocks_no_reader_and_a_second_refresh_follows_it(db, conn):
    conn.execute("SELECT capstan.queue_enqueue('q', '1'); SET lock_timeout = '10s'")
    with db.connect(autocommit=False) as first, db.connect() as second:
        first.execute("SELECT capstan.refresh_queue_stats()")
        assert conn.execute("SELECT * FROM capstan.queue_stats_snapshot").fetchall() == []
        conn.execute("SELECT capstan.metrics(), capstan.queue_enqueue('q', '2')")
        second.pgconn.send_query(b"SELECT capstan.refresh_queue_stats()")
        eventually(lambda: value(conn, "SELECT pg_blocking_pids(%s)", second.info.backend_pid), "the second to wait")
        first.commit()
        assert not second.pgconn.get_result().error_message and second.pgconn.get_result() is None
    assert value(conn, "SELECT ready FROM capstan.queue_stats_snapshot") == 2


def test_metrics_health_and_the_snapshot_read_no_job(db, conn):
    conn.execute("SELECT capstan.queue_enqueue('q', '1', run_at => '2000-01-01'), capstan.workflow_start('flow')")
    conn.execute("SELECT capstan.schedule_create('daily', '@daily', 'q'), capstan.refresh_queue_stats()")
    reads = """SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class
               WHERE relnamespace = 'capstan'::regnamespace AND relkind = 'r' AND relname ~ '^(entry|workflow)'"""
    with db.connect(autocommit=False) as reader:
        reader.execute("SELECT capstan.metrics()")  # Planning may look at an index.
        before = value(reader, reads)
        reader.execute("SELECT capstan.metrics(); SELECT * FROM capstan.queue_stats_snapshot")
        assert value(reader, reads) == before
        reader.execute("SELECT * FROM capstan.queue_stats")
        assert value(reader, reads) > before


def test_health_follows_the_background_worker(new_server):
    server = new_server()
    db = server.create_database()
    with db.connect() as conn:
        assert conn.execute("SELECT check_name FROM capstan.health() WHERE NOT ok").fetchall() == []
        assert "inert" in check(conn, "background_worker")[1]
        assert check(conn, "preloaded")[1] == "not preloaded"
        conn.execute("SELECT capstan.queue_enqueue('q', '1')")
        eventually(lambda: "running as" in check(conn, "background_worker")[1], "the worker")
        eventually(lambda: all(ok for ok, in conn.execute("SELECT ok FROM capstan.health()")), "good health")
        pid = value(conn, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'pg_capstan maintenance'")
        assert check(conn, "background_worker") == (True, f"running as process {pid}", None)
    server.configure(capstan__stats_interval="1s")
    server.restart()
    with db.connect() as conn:
        assert check(conn, "background_worker")[:2] == (False, "not running")
        conn.execute("ALTER EVENT TRIGGER pg_capstan_safeguard DISABLE")
        conn.execute("ALTER TABLE capstan.stats_refresh ADD CONSTRAINT sabotage CHECK (false) NOT VALID")
        conn.execute("SELECT capstan.queue_enqueue('q', '1')")
        eventually(lambda: "sabotage" in check(conn, "background_worker")[1], "the worker's error")
        assert not check(conn, "background_worker")[0]


def test_health_says_when_maintenance_is_off(conn):
    ok, _, hint = check(conn, "background_worker")
    assert not ok and "capstan.maintenance" in hint


def test_health_names_the_session_that_holds_back_vacuum_but_not_its_query(db, conn):
    with db.connect(application_name="report") as holder:
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'a payload'")
        assert check(conn, "vacuum_horizon")[0]
        conn.execute("SELECT set_config('capstan.fake_now', (now() + '6 minutes')::text, false), txid_current()")
        ok, detail, hint = check(conn, "vacuum_horizon")
        assert not ok and '"report"' in detail and "payload" not in detail
        assert f"pg_terminate_backend({holder.info.backend_pid})" in hint
        holder.execute("ROLLBACK")
    eventually(lambda: check(conn, "vacuum_horizon")[0], "the horizon to be free")


def test_health_names_a_forgotten_prepared_transaction(db, conn):
    conn.execute(f"BEGIN; SELECT txid_current(); PREPARE TRANSACTION 'forgotten {db.name}'")
    conn.execute("SELECT set_config('capstan.fake_now', (now() + '6 minutes')::text, false)")
    ok, detail, hint = check(conn, "vacuum_horizon")
    assert not ok and f'"forgotten {db.name}"' in detail and "ROLLBACK PREPARED" in hint


def test_health_reports_dead_rows_that_no_vacuum_comes_for(conn):
    conn.execute("ALTER TABLE capstan.entry SET (autovacuum_enabled = off)")
    with conn.transaction(force_rollback=True):
        for size in (100_000, 1):
            conn.execute("SELECT count(*) FROM capstan.queue_enqueue_batch('q', array_fill('1'::jsonb, %s))", [[size]])
    conn.execute("SELECT pg_stat_force_next_flush()")
    ok, detail, hint = check(conn, "bloat")
    assert not ok and "100001 dead" in detail and "VACUUM capstan.entry" in hint
    conn.execute("VACUUM capstan.entry")
    assert check(conn, "bloat")[0]


def test_health_names_overdue_schedules(conn):
    travel(conn, "0")
    conn.execute("SELECT capstan.schedule_create('s' || n, '@hourly', 'q') FROM generate_series(10, 22) n")
    conn.execute("SELECT capstan.schedule_pause('s10')")
    travel(conn, "61 minutes")
    assert check(conn, "schedules")[0]
    travel(conn, "62 minutes")
    ok, detail, _ = check(conn, "schedules")
    assert not ok and '"s10"' not in detail and detail.endswith('"s20" and 2 more')
    conn.execute("SELECT capstan.schedule_tick()")
    assert check(conn, "schedules")[0]


@pytest.mark.parametrize("remedy", ["queue_claim('q', 'w')", "worker_register('w', '{q}')", "queue_pause('q')"])
def test_health_names_a_queue_with_work_and_no_worker(conn, remedy):
    travel(conn, "0")
    conn.execute("SELECT capstan.queue_enqueue_batch('q', '{1,2}'); SELECT capstan.refresh_queue_stats()")
    assert check(conn, "unattended_queues")[0]
    travel(conn, "2 minutes")
    conn.execute("SELECT capstan.refresh_queue_stats()")
    ok, detail, _ = check(conn, "unattended_queues")
    assert not ok and detail.endswith('"q"')
    conn.execute(f"SELECT capstan.{remedy}; SELECT capstan.refresh_queue_stats()")
    assert check(conn, "unattended_queues")[0]


def test_health_says_when_the_snapshot_is_stale(conn):
    travel(conn, "0")
    conn.execute("SELECT capstan.refresh_queue_stats(); SET TimeZone = 'Asia/Tokyo'")
    assert check(conn, "statistics") == (True, "refreshed at 2030-01-01 00:00:00 UTC", None)
    travel(conn, "11 minutes")
    assert not check(conn, "statistics")[0]


def test_dead_jobs_that_pile_up_are_reported(conn):
    def kill(jobs):
        conn.execute("SELECT capstan.queue_enqueue('mail', '1') FROM generate_series(1, %s)", [jobs])
        conn.execute("SELECT capstan.queue_fail(lease) FROM capstan.queue_claim('mail', 'w', %s)", [jobs])
        conn.execute("SELECT capstan.refresh_queue_stats()")
        return check(conn, "dead_jobs")[:2]

    assert kill(99)[0]
    assert kill(1) == (False, '100 dead jobs or workflows have piled up in "mail"')
    conn.execute("SELECT capstan.queue_redrive('mail'), capstan.refresh_queue_stats()")
    assert check(conn, "dead_jobs")[0]

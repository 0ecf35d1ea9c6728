"""What the background worker records for queue_history, and how it stays small."""

from datetime import timedelta

import pytest
from psycopg.rows import dict_row

from support.maintenance import PRELOAD
from support.queries import column, value
from support.waiting import eventually

SECOND = timedelta(seconds=1)


@pytest.fixture
def db(new_server):
    return new_server(PRELOAD, capstan__stats_interval="100ms").create_database()


def history(conn, arguments):
    """In one bucket, since the worker goes by the real clock."""
    query = f"SELECT * FROM capstan.queue_history({arguments}, since => '-infinity', bucket => '366 days')"
    return conn.cursor(row_factory=dict_row).execute(query).fetchall()


def total(conn, count, arguments="'q'"):
    return sum(row[count] for row in history(conn, arguments))


def test_counts_times_and_depth_are_recorded_by_name_and_survive_a_restart(db):
    with db.connect() as conn:
        conn.execute(
            """SET capstan.fake_now = '2030-01-01 00:00:30+00';
            SELECT capstan.queue_enqueue('q', '1', name => 'send') FROM generate_series(1, 22);
            SELECT capstan.queue_enqueue('q', '1', delay => '1 day'), capstan.queue_enqueue('elsewhere', '1');
            SELECT capstan.workflow_complete(lease) FROM capstan.workflow_begin('order', 'w', queue => 'q');
            SET capstan.fake_now = '2030-01-01 00:00:32.5+00';
            CREATE TEMP TABLE held AS SELECT * FROM capstan.queue_claim('q', 'w', 22) WITH ORDINALITY;
            SET capstan.fake_now = '2030-01-01 00:00:32.62+00';
            SELECT capstan.queue_ack(lease) FROM held WHERE ordinality <= 20;
            SET capstan.fake_now = '2030-01-01 00:01:50+00';
            SELECT capstan.queue_retry(lease, delay => '1 day') FROM held WHERE ordinality = 21;
            SELECT capstan.queue_fail(lease) FROM held WHERE ordinality = 22"""
        )
        with conn.transaction(force_rollback=True):
            conn.execute("SELECT capstan.queue_enqueue('q', '1', name => 'undone')")
        eventually(
            lambda: [(row["depth"], row["enqueued"]) for row in history(conn, "'q', by_name => false")] == [(2, 24)]
        )
        before = history(conn, "'q'")
        assert [(row["depth"], row["enqueued"]) for row in history(conn, "by_name => false")] == [(3, 25)]

    counts = [tuple(row[key] for key in ("kind", "name", "enqueued", "acked", "retried", "dead")) for row in before]
    assert counts == [("job", None, 1, 0, 0, 0), ("job", "send", 22, 20, 1, 1), ("workflow", "order", 1, 1, 0, 0)]
    sent = before[1]
    assert 2 * SECOND < sent["wait_p50"] <= sent["wait_p99"] <= 3 * SECOND
    assert 0.1 * SECOND < sent["run_p50"] <= 0.15 * SECOND
    assert 60 * SECOND < sent["run_p99"] <= 90 * SECOND
    assert before[0]["wait_p50"] is None

    db.server.restart()
    with db.connect() as conn:
        assert history(conn, "'q'") == before
        conn.execute("SELECT capstan.queue_purge('q')")
        eventually(lambda: total(conn, "depth") == 0, "the depth to fall")


def test_any_number_of_names_take_a_bounded_number_of_rows_and_lose_no_count(db):
    with db.connect() as conn:
        conn.execute("SET synchronous_commit = off")
        conn.execute("SELECT count(capstan.queue_enqueue('q', '1', name => 'a' || n)) FROM generate_series(1, 3000) n")
        conn.execute(
            """DO $$ BEGIN FOR n IN 1..3000 LOOP
                PERFORM capstan.queue_enqueue('q', '1', name => 'b' || n); COMMIT;
            END LOOP; END $$"""
        )
        eventually(lambda: total(conn, "enqueued") == 6000, "every job to be counted")
        assert sum(row["enqueued"] for row in history(conn, "'q'") if row["other_names"]) >= 5900
        assert max(column(conn, "SELECT count(*) FROM capstan.history GROUP BY seconds, starts_at")) <= 52


def test_it_thins_out_with_age(db):
    widths = "SELECT bucket_width FROM capstan.queue_history('q', '-infinity') WHERE enqueued > 0"
    minute, five_minutes, hour = 60 * SECOND, 300 * SECOND, 3600 * SECOND
    with db.connect() as conn:
        conn.execute("SET session_replication_role = replica")
        for days_later, expected in [
            (0, [minute]),
            (2, [five_minutes, minute]),
            (2, [hour, five_minutes, minute]),
            (32, [hour, hour, minute]),
        ]:
            with conn.transaction():
                conn.execute("LOCK capstan.history")
                conn.execute("UPDATE capstan.history SET starts_at = starts_at - %s * interval '24 h'", [days_later])
            conn.execute("SELECT capstan.queue_cancel(capstan.queue_enqueue('q', '1'))")
            eventually(lambda: column(conn, widths) == expected, f"buckets of {expected}")
        assert value(conn, "SELECT count(*) FROM capstan.history") == 5

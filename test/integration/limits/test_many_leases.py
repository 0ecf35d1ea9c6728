"""Limits on very many leases stay exact, and a claim does not read them."""

import pytest

from support.queries import buffers, column, value

LEASES = 10_000
CLAIM = "SELECT * FROM capstan.queue_claim('q', 'w')"
CYCLE = "SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('q', 'w')"
LIMITS = ["concurrency", "worker_concurrency", "partition_concurrency", "partition_worker_concurrency"]


def start(conn, limit, leases):
    """Leaves the queue at its limit, with work waiting, and returns the leases."""
    conn.execute("SET capstan.fake_now = '2030-01-01'")
    conn.execute(f"SELECT capstan.queue_configure('q', {limit} => {leases}, lease_duration => '1 hour')")
    conn.execute(
        """SELECT capstan.queue_enqueue_batch('q', array_fill('1'::jsonb, size),
                                              partition_keys => array_fill('a'::text, size))
           FROM (SELECT ARRAY[%s + 600] AS size) AS jobs""",
        [leases],
    )
    held = column(conn, "SELECT lease FROM capstan.queue_claim('q', 'w', 100000)")
    assert len(held) == leases
    return held


def ack(conn, *leases):
    assert value(conn, "SELECT capstan.queue_ack_batch(%s)", list(leases)) == len(leases)


def room(conn):
    with conn.transaction(force_rollback=True):
        return value(conn, "SELECT count(*) FROM capstan.queue_claim('q', 'w', 100)")


@pytest.mark.parametrize("limit", LIMITS)
def test_a_claim_does_not_read_the_running_leases(db, conn, limit):
    held = start(conn, limit, LEASES)
    with db.connect() as other, other.transaction():
        # An open transaction from before the leases were first counted.
        other.execute("SET capstan.fake_now = '2030-01-01'")
        ack(other, *held[:500])
        assert room(conn) == 0
        assert buffers(conn, CLAIM, rows=0) < 50
    conn.execute(
        "SELECT count(capstan.queue_heartbeat(lease, '2 hours')) FROM unnest(%s::uuid[]) AS lease", [held[-2000:]]
    )
    assert sum(buffers(conn, CYCLE, rows=1) for _ in range(20)) / 20 < 100
    assert value(conn, "SELECT count(*) FROM capstan.queue_claim('q', 'w', 100000)") == 500


@pytest.mark.parametrize("limit", LIMITS)
def test_leases_stop_counting_as_they_lapse(conn, limit):
    held = start(conn, limit, 100)
    assert room(conn) == 0
    conn.execute("SELECT capstan.queue_heartbeat(lease, '1 minute') FROM unnest(%s::uuid[]) AS lease", [held[:3]])
    conn.execute("SET capstan.fake_now = '2030-01-01 00:01'")
    assert room(conn) == 0
    conn.execute("SET capstan.fake_now = '2030-01-01 00:01:00.000001'")
    assert room(conn) == 3


def test_leases_that_are_deleted_by_hand_stop_counting(conn):
    start(conn, "concurrency", 100)
    assert room(conn) == 0
    conn.execute(
        "DELETE FROM capstan.entry WHERE id IN (SELECT id FROM capstan.jobs WHERE state = 'processing' LIMIT 7)"
    )
    assert room(conn) == 7


def test_prepared_transactions_count_through_a_crash(new_server):
    server = new_server(capstan__maintenance=False)
    db = server.create_database()
    with db.connect() as conn:
        held = start(conn, "concurrency", 100)
        ack(conn, *held[:3])
        conn.execute("BEGIN; SAVEPOINT a; SELECT capstan.queue_claim('q', 'w', 2); PREPARE TRANSACTION 'claim'")
        conn.execute("BEGIN")
        ack(conn, *held[3:7])
        conn.execute("PREPARE TRANSACTION 'ack'")
        assert room(conn) == 1
    server.restart("immediate")
    with db.connect() as conn:
        conn.execute("SET capstan.fake_now = '2030-01-01'")
        assert [room(conn), room(conn)] == [1, 1]
        conn.execute("ROLLBACK PREPARED 'claim'")
        assert room(conn) == 3
        conn.execute("COMMIT PREPARED 'ack'")
        assert room(conn) == 7


def test_a_limit_holds_when_its_open_changes_do_not_fit_in_memory(new_server):
    with new_server(capstan__hint_memory="256kB", capstan__maintenance=False).create_database().connect() as conn:
        held = start(conn, "concurrency", 2000)
        assert room(conn) == 0
        with conn.transaction():
            conn.execute(
                "SELECT count(capstan.queue_heartbeat(lease, '2 hours')) FROM unnest(%s::uuid[]) AS lease", [held]
            )
            ack(conn, *held[:5])
            assert [room(conn), room(conn)] == [5, 5]
        assert [room(conn), room(conn)] == [5, 5]

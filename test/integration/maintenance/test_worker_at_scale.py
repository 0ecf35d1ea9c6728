"""The background worker among very many queues, and with a large backlog to count."""

import pytest

from support.maintenance import PRELOAD, complaints, start_worker
from support.queries import column, value
from support.waiting import eventually
from support.workflows import begin, complete, recv, send, suspend

QUEUES = 2000
COUNTS = (
    "queue, consumer_group, kind, ready, delayed, processing, lapsed, expired, dead, done, oldest_ready_age IS NULL"
)


@pytest.fixture
def server(new_server):
    return new_server(PRELOAD, autovacuum=False, capstan__stats_interval=0, capstan__recheck_interval="100ms")


@pytest.fixture
def db(server):
    return server.create_database()


@pytest.fixture
def many_queues(db, conn):
    conn.execute(
        """SELECT count(capstan.queue_configure('q' || n, notify => true, workflow_retention => '0'))
           FROM generate_series(1, %s::int) AS n""",
        [QUEUES],
    )
    start_worker(db)


def is_announced(conn, queue):
    heard = []

    def note(notification):
        heard.append(notification.payload)

    conn.add_notify_handler(note)
    conn.execute("LISTEN capstan")
    eventually(lambda: conn.execute("SELECT") and queue in heard, f"a notification for {queue}")
    conn.remove_notify_handler(note)
    return True


@pytest.mark.parametrize("backlog", ["none", "delayed"])
def test_an_idle_round_does_not_read_each_queue(conn, many_queues, backlog):
    if backlog == "delayed":
        conn.execute("SELECT capstan.queue_enqueue(queue, '1', delay => '1 day') FROM capstan.queue")
    # The worker reports its reads together with its commits, one for each chore.
    progress = """SELECT pg_stat_get_numscans('capstan.queue_pkey'::regclass),
                         pg_stat_get_blocks_fetched('capstan.queue'::regclass), xact_commit
                  FROM pg_stat_database WHERE datname = current_database()"""

    def reads_during_many_chores():
        scans, blocks, commits = conn.execute(progress).fetchone()
        later = eventually(lambda: (row := conn.execute(progress).fetchone())[2] > commits + 150 and row)
        return later[0] - scans + later[1] - blocks

    eventually(lambda: reads_during_many_chores() < 50, "an idle stretch")


def test_every_kind_of_work_is_announced_among_many_queues(conn, many_queues):
    conn.execute("SELECT capstan.queue_enqueue('q1', '1')")
    assert is_announced(conn, "q1")
    conn.execute("SELECT capstan.queue_purge('q1')")
    conn.execute("SELECT capstan.queue_enqueue('q2', '1', partition_key => 'p', delay => '500ms')")
    assert is_announced(conn, "q2")
    conn.execute("SELECT capstan.queue_subscribe('q3', 'group'); SELECT capstan.queue_enqueue('q3', '1')")
    assert is_announced(conn, "q3")
    conn.execute("SELECT capstan.workflow_start('flow', queue => 'q4')")
    assert is_announced(conn, "q4")
    with conn.transaction():
        lease = begin(conn, "sleeper", "q5")
        recv(conn, lease)
        suspend(conn, lease)
    send(conn, "sleeper", 1)
    assert is_announced(conn, "q5")
    conn.execute("SELECT capstan.queue_configure('late', notify => true); SELECT capstan.queue_enqueue('late', '1')")
    assert is_announced(conn, "late")


def test_retention_comes_round_to_each_of_many_queues(conn, many_queues):
    for number in (1, QUEUES // 2, QUEUES):
        complete(conn, begin(conn, f"w{number}", f"q{number}"))
    eventually(lambda: value(conn, "SELECT count(*) FROM capstan.workflows") == 0)


def fill(conn):
    conn.execute(
        """SELECT capstan.queue_subscribe('fan', name) FROM unnest('{a,b,c}'::text[]) AS name;
           SELECT capstan.queue_enqueue_batch('fan', array_fill('1'::jsonb, '{12000}'));
           SELECT capstan.queue_configure('empty', done_retention => '1 day');
           SELECT capstan.queue_configure('mixed', done_retention => '1 day', max_attempts => 1);
           SELECT capstan.queue_enqueue_batch('mixed', array_fill('1'::jsonb, '{10}'));
           SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('mixed', 'w', 1);
           SELECT capstan.queue_fail(lease, 'no') FROM capstan.queue_claim('mixed', 'w', 2);
           SELECT capstan.queue_claim('mixed', 'w', 3);
           SELECT capstan.queue_enqueue('mixed', '1', delay => '1 day');
           SELECT capstan.workflow_start('flow', queue => 'mixed', max_attempts => 1) FROM generate_series(1, 3);
           SELECT capstan.workflow_retry(lease) FROM capstan.workflow_claim('mixed', 'w', 1)"""
    )


def test_a_count_in_slices_agrees_with_queue_stats(server, db, conn):
    conn.execute("SELECT capstan.queue_enqueue('gone', '1'); SELECT capstan.refresh_queue_stats()")
    conn.execute("SELECT capstan.queue_purge('gone')")
    fill(conn)
    conn.execute("SELECT capstan.queue_enqueue('late', '1')")
    with conn.transaction():
        conn.execute("SELECT capstan.queue_claim('late', 'w', lease_duration => '2s')")
        conn.execute("SELECT capstan.queue_enqueue('late', '1', expires_in => '2s')")

    def counts(view):
        return conn.execute(f"SELECT {COUNTS} FROM capstan.{view} ORDER BY 1, 2, 3").fetchall()

    with db.connect(autocommit=False) as holder:
        # The sweep leaves a locked row lapsed or expired.
        holder.execute("SELECT FROM capstan.entry WHERE queue = 'late' FOR UPDATE")
        eventually(lambda: value(conn, "SELECT processing FROM capstan.queue_stats WHERE queue = 'late'") == 0)
        server.configure(capstan__stats_interval="100ms")
        eventually(lambda: counts("queue_stats_snapshot") == counts("queue_stats"))
    assert complaints(server) == []


def test_a_count_in_slices_gives_way_to_a_refresh_that_was_made_meanwhile(server, db, conn):
    fill(conn)
    conn.execute("SELECT capstan.refresh_queue_stats()")
    with db.connect(autocommit=False) as by_hand:
        by_hand.execute("LOCK capstan.stats_refresh")
        server.configure(capstan__stats_interval="1h")
        is_blocked = "SELECT count(*) FROM pg_stat_activity WHERE %s = ANY (pg_blocking_pids(pid))"
        eventually(lambda: value(conn, is_blocked, by_hand.info.backend_pid), "the count to reach its end")
        refreshed_at = value(by_hand, "SELECT capstan.refresh_queue_stats()")
        by_hand.commit()
    is_at_rest = "SELECT count(*) FROM pg_stat_activity WHERE backend_type ~ 'maintenance' AND xact_start IS NULL"
    eventually(lambda: value(conn, is_at_rest), "the worker to rest")
    assert value(conn, "SELECT refreshed_at FROM capstan.stats_refresh") == refreshed_at


def test_the_sweep_takes_turns_with_a_count(server, db, conn):
    # The worker finds both chores due when it starts. A count in one piece would follow the first 1,000 deaths.
    server.configure(capstan__maintenance=False, capstan__stats_interval="1h")
    eventually(lambda: value(conn, "SHOW capstan.maintenance") == "off")
    conn.execute("SELECT capstan.queue_enqueue_batch('backlog', array_fill('1'::jsonb, '{40000}'))")
    conn.execute("SELECT capstan.queue_enqueue_batch('expiring', array_fill('1'::jsonb, '{3000}'), expires_in => '0')")
    server.configure(capstan__maintenance=True)
    eventually(lambda: value(conn, "SHOW capstan.maintenance") == "on")
    start_worker(db)
    counted = "SELECT dead FROM capstan.queue_stats_snapshot WHERE queue = 'expiring'"
    assert eventually(lambda: column(conn, counted)) == [3000]

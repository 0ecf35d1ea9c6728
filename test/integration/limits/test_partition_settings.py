"""Limits and pauses of single partitions: beside open transactions, and in great numbers."""

import pytest

from support.queries import buffers, column, value

CLAIM = "SELECT partition_key FROM capstan.queue_claim('q', 'w')"


def configure(arguments):
    return f"SELECT capstan.partition_configure('q', 'a', {arguments})"


def assert_blocked(conn):
    """Several times, so that the hints learn of it."""
    for _ in range(3):
        assert column(conn, CLAIM) == []


@pytest.fixture(autouse=True)
def backlog(conn):
    conn.execute("SELECT capstan.queue_configure('q', fair => true)")
    conn.execute("SELECT capstan.queue_enqueue('q', '1', partition_key => 'a') FROM generate_series(1, 5)")


NONE_FOR_ALL = "SELECT capstan.queue_configure('q', partition_concurrency => 0)"
ANOTHER = "SELECT capstan.partition_configure('q', 'b', 1), capstan.queue_pause('q', 'b')"
PAUSE = "SELECT capstan.queue_pause('q', 'a')"
RESUME = "SELECT capstan.queue_resume('q', 'a')"
RESET = configure("reset => '{concurrency}'")


@pytest.mark.parametrize(
    ("block", "lift"),
    [
        ([NONE_FOR_ALL], configure("1")),
        ([NONE_FOR_ALL, ANOTHER], configure("1")),
        ([ANOTHER, configure("0")], configure("1")),
        ([ANOTHER, configure("0")], RESET),
        ([ANOTHER, configure("rate_limit => 0, rate_period => '1 day'")], configure("rate_limit => 1")),
        ([ANOTHER, PAUSE], RESUME),
        ([ANOTHER, configure("0")], "UPDATE capstan.partition_setting SET concurrency = 1"),
        ([ANOTHER, PAUSE], "DELETE FROM capstan.partition_pause WHERE partition_key = 'a'"),
    ],
)
def test_a_partition_opens_when_the_change_commits(db, conn, block, lift):
    for statement in block:
        conn.execute(statement)
    assert_blocked(conn)
    with db.connect() as admin, admin.transaction():
        admin.execute(lift)
        assert_blocked(conn)
    assert column(conn, CLAIM) == ["a"]


@pytest.mark.parametrize("block", [configure("0"), RESET, PAUSE])
def test_a_change_that_is_rolled_back_blocks_nothing(conn, block):
    for statement in (NONE_FOR_ALL, ANOTHER, configure("1")):
        conn.execute(statement)
    with conn.transaction(force_rollback=True):
        conn.execute(block)
        assert_blocked(conn)
    assert column(conn, CLAIM) == ["a"]


def test_a_claim_costs_the_same_beside_many_settings_even_just_after_a_change(db, conn):
    cycle = "SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('q', 'w')"
    conn.execute(
        """SELECT count(capstan.partition_configure('q', n::text, 1, 5, '1 s', 2)) FROM generate_series(1, 100000) AS n;
           SELECT count(capstan.queue_pause('q', n::text)) FROM generate_series(1, 10000) AS n"""
    )
    assert value(conn, "SELECT count(*) FROM capstan.partitions") == 100_000
    conn.execute(cycle)
    with db.connect() as admin:
        for change in (configure("9"), "SELECT capstan.queue_pause('q', 'b')", "SELECT capstan.queue_resume('q', 'b')"):
            admin.execute(change)
            assert buffers(conn, cycle, rows=1) < 200

"""A claim under limits does bounded work, counted in buffers. CAPSTAN_LONG=1 makes the backlogs ten times longer."""

import os

import pytest

from support.partitions import claim, configure, cycle_cost, fill
from support.queries import buffers

BACKLOG = 1_000_000 if os.environ.get("CAPSTAN_LONG") else 100_000
PER_PARTITION = ["partition_concurrency => 1", "ordered => true"]


@pytest.fixture
def held_snapshot(db):
    with db.connect() as onlooker:
        onlooker.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        yield


def churn(conn, queue, cycles):
    conn.execute(
        f"""DO $$ BEGIN FOR cycle IN 1..{cycles} LOOP
                PERFORM capstan.queue_ack(lease) FROM capstan.queue_claim('{queue}', 'w');
                ASSERT FOUND;
                COMMIT;
            END LOOP; END $$"""
    )


def assert_flat(small, large):
    """Deeper indexes may add a few buffers. A walk over the backlog adds hundreds."""
    assert large <= 1.5 * small + 10


@pytest.mark.parametrize("limit", PER_PARTITION)
def test_a_blocked_partition_neither_hides_nor_slows_the_others(conn, limit):
    costs = []
    for queue, backlog in (("small", 10), ("large", BACKLOG)):
        configure(conn, queue, limit)
        fill(conn, queue, backlog + 1, "'blocked'")
        assert claim(conn, queue) == ["blocked"]
        fill(conn, queue, 2, "'other-' || n")
        two_claims = f"SELECT * FROM capstan.queue_claim('{queue}', 'w') WHERE partition_key = 'other-%d'"
        cost = buffers(conn, two_claims % 0, rows=1) + buffers(conn, two_claims % 1, rows=1)
        cost += buffers(conn, f"SELECT * FROM capstan.queue_claim('{queue}', 'w')", rows=0)
        costs.append(cost + buffers(conn, f"SELECT * FROM capstan.queue_explain('{queue}')", rows=1))
    assert_flat(*costs)


def test_a_paused_partition_does_not_slow_the_others(conn):
    costs = []
    for queue, backlog in (("small", 10), ("large", BACKLOG // 5)):
        fill(conn, queue, backlog, "'paused'")
        conn.execute("SELECT capstan.queue_pause(%s, 'paused')", [queue])
        fill(conn, queue, 30, "'other'")
        costs.append(cycle_cost(conn, queue))
    assert_flat(*costs)


@pytest.mark.parametrize("limit", [*PER_PARTITION, "fair => true"])
def test_partitions_that_are_not_yet_due_cost_nothing(conn, held_snapshot, limit):
    costs = []
    for queue, partitions in (("small", 10), ("large", BACKLOG // 10)):
        configure(conn, queue, limit)
        fill(conn, queue, partitions, "n", ", delay => '1 day', priority => 1")
        fill(conn, queue, 30, "'due-' || n")
        costs.append(cycle_cost(conn, queue))
    assert_flat(*costs)


@pytest.mark.parametrize("limit", [*PER_PARTITION, "partition_rate_limit => 1, partition_rate_period => '1 day'"])
def test_many_blocked_partitions_cost_nothing(conn, limit):
    costs = []
    for queue, partitions in (("small", 5), ("large", 1000)):
        configure(conn, queue, limit)
        fill(conn, queue, 2 * partitions, "n / 2")
        assert len(claim(conn, queue, partitions)) == partitions
        fill(conn, queue, 30, "'free-' || n")
        costs.append(cycle_cost(conn, queue))
    assert_flat(*costs)


@pytest.mark.parametrize("partitions", [3, 2000])
@pytest.mark.parametrize(
    "limit",
    [
        "ordered => true",
        "fair => true",
        "concurrency => 50, worker_concurrency => 50, partition_concurrency => 5",
        "rate_limit => 9999, rate_period => '1 day', partition_rate_limit => 9999, partition_rate_period => '1 day'",
    ],
)
def test_limits_stay_cheap_behind_a_held_snapshot(conn, held_snapshot, limit, partitions):
    configure(conn, "q", limit)
    fill(conn, "q", 6100, f"n % {partitions}")
    before = cycle_cost(conn, "q")
    churn(conn, "q", 4000)
    assert_flat(before, cycle_cost(conn, "q"))


def test_a_rate_limit_that_binds_does_not_cost_its_whole_window(conn):
    costs = []
    for queue, limit in (("small", 10), ("large", 1000)):
        configure(conn, queue, f"rate_limit => {limit}, rate_period => '1 day'")
        fill(conn, queue, limit + 1, "NULL")
        churn(conn, queue, limit)
        assert claim(conn, queue) == []
        costs.append(buffers(conn, f"SELECT * FROM capstan.queue_claim('{queue}', 'w')", rows=0))
    assert_flat(*costs)


def test_one_key_stays_cheap_behind_a_held_snapshot(conn, held_snapshot):
    enqueue = "SELECT capstan.queue_enqueue('q', '1', dedup_key => 'k', on_conflict => 'keep')"
    costs = []
    for _ in range(1000):
        costs.append(buffers(conn, enqueue, rows=1))
        churn(conn, "q", 1)
    assert_flat(sum(costs[10:30]) / 20, sum(costs[-20:]) / 20)


def test_a_tenant_behind_a_huge_backlog_is_served_within_one_round(conn):
    configure(conn, "q", "fair => true")
    fill(conn, "q", BACKLOG, "'whale'")
    assert claim(conn, "q", 3) == ["whale"] * 3
    fill(conn, "q", 1, "'minnow'")
    assert sorted(claim(conn, "q") + claim(conn, "q")) == ["minnow", "whale"]


def test_a_rate_limit_finds_its_claims_behind_several_index_pages_of_rolled_back_ones(conn):
    configure(conn, "q", "rate_limit => 5, rate_period => '1 day'")
    fill(conn, "q", 20, "NULL")
    churn(conn, "q", 4)
    for _ in range(500):
        with conn.transaction(force_rollback=True):
            assert len(claim(conn, "q")) == 1
    assert len(claim(conn, "q", 10)) == 1

"""With default settings, a claim and its ack stay cheap and `fair` keeps its promise in any shape of queue."""

from collections import Counter

import pytest

from support.partitions import claim, configure, cycle_cost, fill
from support.queries import buffers

MOST_BUFFERS = 200
SCORED = """SELECT count(capstan.queue_enqueue('q', '1', priority => (n::bigint * 7919 %% 1000003)::integer,
                                               partition_key => %s))
            FROM generate_series(1, %s) AS n"""


def test_two_fair_queues_with_one_large_partition_among_many(conn):
    for queue in "ab":
        configure(conn, queue, "fair => true")
        fill(conn, queue, 1000, "'large'")
        fill(conn, queue, 100_000, "n")
    served = Counter(key for _ in range(300) for queue in "ab" for key in claim(conn, queue))
    assert served["large"] <= 2
    assert max(cycle_cost(conn, queue, 150) for queue in "ab") <= MOST_BUFFERS


def test_a_small_tenant_is_served_beside_many_delayed_partitions(conn):
    configure(conn, "q", "fair => true")
    fill(conn, "q", 300_000, "n", ", delay => '1 day'")
    fill(conn, "q", 1000, "'large'")
    assert claim(conn, "q") == ["large"]
    fill(conn, "q", 5, "'small'")
    assert [key for _ in range(10) for key in claim(conn, "q")].count("small") == 5
    assert cycle_cost(conn, "q") <= MOST_BUFFERS


@pytest.mark.parametrize(
    ("settings", "partition", "jobs"),
    [("max_attempts => 3", None, 250_000), ("fair => true, partition_concurrency => 1", "only", 20_000)],
)
def test_priorities_that_are_scores(conn, settings, partition, jobs):
    configure(conn, "q", settings)
    assert claim(conn, "q") == []
    conn.execute(SCORED, [partition, jobs])
    assert cycle_cost(conn, "q", 300) <= MOST_BUFFERS
    best = conn.execute("SELECT max(priority) FROM capstan.jobs").fetchall()
    assert conn.execute("SELECT priority FROM capstan.queue_claim('q', 'w')").fetchall() == best
    assert buffers(conn, "SELECT FROM capstan.queue_claim('q', 'w')", rows=0 if partition else 1) <= MOST_BUFFERS


@pytest.mark.parametrize(("ending", "left"), [("COMMIT", 100), ("ROLLBACK", 0)])
def test_an_open_transaction_has_enqueued_to_many_partitions(db, conn, ending, left):
    configure(conn, "q", "fair => true")
    fill(conn, "q", 23, "'committed'")
    assert claim(conn, "q") == ["committed"]
    with db.connect() as producer:
        producer.execute("BEGIN")
        fill(producer, "q", 100_000 if left else 1000, "n")
        assert claim(conn, "q") == ["committed"]
        assert cycle_cost(conn, "q") <= MOST_BUFFERS
        assert claim(conn, "q") == []
        producer.execute(ending)
    assert len(claim(conn, "q", 100)) == left


def test_a_transaction_sees_its_own_jobs_that_others_have_passed_over(db, conn):
    configure(conn, "q", "fair => true")
    with db.connect() as producer:
        producer.execute(
            """BEGIN; DO $$ BEGIN FOR n IN 1..500 LOOP
                   BEGIN PERFORM capstan.queue_enqueue('q', '1', partition_key => n::text);
                   EXCEPTION WHEN division_by_zero THEN NULL; END;
               END LOOP; END $$"""
        )
        assert claim(conn, "q") == claim(conn, "q") == []
        assert buffers(conn, "SELECT FROM capstan.queue_claim('q', 'w')", rows=0) <= 20
        producer.execute("SAVEPOINT before_claims")
        assert len([key for _ in range(499) for key in claim(producer, "q")]) == 499
        assert buffers(producer, "SELECT FROM capstan.queue_claim('q', 'w')", rows=1) <= MOST_BUFFERS
        producer.execute("ROLLBACK TO before_claims")
        assert len(claim(producer, "q", 1000)) == 500


@pytest.mark.parametrize("fair", ["true", "false"])
def test_one_worker_holds_many_partitions(conn, fair):
    configure(conn, "q", f"partition_worker_concurrency => 1, fair => {fair}")
    fill(conn, "q", 30_000, "n % 10000")
    leases = conn.execute("SELECT lease, partition_key FROM capstan.queue_claim('q', 'w', 10000)").fetchall()
    assert claim(conn, "q") == claim(conn, "q") == []
    assert buffers(conn, "SELECT FROM capstan.queue_claim('q', 'w')", rows=0) <= MOST_BUFFERS
    assert conn.execute("SELECT FROM capstan.queue_claim('q', 'other')").rowcount == 1

    lease, partition = leases[5000]
    conn.execute("SELECT capstan.queue_ack(%s)", [lease])
    assert claim(conn, "q", 5) == [partition]
    fill(conn, "q", 30, "'new'")
    assert cycle_cost(conn, "q") <= MOST_BUFFERS


@pytest.mark.parametrize("size", [1, 7, 600])
def test_partitions_get_claims_in_proportion_to_their_weights(conn, size):
    configure(conn, "q", "fair => true")
    conn.execute(
        "SELECT capstan.partition_configure('q', weight::text, weight => weight) FROM unnest('{2, 7}'::int[]) AS weight"
    )
    fill(conn, "q", 3000, "(ARRAY[1, 2, 7])[n / 1000 + 1]")
    served = Counter([key for _ in range(600 // size + 1) for key in claim(conn, "q", size)][:600])
    assert all(abs(served[str(weight)] - 60 * weight) <= weight for weight in (1, 2, 7))


def fill_lines(conn, count, partition, line):
    conn.execute(
        f"""SELECT count(*) FROM (
                SELECT capstan.queue_enqueue_batch('q', array_agg(to_jsonb(n)), order_keys => array_agg(({line})::text),
                                                   partition_keys => array_agg(({partition})::text))
                FROM generate_series(0, {count} - 1) AS n) AS batch"""
    )


@pytest.mark.parametrize("fair", ["true", "false"])
@pytest.mark.parametrize("tenants", [1, 300])
def test_blocked_lines_are_not_in_the_way_of_their_tenants_other_lines(conn, fair, tenants):
    configure(conn, "q", f"ordered => true, partition_concurrency => 9999, fair => {fair}")
    fill_lines(conn, 9000, f"n % {tenants}", "'stuck ' || n % 3000")
    assert len(claim(conn, "q", 5000)) == 3000
    fill_lines(conn, 3000, f"n % {tenants}", "'open ' || n % 600")
    cycle_cost(conn, "q", tenants + 1)
    assert cycle_cost(conn, "q", 100) <= MOST_BUFFERS
    assert len(claim(conn, "q", 5000)) == 600
    assert claim(conn, "q") == claim(conn, "q") == []
    assert buffers(conn, "SELECT FROM capstan.queue_claim('q', 'w')", rows=0) <= MOST_BUFFERS


def test_a_line_is_ordered_and_its_tenant_is_limited(conn):
    configure(conn, "q", "ordered => true, partition_concurrency => 2")
    fill_lines(conn, 8, "'acme'", "n / 2")
    fill_lines(conn, 1, "'globex'", "0")
    take = "SELECT payload, lease FROM capstan.queue_claim('q', 'w', 9)"
    leases = dict(conn.execute(take))
    assert list(leases) == [0, 2]
    conn.execute("SELECT capstan.queue_ack(%s)", [leases[0]])
    assert list(dict(conn.execute(take))) == [1]
    reason, detail = conn.execute(
        "SELECT reason, detail FROM capstan.queue_explain('q', partition_key => 'globex')"
    ).fetchone()
    assert (reason, detail) == ("ordered", 'line "0" is waiting for job 2')

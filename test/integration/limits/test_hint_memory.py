"""No promise depends on hints fitting: a queue that outgrows their memory stays fair, in order and cheap."""

from collections import Counter

import pytest

from support.partitions import claim, configure, cycle_cost, fill
from support.queries import buffers, value

CHECK = "SELECT ok FROM capstan.health() WHERE check_name = 'hint_memory'"
DRAIN = "SELECT count(capstan.queue_ack(lease)) FROM capstan.queue_claim('plain', 'w', %s)"


@pytest.fixture
def cramped(new_server):
    return new_server(capstan__hint_memory="512kB", capstan__maintenance=False)


def metric(conn, name):
    return int(value(conn, "SELECT capstan.metrics()").split(f"\ncapstan_{name} ")[1].split()[0])


def test_a_queue_with_too_many_partitions_is_reported_and_spares_another_database(cramped):
    plain, crowded = cramped.create_database(), cramped.create_database()
    with plain.connect() as conn, plain.connect() as holder, crowded.connect() as other:
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        conn.execute("SELECT capstan.queue_enqueue('plain', '1') FROM generate_series(1, 3010)")
        assert value(conn, DRAIN, 3000) == 3000
        assert value(conn, DRAIN, 1) == 1
        assert value(conn, CHECK)

        configure(other, "crowded", "fair => true")
        assert claim(other, "crowded") == []
        fill(other, "crowded", 20_000, "n")
        assert cycle_cost(other, "crowded", 300) <= 200

        assert buffers(conn, DRAIN % 1, rows=1) <= 200
        assert not value(conn, CHECK)
        assert metric(conn, "hint_foldings_total") > 0
        assert metric(conn, "hint_evictions_total") == 0


def test_every_partition_has_its_turn_in_each_round(cramped):
    with cramped.create_database().connect() as conn:
        configure(conn, "q", "fair => true")
        fill(conn, "q", 30_000, "n / 5")
        for _ in range(2):
            one_round = Counter(key for _ in range(60) for key in claim(conn, "q", 100))
            assert set(one_round.values()) == {1}
        assert metric(conn, "hint_foldings_total") > 0


@pytest.mark.parametrize("settings", ["max_attempts => 3", "partition_concurrency => 1", "ordered => true"])
def test_claim_order_holds_among_many_priorities_and_partitions(cramped, settings):
    with cramped.create_database().connect() as conn:
        configure(conn, "q", settings)
        fill(conn, "q", 100, "'blocked'", ", priority => 1000000")
        claim(conn, "q", 100)
        conn.execute(
            """SELECT count(capstan.queue_enqueue('q', '1', priority => n * 7919 % 4001, partition_key => n::text))
               FROM generate_series(1, 6000) AS n"""
        )
        expected = conn.execute(
            "SELECT partition_key FROM capstan.jobs WHERE priority < 1000000 ORDER BY priority DESC, run_at, id"
        ).fetchall()
        assert [(key,) for size in [1, 2999] * 3 for key in claim(conn, "q", size)] == expected
        assert metric(conn, "hint_foldings_total") > 0


def test_a_fair_queue_whose_hints_are_dropped_between_claims_starves_nobody(new_server):
    with new_server(capstan__hint_memory="256kB", capstan__maintenance=False).create_database().connect() as conn:
        configure(conn, "q", "fair => true")
        fill(conn, "q", 100, "'large'")
        fill(conn, "q", 20, "n")
        served = []
        for _ in range(10):
            conn.execute("SELECT count(*) FROM generate_series(1, 250) AS n, capstan.queue_claim('idle' || n, 'w')")
            served += claim(conn, "q")
        assert metric(conn, "hint_evictions_total") > 0
        assert served.count("large") <= 6


def test_blocked_partitions_among_open_ones_stay_out_of_the_way(cramped):
    with cramped.create_database().connect() as conn:
        configure(conn, "q", "partition_concurrency => 1")
        fill(conn, "q", 4000, "n % 2000")
        assert len(claim(conn, "q", 2000)) == 2000
        fill(conn, "q", 2000, "n + 2000")
        assert claim(conn, "q", 100) == [str(n) for n in range(2000, 2100)]
        cycle_cost(conn, "q", 50)
        assert cycle_cost(conn, "q", 200) <= 200
        assert metric(conn, "hint_foldings_total") > 0


@pytest.mark.parametrize("free_jobs", [0, 100])
def test_a_few_claims_learn_which_partitions_a_worker_holds(cramped, free_jobs):
    with cramped.create_database().connect() as conn:
        configure(conn, "q", "partition_worker_concurrency => 1")
        fill(conn, "q", 12_000, "n % 6000")
        assert len(claim(conn, "q", 6000)) == 6000
        fill(conn, "q", free_jobs, "'free'")
        cycle = "SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('q', 'w')"
        costs = [buffers(conn, cycle, rows=min(free_jobs, 1)) for _ in range(25)]
        assert sum(costs[5:]) / 20 <= 200, costs
        assert metric(conn, "hint_foldings_total") > 0

"""32 connections claim, heartbeat, lapse, roll back and ack. Their own log must show every limit kept.

A lease is logged as certainly valid from when its claim returned until just before the call that ended it,
or else until its deadline, all by the server's clock. So a slow machine can hide an overlap but not invent one.
Any error, such as a deadlock, ends the run. CAPSTAN_STRESS_ROUNDS makes it longer.
"""

import os
import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import datetime, timedelta

import pytest

from support.tallies import FORGET_TALLIES, make_tallies

CONNECTIONS = 32
ROUNDS = int(os.environ.get("CAPSTAN_STRESS_ROUNDS", 80))
PERIOD = timedelta(milliseconds=100)
SHORT_LEASE, LONG_LEASE = timedelta(milliseconds=15), timedelta(seconds=1)

SCENES = {
    "concurrency": dict(concurrency=8, worker_concurrency=3, partition_concurrency=2, partition_worker_concurrency=1),
    "rates": dict(rate_limit=25, rate_period=PERIOD, partition_rate_limit=5, partition_rate_period=PERIOD, fair=True),
    "ordered": dict(ordered=True, concurrency=5),
}
SCOPES = {
    "": lambda hold: None,
    "worker_": lambda hold: hold.worker,
    "partition_": lambda hold: hold.partition,
    "partition_worker_": lambda hold: (hold.partition, hold.worker),
}


@dataclass
class Hold:
    lease: object
    id: int
    partition: str
    worker: str
    claimed_at: datetime
    since: datetime
    until: datetime
    acked: bool = False


class Worker:
    def __init__(self, connection, number):
        self.connection, self.name, self.random = connection, f"worker-{number % 4}", random.Random(number)

    def play(self, rounds):
        return [hold for _ in range(rounds) for hold in self.round()]

    def round(self):
        length = self.random.choice((SHORT_LEASE, LONG_LEASE))
        if self.random.random() < 0.2:
            with self.connection.transaction(force_rollback=True):
                self.claim(length)
            return []
        holds = self.claim(length)
        time.sleep(0.002)
        for hold in holds:
            for _ in range(self.random.randrange(3)):
                self.heartbeat(hold, length)
            if self.random.random() < 0.2:
                with self.connection.transaction(force_rollback=True):
                    self.connection.execute("SELECT capstan.queue_ack(%s), pg_sleep(0.002)", [hold.lease])
            if length == LONG_LEASE or self.random.random() < 0.5:
                self.finish(hold)
        return holds

    def claim(self, length):
        rows = self.connection.execute(
            """SELECT lease, id, partition_key, %(worker)s::text, lease_expires_at - %(length)s,
                      clock_timestamp(), lease_expires_at
               FROM capstan.queue_claim('q', %(worker)s, %(count)s, lease_duration => %(length)s)""",
            dict(worker=self.name, count=self.random.randint(1, 3), length=length),
        )
        return [Hold(*row) for row in rows]

    def timed(self, call, *values):
        return self.connection.execute(f"SELECT clock_timestamp(), capstan.{call}", values).fetchone()

    def heartbeat(self, hold, length):
        before, renewed = self.timed("queue_heartbeat(%s, %s)", hold.lease, length)
        if renewed:
            hold.until = before + length

    def finish(self, hold):
        call = self.random.choice(["queue_ack(%s)"] * 4 + ["queue_retry(%s, delay => '3 ms')", "queue_release(%s)"])
        before, accepted = self.timed(call, hold.lease)
        hold.until = min(hold.until, before)
        hold.acked = accepted and "ack" in call


def run(db, conn, settings, rounds, meanwhile=None):
    options = "".join(f", {name} => %({name})s" for name in settings)
    conn.execute(f"SELECT capstan.queue_configure('q', max_attempts => 10000{options})", settings)
    jobs = CONNECTIONS * rounds * 2
    enqueue = (
        "SELECT count(capstan.queue_enqueue('q', '1', partition_key => (n %% 6)::text)) FROM generate_series(1, %s) n"
    )
    conn.execute(enqueue, [jobs])

    def play(number):
        with db.connect() as connection:
            return Worker(connection, number).play(rounds)

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        plays = [pool.submit(play, number) for number in range(CONNECTIONS)]
        while meanwhile and wait(plays, timeout=0.1).not_done:
            meanwhile()
        log = [hold for done in plays for hold in done.result()]
    acked = [hold.id for hold in log if hold.acked]
    assert len(set(acked)) == len(acked) > 0
    assert conn.execute("SELECT count(*) FROM capstan.jobs").fetchone() == (jobs - len(acked),)
    return sorted(log, key=lambda hold: hold.since)


def grouped(log, scope):
    groups = defaultdict(list)
    for hold in log:
        groups[scope(hold)].append(hold)
    return groups.values()


def most_at_once(spans):
    edges = sorted(edge for since, until in spans if since < until for edge in ((since, 1), (until, -1)))
    level = peak = 0
    for _, change in edges:
        level += change
        peak = max(peak, level)
    return peak


def peak_leases(log, scope):
    return max(most_at_once((hold.since, hold.until) for hold in holds) for holds in grouped(log, scope))


def peak_rate(log, scope):
    return max(most_at_once((h.claimed_at, h.claimed_at + PERIOD) for h in holds) for holds in grouped(log, scope))


def is_out_of_order(holds):
    return [hold.id for hold in holds] != sorted(hold.id for hold in holds)


def broken_limits(log, settings):
    peaks = {f"{prefix}concurrency": peak_leases(log, scope) for prefix, scope in SCOPES.items()}
    peaks |= {f"{prefix}rate_limit": peak_rate(log, scope) for prefix, scope in SCOPES.items()}
    broken = {name: peaks[name] for name in settings.keys() & peaks.keys() if peaks[name] > settings[name]}
    reordered = any(map(is_out_of_order, grouped(log, SCOPES["partition_"])))
    if settings.get("ordered") and (reordered or peaks["partition_concurrency"] > 1):
        broken["ordered"] = peaks["partition_concurrency"]
    return broken


@pytest.mark.parametrize("scene", SCENES)
def test_no_limit_is_overshot(db, conn, scene):
    log = run(db, conn, SCENES[scene], ROUNDS)
    assert peak_leases(log, lambda hold: hold.id) == 1
    assert broken_limits(log, SCENES[scene]) == {}


def test_no_limit_is_overshot_or_left_short_when_leases_are_tallied(db, conn):
    def tally_afresh():
        conn.execute(FORGET_TALLIES)
        conn.execute(make_tallies("q", "012345"))

    settings = SCENES["concurrency"]
    assert broken_limits(run(db, conn, settings, ROUNDS // 2, tally_afresh), settings) == {}
    conn.execute("SELECT capstan.queue_configure('q', reset => '{worker_concurrency, partition_worker_concurrency}')")
    conn.execute("SET capstan.fake_now = '2100-01-01'")
    assert conn.execute("SELECT count(*) FROM capstan.queue_claim('q', 'w', 100)").fetchone() == (8,)


def test_the_log_shows_overshoots_on_a_queue_with_no_limits(db, conn):
    claimed = dict(concurrency=1, worker_concurrency=1, rate_limit=1, ordered=True)
    assert broken_limits(run(db, conn, {}, 10), claimed).keys() == claimed.keys()

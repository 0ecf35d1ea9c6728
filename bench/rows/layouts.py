"""The table of entries beside two layouts that keep a lease in a narrow row.

All three are plain tables, written by SQL in batches, with the heap and index writes that the extension would make.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..database import Database, expect
from ..harness import Bench
from ..payloads import payload
from ..results import SUBJECT, Result, Samples

BATCH = 100

KEY = "id bigint, consumer_group text COLLATE \"C\" DEFAULT '', PRIMARY KEY (id, consumer_group)"
FIXED = """enqueued_at timestamptz DEFAULT now(), priority integer DEFAULT 0, queue text DEFAULT 'q'"""
STATE = """run_at timestamptz DEFAULT now(), claimed_at timestamptz, lease_expires_at timestamptz, lease_secret bigint,
           attempts integer DEFAULT 0, state "char" DEFAULT 'w', worker text, place bytea"""
WIDE = f"CREATE TABLE entry ({KEY}, {FIXED}, {STATE}, payload jsonb); CREATE INDEX ON entry (place);"

# As long as a real place, and in the same order: by lane, then by id.
PLACE = "'\\x{:02}000000000000000000000000000000000000'::bytea || int8send(id)".format
THESE = "id BETWEEN low AND high"
NEW = "FROM generate_series(low, high) AS id"
LEASE = "claimed_at = now(), lease_expires_at = now(), lease_secret = id, attempts = 1, state = 'r', worker = 'worker'"
RENEWAL = f"lease_expires_at = clock_timestamp(), place = {PLACE(3)}"


@dataclass(frozen=True)
class Layout:
    tables: str
    # PL/pgSQL for the jobs from `low` to `high`, by the name of the call.
    calls: dict[str, str]


LAYOUTS = {
    SUBJECT: Layout(
        WIDE,
        {
            "Enqueue": f"INSERT INTO entry (id, place, payload) SELECT id, {PLACE(1)}, given {NEW}",
            "Claim": f"UPDATE entry SET {LEASE}, place = {PLACE(2)} WHERE {THESE}",
            "Heartbeat": f"UPDATE entry SET {RENEWAL} WHERE {THESE}",
            "Ack": f"DELETE FROM entry WHERE {THESE}",
        },
    ),
    "payload apart": Layout(
        f"""CREATE TABLE entry ({KEY}, {FIXED}, {STATE}); CREATE INDEX ON entry (place);
            CREATE TABLE body (id bigint PRIMARY KEY, payload jsonb);""",
        {
            "Enqueue": f"""INSERT INTO entry (id, place) SELECT id, {PLACE(1)} {NEW};
                           INSERT INTO body SELECT id, given {NEW}""",
            "Claim": f"""UPDATE entry SET {LEASE}, place = {PLACE(2)} WHERE {THESE};
                         PERFORM payload FROM body WHERE {THESE}""",
            "Heartbeat": f"UPDATE entry SET {RENEWAL} WHERE {THESE}",
            "Ack": f"DELETE FROM entry WHERE {THESE}; DELETE FROM body WHERE {THESE}",
        },
    ),
    # The entry must still leave the index of pending jobs, or every claim would pass over the running ones.
    "lease apart": Layout(
        f"""CREATE TABLE entry ({KEY}, {FIXED}, {STATE}, payload jsonb);
            CREATE INDEX ON entry (place) WHERE place IS NOT NULL;
            CREATE TABLE lease ({KEY}, lease_expires_at timestamptz, place bytea); CREATE INDEX ON lease (place);""",
        {
            "Enqueue": f"INSERT INTO entry (id, place, payload) SELECT id, {PLACE(1)}, given {NEW}",
            "Claim": f"""UPDATE entry SET {LEASE}, place = NULL WHERE {THESE};
                         INSERT INTO lease (id, lease_expires_at, place) SELECT id, now(), {PLACE(2)} {NEW}""",
            "Heartbeat": f"UPDATE lease SET {RENEWAL} WHERE {THESE}",
            "Ack": f"DELETE FROM entry WHERE {THESE}; DELETE FROM lease WHERE {THESE}",
        },
    ),
}


def _measure(db: Database, statements: str, jobs: int, payload_size: int) -> tuple[float, float]:
    """Seconds and bytes of WAL for each job."""
    position = db.value("SELECT pg_current_wal_insert_lsn()")
    start = time.perf_counter()
    db.execute(
        f"""DO $$ DECLARE given jsonb := '{payload(payload_size)}'; high bigint; BEGIN
                FOR low IN 1 .. {jobs} BY {BATCH} LOOP high := low + {BATCH - 1}; {statements}; COMMIT; END LOOP;
            END $$"""
    )
    seconds = time.perf_counter() - start
    return seconds / jobs, float(db.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", position)) / jobs


def _live(db: Database, layout: Layout, jobs: int, payload_size: int) -> dict[str, tuple[float, float]]:
    """Takes a backlog through each call in turn."""
    db.execute(f"DROP TABLE IF EXISTS entry, body, lease; {layout.tables}")
    costs = {}
    for call, statements in layout.calls.items():
        costs[call] = _measure(db, statements, jobs, payload_size)
        expect("entries", db.value("SELECT count(*) FROM entry"), 0 if call == "Ack" else jobs)
    plain = [costs[call] for call in ("Enqueue", "Claim", "Ack")]
    costs["Enqueue, claim and ack"] = sum(cost[0] for cost in plain), sum(cost[1] for cost in plain)
    return costs


def layouts(bench: Bench) -> Iterator[Result]:
    """a model of the table of entries beside two with a narrow row for the lease"""
    db = bench.database()
    db.execute(f"SET synchronous_commit = {bench.commit}; SET enable_bitmapscan = off; SET enable_seqscan = off")
    for payload_size in (200, 1500):
        rates: dict[str, Samples] = defaultdict(lambda: defaultdict(list))
        wal: dict[str, Samples] = defaultdict(lambda: defaultdict(list))
        for _ in range(bench.options.rounds):
            for name, layout in LAYOUTS.items():
                for call, (seconds, size) in _live(db, layout, bench.size(30_000, BATCH), payload_size).items():
                    rates[call][name].append(round(1 / seconds))
                    wal[call][name].append(round(size))
        for call in rates:
            yield Result(f"Layouts: {call}, {payload_size:,} B", "jobs/s", dict(rates[call]))
            yield Result(f"Layouts: {call}, {payload_size:,} B, WAL", "B", dict(wal[call]))

"""Every program in examples/ does what its README says, against a real server."""

import subprocess
import sys

import pytest

from capstan_dev import ROOT, require_node_modules
from support.python_package import ON_THE_PATH
from support.queries import column, value
from support.waiting import eventually

EXAMPLES = ROOT / "examples"
JDBC_DRIVER = "/usr/share/java/postgresql.jar"
DEBIAN_GO_LIBRARIES = "/usr/share/gocode"


def python(environment, _scratch):
    environment |= ON_THE_PATH
    return [[sys.executable, EXAMPLES / "python" / name] for name in ("enqueue_emails.py", "send_emails.py")]


def node(_environment, _scratch):
    require_node_modules(EXAMPLES / "node")
    return [["node", EXAMPLES / "node" / name] for name in ("enqueue-emails.js", "send-emails.js")]


def java(environment, scratch):
    environment["JDBC_URL"] = "jdbc:postgresql://{PGHOST}:{PGPORT}/{PGDATABASE}?user={PGUSER}".format_map(environment)
    subprocess.run(["javac", "-Xlint:all", "-Werror", "-d", scratch, *EXAMPLES.glob("java/*.java")], check=True)
    return [["java", "-cp", f"{JDBC_DRIVER}:{scratch}", name] for name in ("EnqueueEmails", "SendEmails")]


def go(environment, scratch):
    environment |= {"PGSSLMODE": "disable", "GO111MODULE": "off", "GOPATH": DEBIAN_GO_LIBRARIES}
    environment["GOCACHE"] = str(ROOT / "build/go")
    subprocess.run(["go", "build", "-o", scratch, "./..."], cwd=EXAMPLES / "go", env=environment, check=True)
    return [[scratch / name] for name in ("enqueue-emails", "send-emails")]


@pytest.mark.parametrize("build", [python, node, java, go])
def test_a_worker_sends_what_its_producer_enqueued_and_retries_what_fails(db, conn, tmp_path, build):
    environment = db.environment()
    producer, worker = build(environment, tmp_path)
    conn.execute("SELECT capstan.queue_configure('emails', max_attempts => 2, backoff_base => '10 ms')")
    addresses = [f"user{number}@example.com" for number in range(25)] + ["o'neil \"\\ {,}@example.com"]

    ids = subprocess.check_output([*producer, "nobody", *addresses], env=environment, text=True).split()
    assert ids == column(conn, "SELECT id::text FROM capstan.jobs ORDER BY jobs.id")

    with subprocess.Popen(worker, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: column(conn, "SELECT state FROM capstan.jobs") == ["dead"])
            process.terminate()
            output, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == (143 if build is java else 0)  # The JVM reports the signal even after its hooks.
    assert sorted(output.splitlines()) == sorted(f"sent to {address}" for address in addresses)
    attempts, error = conn.execute("SELECT attempts, last_error FROM capstan.jobs").fetchone()
    assert attempts == 2 and "not an address: nobody" in error


def test_a_trigger_enqueues_with_the_rows_that_commit(conn):
    conn.execute((EXAMPLES / "sql/enqueue_from_trigger.sql").read_text())
    conn.execute("INSERT INTO account (email) VALUES ('a@example.com'), ('b@example.com')")
    conn.execute("INSERT INTO account (email) VALUES ('a@example.com') ON CONFLICT DO NOTHING")
    with conn.transaction(force_rollback=True):
        conn.execute("INSERT INTO account (email) VALUES ('c@example.com')")
    claimed = column(conn, "SELECT payload->>'to' FROM capstan.queue_claim('emails', 'worker', 10)")
    assert claimed == ["a@example.com", "b@example.com"]


def test_orders_are_shipped_or_refunded(db, conn):
    subprocess.run([sys.executable, EXAMPLES / "python/order_demo.py"], env=db.environment() | ON_THE_PATH, check=True)

    orders = conn.execute(
        """SELECT status, output->'parcels', ARRAY(SELECT cents FROM order_ledger WHERE order_id = workflow_id)
           FROM capstan.workflows WHERE name = 'fulfil_order' ORDER BY created_at"""
    )
    assert orders.fetchall() == [
        ("succeeded", ["parcel of rope", "parcel of anchor"], [4200]),
        ("failed", None, [4200, -4200]),
        ("cancelled", None, [4200, -4200]),
    ]
    assert value(conn, "SELECT count(*) FROM capstan.workflows WHERE parent_id IS NOT NULL") == 2

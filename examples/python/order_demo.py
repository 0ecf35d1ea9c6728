"""Plays the shop and the payment provider for three orders, and tells how each ends.

Usage: order_demo.py [COMMAND...]
The command starts a runner of the order workflows; by default, the Python one.
"""

import subprocess
import sys
import uuid
from pathlib import Path

import psycopg
from dispatcher import Connection
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

HERE = Path(__file__).parent


def place_order(conn: Connection, payment_timeout: str) -> str:
    """Returns once the order is charged, and waits for its payment."""
    order_id = f"order-{uuid.uuid4().hex[:6]}"
    order = {
        "items": ["rope", "anchor"],
        "cents": 4200,
        "payment_timeout": payment_timeout,
    }
    conn.execute(
        "SELECT capstan.workflow_start('fulfil_order', %s, %s, queue => 'orders')",
        [Jsonb(order), order_id],
    )
    conn.execute("SELECT capstan.workflow_get_event(%s, 'stage', '30 s')", [order_id])
    return order_id


def report(conn: Connection, order_id: str, story: str) -> tuple[str, int]:
    """Waits for the order to settle. Returns its status and the cents kept."""
    print(f"{order_id}: {story}", flush=True)
    (outcome,) = conn.execute("SELECT * FROM capstan.workflow_result(%s, wait => '30 s')", [order_id])
    (facts,) = conn.execute(
        """SELECT (SELECT string_agg(step_name, ', ' ORDER BY step_id)
                   FROM capstan.workflow_steps WHERE workflow_id = %(id)s) AS steps,
                  (SELECT sum(cents) FROM order_ledger WHERE order_id = %(id)s) AS kept
        """,
        {"id": order_id},
    )
    print(f"  steps:  {facts['steps']}")
    print(f"  result: {outcome['status']} {outcome['output'] or outcome['error']}")
    print(f"  ledger: {facts['kept']} cents kept", flush=True)
    return outcome["status"], facts["kept"]


def play(conn: Connection) -> bool:
    paid = place_order(conn, "1 hour")
    conn.execute(
        "SELECT capstan.workflow_send(%s, %s, topic => 'payment')",
        [paid, Jsonb({"paid": True})],
    )
    endings = [report(conn, paid, "the webhook confirms the payment")]

    unpaid = place_order(conn, "500 milliseconds")
    endings.append(report(conn, unpaid, "the webhook never comes"))

    regretted = place_order(conn, "1 hour")
    conn.execute("SELECT capstan.workflow_cancel(%s, graceful => true)", [[regretted]])
    endings.append(report(conn, regretted, "the customer cancels"))

    return endings == [("succeeded", 4200), ("failed", 0), ("cancelled", 0)]


def main() -> None:
    command = sys.argv[1:] or [sys.executable, str(HERE / "order_fulfilment.py")]
    with psycopg.connect(autocommit=True, row_factory=dict_row) as conn:
        conn.execute((HERE.parent / "sql" / "order_ledger.sql").read_text())
        with subprocess.Popen(command) as runner:
            try:
                as_expected = play(conn)
            finally:
                runner.terminate()
    if not as_expected:
        sys.exit("an order did not end as it should")


if __name__ == "__main__":
    main()

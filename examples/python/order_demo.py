"""Plays the shop and the payment provider for three orders, and tells how each ends."""

import logging
import sys
import uuid
from pathlib import Path
from typing import Any

import psycopg
from order_fulfilment import Receipt, app, fulfil_order
from pg_capstan import WorkflowError, WorkflowHandle

LEDGER = Path(__file__).resolve().parents[1] / "sql/order_ledger.sql"


def place_order(seconds_to_pay: float) -> WorkflowHandle[Receipt]:
    """Returns once the order is charged, and waits for its payment."""
    order = fulfil_order.using(id=f"order-{uuid.uuid4().hex[:6]}").start(["rope", "anchor"], 4200, seconds_to_pay)
    order.event("stage", timeout=30)
    return order


def report(conn: psycopg.Connection[Any], order: WorkflowHandle[Receipt], story: str) -> tuple[str, int]:
    """Waits for the order to settle. Returns its status and the cents kept."""
    print(f"{order.id}: {story}", flush=True)
    try:
        outcome = str(order.result(timeout=30))
    except WorkflowError as error:
        outcome = error.message
    ((kept,),) = conn.execute("SELECT sum(cents) FROM order_ledger WHERE order_id = %s", [order.id])
    print(f"  steps:  {', '.join(step['step_name'] for step in order.history()['steps'])}")
    print(f"  result: {order.status()}, {outcome}")
    print(f"  ledger: {kept} cents kept", flush=True)
    return order.status(), kept


def play(conn: psycopg.Connection[Any]) -> bool:
    paid = place_order(seconds_to_pay=3600)
    paid.send("payment", {"paid": True})
    endings = [report(conn, paid, "the webhook confirms the payment")]

    unpaid = place_order(seconds_to_pay=0.5)
    endings.append(report(conn, unpaid, "the webhook never comes"))

    regretted = place_order(seconds_to_pay=3600)
    regretted.cancel(graceful=True)
    endings.append(report(conn, regretted, "the customer cancels"))

    return endings == [("succeeded", 4200), ("failed", 0), ("cancelled", 0)]


def main() -> None:
    logging.disable()  # The report tells of the failures.
    with psycopg.connect(autocommit=True) as conn:
        conn.execute(LEDGER.read_bytes())
        with app, app.worker():
            if not play(conn):
                sys.exit("an order did not end as it should")


if __name__ == "__main__":
    main()

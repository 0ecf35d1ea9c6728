"""Charge, wait for the provider's webhook, ship, and refund if that falls through."""

from dataclasses import dataclass
from typing import Any

import psycopg
from pg_capstan import Capstan, Context

app = Capstan()


@dataclass
class Receipt:
    charge: str
    parcels: list[str]


def book(conn: psycopg.Connection[Any], order_id: str, entry: str, cents: int) -> None:
    conn.execute("INSERT INTO order_ledger VALUES (%s, %s, %s)", [order_id, entry, cents])


@app.workflow(queue="orders")
def ship_item(ctx: Context, item: str) -> str:
    ctx.sleep(0.2)
    return ctx.step("print label", lambda: f"parcel of {item}")


@app.workflow(queue="orders")
def fulfil_order(ctx: Context, items: list[str], cents: int, seconds_to_pay: float) -> Receipt:
    # A step may run twice: a real provider would get ctx.id as an idempotency key.
    charge = ctx.step("charge", lambda: f"charge-{ctx.id}")
    ctx.transaction("book charge", book, ctx.id, "charge", cents)
    try:
        ctx.set_event("stage", "awaiting payment")
        ctx.receive("payment", timeout=seconds_to_pay)
        return Receipt(charge, ctx.all([ctx.start(ship_item, item) for item in items]))
    except Exception:  # A timeout, a failed shipment or a graceful cancel.
        ctx.step("refund", lambda: f"refund-{charge}")
        ctx.transaction("book refund", book, ctx.id, "refund", -cents)
        raise

"""Charge, wait for the provider's webhook, ship, and refund if that falls through.

Its steps match those of ../node/order-fulfilment.js, so either can finish the
other's orders.
"""

import signal
from typing import TypedDict

from context import Context
from dispatcher import Connection, Dispatcher
from runner import run_workflows


class Order(TypedDict):
    items: list[str]
    cents: int
    payment_timeout: str


def book(context: Context, entry: str, cents: int) -> None:
    def insert(conn: Connection) -> None:
        values = [context.id, entry, cents]
        conn.execute("INSERT INTO order_ledger VALUES (%s, %s, %s)", values)

    context.transaction(f"book {entry}", insert)


def fulfil_order(context: Context, order: Order) -> object:
    # A step may run twice: a real provider would get context.id as an idempotency key.
    charge = context.step("charge", lambda: f"charge-{context.id}")
    book(context, "charge", order["cents"])
    try:
        context.set_event("stage", "awaiting payment")
        context.recv("payment", order["payment_timeout"])
        shipments = [context.start("ship_item", item) for item in order["items"]]
        return {"charge": charge, "parcels": context.results(shipments)}
    except Exception:  # A timeout, a failed shipment or a graceful cancel.
        context.step("refund", lambda: f"refund-{charge}")
        book(context, "refund", -order["cents"])
        raise


def ship_item(context: Context, item: str) -> str:
    context.sleep("200 milliseconds")
    return context.step("print label", lambda: f"parcel of {item}")


if __name__ == "__main__":
    dispatcher = Dispatcher("orders")
    signal.signal(signal.SIGTERM, lambda *_: dispatcher.stopping.set())
    run_workflows(dispatcher, {"fulfil_order": fulfil_order, "ship_item": ship_item})

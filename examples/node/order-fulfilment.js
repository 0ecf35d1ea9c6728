// Charge, wait for the payment provider's webhook, ship every item, and refund if that falls through.
// Its steps match those of ../python/order_fulfilment.py, so either can finish the other's orders.
import { Runner } from "./runner.js";

/**
 * @typedef {import("./context.js").Context} Context
 * @typedef {{ items: string[], cents: number, payment_timeout: string }} Order
 */

/** @type {(context: Context, entry: string, cents: number) => Promise<void>} */
function book(context, entry, cents) {
  return context.transaction(`book ${entry}`, async (client) => {
    await client.query("INSERT INTO order_ledger VALUES ($1, $2, $3)", [context.id, entry, cents]);
  });
}

/** @type {(context: Context, order: Order) => Promise<unknown>} */
async function fulfilOrder(context, order) {
  // A step may run twice, so a real provider would get context.id as its idempotency key.
  const charge = await context.step("charge", () => `charge-${context.id}`);
  await book(context, "charge", order.cents);
  try {
    await context.setEvent("stage", "awaiting payment");
    if ((await context.recv("payment", order.payment_timeout)) === undefined) {
      throw new Error("the payment was not confirmed in time");
    }
    const shipments = await Promise.all(order.items.map((item) => context.start("ship_item", item)));
    return { charge, parcels: await context.results(shipments) };
  } catch (error) {
    // A timeout, a failed shipment or a graceful cancel.
    await context.step("refund", () => `refund-${charge}`);
    await book(context, "refund", -order.cents);
    throw error;
  }
}

/** @type {(context: Context, item: string) => Promise<string>} */
async function shipItem(context, item) {
  await context.sleep("200 milliseconds");
  return context.step("print label", () => `parcel of ${item}`);
}

const runner = new Runner({ queue: "orders" }, { fulfil_order: fulfilOrder, ship_item: shipItem });
runner.start();
process.once("SIGTERM", () => runner.stop());

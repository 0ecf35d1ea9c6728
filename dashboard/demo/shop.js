// A made-up shop's tasks and workflows, some of which fail.
import { setTimeout as pause } from "node:timers/promises";
import { Capstan, PermanentError } from "pg-capstan";

// The failures are on purpose, and the dashboard is where to see them.
const ignore = () => undefined;
export const app = new Capstan({
  app: "shop",
  appVersion: "4.12.0",
  logger: { debug: ignore, info: ignore, warn: ignore, error: ignore },
});

export const chance = (share) => Math.random() < share;
export const upTo = (most) => Math.floor(Math.random() * most) + 1;
const takeAbout = (milliseconds) => pause(milliseconds * (0.5 + Math.random()));

async function sendMail({ to }) {
  await takeAbout(80);
  if (chance(0.01)) throw new Error("421 the mail server is busy");
  return { delivered: to };
}

export const emails = ["send_receipt", "send_receipt", "send_welcome", "send_newsletter"];
for (const name of new Set(emails)) app.task({ name, queue: "emails" }, sendMail);

export const deliverWebhook = app.task({ name: "deliver_webhook", queue: "webhooks" }, async ({ order }, job) => {
  await takeAbout(400);
  if (job.partitionKey === "initech" && order % 3 === 0) throw new Error("the endpoint answered 502 Bad Gateway");
  if (order % 97 === 0) throw new PermanentError(`the subscription ${upTo(9000)} no longer exists`);
  if (chance(0.04)) throw new Error("the endpoint answered 503 Service Unavailable");
});

export const resizeImage = app.task({ name: "resize_image", queue: "images" }, async ({ image }, job) => {
  for (let done = 1; done <= 4; done++) {
    await takeAbout(600);
    await job.progress({ done, total: 4 });
  }
  if (image % 41 === 0) throw new PermanentError(`image ${image} is not a JPEG`);
});

const shipParcel = app.workflow({ name: "ship_parcel", queue: "orders" }, async (context, { order }) => {
  await context.step("print_label", () => takeAbout(400));
  await context.sleep("4 seconds");
  return context.step("hand_to_carrier", () => ({ tracking: `TRK-${order}-${upTo(999)}` }));
});

export const fulfilOrder = app.workflow(
  { name: "fulfil_order", queue: "orders" },
  async (context, { order, total }) => {
    await context.step("reserve_stock", async () => (await takeAbout(600), { warehouse: "Rotterdam" }));
    await context.setEvent("status", "reserved");
    if (total > 400) await context.receive("approval", { timeout: "1 hour" });
    await context.step("charge_card", async () => {
      await takeAbout(1200);
      if (order % 11 === 0) throw new PermanentError("the card was declined");
      return { charge: `ch_${order}`, total };
    });
    const parcels = [await context.start(shipParcel, { order }), await context.start(shipParcel, { order })];
    const shipped = await context.all(parcels);
    await context.setEvent("status", "shipped");
    return { parcels: shipped };
  },
);

export const reindex = app.workflow({ name: "reindex_catalogue", queue: "orders" }, async (context) => {
  for (let page = 1; page <= 90; page++) {
    const products = await context.step("index_page", async () => (await takeAbout(900), 180 + upTo(40)));
    await context.write("log", `Indexed page ${page}: ${products} products`);
  }
});

app.schedule({ name: "reindex", run: reindex, cron: "*/2 * * * *", overlap: "skip" });

// Keeps the shop busy until it is stopped. No worker serves the queue exports, so that one is stuck.
import { setTimeout as pause } from "node:timers/promises";
import pg from "pg";
import { app, chance, deliverWebhook, emails, fulfilOrder, reindex, resizeImage, upTo } from "./shop.js";

const TENANTS = ["acme", "acme", "globex", "initech", "hooli"];
const any = (choices) => choices[upTo(choices.length) - 1];

const database = new pg.Client();
await database.connect();
await database.query(`
  CREATE TABLE page_views (path text, viewed_at timestamptz DEFAULT now());
  CREATE FUNCTION count_view(payload jsonb) RETURNS void LANGUAGE sql
    AS $$ INSERT INTO page_views VALUES (payload ->> 'path') $$;
  SELECT capstan.handler_create('analytics', 'count_view'), capstan.topic_bind('page.*', 'analytics');
  SELECT capstan.schedule_create('trim-page-views', '@every 20s',
                                 sql => $$DELETE FROM page_views WHERE viewed_at < now() - interval '1 minute'$$);
  SELECT capstan.schedule_create('weekly-newsletter', '0 9 * * mon', 'emails', name => 'send_newsletter',
                                 payload => '{"to": "subscribers@example.com"}', time_zone => 'Europe/Amsterdam');
  SELECT capstan.schedule_create('nightly-export', '30 2 * * *', 'exports', name => 'export_account');`);
await database.end();

for (const queues of [["emails", "webhooks"], ["webhooks", "orders"], ["images"]]) {
  await app.worker({ queues, drainTimeout: 0 }).start();
}
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));

async function importPhotos(number) {
  const batch = await app.createBatch(`catalogue-photos-${number}`);
  const images = Array.from({ length: 120 }, (_, image) => ({ image: number * 1000 + image, widths: [320, 1280] }));
  const jobs = await app.enqueueMany(resizeImage.name, images, { queue: "images", batch: batch.name });
  await batch.seal();
  await app.enqueue("send_newsletter", { to: "editors@example.com" }, { queue: "emails", dependsOn: jobs.slice(-3) });
}

function placeOrder(order, total) {
  const attributes = { customer: any(TENANTS) };
  return fulfilOrder.start({ order, total }, { id: `order-${order}`, attributes });
}

await reindex.start();
await Promise.all([placeOrder(10_000, 120), placeOrder(10_001, 940), placeOrder(10_010, 75)]);
for (let tick = 0; ; tick++) {
  const user = { id: upTo(5000) };
  await app.enqueue(any(emails), { to: `user${user.id}@example.com`, user }, { queue: "emails" });
  if (chance(0.5))
    await deliverWebhook.enqueue({ event: "order.paid", order: upTo(9999) }, { partitionKey: any(TENANTS) });
  if (chance(0.1)) await app.publish("page.viewed", { path: `/products/${upTo(200)}` });
  if (tick % 20 === 10) await placeOrder(10_011 + (tick - 10) / 20, upTo(500));
  if (tick % 250 === 0) await importPhotos(tick / 250 + 1);
  await pause(300);
}

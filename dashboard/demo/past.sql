-- The shop as the demo finds it.
SELECT capstan.queue_configure('emails', backoff_base => '2 seconds', done_retention => '2 minutes'),
       capstan.queue_configure('webhooks', fair => true, partition_concurrency => 2, backoff_base => '2 seconds'),
       capstan.queue_configure('images', concurrency => 6, timeout => '30 seconds'),
       capstan.queue_configure('analytics', max_attempts => 1),
       capstan.partition_configure('webhooks', 'acme', weight => 5, concurrency => 8),
       capstan.partition_configure('webhooks', 'globex', weight => 2, concurrency => 4),
       capstan.partition_configure('webhooks', 'hooli', rate_limit => 60, rate_period => '1 minute');

SELECT set_config('capstan.fake_now', (now() - interval '12 minutes')::text, false);
SELECT capstan.queue_enqueue('exports', jsonb_build_object('account', 7 * n, 'format', 'csv'), name => 'export_account')
FROM generate_series(1, 36) AS n;
RESET capstan.fake_now;

-- A made-up week, so that the charts have something to show from the start. Only the background worker records history,
-- by the real clock, so this goes straight into the private table: a thing to do on a throwaway server alone.
INSERT INTO capstan.history (seconds, starts_at, queue, name, is_workflow, other_names,
                             enqueued, acked, retried, dead, failed, depth, waiting, running)
SELECT seconds, starts_at, queue, name, false, false,
       jobs, jobs * (0.97 + random() * 0.06 - outage / 3), jobs * (0.008 + random() * 0.015 + outage), jobs * outage / 6, 0,
       CASE name WHEN '' THEN 45 + 25 * random() + 260 * rush END,
       -- Each is a count times 64, plus the number of its bucket.
       ARRAY[(jobs * 0.9)::bigint * 64 + 10, (jobs * (0.06 + random() / 6))::bigint * 64 + 14 + (random() * 4)::int, (jobs * rush / 2)::bigint * 64 + 31],
       ARRAY[(jobs * 0.8)::bigint * 64 + speed, (jobs * (0.1 + random() / 4))::bigint * 64 + speed + 1]
FROM (VALUES (60, interval '1 day'), (300, '3 days'), (3600, '8 days')) AS resolutions (seconds, span),
     make_interval(secs => seconds) AS width,
     generate_series(date_bin(width, now() - span, 'epoch'), now() - width, width) AS starts_at,
     (VALUES ('emails', 'send_receipt', 100, 15), ('emails', 'send_welcome', 50, 15), ('emails', 'send_newsletter', 50, 15),
             ('emails', '', 0, 15), ('webhooks', 'deliver_webhook', 100, 19), ('images', 'resize_image', 90, 24))
       AS tasks (queue, name, a_minute, speed),
     LATERAL (SELECT extract(epoch FROM now() - starts_at)::float / 60) AS ago (minutes),
     LATERAL (SELECT 1 / (1 + power((minutes - 41) / 3, 4)),
                     CASE queue WHEN 'webhooks' THEN 0.5 / (1 + power((minutes - 17) / 2.5, 4)) ELSE 0 END) AS events (rush, outage),
     LATERAL (SELECT a_minute * seconds / 60 * (0.7 + 0.25 * cos(minutes / 229) + 0.08 * sin(minutes / 5) + 0.15 * random()
                                                + CASE name WHEN 'send_newsletter' THEN 6 * rush ELSE 0 END)) AS volume (jobs);

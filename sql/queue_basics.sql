-- The life of a job, from enqueue to ack or dead letter.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET capstan.fake_now = '2030-01-01 12:00';

SELECT capstan.queue_enqueue('emails', '{"to": "ann"}') AS ann \gset
SELECT capstan.queue_enqueue('emails', '{"to": "bob"}', priority => 1, max_attempts => 2) AS bob \gset
SELECT capstan.queue_enqueue('emails', '{"to": "cat"}', delay => '1 day') AS cat \gset
CREATE TEMP VIEW emails AS
SELECT payload, state, attempts, worker, run_at, last_error FROM capstan.jobs WHERE queue = 'emails' ORDER BY id;

-- The higher priority goes first. Its attempt fails, and it is to run again in a minute.
SELECT payload, capstan.queue_retry(lease, 'mailbox full', '1 minute') FROM capstan.queue_claim('emails', 'worker-1');

-- A lease finishes its job once.
SELECT lease FROM capstan.queue_claim('emails', 'worker-1') \gset
TABLE emails;
SELECT capstan.queue_ack(:'lease');
SELECT capstan.queue_ack(:'lease');

-- A worker takes the last attempt and never reports back.
SET capstan.fake_now = '2030-01-01 12:01';
SELECT payload, attempt, lease_expires_at FROM capstan.queue_claim('emails', 'worker-2');
SET capstan.fake_now = '2030-01-01 12:07';
SELECT capstan.sweep_expired('emails');
TABLE emails;

-- An operator gives the dead job another chance, and calls off the delayed one.
SELECT capstan.queue_redrive('emails'), capstan.queue_cancel(:cat);
SELECT payload, attempt, capstan.queue_ack(lease) FROM capstan.queue_claim('emails', 'worker-3', 10);
TABLE emails;

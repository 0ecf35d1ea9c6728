-- The wording of the errors that users meet most.
SELECT capstan.queue_enqueue('q', NULL);
SELECT capstan.queue_enqueue('', '{}');
SELECT capstan.queue_enqueue(repeat('q', 256), '{}');
SELECT capstan.queue_enqueue('q', '{}', max_attempts => 0);
SELECT capstan.queue_enqueue('q', '{}', metadata => to_jsonb(repeat('m', 9000)));
SELECT capstan.queue_enqueue_batch('q', ARRAY['{}', NULL]::jsonb[]);
SELECT capstan.queue_enqueue_batch('q', '{1,2}', partition_keys => '{a}');
SELECT capstan.queue_enqueue_batch('q', '{1,2}', dedup_keys => '{a,""}');
SELECT capstan.queue_claim('q', 'w', lease_duration => '0');
SELECT capstan.queue_claim('q', 'w', max_jobs => 100001);
SELECT capstan.queue_claim('q', 'w', wait => '1 hour');
SELECT capstan.queue_ack('00000000-0000-0000-0000-000000000000', raise_if_lost => true);
SELECT capstan.queue_purge('q', '{running}');
SELECT capstan.queue_configure('q', on_exhausted => 'bury');
SELECT capstan.queue_configure('q', on_exhausted => 'forward');
SELECT capstan.queue_configure('q', on_exhausted => 'forward', dead_letter_queue => 'q');
SELECT capstan.queue_configure('q', reset => '{max_attemps}');

BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT capstan.queue_claim('q', 'w', wait => '1 second');
ROLLBACK;

BEGIN READ ONLY;
SELECT capstan.queue_enqueue('q', '{}');
ROLLBACK;

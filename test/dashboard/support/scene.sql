-- Something for every screen to show.
SELECT capstan.queue_configure('mail', max_attempts => 2, fair => true, done_retention => '1 hour');
SELECT capstan.partition_configure('mail', 'acme', weight => 5, rate_limit => 100, rate_period => '1 minute');
SELECT capstan.topic_bind('user.*', 'mail');
SELECT capstan.worker_register('mailer-1', '{mail}', '1 hour', '{"app": "shop", "app_version": "4.12.0"}');
SELECT capstan.batch_create('launch');
SELECT capstan.queue_enqueue('mail', jsonb_build_object('n', n), name => 'welcome', partition_key => 'acme', batch => 'launch')
FROM generate_series(1, 5) AS n;
SELECT capstan.batch_seal('launch');
SELECT capstan.queue_retry(lease, E'Error: busy\n    at first (mail.js:1)', '0') FROM capstan.queue_claim('mail', 'mailer-1');
SELECT CASE WHEN id = 1 THEN capstan.queue_fail(lease, E'Error: no such host\n    at second (mail.js:2)')
            WHEN id = 2 THEN capstan.queue_ack(lease, '{"sent": true}')
            ELSE capstan.queue_heartbeat(lease, '1 hour', '{"done": 1, "total": 4}') END
FROM capstan.queue_claim('mail', 'mailer-1', 5);
SELECT capstan.queue_enqueue('mail', '{"n": 6}', name => 'digest', depends_on => '{3}');

SELECT capstan.queue_subscribe('feed', 'search');
BEGIN;
SELECT set_config('capstan.fake_now', (now() - interval '10 minutes')::text, true);
SELECT capstan.queue_enqueue('exports', '{}');
COMMIT;

DO $$
DECLARE
  run uuid := (SELECT lease FROM capstan.workflow_begin('order', 'runner-1', '{"total": 940}', 'order-1', attributes => '{"plan": "pro"}'));
BEGIN
  PERFORM capstan.workflow_record_step(run, 0, 'reserve', '{"warehouse": "Rotterdam"}');
  PERFORM capstan.workflow_record_step(run, 1, 'charge', error => '{"name": "Error", "message": "declined"}');
  PERFORM capstan.workflow_start('ship', workflow_id => 'ship-1', parent_lease => run, step_id => 2);
  PERFORM capstan.workflow_set_event(run, 3, 'status', '"reserved"');
  PERFORM capstan.workflow_write_stream(run, 4, 'log', '"first line"');
  PERFORM capstan.workflow_send('order-1', '{"note": "gift"}', 'remarks');
  PERFORM capstan.workflow_recv(run, 5, 'approval');
  PERFORM capstan.workflow_suspend(run);
END $$;

SELECT capstan.schedule_create('nightly', '30 2 * * *', 'reports', time_zone => 'Asia/Tokyo');
SELECT capstan.schedule_trigger('nightly');
CREATE FUNCTION count_view(payload jsonb) RETURNS void LANGUAGE sql AS '';
SELECT capstan.handler_create('analytics', 'count_view');
SELECT capstan.refresh_queue_stats();

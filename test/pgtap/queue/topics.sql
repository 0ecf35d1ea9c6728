-- Publishing to the queues that are bound to a topic.
\ir ../helpers/labelled_jobs.psql

CREATE FUNCTION reaches(topic text) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(queue, ' '), '') FROM capstan.topic_publish(topic, to_jsonb(topic))
$$;

SELECT is(reaches('order.paid'), '', 'a publish to nobody returns no row');
SELECT topic_bind('order.paid', 'exact'), topic_bind('order.*', 'orders'), topic_bind('#.paid', 'money'), topic_bind('order.#', 'deep'),
       topic_bind('*.paid', 'money');
SELECT is(topic_bind('order.*', 'orders'), false, 'binding twice changes nothing');
SELECT is(reaches('order.paid'), 'deep exact money orders', 'each matching queue gets one job');
SELECT is(ARRAY[reaches('order'), reaches('order.eu.paid'), reaches('orders.new'), reaches('paid')],
          '{deep,deep money,"",money}', '* is one word, and # is any number');
SELECT is(ARRAY[topic_unbind('order.#', 'deep'), topic_unbind('order.#', 'deep')], '{t,f}', 'a binding is removed once');
SELECT queue_drop('money');
SELECT is(string_agg(pattern || '>' || queue, ' ' ORDER BY queue), 'order.paid>exact order.*>orders', 'and goes with its queue')
FROM topic_bindings;

SELECT batch_create('b'), queue_subscribe('orders', 'g'), queue_subscribe('orders', 'h');
SELECT id AS published FROM topic_publish('order.paid', '1', priority => 5, name => 'n', metadata => '{"trace": 1}', batch => 'b')
WHERE queue = 'exact' \gset
SELECT is((priority, name, metadata), (5, 'n'::text COLLATE "C", '{"trace": 1, "topic": "order.paid"}'::jsonb),
          'the job has the options, and the topic in its metadata') FROM job(:published);
SELECT is(total::integer, 3, 'consumer groups and batches work as on any enqueue') FROM batches WHERE batch = 'b';

SELECT queue_enqueue('orders', '"holder"', dedup_key => 'k');
SELECT refuses($$topic_publish('order.paid', '"twice"', dedup_key => 'k')$$, 'QC003', 'orders');
SELECT is(id_of('twice'), NULL, 'a publish is all or nothing');
SELECT is(array_agg(id = id_of('holder')), '{f,t}', 'each queue has its own keys')
FROM topic_publish('order.paid', '2', dedup_key => 'k', on_conflict => 'keep');

SELECT refuses($$topic_publish('order.*', '1')$$, '22023', 'must not contain');
SELECT refuses($$topic_publish('order..paid', '1')$$, '22023', 'empty word');
SELECT refuses($$topic_publish('order', '1', metadata => '[]')$$, '22023', 'JSON object');
SELECT refuses($$topic_bind('order*', 'q')$$, '22023', 'word of its own');

SELECT * FROM finish();
ROLLBACK;

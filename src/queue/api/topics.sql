CREATE FUNCTION capstan.topic_bind(pattern text, queue text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_topic_bind' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.topic_bind IS
    'Gives the queue a job for each topic that is published and matches. Words are separated by dots; * is one word, '
    'and # is any number. False if it was bound already.';

CREATE FUNCTION capstan.topic_unbind(pattern text, queue text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_topic_unbind' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.topic_unbind IS
    'Removes a binding. The jobs that it brought stay. False if there is none.';

CREATE VIEW capstan.topic_bindings AS
SELECT b.pattern, b.queue FROM capstan.topic_binding AS b WHERE capstan_private.shows('topic_bindings', b.queue);
COMMENT ON VIEW capstan.topic_bindings IS 'Which queues get which topics.';
COMMENT ON COLUMN capstan.topic_bindings.pattern IS 'The topics.';
COMMENT ON COLUMN capstan.topic_bindings.queue IS 'The queue that gets them.';

INSERT INTO capstan.access_rule VALUES
    ('topic_bind', 'admin'),
    ('topic_unbind', 'admin'),
    ('topic_bindings', 'monitor');

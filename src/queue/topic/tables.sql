CREATE TABLE capstan.topic_binding (
    prefix text COLLATE "C",
    pattern text COLLATE "C",
    queue text COLLATE "C",
    PRIMARY KEY (prefix, pattern, queue)
);
COMMENT ON TABLE capstan.topic_binding IS 'Which queues get which topics. Private.';
COMMENT ON COLUMN capstan.topic_binding.prefix IS 'The pattern''s words before its first wildcard.';
COMMENT ON COLUMN capstan.topic_binding.pattern IS 'As in the view topic_bindings.';
COMMENT ON COLUMN capstan.topic_binding.queue IS 'As in the view topic_bindings.';
SELECT pg_catalog.pg_extension_config_dump('capstan.topic_binding', '');

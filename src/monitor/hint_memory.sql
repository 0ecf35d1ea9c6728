CREATE FUNCTION capstan_private.read_hint_memory(OUT used bigint, OUT total bigint, OUT seconds_since_shortage bigint)
AS 'MODULE_PATHNAME', 'capstan_read_hint_memory' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.read_hint_memory IS 'How full the server''s memory for hints is. Private.';

CREATE FUNCTION capstan_private.check_hint_memory(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT NOT is_short,
           format('%s of %s in use%s', pg_size_pretty(used), pg_size_pretty(total),
                  CASE WHEN is_short THEN ', and the share of some queues on this server is full' END),
           CASE WHEN is_short THEN 'Their claims cost somewhat more, and keep every promise. Raise capstan.hint_memory and restart the server.' END
    FROM capstan_private.read_hint_memory(), coalesce(seconds_since_shortage < 300, false) AS is_short
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_hint_memory IS 'A row of health(). Private.';

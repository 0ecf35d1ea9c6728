-- Which queues a privilege is good for. See reach.hpp.

CREATE FUNCTION capstan_private.reaches(queue text) RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_reaches' LANGUAGE C STABLE;
COMMENT ON FUNCTION capstan_private.reaches IS
    'In a statement that an entry point runs: whether that entry point''s caller may touch the queue. NULL is all queues. Private.';


-- Which queues a privilege is good for. See reach.hpp.

-- What was granted by hand is good for all queues, or for a confined role, for those of its levels.
CREATE FUNCTION capstan_private.queues_of_grantee(grantee oid, used text) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM capstan_private.confined_role WHERE role_id = grantee) THEN
        RETURN '{*}';
    END IF;
    RETURN (
        SELECT coalesce(array_agg(pattern) FILTER (WHERE includes_it), array_agg(pattern))
        FROM capstan.access_grant AS g, unnest(g.queues) AS pattern,
        LATERAL (SELECT EXISTS (SELECT FROM capstan_private.level_part AS p JOIN capstan.access_rule AS r ON r.level = p.part
                                WHERE p.level = g.level AND r.object = used)) AS verdict (includes_it)
        WHERE g.role_id = grantee
    );
END
$$;
COMMENT ON FUNCTION capstan_private.queues_of_grantee IS
    'The patterns of the queues for which a role holds its own privilege on a function or view. Private.';

CREATE FUNCTION capstan_private.reaches(queue text) RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_reaches' LANGUAGE C STABLE;
COMMENT ON FUNCTION capstan_private.reaches IS
    'In a statement that an entry point runs: whether that entry point''s caller may touch the queue. NULL is all queues. Private.';


-- Refusing DDL that would lose work. It is PL/pgSQL, so that other DDL works whatever the state of the library.

CREATE PROCEDURE capstan_private.enable_triggers()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE %s %s', relation, string_agg(format('ENABLE ALWAYS TRIGGER %I', name), ', '))
        FROM capstan_private.own_trigger WHERE NOT fires_always GROUP BY relation
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON PROCEDURE capstan_private.enable_triggers IS 'Makes the extension''s triggers fire in every session. Private.';

CREATE FUNCTION capstan_private.explain_refusal(kind text, OUT reason text, OUT instead text)
LANGUAGE sql IMMUTABLE AS $$
    SELECT reason, instead
    FROM (VALUES
        ('trigger', 'pg_capstan writes its rows directly, so triggers and rules would miss them. Tools that rely on one, '
                    'such as pg_repack, would lose jobs.',
         'To reclaim space use VACUUM, REINDEX CONCURRENTLY or VACUUM FULL, and give pg_repack '
         '--exclude-extension=pg_capstan. To act on a job, do so in the transaction that enqueues or acks it.'),
        ('foreign key', 'pg_capstan writes its rows directly, so the key would be neither checked nor cascaded.',
         'Keep the job''s or workflow''s id in a plain column.'),
        ('constraint', 'pg_capstan writes its rows directly, so the constraint would not be checked as declared.',
         'Check values in a function of your own that then enqueues.'),
        ('row security', 'pg_capstan reads its rows directly, so policies would not apply.',
         'Use capstan.grant_access, or a function of your own that wraps the call.'),
        ('inheritance', 'pg_capstan reads only the table itself, so rows elsewhere would never run.',
         'Use retention settings to bound its size.'),
        ('durability', 'A crash, a standby or a subscriber would lose jobs.',
         'For faster commits, turn synchronous_commit off in the transactions that can afford it.'),
        ('owner', 'Its owner could make the background worker run code as a superuser.', 'Use capstan.grant_access.'),
        ('name', 'pg_capstan finds it by its name.', 'Make a view of your own under the name that you want.'),
        ('shape', 'pg_capstan relies on its definition.', 'Keep data of your own in a job''s payload or metadata.')
    ) AS refusal (kind, reason, instead)
    WHERE refusal.kind = explain_refusal.kind
$$;
COMMENT ON FUNCTION capstan_private.explain_refusal IS 'Why a kind of trait is refused, and what to do instead. Private.';

CREATE PROCEDURE capstan_private.refuse_rewound_sequences()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    highest_id bigint := greatest((SELECT max(id) FROM capstan.entry), (SELECT max(id) FROM capstan.workflow),
                                  (SELECT max(id) FROM capstan.tombstone), (SELECT id FROM capstan.id_checkpoint));
    highest_ordinal bigint := greatest((SELECT max(ordinal) FROM capstan.workflow_step),
                                       (SELECT max(ordinal) FROM capstan.workflow_message),
                                       (SELECT max(ordinal) FROM capstan.workflow_event));
BEGIN
    IF (SELECT last_value - (NOT is_called)::integer < highest_id FROM capstan.entry_id_seq)
        OR (SELECT last_value - (NOT is_called)::integer < highest_ordinal FROM capstan.workflow_order_seq)
    THEN
        RAISE feature_not_supported USING MESSAGE = 'pg_capstan''s sequences cannot be set back',
            DETAIL = 'They would give out numbers that jobs and workflows have had.',
            HINT = format('Restart it above %s, or leave it.', greatest(highest_id, highest_ordinal));
    END IF;
END
$$;
COMMENT ON PROCEDURE capstan_private.refuse_rewound_sequences IS 'Raises if a sequence is behind the stored rows. Private.';

CREATE FUNCTION capstan_private.refuse_unsupported_change() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET quote_all_identifiers = off AS $$
DECLARE
    change record;
BEGIN
    IF to_regclass('capstan.installed_trait') IS NULL OR to_regclass('capstan_private.trait') IS NULL THEN
        RAISE feature_not_supported USING MESSAGE = 'pg_capstan''s schemas and tables cannot be renamed',
            DETAIL = 'pg_capstan finds them by their names.', HINT = 'Add the schema to search_path instead.';
    END IF;
    -- Most commands have nothing to do with us, and must stay cheap.
    IF TG_EVENT = 'sql_drop' THEN
        IF NOT EXISTS (SELECT FROM pg_event_trigger_dropped_objects() WHERE address_names[1] = 'capstan') THEN
            RETURN;
        END IF;
    ELSIF TG_TAG = 'ALTER SCHEMA' THEN
        IF EXISTS (
            SELECT FROM pg_event_trigger_ddl_commands() AS command
            JOIN pg_namespace AS n ON n.oid = command.objid JOIN pg_roles AS r ON r.oid = n.nspowner
            WHERE n.nspname IN ('capstan', 'capstan_private') AND NOT r.rolsuper
        ) THEN
            RAISE feature_not_supported USING MESSAGE = 'pg_capstan''s schemas must belong to a superuser',
                DETAIL = (capstan_private.explain_refusal('owner')).reason,
                HINT = (capstan_private.explain_refusal('owner')).instead;
        END IF;
        RETURN;
    ELSIF NOT EXISTS (
        SELECT FROM pg_event_trigger_ddl_commands() AS command,
        LATERAL (
            SELECT command.objid
            UNION ALL SELECT tgrelid FROM pg_trigger WHERE oid = command.objid
            UNION ALL SELECT ev_class FROM pg_rewrite WHERE oid = command.objid
            UNION ALL SELECT confrelid FROM pg_constraint WHERE conrelid = command.objid
            UNION ALL SELECT inhparent FROM pg_inherits WHERE inhrelid = command.objid
            UNION ALL SELECT inhrelid FROM pg_inherits WHERE inhparent = command.objid
        ) AS touched (id)
        WHERE (SELECT true FROM pg_depend AS d JOIN pg_extension AS e ON e.oid = d.refobjid
               WHERE (d.classid, d.objid, d.deptype, e.extname) = ('pg_class'::regclass, touched.id, 'e', 'pg_capstan'))
    ) THEN
        RETURN;
    END IF;

    -- What a user added before an upgrade may be removed.
    SELECT *, installed.trait IS NULL AS is_added INTO change
    FROM capstan.installed_trait AS installed FULL JOIN capstan_private.trait AS present USING (relation, kind, trait)
    WHERE installed.trait IS NULL OR (present.trait IS NULL AND kind IN ('name', 'shape'))
    ORDER BY kind = 'name' DESC, is_added, relation, trait
    LIMIT 1;
    IF FOUND THEN
        RAISE feature_not_supported USING
            MESSAGE = format(CASE WHEN change.is_added THEN '%s is not supported on %s' ELSE '%s of %s cannot be changed' END,
                             change.trait, change.relation),
            DETAIL = (capstan_private.explain_refusal(change.kind)).reason,
            HINT = (capstan_private.explain_refusal(change.kind)).instead;
    END IF;
    IF TG_TAG = 'ALTER SEQUENCE' THEN
        CALL capstan_private.refuse_rewound_sequences();
    END IF;
    -- Scripts and pg_dump --disable-triggers turn them off wholesale. They check nothing that a restore could fail.
    CALL capstan_private.enable_triggers();
END
$$;
COMMENT ON FUNCTION capstan_private.refuse_unsupported_change IS
    'Refuses DDL that the library cannot honour, and turns its triggers on again. Private.';


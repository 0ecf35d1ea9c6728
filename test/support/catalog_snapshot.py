"""Everything that the catalog says about the extension, in a form that two databases can be compared by."""

OURS = "IN ('capstan'::regnamespace, 'capstan_private'::regnamespace)"


def sorted_acl(column):
    return f"ARRAY(SELECT unnest({column})::text ORDER BY 1)"


QUERIES = {
    "extension": """SELECT extversion, ARRAY(SELECT (relation::regclass, condition)::text
                                             FROM unnest(extconfig, extcondition) t (relation, condition) ORDER BY 1)
                    FROM pg_extension WHERE extname = 'pg_capstan'""",
    "members": """SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend
                  WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_capstan')""",
    "schemas": f"SELECT nspname, {sorted_acl('nspacl')}, obj_description(oid) FROM pg_namespace WHERE oid {OURS}",
    "routines": f"""SELECT pg_get_functiondef(oid), {sorted_acl('proacl')}, obj_description(oid, 'pg_proc')
                    FROM pg_proc WHERE pronamespace {OURS}""",
    "relations": f"""
        SELECT c.oid::regclass::text, c.relkind, c.relpersistence, {sorted_acl('c.relacl')},
               {sorted_acl('c.reloptions')}, {sorted_acl('toast.reloptions')}, obj_description(c.oid, 'pg_class'),
               obj_description(c.reltype, 'pg_type'),
               CASE c.relkind WHEN 'v' THEN pg_get_viewdef(c.oid) WHEN 'i' THEN pg_get_indexdef(c.oid) END
        FROM pg_class c LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid WHERE c.relnamespace {OURS}""",
    "columns": f"""
        SELECT attrelid::regclass::text, attnum, attname, format_type(atttypid, atttypmod), attnotnull, attstorage,
               attcollation, {sorted_acl('attacl')}, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum)
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE relnamespace {OURS} AND attnum > 0""",
    "constraints": f"SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace {OURS}",
    "triggers": f"""SELECT pg_get_triggerdef(t.oid), tgenabled FROM pg_trigger t JOIN pg_class c ON c.oid = tgrelid
                    WHERE relnamespace {OURS}""",
    "event triggers": "SELECT evtname, evtevent, evtfoid::regproc::text, evtenabled, evttags FROM pg_event_trigger",
    "initial privileges": f"""SELECT pg_describe_object(classoid, objoid, objsubid), {sorted_acl('initprivs')}
                              FROM pg_init_privs WHERE pg_describe_object(classoid, objoid, objsubid) ~ 'capstan'""",
    "access rules": "TABLE capstan.access_rule",
    "levels": """SELECT DISTINCT role_id::regrole::text, part, queues
                 FROM capstan.access_grant JOIN capstan_private.level_part USING (level)""",
    "traits": "TABLE capstan.installed_trait",
}


def catalog_snapshot(db):
    with db.connect() as conn:
        conn.execute("SET search_path = pg_catalog")
        snapshot = {f"{name}: {row}" for name, query in QUERIES.items() for row in conn.execute(query)}
    assert all(any(line.startswith(name) for line in snapshot) for name in QUERIES)
    return snapshot

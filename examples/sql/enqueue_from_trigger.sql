-- Every new account gets a welcome email. The job commits or rolls back with the row,
-- whichever program inserts it. The inserting role needs the access level "producer".
CREATE TABLE account (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    email text NOT NULL UNIQUE
);

CREATE FUNCTION welcome_new_accounts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM capstan.queue_enqueue_batch(
        'emails',
        ARRAY(SELECT jsonb_build_object('to', email) FROM new_accounts ORDER BY id));
    RETURN NULL;
END
$$;

-- Once per statement, so that a bulk load makes one call.
CREATE TRIGGER welcome AFTER INSERT ON account
    REFERENCING NEW TABLE AS new_accounts
    FOR EACH STATEMENT EXECUTE FUNCTION welcome_new_accounts();

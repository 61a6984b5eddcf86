-- Makes the tables, in one transaction. Advisory locks with the first key 1145851480 ("DLNX") are
-- ours: under 1 the tables are made, and under 2 an id is taken.
--
-- What users wrote is bytea: text takes no NUL, and depends on the database's encoding and locale.
-- What may be too long for an index is indexed by its digest.
DO $tables$ BEGIN
    PERFORM pg_advisory_xact_lock(1145851480, 1);
    IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'delonix') THEN
        RETURN;
    END IF;
    -- IF NOT EXISTS would need the right to make a schema.
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'delonix') THEN
        CREATE SCHEMA delonix;
    END IF;

    CREATE TABLE delonix.format (number bigint PRIMARY KEY);
    INSERT INTO delonix.format VALUES (1);

    -- Who last took each stack's lock. The lock itself is in pg_locks.
    CREATE TABLE delonix.holders (stack text PRIMARY KEY, pid integer NOT NULL, holder bytea NOT NULL);

    CREATE TABLE delonix.entries (
        stack text NOT NULL, space text NOT NULL, digest bytea NOT NULL,
        key bytea NOT NULL, value bytea NOT NULL,
        PRIMARY KEY (stack, space, digest)
    );

    -- A claim is the digest of a scope and an id that no other stack may have.
    CREATE TABLE delonix.resources (
        stack text NOT NULL, key text NOT NULL, record bytea NOT NULL, claim bytea,
        PRIMARY KEY (stack, key)
    );
    CREATE INDEX ON delonix.resources (claim);

    -- No unique index will do: within a stack, an id passes from one resource to another.
    -- A plan made while the table was small would scan it for every row of a large write.
    CREATE FUNCTION delonix.check_claim() RETURNS trigger
    LANGUAGE plpgsql SET enable_seqscan = off AS $check$
    DECLARE
        other text;
    BEGIN
        IF NEW.claim IS NOT NULL AND (TG_OP = 'INSERT' OR NEW.claim IS DISTINCT FROM OLD.claim) THEN
            PERFORM pg_advisory_xact_lock(1145851480, 2);
            SELECT stack INTO other FROM delonix.resources WHERE claim = NEW.claim AND stack <> NEW.stack;
            IF FOUND THEN
                RAISE exclusion_violation USING
                    MESSAGE = format('%s needs an id that the stack `%s` holds', NEW.key, other);
            END IF;
        END IF;
        RETURN NULL;
    END $check$;
    CREATE TRIGGER check_claim AFTER INSERT OR UPDATE ON delonix.resources
        FOR EACH ROW EXECUTE FUNCTION delonix.check_claim();
END $tables$

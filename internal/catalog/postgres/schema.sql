-- Format 1 of the catalog. One statement, so that it applies whole, and
-- brokers that start together take turns.
DO $create$ BEGIN

PERFORM pg_advisory_xact_lock(1885695603, 2);
IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'penstock' AND tablename = 'meta') THEN
	RETURN;
END IF;

-- A role that may not create schemas can be given this one.
IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'penstock') THEN
	CREATE SCHEMA penstock;
END IF;

CREATE TABLE penstock.meta (
	format      integer NOT NULL,
	incarnation text -- which run of which server last served which copy of the catalog
);
INSERT INTO penstock.meta (format) VALUES (1);

-- Room in each page lets a row be rewritten without touching the index.
-- Truncation by vacuum would lock out readers.
CREATE TABLE penstock.entries (
	key     bytea PRIMARY KEY,
	version bigint NOT NULL,
	value   bytea NOT NULL
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = false);

-- A cache would give sessions their numbers out of order.
CREATE SEQUENCE penstock.versions CACHE 1;

-- begin_session precedes all use of a connection.
--
-- It writes, so it returns only once the synchronous standbys have every
-- earlier commit. A restarted primary shows commits that they may lack.
--
-- The first session after a restart, failover or restore also moves the versions
-- up to the clock's microseconds, far ahead of where commits take them. A server
-- that has lost commits then does not give out their versions again to brokers
-- that remember them. The row lock keeps other sessions from starting meanwhile.
CREATE FUNCTION penstock.begin_session() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	previous text;
	present text := concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()),
		(SELECT oid FROM pg_database WHERE datname = current_database()), 'penstock.versions'::regclass::oid);
BEGIN
	SELECT incarnation INTO previous FROM penstock.meta FOR UPDATE;
	UPDATE penstock.meta SET incarnation = present;
	IF previous IS DISTINCT FROM present THEN
		PERFORM setval('penstock.versions', greatest(last_value, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint))
		FROM penstock.versions;
	END IF;
END $$;

-- lock waits for the whole catalog, or else for each of ids in turn.
CREATE FUNCTION penstock.lock(whole boolean, ids bigint[], exclusive boolean[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	IF whole THEN
		PERFORM pg_advisory_xact_lock(1885695603, 1);
	ELSE
		PERFORM pg_advisory_xact_lock_shared(1885695603, 1);
		PERFORM CASE WHEN l.exclusive THEN pg_advisory_xact_lock(l.id) ELSE pg_advisory_xact_lock_shared(l.id) END
		FROM unnest(ids, exclusive) l(id, exclusive);
	END IF;
END $$;

-- apply follows lock in a transaction, and takes any further locks without
-- waiting. It returns the batch's version, 0 if it has no writes, -1 if a
-- check failed, or -2 if a lock was busy. Each statement has a new snapshot.
CREATE FUNCTION penstock.apply(
	ids bigint[], exclusive boolean[],
	check_keys bytea[], check_versions bigint[],
	delete_keys bytea[],
	put_keys bytea[], put_values bytea[]
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	next_version bigint;
BEGIN
	IF EXISTS (
		SELECT FROM unnest(ids, exclusive) l(id, exclusive)
		WHERE NOT CASE WHEN l.exclusive THEN pg_try_advisory_xact_lock(l.id) ELSE pg_try_advisory_xact_lock_shared(l.id) END
	) THEN
		RETURN -2;
	END IF;
	IF EXISTS (
		SELECT FROM unnest(check_keys, check_versions) c(key, version)
		WHERE c.version <> coalesce((SELECT e.version FROM penstock.entries e WHERE e.key = c.key), 0)
	) THEN
		RETURN -1;
	END IF;
	IF cardinality(delete_keys) + cardinality(put_keys) = 0 THEN
		RETURN 0;
	END IF;

	-- Drawn under the locks, so each key's versions rise.
	next_version := nextval('penstock.versions');
	IF cardinality(delete_keys) > 0 THEN
		DELETE FROM penstock.entries WHERE key = ANY (delete_keys);
	END IF;
	INSERT INTO penstock.entries (key, version, value)
	SELECT p.key, next_version, p.value FROM unnest(put_keys, put_values) p(key, value)
	ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value;
	RETURN next_version;
END $$;

END $create$

-- PostgreSQL's catalog, as far as clients read it. Each statement names only those before it.
-- The given_ macros return JSON, and come from pgcatalog.go.

CREATE VIEW all_relations AS SELECT unnest(from_json(given_relations(),
	'[{"oid": "BIGINT", "space": "VARCHAR", "name": "VARCHAR", "body": "VARCHAR"}]'), recursive := true);
CREATE VIEW all_columns AS SELECT unnest(from_json(given_columns(),
	'[{"relation": "BIGINT", "place": "SMALLINT", "name": "VARCHAR", "type": "BIGINT", "modifier": "INTEGER"}]'), recursive := true);
CREATE VIEW all_types AS SELECT unnest(from_json(given_types(),
	'[{"oid": "INTEGER", "name": "VARCHAR", "spelling": "VARCHAR", "element": "INTEGER", "many": "INTEGER"}]'), recursive := true);
CREATE VIEW pg_settings AS SELECT unnest(from_json(given_settings(), '[{"name": "VARCHAR", "setting": "VARCHAR"}]'), recursive := true);

CREATE MACRO pg__current_setting(wanted, lenient := true) AS (SELECT s_.setting FROM pg_settings s_ WHERE s_.name = lower(wanted));
CREATE MACRO pg__set_config(wanted, to_value, locally) AS to_value;
CREATE MACRO pg__version() AS 'PostgreSQL ' || pg__current_setting('server_version');
CREATE MACRO pg__current_user() AS pg__current_setting('session_authorization');
CREATE MACRO pg__session_user() AS pg__current_user();
CREATE MACRO pg__current_database() AS 'penstock';
CREATE MACRO pg__current_catalog() AS 'penstock';
CREATE MACRO pg__current_schema() AS 'tables';
CREATE MACRO pg__current_schemas(implicit) AS if(implicit, ['pg_catalog', 'tables'], ['tables']);
CREATE MACRO pg__pg_backend_pid() AS 0;
CREATE MACRO pg__pg_is_in_recovery() AS false;
CREATE MACRO pg__pg_encoding_to_char(encoding) AS 'UTF8';
CREATE MACRO pg__pg_get_userbyid(id) AS 'penstock';
CREATE MACRO pg__pg_type_is_visible(id) AS true;
CREATE MACRO pg__pg_function_is_visible(id) AS true;
CREATE MACRO pg__pg_collation_is_visible(id) AS true;
CREATE MACRO pg__pg_advisory_unlock_all() AS ''; -- pools call it, and none can be held
CREATE MACRO pg__has_schema_privilege(a, b) AS true, (a, b, c) AS true;
CREATE MACRO pg__has_table_privilege(a, b) AS true, (a, b, c) AS true;
CREATE MACRO pg__has_database_privilege(a, b) AS true, (a, b, c) AS true;
CREATE MACRO pg__pg_get_expr(a, b) AS NULL::VARCHAR, (a, b, c) AS NULL::VARCHAR;
CREATE MACRO pg__pg_get_constraintdef(a) AS NULL::VARCHAR, (a, b) AS NULL::VARCHAR;
CREATE MACRO pg__pg_get_indexdef(a) AS NULL::VARCHAR, (a, b, c) AS NULL::VARCHAR;
CREATE MACRO pg__pg_get_serial_sequence(a, b) AS NULL::VARCHAR;
CREATE MACRO pg__pg_get_function_result(id) AS NULL::VARCHAR;
CREATE MACRO pg__pg_get_function_arguments(id) AS NULL::VARCHAR;
CREATE MACRO information_schema___pg_expandarray(items) AS NULL::STRUCT(x INTEGER, n INTEGER); -- only of indexes, and there are none
CREATE MACRO pg__obj_description(a) AS NULL::VARCHAR, (a, b) AS NULL::VARCHAR;
CREATE MACRO pg__col_description(a, b) AS NULL::VARCHAR;
CREATE MACRO pg__shobj_description(a, b) AS NULL::VARCHAR;
CREATE MACRO pg__pg_table_size(id) AS NULL::BIGINT;
CREATE MACRO pg__pg_total_relation_size(id) AS NULL::BIGINT;
CREATE MACRO pg__pg_size_pretty(bytes) AS format_bytes(bytes);
CREATE MACRO pg__array_to_string(items, separator) AS list_aggregate(items, 'string_agg', separator);
CREATE MACRO pg__array_upper(items, dimension) AS nullif(len(items), 0);
CREATE MACRO pg__quote_ident(word) AS if(regexp_full_match(word, '[a-z_][a-z0-9_]*'), word, '"' || replace(word, '"', '""') || '"');
CREATE MACRO pg__pg_table_is_visible(id) AS id IN (SELECT r_.oid FROM all_relations r_ WHERE r_.space = 'tables');
CREATE MACRO pg__pg_get_viewdef(id) AS (SELECT r_.body FROM all_relations r_ WHERE r_.oid = id),
	(id, pretty) AS (SELECT r_.body FROM all_relations r_ WHERE r_.oid = id);
CREATE MACRO pg__to_regclass(wanted) AS (SELECT min(r_.oid) FROM all_relations r_
	WHERE replace(wanted, '"', '') IN (r_.space || '.' || r_.name, if(r_.space = 'tables', r_.name, NULL), r_.oid::VARCHAR));
CREATE MACRO pg__to_regtype(wanted) AS (SELECT min(t_.oid) FROM all_types t_ WHERE wanted IN (t_.name, t_.spelling));
CREATE MACRO pg__format_type(id, modifier) AS (SELECT t_.spelling FROM all_types t_ WHERE t_.oid = id)
	|| if(modifier >= 4, format('({},{})', (modifier - 4) >> 16, (modifier - 4) & 65535), '');

CREATE VIEW pg_namespace AS SELECT *, 10 AS nspowner, NULL::VARCHAR[] AS nspacl
	FROM (VALUES (11, 'pg_catalog'), (2200, 'tables'), (2201, 'topics')) AS named(oid, nspname);
CREATE VIEW pg_database AS SELECT 1 AS oid, 'penstock' AS datname, 10 AS datdba, 6 AS encoding, 'C' AS datcollate, 'C' AS datctype,
	false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, 0 AS dattablespace, NULL::VARCHAR[] AS datacl;
CREATE VIEW pg_roles AS SELECT 10 AS oid, pg__current_user() AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole,
	false AS rolcreatedb, true AS rolcanlogin, -1 AS rolconnlimit, NULL::TIMESTAMPTZ AS rolvaliduntil, false AS rolreplication, false AS rolbypassrls;
CREATE VIEW pg_user AS SELECT 10 AS usesysid, pg__current_user() AS usename, false AS usesuper, false AS usecreatedb;

CREATE VIEW pg_class AS SELECT oid, name AS relname, if(space = 'tables', 2200, 2201) AS relnamespace, if(body = '', 'r', 'v') AS relkind,
	10 AS relowner, 0 AS relam, 0 AS reltype, 0 AS reloftype, 0 AS reltablespace, 0 AS reltoastrelid, 0 AS relchecks, -1::FLOAT AS reltuples,
	0 AS relpages, false AS relhasindex, false AS relhasrules, false AS relhastriggers, false AS relhassubclass, false AS relrowsecurity,
	false AS relforcerowsecurity, false AS relispartition, 'p' AS relpersistence, 'd' AS relreplident, NULL::VARCHAR[] AS reloptions,
	NULL::VARCHAR[] AS relacl, NULL::VARCHAR AS relpartbound FROM all_relations;
CREATE VIEW pg_tables AS SELECT space AS schemaname, name AS tablename, 'penstock' AS tableowner FROM all_relations WHERE body = '';
CREATE VIEW pg_views AS SELECT space AS schemaname, name AS viewname, 'penstock' AS viewowner, body AS definition FROM all_relations WHERE body <> '';
CREATE VIEW pg_attribute AS SELECT relation::INTEGER AS attrelid, name AS attname, type::INTEGER AS atttypid, place AS attnum, modifier AS atttypmod,
	-1 AS attlen, 0 AS attndims, false AS attnotnull, false AS atthasdef, false AS attisdropped, '' AS attidentity, '' AS attgenerated,
	0 AS attcollation, 'p' AS attstorage, '' AS attcompression, -1 AS attstattarget, NULL::VARCHAR[] AS attacl FROM all_columns;

-- Drivers know a type by the name of the function that reads its binary form.
CREATE VIEW pg_type AS SELECT *, typreceive AS typsend, if(typelem > 0, 'array_in', typname || 'in') AS typinput FROM (
	SELECT oid, name AS typname, 11 AS typnamespace, 10 AS typowner, -1 AS typlen, 'b' AS typtype, if(element > 0, 'A', 'U') AS typcategory,
		',' AS typdelim, 0 AS typrelid, element AS typelem, many AS typarray, 0 AS typbasetype, -1 AS typtypmod, 0 AS typcollation, 0 AS typndims,
		false AS typnotnull, true AS typisdefined, NULL::VARCHAR AS typdefault,
		CASE WHEN element > 0 THEN 'array_recv'
			WHEN name IN ('bool', 'bytea', 'int2', 'int4', 'int8', 'float4', 'float8', 'text') THEN name || 'recv'
			ELSE name || '_recv' END AS typreceive
	FROM all_types);

CREATE VIEW asyncpg_types AS SELECT oid, 'pg_catalog' AS ns, name, 'b' AS kind, NULL AS basetype, element AS elemtype, ',' AS elemdelim,
	NULL AS range_subtype, NULL AS attrtypoids, NULL AS attrnames, 0 AS depth, NULL AS elemtype_name FROM all_types;

-- These are reserved here, and not by the SQL standard.
CREATE VIEW pg_extra_keywords AS SELECT unnest(['analyse', 'analyze', 'anti', 'asof', 'do', 'ilike', 'isnull', 'limit', 'notnull', 'offset', 'pivot',
	'positional', 'qualify', 'returning', 'semi', 'show', 'summarize', 'unpivot', 'variadic', 'verbose']) AS word;

CREATE VIEW information_schema__schemata AS SELECT 'penstock' AS catalog_name, unnest(['tables', 'topics']) AS schema_name, 'penstock' AS schema_owner;
CREATE VIEW information_schema__tables AS SELECT 'penstock' AS table_catalog, space AS table_schema, name AS table_name,
	if(body = '', 'BASE TABLE', 'VIEW') AS table_type FROM all_relations;
CREATE VIEW information_schema__views AS SELECT 'penstock' AS table_catalog, space AS table_schema, name AS table_name, body AS view_definition
	FROM all_relations WHERE body <> '';
CREATE VIEW information_schema__columns AS SELECT 'penstock' AS table_catalog, r.space AS table_schema, r.name AS table_name, c.name AS column_name,
	c.place::INTEGER AS ordinal_position, NULL::VARCHAR AS column_default, 'YES' AS is_nullable, if(t.element > 0, 'ARRAY', t.spelling) AS data_type,
	t.name AS udt_name, NULL::INTEGER AS character_maximum_length, if(modifier >= 4, (modifier - 4) >> 16, NULL) AS numeric_precision,
	if(modifier >= 4, (modifier - 4) & 65535, NULL) AS numeric_scale
	FROM all_columns c JOIN all_relations r ON r.oid = c.relation JOIN all_types t ON t.oid = c.type;

-- There are none of what these list.
CREATE VIEW pg_am AS SELECT 0 AS oid, '' AS amname, '' AS amtype LIMIT 0;
CREATE VIEW pg_attrdef AS SELECT 0 AS oid, 0 AS adrelid, 0 AS adnum, '' AS adbin LIMIT 0;
CREATE VIEW pg_auth_members AS SELECT 0 AS roleid, 0 AS member LIMIT 0;
CREATE VIEW pg_collation AS SELECT 0 AS oid, '' AS collname, 0 AS collnamespace LIMIT 0;
CREATE VIEW pg_constraint AS SELECT 0 AS oid, '' AS conname, 0 AS connamespace, '' AS contype, 0 AS conrelid, 0 AS contypid, 0 AS conindid,
	0 AS confrelid, 0 AS conparentid, [0] AS conkey, [0] AS confkey, '' AS confupdtype, '' AS confdeltype,
	false AS condeferrable, false AS condeferred LIMIT 0;
CREATE VIEW pg_description AS SELECT 0 AS objoid, 0 AS classoid, 0 AS objsubid, '' AS description LIMIT 0;
CREATE VIEW pg_enum AS SELECT 0 AS oid, 0 AS enumtypid, 0 AS enumsortorder, '' AS enumlabel LIMIT 0;
CREATE VIEW pg_extension AS SELECT 0 AS oid, '' AS extname, '' AS extversion, 0 AS extnamespace LIMIT 0;
CREATE VIEW pg_index AS SELECT 0 AS indexrelid, 0 AS indrelid, false AS indisunique, false AS indisprimary, false AS indisvalid,
	false AS indisclustered, [0] AS indkey, [0] AS indoption, '' AS indpred,
	false AS indisexclusion, 0 AS indnkeyatts, [0] AS indclass, [0] AS indcollation LIMIT 0;
CREATE VIEW pg_inherits AS SELECT 0 AS inhrelid, 0 AS inhparent, 0 AS inhseqno, false AS inhdetachpending LIMIT 0;
CREATE VIEW pg_matviews AS SELECT '' AS schemaname, '' AS matviewname LIMIT 0;
CREATE VIEW pg_opclass AS SELECT 0 AS oid, '' AS opcname, false AS opcdefault LIMIT 0;
CREATE VIEW pg_policy AS SELECT 0 AS polrelid, '' AS polname, '' AS polcmd, true AS polpermissive, [0] AS polroles, '' AS polqual, '' AS polwithcheck LIMIT 0;
CREATE VIEW pg_proc AS SELECT 0 AS oid, '' AS proname, 0 AS pronamespace, '' AS prokind, 0 AS prorettype LIMIT 0;
CREATE VIEW pg_range AS SELECT 0 AS rngtypid, 0 AS rngsubtype, 0 AS rngmultitypid LIMIT 0;
CREATE VIEW pg_sequence AS SELECT 0 AS seqrelid, 0 AS seqstart, 0 AS seqincrement, 0 AS seqmin, 0 AS seqmax, 0 AS seqcache, false AS seqcycle LIMIT 0;
CREATE VIEW pg_tablespace AS SELECT 0 AS oid, '' AS spcname LIMIT 0;
CREATE VIEW information_schema__table_constraints AS SELECT '' AS constraint_schema, '' AS constraint_name, '' AS table_catalog,
	'' AS table_schema, '' AS table_name, '' AS constraint_type LIMIT 0;
CREATE VIEW information_schema__key_column_usage AS SELECT '' AS constraint_schema, '' AS constraint_name, '' AS table_catalog,
	'' AS table_schema, '' AS table_name, '' AS column_name, 0 AS ordinal_position LIMIT 0;

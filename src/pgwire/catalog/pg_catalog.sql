-- The tables of pg_catalog that have rows. Every Delta table is an ordinary table, also one that
-- a pipeline keeps as a materialized view, since many tools list no others.
CREATE VIEW pg_database AS
SELECT oid, name AS datname, owner AS datdba, 6 AS "encoding", 'C' AS datcollate, 'C' AS datctype,
    false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, 16383::oid AS datlastsysoid,
    1663::oid AS dattablespace, NULL::text[] AS datacl
FROM seen_databases;

CREATE VIEW pg_namespace AS
SELECT oid, name AS nspname, owner AS nspowner, NULL::text[] AS nspacl FROM seen_schemas;

CREATE VIEW pg_class AS
SELECT oid, name AS relname, schema_oid AS relnamespace, 0::oid AS reltype, 0::oid AS reloftype,
    owner AS relowner, 0::oid AS relam, 0::oid AS relfilenode, 0::oid AS reltablespace,
    0 AS relpages, -1::float4 AS reltuples, 0 AS relallvisible, 0::oid AS reltoastrelid,
    false AS relhasindex, false AS relisshared, 'p' AS relpersistence, kind AS relkind,
    0::int2 AS relchecks, false AS relhasrules, false AS relhastriggers, false AS relhassubclass,
    false AS relrowsecurity, false AS relforcerowsecurity, true AS relispopulated,
    'd' AS relreplident, false AS relispartition, NULL::text[] AS relacl,
    NULL::text[] AS reloptions, NULL::text AS relpartbound
FROM seen_relations;

CREATE VIEW pg_attribute AS
SELECT relation AS attrelid, name AS attname, type_oid AS atttypid, -1 AS attstattarget,
    size AS attlen, place AS attnum, is_array::int AS attndims, modifier AS atttypmod,
    size BETWEEN 1 AND 8 AS attbyval, 'i' AS attalign, 'p' AS attstorage, '' AS attcompression,
    not_null AS attnotnull, false AS atthasdef, false AS atthasmissing, '' AS attidentity,
    '' AS attgenerated, false AS attisdropped, true AS attislocal, 0 AS attinhcount,
    0::oid AS attcollation, NULL::text[] AS attacl, NULL::text[] AS attoptions,
    NULL::text[] AS attfdwoptions
FROM relation_columns;

CREATE VIEW pg_type AS
SELECT oid, name AS typname, 11::oid AS typnamespace, 10::oid AS typowner, size AS typlen,
    size BETWEEN 1 AND 8 AS typbyval, 'b' AS typtype, category AS typcategory,
    false AS typispreferred, true AS typisdefined, ',' AS typdelim, 0::oid AS typrelid,
    element AS typelem, array_oid AS typarray,
    CASE WHEN element = 0 THEN name || 'in' ELSE 'pg_catalog.array_in' END AS typinput,
    CASE WHEN element = 0 THEN 2414 ELSE 2400 END::oid AS typreceive, 'i' AS typalign,
    'p' AS typstorage, false AS typnotnull, 0::oid AS typbasetype, -1 AS typtypmod, 0 AS typndims,
    0::oid AS typcollation, NULL::text AS typdefault, NULL::text[] AS typacl
FROM known_types;

-- Npgsql tells arrays from other types by the function that reads them.
CREATE VIEW pg_proc AS
SELECT id::oid AS oid, proname, 11::oid AS pronamespace, 10::oid AS proowner, 12::oid AS prolang,
    'f' AS prokind, false AS prosecdef, false AS proisstrict, false AS proretset,
    'i' AS provolatile, 's' AS proparallel, 0::int2 AS pronargs, 25::oid AS prorettype,
    []::oid[] AS proargtypes, NULL::oid[] AS proallargtypes, NULL::text[] AS proargmodes,
    NULL::text[] AS proargnames, proname AS prosrc, NULL::text[] AS proacl
FROM (VALUES (2400, 'array_recv'), (2414, 'textrecv')) AS known(id, proname);

CREATE VIEW pg_description AS
SELECT oid AS objoid, classoid, r.f0 AS objsubid, r.f1 AS description
FROM (SELECT oid, 2615::oid AS classoid, unnest(comments_of(oid::text)) AS r FROM seen_schemas
    UNION ALL SELECT oid, 1259::oid, unnest(comments_of(oid::text)) FROM seen_relations);

CREATE VIEW pg_roles AS
SELECT oid, name AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole,
    false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication, -1 AS rolconnlimit,
    '********' AS rolpassword, NULL::timestamp AS rolvaliduntil, false AS rolbypassrls,
    NULL::text[] AS rolconfig
FROM seen_roles;

CREATE VIEW pg_user AS
SELECT name AS usename, oid AS usesysid, false AS usecreatedb, false AS usesuper, false AS userepl,
    false AS usebypassrls, '********' AS passwd, NULL::timestamp AS valuntil,
    NULL::text[] AS useconfig
FROM seen_roles;

CREATE VIEW pg_settings AS
SELECT name, setting, NULL::text AS unit, '' AS category, '' AS short_desc, 'user' AS context,
    'string' AS vartype, 'default' AS source, setting AS boot_val, setting AS reset_val
FROM known_settings;

CREATE VIEW pg_tablespace AS
SELECT 1663::oid AS oid, 'pg_default' AS spcname, 10::oid AS spcowner, NULL::text[] AS spcacl,
    NULL::text[] AS spcoptions;

CREATE VIEW pg_tables AS
SELECT schema_name AS schemaname, name AS tablename, name_of(owner) AS tableowner,
    NULL::text AS "tablespace", false AS hasindexes, false AS hasrules, false AS hastriggers,
    false AS rowsecurity
FROM seen_relations WHERE kind = 'r';

CREATE VIEW pg_views AS
SELECT schema_name AS schemaname, name AS viewname, name_of(owner) AS viewowner,
    pg_get_viewdef(oid) AS definition
FROM seen_relations WHERE kind = 'v';

CREATE VIEW pg_stat_user_tables AS
SELECT oid AS relid, schema_name AS schemaname, name AS relname, NULL::int8 AS n_live_tup
FROM seen_relations WHERE kind = 'r';

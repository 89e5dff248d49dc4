-- What the directory knows. listing(kind) gives rows as text, columns_of(oid) and comments_of(oid)
-- give structs, and fact(kind, key) one value.
-- A definition is made when a query first names it, after those that it names itself. The tables
-- seen_* are dropped before a query whose user would see other rows in them.
CREATE SCHEMA standard;

CREATE TABLE seen_databases AS
SELECT r[1]::oid AS oid, r[2] AS name, r[3]::oid AS owner
FROM (SELECT unnest(listing('databases')) AS r);

CREATE TABLE seen_schemas AS
SELECT r[1]::oid AS oid, r[2] AS name, r[3]::oid AS owner
FROM (SELECT unnest(listing('schemas')) AS r);

CREATE TABLE seen_relations AS
SELECT r[1]::oid AS oid, r[2] AS name, r[3]::oid AS owner, r[4]::oid AS schema_oid,
    r[5] AS schema_name, r[6] AS kind
FROM (SELECT unnest(listing('relations')) AS r);

-- A filter on the relation applies first, so that only its own columns are read. So does the filter
-- that DuckDB draws from a join, which it can hand only to the scan of a table.
CREATE VIEW relation_columns AS
SELECT oid AS relation, schema_name, relation_name, r.f0 AS name, r.f1 AS place, r.f2 AS type_oid,
    r.f3 AS modifier, r.f4 AS not_null, r.f5 AS comment, r.f6 AS spark_type, r.f7 AS type_name,
    r.f8 AS sql_type, r.f9 AS size, r.f10 AS is_array
FROM (SELECT oid, schema_name, name AS relation_name, unnest(columns_of(oid::text)) AS r
    FROM seen_relations);

CREATE TABLE seen_roles AS
SELECT r[1]::oid AS oid, r[2] AS name FROM (SELECT unnest(listing('roles')) AS r);

CREATE TABLE known_types AS
SELECT r[1]::oid AS oid, r[2] AS name, r[3]::int2 AS size, r[4] AS category, r[5]::oid AS element,
    r[6]::oid AS array_oid
FROM (SELECT unnest(listing('types')) AS r);

CREATE VIEW known_settings AS
SELECT r[1] AS name, r[2] AS setting FROM (SELECT unnest(listing('settings')) AS r);

CREATE MACRO name_of(id) AS coalesce(fact('name', id::text), id::text);
CREATE MACRO find_oid(kind, id) AS coalesce(
    try_cast(id::text AS oid),
    fact(kind, replace(replace(lower(id::text), '"', ''), 'pg_catalog.', ''))::oid);
CREATE MACRO to_regclass(id) AS find_oid('relation', id);
CREATE MACRO to_regtype(id) AS find_oid('type', id);
CREATE MACRO to_regnamespace(id) AS find_oid('schema', id);
-- A table of pg_catalog that has no OID here compares equal to nothing.
CREATE MACRO cast_regclass(id) AS CASE
    WHEN id IS NULL OR to_regclass(id) IS NOT NULL THEN to_regclass(id)
    WHEN starts_with(id::text, 'pg_') THEN 0
    ELSE error('[TABLE_OR_VIEW_NOT_FOUND] relation "' || id || '" does not exist') END;
CREATE MACRO cast_regtype(id) AS to_regtype(id);
CREATE MACRO cast_regnamespace(id) AS to_regnamespace(id);
CREATE MACRO cast_regrole(id) AS find_oid('user', id);

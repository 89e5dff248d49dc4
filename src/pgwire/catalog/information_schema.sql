-- The views of information_schema that BI tools read, with PostgreSQL's names for types. The last
-- columns of each are Unity Catalog's.
CREATE VIEW standard.schemata AS
SELECT current_database() AS catalog_name, name AS schema_name, name_of(owner) AS schema_owner,
    NULL::text AS default_character_set_catalog, NULL::text AS default_character_set_schema,
    NULL::text AS default_character_set_name, NULL::text AS sql_path,
    obj_description(oid) AS comment
FROM seen_schemas;

CREATE VIEW standard.tables AS
SELECT current_database() AS table_catalog, schema_name AS table_schema, name AS table_name,
    CASE kind WHEN 'v' THEN 'VIEW' ELSE 'BASE TABLE' END AS table_type,
    NULL::text AS self_referencing_column_name, NULL::text AS reference_generation,
    NULL::text AS user_defined_type_catalog, NULL::text AS user_defined_type_schema,
    NULL::text AS user_defined_type_name, 'NO' AS is_insertable_into, 'NO' AS is_typed,
    NULL::text AS commit_action, name_of(owner) AS table_owner, obj_description(oid) AS comment
FROM seen_relations;

CREATE VIEW standard.views AS
SELECT current_database() AS table_catalog, schema_name AS table_schema, name AS table_name,
    pg_get_viewdef(oid) AS view_definition, 'NONE' AS check_option, 'NO' AS is_updatable,
    'NO' AS is_insertable_into
FROM seen_relations WHERE kind = 'v';

CREATE VIEW standard.columns AS
SELECT current_database() AS table_catalog, schema_name AS table_schema, relation_name AS table_name,
    name AS column_name, place::int AS ordinal_position, NULL::text AS column_default,
    CASE WHEN not_null THEN 'NO' ELSE 'YES' END AS is_nullable,
    CASE WHEN is_array THEN 'ARRAY' ELSE sql_type END AS data_type,
    NULL::int AS character_maximum_length, NULL::int AS character_octet_length,
    CASE udt WHEN 'numeric' THEN (modifier - 4) >> 16 WHEN 'float4' THEN 24
        WHEN 'float8' THEN 53 WHEN 'int2' THEN 16 WHEN 'int4' THEN 32 WHEN 'int8' THEN 64
    END AS numeric_precision,
    CASE WHEN udt = 'numeric' THEN 10
        WHEN udt IN ('float4', 'float8', 'int2', 'int4', 'int8') THEN 2
    END AS numeric_precision_radix,
    CASE WHEN udt = 'numeric' THEN (modifier - 4) & 65535
        WHEN udt IN ('int2', 'int4', 'int8') THEN 0
    END AS numeric_scale,
    CASE WHEN udt = 'date' THEN 0 WHEN udt IN ('timestamp', 'timestamptz', 'interval') THEN 6
    END AS datetime_precision,
    NULL::text AS interval_type, NULL::int AS interval_precision,
    NULL::text AS character_set_catalog, NULL::text AS character_set_schema,
    NULL::text AS character_set_name, NULL::text AS collation_catalog,
    NULL::text AS collation_schema, NULL::text AS collation_name, NULL::text AS domain_catalog,
    NULL::text AS domain_schema, NULL::text AS domain_name, current_database() AS udt_catalog,
    'pg_catalog' AS udt_schema, udt AS udt_name, 'NO' AS is_identity,
    NULL::text AS identity_generation, 'NEVER' AS is_generated, NULL::text AS generation_expression,
    'NO' AS is_updatable, spark_type AS full_data_type, comment
FROM (SELECT *, CASE WHEN is_array THEN '_' || type_name ELSE type_name END AS udt
    FROM relation_columns);

CREATE VIEW standard.character_sets AS
SELECT NULL::text AS character_set_catalog, NULL::text AS character_set_schema,
    'UTF8' AS character_set_name, 'UCS' AS character_repertoire, 'UTF8' AS form_of_use;

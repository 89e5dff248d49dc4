-- PostgreSQL's functions for the session and the catalog.
CREATE MACRO version() AS fact('session', 'version');
CREATE MACRO "current_user"() AS fact('session', 'user');
CREATE MACRO "session_user"() AS fact('session', 'user');
CREATE MACRO "current_role"() AS fact('session', 'user');
CREATE MACRO "user"() AS fact('session', 'user');
CREATE MACRO "current_catalog"() AS fact('session', 'catalog');
CREATE MACRO current_database() AS fact('session', 'catalog');
CREATE MACRO "current_schema"() AS fact('session', 'schema');
CREATE MACRO current_schemas(implicit) AS
    CASE WHEN implicit THEN ['pg_catalog'] ELSE [] END || [fact('session', 'schema')];
CREATE MACRO pg_backend_pid() AS fact('session', 'id')::int;
CREATE MACRO pg_is_in_recovery() AS false;
CREATE MACRO pg_my_temp_schema() AS 0;
CREATE MACRO pg_is_other_temp_schema(id) AS false;
CREATE MACRO pg_advisory_unlock_all() AS '';
CREATE MACRO current_setting
    (setting) AS coalesce(fact('setting', setting),
        error('[SETTING_NOT_FOUND] there is no setting ' || setting || ' here')),
    (setting, may_be_missing) AS fact('setting', setting);
CREATE MACRO set_config(setting, given, is_local) AS
    change_setting(setting, given, is_local::bool::text);
CREATE MACRO getdatabaseencoding() AS 'UTF8';
CREATE MACRO pg_client_encoding() AS 'UTF8';
CREATE MACRO pg_encoding_to_char(code) AS 'UTF8';
CREATE MACRO pg_char_to_encoding(given) AS 6;

CREATE MACRO format_type(id, modifier) AS CASE
    WHEN modifier >= 0 AND id IN (1700, 1231)
    THEN format('numeric({},{}){}', (modifier - 4) >> 16, (modifier - 4) & 65535,
        CASE WHEN id = 1231 THEN '[]' ELSE '' END)
    ELSE fact('name', id::text) END;
CREATE MACRO pg_get_userbyid(id) AS name_of(id);
CREATE MACRO pg_table_is_visible(id) AS fact('visible', id::text) IS NOT NULL;
CREATE MACRO pg_type_is_visible(id) AS true;
CREATE MACRO pg_function_is_visible(id) AS true;
CREATE MACRO pg_collation_is_visible(id) AS true;
CREATE MACRO obj_description
    (id) AS fact('comment', id::text), (id, home) AS fact('comment', id::text);
CREATE MACRO shobj_description(id, home) AS fact('comment', id::text);
CREATE MACRO col_description(id, place) AS fact('comment', id || '.' || place);
CREATE MACRO pg_get_viewdef
    (id) AS fact('definition', to_regclass(id)::text),
    (id, pretty) AS fact('definition', to_regclass(id)::text);
CREATE MACRO pg_relation_size(id) AS fact('bytes', to_regclass(id)::text)::int8;
CREATE MACRO pg_table_size(id) AS pg_relation_size(id);
CREATE MACRO pg_total_relation_size(id) AS pg_relation_size(id);
CREATE MACRO pg_indexes_size(id) AS 0::int8;
CREATE MACRO pg_database_size(id) AS NULL::int8;
CREATE MACRO pg_size_pretty(bytes) AS CASE
    WHEN bytes < 10240 THEN bytes || ' bytes'
    WHEN bytes < 10485760 THEN (bytes + 512) // 1024 || ' kB'
    WHEN bytes < 10737418240 THEN (bytes + 524288) // 1048576 || ' MB'
    ELSE (bytes + 536870912) // 1073741824 || ' GB' END;

-- Nothing can be written here, and a schema or catalog is listed only if it can be used.
CREATE MACRO may_select(id, wanted) AS
    contains(lower(wanted), 'select') AND fact('readable', to_regclass(id)::text) IS NOT NULL;
CREATE MACRO has_table_privilege
    (id, wanted) AS may_select(id, wanted), (who, id, wanted) AS may_select(id, wanted);
CREATE MACRO has_any_column_privilege
    (id, wanted) AS may_select(id, wanted), (who, id, wanted) AS may_select(id, wanted);
CREATE MACRO has_column_privilege
    (id, place, wanted) AS may_select(id, wanted), (who, id, place, wanted) AS may_select(id, wanted);
CREATE MACRO has_schema_privilege
    (id, wanted) AS contains(lower(wanted), 'usage') AND to_regnamespace(id) IS NOT NULL,
    (who, id, wanted) AS contains(lower(wanted), 'usage') AND to_regnamespace(id) IS NOT NULL;
CREATE MACRO has_database_privilege
    (id, wanted) AS contains(lower(wanted), 'connect'),
    (who, id, wanted) AS contains(lower(wanted), 'connect');
CREATE MACRO pg_has_role
    (id, wanted) AS name_of(id) = fact('session', 'user'),
    (who, id, wanted) AS name_of(id) = name_of(who);

-- These describe what a lakehouse has none of.
CREATE MACRO pg_get_expr(a, b) AS NULL::text, (a, b, c) AS NULL::text;
CREATE MACRO pg_get_constraintdef(a) AS NULL::text, (a, b) AS NULL::text;
CREATE MACRO pg_get_indexdef(a) AS NULL::text, (a, b, c) AS NULL::text;
CREATE MACRO pg_get_triggerdef(a) AS NULL::text, (a, b) AS NULL::text;
CREATE MACRO pg_get_ruledef(a) AS NULL::text, (a, b) AS NULL::text;
CREATE MACRO pg_get_serial_sequence(a, b) AS NULL::text;
CREATE MACRO pg_get_partkeydef(a) AS NULL::text;
CREATE MACRO pg_get_partition_constraintdef(a) AS NULL::text;
CREATE MACRO pg_get_statisticsobjdef_columns(a) AS NULL::text;
CREATE MACRO pg_get_function_result(a) AS NULL::text;
CREATE MACRO pg_get_function_arguments(a) AS NULL::text;
CREATE MACRO pg_get_function_identity_arguments(a) AS NULL::text;
CREATE MACRO pg_get_functiondef(a) AS NULL::text;
CREATE MACRO pg_tablespace_location(a) AS NULL::text;
CREATE MACRO pg_relation_is_publishable(a) AS false;
CREATE MACRO pg_partition_ancestors(a) AS NULL::oid;
CREATE MACRO pg_get_keywords() AS TABLE
    SELECT NULL::text AS word, NULL::text AS catcode, NULL::text AS catdesc WHERE false;

-- What DuckDB lacks, or means otherwise. Its `~` calls regexp_full_match.
CREATE MACRO regexp_full_match(given, pattern) AS regexp_matches(given, pattern);
CREATE MACRO "~*"(given, pattern) AS regexp_matches(given, pattern, 'i');
CREATE MACRO "!~*"(given, pattern) AS NOT regexp_matches(given, pattern, 'i');
CREATE MACRO quote_ident(given) AS CASE
    WHEN regexp_matches(given, '^[a-z_][a-z0-9_]*$') AND given NOT IN ('default', 'user', 'order',
        'group', 'table', 'select', 'from', 'where', 'to', 'end', 'limit', 'check', 'column')
    THEN given ELSE '"' || replace(given, '"', '""') || '"' END;
CREATE MACRO parse_ident(given) AS
    list_transform(string_split(lower(given), '.'), lambda part: trim(part, '" '));
CREATE MACRO quote_literal(given) AS '''' || replace(given::text, '''', '''''') || '''';
CREATE MACRO equals_any(sought, items) AS list_contains(items, sought);
CREATE MACRO array_upper(items, dimension) AS nullif(len(items), 0)::int;
CREATE MACRO array_lower(items, dimension) AS CASE WHEN len(items) > 0 THEN 1 END;
CREATE MACRO array_remove(items, unwanted) AS
    list_filter(items, lambda item: item IS DISTINCT FROM unwanted);
CREATE MACRO _pg_expandarray(items) AS
    unnest(list_transform(items, lambda item, place: {'x': item, 'n': place}));

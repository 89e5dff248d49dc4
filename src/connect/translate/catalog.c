#include "connect/translate/catalog.h"

#include "base/value_text.h"
#include "bind/access.h"
#include "bind/routine.h"
#include "bind/user_function.h"
#include "connect/cache.h"
#include "connect/sql.h"
#include "connect/types.h"
#include "sql/parse.h"
#include "store/remote.h"
#include "write/clustering.h"

#define DATABASE_COLUMNS "name STRING, catalog STRING, description STRING, locationUri STRING"
#define NAMED_COLUMNS "name STRING, catalog STRING, namespace ARRAY<STRING>, description STRING, "
#define TABLE_COLUMNS NAMED_COLUMNS "tableType STRING, isTemporary BOOLEAN"
#define FUNCTION_COLUMNS NAMED_COLUMNS "className STRING, isTemporary BOOLEAN"
#define COLUMN_COLUMNS                                                                             \
    "name STRING, description STRING, dataType STRING, nullable BOOLEAN, isPartition BOOLEAN, "    \
    "isBucket BOOLEAN, isCluster BOOLEAN"

typedef struct Question {
    Request *request;
    Arena *arena;
    Session *session;
    Error *err;
} Question;

/* A plan of no rows yet; `columns` is a schema in text. */
static Plan *answer_new(const Question *q, const char *columns)
{
    const Type *schema = parse_schema(q->arena, columns, q->err);
    return plan_rows(q->arena, schema, batch_new(q->arena, schema));
}

/* A value in text for each column. An array has that one item, or none if it is empty. */
static Plan *answer_add(Plan *answer, const char *const *values)
{
    Batch *rows = (Batch *)answer->scan->rows;
    for (int i = 0; i < rows->width; i++) {
        Column *column = &rows->columns[i];
        if (!values[i]) {
            column_append_null(column);
        } else if (column->type->element) {
            int64_t first = column->children->rows;
            if (*values[i])
                column_append_string(column->children, values[i]);
            column_append_slice(column, first);
        } else if (value_parse(column, values[i], strlen(values[i]), NULL) != PARSE_OK) {
            column_append_null(column);
        }
    }
    rows->rows++;
    return answer;
}
#define ANSWER(answer, ...) answer_add(answer, (const char *[]){ __VA_ARGS__ })

static const char *flag_text(bool value)
{
    return value ? "true" : "false";
}

static Plan *answer_flag(const Question *q, bool value)
{
    return ANSWER(answer_new(q, "value BOOLEAN"), flag_text(value));
}

/* As in Spark, text that is no valid name is one part as it stands. */
static Names name_of(const Question *q, upb_StringView text)
{
    g_auto(Error) invalid = { 0 };
    Names name = request_table_name(q->request, text, &invalid);
    return name.len ? name : VEC_OF(q->arena, Names, request_text(q->request, text));
}

static Names schema_name(const Question *q, upb_StringView text)
{
    Names written =
        text.size ? name_of(q, text) : VEC_OF(q->arena, Names, q->session->current_schema);
    Names name =
        written.len == 1 ? VEC_OF(q->arena, Names, q->session->current_catalog) : (Names){ 0 };
    EACH (part, written)
        PUSH(q->arena, name, arena_lower(q->arena, *part));
    return name;
}

static Names table_name(const Question *q, upb_StringView table, upb_StringView schema)
{
    if (!schema.size)
        return name_of(q, table);
    Names name = name_of(q, schema);
    PUSH(q->arena, name, request_text(q->request, table));
    return name;
}

static Plan *list_catalogs(const Question *q, const char *pattern)
{
    CatalogEntries entries;
    if (!access_list(q->arena, q->session, ENTRY_CATALOG, (Names){ 0 }, &entries, q->err))
        return NULL;
    Plan *answer = answer_new(q, "name STRING, description STRING");
    EACH (entry, entries)
        if (show_pattern_matches(pattern, LAST(entry->name)))
            ANSWER(answer, LAST(entry->name), entry->comment);
    return answer;
}

static Plan *add_schema(const Question *q, Plan *answer, const CatalogEntry *entry)
{
    const char *folder =
        entry->location ?: catalog_table_location(q->arena, q->session->catalog, entry->name);
    return ANSWER(answer, LAST(entry->name), entry->name.items[0], entry->comment ?: "",
                  store_uri(q->arena, folder));
}

static Plan *list_schemas(const Question *q, const char *pattern)
{
    CatalogEntries entries;
    if (!access_list(q->arena, q->session, ENTRY_SCHEMA,
                     VEC_OF(q->arena, Names, q->session->current_catalog), &entries, q->err))
        return NULL;
    Plan *answer = answer_new(q, DATABASE_COLUMNS);
    EACH (entry, entries)
        if (show_pattern_matches(pattern, LAST(entry->name)))
            add_schema(q, answer, entry);
    return answer;
}

static Plan *get_schema(const Question *q, upb_StringView text)
{
    const CatalogEntry *entry =
        access_get(q->arena, q->session,
                   (Need){ PRIVILEGE_TO_SEE, ENTRY_SCHEMA, schema_name(q, text) }, q->err);
    return entry ? add_schema(q, answer_new(q, DATABASE_COLUMNS), entry) : NULL;
}

static Plan *schema_exists(const Question *q, upb_StringView text)
{
    CatalogEntry *entry;
    Names name = schema_name(q, text);
    const Rights *rights = rights_load(q->arena, q->session->catalog, q->session->user, q->err);
    return rights && catalog_find(q->arena, q->session->catalog, ENTRY_SCHEMA, name, &entry, q->err)
               ? answer_flag(q, entry && rights_show(rights, ENTRY_SCHEMA, name))
               : NULL;
}

static Plan *add_table(Plan *answer, const CatalogEntry *entry)
{
    return ANSWER(answer, LAST(entry->name), entry->name.items[0], entry->name.items[1],
                  entry->comment, catalog_type_name(entry), "false");
}

static Plan *add_view(Plan *answer, const TemporaryView *view)
{
    const char *global = global_view_name(view);
    return ANSWER(answer, global ?: view->name, NULL, global ? GLOBAL_VIEW_SCHEMA : "", NULL,
                  "TEMPORARY", "true");
}

static Plan *list_tables(const Question *q, const PB(ListTables) * message)
{
    const char *pattern = request_given(q->request, PB(ListTables_pattern)(message));
    Names schema = schema_name(q, PB(ListTables_db_name)(message));
    bool of_globals = name_equal(LAST(schema), GLOBAL_VIEW_SCHEMA);
    CatalogEntries entries = { 0 };
    if (!of_globals && !access_list(q->arena, q->session, ENTRY_TABLE, schema, &entries, q->err))
        return NULL;
    Plan *answer = answer_new(q, TABLE_COLUMNS);
    EACH (entry, entries)
        if (show_pattern_matches(pattern, LAST(entry->name)))
            add_table(answer, entry);
    Names views = { 0 };
    EACH (view, q->session->views)
        if ((of_globals || !global_view_name(view)) &&
            show_pattern_matches(pattern, global_view_name(view) ?: view->name))
            PUSH(q->arena, views, view->name);
    names_sort(views);
    EACH (name, views)
        add_view(answer, temporary_view_find(q->session, VEC_OF(q->arena, Names, *name)));
    return answer;
}

static Plan *get_table(const Question *q, Names name)
{
    const TemporaryView *view = temporary_view_find(q->session, name);
    if (view)
        return add_view(answer_new(q, TABLE_COLUMNS), view);
    name = session_qualify(q->arena, q->session, name, NOWHERE, q->err);
    const CatalogEntry *entry =
        name.len ? access_get(q->arena, q->session, (Need){ PRIVILEGE_TO_SEE, ENTRY_TABLE, name },
                              q->err)
                 : NULL;
    return entry ? add_table(answer_new(q, TABLE_COLUMNS), entry) : NULL;
}

static Plan *bind_named(const Question *q, Names name)
{
    return request_analyze(q->request, &(Plan){ PLAN_TABLE, .names = name }, q->err);
}

static Plan *table_exists(const Question *q, Names name)
{
    bool is_path = name.len == 2 && strchr(name.items[1], '/');
    bool exists = is_path ? bind_named(q, name) : get_table(q, name);
    if (!exists && !error_is(q->err, "TABLE_OR_VIEW_NOT_FOUND") && !error_is(q->err, DENIED) &&
        !error_is(q->err, "DELTA_MISSING_DELTA_TABLE"))
        return NULL;
    error_clear(q->err);
    return answer_flag(q, exists);
}

static Plan *list_columns(const Question *q, Names name)
{
    Plan *rows = bind_named(q, name);
    if (!rows)
        return error_is(q->err, "DELTA_READ_TABLE_WITHOUT_COLUMNS")
                   ? (error_clear(q->err), answer_new(q, COLUMN_COLUMNS))
                   : NULL;
    /* A view shows nothing of the layout of what it reads. */
    Scans scans = plan_scans(q->arena, rows);
    const DeltaSnapshot *table = scans.len == 1 ? scans.items[0]->snapshot : NULL;
    DeltaMetadata metadata = { .schema = plan_schema(q->arena, rows) };
    if (table && !temporary_view_find(q->session, name) &&
        type_equal(table->metadata.schema, metadata.schema))
        metadata = table->metadata;
    Names clustering = clustering_columns(q->arena, &metadata);
    Plan *answer = answer_new(q, COLUMN_COLUMNS);
    EACH (field, metadata.schema->fields)
        ANSWER(answer, field->name, field->comment, type_name(q->arena, field->type),
               flag_text(!field->not_null),
               flag_text(names_find(metadata.partition_columns, field->name) >= 0), "false",
               flag_text(names_find(clustering, field->name) >= 0));
    return answer;
}

/* The built-in functions and the client's own, sorted. */
static Names all_functions(const Question *q)
{
    Names names = function_names(q->arena);
    PUSH_ALL(q->arena, names, routines_names(q->arena, q->session->routines));
    g_auto(Error) unlisted = { 0 };
    if (!user_function_names(q->arena, q->session, schema_name(q, VIEW("")), &names, &unlisted))
        notice("%s", unlisted.message);
    names_sort(names);
    return names;
}

static bool has_function(const Question *q, const char *name)
{
    g_auto(Error) invalid = { 0 };
    const UserFunction *found;
    const Rights *rights = rights_load(q->arena, q->session->catalog, q->session->user, &invalid);
    return names_find(all_functions(q), name) >= 0 ||
           (rights &&
            user_function_find(q->arena, q->session, arena_lower(q->arena, name), &found,
                               &invalid) &&
            found && rights_show(rights, ENTRY_FUNCTION, found->name));
}

static Plan *add_function(Plan *answer, const char *name)
{
    const Function *function = function_find(name);
    return ANSWER(answer, name, NULL, NULL, function ? function->doc : NULL, NULL, "true");
}

static Plan *list_functions(const Question *q, const char *pattern)
{
    Names names = all_functions(q);
    Plan *answer = answer_new(q, FUNCTION_COLUMNS);
    EACH (name, names)
        if (show_pattern_matches(pattern, *name))
            add_function(answer, *name);
    return answer;
}

static Plan *get_function(const Question *q, const char *name)
{
    if (!has_function(q, name))
        return fail(q->err, "UNRESOLVED_ROUTINE", NOWHERE, "there is no function named `%s`", name);
    return add_function(answer_new(q, FUNCTION_COLUMNS), arena_lower(q->arena, name));
}

static Plan *run(const Question *q, Statement statement)
{
    return request_collect(q->request, &statement, q->err);
}

static Plan *drop_view(const Question *q, Names name)
{
    bool exists = temporary_view_find(q->session, name);
    return !exists || run(q, (Statement){ STATEMENT_DROP, .object = OBJECT_VIEW, .name = name })
               ? answer_flag(q, exists)
               : NULL;
}

/* The client sends the same relation again whenever the new table's DataFrame is used. */
static Plan *create_table(const Question *q, const PB(CreateTable) * message,
                          const PB(RelationCommon) * common)
{
    Request *request = q->request;
    Statement create = { STATEMENT_CREATE_TABLE,
                         .name = name_of(q, PB(CreateTable_table_name)(message)) };
    const char *key =
        arena_printf(q->arena, "created:%" G_GINT64_FORMAT ":%s",
                     common ? PB(RelationCommon_plan_id)(common) : -1, LAST(create.name));
    create.table = (TableDefinition){
        create.name,
        .format = request_given(request, PB(CreateTable_source)(message)),
        .location = request_given(request, PB(CreateTable_path)(message)),
        .comment = request_given(request, PB(CreateTable_description)(message)),
    };
    Options options = OPTIONS_OF(request, PB(CreateTable_options_next), message);
    EACH (option, options) {
        if (name_equal(option->key, "path"))
            create.table.location = option->value;
        else if (g_str_has_prefix(option->key, "delta."))
            PUSH(q->arena, create.table.properties, *option);
        else
            PUSH(q->arena, create.table.options, *option);
    }
    if (PB(CreateTable_has_schema)(message)) {
        const Type *schema = type_from_message(request, PB(CreateTable_schema)(message), q->err);
        if (!schema)
            return NULL;
        EACH (field, schema->fields)
            PUSH(q->arena, create.table.columns, (ColumnDefinition){ *field });
    }
    if (!request_stored(request, key) && !run(q, create))
        return NULL;
    request_store(request, key, request);
    return NEW(q->arena, Plan, PLAN_TABLE, .names = create.name);
}

static Plan *advise(const Question *q, upb_StringView table, int caching)
{
    return run(q, (Statement){ STATEMENT_ADVICE, .name = name_of(q, table), .caching = caching });
}

static Plan *use(const Question *q, ObjectKind object, upb_StringView name)
{
    return run(q, (Statement){ STATEMENT_USE, .object = object, .name = name_of(q, name) });
}

#define IS(field) PB(Catalog_cat_type_##field)
/* A field of the message that the question holds. */
#define OF(field, Message, member) PB(Message##_##member)(PB(Catalog_##field)(catalog))
#define TABLE_OF(field, Message)                                                                   \
    table_name(q, OF(field, Message, table_name), OF(field, Message, db_name))

Plan *translate_catalog(Request *request, const PB(Relation) * relation, Error *err)
{
    const PB(Catalog) *catalog = PB(Relation_catalog)(relation);
    const Question *q = &(Question){ request, request->arena, request->session, err };
    switch (PB(Catalog_cat_type_case)(catalog)) {
    case IS(current_catalog):
        return ANSWER(answer_new(q, "value STRING"), q->session->current_catalog);
    case IS(current_database):
        return ANSWER(answer_new(q, "value STRING"), q->session->current_schema);
    case IS(set_current_catalog):
        return use(q, OBJECT_CATALOG, OF(set_current_catalog_, SetCurrentCatalog, catalog_name));
    case IS(set_current_database):
        return use(q, OBJECT_SCHEMA, OF(set_current_database_, SetCurrentDatabase, db_name));
    case IS(list_catalogs):
        return list_catalogs(q, request_given(request, OF(list_catalogs, ListCatalogs, pattern)));
    case IS(list_databases):
        return list_schemas(q, request_given(request, OF(list_databases, ListDatabases, pattern)));
    case IS(get_database):
        return get_schema(q, OF(get_database, GetDatabase, db_name));
    case IS(database_exists):
        return schema_exists(q, OF(database_exists, DatabaseExists, db_name));
    case IS(list_tables):
        return list_tables(q, PB(Catalog_list_tables)(catalog));
    case IS(get_table):
        return get_table(q, TABLE_OF(get_table, GetTable));
    case IS(table_exists):
        return table_exists(q, TABLE_OF(table_exists, TableExists));
    case IS(list_columns):
        return list_columns(q, TABLE_OF(list_columns, ListColumns));
    case IS(list_functions):
        return list_functions(q,
                              request_given(request, OF(list_functions, ListFunctions, pattern)));
    case IS(get_function):
        return get_function(q, request_text(request, OF(get_function, GetFunction, function_name)));
    case IS(function_exists):
        return answer_flag(
            q, has_function(
                   q, request_text(request, OF(function_exists, FunctionExists, function_name))));
    case IS(create_table):
        return create_table(q, PB(Catalog_create_table)(catalog), PB(Relation_common)(relation));
    case IS(drop_temp_view):
        return drop_view(q, name_of(q, OF(drop_temp_view, DropTempView, view_name)));
    case IS(drop_global_temp_view):
        return drop_view(q, table_name(q, OF(drop_global_temp_view, DropGlobalTempView, view_name),
                                       VIEW(GLOBAL_VIEW_SCHEMA)));
    case IS(is_cached):
        return advise(q, OF(is_cached, IsCached, table_name), CACHING_NONE)
                   ? answer_flag(q, cache_has_table(
                                        request, name_of(q, OF(is_cached, IsCached, table_name))))
                   : NULL;
    case IS(cache_table):
        return advise(q, OF(cache_table, CacheTable, table_name), CACHING_ADD);
    case IS(uncache_table):
        return advise(q, OF(uncache_table, UncacheTable, table_name), CACHING_REMOVE);
    case IS(refresh_table):
        return advise(q, OF(refresh_table, RefreshTable, table_name), CACHING_NONE);
    case IS(recover_partitions):
        return advise(q, OF(recover_partitions, RecoverPartitions, table_name), CACHING_NONE);
    case IS(clear_cache):
        return run(q, (Statement){ STATEMENT_ADVICE, .caching = CACHING_REMOVE });
    case IS(refresh_by_path):
        return run(q, (Statement){ STATEMENT_ADVICE });
    default:
        return request_refuse("Catalog", PB(Catalog_cat_type_case)(catalog), err);
    }
}

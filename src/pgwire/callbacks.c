/* pgwire/callbacks.c: hands the directory's answers to DuckDB. */
#include "pgwire/callbacks.h"

#include "pgwire/types.h"

/* Appends one value to the result. No argument is NULL. */
typedef bool Callback(Arena *arena, const Asker *asker, const char *const *args, Column *result,
                      Error *err);

typedef struct SealedFunction {
    const char *name;
    int arg_count; /* all are strings */
    const Type *(*result_type)(Arena *arena);
    Callback *call;
    bool is_volatile;
} SealedFunction;

static const Type *text_type([[maybe_unused]] Arena *arena)
{
    return type_of(T_STRING);
}

static const Type *listing_type(Arena *arena)
{
    return type_array(arena, type_array(arena, type_of(T_STRING)));
}

static bool call_listing([[maybe_unused]] Arena *arena, const Asker *asker, const char *const *args,
                         Column *result, Error *err)
{
    TextRows rows;
    if (!directory_list(asker->directory, args[0], &rows, err))
        return false;
    Column *lists = result->children, *values = lists->children;
    int64_t first_row = lists->rows;
    EACH (row, rows) {
        int64_t first = values->rows;
        EACH (value, *row)
            column_append_string(values, *value);
        column_append_slice(lists, first);
    }
    column_append_slice(result, first_row);
    return true;
}

/* In the order of append_column(). relation_columns in pgwire/catalog/names.sql gives them names.
 */
static const Type *columns_type(Arena *arena)
{
    static const TypeKind kinds[] = { T_STRING, T_SHORT,  T_LONG,   T_INT,   T_BOOLEAN, T_STRING,
                                      T_STRING, T_STRING, T_STRING, T_SHORT, T_BOOLEAN };
    Fields fields = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        PUSH(arena, fields, (Field){ "", type_of(kinds[i]) });
    return type_array(arena, type_struct(arena, fields));
}

static void append_column(Arena *arena, Column *columns, const Field *field, int place)
{
    int oid = pg_oid_of(field->type);
    const PgType *type = pg_type_find(oid);
    bool is_array = oid != type->oid;
    Column *part = columns->children;
    column_append_row(columns);
    column_append_string(part++, field->name);
    column_append_integer(part++, place);
    column_append_integer(part++, oid);
    column_append_integer(part++, pg_modifier_of(field->type));
    column_append_integer(part++, field->not_null);
    column_append_string(part++, field->comment);
    column_append_string(part++, type_name(arena, field->type));
    column_append_string(part++, type->name);
    column_append_string(part++, type->sql_name);
    column_append_integer(part++, is_array ? -1 : type->size);
    column_append_integer(part, is_array);
}

static bool call_columns(Arena *arena, const Asker *asker, const char *const *args, Column *result,
                         Error *err)
{
    Fields fields;
    if (!directory_columns(asker->directory, args[0], &fields, err))
        return false;
    int64_t first = result->children->rows;
    for (int i = 0; i < fields.len; i++)
        append_column(arena, result->children, &fields.items[i], i + 1);
    column_append_slice(result, first);
    return true;
}

static const Type *comments_type(Arena *arena)
{
    Fields fields = VEC_OF(arena, Fields, { "", type_of(T_INT) }, { "", type_of(T_STRING) });
    return type_array(arena, type_struct(arena, fields));
}

/* Each with the place of its column, or with 0 if it is on the whole. */
static bool call_comments([[maybe_unused]] Arena *arena, const Asker *asker,
                          const char *const *args, Column *result, Error *err)
{
    const char *own;
    Fields fields;
    if (!directory_fact(asker->directory, "comment", args[0], &own, err) ||
        !directory_columns(asker->directory, args[0], &fields, err))
        return false;
    Column *comments = result->children;
    int64_t first = comments->rows;
    for (int place = 0; place <= fields.len; place++) {
        const char *comment = place ? fields.items[place - 1].comment : own;
        if (!comment)
            continue;
        column_append_row(comments);
        column_append_integer(&comments->children[0], place);
        column_append_string(&comments->children[1], comment);
    }
    column_append_slice(result, first);
    return true;
}

static bool call_fact([[maybe_unused]] Arena *arena, const Asker *asker, const char *const *args,
                      Column *result, Error *err)
{
    const char *value;
    if (!directory_fact(asker->directory, args[0], args[1], &value, err))
        return false;
    Premises *premises = asker->premises;
    if (premises)
        PUSH(premises->arena, premises->facts,
             (KnownFact){ arena_strdup(premises->arena, args[0]),
                          arena_strdup(premises->arena, args[1]),
                          arena_strdup(premises->arena, value) });
    column_append_string(result, value);
    return true;
}

bool premises_hold(const Premises *premises, Directory *directory)
{
    g_auto(Error) unread = { 0 };
    EACH (fact, premises->facts) {
        const char *value;
        if (!directory_fact(directory, fact->kind, fact->key, &value, &unread) ||
            g_strcmp0(value, fact->value) != 0)
            return false;
    }
    return true;
}

static bool call_set([[maybe_unused]] Arena *arena, const Asker *asker, const char *const *args,
                     Column *result, Error *err)
{
    Settings *settings = &asker->client->settings;
    if (!settings_set(settings, args[0], args[1], g_str_equal(args[2], "true"), err))
        return false;
    column_append_string(result, settings_get(settings, args[0]));
    return true;
}

enum { MOST_ARGS = 3 };

/* One that is not volatile may be computed into a plan, and must then add to its premises. */
static const SealedFunction functions[] = {
    { "listing", 1, listing_type, call_listing, true },
    { "columns_of", 1, columns_type, call_columns, true },
    { "comments_of", 1, comments_type, call_comments, true },
    { "fact", 2, text_type, call_fact },
    { "change_setting", MOST_ARGS, text_type, call_set, true },
};

typedef struct Binding {
    const Asker *asker;
    const SealedFunction *function;
} Binding;

static void run_function(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    const Binding *binding = duckdb_scalar_function_get_extra_info(info);
    const SealedFunction *function = binding->function;
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    int64_t rows = duckdb_data_chunk_get_size(input);
    Column columns[MOST_ARGS], *result = NEW_ARRAY(arena, Column, 1);
    column_init(arena, result, function->result_type(arena));
    for (int i = 0; i < function->arg_count; i++)
        duck_view(arena, duckdb_data_chunk_get_vector(input, i), type_of(T_STRING), rows,
                  &columns[i]);
    for (int64_t row = 0; row < rows; row++) {
        const char *args[MOST_ARGS];
        int count = 0;
        for (; count < function->arg_count && !column_is_null(&columns[count], row); count++)
            args[count] = column_string(arena, &columns[count], row);
        if (count < function->arg_count) {
            column_append_null(result);
        } else if (!function->call(arena, binding->asker, args, result, &err)) {
            g_autofree char *text = duck_error_text(&err);
            return duckdb_scalar_function_set_error(info, text);
        }
    }
    duck_fill(output, result, false);
}

static void define_function(duckdb_connection connection, const char *name, const void *data)
{
    const Binding *binding = data;
    g_autoptr(Arena) arena = arena_new();
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type text = duck_logical_type(type_of(T_STRING));
    duckdb_logical_type result = duck_logical_type(binding->function->result_type(arena));
    duckdb_scalar_function_set_name(function, name);
    for (int i = 0; i < binding->function->arg_count; i++)
        duckdb_scalar_function_add_parameter(function, text);
    duckdb_scalar_function_set_return_type(function, result);
    if (binding->function->is_volatile)
        duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_extra_info(function, g_memdup2(binding, sizeof *binding), g_free);
    duckdb_scalar_function_set_function(function, run_function);
    duckdb_register_scalar_function(connection, function);
    duckdb_destroy_logical_type(&text);
    duckdb_destroy_logical_type(&result);
    duckdb_destroy_scalar_function(&function);
}

bool callbacks_define(Duck *duck, const Asker *asker, Error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (!duck_define(duck, functions[i].name, define_function,
                         &(Binding){ asker, &functions[i] }, err))
            return false;
    return true;
}

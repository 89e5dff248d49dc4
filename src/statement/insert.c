/* statement/insert.c: INSERT, and the rows that it may replace: all, those of some partitions, or
 * those that meet a condition. */
#include "statement/edit.h"

#include "base/json_text.h"
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "delta/add.h"
#include "delta/schema.h"
#include "delta/transaction.h"
#include "sql/parse.h"
#include "write/conform.h"
#include "write/constraints.h"
#include "write/identity.h"
#include "write/metadata.h"
#include "write/reads.h"

/* The columns to which PARTITION gives a value. */
typedef struct FixedColumns {
    Names names;
    Exprs values;
} FixedColumns;

static bool bind_partition(const Edit *edit, FixedColumns *fixed, Error *err)
{
    Arena *arena = edit->arena;
    const DeltaMetadata *metadata = &edit->target->table->metadata;
    EACH (each, edit->change->assignments) {
        const char *name = names_join(arena, each->path, ".");
        if (names_find(metadata->partition_columns, name) < 0)
            return fail(err, "NON_PARTITION_COLUMN", each->span, "%s is not partitioned by %s",
                        edit->target->label, name_quote(arena, name));
        if (!each->value)
            continue;
        if (names_find(edit->run->statement->columns, name) >= 0)
            return fail(err, "STATIC_PARTITION_COLUMN_IN_INSERT_COLUMN_LIST", each->span,
                        "%s has its value from PARTITION, and cannot be in the column list too",
                        name_quote(arena, name));
        const Type *type =
            metadata->schema->fields.items[type_find_field(metadata->schema, name)].type;
        Expr *value = cast_to(edit->binder, bind_expression(edit->binder, NULL, each->value, err),
                              type, CAST_ANSI, err);
        if (!value || !(value = bind_constant(edit->binder, value, "a partition's value", err)))
            return false;
        /* The log keeps an empty string as NULL. */
        bool is_empty = type->kind == T_STRING && !value->value.length;
        PUSH(arena, fixed->names, name);
        PUSH(arena, fixed->values, is_empty ? expr_null(arena, type) : value);
    }
    return true;
}

static Expr *default_value(Arena *arena, const Field *field, Error *err)
{
    if (identity_of(field, NULL)) /* a NULL without a type counts as no given value */
        return expr_null(arena, type_of(T_VOID));
    Expr *value =
        parse_expression(arena, field_property(arena, field, FIELD_DEFAULT) ?: "NULL", err);
    return value ? expr_cast(arena, value, field->type, CAST_STORE) : NULL;
}

static const Field *inserted_field(Names columns, const Type *schema, int position)
{
    if (columns.len)
        position = position < columns.len ? type_find_field(schema, columns.items[position]) : -1;
    return position >= 0 && position < schema->fields.len ? &schema->fields.items[position] : NULL;
}

/* The query, with each DEFAULT in its VALUES replaced by the column's default. */
static Plan *fill_defaults(Execution *run, Names columns, const Type *schema, Error *err)
{
    Plan *query = run->statement->query;
    if (query->kind != PLAN_VALUES)
        return query;
    query = plan_copy(run->arena, query);
    query->rows = VEC_COPY(run->arena, query->rows);
    EACH (row, query->rows) {
        *row = VEC_COPY(run->arena, *row);
        EACH (cell, *row) {
            Names name = (*cell)->kind == EXPR_NAME ? (*cell)->names : (Names){ 0 };
            if (name.len != 1 || !name_equal(name.items[0], "default"))
                continue;
            const Field *field = inserted_field(columns, schema, cell - row->items);
            if (field && !(*cell = default_value(run->arena, field, err)))
                return NULL;
        }
    }
    return query;
}

/* The columns that the query's outputs go to, unless they go by name. */
static Names positional_columns(const Edit *edit, FixedColumns fixed)
{
    Names columns = VEC_COPY(edit->arena, edit->run->statement->columns);
    if (!columns.len)
        EACH (field, edit->target->schema->fields)
            if (names_find(fixed.names, field->name) < 0)
                PUSH(edit->arena, columns, field->name);
    return columns;
}

/* Under schema evolution, outputs beyond the table's columns are new ones of their own names. */
static const Type *evolved_schema(const Edit *edit, const Plan *rows, Names *columns)
{
    Arena *arena = edit->arena;
    const Statement *statement = edit->run->statement;
    const Type *schema = edit->target->schema;
    Fields incoming = { 0 };
    for (int i = 0; i < rows->outputs.len; i++) {
        const Attribute *output = rows->outputs.items[i];
        if (i == columns->len && !statement->columns.len)
            PUSH(arena, *columns, output->name);
        const char *name =
            statement->by_name || i >= columns->len ? output->name : columns->items[i];
        if (statement->by_name || type_find_field(schema, name) < 0)
            PUSH(arena, incoming, (Field){ name, output->type });
    }
    return schema_merge(arena, schema, type_struct(arena, incoming));
}

/* Binds the query, and begins the write with the schema that it calls for. */
static Plan *bind_rows(Edit *edit, FixedColumns fixed, Error *err)
{
    Arena *arena = edit->arena;
    const Statement *statement = edit->run->statement;
    const Type *schema = edit->target->schema;
    Conform how = { edit->target->label, statement->name_span, statement->by_name,
                    positional_columns(edit, fixed), .widens_only = edit->change->widens_only };
    Plan *rows = fill_defaults(edit->run, how.columns, schema, err);
    if (!rows || !(rows = bind_query(edit->binder, rows, err)) ||
        !edit_begin(edit, edit->evolves ? evolved_schema(edit, rows, &how.columns) : schema, err))
        return NULL;
    write_depends_on_plan(edit->write, rows);
    for (int i = 0; i < fixed.names.len; i++)
        rows = plan_extend(arena, rows, fixed.values.items[i], fixed.names.items[i]);
    PUSH_ALL(arena, how.columns, fixed.names);
    return conform_plan(edit->binder, rows, edit->schema, how, err);
}

static bool append_rows(Edit *edit, Plan *rows, Error *err)
{
    return (edit_is_read_by(edit, rows) ? write_append_unordered : write_append)(edit->write, rows,
                                                                                 err);
}

static bool check_replacement(void *data, [[maybe_unused]] void **local, const Batch *batch,
                              [[maybe_unused]] bool *keep, Error *err)
{
    const Edit *edit = data;
    for (int64_t row = 0; row < batch->rows; row++)
        if (column_is_null(batch->columns, row) || !VALUES(bool, batch->columns)[row]) {
            fail(err, "DELTA_REPLACE_WHERE_MISMATCH", edit->change->condition->span,
                 "a new row for %s does not meet the condition of REPLACE WHERE",
                 edit->target->label);
            return error_hint(err, "Filter the query by the same condition.");
        }
    return true;
}

static Expr *bind_replaced(const Edit *edit, Plan *rows, const Expr *condition, Error *err)
{
    rows = bind_alias(edit->binder, rows, edit->qualifier, (Names){ 0 }, NOWHERE, err);
    return rows ? bind_predicate(edit->binder, &(Scope){ .input = rows }, condition,
                                 "REPLACE WHERE", 0, err)
                : NULL;
}

/* `condition` is unbound. */
static bool delete_where(Edit *edit, const Expr *condition, Error *err)
{
    Expr *bound = bind_replaced(edit, edit->scan, condition, err);
    return bound && write_delete(edit->write, edit_addresses_where(edit, bound), NULL, err);
}

static bool replace_where(Edit *edit, Plan *rows, Error *err)
{
    Arena *arena = edit->arena;
    Expr *test = bind_replaced(edit, rows, edit->change->condition, err);
    if (!test)
        return false;
    edit_note_predicate(edit);
    rows = plan_observe(arena, rows, VEC_OF(arena, Exprs, test),
                        NEW(arena, Observer, check_replacement, edit));
    return delete_where(edit, edit->change->condition, err) && append_rows(edit, rows, err);
}

static bool replace_fixed_partitions(Edit *edit, FixedColumns fixed, Plan *rows, Error *err)
{
    Arena *arena = edit->arena;
    Expr *same = expr_boolean(arena, true);
    for (int i = 0; i < fixed.names.len; i++) {
        Expr *column = expr_name(arena, fixed.names.items[i]), *value = fixed.values.items[i];
        same = CALL(arena, "and", same,
                    value->value.is_null ? CALL(arena, "isnull", column)
                                         : CALL(arena, "=", column, value));
    }
    return delete_where(edit, same, err) && append_rows(edit, rows, err);
}

/* The partitions that a write has added to. */
typedef struct Partitions {
    const Edit *edit;
    const Type *physical;
    GHashTable *keys;
} Partitions;

/* Writers spell the same value in different ways, so the key is made from the values. */
static char *partition_key(const Partitions *partitions, const DeltaFile *file, Error *err)
{
    const Edit *edit = partitions->edit;
    GTimeZone *zone = edit->run->session->zone;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GString) key = g_string_new(NULL);
    EACH (name, edit->target->table->metadata.partition_columns) {
        const Field *field =
            &partitions->physical->fields.items[type_find_field(edit->schema, *name)];
        Column *value = NEW_ARRAY(scratch, Column, 1);
        column_init(scratch, value, field->type);
        if (!delta_append_partition_value(value, field, file, zone, err))
            return NULL;
        json_append_value(key, value, 0, &(JsonStyle){ .microseconds = true });
        g_string_append_c(key, ',');
    }
    return g_strdup(key->str);
}

static bool may_be_replaced(void *data, const DeltaFile *file)
{
    const Partitions *partitions = data;
    g_auto(Error) unreadable = { 0 };
    g_autofree char *key = partition_key(partitions, file, &unreadable);
    return !key || g_hash_table_contains(partitions->keys, key);
}

static bool replace_written_partitions(Edit *edit, Plan *rows, Error *err)
{
    Arena *arena = edit->arena;
    DeltaTransaction *change = write_transaction(edit->write);
    if (!append_rows(edit, rows, err))
        return false;
    Partitions *written =
        NEW(arena, Partitions, edit, delta_physical_schema(arena, &change->metadata),
            OWN(arena, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                g_hash_table_unref));
    EACH (file, change->adds) {
        char *key = partition_key(written, *file, err);
        if (!key)
            return false;
        g_hash_table_add(written->keys, key);
    }
    DeltaFiles replaced = { 0 };
    EACH (file, change->base->files) {
        g_autofree char *key = partition_key(written, *file, err);
        if (!key)
            return false;
        if (g_hash_table_contains(written->keys, key))
            PUSH(arena, replaced, *file);
    }
    PUSH(arena, change->reads, (DeltaRead){ may_be_replaced, written });
    return write_delete_files(edit->write, replaced, err);
}

static bool overwrite(Edit *edit, FixedColumns fixed, Plan *rows, Error *err)
{
    const char *mode = options_get(edit->run->session->conf, OVERWRITE_MODE_SETTING);
    if (mode && name_equal(mode, "dynamic") &&
        fixed.names.len < edit->target->table->metadata.partition_columns.len)
        return replace_written_partitions(edit, rows, err);
    edit->replaces_all = !fixed.names.len;
    return fixed.names.len ? replace_fixed_partitions(edit, fixed, rows, err)
                           : write_overwrite(edit->write, rows, err);
}

bool run_insert(Execution *run, Error *err)
{
    FixedColumns fixed = { 0 };
    Edit *edit = edit_open(run, err);
    if (!edit || edit->is_repeat)
        return edit;
    Plan *rows = bind_partition(edit, &fixed, err) ? bind_rows(edit, fixed, err) : NULL;
    if (!rows)
        return false;
    bool overwrites = run->statement->overwrite, replaces = edit->change->condition;
    edit_note_rows(edit, rows);
    PUSH(run->arena, edit->parameters,
         (Option){ "mode", overwrites || replaces ? "Overwrite" : "Append" });
    if (!(overwrites ? overwrite(edit, fixed, rows, err)
          : replaces ? replace_where(edit, rows, err)
                     : append_rows(edit, rows, err)))
        return false;
    WriteCounts counts = write_counts(edit->write);
    edit_report(
        edit, "num_affected_rows bigint, num_inserted_rows bigint",
        (int64_t[]){ counts.rows_added + (replaces ? counts.rows_removed : 0), counts.rows_added });
    return edit_commit(edit, "WRITE", err);
}

/* The fingerprints are a constant argument, which each thread parses once. */
#include "bind/erased.h"

#include "base/fingerprints.h"
#include "bind/fields.h"
#include "bind/function.h"
#include "bind/provenance.h"

static void parse_prints(KernelCall *call)
{
    call->state = (void *)fingerprints_parse(call->arena, kernel_constant(call, 1)->text);
}

static void equals_batch(KernelCall *call)
{
    for (int64_t row = 0; row < call->rows; row++)
        APPEND(bool, call->result,
               fingerprints_have_value(call->state, call->args, row, call->buffer));
}

/* Whether `test` holds for some text in the value. It sees all unless it `stops`. */
static bool any_text(const Fingerprints *known, const Column *column, int64_t row,
                     bool (*test)(const Fingerprints *, Text *), bool stops)
{
    if (column_is_null(column, row))
        return false;
    if (type_is_text(column->type))
        return test(known, &VALUES(Text, column)[row]);
    bool found = false;
    Slice slice = column->type->element ? VALUES(Slice, column)[row] : (Slice){ row, 1 };
    for (int child = 0; child < column_child_count(column); child++)
        for (uint64_t i = 0; i < slice.length && !(found && stops); i++)
            found |= any_text(known, &column->children[child], slice.offset + i, test, stops);
    return found;
}

static bool has_mention(const Fingerprints *known, Text *text)
{
    return fingerprints_find(known, (Bytes){ text_data(text), text->length }, text_data(text)).data;
}

static bool redact_text(const Fingerprints *known, Text *text)
{
    char *data = (char *)text_data(text);
    if (fingerprints_redact(known, data, text->length))
        *text = text_view(data, text->length);
    return false;
}

static void mentions_batch(KernelCall *call)
{
    for (int64_t row = 0; row < call->rows; row++)
        APPEND(bool, call->result, any_text(call->state, call->args, row, has_mention, true));
}

static void redact_row(KernelCall *call, int64_t row)
{
    column_append_from(call->result, call->args, row);
    any_text(call->state, call->result, call->result->rows - 1, redact_text, false);
}

Expr *erased_equals(Arena *arena, Expr *value, const char *prints)
{
    static const Function row = { "erased_key", .batch = equals_batch, .setup = parse_prints };
    return APPLY(arena, &row, type_of(T_BOOLEAN), value, expr_string(arena, prints));
}

Expr *erased_mentions(Arena *arena, Expr *value, const char *prints)
{
    static const Function row = { "erased_mention", .batch = mentions_batch,
                                  .setup = parse_prints };
    return APPLY(arena, &row, type_of(T_BOOLEAN), value, expr_string(arena, prints));
}

Expr *erased_redacted(Arena *arena, Expr *value, const char *prints)
{
    static const Function row = { "erased_redaction", .row = redact_row, .setup = parse_prints };
    return APPLY(arena, &row, value->type, value, expr_string(arena, prints));
}

Expr *erased_field(Binder *binder, Attribute *column, Names path)
{
    Expr *value = column ? expr_column(binder->arena, column) : NULL;
    for (int i = 1; value && i < path.len; i++) {
        int at = value->type->kind == T_STRUCT ? type_find_field(value->type, path.items[i]) : -1;
        value = at < 0 ? NULL : field_at(binder, value, at);
    }
    return value && !type_is_nested(value->type) ? value : NULL;
}

Expr *erased_either(Arena *arena, Expr *a, Expr *b)
{
    static const Function row = { "or", .sql = "$1 OR $2" };
    return a && b ? APPLY(arena, &row, a->type, a, b) : a ?: b;
}

Expr *erased_unkeyed(Arena *arena, Exprs keys, Expr *mentioned)
{
    static const Function row = { "unkeyed", .sql = "$1 IS NULL AND $2" };
    EACH (key, keys)
        mentioned = APPLY(arena, &row, mentioned->type, *key, mentioned);
    return mentioned;
}

static Plan *unless(Arena *arena, Plan *rows, Expr *condition)
{
    static const Function row = { "not", .sql = "NOT $1" };
    return plan_filter(arena, rows, APPLY(arena, &row, condition->type, condition));
}

const char *erased_prints(Arena *arena, ErasedKeys keys)
{
    GString *all = arena_string(arena);
    EACH (key, keys)
        g_string_append(all, all->len ? strchr(key->print, ' ') : key->print);
    return all->str;
}

static int position_of(Attributes columns, const Attribute *column)
{
    for (int i = 0; i < columns.len; i++)
        if (columns.items[i]->id == column->id)
            return i;
    return -1;
}

/* The column of one of its inputs that a node passes on as `column`, or NULL. */
static Attribute *passed_on(const Plan *plan, int input, Attribute *column)
{
    const Plan *below = plan->inputs.items[input];
    int at = position_of(plan->outputs, column);
    if (plan->is_barrier || plan->kind == PLAN_CTE || plan->kind == PLAN_APPLY ||
        (plan->kind == PLAN_WITH && input < plan->inputs.len - 1))
        return NULL;
    if (plan->kind == PLAN_SET)
        return at < 0 ? NULL : below->outputs.items[at];
    if (at >= 0 && (plan->kind == PLAN_PROJECT || plan->kind == PLAN_AGGREGATE)) {
        Exprs exprs = plan->kind == PLAN_PROJECT ? plan->exprs : plan->keys;
        column = at < exprs.len && exprs.items[at]->kind == EXPR_COLUMN ? exprs.items[at]->attribute
                                                                        : NULL;
    }
    return column && plan_provides(below, column) ? column : NULL;
}

static Plan *leave_out(Binder *binder, Plan *plan, Attribute *column, const ErasedKey *key)
{
    Plan *copy = NULL;
    for (int i = 0; i < plan->inputs.len; i++) {
        Attribute *below = passed_on(plan, i, column);
        if (!below)
            continue;
        copy = copy ?: plan_copy(binder->arena, plan);
        copy->inputs.items[i] = leave_out(binder, plan->inputs.items[i], below, key);
    }
    Expr *value = copy ? NULL : erased_field(binder, column, key->path);
    return value ? unless(binder->arena, plan, erased_equals(binder->arena, value, key->print))
                 : copy ?: plan;
}

static bool is_raw_text(const TracedColumn *column)
{
    EACH (origin, column->origins)
        if (origin->is_raw_text && origin->is_copy)
            return true;
    return name_equal(column->name, "_rescued_data") || name_equal(column->name, "_corrupt_record");
}

static Attribute *key_column(const Plan *rows, Names names, const ErasedKey *key)
{
    int at = names_find(names, key->path.items[0]);
    return at >= 0 && at < rows->outputs.len ? rows->outputs.items[at] : NULL;
}

/* A record whose key could not be read has it among its rescued data. */
static Plan *guard_raw_text(Binder *binder, Plan *rows, Names names, ErasedKeys keys)
{
    Arena *arena = binder->arena;
    const Provenance *traced = provenance_trace(arena, rows);
    const char *prints = erased_prints(arena, keys);
    Exprs values = expr_columns(arena, rows->outputs), known = { 0 };
    Expr *mentioned = NULL;
    for (int i = 0; i < values.len; i++)
        if (is_raw_text(&traced->columns.items[i])) {
            mentioned =
                erased_either(arena, mentioned, erased_mentions(arena, values.items[i], prints));
            values.items[i] = erased_redacted(arena, values.items[i], prints);
        }
    if (!mentioned)
        return rows;
    EACH (key, keys) {
        Expr *value = erased_field(binder, key_column(rows, names, key), key->path);
        if (value)
            PUSH(arena, known, value);
    }
    return plan_project(arena, unless(arena, rows, erased_unkeyed(arena, known, mentioned)), values,
                        type_field_names(arena, plan_schema(arena, rows)));
}

Plan *erased_guard_flow(Binder *binder, Plan *rows, Names names, ErasedKeys keys)
{
    EACH (key, keys) {
        Attribute *column = key_column(rows, names, key);
        if (column)
            rows = leave_out(binder, rows, column, key);
    }
    return guard_raw_text(binder, rows, names, keys);
}

typedef struct Refusal {
    const char *table;
    int is_told;
} Refusal;

static bool refuse_rows(void *data, [[maybe_unused]] void **local, const Batch *batch, bool *keep,
                        [[maybe_unused]] Error *err)
{
    Refusal *refusal = data;
    for (int64_t row = 0; row < batch->rows; row++)
        if (!(keep[row] = !VALUES(bool, batch->columns)[row]) &&
            !g_atomic_int_exchange(&refusal->is_told, true))
            notice("rows were left out of %s, from which their key has been erased. `lochan erase "
                   "--lift` lets a key in again",
                   refusal->table);
    return true;
}

Plan *erased_guard_write(Binder *binder, Plan *rows, const char *table, Names names, Error *err)
{
    Arena *arena = binder->arena;
    ErasedKeys keys;
    if (!erasures_of(arena, binder->session->catalog, table, &keys, err))
        return NULL;
    Expr *erased = NULL;
    EACH (key, keys) {
        Expr *value = erased_field(binder, key_column(rows, names, key), key->path);
        if (value)
            erased = erased_either(arena, erased, erased_equals(arena, value, key->print));
    }
    if (!erased)
        return rows;
    rows = plan_observe(arena, rows, VEC_OF(arena, Exprs, erased),
                        NEW(arena, Observer, refuse_rows, NEW(arena, Refusal, table)));
    return guard_raw_text(binder, rows, names, keys);
}

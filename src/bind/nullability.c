/* Works from the scans up. A call that is not known here may be NULL. */
#include "bind/nullability.h"

#include "base/cursor.h"
#include "bind/fields.h"
#include "bind/function.h"

typedef struct Walk {
    Arena *arena;
    GHashTable *fields; /* from an attribute's id */
} Walk;

static const char never_null[] =
    "count count_if approx_count_distinct regr_count row_number rank dense_rank percent_rank "
    "cume_dist ntile isnull isnotnull isnan <=> equal_null rand random randn uuid hash xxhash64 "
    "monotonically_increasing_id current_date current_timestamp now localtimestamp pi e grouping "
    "array_or_empty array map struct";
static const char null_with_operand[] =
    "+ - * = == < <= > >= and or not in between negative positive abs & | ^ ~ shiftleft shiftright "
    "shiftrightunsigned like ilike rlike contains startswith endswith concat upper ucase lower "
    "lcase length len char_length character_length substring substr trim ltrim rtrim lpad rpad "
    "repeat reverse replace translate initcap instr locate split regexp_replace regexp_extract md5 "
    "sha1 sha crc32 base64 hex ascii year month day dayofmonth dayofweek dayofyear quarter "
    "weekofyear hour minute second date_add date_sub datediff add_months last_day date_format size "
    "array_contains sort_array array_sort array_distinct transform filter map_keys map_values "
    "power pow";

static bool is_among(const char *names, const Expr *call)
{
    return is_one_of(call->name, strlen(call->name), names);
}

static Field field_of_column(const Walk *walk, const Attribute *column)
{
    const Field *known = g_hash_table_lookup(walk->fields, GINT_TO_POINTER(column->id));
    Field field = known ? *known : (Field){ .type = column->type };
    field.name = column->name;
    return field;
}

static void note(const Walk *walk, const Attribute *column, Field field)
{
    g_hash_table_insert(walk->fields, GINT_TO_POINTER(column->id),
                        arena_copy(walk->arena, &field, sizeof field));
}

/* The first type, where only what neither lets be NULL is marked so. */
static const Type *laxer_type(Arena *arena, const Type *a, const Type *b)
{
    if (!type_is_nested(a) || a == b)
        return a;
    if (a->kind != b->kind || a->fields.len != b->fields.len)
        return type_nullable(arena, a);
    Type *type = arena_copy(arena, a, sizeof *a);
    type->no_null_elements &= b->no_null_elements;
    if (a->element)
        type->element = laxer_type(arena, a->element, b->element);
    type->fields = VEC_COPY(arena, a->fields);
    for (int i = 0; i < a->fields.len; i++) {
        type->fields.items[i].not_null &= b->fields.items[i].not_null;
        type->fields.items[i].type =
            laxer_type(arena, a->fields.items[i].type, b->fields.items[i].type);
    }
    return type;
}

static Field laxer(Arena *arena, Field a, Field b)
{
    a.not_null &= b.not_null;
    a.type = laxer_type(arena, a.type, b.type);
    return a;
}

static Field describe(const Walk *walk, const Expr *expr);

/* What holds for every `stride`th operand from `first` on. */
static Field describe_all(const Walk *walk, const Field *operands, int count, int first, int stride,
                          const Type *type)
{
    Field all = { .type = first < count && type_equal(operands[first].type, type)
                              ? operands[first].type
                              : type,
                  .not_null = true };
    for (int i = first; i < count; i += stride)
        all = laxer(walk->arena, all, operands[i]);
    return all;
}

/* The type of a call that builds a nested value. */
static const Type *built_type(const Walk *walk, const Expr *call, const Field *operands)
{
    Arena *arena = walk->arena;
    int count = call->args.len;
    Type *type = arena_copy(arena, call->type, sizeof *type);
    if (expr_is_call(call, "struct") && type->fields.len == count) {
        type->fields = VEC_COPY(arena, type->fields);
        for (int i = 0; i < count; i++) {
            type->fields.items[i].type = operands[i].type;
            type->fields.items[i].not_null = operands[i].not_null;
        }
    } else if (expr_is_call(call, "array")) {
        Field element = describe_all(walk, operands, count, 0, 1, type->element);
        type->element = element.type;
        type->no_null_elements = element.not_null;
    } else if (type->kind == T_ARRAY) {
        type->no_null_elements =
            is_among("array_or_empty split sequence", call) ||
            (is_among("sort_array array_sort array_distinct filter slice reverse shuffle", call) &&
             operands[0].type->no_null_elements);
    }
    return type;
}

static bool cast_keeps_values(const Expr *cast)
{
    const Type *from = cast->args.items[0]->type, *to = cast->type;
    if (cast->cast_mode == CAST_TRY || from->kind == T_VOID)
        return false;
    if (to->kind == T_STRING || from->kind == to->kind)
        return to->kind != T_DECIMAL || to->precision - to->scale >= from->precision - from->scale;
    if (from->kind == T_STRING)
        return to->kind == T_BINARY;
    if (to->kind == T_DECIMAL)
        return type_is_integral(from) && to->precision - to->scale >= 2.5 * type_width(from);
    return !(type_is_integral(to) && from->kind > T_LONG) &&
           (from->kind != T_DATE || type_is_datetime(to));
}

static Field describe_call(const Walk *walk, const Expr *call)
{
    Arena *arena = walk->arena;
    int count = call->args.len, sure = 0;
    Field *operands = NEW_ARRAY(arena, Field, count);
    for (int i = 0; i < count; i++)
        sure += (operands[i] = describe(walk, call->args.items[i])).not_null;
    if (field_name(call) && operands[0].type->kind == T_STRUCT) {
        Field field = operands[0].type->fields.items[call->args.items[1]->value.integer];
        field.not_null &= operands[0].not_null;
        return field;
    }
    if (expr_is_call(call, "coalesce")) {
        Field field = describe_all(walk, operands, count, 0, 1, call->type);
        field.not_null = sure;
        return field;
    }
    if (expr_is_call(call, "if") || expr_is_call(call, "case")) {
        Field field = describe_all(walk, operands, count, 1, 2, call->type);
        return laxer(arena, field, count % 2 ? operands[count - 1] : (Field){ .type = field.type });
    }
    Field field = { .type = type_is_nested(call->type) ? built_type(walk, call, operands)
                                                       : call->type };
    if (expr_is_call(call, "cast"))
        field.not_null = sure == count && cast_keeps_values(call);
    else if (is_among("greatest least", call))
        field.not_null = sure;
    else if (expr_is_call(call, "concat_ws"))
        field.not_null = operands[0].not_null;
    else
        field.not_null =
            is_among(never_null, call) ||
            (sure == count && is_among(null_with_operand, call) && call->cast_mode != CAST_TRY &&
             (call->type->kind != T_DECIMAL || call->cast_mode == CAST_ANSI));
    return field;
}

static Field describe(const Walk *walk, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_COLUMN:
        return field_of_column(walk, expr->attribute);
    case EXPR_CALL:
        return describe_call(walk, expr);
    case EXPR_LITERAL:
        return (Field){ .type = expr->type, .not_null = !expr->value.is_null };
    default:
        return (Field){ .type = expr->type,
                        .not_null = expr->kind == EXPR_EXISTS || expr->kind == EXPR_LAMBDA };
    }
}

static void note_computed(const Walk *walk, const Attribute *column, const Expr *expr)
{
    const Field *declared = column->declared;
    if (expr->attribute == column)
        return;
    Field field = declared && declared->type && !expr_is_attribute(expr, (void *)column)
                      ? *declared
                      : describe(walk, expr);
    if (declared && expr->attribute && declared != expr->attribute->declared && declared->type)
        field = *declared;
    if (declared && !declared->type) {
        field.metadata = declared->metadata;
        field.comment = NULL;
    }
    note(walk, column, field);
}

static void allow_nulls(const Walk *walk, Attributes columns)
{
    EACH (column, columns) {
        Field field = field_of_column(walk, *column);
        field.not_null = false;
        note(walk, *column, field);
    }
}

static void note_join(const Walk *walk, const Plan *join)
{
    for (int side = 0; side < 2; side++) {
        if (join->join != JOIN_FULL && join->join != (side ? JOIN_LEFT : JOIN_RIGHT))
            continue;
        allow_nulls(walk, join->inputs.items[side]->outputs);
        allow_nulls(walk, join->inputs.items[side]->hidden);
    }
}

static void note_set(const Walk *walk, const Plan *set)
{
    for (int i = 0; i < set->outputs.len; i++) {
        Field field = field_of_column(walk, set->inputs.items[0]->outputs.items[i]);
        EACH (input, set->inputs) {
            Field other = field_of_column(walk, (*input)->outputs.items[i]);
            if (set->set == SET_UNION)
                field = laxer(walk->arena, field, other);
            else if (set->set == SET_INTERSECT)
                field.not_null |= other.not_null;
        }
        note(walk, set->outputs.items[i], field);
    }
}

static void note_values(const Walk *walk, const Plan *values)
{
    for (int i = 0; i < values->outputs.len; i++) {
        Field field = describe(walk, values->rows.items[0].items[i]);
        EACH (row, values->rows)
            field = laxer(walk->arena, field, describe(walk, row->items[i]));
        note(walk, values->outputs.items[i], field);
    }
}

static void note_generated(const Walk *walk, const Plan *plan)
{
    const Expr *generator = plan->exprs.items[0];
    if (plan->outer || !generator->args.len)
        return;
    const Type *from = describe(walk, generator->args.items[0]).type;
    int first = plan->inputs.items[0]->outputs.len, last = plan->outputs.len - 1;
    bool explodes = is_among("explode posexplode", generator);
    for (int i = first; i <= last; i++) {
        Field field = { .type = plan->outputs.items[i]->type };
        if (expr_is_call(generator, "inline") && from->no_null_elements)
            field = from->element->fields.items[i - first];
        else if (explodes && i == last && from->kind == T_ARRAY)
            field = (Field){ .type = from->element, .not_null = from->no_null_elements };
        else /* a position, a key or a window of time */
            field.not_null = explodes ? i < last : is_among("window session_window", generator);
        note(walk, plan->outputs.items[i], field);
    }
}

static void note_plan(const Walk *walk, const Plan *plan)
{
    EACH (input, plan->inputs)
        note_plan(walk, *input);
    switch (plan->kind) {
    case PLAN_SCAN:
        EACH (column, plan->outputs)
            if ((*column)->declared && !plan->scan->source)
                note(walk, *column, *(*column)->declared);
        return;
    case PLAN_RANGE:
        return note(walk, plan->outputs.items[0],
                    (Field){ .type = type_of(T_LONG), .not_null = true });
    case PLAN_PROJECT:
    case PLAN_AGGREGATE:
        for (int i = 0; i < plan->exprs.len; i++)
            note_computed(walk, plan->outputs.items[plan->keys.len + i], plan->exprs.items[i]);
        if (plan->grouping_sets.len)
            allow_nulls(walk, (Attributes){ plan->outputs.items, plan->keys.len });
        return;
    case PLAN_JOIN:
        return note_join(walk, plan);
    case PLAN_SET:
        return note_set(walk, plan);
    case PLAN_VALUES:
        return note_values(walk, plan);
    case PLAN_GENERATE:
        return note_generated(walk, plan);
    default:
        return;
    }
}

static Fields describe_columns(Arena *arena, const Plan *plan, Attributes columns)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    Walk walk = { arena, known };
    note_plan(&walk, plan);
    Fields fields = { 0 };
    EACH (column, columns)
        PUSH(arena, fields, field_of_column(&walk, *column));
    return fields;
}

const Type *plan_described_schema(Arena *arena, const Plan *plan)
{
    return type_struct(arena, describe_columns(arena, plan, plan->outputs));
}

Field plan_field(Arena *arena, const Plan *plan, const Attribute *column)
{
    return describe_columns(arena, plan, (Attributes){ (Attribute **)&column, 1 }).items[0];
}

/* The binder's way in, and the plan nodes that need no file of their own. */
#include "base/type_limits.h"
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "bind/stand_ins.h"

enum { MOST_DEPTH = 2000, MOST_PLAN_NODES = 100000 };

Binder *binder_new(Arena *arena, Session *session)
{
    int64_t fixed = session->stand_ins ? session->stand_ins->now : 0;
    return NEW(arena, Binder, .arena = arena, .session = session,
               .now = fixed ?: g_get_real_time());
}

bool binder_descend(Binder *binder, Span span, Error *err)
{
    if (++binder->depth > MOST_DEPTH)
        return fail(err, "QUERY_TOO_COMPLEX", span,
                    "with its views spelled out, the query nests more than %d deep", MOST_DEPTH);
    if (binder->plan_nodes > MOST_PLAN_NODES)
        return fail(err, "QUERY_TOO_COMPLEX", span,
                    "with its views and CTEs spelled out, the query has more than %d parts",
                    MOST_PLAN_NODES);
    return true;
}

Plan *plan_one_row(Arena *arena)
{
    return NEW(arena, Plan, .kind = PLAN_VALUES, .rows = VEC_OF(arena, ExprLists, { 0 }));
}

static Attribute *qualified(Arena *arena, const Attribute *attribute, Names qualifier)
{
    Attribute *copy = arena_copy(arena, attribute, sizeof *attribute);
    copy->qualifier = qualifier;
    return copy;
}

Plan *bind_alias(Binder *binder, Plan *rows, Names qualifier, Names columns, Span span, Error *err)
{
    Arena *arena = binder->arena;
    if (columns.len && columns.len != rows->outputs.len)
        return fail(err, "ASSIGNMENT_ARITY_MISMATCH", span, "%d names are given for %d columns",
                    columns.len, rows->outputs.len);
    rows = columns.len ? plan_project(arena, rows, expr_columns(arena, rows->outputs), columns)
                       : plan_copy(arena, rows);
    rows->name = qualifier.len ? LAST(qualifier) : NULL;
    EACH (output, rows->outputs)
        *output = qualified(arena, *output, qualifier);
    EACH (hidden, rows->hidden)
        if (strcmp((*hidden)->name, "_metadata") == 0)
            *hidden = qualified(arena, *hidden, qualifier);
    return rows;
}

static Names optional_name(Arena *arena, const char *name)
{
    return name ? VEC_OF(arena, Names, name) : (Names){ 0 };
}

/* Casts column `position` of every row to the rows' wider type. */
static const Type *widen_column(Binder *binder, ExprLists rows, int position, const char *code,
                                Span span, Error *err)
{
    const Type *type = type_of(T_VOID);
    EACH (row, rows) {
        const Type *next = row->items[position]->type, *wider = coerce_wider(binder, type, next);
        if (!wider)
            return fail(err, code, span, "column %d is %s in one place and %s in another",
                        position + 1, type_sql(binder->arena, type), type_sql(binder->arena, next));
        type = wider;
    }
    EACH (row, rows)
        if (!(row->items[position] =
                  cast_to(binder, row->items[position], type, CAST_SESSION, err)))
            return NULL;
    return type;
}

static Plan *bind_values(Binder *binder, const Plan *values, Error *err)
{
    Arena *arena = binder->arena;
    Plan *bound = NEW(arena, Plan, .kind = PLAN_VALUES, .span = values->span);
    Exprs first = values->rows.items[0];
    EACH (written, values->rows) {
        if (written->len != first.len)
            return fail(err, "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", written->items[0]->span,
                        "this row has %d values, and the first has %d", written->len, first.len);
        Exprs row = VEC_COPY(arena, *written);
        EACH (value, row)
            if (!(*value = bind_in(binder, &(Scope){ .outer = binder->scope }, *value, "VALUES", 0,
                                   err)))
                return NULL;
        PUSH(arena, bound->rows, row);
    }
    for (int i = 0; i < first.len; i++) {
        const Type *type = widen_column(binder, bound->rows, i,
                                        "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE",
                                        values->span, err);
        if (!type)
            return NULL;
        const char *name = first.items[i]->kind == EXPR_ALIAS ? first.items[i]->name
                                                              : arena_printf(arena, "col%d", i + 1);
        PUSH(arena, bound->outputs, attribute_new(arena, name, type));
    }
    return bound;
}

Plan *refuse_maps(Arena *arena, Plan *plan, Span span, Error *err)
{
    const Type *schema = plan_schema(arena, plan);
    bool has_map = type_contains(schema, T_MAP);
    if (!has_map && !type_contains(schema, T_VARIANT))
        return plan;
    return fail(err,
                has_map ? "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE"
                        : "UNSUPPORTED_FEATURE.SET_OPERATION_ON_VARIANT_TYPE",
                span, "DISTINCT, UNION, INTERSECT and EXCEPT cannot compare %s",
                has_map ? "maps" : "VARIANT values");
}

static Plan *bind_set(Binder *binder, const Plan *set, Error *err)
{
    Arena *arena = binder->arena;
    Plans inputs = VEC_COPY(arena, set->inputs);
    ExprLists columns = { 0 };
    EACH (input, inputs) {
        Span span = (*input)->span;
        if (!(*input = bind_plan(binder, *input, err)))
            return NULL;
        if ((*input)->outputs.len != inputs.items[0]->outputs.len)
            return fail(err, "NUM_COLUMNS_MISMATCH", span,
                        "this query has %d columns, and the first has %d", (*input)->outputs.len,
                        inputs.items[0]->outputs.len);
        PUSH(arena, columns, expr_columns(arena, (*input)->outputs));
    }
    Names names = type_field_names(arena, plan_schema(arena, inputs.items[0]));
    for (int i = 0; i < names.len; i++)
        if (!widen_column(binder, columns, i, "INCOMPATIBLE_COLUMN_TYPE", set->span, err))
            return NULL;
    for (int i = 0; i < inputs.len; i++)
        inputs.items[i] = plan_project(arena, inputs.items[i], columns.items[i], names);
    Plan *bound = plan_union(arena, inputs);
    bound->set = set->set;
    bound->distinct = set->distinct;
    return set->set == SET_UNION && !set->distinct ? bound
                                                   : refuse_maps(arena, bound, set->span, err);
}

static bool bind_row_count(Binder *binder, const Expr *written, Expr **count, Error *err)
{
    if (!written)
        return true;
    if (!(*count = bind_literal(binder, written, T_LONG, "a LIMIT or OFFSET", err)))
        return false;
    return (*count)->value.integer >= 0 ||
           fail(err, "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE", written->span,
                "a LIMIT or OFFSET must not be negative");
}

static Plan *bind_limit(Binder *binder, const Plan *limit, Plan *input, Error *err)
{
    Plan *bound = plan_above(binder->arena, PLAN_LIMIT, input);
    return bind_row_count(binder, limit->limit, &bound->limit, err) &&
                   bind_row_count(binder, limit->offset, &bound->offset, err)
               ? bound
               : NULL;
}

Plan *bind_sorted(Binder *binder, Plan *input, Exprs order, Span span, Error *err)
{
    Arena *arena = binder->arena;
    Plan everything = { PLAN_SELECT, span, VEC_OF(arena, Plans, input),
                        .exprs = VEC_OF(arena, Exprs, NEW(arena, Expr, .kind = EXPR_STAR)) };
    return bind_select(binder, &everything, order, err);
}

static Plan *bind_sort(Binder *binder, const Plan *sort, Error *err)
{
    Plan *input = sort->inputs.items[0];
    return input->kind == PLAN_SELECT ? bind_select(binder, input, sort->order, err)
                                      : bind_sorted(binder, input, sort->order, sort->span, err);
}

bool generator_columns(Binder *binder, const Expr *generator, Names names, Attributes *columns,
                       Error *err)
{
    Fields fields = generator->type->element->fields;
    if (names.len && names.len != fields.len)
        return fail(err, "UDTF_ALIAS_NUMBER_MISMATCH", generator->span,
                    "%d names are given for %d columns", names.len, fields.len);
    for (int i = 0; i < fields.len; i++)
        PUSH(binder->arena, *columns,
             attribute_new(binder->arena, names.len ? names.items[i] : fields.items[i].name,
                           fields.items[i].type));
    return true;
}

Plan *plan_generate(Arena *arena, Plan *input, Expr *generator, Attributes columns)
{
    Plan *plan = plan_above(arena, PLAN_GENERATE, input);
    PUSH(arena, plan->exprs, generator);
    PUSH_ALL(arena, plan->outputs, columns);
    plan->outer = generator->flags & CALL_OUTER;
    return plan;
}

static Plan *bind_lateral_view(Binder *binder, const Plan *view, Plan *input, Error *err)
{
    Scope scope = { .input = input, .outer = binder->scope };
    Expr *generator =
        bind_in(binder, &scope, view->exprs.items[0], "LATERAL VIEW", ALLOW_GENERATOR, err);
    if (generator && !(generator->flags & CALL_GENERATOR))
        return fail(err, "UNSUPPORTED_GENERATOR.NOT_GENERATOR", view->exprs.items[0]->span,
                    "this is not a generator, as explode is");
    Attributes columns = { 0 };
    if (!generator || !generator_columns(binder, generator, view->names, &columns, err))
        return NULL;
    EACH (column, columns)
        (*column)->qualifier = optional_name(binder->arena, view->name);
    Plan *bound = plan_generate(binder->arena, input, generator, columns);
    bound->outer |= view->outer;
    return bound;
}

static Plan *bind_watermark(Binder *binder, const Plan *watermark, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Exprs exprs = VEC_COPY(arena, watermark->exprs);
    const Expr *alias = exprs.items[0]->kind == EXPR_ALIAS ? exprs.items[0] : NULL;
    exprs.items[0] = alias ? alias->args.items[0] : exprs.items[0];
    EACH (expr, exprs)
        if (!(*expr = bind_expression(binder, input, *expr, err)))
            return NULL;
    if (alias) {
        input = plan_extend(arena, input, exprs.items[0], alias->name);
        exprs.items[0] = expr_column(arena, LAST(input->outputs));
    }
    Plan *bound = plan_above(arena, PLAN_WATERMARK, input);
    bound->exprs = exprs;
    if (bound->exprs.items[0]->type->kind != T_TIMESTAMP)
        return fail(err, "EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE", watermark->exprs.items[0]->span,
                    "a watermark needs a TIMESTAMP");
    return bound;
}

/* The nodes that work on one input, once that is bound. */
static Plan *bind_over_input(Binder *binder, const Plan *plan, Error *err)
{
    Plan *input = bind_plan(binder, plan->inputs.items[0], err);
    if (!input)
        return NULL;
    switch (plan->kind) {
    case PLAN_ALIAS:
        return bind_alias(binder, input, optional_name(binder->arena, plan->name), plan->names,
                          plan->span, err);
    case PLAN_LIMIT:
        return bind_limit(binder, plan, input, err);
    case PLAN_GENERATE:
        return bind_lateral_view(binder, plan, input, err);
    case PLAN_WATERMARK:
        return bind_watermark(binder, plan, input, err);
    case PLAN_PIVOT:
        return bind_pivot(binder, plan, input, err);
    case PLAN_UNPIVOT:
        return bind_unpivot(binder, plan, input, err);
    default:
        g_assert_not_reached();
    }
}

static Plan *bind_by_kind(Binder *binder, const Plan *plan, Error *err)
{
    switch (plan->kind) {
    case PLAN_SELECT:
        return bind_select(binder, plan, (Exprs){ 0 }, err);
    case PLAN_SORT:
        return bind_sort(binder, plan, err);
    case PLAN_TABLE:
        return bind_table(binder, plan, err);
    case PLAN_TABLE_FUNCTION:
        return bind_table_function(binder, plan, err);
    case PLAN_VALUES:
        return bind_values(binder, plan, err);
    case PLAN_JOIN:
        return bind_join(binder, plan, err);
    case PLAN_SET:
        return bind_set(binder, plan, err);
    case PLAN_WITH:
        return bind_with(binder, plan, err);
    case PLAN_STEP:
        return bind_step(binder, plan, err);
    default:
        return bind_over_input(binder, plan, err);
    }
}

static bool check_width(const Plan *plan, Span span, Error *err)
{
    int fields = plan->outputs.len;
    EACH (output, plan->outputs)
        if (type_is_nested((*output)->type) &&
            !type_count_fields((*output)->type, &fields, span, err))
            return false;
    return columns_check_count(fields, span, err);
}

Plan *bind_plan(Binder *binder, const Plan *plan, Error *err)
{
    if (plan->outputs.len || plan->kind >= PLAN_SCAN)
        return (Plan *)plan;
    binder->plan_nodes++;
    Plan *bound = binder_descend(binder, plan->span, err) ? bind_by_kind(binder, plan, err) : NULL;
    binder->depth--;
    if (bound && !check_width(bound, plan->span, err))
        return NULL;
    FrameHook frames = binder->session->frames;
    if (bound && plan->frame && frames.replace)
        bound = frames.replace(frames.data, binder, plan->frame, bound, err);
    if (bound && plan->frame)
        PUSH(binder->arena, binder->frames, (BoundFrame){ plan->frame, bound });
    return bound ? bound : error_locate(err, plan->span);
}

Plan *bind_query(Binder *binder, const Plan *query, Error *err)
{
    Binder here = *binder;
    binder->scope = NULL;
    binder->ctes = NULL;
    Plan *bound = bind_plan(binder, query, err);
    binder->scope = here.scope;
    binder->ctes = here.ctes;
    return bound;
}

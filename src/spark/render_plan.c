/* Each kind of bound plan node as a SELECT. Tall stacks are cut into the parts of a WITH. */
#include "source/file_skipping.h"
#include "spark/render.h"

enum { PART_DEPTH = 12 };

static const char *render_plan(Renderer *out, const Plan *plan);

const char *render_relation(Renderer *out, const Plan *plan)
{
    int depth = out->plan_depth;
    bool is_part = depth >= PART_DEPTH && !out->enclosures;
    out->plan_depth = is_part ? 0 : depth + 1;
    const char *select = render_plan(out, plan);
    out->plan_depth = depth;
    if (!is_part)
        return SQL(out, "(%s)", select);
    const char *name = SQL(out, "part%d", out->parts.len);
    PUSH(out->arena, out->parts, SQL(out, "%s AS (%s)", name, select));
    return name;
}

static const char *render_enclosed(Renderer *out, const Plan *plan)
{
    out->enclosures++;
    const char *relation = render_relation(out, plan);
    out->enclosures--;
    return relation;
}

static Names columns_of(const Renderer *out, Attributes attributes)
{
    Names columns = { 0 };
    EACH (attribute, attributes)
        PUSH(out->arena, columns, render_column(out, *attribute));
    return columns;
}

/* Spark cannot tell two columns of one name apart, and SQL has no empty select list. */
static const char *render_select(const Renderer *out, Names values, Attributes names)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Names items = { 0 };
    for (int i = 0; i < names.len; i++) {
        const char *name = render_column(out, names.items[i]), *value = values.items[i];
        if (g_hash_table_add(seen, GINT_TO_POINTER(names.items[i]->id)))
            PUSH(out->arena, items,
                 g_str_equal(name, value) ? name : SQL(out, "%s AS %s", value, name));
    }
    return SQL(out, "SELECT %s", items.len ? names_join(out->arena, items, ", ") : "0 AS nothing");
}

const char *render_outputs(Renderer *out, const Plan *plan, Attributes names)
{
    return SQL(out, "%s FROM %s", render_select(out, columns_of(out, plan->outputs), names),
               render_relation(out, plan));
}

static bool is_computed(const Expr *expr, [[maybe_unused]] void *data)
{
    static const char *const constructors[] = { "array", "map", "struct", "named_struct", "cast" };
    Names known = { (const char **)constructors, G_N_ELEMENTS(constructors) };
    return expr->kind != EXPR_LITERAL && (!expr->function || names_find(known, expr->name) < 0);
}

/* Spark's VALUES takes constants only. */
static const char *render_values(Renderer *out, const Plan *plan)
{
    bool is_table =
        plan->rows.len > 1 && plan->outputs.len && !plan_any_expr(plan, is_computed, NULL);
    Names rows = { 0 };
    EACH (row, plan->rows)
        PUSH(out->arena, rows,
             is_table ? SQL(out, "(%s)", render_list(out, *row))
                      : render_select(out, render_each(out, *row), plan->outputs));
    if (!is_table)
        return names_join(out->arena, rows, " UNION ALL ");
    return SQL(out, "SELECT * FROM VALUES %s AS given(%s)", names_join(out->arena, rows, ", "),
               names_join(out->arena, columns_of(out, plan->outputs), ", "));
}

static const char *render_project(Renderer *out, const Plan *plan)
{
    Names values = render_each(out, plan->exprs);
    Attributes names = VEC_COPY(out->arena, plan->outputs);
    PUSH_ALL(out->arena, values, columns_of(out, plan->hidden));
    PUSH_ALL(out->arena, names, plan->hidden);
    return SQL(out, "%s FROM %s", render_select(out, values, names),
               render_relation(out, plan->inputs.items[0]));
}

static const char *render_join(Renderer *out, const Plan *plan)
{
    static const char *const kinds[] = {
        [JOIN_INNER] = "INNER", [JOIN_LEFT] = "LEFT",      [JOIN_RIGHT] = "RIGHT",
        [JOIN_FULL] = "FULL",   [JOIN_SEMI] = "LEFT SEMI", [JOIN_ANTI] = "LEFT ANTI",
    };
    if (plan->condition && expr_has(plan->condition, CALL_RANDOM))
        render_refusal(out, plan->span, "a join on random values", "compute them in a subquery");
    const char *left = render_relation(out, plan->inputs.items[0]);
    const char *right =
        (plan->lateral ? render_enclosed : render_relation)(out, plan->inputs.items[1]);
    /* Only without a condition does Spark take a lateral generator for a lateral view. */
    const char *on = plan->condition ? SQL(out, " ON %s", render_expr(out, plan->condition)) : "";
    return SQL(out, "SELECT * FROM %s %s JOIN %s%s%s", left, kinds[plan->join],
               plan->lateral ? "LATERAL " : "", right, on);
}

static const char *render_set(Renderer *out, const Plan *plan)
{
    static const char *const kinds[] = { [SET_UNION] = "UNION",
                                         [SET_INTERSECT] = "INTERSECT",
                                         [SET_EXCEPT] = "EXCEPT" };
    Names sides = { 0 };
    EACH (input, plan->inputs)
        PUSH(out->arena, sides, SQL(out, "(%s)", render_outputs(out, *input, plan->outputs)));
    return names_join(out->arena, sides,
                      SQL(out, " %s%s ", kinds[plan->set], plan->distinct ? "" : " ALL"));
}

static const char *render_groups(Renderer *out, const Plan *plan)
{
    Names keys = render_each(out, plan->keys), values = VEC_COPY(out->arena, keys), sets = { 0 };
    PUSH_ALL(out->arena, values, render_each(out, plan->exprs));
    EACH (set, plan->grouping_sets)
        PUSH(out->arena, sets, SQL(out, "(%s)", render_list(out, *set)));
    return SQL(out, "%s FROM %s%s%s%s",
               values.len ? render_select(out, values, plan->outputs)
                          : "SELECT count(1) AS nothing",
               render_relation(out, plan->inputs.items[0]),
               keys.len || sets.len ? " GROUP BY " : "", names_join(out->arena, keys, ", "),
               sets.len ? SQL(out, " GROUPING SETS (%s)", names_join(out->arena, sets, ", ")) : "");
}

/* Spark's DISTINCT takes no maps, and its GROUP BY does. */
static const char *render_distinct(Renderer *out, const Plan *plan)
{
    Names columns = columns_of(out, plan->outputs);
    return SQL(out, "%s FROM %s GROUP BY %s", render_select(out, columns, plan->outputs),
               render_relation(out, plan->inputs.items[0]),
               columns.len ? names_join(out->arena, columns, ", ") : "0");
}

static const char *render_bound(Renderer *out, const char *keyword, const Expr *rows)
{
    if (rows && rows->value.integer > INT32_MAX)
        render_refusal(out, rows->span, SQL(out, "%s above %d", keyword, INT32_MAX), NULL);
    return rows ? SQL(out, " %s %d", keyword, (int)rows->value.integer) : "";
}

/* Without a lateral view, where the generator has no input: it may then read an outer query. */
static const char *render_generate(Renderer *out, const Plan *plan)
{
    static const char *const own[] = { "explode", "posexplode", "inline",
                                       "stack",   "json_tuple", "variant_explode" };
    const Plan *input = plan->inputs.items[0];
    const Expr *call = plan->exprs.items[0];
    Attributes made = { plan->outputs.items + input->outputs.len,
                        plan->outputs.len - input->outputs.len };
    const char *row = call->function ? call_row_name(out, call) : "", *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (g_str_has_prefix(row, own[i]))
            name = own[i];
    const char *template = "SELECT * FROM $4 LATERAL VIEW $5 $1($2) made AS $3";
    if (input->kind == PLAN_VALUES && input->rows.len == 1 && !input->outputs.len)
        template = plan->outer ? "SELECT * FROM $1_outer($2) AS made($3)"
                               : "SELECT * FROM $1($2) AS made($3)";
    else if (g_strcmp0(name, "variant_explode") == 0)
        template = plan->outer ? "SELECT * FROM $4, LATERAL $1_outer($2) AS made($3)"
                               : "SELECT * FROM $4, LATERAL $1($2) AS made($3)";
    return FILL(out, template, name ?: "inline",
                name ? render_list(out, call->args) : render_expr(out, call),
                names_join(out->arena, columns_of(out, made), ", "), render_relation(out, input),
                plan->outer ? "OUTER" : "");
}

static const char *cte_name(const Renderer *out, const Plan *cte)
{
    return SQL(out, "cte%d", cte->outputs.items[0]->id);
}

static const char *render_with(Renderer *out, const Plan *plan)
{
    Names definitions = { 0 };
    bool is_recursive = false;
    out->enclosures++;
    for (int i = 0; i < plan->inputs.len - 1; i++) {
        const Plan *cte = plan->inputs.items[i];
        const char *rows = render_outputs(out, cte->inputs.items[0], cte->outputs), *levels = "";
        if (cte->recursive) {
            levels = SQL(out, " MAX RECURSION LEVEL %d",
                         cte->exprs.items[0]->value.integer < 0
                             ? INT32_MAX
                             : (int)MIN(cte->exprs.items[0]->value.integer, INT32_MAX));
            rows = SQL(out, "%s UNION ALL %s", rows,
                       render_outputs(out, cte->inputs.items[1], cte->outputs));
        }
        is_recursive |= cte->recursive;
        PUSH(out->arena, definitions, SQL(out, "%s%s AS (%s)", cte_name(out, cte), levels, rows));
    }
    const char *body = render_relation(out, LAST(plan->inputs));
    out->enclosures--;
    return SQL(out, "WITH %s%s SELECT * FROM %s", is_recursive ? "RECURSIVE " : "",
               names_join(out->arena, definitions, ", "), body);
}

static const char *render_refused(Renderer *out, const Plan *plan, const char *what)
{
    render_refusal(out, plan->span, what, NULL);
    return render_plan(out, plan->inputs.items[0]);
}

static const char *render_plan(Renderer *out, const Plan *plan)
{
    const Plan *input = plan->inputs.len ? plan->inputs.items[0] : NULL;
    switch (plan->kind) {
    case PLAN_SCAN:
        return render_scan(out, plan);
    case PLAN_VALUES:
        return render_values(out, plan);
    case PLAN_PROJECT:
        return render_project(out, plan);
    case PLAN_JOIN:
        return render_join(out, skipping_push_on(out->arena, plan));
    case PLAN_SET:
        return render_set(out, plan);
    case PLAN_AGGREGATE:
        return render_groups(out, plan);
    case PLAN_DISTINCT:
        return render_distinct(out, plan);
    case PLAN_GENERATE:
        return render_generate(out, plan);
    case PLAN_WITH:
        return render_with(out, plan);
    case PLAN_WATERMARK:
        return render_plan(out, input);
    case PLAN_OBSERVE:
        return render_refused(out, plan, "a step that sees each row in lochan");
    case PLAN_APPLY:
        return render_refused(out, plan, "a Python function of tables or groups");
    case PLAN_FILTER:
        return SQL(out, "SELECT * FROM %s WHERE %s",
                   render_relation(out, skipping_push(out->arena, input, plan->condition)),
                   render_expr(out, plan->condition));
    case PLAN_SORT:
        return SQL(out, "SELECT * FROM %s ORDER BY %s", render_relation(out, input),
                   render_list(out, plan->order));
    case PLAN_LIMIT:
        return SQL(out, "SELECT * FROM %s%s%s", render_relation(out, input),
                   render_bound(out, "LIMIT", plan->limit),
                   render_bound(out, "OFFSET", plan->offset));
    case PLAN_RANGE:
        return SQL(out, "SELECT id AS %s FROM range(%s)",
                   render_column(out, plan->outputs.items[0]), render_list(out, plan->exprs));
    case PLAN_CTE_READ:
        return SQL(out, "%s FROM %s",
                   render_select(out, columns_of(out, plan->cte->outputs), plan->outputs),
                   cte_name(out, plan->cte));
    default:
        g_assert_not_reached(); /* unbound */
    }
}

const Type *render_query(Renderer *out, const Plan *plan)
{
    Arena *arena = out->arena;
    Fields fields = { 0 };
    Names items = { 0 };
    EACH (output, plan->outputs) {
        const Type *type = (*output)->type;
        if (type_contains(type, T_CALENDAR))
            render_refusal(out, plan->span, "a result with a calendar interval", NULL);
        PUSH(arena, fields, (Field){ SQL(out, "r%d", fields.len), type });
        PUSH(arena, items,
             SQL(out, "%s AS %s", spark_cast(arena, render_column(out, *output), type),
                 LAST(fields).name));
    }
    out->root = plan;
    const char *rows = render_relation(out, plan);
    out->query.sql = SQL(out, "%s%s SELECT %s FROM %s", out->parts.len ? "WITH " : "",
                         names_join(arena, out->parts, ", "),
                         items.len ? names_join(arena, items, ", ") : "0", rows);
    return type_struct(arena, fields);
}

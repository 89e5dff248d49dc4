/* Each kind of bound plan node as a SELECT. Tall stacks are cut into the parts of a WITH. */
#include "source/file_skipping.h"
#include "spark/writer.h"

enum { PART_DEPTH = 12 };

static const char *write_plan(SqlWriter *out, const Plan *plan);

const char *write_relation(SqlWriter *out, const Plan *plan)
{
    int depth = out->plan_depth;
    bool is_part = depth >= PART_DEPTH && !out->enclosures;
    out->plan_depth = is_part ? 0 : depth + 1;
    const char *select = write_plan(out, plan);
    out->plan_depth = depth;
    if (!is_part)
        return SQL(out, "(%s)", select);
    const char *name = SQL(out, "part%d", out->parts.len);
    PUSH(out->arena, out->parts, SQL(out, "%s AS (%s)", name, select));
    return name;
}

static const char *write_enclosed(SqlWriter *out, const Plan *plan)
{
    out->enclosures++;
    const char *relation = write_relation(out, plan);
    out->enclosures--;
    return relation;
}

static Names columns_of(const SqlWriter *out, Attributes attributes)
{
    Names columns = { 0 };
    EACH (attribute, attributes)
        PUSH(out->arena, columns, write_column(out, *attribute));
    return columns;
}

/* Spark cannot tell two columns of one name apart, and SQL has no empty select list. */
static const char *write_select(const SqlWriter *out, Names values, Attributes names)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Names items = { 0 };
    for (int i = 0; i < names.len; i++) {
        const char *name = write_column(out, names.items[i]), *value = values.items[i];
        if (g_hash_table_add(seen, GINT_TO_POINTER(names.items[i]->id)))
            PUSH(out->arena, items,
                 g_str_equal(name, value) ? name : SQL(out, "%s AS %s", value, name));
    }
    return SQL(out, "SELECT %s", items.len ? names_join(out->arena, items, ", ") : "0 AS nothing");
}

const char *write_outputs(SqlWriter *out, const Plan *plan, Attributes names)
{
    return SQL(out, "%s FROM %s", write_select(out, columns_of(out, plan->outputs), names),
               write_relation(out, plan));
}

static bool is_computed(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->kind != EXPR_LITERAL;
}

/* Spark's VALUES takes constants only. */
static const char *write_values(SqlWriter *out, const Plan *plan)
{
    bool is_table =
        plan->rows.len > 1 && plan->outputs.len && !plan_any_expr(plan, is_computed, NULL);
    Names rows = { 0 };
    EACH (row, plan->rows)
        PUSH(out->arena, rows,
             is_table ? SQL(out, "(%s)", write_list(out, *row))
                      : write_select(out, write_each(out, *row), plan->outputs));
    if (!is_table)
        return names_join(out->arena, rows, " UNION ALL ");
    return SQL(out, "SELECT * FROM VALUES %s AS given(%s)", names_join(out->arena, rows, ", "),
               names_join(out->arena, columns_of(out, plan->outputs), ", "));
}

static const char *write_project(SqlWriter *out, const Plan *plan)
{
    Names values = write_each(out, plan->exprs);
    Attributes names = VEC_COPY(out->arena, plan->outputs);
    PUSH_ALL(out->arena, values, columns_of(out, plan->hidden));
    PUSH_ALL(out->arena, names, plan->hidden);
    return SQL(out, "%s FROM %s", write_select(out, values, names),
               write_relation(out, plan->inputs.items[0]));
}

static const char *write_join(SqlWriter *out, const Plan *plan)
{
    static const char *const kinds[] = {
        [JOIN_INNER] = "INNER", [JOIN_LEFT] = "LEFT",      [JOIN_RIGHT] = "RIGHT",
        [JOIN_FULL] = "FULL",   [JOIN_SEMI] = "LEFT SEMI", [JOIN_ANTI] = "LEFT ANTI",
    };
    const char *left = write_relation(out, plan->inputs.items[0]);
    const char *right =
        (plan->lateral ? write_enclosed : write_relation)(out, plan->inputs.items[1]);
    return SQL(out, "SELECT * FROM %s %s JOIN %s%s ON %s", left, kinds[plan->join],
               plan->lateral ? "LATERAL " : "", right,
               plan->condition ? write_expr(out, plan->condition) : "true");
}

static const char *write_set(SqlWriter *out, const Plan *plan)
{
    static const char *const kinds[] = { [SET_UNION] = "UNION",
                                         [SET_INTERSECT] = "INTERSECT",
                                         [SET_EXCEPT] = "EXCEPT" };
    Names sides = { 0 };
    EACH (input, plan->inputs)
        PUSH(out->arena, sides, SQL(out, "(%s)", write_outputs(out, *input, plan->outputs)));
    return names_join(out->arena, sides,
                      SQL(out, " %s%s ", kinds[plan->set], plan->distinct ? "" : " ALL"));
}

static const char *write_groups(SqlWriter *out, const Plan *plan)
{
    Names keys = write_each(out, plan->keys), values = VEC_COPY(out->arena, keys), sets = { 0 };
    PUSH_ALL(out->arena, values, write_each(out, plan->exprs));
    EACH (set, plan->grouping_sets)
        PUSH(out->arena, sets, SQL(out, "(%s)", write_list(out, *set)));
    return SQL(out, "%s FROM %s%s%s%s",
               values.len ? write_select(out, values, plan->outputs) : "SELECT count(1) AS nothing",
               write_relation(out, plan->inputs.items[0]), keys.len || sets.len ? " GROUP BY " : "",
               names_join(out->arena, keys, ", "),
               sets.len ? SQL(out, " GROUPING SETS (%s)", names_join(out->arena, sets, ", ")) : "");
}

/* Spark's DISTINCT takes no maps, and its GROUP BY does. */
static const char *write_distinct(SqlWriter *out, const Plan *plan)
{
    Names columns = columns_of(out, plan->outputs);
    return SQL(out, "%s FROM %s GROUP BY %s", write_select(out, columns, plan->outputs),
               write_relation(out, plan->inputs.items[0]),
               columns.len ? names_join(out->arena, columns, ", ") : "0");
}

static const char *write_bound(SqlWriter *out, const char *keyword, const Expr *rows)
{
    if (rows && rows->value.integer > INT32_MAX)
        write_refusal(out, rows->span, SQL(out, "%s above %d", keyword, INT32_MAX), NULL);
    return rows ? SQL(out, " %s %d", keyword, (int)rows->value.integer) : "";
}

static const char *write_generate(SqlWriter *out, const Plan *plan)
{
    static const char *const own[] = { "explode", "posexplode", "inline", "stack", "json_tuple" };
    const Plan *input = plan->inputs.items[0];
    const Expr *call = plan->exprs.items[0];
    Attributes made = { plan->outputs.items + input->outputs.len,
                        plan->outputs.len - input->outputs.len };
    const char *name = call->function ? call_row_name(out, call) : "", *generator = NULL;
    const char *columns = names_join(out->arena, columns_of(out, made), ", ");
    const char *rows = write_relation(out, input);
    if (g_str_has_prefix(name, "variant_explode"))
        return SQL(out, "SELECT * FROM %s %s JOIN LATERAL variant_explode(%s) AS made(%s) ON true",
                   rows, plan->outer ? "LEFT" : "INNER", write_list(out, call->args), columns);
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (g_str_has_prefix(name, own[i]))
            generator = SQL(out, "%s(%s)", own[i], write_list(out, call->args));
    return SQL(out, "SELECT * FROM %s LATERAL VIEW %s%s made AS %s", rows,
               plan->outer ? "OUTER " : "",
               generator ?: SQL(out, "inline(%s)", write_expr(out, call)), columns);
}

static const char *cte_name(const SqlWriter *out, const Plan *cte)
{
    return SQL(out, "cte%d", cte->outputs.items[0]->id);
}

static const char *write_with(SqlWriter *out, const Plan *plan)
{
    Names definitions = { 0 };
    bool is_recursive = false;
    out->enclosures++;
    for (int i = 0; i < plan->inputs.len - 1; i++) {
        const Plan *cte = plan->inputs.items[i];
        const char *rows = write_outputs(out, cte->inputs.items[0], cte->outputs), *levels = "";
        if (cte->recursive) {
            levels = SQL(out, " MAX RECURSION LEVEL %d",
                         cte->exprs.items[0]->value.integer < 0
                             ? INT32_MAX
                             : (int)MIN(cte->exprs.items[0]->value.integer, INT32_MAX));
            rows = SQL(out, "%s UNION ALL %s", rows,
                       write_outputs(out, cte->inputs.items[1], cte->outputs));
        }
        is_recursive |= cte->recursive;
        PUSH(out->arena, definitions, SQL(out, "%s%s AS (%s)", cte_name(out, cte), levels, rows));
    }
    const char *body = write_relation(out, LAST(plan->inputs));
    out->enclosures--;
    return SQL(out, "WITH %s%s SELECT * FROM %s", is_recursive ? "RECURSIVE " : "",
               names_join(out->arena, definitions, ", "), body);
}

static const char *write_refused(SqlWriter *out, const Plan *plan, const char *what)
{
    write_refusal(out, plan->span, what, NULL);
    return write_plan(out, plan->inputs.items[0]);
}

static const char *write_plan(SqlWriter *out, const Plan *plan)
{
    const Plan *input = plan->inputs.len ? plan->inputs.items[0] : NULL;
    switch (plan->kind) {
    case PLAN_SCAN:
        return write_scan(out, plan);
    case PLAN_VALUES:
        return write_values(out, plan);
    case PLAN_PROJECT:
        return write_project(out, plan);
    case PLAN_JOIN:
        return write_join(out, skipping_push_on(out->arena, plan));
    case PLAN_SET:
        return write_set(out, plan);
    case PLAN_AGGREGATE:
        return write_groups(out, plan);
    case PLAN_DISTINCT:
        return write_distinct(out, plan);
    case PLAN_GENERATE:
        return write_generate(out, plan);
    case PLAN_WITH:
        return write_with(out, plan);
    case PLAN_WATERMARK:
        return write_plan(out, input);
    case PLAN_OBSERVE:
        return write_refused(out, plan, "a step that sees each row in lochan");
    case PLAN_APPLY:
        return write_refused(out, plan, "a Python function of tables or groups");
    case PLAN_FILTER:
        return SQL(out, "SELECT * FROM %s WHERE %s",
                   write_relation(out, skipping_push(out->arena, input, plan->condition)),
                   write_expr(out, plan->condition));
    case PLAN_SORT:
        return SQL(out, "SELECT * FROM %s ORDER BY %s", write_relation(out, input),
                   write_list(out, plan->order));
    case PLAN_LIMIT:
        return SQL(out, "SELECT * FROM %s%s%s", write_relation(out, input),
                   write_bound(out, "LIMIT", plan->limit),
                   write_bound(out, "OFFSET", plan->offset));
    case PLAN_RANGE:
        return SQL(out, "SELECT id AS %s FROM range(%s)", write_column(out, plan->outputs.items[0]),
                   write_list(out, plan->exprs));
    case PLAN_CTE_READ:
        return SQL(out, "%s FROM %s",
                   write_select(out, columns_of(out, plan->cte->outputs), plan->outputs),
                   cte_name(out, plan->cte));
    default:
        g_assert_not_reached(); /* unbound */
    }
}

const Type *write_query(SqlWriter *out, const Plan *plan)
{
    Arena *arena = out->arena;
    Fields fields = { 0 };
    Names items = { 0 };
    EACH (output, plan->outputs) {
        const Type *type = (*output)->type;
        PUSH(arena, fields, (Field){ SQL(out, "r%d", fields.len), type });
        PUSH(arena, items,
             SQL(out, "%s AS %s", spark_cast(arena, write_column(out, *output), type),
                 LAST(fields).name));
    }
    out->root = plan;
    const char *rows = write_relation(out, plan);
    out->query.sql = SQL(out, "%s%s SELECT %s FROM %s", out->parts.len ? "WITH " : "",
                         names_join(arena, out->parts, ", "),
                         items.len ? names_join(arena, items, ", ") : "0", rows);
    return type_struct(arena, fields);
}

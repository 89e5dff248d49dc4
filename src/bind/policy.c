#include "bind/policy.h"

#include "bind/access.h"
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "bind/raw_text.h"
#include "bind/user_function.h"
#include "delta/schema.h"
#include "sql/parse.h"
#include "sql/unparse.h"

static bool conceal_call(const Expr *expr, [[maybe_unused]] void *data)
{
    if (expr->function)
        ((Expr *)expr)->flags |= CALL_CONCEALED;
    return false;
}

static bool conceal_node(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan_any_expr(plan, conceal_call, NULL);
}

static Expr *stored_column(Arena *arena, const Plan *rows, const char *name, Error *err)
{
    Attribute *column = plan_output(rows, name);
    return column ? expr_column(arena, column)
                  : fail(err, "UNRESOLVED_COLUMN", NOWHERE, "there is no column named `%s`", name);
}

static bool is_constant(const Expr *expr)
{
    return expr->kind == EXPR_LITERAL || expr_is_call(expr, "TYPED_LITERAL") ||
           (expr_is_call(expr, "negative") && expr->args.len && is_constant(expr->args.items[0]));
}

static Expr *bind_argument(Binder *binder, const Plan *rows, const char *text, Error *err)
{
    const Expr *written = parse_expression(binder->arena, text, err);
    if (!written)
        return NULL;
    if (written->kind == EXPR_NAME && written->names.len == 1)
        return stored_column(binder->arena, rows, *written->names.items, err);
    return is_constant(written)
               ? bind_expression(binder, NULL, written, err)
               : fail(err, "INVALID_POLICY_ARGUMENT", NOWHERE,
                      "%s is neither one of the table's columns nor a literal", text);
}

bool policy_uses_column(const Policy *policy, const char *column)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) unparsed = { 0 };
    EACH (text, policy->arguments) {
        const Expr *written = parse_expression(arena, *text, &unparsed);
        if (written && written->kind == EXPR_NAME && name_equal(*written->names.items, column))
            return true;
    }
    return policy->column && name_equal(policy->column, column);
}

/* The masked value, or the filter's condition, of the stored rows. */
static Expr *bind_policy(Binder *binder, const Policy *policy, const Plan *rows, Error *err)
{
    Arena *arena = binder->arena;
    Catalog *catalog = binder->session->catalog;
    Exprs args = { 0 };
    if (policy->column)
        PUSH(arena, args, stored_column(arena, rows, policy->column, err));
    EACH (text, policy->arguments)
        if (!args.len || LAST(args))
            PUSH(arena, args, bind_argument(binder, rows, *text, err));
    if (args.len && !LAST(args))
        return NULL;
    PUSH(arena, binder->view_texts, policy->column ?: "");
    PUSH_ALL(arena, binder->view_texts, policy->arguments);
    const CatalogEntry *entry = catalog_get(arena, catalog, ENTRY_FUNCTION, policy->function, err);
    const UserFunction *function = entry ? user_function_of(arena, catalog, entry, err) : NULL;
    Expr *value = function ? user_function_apply(binder, function, args, err) : NULL;
    if (policy->column)
        return cast_to(binder, value, args.items[0]->type, CAST_ANSI, err);
    if (value && value->type->kind != T_BOOLEAN)
        return fail(err, "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", NOWHERE,
                    "a row filter returns a BOOLEAN, not %s", type_sql(arena, value->type));
    return value;
}

bool policy_check(Binder *binder, const Policy *policy, const Type *schema, Error *err)
{
    const Plan *rows = plan_scan(binder->arena, schema, NEW(binder->arena, Scan, 0));
    return bind_policy(binder, policy, rows, err) || error_locate(err, policy->span);
}

Policies policies_declared(Arena *arena, const TableDefinition *table)
{
    Policies policies = { 0 };
    if (table->row_filter)
        PUSH(arena, policies, *table->row_filter);
    EACH (column, table->columns)
        if (column->mask)
            PUSH(arena, policies, *column->mask);
    return policies;
}

bool policies_withholding(Arena *arena, const Session *session, Names table, Policies *withheld,
                          Error *err)
{
    *withheld = (Policies){ 0 };
    return access_manages(session, table) ||
           policies_of(arena, session->catalog, table, withheld, err);
}

/* In another version, a column that has been renamed may be under a name that is not masked. */
static bool check_same_columns(Arena *arena, const Policy *policy, const DeltaMetadata *read,
                               const DeltaMetadata *latest, Error *err)
{
    EACH (now, latest->schema->fields) {
        if (!policy_uses_column(policy, now->name))
            continue;
        const char *physical = delta_physical_name(arena, latest, now);
        EACH (then, read->schema->fields)
            if (!name_equal(then->name, now->name) &&
                g_str_equal(delta_physical_name(arena, read, then), physical))
                return fail(err, "UNRESOLVED_COLUMN", NOWHERE,
                            "`%s` had another name in that version", now->name);
    }
    return true;
}

static void *fail_closed(Arena *arena, const Policy *policy, Names table, Error *err)
{
    const char *name = unparse_name(arena, table);
    const char *column = policy->column ? unparse_identifier(arena, policy->column) : NULL;
    fail(err, "POLICY_CANNOT_BE_APPLIED", NOWHERE,
         "%s cannot be read, since its %s%s fails: [%s] %s", name,
         column ? "mask on " : "row filter", column ?: "", err->code, err->message);
    return error_hint(err, "Its owner can mend that, or run: ALTER TABLE %s %s", name,
                      column ? arena_printf(arena, "ALTER COLUMN %s DROP MASK", column)
                             : "DROP ROW FILTER");
}

/* A file's path has the values of its partition columns. */
static bool masks_partition(Policies policies, const DeltaSnapshot *table)
{
    EACH (policy, policies)
        if (table && policy->column &&
            names_find(table->metadata.partition_columns, policy->column) >= 0)
            return true;
    return false;
}

static Plan *project_masks(Arena *arena, Plan *rows, Exprs values, bool shows_files)
{
    Plan *masked =
        plan_project(arena, rows, values, type_field_names(arena, plan_schema(arena, rows)));
    for (int i = 0; i < values.len; i++) {
        const Field *declared = rows->outputs.items[i]->declared;
        if (declared && masked->outputs.items[i] != rows->outputs.items[i])
            masked->outputs.items[i]->declared =
                NEW(arena, Field, declared->name, .comment = declared->comment);
    }
    if (shows_files)
        masked->hidden = VEC_COPY(arena, rows->hidden);
    masked->is_barrier = true;
    return masked;
}

static bool is_literal(const Expr *expr, TypeKind kind)
{
    return expr->kind == EXPR_LITERAL && expr->type->kind == kind && !expr->value.is_null;
}

/* Follows only the tests of who is reading, whose operands are literals once they are bound. */
static bool surely_holds(const Expr *test)
{
    Expr **args = test->args.items;
    if (expr_is_call(test, "or"))
        return surely_holds(args[0]) || surely_holds(args[1]);
    if ((expr_is_call(test, "=") || expr_is_call(test, "in")) && is_literal(args[0], T_STRING))
        for (int i = 1; i < test->args.len; i++)
            if (expr_equal(args[0], args[i]))
                return true;
    return is_literal(test, T_BOOLEAN) && test->value.integer;
}

/* Whether a mask gives this reader the stored column, or a filter, for NULL, every row. */
static bool hides_nothing(const Expr *value, const Expr *column)
{
    if (!column)
        return surely_holds(value);
    if (expr_is_call(value, "case") || expr_is_call(value, "if"))
        for (int i = 0; i + 1 < value->args.len; i += 2) {
            if (surely_holds(value->args.items[i]))
                return hides_nothing(value->args.items[i + 1], column);
            if (!is_literal(value->args.items[i], T_BOOLEAN))
                break;
        }
    return expr_equal(value, column);
}

Plan *policy_apply(Binder *binder, Plan *rows, Names table, Policies policies,
                   const DeltaSnapshot *latest, Error *err)
{
    Arena *arena = binder->arena;
    access_mark_read(arena, rows, names_join(arena, table, "."));
    if (!policies.len)
        return rows;
    const Scan *scan = plan_scans(arena, rows).items[0];
    bool manages = access_manages(binder->session, table);
    int texts_before = binder->view_texts.len;
    Exprs stored = expr_columns(arena, rows->outputs), values = VEC_COPY(arena, stored);
    Names raw = { 0 };
    if (!manages && !raw_text_columns(arena, binder->session->catalog, table, &raw, err))
        return NULL;
    for (int i = 0; i < values.len; i++)
        if (names_find(raw, rows->outputs.items[i]->name) >= 0)
            values.items[i] = expr_null(arena, values.items[i]->type);
    Plan *visible = rows;
    bool hides = false;
    EACH (policy, policies) {
        int texts_so_far = binder->view_texts.len;
        Expr *value = bind_policy(binder, policy, rows, err);
        if (!value || (latest && !check_same_columns(arena, policy, &scan->snapshot->metadata,
                                                     &latest->metadata, err)))
            return fail_closed(arena, policy, table, err);
        Expr *column = policy->column ? stored_column(arena, rows, policy->column, err) : NULL;
        /* Then it is no part of the query, and setting it neither slows nor redefines a flow. */
        if (manages && hides_nothing(value, column)) {
            binder->view_texts.len = texts_so_far;
            continue;
        }
        hides = true;
        if (column) {
            values.items[exprs_find(stored, column)] = value;
        } else {
            visible = plan_filter(arena, rows, value);
            visible->is_barrier = true;
        }
    }
    if (!hides)
        return rows;
    Plan *shown = project_masks(arena, visible, values,
                                manages || !masks_partition(policies, scan->snapshot));
    if (!manages)
        plan_any(shown, conceal_node, NULL);
    Names texts = { binder->view_texts.items + texts_before,
                    binder->view_texts.len - texts_before };
    scan->reading->policies = arena_printf(arena, "%d %s", manages, names_join(arena, texts, "\n"));
    return shown;
}

static bool is_borrower(const Session *session, const char *owner)
{
    return !g_str_equal(session->user, OWNER_USER) && !g_str_equal(session->user, owner);
}

void policy_lend(Binder *binder, const Plan *body, Names name, const char *owner)
{
    Scans scans = plan_scans(binder->arena, body);
    EACH (scan, scans)
        if ((*scan)->reading)
            (*scan)->reading->through = names_join(binder->arena, name, ".");
    if (is_borrower(binder->session, owner))
        plan_any(body, conceal_node, NULL);
}

static bool drops_rows(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->kind == PLAN_FILTER || plan->kind == PLAN_JOIN ||
           (plan->kind == PLAN_SET && plan->set != SET_UNION);
}

Plan *policy_lend_rows(Binder *binder, Plan *body, Names name, const char *owner)
{
    Arena *arena = binder->arena;
    policy_lend(binder, body, name, owner);
    if (!is_borrower(binder->session, owner))
        return body;
    Plan *rows = plan_keep(arena, body, body->outputs);
    if (plan_any(body, drops_rows, NULL))
        rows = plan_filter(arena, rows, expr_boolean(arena, true));
    rows->is_barrier = true;
    return rows;
}

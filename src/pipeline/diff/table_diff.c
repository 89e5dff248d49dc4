/* pipeline/diff/table_diff.c: compares a live table with its twin, in the columns that both have.
 */
#include "pipeline/diff/diff.h"

#include "bind/coerce.h"
#include "pipeline/resolve.h"

static Plan *bind_live(Binder *binder, const TableDiff *table, Error *err)
{
    const Dataset *dataset = table->dataset;
    Plan *use = NEW(binder->arena, Plan, PLAN_TABLE, .names = dataset->name);
    return table->live ? bind_delta_scan(binder, use, dataset->full_name, table->live, err)
                       : bind_query(binder, use, err);
}

static Plan *bind_built(Binder *binder, const Diff *diff, const TableDiff *table, Error *err)
{
    Dataset *dataset = table->dataset;
    Plan *use = NEW(binder->arena, Plan, PLAN_TABLE, .names = dataset->name);
    if (!table->live)
        return bind_query(resolve_binder(binder->arena, diff->pipeline, binder->session), use, err);
    DeltaSnapshot *built = resolve_snapshot(diff->pipeline, dataset, err);
    return built ? bind_delta_scan(binder, use, dataset->full_name, built, err) : NULL;
}

/* A view has the stamps of the tables that it reads, under their names. */
static Names stamps_of(Arena *arena, const Diff *diff, const TableDiff *table)
{
    Names stamps = VEC_COPY(arena, table->stamps);
    Inputs inputs = query_tables(arena, &table->dataset->view);
    EACH (input, inputs)
        PUSH_ALL(arena, stamps, diff_table(diff, input->dataset)->stamps);
    return stamps;
}

/* Values whose types have nothing in common are compared as text. */
static bool add_column(Binder *binder, Attribute *const columns[2], Exprs values[2], Error *err)
{
    const Type *before = columns[0]->type, *after = columns[1]->type;
    bool is_text = type_is_text(before) || type_is_text(after);
    const Type *type = type_equal(before, after) ? after
                       : is_text                 ? NULL
                                                 : coerce_wider(binder, before, after);
    for (int side = 0; side < 2; side++) {
        PUSH(binder->arena, values[side],
             cast_to(binder, expr_column(binder->arena, columns[side]), type ?: type_of(T_STRING),
                     CAST_LEGACY, err));
        if (!LAST(values[side]))
            return false;
    }
    return true;
}

static bool narrow(Binder *binder, TableDiff *table, Names stamps, Names ignored, Plan *sides[2],
                   Error *err)
{
    Arena *arena = binder->arena;
    Exprs values[2] = { 0 };
    Names set_aside = { 0 };
    EACH (after, sides[1]->outputs) {
        const char *name = (*after)->name;
        Attribute *columns[] = { plan_output(sides[0], name), *after };
        if (!columns[0] || names_find(ignored, name) >= 0)
            continue;
        if (table->before && names_find(stamps, name) >= 0) {
            PUSH(arena, set_aside, name);
            continue;
        }
        PUSH(arena, table->compared, name);
        if (!add_column(binder, columns, values, err))
            return false;
    }
    if (set_aside.len) {
        table->notes = VEC_COPY(arena, table->notes);
        PUSH(arena, table->notes,
             arena_printf(arena, "set aside, as each run gives them other values: %s",
                          names_join(arena, set_aside, ", ")));
    }
    Names names = table->compared.len ? table->compared : VEC_OF(arena, Names, "row");
    for (int side = 0; side < 2; side++) {
        if (!values[side].len)
            PUSH(arena, values[side], expr_boolean(arena, true));
        sides[side] = plan_project(arena, sides[side], values[side], names);
    }
    return true;
}

static bool choose_key(Arena *arena, TableDiff *table, Names given, Error *err)
{
    if (given.len)
        table->key = (RowKey){ true, given };
    EACH (column, table->key.columns) {
        if (names_find(table->compared, *column) >= 0)
            continue;
        table->key.is_known = false;
        if (!given.len)
            continue;
        fail(err, "UNRESOLVED_COLUMN.WITH_SUGGESTION", NOWHERE,
             "the key `%s` is not among the columns that are compared", *column);
        return error_hint(err, "They are %s.", names_join(arena, table->compared, ", "));
    }
    if (!table->key.is_known)
        table->key.columns.len = 0;
    return true;
}

bool diff_compare(Arena *arena, const Diff *diff, TableDiff *table, DiffRequest request, Error *err)
{
    Binder *binder = binder_new(arena, diff->pipeline->session);
    bool is_new = table->live ? table->live->version < 0 : !table->dataset->entry;
    Plan *sides[] = { NULL, bind_built(binder, diff, table, err) };
    if (!sides[1])
        return false;
    table->after = plan_schema(arena, sides[1]);
    sides[0] = is_new ? plan_rows(arena, table->after, batch_new(arena, table->after))
                      : bind_live(binder, table, err);
    if (!sides[0])
        return false;
    table->before = is_new ? NULL : plan_schema(arena, sides[0]);
    if (!table->live)
        table->key = row_key_of(arena, sides[1], diff->keys);
    bool unordered = table->unordered || compare_ignores_order(sides[1]);
    if (!narrow(binder, table, stamps_of(arena, diff, table), request.ignored, sides, err) ||
        !choose_key(arena, table, request.key, err))
        return false;
    CompareRules rules = { unordered, request.examples, table->key.is_known, table->key.columns };
    return (table->rows = compare_rows(binder, sides[0], sides[1], rules, err));
}

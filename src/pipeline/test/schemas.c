/* pipeline/test/schemas.c: the columns of a table that a test gives. */
#include "pipeline/test/stage.h"

#include "pipeline/preview.h"
#include "pipeline/test/values.h"
#include "plan/step.h"

/* The first type that a column is given stays. */
static void add_field(Arena *arena, Fields *fields, const char *name, const Type *type)
{
    int at = type_find_field(&(Type){ T_STRUCT, .fields = *fields }, name);
    if (at < 0)
        PUSH(arena, *fields, (Field){ arena_strdup(arena, name), type_of(T_VOID) });
    Field *field = at < 0 ? &LAST(*fields) : &fields->items[at];
    if (type && field->type->kind == T_VOID)
        field->type = type_nullable(arena, type_copy(arena, type));
}

static void add_fields(Arena *arena, Fields *fields, const Type *schema)
{
    if (schema)
        EACH (field, schema->fields)
            add_field(arena, fields, field->name, field->type);
}

/* Returns whether each of the unbound items shows its name. */
static bool add_items(Arena *arena, Fields *fields, Exprs items)
{
    bool are_named = true;
    EACH (each, items) {
        const Expr *item = *each, *value = item->kind == EXPR_ALIAS ? item->args.items[0] : item;
        if (item->kind == EXPR_CAST && item->args.items[0]->kind == EXPR_NAME)
            item = item->args.items[0];
        const char *name = item->kind == EXPR_NAME    ? LAST(item->names)
                           : item->kind == EXPR_ALIAS ? item->name
                                                      : NULL;
        are_named &= name != NULL;
        if (name)
            add_field(arena, fields, name, value->kind == EXPR_CAST ? value->type : NULL);
    }
    return are_named;
}

/* Returns whether those are all of the unbound query's columns. */
static bool add_last_columns(Arena *arena, Fields *fields, const Plan *query)
{
    if (query->kind == PLAN_SELECT || plan_is_step(query, STEP_SELECT))
        return add_items(arena, fields, query->exprs);
    if (plan_is_step(query, STEP_WITH_COLUMNS))
        add_items(arena, fields, query->exprs);
    else if (query->kind != PLAN_WITH && query->kind != PLAN_SORT &&
             !plan_is_step(query, STEP_FILTER) && !plan_is_step(query, STEP_DEDUPLICATE))
        return false;
    return add_last_columns(arena, fields, LAST(query->inputs));
}

Defined stage_defined_columns(Arena *arena, Stage *stage, Pipeline *pipeline, Dataset *dataset)
{
    EACH (each, pipeline->datasets)
        (*each)->preview = PREVIEW_NONE;
    stage->has_inferred = false;
    g_auto(Error) needs_input = { 0 };
    Query *awaited;
    const Type *previewed = preview_dataset(pipeline, dataset, &awaited, &needs_input);
    Defined defined = { .is_complete = previewed && !stage->has_inferred };
    if (defined.is_complete) {
        add_fields(arena, &defined.fields, previewed);
        return defined;
    }
    EACH (column, dataset->definition->columns)
        add_field(arena, &defined.fields, column->field.name, column->field.type);
    const PipelineFlow *flow = dataset->flows.len == 1 ? dataset->flows.items[0] : NULL;
    const Plan *query = flow && flow->kind != FLOW_CDC ? flow->query.plan : dataset->view.plan;
    defined.is_complete =
        defined.fields.len || (query && add_last_columns(arena, &defined.fields, query));
    add_fields(arena, &defined.fields, previewed);
    return defined;
}

const Type *stage_schema(const Stage *stage, const Delivery *delivery, Defined defined, Error *err)
{
    Arena *arena = stage->arena;
    Fields given = { 0 }, fields = { 0 };
    const Type *seen = type_of(T_VOID);
    EACH (other, stage->deliveries)
        if (other->input->rows && g_str_equal(other->name, delivery->name)) {
            add_fields(arena, &given, other->input->schema);
            seen = values_widen(arena, seen, other->input->rows);
        }
    EACH (field, defined.fields)
        add_field(arena, &fields, field->name, NULL);
    add_fields(arena, &fields, type_struct(arena, given));
    add_fields(arena, &fields, type_struct(arena, defined.fields));
    EACH (field, seen->element->fields)
        if (!defined.is_complete ||
            type_find_field(&(Type){ T_STRUCT, .fields = fields }, field->name) >= 0)
            add_field(arena, &fields, field->name, field->type);
    if (fields.len)
        return values_settle(arena, type_struct(arena, fields));
    fail(err, TEST_INVALID, delivery->input->span, "the columns of `%s` are not known",
         delivery->shown);
    return error_hint(err, "Give it a `schema` beside its `rows`.");
}

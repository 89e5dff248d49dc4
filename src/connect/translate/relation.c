/* connect/translate/relation.c: the switch over the protocol's relations, and those that need no
 * file of their own. */
#include "connect/translate/translation.h"

#include "base/interval.h"
#include "connect/cache.h"
#include "connect/held.h"
#include "connect/show.h"
#include "connect/sql.h"
#include "connect/translate/catalog.h"
#include "connect/translate/read.h"
#include "connect/types.h"
#include "connect/udf/message.h"

Translation *translation_of(Request *request)
{
    if (!request->translation)
        request->translation = NEW(request->arena, Translation, arena_string_table(request->arena));
    return request->translation;
}

int64_t relation_frame(const PB(Relation) * relation)
{
    const PB(RelationCommon) *common = PB(Relation_common)(relation);
    return common ? frame_of(PB(RelationCommon_has_plan_id)(common),
                             PB(RelationCommon_plan_id)(common))
                  : 0;
}

static Plan *node_on(Request *request, PlanKind kind, const PB(Relation) * input, Error *err)
{
    Plan *rows = translate_relation(request, input, err);
    return rows ? NEW(request->arena, Plan, kind, .inputs = VEC_OF(request->arena, Plans, rows))
                : NULL;
}

Plan *translate_step(Request *request, StepKind kind, const PB(Relation) * input, Error *err)
{
    Plan *rows = translate_relation(request, input, err);
    return rows ? plan_step(request->arena, (Step){ kind }, rows) : NULL;
}

static Plan *translate_range(Arena *arena, const PB(Range) * range)
{
    const Type *type = type_of(T_LONG);
    return NEW(arena, Plan, PLAN_TABLE_FUNCTION, .name = "range",
               .exprs = VEC_OF(arena, Exprs, expr_integer(arena, type, PB(Range_start)(range)),
                               expr_integer(arena, type, PB(Range_end)(range)),
                               expr_integer(arena, type, PB(Range_step)(range))));
}

static Plan *translate_table_function(Request *request,
                                      const PB(UnresolvedTableValuedFunction) * call, Error *err)
{
    const char *name = request_text(request, PB(UnresolvedTableValuedFunction_function_name)(call));
    Plan *plan =
        NEW(request->arena, Plan, PLAN_TABLE_FUNCTION, .name = arena_lower(request->arena, name));
    return EXPRESSIONS(request, PB(UnresolvedTableValuedFunction_arguments), call, &plan->exprs,
                       err)
               ? plan
               : NULL;
}

static Plan *translate_project(Request *request, const PB(Project) * project, Error *err)
{
    Plan *plan = PB(Project_has_input)(project)
                     ? translate_step(request, STEP_SELECT, PB(Project_input)(project), err)
                     : NEW(request->arena, Plan, PLAN_SELECT);
    return plan && EXPRESSIONS(request, PB(Project_expressions), project, &plan->exprs, err) ? plan
                                                                                             : NULL;
}

static Plan *translate_with_columns(Request *request, const PB(WithColumns) * with, Error *err)
{
    Plan *plan = translate_step(request, STEP_WITH_COLUMNS, PB(WithColumns_input)(with), err);
    size_t count;
    const PB(Expression_Alias) *const *aliases = PB(WithColumns_aliases)(with, &count);
    for (size_t i = 0; plan && i < count; i++) {
        Expr *alias = translate_alias(request, aliases[i], err);
        if (!alias)
            return NULL;
        if (!alias->name)
            return fail(err, "INVALID_PLAN_INPUT", alias->span, "withColumn takes one name");
        PUSH(request->arena, plan->exprs, alias);
    }
    return plan;
}

static Plan *translate_drop(Request *request, const PB(Drop) * drop, Error *err)
{
    Plan *plan = translate_step(request, STEP_DROP, PB(Drop_input)(drop), err);
    if (!plan)
        return NULL;
    plan->names = NAMES_OF(request, PB(Drop_column_names), drop);
    return EXPRESSIONS(request, PB(Drop_columns), drop, &plan->exprs, err) ? plan : NULL;
}

static Plan *translate_renames(Request *request, const PB(WithColumnsRenamed) * with, Error *err)
{
    Plan *plan = translate_step(request, STEP_RENAME, PB(WithColumnsRenamed_input)(with), err);
    size_t count;
    const PB(WithColumnsRenamed_Rename) *const *renames =
        PB(WithColumnsRenamed_renames)(with, &count);
    if (PB(WithColumnsRenamed_rename_columns_map_size)(with))
        return fail_unsupported(err, NOWHERE, "renaming from a client older than Spark 4");
    for (size_t i = 0; plan && i < count; i++) {
        PUSH(request->arena, plan->names,
             request_text(request, PB(WithColumnsRenamed_Rename_col_name)(renames[i])));
        PUSH(request->arena, plan->names,
             request_text(request, PB(WithColumnsRenamed_Rename_new_col_name)(renames[i])));
    }
    return plan;
}

static Plan *translate_to_names(Request *request, const PB(ToDF) * to, Error *err)
{
    Plan *plan = translate_step(request, STEP_TO_NAMES, PB(ToDF_input)(to), err);
    if (plan)
        plan->names = NAMES_OF(request, PB(ToDF_column_names), to);
    return plan;
}

static Plan *translate_to_schema(Request *request, const PB(ToSchema) * to, Error *err)
{
    const Type *schema = type_from_message(request, PB(ToSchema_schema)(to), err);
    Plan *input = schema ? translate_relation(request, PB(ToSchema_input)(to), err) : NULL;
    return input ? plan_step(request->arena, (Step){ STEP_TO_SCHEMA, schema }, input) : NULL;
}

static Plan *translate_filter(Request *request, const PB(Filter) * filter, Error *err)
{
    Plan *plan = translate_step(request, STEP_FILTER, PB(Filter_input)(filter), err);
    return plan && (plan->condition =
                        translate_expression(request, PB(Filter_condition)(filter), err))
               ? plan
               : NULL;
}

/* All rows are one partition, so sortWithinPartitions is the same. */
static Plan *translate_sort(Request *request, const PB(Sort) * sort, Error *err)
{
    Plan *plan = translate_step(request, STEP_SORT, PB(Sort_input)(sort), err);
    return plan && REPEATED(translate_orders, request, PB(Sort_order), sort, &plan->order, err)
               ? plan
               : NULL;
}

static Plan *translate_slice(Request *request, const PB(Relation) * input, int count,
                             bool is_offset, Error *err)
{
    Plan *plan = node_on(request, PLAN_LIMIT, input, err);
    if (plan)
        *(is_offset ? &plan->offset : &plan->limit) =
            expr_integer(request->arena, type_of(T_LONG), count);
    return plan;
}

static Plan *translate_deduplicate(Request *request, const PB(Deduplicate) * message, Error *err)
{
    Plan *plan = translate_step(request, STEP_DEDUPLICATE, PB(Deduplicate_input)(message), err);
    if (!plan)
        return NULL;
    plan->names = NAMES_OF(request, PB(Deduplicate_column_names), message);
    plan->distinct = PB(Deduplicate_all_columns_as_keys)(message);
    plan->deduplication =
        PB(Deduplicate_within_watermark)(message) ? DEDUPLICATE_WITHIN : DEDUPLICATE_ALWAYS;
    return plan;
}

static Plan *join_of(Request *request, const PB(Relation) * left, const PB(Relation) * right,
                     int type, const PB(Expression) * condition, Error *err)
{
    static const JoinKind kinds[] = {
        [PB(Join_JOIN_TYPE_INNER)] = JOIN_INNER,     [PB(Join_JOIN_TYPE_FULL_OUTER)] = JOIN_FULL,
        [PB(Join_JOIN_TYPE_LEFT_OUTER)] = JOIN_LEFT, [PB(Join_JOIN_TYPE_RIGHT_OUTER)] = JOIN_RIGHT,
        [PB(Join_JOIN_TYPE_LEFT_ANTI)] = JOIN_ANTI,  [PB(Join_JOIN_TYPE_LEFT_SEMI)] = JOIN_SEMI,
        [PB(Join_JOIN_TYPE_CROSS)] = JOIN_INNER,
    };
    if ((size_t)type >= G_N_ELEMENTS(kinds))
        return fail_unsupported(err, NOWHERE, "this type of join");
    Plan *plan = node_on(request, PLAN_JOIN, left, err);
    Plan *other = plan ? translate_relation(request, right, err) : NULL;
    if (!other || (condition && !(plan->condition = translate_expression(request, condition, err))))
        return NULL;
    PUSH(request->arena, plan->inputs, other);
    plan->join = kinds[type];
    return plan;
}

static Plan *translate_join(Request *request, const PB(Join) * join, Error *err)
{
    if (PB(Join_has_join_data_type)(join))
        return request_refuse("Join", 6, err);
    Plan *plan = join_of(request, PB(Join_left)(join), PB(Join_right)(join),
                         PB(Join_join_type)(join), PB(Join_join_condition)(join), err);
    if (plan)
        plan->names = NAMES_OF(request, PB(Join_using_columns), join);
    return plan;
}

static Plan *translate_lateral_join(Request *request, const PB(LateralJoin) * join, Error *err)
{
    Plan *plan =
        join_of(request, PB(LateralJoin_left)(join), PB(LateralJoin_right)(join),
                PB(LateralJoin_join_type)(join), PB(LateralJoin_join_condition)(join), err);
    if (plan && plan->join != JOIN_INNER && plan->join != JOIN_LEFT)
        return fail(err, "INVALID_LATERAL_JOIN_TYPE", NOWHERE,
                    "a lateral join is inner, left or cross");
    if (plan)
        plan->lateral = true;
    return plan;
}

static bool is_union_like(const Plan *plan, const Plan *other)
{
    return plan_is_step(other, STEP_UNION_BY_NAME)
               ? plan_is_step(plan, STEP_UNION_BY_NAME) && plan->outer == other->outer
               : plan->kind == PLAN_SET && other->kind == PLAN_SET && plan->set == SET_UNION &&
                     other->set == SET_UNION && !plan->distinct && !other->distinct;
}

static Plan *translate_set(Request *request, const PB(SetOperation) * set, Error *err)
{
    Arena *arena = request->arena;
    int type = PB(SetOperation_set_op_type)(set);
    bool is_all = PB(SetOperation_is_all)(set), by_name = PB(SetOperation_by_name)(set);
    if (by_name && (!is_all || type != PB(SetOperation_SET_OP_TYPE_UNION)))
        return fail_unsupported(err, NOWHERE, "a set operation by name other than unionByName");
    const PB(Relation) *left = PB(SetOperation_left_input)(set);
    Plan *plan = by_name ? translate_step(request, STEP_UNION_BY_NAME, left, err)
                         : node_on(request, PLAN_SET, left, err);
    Plan *right = plan ? translate_relation(request, PB(SetOperation_right_input)(set), err) : NULL;
    if (!right)
        return NULL;
    plan->set = type == PB(SetOperation_SET_OP_TYPE_INTERSECT) ? SET_INTERSECT
                : type == PB(SetOperation_SET_OP_TYPE_EXCEPT)  ? SET_EXCEPT
                                                               : SET_UNION;
    plan->distinct = !is_all;
    plan->outer = PB(SetOperation_allow_missing_columns)(set);
    if (PB(Relation_has_set_op)(left) && is_union_like(plan, plan->inputs.items[0]))
        plan->inputs = plan->inputs.items[0]->inputs; /* a loop of unions makes one node */
    PUSH(arena, plan->inputs, right);
    return plan;
}

static Plan *translate_table_alias(Request *request, const PB(SubqueryAlias) * alias, Error *err)
{
    Plan *plan = node_on(request, PLAN_ALIAS, PB(SubqueryAlias_input)(alias), err);
    if (plan)
        plan->name = request_text(request, PB(SubqueryAlias_alias)(alias));
    return plan;
}

static Plan *translate_unpivot(Request *request, const PB(Unpivot) * unpivot, Error *err)
{
    Plan *plan = translate_step(request, STEP_UNPIVOT, PB(Unpivot_input)(unpivot), err);
    const PB(Unpivot_Values) *values = PB(Unpivot_values)(unpivot);
    if (!plan || !EXPRESSIONS(request, PB(Unpivot_ids), unpivot, &plan->keys, err) ||
        (values && !EXPRESSIONS(request, PB(Unpivot_Values_values), values, &plan->exprs, err)))
        return NULL;
    plan->outer = !values;
    plan->names = VEC_OF(request->arena, Names,
                         request_text(request, PB(Unpivot_variable_column_name)(unpivot)),
                         request_text(request, PB(Unpivot_value_column_name)(unpivot)));
    return plan;
}

static Plan *translate_transpose(Request *request, const PB(Transpose) * transpose, Error *err)
{
    Plan *plan = translate_step(request, STEP_TRANSPOSE, PB(Transpose_input)(transpose), err);
    return plan && EXPRESSIONS(request, PB(Transpose_index_columns), transpose, &plan->keys, err)
               ? plan
               : NULL;
}

static Plan *translate_watermark(Request *request, const PB(WithWatermark) * watermark, Error *err)
{
    Arena *arena = request->arena;
    const char *text = request_text(request, PB(WithWatermark_delay_threshold)(watermark));
    UnitInterval units;
    int64_t delay;
    const Type *type = interval_parse_units(text, strlen(text), &units, err)
                           ? interval_from_units(arena, units, &delay, err)
                           : NULL;
    if (!type)
        return NULL;
    if (delay < 0)
        return fail(err, "CANNOT_PARSE_INTERVAL", NOWHERE,
                    "a watermark's delay must not be negative");
    Expr *time =
        translate_name(arena, request_text(request, PB(WithWatermark_event_time)(watermark)), err);
    Plan *plan =
        time ? node_on(request, PLAN_WATERMARK, PB(WithWatermark_input)(watermark), err) : NULL;
    if (plan)
        plan->exprs = VEC_OF(arena, Exprs, time, expr_integer(arena, type, delay));
    return plan;
}

static Plan *translate_with_relations(Request *request, const PB(WithRelations) * with, Error *err)
{
    Translation *translation = translation_of(request);
    int before = translation->references.len;
    size_t count;
    const PB(Relation) *const *references = PB(WithRelations_references)(with, &count);
    for (size_t i = 0; i < count; i++)
        PUSH(request->arena, translation->references, references[i]);
    Plan *plan = translate_relation(request, PB(WithRelations_root)(with), err);
    translation->references.len = before;
    return plan;
}

/* For what only moves rows between machines. */
#define PASS(field, Message)                                                                       \
    case PB(Relation_rel_type_##field):                                                            \
        return translate_relation(request, PB(Message##_input)(PB(Relation_##field)(relation)), err)

static Plan *translate_by_kind(Request *request, const PB(Relation) * relation, Error *err)
{
    const PB(Limit) *limit = PB(Relation_limit)(relation);
    const PB(Offset) *offset = PB(Relation_offset)(relation);
    switch (PB(Relation_rel_type_case)(relation)) {
        CASE(read, translate_read);
        CASE(parse_text, translate_parse);
        CASE(project, translate_project);
        CASE(with_columns, translate_with_columns);
        CASE(drop, translate_drop);
        CASE(with_columns_renamed, translate_renames);
        CASE(to_df, translate_to_names);
        CASE(to_schema, translate_to_schema);
        CASE(filter, translate_filter);
        CASE(sort, translate_sort);
        CASE(tail, translate_tail);
        CASE(deduplicate, translate_deduplicate);
        CASE(aggregate, translate_aggregate);
        CASE(join, translate_join);
        CASE(lateral_join, translate_lateral_join);
        CASE(set_op, translate_set);
        CASE(subquery_alias, translate_table_alias);
        CASE(unpivot, translate_unpivot);
        CASE(transpose, translate_transpose);
        CASE(with_watermark, translate_watermark);
        CASE(with_relations, translate_with_relations);
        CASE(unresolved_table_valued_function, translate_table_function);
        CASE(collect_metrics, translate_observation);
        CASE(show_string, show_string);
        CASE(html_string, show_html);
        CASE(cached_remote_relation, held_relation);
        PASS(hint, Hint);
        PASS(repartition, Repartition);
        PASS(repartition_by_expression, RepartitionByExpression);
    case PB(Relation_rel_type_catalog):
        return translate_catalog(request, relation, err);
    case PB(Relation_rel_type_range):
        return translate_range(request->arena, PB(Relation_range)(relation));
    case PB(Relation_rel_type_limit):
        return translate_slice(request, PB(Limit_input)(limit), PB(Limit_limit)(limit), false, err);
    case PB(Relation_rel_type_offset):
        return translate_slice(request, PB(Offset_input)(offset), PB(Offset_offset)(offset), true,
                               err);
    case PB(Relation_rel_type_local_relation):
    case PB(Relation_rel_type_chunked_cached_local_relation):
        return translate_local_rows(request, relation, err);
    case PB(Relation_rel_type_map_partitions):
    case PB(Relation_rel_type_group_map):
    case PB(Relation_rel_type_co_group_map):
    case PB(Relation_rel_type_common_inline_user_defined_table_function):
        return translate_udf_relation(request, relation, err);
    default:
        return translate_statistic(request, relation, err);
    }
}

static bool take_span(const Expr *expr, void *span)
{
    if (!expr->span.source || !expr->span.source->path)
        return false;
    *(Span *)span = expr->span;
    return true;
}

Plan *translate_relation(Request *request, const PB(Relation) * relation, Error *err)
{
    Arena *arena = request->arena;
    if (!relation)
        return fail(err, "INVALID_PLAN_INPUT", NOWHERE, "a relation is missing");
    Plan *plan = relation_is_sql(relation) ? translate_sql(request, relation, err)
                                           : translate_by_kind(request, relation, err);
    if (!plan)
        return NULL;
    if (plan->outputs.len || plan->kind >= PLAN_SCAN)
        plan = plan_step(arena, (Step){ STEP_ROWS }, plan);
    else if (plan->frame)
        plan = plan_step(arena, (Step){ STEP_SAME }, plan);
    else
        plan = arena_copy(arena, plan, sizeof *plan);
    plan->frame = relation_frame(relation);
    if (!plan->span.source) /* the client tells only where its columns were written */
        plan_any_expr(plan, take_span, &plan->span);
    return plan;
}

Plan *translate_and_bind(Request *request, const PB(Relation) * relation, Error *err)
{
    const Plan *plan = translate_relation(request, relation, err);
    Plan *bound = plan ? bind_query(request_binder(request), plan, err) : NULL;
    return bound && cache_replace_groups(request, bound, err) ? bound : NULL;
}

/* connect/loader/declared_query.c: takes the DataFrames that a pipeline's functions return, and
 * answers their questions about each other's columns. */
#include "connect/loader/declarations.h"

#include "base/json.h"
#include "connect/translate.h"
#include "pipeline/graph.h"
#include "pipeline/preview.h"
#include "pipeline/references.h"
#include "pipeline/resolve.h"
#include "pipeline/survey.h"

#include <upb/reflection/message.h>

/* Finding all that a DataFrame cannot be translated for. */

typedef struct Pruning {
    Request *request;
    Span written;
} Pruning;

/* Adds a fault for each part that is not supported, and puts a constant in its place. */
static void prune(const Pruning *pruning, upb_Message *message, const upb_MessageDef *type);

static void prune_fields(const Pruning *pruning, upb_Message *message, const upb_MessageDef *type)
{
    const upb_FieldDef *field;
    upb_MessageValue value;
    for (size_t at = kUpb_Message_Begin;
         upb_Message_Next(message, type, NULL, &field, &value, &at);) {
        const upb_MessageDef *inner = upb_FieldDef_MessageSubDef(field);
        if (!inner || upb_FieldDef_IsMap(field))
            continue;
        if (!upb_FieldDef_IsRepeated(field))
            prune(pruning, (upb_Message *)value.msg_val, inner);
        else
            for (size_t i = 0; i < upb_Array_Size(value.array_val); i++)
                prune(pruning, (upb_Message *)upb_Array_Get(value.array_val, i).msg_val, inner);
    }
}

static bool translates(Request *request, const void *message, bool is_relation, Error *err)
{
    error_clear(err);
    return is_relation ? translate_relation(request, message, err) != NULL
                       : translate_expression(request, message, err) != NULL;
}

static void prune(const Pruning *pruning, upb_Message *message, const upb_MessageDef *type)
{
    Request *request = pruning->request;
    bool is_relation = type == protocol_message("Relation");
    if (!is_relation && type != protocol_message("Expression"))
        return prune_fields(pruning, message, type);
    g_auto(Error) err = { 0 };
    if (translates(request, message, is_relation, &err))
        return;
    prune_fields(pruning, message, type);
    if (translates(request, message, is_relation, &err) ||
        (!is_relation && !g_str_has_prefix(err.code, "UNSUPPORTED_")))
        return;
    place_error(&err, pruning->written);
    pipeline_add_fault(request->server->pipeline->pipeline, &err);
    upb_Arena *messages = request->messages;
    if (is_relation)
        PB(Range_set_step)(PB(Relation_mutable_range)((PB(Relation) *)message, messages), 1);
    else
        PB(Expression_Literal_set_boolean)(
            PB(Expression_mutable_literal)((PB(Expression) *)message, messages), true);
}

static void add_all_faults(Request *request, const PB(Relation) * relation, Span written)
{
    prune(&(Pruning){ request, written }, (upb_Message *)relation, protocol_message("Relation"));
    g_auto(Error) err = { 0 };
    Plan *rest = translate_relation(request, relation, &err);
    if (!rest)
        return;
    place_plan(rest, written);
    survey_plan(request->server->pipeline->pipeline, request->session, rest, written);
}

/* Taking a DataFrame. */

/* The pipeline's, with what the user's code and the function's spark_conf have set. */
static Session *session_of(const Request *request, Error *err)
{
    const Pipeline *pipeline = request->server->pipeline->pipeline;
    Session *session = session_fork(pipeline->arena, pipeline->session);
    if (!g_str_equal(session->current_catalog, request->session->current_catalog) ||
        !g_str_equal(session->current_schema, request->session->current_schema)) {
        fail(err, "SESSION_MUTATION_IN_DECLARATIVE_PIPELINE.SET_CURRENT_DATABASE", NOWHERE,
             "a pipeline's Python cannot change the current catalog or schema");
        return error_hint(err, "Set them in the spec, or write names in full.");
    }
    EACH (setting, request->session->conf)
        if (g_strcmp0(options_get(session->conf, setting->key), setting->value) != 0 &&
            !session_set(session, setting->key, setting->value, err))
            return NULL;
    return session;
}

/* A digest, since options may hold secrets. It covers the meaning of what the relation only names:
 * views, functions and ${settings}. */
static const char *text_of(Request *request, const PB(Relation) * relation)
{
    Arena *arena = request->arena;
    GString *text = g_string_append(arena_string(arena), relation_text(request, relation));
    Options unused = VEC_COPY(arena, request->server->pipeline->notes);
    EACH (setting, request->session->conf)
        PUSH(arena, unused, (Option){ arena_printf(arena, "${%s}", setting->key), setting->value });
    for (size_t length = 0; length < text->len;) {
        length = text->len;
        EACH (note, unused)
            if (note->key && strcasestr(text->str, note->key))
                g_string_append_printf(text, "\n%s: %s", g_steal_pointer(&note->key), note->value);
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    return arena_printf(arena, "DataFrame %s", digest);
}

/* NULL without an error if a function of snapshots has given none. */
static const PB(Relation) *
    relation_of(Request *request, const QueryFunction *function, json_object *result, Error *err)
{
    json_object *frame = json_member(result, "frame");
    if (json_member(result, "fault"))
        place_exception(function->declarations, json_member(result, "fault"), function->span, err);
    return !err->code && (frame || !function->snapshots) ? call_relation(request, frame, err)
                                                         : NULL;
}

static Plan *plan_of(Request *request, const QueryFunction *function, const PB(Relation) * relation,
                     Error *err)
{
    Plan *plan = translate_relation(request, relation, err);
    if (plan)
        place_plan(plan, function->span);
    else
        place_error(err, function->span);
    return plan;
}

static const char *version_of(json_object *result)
{
    json_object *version = json_member(result, "version");
    return json_string(version, "type") && json_string(version, "value") ? json_plain_text(version)
                                                                         : NULL;
}

/* The flow is checked by its first new snapshot, or else by the columns of its table. */
static void take_first_snapshot(QueryFunction *function, const char *version)
{
    Query *query = function->query;
    function->first = (Snapshot){ version ? query->plan : NULL, version };
    const Snapshot *checked = function->first.query ? &function->first : &function->last;
    query->plan = (Plan *)checked->query;
    query->text = "snapshots";
    function->snapshots->version = checked->version;
}

static bool take_query(Request *request, QueryFunction *function, json_object *result, Error *err)
{
    Query *query = function->query;
    const PB(Relation) *relation = relation_of(request, function, result, err);
    Session *session = err->code ? NULL : session_of(request, err);
    if (!session)
        return false;
    query->session = session;
    if (relation && !(query->plan = plan_of(request, function, relation, err))) {
        add_all_faults(request, relation, function->span);
        return false;
    }
    if (function->snapshots)
        take_first_snapshot(function, version_of(result));
    else
        query->text = text_of(request, relation);
    return !function->decides_kind || plan_is_streaming(query->plan) ||
           graph_make_materialized(function->flow, err);
}

void declared_query_take(Request *request, QueryFunction *function, json_object *result)
{
    Pipeline *pipeline = function->declarations->pipeline;
    request_keep(request, function->declarations->calls);
    function->query->awaited = false;
    g_auto(Error) err = { 0 };
    if (take_query(request, function, result, &err))
        return;
    place_error(&err, function->span);
    pipeline_add_fault(pipeline, &err);
}

/* The order of the run was settled by what the first snapshot read. */
static bool check_inputs_are_known(const QueryFunction *function, Plan *plan, Error *err)
{
    Pipeline *pipeline = function->declarations->pipeline;
    G_MUTEX_AUTO_LOCK(&pipeline->lock, locked);
    Query query = { plan, .session = function->query->session };
    if (!references_find(pipeline, function->flow->target, &query, err))
        return false;
    EACH (input, query.inputs) {
        bool is_known = false;
        EACH (known, function->query->inputs)
            is_known |= known->dataset == input->dataset;
        if (!is_known) {
            fail(err, "INVALID_FLOW_INPUT", function->span,
                 "a snapshot reads `%s`, which the first snapshot of this run did not",
                 input->dataset->shown_name);
            return error_hint(err, "Run the pipeline again, to go on from this snapshot.");
        }
    }
    return true;
}

bool declared_snapshot_take(Arena *arena, Request *request, const QueryFunction *function,
                            json_object *result, Snapshot *snapshot, Error *err)
{
    *snapshot = (Snapshot){ 0 };
    const PB(Relation) *relation = relation_of(request, function, result, err);
    if (!relation || !version_of(result))
        return !err->code;
    request_keep(request, arena);
    Plan *plan = plan_of(request, function, relation, err);
    *snapshot = (Snapshot){ plan, version_of(result) };
    return plan && check_inputs_are_known(function, plan, err);
}

/* Answering for the pipeline's datasets. */

static bool is_running(const Declarations *all, const Query *query)
{
    EACH (function, all->functions)
        if ((*function)->query == query)
            return (*function)->running;
    return false;
}

static const Type *schema_of(Declarations *all, Dataset *dataset, Error *err)
{
    if (all->phase == PHASE_LOADED)
        return dataset->previewed ?: dataset->schema
                                         ?: fail(err, INPUT_UNKNOWN, NOWHERE,
                                                 "the columns of `%s` are not known",
                                                 dataset->shown_name);
    Query *awaited;
    const Type *schema = preview_dataset(all->pipeline, dataset, &awaited, err);
    if (!awaited)
        return schema;
    if (is_running(all, awaited))
        return fail(err, "PIPELINE_GRAPH_CYCLE", NOWHERE,
                    "the columns of `%s` depend on the function that asks for them",
                    dataset->shown_name);
    all->needed = awaited;
    return fail(err, "PIPELINE_INPUT_AWAITED", NOWHERE, "`%s` needs a function that has not run",
                dataset->shown_name);
}

static Plan *columns_alone(Binder *binder, const Dataset *dataset, const Type *schema,
                           const Plan *use, Error *err)
{
    Arena *arena = binder->arena;
    Plan *rows = resolve_unmade(binder, dataset, schema, use, err);
    if (!rows)
        return NULL;
    Error *refusal = OWN(arena, NEW(arena, Error, 0), error_clear);
    fail(refusal, "ATTEMPT_ANALYSIS_IN_PIPELINE_QUERY_FUNCTION", NOWHERE,
         "the rows of `%s` cannot be read here: the pipeline refreshes it only afterwards",
         dataset->shown_name);
    error_hint(refusal, "In place of collect(), count() and the like, join with it.");
    plan_scans(arena, rows).items[0]->refusal = refusal;
    return rows;
}

bool declared_table_find(void *data, Binder *binder, const Plan *use, Plan **found, Error *err)
{
    Declarations *all = data;
    Pipeline *pipeline = all->pipeline;
    G_MUTEX_AUTO_LOCK(&all->lock, locked);
    if (all->ending.code)
        return fail(err, "OPERATION_CANCELED", NOWHERE, "Python has ended");
    if (all->phase == PHASE_IMPORTING) {
        Names name = VEC_COPY(pipeline->arena, use->names);
        EACH (part, name)
            *part = arena_strdup(pipeline->arena, *part);
        PUSH(pipeline->arena, all->early_reads, name);
        return true;
    }
    Dataset *dataset = pipeline_find(pipeline, binder->session, use->names);
    if (!dataset)
        return true;
    const Type *schema = schema_of(all, dataset, err);
    return schema && (*found = columns_alone(binder, dataset, schema, use, err));
}

/* Finds a table's place and flows for refresh/, and gives an adopted one its row in the catalog. */
#include "pipeline/cutover.h"

#include "catalog/audit.h"
#include "catalog/pipelines.h"
#include "delta/transaction.h"
#include "pipeline/check.h"
#include "pipeline/graph.h"
#include "pipeline/publish.h"
#include "pipeline/resolve.h"
#include "sql/parse.h"
#include "sql/unparse.h"
#include "write/state.h"

Dataset *cutover_find(const Pipeline *pipeline, const char *written, Error *err)
{
    Dataset *table = selection_find_table(pipeline, written, err);
    if (!table || (table->kind == ENTRY_STREAMING_TABLE && !table->sink))
        return table;
    fail(err, "WRONG_COMMAND_FOR_OBJECT_TYPE", NOWHERE, "`%s` is a %s, and not a streaming table",
         table->shown_name, dataset_kind_name(table));
    return error_hint(err, "Name the streaming table that it reads.");
}

static const Flow *resolve_flows(Arena *arena, Pipeline *pipeline, const Dataset *table, Error *err)
{
    VEC(Flow) flows = { 0 };
    EACH (flow, table->flows) {
        if (!(*flow)->query.plan)
            return fail_unsupported(err, (*flow)->definition->span,
                                    "this for AUTO CDC from a function's snapshots");
        PUSH(arena, flows, resolve_flow(arena, pipeline, *flow));
    }
    return flows.items;
}

static void audit(const Pipeline *pipeline, const Dataset *table, const char *action,
                  Options details, const Error *err)
{
    const Session *session = pipeline->session;
    PUSH(pipeline->arena, details, (Option){ "pipeline", pipeline->spec->id.name });
    audit_note(session->catalog, (AuditEvent){ session->user, session->way_in, action,
                                               table->full_name, details, err->code ? err : NULL });
}

/* Adoption. Other tables may be waiting for theirs, so the pipeline as a whole is not checked. */

static bool locate_inputs(Pipeline *pipeline, const Dataset *table, Error *err)
{
    EACH (flow, table->flows) {
        Inputs inputs = query_tables(pipeline->arena, &(*flow)->query);
        EACH (input, inputs) {
            Dataset *read = input->dataset;
            const DeltaSnapshot *stored =
                publish_locate(pipeline, read, err) ? resolve_snapshot(pipeline, read, err) : NULL;
            if (stored && stored->version >= 0)
                continue;
            if (stored)
                fail(err, "TABLE_OR_VIEW_NOT_FOUND", input->span, "`%s` has not been built yet",
                     read->shown_name);
            return error_hint(
                err, "`%s` reads it. Adopt it first, or build it with `lochan run --refresh %s`.",
                table->shown_name, read->shown_name);
        }
    }
    return true;
}

static bool refuse_built(const Pipeline *pipeline, const Dataset *table, Error *err)
{
    fail(err, "CANNOT_ADOPT", NOWHERE, "the pipeline has `%s` already", table->shown_name);
    return table->is_private ? NULL
                             : error_hint(err, "To start over, first run: DROP TABLE %s",
                                          unparse_name(pipeline->arena, table->name));
}

static bool locate_copy(Pipeline *pipeline, Dataset *table, Error *err)
{
    const DeltaSnapshot *stored =
        publish_locate(pipeline, table, err) ? resolve_snapshot(pipeline, table, err) : NULL;
    /* At a LOCATION, a commit without a row is that of an attempt that was killed. */
    return stored && (stored->version < 0 || (!table->entry && !table->is_private) ||
                      refuse_built(pipeline, table, err));
}

/* It is a plain table of that name, or else one at the definition's LOCATION. */
static bool locate_in_place(Pipeline *pipeline, Dataset *table, Error *err)
{
    CatalogEntry *entry = NULL;
    if (!publish_place(pipeline, table, err) ||
        (!table->is_private && !catalog_find(pipeline->arena, pipeline->session->catalog,
                                             ENTRY_TABLE, table->name, &entry, err)))
        return false;
    if (entry && (entry->owner.name || entry->kind == ENTRY_VIEW))
        return publish_locate(pipeline, table, err) && refuse_built(pipeline, table, err);
    if (entry && !g_str_equal(entry->location, table->location)) {
        fail(err, "CANNOT_CHANGE_TABLE_LOCATION", table->definition->span,
             "`%s` is stored at %s, and its definition puts it at %s", table->shown_name,
             entry->location, table->location);
        return error_hint(
            err, "Give the definition that LOCATION, or rename the table and copy it with --from.");
    }
    table->entry = entry;
    const DeltaSnapshot *stored = resolve_snapshot(pipeline, table, err);
    if (!stored || stored->version >= 0)
        return stored;
    fail(err, "TABLE_OR_VIEW_NOT_FOUND", NOWHERE, "there is no table `%s` to adopt",
         table->shown_name);
    return error_hint(
        err, "Name the table or folder to copy with --from, or give the definition its LOCATION.");
}

static const Plan *source_plan(Arena *arena, const char *source, Error *err)
{
    Names name = strchr(source, '/') ? VEC_OF(arena, Names, "delta", source)
                                     : parse_name(arena, source, err);
    return name.len ? NEW(arena, Plan, PLAN_TABLE, .names = name) : NULL;
}

/* After an attempt that was killed, or once its pipeline has been deleted. */
static bool knows_its_flows(Arena *arena, const Dataset *table)
{
    Names known = state_flows(arena, table->snapshot);
    EACH (flow, table->flows)
        if (names_find(known, (*flow)->short_name) >= 0)
            return true;
    return false;
}

static bool take_over(Pipeline *pipeline, Dataset *table, Error *err)
{
    if (table->entry) {
        CatalogEntry *row = arena_copy(pipeline->arena, table->entry, sizeof *row);
        row->kind = table->kind;
        row->owner = pipeline->spec->id;
        if (!catalog_create(pipeline->session->catalog, row, IF_EXISTS_REPLACE, err))
            return false;
    }
    return catalog_remember_pipeline(pipeline->session->catalog, pipeline->spec->id, err) &&
           publish_dataset(pipeline, table, err);
}

static Adopted *adopt(Pipeline *pipeline, Dataset *table, const Adoption *adoption, Error *err)
{
    Arena *arena = pipeline->arena;
    if (!(adoption->source ? locate_copy : locate_in_place)(pipeline, table, err))
        return NULL;
    if (knows_its_flows(arena, table))
        return NEW(arena, Adopted, delta_row_estimate(table->snapshot->files),
                   VEC_OF(arena, Names, "its flows go on from where its own state has them"));
    if (!locate_inputs(pipeline, table, err) ||
        (!adoption->only_checks && !publish_prepare(arena, pipeline, table, err)))
        return NULL;
    const Flow *flows = resolve_flows(arena, pipeline, table, err);
    return flows ? adopt_table(arena, flows, table->flows.len, adoption, err) : NULL;
}

Adopted *cutover_adopt(Pipeline *pipeline, Dataset *table, const char *source, Adoption adoption,
                       Error *err)
{
    if (source && !(adoption.source = source_plan(pipeline->arena, source, err)))
        return NULL;
    Adopted *adopted = adopt(pipeline, table, &adoption, err);
    if (adoption.only_checks)
        return adopted;
    bool done = adopted && take_over(pipeline, table, err);
    audit(pipeline, table, ADOPT_OPERATION,
          VEC_OF(pipeline->arena, Options, { "from", source ?: table->location ?: "" },
                 { "starts", adopted ? names_join(pipeline->arena, adopted->starts, "; ") : "" }),
          err);
    return done ? adopted : NULL;
}

/* Backfills. */

static Backfilled *backfill(Pipeline *pipeline, Dataset *table, const Backfill *request, Error *err)
{
    const DeltaSnapshot *stored = resolve_snapshot(pipeline, table, err);
    if (stored && stored->version < 0) {
        fail(err, "TABLE_OR_VIEW_NOT_FOUND", NOWHERE, "`%s` has not been built yet",
             table->shown_name);
        return error_hint(err, "Run the pipeline first.");
    }
    const Flow *flows = stored ? resolve_flows(pipeline->arena, pipeline, table, err) : NULL;
    for (DeltaRetry retry = { 0 }; flows;) {
        g_autoptr(Arena) arena = arena_new();
        const Backfilled *done = backfill_table(arena, flows, table->flows.len, request, err);
        table->snapshot = NULL;
        if (done)
            return NEW(pipeline->arena, Backfilled, arena_strdup(pipeline->arena, done->column),
                       done->before, done->after);
        if (!delta_should_retry(&retry, err))
            break;
    }
    return NULL;
}

Backfilled *cutover_backfill(Pipeline *pipeline, Dataset *table, const Backfill *request,
                             Error *err)
{
    Backfilled *done = check_pipeline(pipeline, &(Selection){ 0 }, err)
                           ? backfill(pipeline, table, request, err)
                           : NULL;
    if (!request->only_counts)
        audit(pipeline, table, BACKFILL_OPERATION,
              VEC_OF(pipeline->arena, Options, { "from", request->from },
                     { "until", request->until }, { "force", request->force ? "true" : "false" }),
              err);
    return done;
}

Datasets cutover_downstream(const Pipeline *pipeline, Dataset *table)
{
    Datasets reached = graph_with_downstream(pipeline, (Datasets){ &table, 1 }), found = { 0 };
    EACH (dataset, reached)
        if (*dataset != table && !(*dataset)->sink)
            PUSH(pipeline->arena, found, *dataset);
    return found;
}

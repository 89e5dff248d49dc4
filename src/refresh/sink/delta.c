/* The Delta sink. Each commit has a txn with the journal's id and the batch's, so a batch that is
 * repeated after its commit writes nothing: exactly once. */
#include "refresh/sink/format.h"

#include "catalog/paths.h"
#include "catalog/places.h"
#include "delta/transaction.h"
#include "exec/exec.h"
#include "refresh/flow_lineage.h"
#include "refresh/followed.h"
#include "sql/parse.h"
#include "write/clustering.h"
#include "write/conform.h"
#include "write/metadata.h"

typedef struct SinkTable {
    const char *label, *location;
    Names new_name; /* if the catalog is yet to list it */
    DeltaSnapshot *snapshot;
    const DeltaMetadata *metadata; /* that it is to have; NULL to leave it */
    Plan *rows;                    /* with its columns */
} SinkTable;

static bool check_options(Arena *arena, const SinkDefinition *sink, Error *err)
{
    const char *known[] = { "path",      "tableName",          "mergeSchema",
                            "queryName", "checkpointLocation", "overwriteSchema" };
    Names names = { known, G_N_ELEMENTS(known) };
    EACH (option, sink->options) {
        if (names_find(names, option->key) >= 0)
            continue;
        fail_unsupported(err, sink->span,
                         arena_printf(arena, "the option %s of a Delta sink", option->key));
        const char *near = names_nearest(names, option->key);
        return near ? error_hint(err, "Did you mean %s?", near) : NULL;
    }
    return !options_get(sink->options, "path") != !options_get(sink->options, "tableName") ||
           fail(err, "INVALID_OPTION_VALUE", sink->span,
                "a Delta sink needs exactly one of the options path and tableName");
}

static bool locate_named(Arena *arena, const Flow *flow, SinkTable *table, Error *err)
{
    Catalog *catalog = flow->session->catalog;
    Names name = parse_name(arena, table->label, err);
    CatalogEntry *entry;
    if (!name.len ||
        !(name = session_qualify(arena, flow->session, name, flow->sink->span, err)).len ||
        !catalog_check_name(name, err) ||
        !catalog_find(arena, catalog, ENTRY_TABLE, name, &entry, err))
        return false;
    if (entry && (entry->kind != ENTRY_TABLE || entry->owner.name)) {
        fail(err, entry->owner.name ? "TABLE_OWNED_BY_PIPELINE" : "EXPECT_TABLE_NOT_VIEW",
             flow->sink->span, "a sink cannot write to the %s %s", catalog_kind_name(entry->kind),
             table->label);
        return error_hint(err, "Name a plain table, which is created if it is missing.");
    }
    table->location =
        entry ? entry->location : catalog_place(arena, catalog, ENTRY_TABLE, name, NULL, err);
    if (!entry)
        table->new_name = name;
    return table->location;
}

static bool locate(Arena *arena, const Flow *flow, SinkTable *table, Error *err)
{
    const char *path = options_get(flow->sink->options, "path");
    *table = (SinkTable){ path ?: options_get(flow->sink->options, "tableName") };
    if (!path)
        return locate_named(arena, flow, table, err);
    return (table->location = catalog_resolve_path(arena, flow->session->catalog,
                                                   flow->session->conf, path, err));
}

static bool check_partitioning(FlowBatch *batch, const SinkTable *table, Error *err)
{
    const SinkDefinition *sink = batch->flow->sink;
    const char *stored =
                   names_join(batch->arena, table->snapshot->metadata.partition_columns, ", "),
               *wanted = names_join(batch->arena, sink->partition_by, ", ");
    return !sink->partition_by.len || name_equal(stored, wanted) ||
           fail(err, "DELTA_METADATA_MISMATCH", sink->span,
                "%s is partitioned by (%s), not by (%s)", table->label, stored, wanted);
}

static bool has_guessed_columns(FlowBatch *batch, const DeltaSnapshot *table)
{
    const char *creator =
        arena_printf(batch->arena, SINK_CREATOR_FORMAT, journal_id(batch->sink->journal));
    return table->version == 0 && delta_txn_version(table, creator) >= 0;
}

static bool define(FlowBatch *batch, SinkTable *table, Error *err)
{
    const Flow *flow = batch->flow;
    const SinkDefinition *sink = flow->sink;
    const Type *incoming = plan_schema(batch->arena, batch->rows);
    const DeltaMetadata *current = table->snapshot->version < 0 ? NULL : &table->snapshot->metadata;
    bool corrects = current && has_guessed_columns(batch, table->snapshot) &&
                    !type_equal(incoming, current->schema);
    if (!current || corrects ||
        (flow->mode == OUTPUT_COMPLETE && options_flag(sink->options, "overwriteSchema", false))) {
        TableDefinition definition = { .span = sink->span, .partition_by = sink->partition_by };
        if (corrects)
            definition.cluster_by = clustering_columns(batch->arena, current);
        return (table->metadata =
                    metadata_define(batch->binder, &definition, incoming, current, err));
    }
    const Type *merged = schema_merge(batch->arena, current->schema, incoming);
    if (merged == current->schema)
        return check_partitioning(batch, table, err);
    if (!options_flag(sink->options, "mergeSchema",
                      options_flag(flow->session->conf, AUTO_MERGE_SETTING, false))) {
        fail(err, "DELTA_METADATA_MISMATCH", sink->span, "the rows for %s are %s, but it has %s",
             table->label, type_name(batch->arena, incoming),
             type_name(batch->arena, current->schema));
        return error_hint(err, "To add the new columns, set the option mergeSchema to true.");
    }
    DeltaMetadata *widened = arena_copy(batch->arena, current, sizeof *current);
    widened->schema = merged;
    table->metadata = widened;
    return check_partitioning(batch, table, err);
}

/* Until the catalog lists a table, its folder holds at most what a killed run left. */
static bool open_table(FlowBatch *batch, SinkTable *table, Error *err)
{
    Arena *arena = batch->arena;
    const Flow *flow = batch->flow;
    if (!locate(arena, flow, table, err))
        return false;
    if (!table->new_name.len)
        followed_note_output(flow->followed, table->label, table->location);
    table->snapshot = table->new_name.len
                          ? delta_absent(arena, flow->session->duck, table->location)
                          : delta_open_or_absent(arena, flow->session->duck, table->location, err);
    if (!table->snapshot)
        return error_blame_input(err);
    if (!define(batch, table, err))
        return false;
    const Type *schema = (table->metadata ?: &table->snapshot->metadata)->schema;
    Conform how = { table->label, flow->span, .by_name = true };
    return (table->rows = conform_plan(batch->binder, batch->rows, schema, how, err));
}

/* As in Spark, a query meets columns that do not fit when it runs. */
static bool check(FlowBatch *batch, Error *err)
{
    SinkTable table;
    return check_options(batch->arena, batch->flow->sink, err) &&
           (!batch->flow->checking ||
            (batch->flow->is_query ? locate(batch->arena, batch->flow, &table, err)
                                   : open_table(batch, &table, err)));
}

/* Several flows may be about to create one table. Whichever comes second starts again. */
static bool reserve(Arena *arena, const Flow *flow, const SinkTable *table, Error *err)
{
    Catalog *catalog = flow->session->catalog;
    if (!table->new_name.len ||
        (catalog_ensure_schema(catalog, table->new_name, err) &&
         catalog_reserve_place(arena, catalog, table->new_name, table->location, err)))
        return true;
    if (error_is(err, "TABLE_OR_VIEW_ALREADY_EXISTS"))
        fail(err, "DELTA_METADATA_CHANGED", flow->span, "%s was created meanwhile", table->label);
    return false;
}

static bool publish(const Flow *flow, const SinkTable *table, Error *err)
{
    CatalogEntry entry = { ENTRY_TABLE, table->new_name, .location = table->location };
    return !entry.name.len || catalog_create(flow->session->catalog, &entry, IF_EXISTS_FAIL, err);
}

static bool count_rows(void *count, [[maybe_unused]] void **local, const Batch *rows,
                       [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    *(_Atomic int64_t *)count += rows->rows;
    return true;
}

/* The rows are in the table already, but the flow's counts and rejected rows were lost. */
static int64_t pass_over(FlowBatch *batch, const SinkTable *table, int64_t committed, Error *err)
{
    if (!batch->sink->replayed || committed > journal_batch_id(batch->sink->journal)) {
        fail(err, "FLOW_STATE_DAMAGED", batch->flow->span,
             "%s has batch %" G_GINT64_FORMAT " of the flow %s, whose journal in %s is older",
             table->label, committed, batch->flow->name, batch->flow->location);
        error_hint(err, "Restore the journal, or start the flow afresh with a full refresh.");
        return -1;
    }
    _Atomic int64_t count = 0;
    Plan *counted =
        plan_observe(batch->arena, batch->rows, expr_columns(batch->arena, batch->rows->outputs),
                     &(Observer){ count_rows, (void *)&count });
    return exec_drain(batch->flow->session, counted, err) ? count : -1;
}

static bool commit(FlowBatch *batch, TableWrite *write, DeltaTxn txn, Error *err)
{
    const char *modes[] = { "Append", "Update", "Complete" };
    Arena *arena = batch->arena;
    PUSH(arena, write_transaction(write)->txns, txn);
    batch_record_inputs(batch, write);
    Options parameters =
        VEC_OF(arena, Options, { "outputMode", modes[batch->flow->mode] },
               { "queryId", txn.app_id }, { "epochId", arena_number(arena, txn.version) });
    return sink_begin(batch, err) && write_commit(write, "STREAMING UPDATE", parameters, err) >= 0;
}

static int64_t write_rows(FlowBatch *batch, Error *err)
{
    const Flow *flow = batch->flow;
    const Journal *journal = batch->sink->journal;
    DeltaTxn txn = { arena_strdup(batch->arena, journal_id(journal)), journal_batch_id(journal) };
    SinkTable table;
    if (!open_table(batch, &table, err))
        return -1;
    int64_t committed = delta_txn_version(table.snapshot, txn.app_id);
    if (committed >= txn.version)
        return pass_over(batch, &table, committed, err);
    g_autoptr(Arena) arena = arena_new(); /* a failed attempt gives up its reservation at once */
    TableWrite *write =
        reserve(arena, flow, &table, err)
            ? write_begin(arena, flow->session, table.label, table.snapshot, table.metadata, err)
            : NULL;
    bool replaces = flow->mode == OUTPUT_COMPLETE;
    if (!write || !(replaces ? write_overwrite : write_append)(write, table.rows, err))
        return -1;
    int64_t count = write_counts(write).rows_added;
    if (!count && !replaces && !table.metadata)
        return 0;
    return commit(batch, write, txn, err) && publish(flow, &table, err) ? count : -1;
}

const SinkFormat delta_sink = { "delta", check, write_rows };

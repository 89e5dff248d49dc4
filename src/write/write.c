/* Adding rows and whole files to a write, and its commit. */
#include "write/table_write.h"

#include "bind/erased.h"
#include "delta/add.h"
#include "delta/schema.h"
#include "store/store.h"
#include "write/constraints.h"
#include "write/identity.h"
#include "write/record.h"
#include "write/sink.h"

static void release_write(TableWrite *write)
{
    for (guint i = 0; i < write->created->len; i++) {
        g_auto(Error) err = { 0 };
        if (!store_delete(write->created->pdata[i], &err))
            notice("%s", err.message);
    }
    g_ptr_array_unref(write->created);
    g_hash_table_unref(write->removed);
    g_mutex_clear(&write->lock);
}

TableWrite *write_new(Arena *arena, Session *session, const char *name, DeltaTransaction *change)
{
    TableWrite *write = NEW(
        arena, TableWrite, .arena = arena, .binder = binder_new(arena, session), .name = name,
        .change = change, .next_arrival = delta_next_arrival(change->base),
        .removed = g_hash_table_new(NULL, NULL), .created = g_ptr_array_new_with_free_func(g_free));
    g_mutex_init(&write->lock);
    return OWN(arena, write, release_write);
}

TableWrite *write_begin(Arena *arena, Session *session, const char *name, DeltaSnapshot *base,
                        const DeltaMetadata *metadata, Error *err)
{
    DeltaTransaction *change = delta_begin(arena, base, "WRITE");
    if (!erasures_hold(arena, session->catalog, HOLD_WRITE, err) ||
        (metadata && !delta_set_metadata(change, *metadata, err)) ||
        !delta_check_writable(change, err))
        return NULL;
    return write_new(arena, session, name, change);
}

const char *write_claim_path(TableWrite *write, Arena *arena, const char *name)
{
    const char *path = store_join(arena, write->change->base->location, name);
    G_MUTEX_AUTO_LOCK(&write->lock, locked);
    g_ptr_array_add(write->created, g_strdup(path));
    return path;
}

Plan *scan_snapshot(Binder *binder, const char *name, DeltaSnapshot *snapshot, Error *err)
{
    Plan *table =
        NEW(binder->arena, Plan, .kind = PLAN_TABLE, .names = VEC_OF(binder->arena, Names, name));
    return bind_delta_scan(binder, table, name, snapshot, err);
}

Plan *scan_files(TableWrite *write, DeltaFiles files, Error *err)
{
    DeltaSnapshot *part = arena_copy(write->arena, write->change->base, sizeof *part);
    part->metadata = write->change->metadata;
    part->files = files;
    return scan_snapshot(write->binder, write->name, part, err);
}

Plan *write_scan(TableWrite *write, Attribute **address, Error *err)
{
    Plan *scan = scan_files(write, write->change->base->files, err);
    return scan ? plan_expose(write->arena, scan, *address = scan->scan->address) : NULL;
}

SinkRequest *write_request(TableWrite *write, Plan *rows)
{
    Arena *arena = write->arena;
    const DeltaMetadata *metadata = &write->change->metadata;
    SinkRequest *request = NEW(arena, SinkRequest, rows, delta_data_schema(arena, metadata));
    Exprs outputs = expr_columns(arena, rows->outputs);
    for (int i = 0; i < metadata->schema->fields.len; i++)
        if (names_find(metadata->partition_columns, metadata->schema->fields.items[i].name) < 0)
            PUSH(arena, request->columns, outputs.items[i]);
    EACH (name, metadata->partition_columns)
        PUSH(arena, request->partition, outputs.items[type_find_field(metadata->schema, *name)]);
    return request;
}

bool write_add_files(TableWrite *write, const SinkRequest *request, DeltaFiles *files,
                     int64_t *count, Error *err)
{
    SinkFiles written;
    if (!sink_run(write, request, &written, err))
        return false;
    EACH (file, written) {
        DeltaFile *add = delta_add_file(write->arena, &write->change->metadata, file->name,
                                        file->partition_values, file->summary);
        add->data_change = !write->change->compaction;
        add->has_arrival = file->has_arrival;
        add->arrival_min = file->arrival_min;
        add->arrival_max = file->arrival_max;
        PUSH(write->arena, write->change->adds, add);
        if (files)
            PUSH(write->arena, *files, add);
        write->next_arrival = MAX(write->next_arrival, file->arrival_max + 1);
        *count += file->summary->rows;
        write->counts.files_added++;
        write->counts.bytes_added += file->summary->bytes;
    }
    return true;
}

static bool fits_schema(const Plan *rows, const Type *schema)
{
    bool fits = rows->outputs.len == schema->fields.len;
    for (int i = 0; fits && i < schema->fields.len; i++)
        fits = type_equal(rows->outputs.items[i]->type, schema->fields.items[i].type);
    return fits;
}

Plan *write_checked(TableWrite *write, Plan *rows, Error *err)
{
    const DeltaMetadata *metadata = &write->change->metadata;
    if (!fits_schema(rows, metadata->schema))
        return fail(err, "INTERNAL_ERROR", rows->span, "rows of %s do not fit %s",
                    type_sql(write->arena, plan_schema(write->arena, rows)), write->name);
    return constraints_enforce(write->binder, write->name, metadata, rows, err);
}

static bool append(TableWrite *write, Plan *rows, bool keeps_order, Error *err)
{
    Arena *arena = write->arena;
    if (!write->trusts_rows &&
        !(rows = erased_guard_write(write->binder, rows, write->name,
                                    type_field_names(arena, write->change->metadata.schema), err)))
        return false;
    const IdentityValues *numbered = identity_fill(arena, write->change->metadata.schema, &rows);
    if (!(rows = write_checked(write, rows, err)))
        return false;
    Plan *ordered = keeps_order ? plan_with_arrival(arena, rows) : NULL;
    SinkRequest *request = write_request(write, ordered ?: rows);
    request->arrival = ordered ? expr_column(arena, LAST(ordered->outputs))
                               : expr_integer(arena, type_of(T_LONG), 0);
    request->numbers_rows = !ordered;
    request->arrival_base = write->next_arrival;
    return write_add_files(write, request, &write->inserts, &write->counts.rows_added, err) &&
           identity_record(numbered, write->change, err);
}

bool write_append(TableWrite *write, Plan *rows, Error *err)
{
    return append(write, rows, true, err);
}

bool write_append_unordered(TableWrite *write, Plan *rows, Error *err)
{
    return append(write, rows, false, err);
}

bool write_remove_file(TableWrite *write, const DeltaFile *file)
{
    if (!g_hash_table_add(write->removed, (void *)file))
        return false;
    PUSH(write->arena, write->change->removes, file);
    write->counts.files_removed++;
    write->counts.bytes_removed += file->size;
    write->counts.vectors_removed += file->deleted != NULL;
    return true;
}

bool write_overwrite(TableWrite *write, Plan *rows, Error *err)
{
    write_depends_on_table(write);
    EACH (file, write->change->base->files)
        write_remove_file(write, *file);
    return delta_check_writable(write->change, err) && (!rows || write_append(write, rows, err));
}

DeltaTransaction *write_transaction(TableWrite *write)
{
    return write->change;
}

WriteCounts write_counts(const TableWrite *write)
{
    return write->counts;
}

void write_trust_rows(TableWrite *write)
{
    write->trusts_rows = true;
}

void write_depends_on_table(TableWrite *write)
{
    write->change->read_table = true;
}

static Options metrics(Arena *arena, WriteCounts counts)
{
    const struct {
        const char *name;
        int64_t value;
        bool always;
    } all[] = {
        { "numFiles", counts.files_added, true },
        { "numOutputRows", counts.rows_added, true },
        { "numOutputBytes", counts.bytes_added, true },
        { "numRemovedFiles", counts.files_removed },
        { "numDeletedRows", counts.rows_removed },
        { "numCopiedRows", counts.rows_copied },
        { "numDeletionVectorsAdded", counts.vectors_added },
        { "numDeletionVectorsRemoved", counts.vectors_removed },
        { "numAddedChangeFiles", counts.change_files },
    };
    Options options = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].always || all[i].value)
            PUSH(arena, options, (Option){ all[i].name, arena_number(arena, all[i].value) });
    return options;
}

int64_t write_commit(TableWrite *write, const char *operation, Options parameters, Error *err)
{
    DeltaTransaction *change = write->change;
    change->operation = operation;
    change->parameters = parameters;
    record_author(change, write->binder->session);
    if (!write_settle(write, err))
        return -1;
    if (!change->metrics.len)
        change->metrics = metrics(write->arena, write->counts);
    const DeltaSnapshot *committed = delta_commit(change, err);
    /* After any failure but a conflict the commit may yet be in the log, naming the files. */
    if (committed || !delta_is_conflict(err))
        g_ptr_array_set_size(write->created, 0);
    if (!committed)
        return -1;
    EACH (state, write->states)
        state_clean(write, state);
    return committed->version;
}

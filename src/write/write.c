/* The three writes and their commit. */
#include "write/table_write.h"

#include "bind/fields.h"
#include "bind/function.h"
#include "delta/add.h"
#include "delta/schema.h"
#include "exec/exec.h"
#include "store/store.h"
#include "write/constraints.h"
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

TableWrite *write_begin(Arena *arena, Session *session, const char *name, DeltaSnapshot *base,
                        const DeltaMetadata *metadata, Error *err)
{
    DeltaTransaction *change = delta_begin(arena, base, "WRITE");
    if ((metadata && !delta_set_metadata(change, *metadata, err)) ||
        !delta_check_writable(change, err))
        return NULL;
    TableWrite *write = NEW(
        arena, TableWrite, .arena = arena, .binder = binder_new(arena, session), .name = name,
        .change = change, .next_arrival = delta_next_arrival(base),
        .removed = g_hash_table_new(NULL, NULL), .created = g_ptr_array_new_with_free_func(g_free));
    g_mutex_init(&write->lock);
    return OWN(arena, write, release_write);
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

/* Splits the plan's outputs into what files hold and what partitions them. */
static SinkRequest data_request(TableWrite *write, Plan *rows, int64_t arrival_base)
{
    Arena *arena = write->arena;
    const DeltaMetadata *metadata = &write->change->metadata;
    SinkRequest request = { rows, delta_data_schema(arena, metadata),
                            .arrival_base = arrival_base };
    Exprs outputs = expr_columns(arena, rows->outputs);
    for (int i = 0; i < outputs.len; i++)
        if (names_find(metadata->partition_columns, metadata->schema->fields.items[i].name) < 0)
            PUSH(arena, request.columns, outputs.items[i]);
    EACH (name, metadata->partition_columns)
        PUSH(arena, request.partition, outputs.items[type_find_field(metadata->schema, *name)]);
    Plan *with_arrival = plan_with_arrival(arena, rows);
    if (with_arrival) {
        request.rows = with_arrival;
        request.arrival = expr_column(arena, LAST(with_arrival->outputs));
    }
    return request;
}

static bool add_files(TableWrite *write, Plan *rows, int64_t arrival_base, int64_t *row_count,
                      Error *err)
{
    SinkRequest request = data_request(write, rows, arrival_base);
    SinkFiles files;
    if (!sink_run(write, &request, &files, err))
        return false;
    EACH (file, files) {
        DeltaFile *add = delta_add_file(write->arena, &write->change->metadata, file->name,
                                        file->partition_values, file->summary);
        add->has_arrival = file->has_arrival;
        add->arrival_min = file->arrival_min;
        add->arrival_max = file->arrival_max;
        PUSH(write->arena, write->change->adds, add);
        if (file->has_arrival)
            write->next_arrival = MAX(write->next_arrival, file->arrival_max + 1);
        *row_count += file->summary->rows;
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

bool write_append(TableWrite *write, Plan *rows, Error *err)
{
    const DeltaMetadata *metadata = &write->change->metadata;
    if (!fits_schema(rows, metadata->schema))
        return fail(err, "INTERNAL_ERROR", rows->span, "rows of %s do not fit %s",
                    type_sql(write->arena, plan_schema(write->arena, rows)), write->name);
    rows = constraints_enforce(write->binder, write->name, metadata, rows, err);
    return rows && add_files(write, rows, write->next_arrival, &write->counts.rows_added, err);
}

static bool remove_files(TableWrite *write, DeltaFiles files, Error *err)
{
    write_depends_on_table(write);
    EACH (file, files)
        if (g_hash_table_add(write->removed, (void *)*file)) {
            PUSH(write->arena, write->change->removes, *file);
            write->counts.files_removed++;
        }
    return delta_check_writable(write->change, err);
}

bool write_overwrite(TableWrite *write, Plan *rows, Error *err)
{
    return remove_files(write, write->change->base->files, err) &&
           (!rows || write_append(write, rows, err));
}

/* Reads files of the base with the schema that the table is about to have. */
static Plan *scan_files(TableWrite *write, DeltaFiles files, Error *err)
{
    DeltaSnapshot *part = arena_copy(write->arena, write->change->base, sizeof *part);
    part->metadata = write->change->metadata;
    part->files = files;
    return scan_snapshot(write->binder, write->name, part, err);
}

static Plan *join_keys(TableWrite *write, JoinKind join, Plan *table, Names columns, Plan *keys,
                       Error *err)
{
    Arena *arena = write->arena;
    Expr *same = expr_boolean(arena, true);
    for (int i = 0; i < columns.len; i++) {
        Expr *column =
            bind_expression(write->binder, table, expr_name(arena, columns.items[i]), err);
        Expr *key = expr_column(arena, keys->outputs.items[i]);
        same = FUNCTION(write->binder, err, "and", same,
                        FUNCTION(write->binder, err, "<=>", column, key));
    }
    return same ? plan_join(arena, join, table, keys, same) : NULL;
}

/* The names, without folders, of the files that hold some of the keys. */
static Batch *names_with_keys(TableWrite *write, DeltaFiles files, Names columns, Plan *keys,
                              Error *err)
{
    Arena *arena = write->arena;
    Plan *table = scan_files(write, files, err);
    if (!table)
        return NULL;
    Expr *metadata = expr_column(arena, plan_scans(arena, table).items[0]->metadata);
    Expr *name = field_access(write->binder, metadata, "file_name", NOWHERE, err);
    if (!name)
        return NULL;
    table = plan_extend(arena, table, name, "");
    Attributes found = VEC_OF(arena, Attributes, LAST(table->outputs));
    Plan *matches = join_keys(write, JOIN_SEMI, table, columns, keys, err);
    if (!matches)
        return NULL;
    Plan *distinct = NEW(arena, Plan, .kind = PLAN_DISTINCT, .outputs = found,
                         .inputs = VEC_OF(arena, Plans, plan_keep(arena, matches, found)));
    return exec_collect(arena, write->binder->session, distinct, err);
}

/* Files that share a name with one that holds a key are chosen too, which does no harm. */
static bool keep_files_with_keys(TableWrite *write, DeltaFiles *files, Names columns, Plan *keys,
                                 Error *err)
{
    Arena *arena = write->arena;
    const Batch *found = names_with_keys(write, *files, columns, keys, err);
    if (!found)
        return false;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (int64_t row = 0; row < found->rows; row++) {
        const Text *name = &VALUES(Text, found->columns)[row];
        g_hash_table_add(names, arena_strndup(arena, text_data(name), name->length));
    }
    DeltaFiles chosen = { 0 };
    EACH (file, *files) {
        const char *path = delta_file_location(arena, write->change->base, *file, err);
        if (!path)
            return false;
        if (g_hash_table_contains(names, strrchr(path, '/') + 1))
            PUSH(arena, chosen, *file);
    }
    *files = chosen;
    return chosen.len >= found->rows ||
           fail(err, "INTERNAL_ERROR", NOWHERE, "a file of %s is not in its log", write->name);
}

/* A scan counts arrival from the least of its files, so adding that back leaves each row's as it
 * was. If some file has none, the rows keep only their order. */
static int64_t copied_arrival_base(const TableWrite *write, DeltaFiles files)
{
    int64_t least = write->next_arrival;
    EACH (file, files) {
        if (!(*file)->has_arrival)
            return write->next_arrival;
        least = MIN(least, (*file)->arrival_min);
    }
    return least;
}

static bool remove_keys(TableWrite *write, Names columns, Plan *keys, Error *err)
{
    DeltaFiles files = write->change->base->files;
    if (write->counts.files_removed)
        return fail_unsupported(err, NOWHERE, "replacing rows twice in one commit");
    if (files.len && !keep_files_with_keys(write, &files, columns, keys, err))
        return false;
    if (!remove_files(write, files, err))
        return false;
    if (!files.len)
        return true;
    Plan *table = scan_files(write, files, err);
    Plan *others = table ? join_keys(write, JOIN_ANTI, table, columns, keys, err) : NULL;
    WriteCounts *counts = &write->counts;
    if (!others ||
        !add_files(write, others, copied_arrival_base(write, files), &counts->rows_copied, err))
        return false;
    counts->rows_removed = MAX(delta_row_count(files) - counts->rows_copied, 0);
    return true;
}

bool write_replace_by_key(TableWrite *write, Names columns, Plan *keys, Plan *rows, Error *err)
{
    return remove_keys(write, columns, keys, err) && (!rows || write_append(write, rows, err));
}

WriteCounts write_counts(const TableWrite *write)
{
    return write->counts;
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
    };
    Options options = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].always || all[i].value)
            PUSH(arena, options,
                 (Option){ all[i].name, arena_printf(arena, "%" G_GINT64_FORMAT, all[i].value) });
    return options;
}

int64_t write_commit(TableWrite *write, const char *operation, Options parameters, Error *err)
{
    DeltaTransaction *change = write->change;
    change->operation = operation;
    change->parameters = parameters;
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

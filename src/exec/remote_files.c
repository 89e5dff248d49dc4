#include "exec/remote_files.h"

#include "delta/snapshot.h"
#include "exec/exec.h"
#include "parquet/summary.h"
#include "store/store.h"

#define NULL_FOLDER "__HIVE_DEFAULT_PARTITION__"

typedef struct Search {
    Arena *arena;
    const Type *schema; /* of the files */
    RemoteFiles *files;
} Search;

static bool add_file(const Search *search, const char *path, Names values, Error *err)
{
    const ParquetSummary *summary = parquet_summarize(search->arena, path, search->schema, err);
    if (summary && summary->rows)
        PUSH(search->arena, *search->files, (RemoteFile){ path, values, summary });
    return summary;
}

/* What failed and repeated attempts leave behind is under names that start with `_` or `.`. */
static bool find_files(const Search *search, const char *folder, Names values, Error *err)
{
    Arena *arena = search->arena;
    StoreEntries entries;
    if (!store_list(arena, folder, &entries, err))
        return false;
    EACH (entry, entries) {
        if (strchr("_.", *entry->name))
            continue;
        const char *path = store_join(arena, folder, entry->name);
        const char *equals = entry->is_folder ? strchr(entry->name, '=') : NULL;
        Names deeper = VEC_COPY(arena, values);
        if (equals)
            PUSH(arena, deeper, g_str_equal(equals + 1, NULL_FOLDER) ? NULL : equals + 1);
        if (!(equals ? find_files : add_file)(search, path, deeper, err))
            return false;
    }
    return true;
}

void *remote_fail_unshared(const Remote *remote, const char *folder, Error *err)
{
    fail(err, STORAGE_NOT_SHARED, NOWHERE,
         "not all that the cluster at %s wrote to %s can be seen here", remote->name, folder);
    return error_hint(err, "Its driver and every worker must have that folder, under that path.");
}

bool remote_write(Arena *arena, Session *session, Plan *plan, SparkOutput output,
                  RemoteFiles *files, Error *err)
{
    /* Under this version of the committer, a task's files show only once the whole job is done. */
    output.options =
        VEC_OF(arena, Options, { "mapreduce.fileoutputcommitter.algorithm.version", "1" },
               { "mapreduce.fileoutputcommitter.marksuccessfuljobs", "true" });
    int64_t missing = -1;
    output.written = &missing;
    store_delete_later(arena, output.folder);
    if (!spark_write(session->remote->spark, session, plan, &output, err))
        return false;
    if (!store_exists(store_join(arena, output.folder, "_SUCCESS")))
        return remote_fail_unshared(session->remote, output.folder, err);
    Fields stored = output.schema->fields;
    stored.len -= output.partition_columns.len;
    *files = (RemoteFiles){ 0 };
    if (!find_files(&(Search){ arena, type_struct(arena, stored), files }, output.folder,
                    (Names){ 0 }, err))
        return false;
    if (missing < 0)
        return true;
    EACH (file, *files)
        missing -= file->summary->rows;
    return !missing || remote_fail_unshared(session->remote, output.folder, err);
}

/* Rows on their way into the scratch folder. */
typedef struct Deposit {
    Plan *rows; /* the plan's columns that are stored, as c0, c1 and so on */
    const Type *schema;
    const char *folder;
    RemoteFiles files;
} Deposit;

/* Parquet has no type for a column of NULLs, and no rows without a column. */
static Deposit deposit_begin(Arena *arena, const Session *session, Plan *plan)
{
    Exprs columns = { 0 };
    Names names = { 0 };
    EACH (column, plan->outputs)
        if ((*column)->type->kind != T_VOID)
            PUSH(arena, columns, expr_column(arena, *column));
    if (!columns.len)
        PUSH(arena, columns, expr_boolean(arena, true));
    for (int i = 0; i < columns.len; i++)
        PUSH(arena, names, arena_printf(arena, "c%d", i));
    Plan *rows = plan_project(arena, plan, columns, names);
    return (Deposit){ rows, type_nullable(arena, plan_schema(arena, rows)),
                      store_join(arena, session->remote->scratch, store_unique_name(arena)) };
}

static Plan *deposit_read(Arena *arena, const Session *session, const Deposit *deposit,
                          Attributes outputs, int64_t *count)
{
    DeltaSnapshot *table = delta_absent(arena, session->duck, deposit->folder);
    table->version = 0;
    table->metadata.schema = deposit->schema;
    EACH (file, deposit->files)
        PUSH(arena, table->files,
             NEW(arena, DeltaFile, .path = strrchr(file->path, '/') + 1,
                 .size = file->summary->bytes, .rows = file->summary->rows));
    if (count)
        *count = delta_row_count(table->files);
    Plan *scan =
        plan_scan(arena, deposit->schema, NEW(arena, Scan, .name = "rows", .snapshot = table));
    Exprs values = { 0 };
    Names names = { 0 };
    Attribute **stored = scan->outputs.items;
    EACH (column, outputs) {
        const Type *type = (*column)->type;
        PUSH(arena, values,
             type->kind == T_VOID ? expr_null(arena, type) : expr_column(arena, *stored++));
        PUSH(arena, names, "");
    }
    return plan_project(arena, scan, values, names);
}

Plan *remote_set_down(Arena *arena, Session *session, Plan *plan, int64_t *count, Error *err)
{
    Deposit deposit = deposit_begin(arena, session, plan);
    return remote_write(arena, session, deposit.rows,
                        (SparkOutput){ deposit.folder, deposit.schema }, &deposit.files, err)
               ? deposit_read(arena, session, &deposit, plan->outputs, count)
               : NULL;
}

static bool write_batch(void *file, const Batch *batch, Error *err)
{
    return parquet_write(file, batch, err);
}

Plan *remote_hand_over(Arena *arena, Session *session, Plan *plan, int64_t *count, Error *err)
{
    Deposit deposit = deposit_begin(arena, session, plan);
    RemoteFile made = { store_join(arena, store_delete_later(arena, deposit.folder),
                                   "rows.parquet") };
    const ParquetLayout *layout = parquet_layout(arena, deposit.schema, err);
    ParquetFile *file = layout ? parquet_create(arena, layout, made.path, err) : NULL;
    if (!file || !exec_stream(session, deposit.rows, write_batch, file, err) ||
        !(made.summary = parquet_finish(arena, file, err)))
        return NULL;
    if (made.summary->rows)
        PUSH(arena, deposit.files, made);
    return deposit_read(arena, session, &deposit, plan->outputs, count);
}

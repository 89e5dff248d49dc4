/* statement/upkeep.c: OPTIMIZE, REORG and VACUUM. None changes a row, so a pipeline's tables
 * allow them too. */
#include "statement/execution.h"

#include "delta/add.h"
#include "delta/retention.h"
#include "delta/schema.h"
#include "exec/exec.h"
#include "sql/upkeep.h"
#include "store/remote.h"
#include "write/clustering.h"
#include "write/compact.h"
#include "write/vacuum.h"

#define SIZES "STRUCT<min: BIGINT, max: BIGINT, avg: DOUBLE, totalFiles: BIGINT, totalSize: BIGINT>"

/* list_metrics appends in this order. */
static const char OPTIMIZE_COLUMNS[] =
    "path STRING, metrics STRUCT<numFilesAdded: BIGINT, numFilesRemoved: BIGINT,"
    "filesAdded: " SIZES ", filesRemoved: " SIZES ", partitionsOptimized: BIGINT,"
    "totalConsideredFiles: BIGINT, totalFilesSkipped: BIGINT, deletionVectorStats:"
    "STRUCT<numDeletionVectorsRemoved: BIGINT, numDeletionVectorRowsRemoved: BIGINT>>";

enum { MAX_ZORDER_COLUMNS = 16 };

static void append_sizes(Column *sizes, DeltaFiles files)
{
    int64_t least = INT64_MAX, greatest = 0, total = 0;
    EACH (file, files) {
        least = MIN(least, (*file)->size);
        greatest = MAX(greatest, (*file)->size);
        total += (*file)->size;
    }
    column_append_row(sizes);
    Column *field = sizes->children;
    column_append_integer(&field[0], least);
    column_append_integer(&field[1], greatest);
    column_append_real(&field[2], (double)total / MAX(files.len, 1));
    column_append_integer(&field[3], files.len);
    column_append_integer(&field[4], total);
    if (!files.len) {
        column_set_null(&field[0], 0);
        column_set_null(&field[1], 0);
    }
}

static void list_metrics(Execution *run, const Target *target, int considered,
                         const Compacted *done)
{
    int64_t vectors = 0, deleted_rows = 0;
    EACH (file, done->removed)
        if ((*file)->deleted) {
            vectors++;
            deleted_rows += (*file)->deleted->cardinality;
        }
    listing_begin(run, OPTIMIZE_COLUMNS);
    Column *path = run->listed->columns, *metrics = path + 1, *field = metrics->children;
    column_append_string(path, store_uri(run->arena, target->table->location));
    column_append_row(metrics);
    column_append_integer(field++, done->added.len);
    column_append_integer(field++, done->removed.len);
    append_sizes(field++, done->added);
    append_sizes(field++, done->removed);
    column_append_integer(field++, done->partitions);
    column_append_integer(field++, considered);
    column_append_integer(field++, considered - done->removed.len);
    column_append_row(field);
    column_append_integer(&field->children[0], vectors);
    column_append_integer(&field->children[1], deleted_rows);
    run->listed->rows = 1;
}

static bool check_zorder(Arena *arena, const DeltaMetadata *metadata, Names columns, Error *err)
{
    if (columns.len > MAX_ZORDER_COLUMNS)
        return fail_unsupported(
            err, NOWHERE,
            arena_printf(arena, "ZORDER BY more than %d columns", MAX_ZORDER_COLUMNS));
    EACH (column, columns) {
        if (names_find(metadata->partition_columns, *column) >= 0)
            return fail(err, "DELTA_ZORDERING_ON_PARTITION_COLUMN", NOWHERE,
                        "%s is a partition column, so rows cannot be ordered by it",
                        name_quote(arena, *column));
        if (clustering_path(arena, metadata->schema, *column, err).len)
            continue;
        if (error_is(err, "DELTA_COLUMN_NOT_FOUND_IN_SCHEMA"))
            fail(err, "DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST", NOWHERE,
                 "the table has no column %s", name_quote(arena, *column));
        return false;
    }
    return true;
}

static bool check_clauses(Execution *run, const Target *target, Error *err)
{
    const Upkeep *upkeep = run->statement->upkeep;
    const DeltaMetadata *metadata = &target->table->metadata;
    bool clustered = clustering_columns(run->arena, metadata).len || clustering_is_auto(metadata);
    if (upkeep->full && !clustered)
        return fail(err, "DELTA_OPTIMIZE_FULL_NOT_SUPPORTED", NOWHERE,
                    "OPTIMIZE FULL is for a table with CLUSTER BY, which %s lacks", target->label);
    if (clustered && upkeep->zorder_by.len) {
        fail(err, "DELTA_CLUSTERING_WITH_ZORDER_BY", NOWHERE,
             "%s has CLUSTER BY, so it takes no ZORDER BY", target->label);
        return error_hint(err, "Leave ZORDER BY out; ALTER TABLE can change the columns.");
    }
    if (clustered && upkeep->where.expr)
        return fail(err, "DELTA_CLUSTERING_WITH_PARTITION_PREDICATE", upkeep->where.expr->span,
                    "%s has CLUSTER BY, so it has no partitions to choose", target->label);
    return check_zorder(run->arena, metadata, upkeep->zorder_by, err);
}

static bool is_data_column(const Expr *expr, void *metadata)
{
    Names partitions = ((const DeltaMetadata *)metadata)->partition_columns;
    return expr->kind == EXPR_COLUMN && names_find(partitions, expr->attribute->name) < 0;
}

/* A row for each file: its partition values and NULLs for the table's columns, then its position.
 */
static Plan *partition_rows(Execution *run, const DeltaSnapshot *table, Error *err)
{
    Arena *arena = run->arena;
    Fields fields = VEC_COPY(arena, table->metadata.schema->fields);
    Fields physical = delta_physical_schema(arena, &table->metadata)->fields;
    PUSH(arena, fields, (Field){ "", type_of(T_INT) });
    const Type *schema = type_struct(arena, fields);
    Batch *rows = batch_new(arena, schema);
    EACH (file, table->files) {
        for (int i = 0; i < physical.len; i++)
            if (names_find(table->metadata.partition_columns, fields.items[i].name) < 0)
                column_append_null(&rows->columns[i]);
            else if (!delta_append_partition_value(&rows->columns[i], &physical.items[i], *file,
                                                   run->session->zone, err))
                return NULL;
        column_append_integer(&rows->columns[physical.len], rows->rows++);
    }
    return plan_rows(arena, schema, rows);
}

static bool choose_partitions(Execution *run, const Target *target, DeltaFiles *files, Error *err)
{
    Arena *arena = run->arena;
    const Expr *written = run->statement->upkeep->where.expr;
    Plan *rows = partition_rows(run, target->table, err);
    Expr *condition = rows ? bind_condition(run->binder, &rows, written, err) : NULL;
    if (!condition)
        return false;
    if (expr_any(condition, is_data_column, &target->table->metadata))
        return fail(err, "DELTA_NON_PARTITION_COLUMN_REFERENCE", written->span,
                    "the WHERE of %s can name only partition columns",
                    upkeep_name(run->statement->upkeep));
    Plan *positions = plan_keep(arena, plan_filter(arena, rows, condition),
                                VEC_OF(arena, Attributes, LAST(rows->outputs)));
    const Batch *found = exec_collect(arena, run->session, positions, err);
    *files = (DeltaFiles){ 0 };
    for (int64_t row = 0; found && row < found->rows; row++)
        PUSH(arena, *files, target->table->files.items[VALUES(int32_t, found->columns)[row]]);
    return found;
}

static bool run_optimize(Execution *run, const Target *target, Error *err)
{
    const Upkeep *upkeep = run->statement->upkeep;
    Optimize request = { target->table->files, upkeep->where.text, upkeep->zorder_by,
                         upkeep->full };
    if (!check_clauses(run, target, err) ||
        (upkeep->where.expr && !choose_partitions(run, target, &request.files, err)))
        return false;
    const Compacted *done = (upkeep->kind == UPKEEP_REORG ? compact_purge : compact_optimize)(
        run->arena, run->session, target->label, target->table, &request, err);
    if (done)
        list_metrics(run, target, request.files.len, done);
    return done;
}

static bool find_retention(Execution *run, const Target *target, int64_t *retention, Error *err)
{
    int64_t promised, asked = run->statement->upkeep->retain;
    if (!delta_file_retention(&target->table->metadata, &promised, err))
        return false;
    *retention = asked < 0 ? promised : asked;
    if (*retention >= promised || !options_flag(run->session->conf, RETENTION_CHECK_SETTING, true))
        return true;
    fail(err, "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT", NOWHERE,
         "%s keeps removed files for %g hours. With less, VACUUM may delete files that a running "
         "write or read needs",
         target->label, (double)promised / G_TIME_SPAN_HOUR);
    return error_hint(err, "If none is running, first SET " RETENTION_CHECK_SETTING " = false.");
}

static bool run_vacuum(Execution *run, const Target *target, int64_t start, Error *err)
{
    const Upkeep *upkeep = run->statement->upkeep;
    int64_t retention;
    Names files, folders;
    if (!find_retention(run, target, &retention, err) ||
        !vacuum_find(run->arena, target->table, (Vacuum){ start - retention, upkeep->lite }, &files,
                     &folders, err))
        return false;
    listing_begin(run, "path STRING");
    if (!upkeep->dry_run) {
        LIST_ROW(run, store_uri(run->arena, target->table->location));
        return vacuum_delete(target->table, files, folders, err);
    }
    EACH (file, files)
        LIST_ROW(run, store_uri(run->arena, *file));
    return true;
}

bool run_upkeep(Execution *run, Error *err)
{
    bool optimizes = run->statement->upkeep->kind != UPKEEP_VACUUM;
    int64_t start = g_get_real_time();
    const Target *target = target_open(run, err);
    if (!target)
        return false;
    if (!target->table)
        return fail(err, "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", NOWHERE,
                    "%s needs a table, and %s is a view", upkeep_name(run->statement->upkeep),
                    target->label);
    return optimizes ? run_optimize(run, target, err) : run_vacuum(run, target, start, err);
}

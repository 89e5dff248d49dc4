#include "write/folder.h"

#include "bind/coerce.h"
#include "bind/function.h"
#include "store/store.h"
#include "write/sink.h"

bool folder_format_is_known(const char *format)
{
    const char *formats[] = { "parquet", "csv", "json", "text" };
    return names_find((Names){ formats, G_N_ELEMENTS(formats) }, format) >= 0;
}

static bool check_names(Arena *arena, Names names, Error *err)
{
    for (int i = 0; i < names.len; i++)
        if (names_find(names, names.items[i]) < i)
            return fail(err, "COLUMN_ALREADY_EXISTS", NOWHERE, "there are two columns named %s",
                        name_quote(arena, names.items[i]));
    return true;
}

static bool add_partition_column(Binder *binder, const char *name, SinkRequest *sink, Error *err)
{
    Arena *arena = binder->arena;
    Attribute *column = plan_output(sink->rows, name);
    if (!column)
        return fail(err, "PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA", NOWHERE,
                    "the rows have no column %s to partition by", name_quote(arena, name));
    if (type_is_nested(column->type))
        return fail(err, "INVALID_PARTITION_COLUMN_DATA_TYPE", NOWHERE,
                    "cannot partition by %s, of type %s", name_quote(arena, name),
                    type_sql(arena, column->type));
    /* A folder's name has the time on the session's clocks, unlike a Delta table's log. */
    Expr *value = expr_column(arena, column);
    if (column->type->kind == T_TIMESTAMP)
        value = cast_to(binder, value, type_of(T_STRING), CAST_ANSI, err);
    PUSH(arena, sink->partition, value);
    return value;
}

static bool split_columns(Binder *binder, Names partition_by, SinkRequest *sink, Error *err)
{
    Arena *arena = binder->arena;
    EACH (name, partition_by)
        if (!add_partition_column(binder, *name, sink, err))
            return false;
    Fields fields = { 0 };
    EACH (output, sink->rows->outputs)
        if (names_find(partition_by, (*output)->name) < 0) {
            PUSH(arena, fields, (Field){ (*output)->name, (*output)->type });
            PUSH(arena, sink->columns, expr_column(arena, *output));
        }
    sink->schema = type_struct(arena, fields);
    return fields.len || fail(err,
                              partition_by.len ? "ALL_PARTITION_COLUMNS_NOT_ALLOWED"
                                               : "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE",
                              NOWHERE, "the files need a column that is not a partition column");
}

static bool choose_format(Binder *binder, const FolderWrite *request, SinkRequest *sink, Error *err)
{
    Arena *arena = binder->arena;
    Options rest = { 0 };
    if (name_equal(request->format, "parquet")) {
        sink->format = part_format_parquet(arena, sink->schema, err);
        rest = request->options;
    } else {
        sink->format = part_format_text(arena, request->format, sink->schema, request->options,
                                        binder->session->zone, &rest, err);
    }
    /* These tune the files, or are for readers or other formats. */
    Names idle = VEC_OF(arena, Names, "compression", "header", "inferSchema", "mergeSchema",
                        "overwriteSchema", "multiLine", "mode", "parquet.block.size",
                        "parquet.page.size", "parquet.enable.dictionary", "optimizeWrite");
    for (int i = 0; sink->format && i < rest.len; i++) {
        Option option = rest.items[i];
        if (name_equal(option.key, "maxRecordsPerFile")) {
            if (!g_ascii_string_to_signed(option.value, 10, INT64_MIN, INT64_MAX, &sink->file_rows,
                                          NULL))
                return fail(err, "INVALID_OPTION_VALUE", NOWHERE,
                            "maxRecordsPerFile is '%s', but must be a number", option.value);
        } else if (names_find(idle, option.key) < 0) {
            return fail_unsupported(
                err, NOWHERE,
                arena_printf(arena, "the option `%s` for writing %s", option.key, request->format));
        }
    }
    return sink->format;
}

static bool is_sorted(const Plan *plan)
{
    while (plan && plan->kind != PLAN_SORT && plan->kind != PLAN_LIMIT)
        plan = plan_row_by_row_input(plan);
    return plan;
}

/* Sorting by partition must keep the order within each, so the rows are numbered first. */
static void keep_order(Arena *arena, SinkRequest *sink)
{
    sink->in_order = true;
    if (!sink->partition.len)
        return;
    sink->rows = plan_extend(arena, sink->rows, function_row_position(arena), "");
    PUSH(arena, sink->order,
         expr_sort(arena, expr_column(arena, LAST(sink->rows->outputs)), false));
}

/* Without rows there is still a file, which shows the columns. */
static bool write_empty_file(Arena *arena, const SinkRequest *sink, const char *folder,
                             Names *names, Error *err)
{
    const PartFormat *format = sink->format;
    PUSH(arena, *names, sink_part_name(arena, sink, 0));
    StoreWriter *writer = store_create(arena, store_join(arena, folder, LAST(*names)), err);
    void *file = writer ? format->start(arena, format->layout, writer, err) : NULL;
    return file && format->finish(arena, file, err);
}

static bool write_files(Binder *binder, const SinkRequest *sink, Names partition_by,
                        const char *folder, Names *names, Error *err)
{
    Arena *arena = binder->arena;
    DeltaSnapshot *layout = delta_absent(arena, NULL, folder);
    layout->metadata.schema = plan_schema(arena, sink->rows);
    layout->metadata.partition_columns = partition_by;
    TableWrite *write = write_new(arena, binder->session, folder, delta_begin(arena, layout, ""));
    SinkFiles files;
    if (!sink_run(write, sink, &files, err))
        return false;
    g_ptr_array_set_size(write->created, 0); /* they go with their folder */
    EACH (file, files)
        PUSH(arena, *names, file->name);
    return files.len || partition_by.len || write_empty_file(arena, sink, folder, names, err);
}

bool folder_write(Binder *binder, const FolderWrite *request, Plan *rows, Error *err)
{
    Arena *arena = binder->arena;
    SinkRequest sink = { rows, .part_id = store_unique_name(arena),
                         .file_bytes = request->single_file ? INT64_MAX : 0 };
    if (!check_names(arena, type_field_names(arena, plan_schema(arena, rows)), err) ||
        !check_names(arena, request->partition_by, err) ||
        !split_columns(binder, request->partition_by, &sink, err) ||
        !choose_format(binder, request, &sink, err))
        return false;
    if (request->single_file || sink.file_rows > 0 || is_sorted(rows))
        keep_order(arena, &sink);
    Staging *staging = staging_begin(arena, request->path, err);
    Names names = { 0 };
    if (!staging ||
        !write_files(binder, &sink, request->partition_by, staging_folder(staging), &names, err))
        return false;
    bool replaces_all = request->mode == STAGING_REPLACE_FOLDERS && !request->partition_by.len;
    return staging_commit(staging, names, replaces_all ? STAGING_REPLACE : request->mode,
                          "_SUCCESS", err);
}

/* Writes scans of JSON, CSV and text files. Spark first surveys them for lines that are not plain
 * (source/plain.h). It then reads the files that have none, and we read the rest for it.
 *
 * Spark does not number a file's lines, but it numbers the rows of a task in their order. So each
 * MiB of a file gets a range of arrivals, in which the rows of a split that starts there count up.
 */
#include "source/chunks.h"
#include "source/plain.h"
#include "source/scan.h"
#include "spark/cluster.h"
#include "spark/inputs.h"
#include "spark/settings.h"
#include "spark/staging.h"

enum { TASK_ROW_BITS = 33 }; /* of monotonically_increasing_id() */

/* How a source's files are to be read. */
typedef struct Division {
    PlainGroups groups;
    int range_bits;
    int64_t *first_arrivals; /* of each file, and then the end */
    const char *staged;      /* the rows of the files that are in no group, or NULL */
    const Type *staged_schema;
} Division;

static void number_files(Arena *arena, LandingFiles files, Division *division)
{
    division->range_bits = SPLIT_MOST_BITS + 1;
    EACH (file, files)
        if (landing_file_is_gzip(file)) /* which is one split, of any length */
            division->range_bits = TASK_ROW_BITS;
    division->first_arrivals = NEW_ARRAY(arena, int64_t, files.len + 1);
    for (int i = 1; i <= files.len; i++) {
        const LandingFile *last = &files.items[i - 1];
        int64_t span = i < files.len ? files.items[i].first_arrival - last->first_arrival : 0;
        int64_t ranges = MAX(last->size >> SPLIT_LEAST_BITS, span >> division->range_bits) + 1;
        division->first_arrivals[i] =
            division->first_arrivals[i - 1] + (ranges << division->range_bits);
    }
}

int64_t spark_arrival_span(const FileSource *source)
{
    g_autoptr(Arena) arena = arena_new();
    LandingFiles files = file_scan_files(source);
    Division division;
    number_files(arena, files, &division);
    return division.first_arrivals[files.len];
}

/* Beside `columns` it has the file, its size, and the row's arrival within it. */
static const char *add_input(Renderer *out, LandingFiles files, const PlainGroup *group,
                             int range_bits, Names columns)
{
    SparkInput input = { .format = group->format,
                         .schema = spark_stored_type(out->arena, group->schema, false),
                         .options = group->options,
                         .columns = columns };
    EACH (file, group->files)
        PUSH(out->arena, input.paths, files.items[*file].path);
    const char *metadata = input_metadata(out, group->schema);
    PUSH_ALL(
        out->arena, input.columns,
        VEC_OF(out->arena, Names, SQL(out, "%s.file_path AS " FILE_COLUMN, metadata),
               SQL(out, "%s.file_size AS bytes", metadata),
               SQL(out,
                   "((%s.file_block_start >> %d) << %d) + (monotonically_increasing_id() & "
                   "%" G_GINT64_FORMAT "L) AS place",
                   metadata, SPLIT_LEAST_BITS, range_bits, (INT64_C(1) << TASK_ROW_BITS) - 1)));
    return input_add(out, input);
}

/* A row for each of the group's files that is plain: its URI, its size and its rows. */
static const Batch *survey(const Renderer *from, LandingFiles files, const PlainGroup *group)
{
    Arena *arena = from->arena;
    Renderer out = { arena, from->session };
    const Type *string = type_of(T_STRING), *number = type_of(T_LONG);
    PlainGroup lines = { "text",
                         .schema = type_struct(arena, VEC_OF(arena, Fields, { "value", string })),
                         .files = group->files };
    const char *input =
        add_input(&out, files, &lines, TASK_ROW_BITS, VEC_OF(arena, Names, "value"));
    const char *last_odd = FILL(&out, "coalesce(max(if(value RLIKE $1, NULL, place)), -1)",
                                spark_string(arena, SQL(&out, "\\A%s\\z", group->line)));
    out.query.sql = FILL(
        &out,
        "SELECT " FILE_COLUMN ", max(bytes), $1 - $2 FROM $3 GROUP BY " FILE_COLUMN " HAVING $4",
        g_str_equal(group->format, "text") ? "count(1)" : "count_if(value <> '')",
        group->has_header ? "1" : "0", input,
        FILL(&out,
             group->has_header
                 ? "$1 <= min(place) AND min(if(value RLIKE '[!-~]', place, NULL)) = min(place)"
                 : "$1 < 0",
             last_odd));
    const Type *schema =
        type_struct(arena, VEC_OF(arena, Fields, { "", string }, { "", number }, { "", number }));
    Batch *found = batch_new(arena, schema);
    return spark_client_stream(from->client, from->session, &out.query, schema, spark_gather, found,
                               from->err)
               ? found
               : NULL;
}

/* Leaves the plain files in the group, and sets their counts of rows. */
static bool keep_plain(const Renderer *out, LandingFiles files, PlainGroup *group, int64_t *rows)
{
    const Batch *found = survey(out, files, group);
    if (!found)
        return false;
    g_autoptr(GHashTable) by_uri = g_hash_table_new(g_str_hash, g_str_equal);
    for (int row = 0; row < found->rows; row++) {
        Bytes uri = column_bytes(found->columns, row);
        g_hash_table_insert(by_uri, arena_strndup(out->arena, uri.data, uri.length),
                            GINT_TO_POINTER(row + 1));
    }
    int kept = 0;
    EACH (position, group->files) {
        const LandingFile *file = &files.items[*position];
        const char *uri = spark_file_uri(out->arena, file->path);
        int row = GPOINTER_TO_INT(g_hash_table_lookup(by_uri, uri)) - 1;
        if (row >= 0 && column_integer(&found->columns[1], row) == file->size) {
            rows[*position] = (int64_t)column_integer(&found->columns[2], row);
            group->files.items[kept++] = *position;
        }
    }
    group->files.len = kept;
    return true;
}

static bool stage_others(const Renderer *out, Arena *arena, FileSource *source, const int64_t *rows,
                         Division *division)
{
    LandingFiles files = file_scan_files(source), others = { 0 };
    VEC(int64_t) first_arrivals = { 0 };
    for (int i = 0; i < files.len; i++)
        if (rows[i] < 0) {
            PUSH(out->arena, others, files.items[i]);
            PUSH(out->arena, first_arrivals, division->first_arrivals[i]);
        }
    if (!others.len)
        return true;
    Fields fields = VEC_COPY(arena, file_scan_schema(arena, source)->fields);
    for (int i = 0; i < fields.len; i++)
        fields.items[i].name = arena_printf(arena, "f%d", i);
    division->staged_schema = spark_stored_type(arena, type_struct(arena, fields), false);
    division->staged = input_scratch_path(out, arena);
    if (!stage_files(out->session, source, others, first_arrivals.items, division->staged_schema,
                     division->staged, out->err))
        return false;
    notice("%d of %d files, such as %s, are read here and handed to Spark, whose own reader might "
           "take them otherwise.",
           others.len, files.len, others.items->shown);
    return true;
}

static const Division *divide(const Renderer *out, FileSource *source)
{
    SourceNote *note = plain_note(source);
    if (note->data)
        return note->data;
    LandingFiles files = file_scan_files(source);
    Division *division = NEW(note->arena, Division, plain_groups(note->arena, source));
    number_files(note->arena, files, division);
    int64_t *rows = memset(NEW_ARRAY(out->arena, int64_t, files.len), -1, files.len * sizeof *rows);
    EACH (group, division->groups)
        if (!keep_plain(out, files, *group, rows))
            return NULL;
    if (!stage_others(out, note->arena, source, rows, division))
        return NULL;
    for (int i = 0; i < files.len; i++)
        if (rows[i] >= 0)
            plain_count_read(source, &files.items[i], rows[i]);
    return note->data = division;
}

/* `columns` are those of file_scan_schema(). */
static const char *render_group(Renderer *out, FileSource *source, const Division *division,
                                const PlainGroup *group, Attributes columns, const Batch *constants)
{
    Arena *arena = out->arena;
    LandingFiles files = file_scan_files(source);
    Attributes constant_columns = { 0 };
    Names read = { 0 }, items = { 0 };
    int width = columns.len - 2;
    for (int i = 0; i <= width; i++) {
        Attribute *column = columns.items[i];
        bool is_constant = i == width || !file_scan_is_stored(source, column->name);
        int field = is_constant ? -1 : group->fields[i];
        if (is_constant)
            PUSH(arena, constant_columns, column);
        if (field >= 0)
            PUSH(arena, read,
                 input_item(out,
                            spark_identifier(arena, spark_field_name(arena, group->schema, field)),
                            column));
        PUSH(arena, items,
             input_item(out, is_constant || field >= 0 ? render_column(out, column) : "NULL",
                        column));
    }
    PUSH(arena, items, input_item(out, "first_arrival + place", LAST(columns)));

    FileFacts facts = { 0 };
    Column *uris = facts_column(arena, &facts, "uri", type_of(T_STRING));
    Column *arrivals = facts_column(arena, &facts, "first_arrival", type_of(T_LONG));
    Column *sizes = facts_column(arena, &facts, "surveyed_bytes", type_of(T_LONG));
    EACH (file, group->files) {
        column_append_string(uris, spark_file_uri(arena, files.items[*file].path));
        APPEND(int64_t, arrivals, division->first_arrivals[*file]);
        APPEND(int64_t, sizes, files.items[*file].size);
    }
    facts_constants(out, &facts, constant_columns, constants, group->files.items, group->files.len);
    return input_with_facts(out, add_input(out, files, group, division->range_bits, read), facts,
                            items,
                            FILL(out, "bytes = surveyed_bytes OR isnull($1)",
                                 render_failure(out, "FAILED_READ_FILE",
                                                FILE_COLUMN " || ' changed while it was read'")));
}

const char *render_landing_scan(Renderer *out, const Plan *plan)
{
    Arena *arena = out->arena;
    FileSource *source = plan->scan->source;
    const Division *division = divide(out, source);
    const Batch *constants = division ? file_scan_constants(arena, source, out->err) : NULL;
    if (!constants)
        return "";
    Attributes columns = VEC_COPY(arena, plan->outputs);
    PUSH(arena, columns, file_scan_metadata(arena, plan->scan));
    PUSH(arena, columns, plan->scan->arrival);
    Names parts = { 0 }, items = { 0 };
    EACH (group, division->groups)
        if ((*group)->files.len)
            PUSH(arena, parts, render_group(out, source, division, *group, columns, constants));
    if (division->staged) {
        EACH (column, columns)
            PUSH(arena, items, input_item(out, SQL(out, "f%d", items.len), *column));
        PUSH(arena, parts,
             SQL(out, "SELECT %s FROM %s", names_join(arena, items, ", "),
                 input_staged(out, division->staged, division->staged_schema)));
    }
    const char *rows = names_join(arena, parts, " UNION ALL ");
    if (!plan->scan->first_arrival)
        return rows;
    Names moved = render_each(out, expr_columns(arena, columns));
    LAST(moved) = SQL(out, "%s + %" G_GINT64_FORMAT "L AS %s", LAST(moved),
                      plan->scan->first_arrival, LAST(moved));
    return SQL(out, "SELECT %s FROM (%s)", names_join(arena, moved, ", "), rows);
}

/* A rejected row is read again from its input, and so passes the whole query as it is now. That
 * would double the other rows that the same record gave, and a stateful operator has seen it
 * already. Then, and if the input is gone, the row itself is held to the table's rules. */
#include "refresh/mend/replay.h"

#include "base/json.h"
#include "refresh/mend/aside_rows.h"
#include "refresh/mend/origin_notes.h"
#include "refresh/mend/rejects.h"
#include "refresh/stream/stateful.h"
#include "source/scan.h"
#include "write/withdrawal.h"

typedef struct Replay {
    FlowBatch *batch;
    const FlowOrigins *origins;
    Ranges numbers;    /* of the rejected rows; then of those that are read again */
    GHashTable *lines; /* the same for records without a number: Ranges by shown file */
    Losses undone;
    bool takes_rows;      /* it can hold rows to the rules */
    Batch *rows[2];       /* such rows' JSON and numbers: those without, and those with one */
    int64_t least_number; /* of those */
} Replay;

static Ranges *lines_of(const Replay *replay, const char *file)
{
    Arena *arena = replay->batch->arena;
    if (!g_hash_table_contains(replay->lines, file))
        g_hash_table_insert(replay->lines, arena_strdup(arena, file), NEW_ARRAY(arena, Ranges, 1));
    return g_hash_table_lookup(replay->lines, file);
}

static bool may_be_backfilled(const Replay *replay, const RejectedRow *row)
{
    return row->time <= json_integer(replay->batch->previous->content, BACKFILLED_MEMBER, 0);
}

static bool note_rejected(void *data, const RejectedRow *row)
{
    Replay *replay = data;
    Arena *arena = replay->batch->arena;
    if (may_be_backfilled(replay, row))
        return false;
    if (row->has_number)
        ranges_add(arena, &replay->numbers, row->number, row->number + 1);
    else if (row->file && row->line && !g_str_equal(row->reason, ASIDE_REASON))
        ranges_add(arena, lines_of(replay, row->file), row->line, row->line + 1);
    return false;
}

static const char *input_name(const InputRows *input)
{
    return input->table_id ?: input->path;
}

/* Points into the list, and leaves out the inputs that have no rows. */
static GHashTable *rows_by_input(Arena *arena, InputRowsList inputs)
{
    GHashTable *rows = arena_string_table(arena);
    EACH (input, inputs)
        if (input->rows.len)
            g_hash_table_insert(rows, (char *)input_name(input), &input->rows);
    return rows;
}

/* Leaves those of the inputs' rows that have given the table none. */
static bool keep_fruitless(const Replay *replay, InputRowsList inputs, Error *err)
{
    Arena *arena = replay->batch->arena;
    const DeltaSnapshot *table = replay->batch->target;
    Ranges numbers = { 0 }, stored = { 0 };
    DeltaFiles files = { 0 };
    origins_numbers(arena, replay->origins, inputs, &numbers);
    if (!files_by_arrival(arena, table, table->files,
                          origins_arrivals(arena, replay->origins, numbers), &files, err) ||
        !files_arrivals(arena, table, files, &stored, err))
        return false;
    InputRowsList found =
        origins_inputs(arena, replay->origins, origins_numbers_at(arena, replay->origins, stored));
    GHashTable *fruitful = rows_by_input(arena, found);
    EACH (input, inputs) {
        const Ranges *rows = g_hash_table_lookup(fruitful, input_name(input));
        if (rows)
            input->rows = ranges_intersect(arena, input->rows, ranges_invert(arena, *rows));
    }
    return true;
}

/* Has the source read those lines of its files too, beside what it was to read. */
static bool add_lines(Arena *arena, FileSource *source, InputRowsList inputs, Error *err)
{
    GHashTable *wanted = rows_by_input(arena, inputs);
    LandingFiles files = { 0 }, chosen = file_scan_files(source),
                 listed = source_listed_files(source);
    EACH (file, chosen) {
        Ranges *lines = g_hash_table_lookup(wanted, file->path);
        if (lines && file->is_part) {
            *lines = VEC_COPY(arena, *lines);
            PUSH_ALL(arena, *lines, ranges_invert(arena, file->skipped));
            ranges_settle(lines);
        } else {
            g_hash_table_remove(wanted, file->path);
            PUSH(arena, files, *file);
        }
    }
    EACH (file, listed) {
        const Ranges *lines = g_hash_table_lookup(wanted, file->path);
        if (lines)
            PUSH(arena, files,
                 ranges_contain(*lines, 0) ? *file : landing_file_part(arena, file, *lines));
    }
    return !g_hash_table_size(wanted) || source_read_only(source, files, err);
}

static bool is_as_loaded(const Replay *replay, const LandingFile *file)
{
    const Stretch *load = origins_last_load(replay->origins, file->path);
    return load && !file->is_aside && load->size == file->size && load->modified == file->modified;
}

/* `dropped` has lines by path, and `malformed` by the file as it is shown. */
static bool read_files_again(Replay *replay, FileSource *source, GHashTable *dropped,
                             GHashTable *malformed, Error *err)
{
    Arena *arena = replay->batch->arena;
    LandingFiles files = source_listed_files(source);
    InputRowsList inputs = { 0 };
    Names shown = { 0 };
    EACH (file, files) {
        const Ranges *parts[] = { g_hash_table_lookup(dropped, file->path),
                                  g_hash_table_lookup(malformed, file->shown) };
        Ranges lines = { 0 };
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            if (parts[i])
                PUSH_ALL(arena, lines, *parts[i]);
        ranges_settle(&lines);
        if (lines.len && is_as_loaded(replay, file)) {
            PUSH(arena, inputs, (InputRows){ file->path, .rows = lines });
            PUSH(arena, shown, file->shown);
        }
    }
    if (!keep_fruitless(replay, inputs, err))
        return false;
    for (int i = 0; i < inputs.len; i++)
        *lines_of(replay, shown.items[i]) = inputs.items[i].rows;
    origins_numbers(arena, replay->origins, inputs, &replay->numbers);
    return add_lines(arena, source, inputs, err);
}

static bool read_table_again(Replay *replay, Scan *scan, InputRows input, Error *err)
{
    Arena *arena = replay->batch->arena;
    const DeltaSnapshot *table = scan->snapshot;
    DeltaFiles *files = NEW(arena, DeltaFiles, 0);
    Ranges found = { 0 };
    InputRowsList inputs = { &input, 1 };
    if (!keep_fruitless(replay, inputs, err) ||
        !files_by_arrival(arena, table, table->files, input.rows, files, err) ||
        !files_arrivals(arena, table, *files, &found, err))
        return false;
    input.rows = found;
    origins_numbers(arena, replay->origins, inputs, &replay->numbers);
    PUSH_ALL(arena, *files, *scan->files);
    scan->files = files;
    return true;
}

static bool read_inputs_again(Replay *replay, Error *err)
{
    FlowBatch *batch = replay->batch;
    Arena *arena = batch->arena;
    int64_t none;
    if (!(replay->origins =
              origins_load(arena, batch->flow->session, batch->target, batch->previous, err)) ||
        !rejects_count(batch, note_rejected, replay, &none, err))
        return false;
    ranges_settle(&replay->numbers);
    InputRowsList inputs = origins_inputs(arena, replay->origins, replay->numbers);
    GHashTable *malformed = replay->lines;
    replay->lines = arena_string_table(arena);
    replay->numbers = (Ranges){ 0 };
    Scans scans = reread_scans(batch);
    EACH (each, scans) {
        Scan *scan = *each;
        if (scan->streaming && scan->source &&
            !read_files_again(replay, scan->source, rows_by_input(arena, inputs), malformed, err))
            return false;
        EACH (input, inputs)
            if (scan->streaming && scan->snapshot &&
                !g_strcmp0(input->table_id, scan->snapshot->metadata.id) &&
                !read_table_again(replay, scan, *input, err))
                return false;
    }
    return true;
}

static bool read_undone_again(const Replay *replay, const Loss *loss, Error *err)
{
    const LandingFile *file = aside_rows_file(loss);
    Loading loading;
    if (!source_find_loaded(loss->source, loss->input.path, &loading, err))
        return false;
    bool is_owed = file && !file->is_aside && file_source_request(loss->source)->streaming &&
                   loading == (loss->aside->line ? LOADED_AS_IT_IS : LOADED_NEVER);
    Arena *arena = replay->batch->arena;
    return !is_owed || add_lines(arena, (FileSource *)loss->source,
                                 VEC_OF(arena, InputRowsList, loss->input), err);
}

static bool is_read_again(const Replay *replay, const RejectedRow *row)
{
    if (row->has_number)
        return ranges_contain(replay->numbers, row->number);
    if (!row->file)
        return false;
    if (!g_str_equal(row->reason, ASIDE_REASON)) {
        const Ranges *lines = g_hash_table_lookup(replay->lines, row->file);
        return lines && ranges_contain(*lines, row->line);
    }
    g_autoptr(Arena) arena = arena_new();
    EACH (loss, replay->undone)
        if (!g_strcmp0(row->file, source_shown_path(arena, loss->source, loss->input.path)) &&
            ranges_contain(loss->input.rows, row->line))
            return true;
    return false;
}

/* Only the table's own rules reject rows that have its columns. A view's rule starts with its
 * name and a dot, and a late row's reason with a word and a colon. */
static bool is_whole_row(const Replay *replay, const RejectedRow *row)
{
    char after_word = row->reason[strspn(row->reason, G_CSET_a_2_z G_CSET_DIGITS "_-")];
    return replay->takes_rows && !may_be_backfilled(replay, row) && !row->file && row->record &&
           after_word != '.' && after_word != ':' &&
           !g_str_has_prefix(row->reason, "its event time is NULL");
}

static bool is_replayed(void *data, const RejectedRow *row)
{
    return is_read_again(data, row) || is_whole_row(data, row);
}

static bool take_replayed(void *data, const RejectedRow *row)
{
    Replay *replay = data;
    if (is_read_again(replay, row) || !is_whole_row(replay, row))
        return is_read_again(replay, row);
    Batch *rows = replay->rows[row->has_number];
    column_append_text(&rows->columns[0], row->record, row->record_length);
    column_append_integer(&rows->columns[1], row->number);
    rows->rows++;
    if (row->has_number)
        replay->least_number = MIN(replay->least_number, row->number);
    return true;
}

static const Type *held_schema(Arena *arena)
{
    return type_struct(arena, VEC_OF(arena, Fields, { "record", type_of(T_STRING) },
                                     { "number", type_of(T_LONG) }));
}

/* The rows, with their numbers less the least for an arrival, in the table's columns. */
static Plan *parsed_rows(const Replay *replay, const Batch *held, Error *err)
{
    FlowBatch *batch = replay->batch;
    Arena *arena = batch->arena;
    const Type *schema = batch->metadata->schema;
    Plan *rows = plan_rows(arena, held_schema(arena), held);
    Fields plain = { 0 };
    EACH (field, schema->fields)
        PUSH(arena, plain, (Field){ field->name, field->type });
    Expr *parsed =
        CALL(arena, "from_json", expr_name(arena, "record"),
             expr_string(arena, type_sql(arena, type_struct(arena, plain))),
             CALL(arena, "map", expr_string(arena, "mode"), expr_string(arena, "FAILFAST")));
    if (!(parsed = bind_expression(batch->binder, rows, parsed, err)))
        return NULL;
    rows = plan_extend(arena, rows, parsed, "row");
    Exprs values = { 0 };
    EACH (field, plain)
        PUSH(arena, values,
             NEW(arena, Expr, EXPR_FIELD, .name = field->name,
                 .args = VEC_OF(arena, Exprs, expr_column(arena, LAST(rows->outputs)))));
    PUSH(arena, values,
         CALL(arena, "-", expr_name(arena, "number"),
              expr_integer(arena, type_of(T_LONG), replay->least_number)));
    EACH (value, values)
        if (!(*value = bind_expression(batch->binder, rows, *value, err)))
            return NULL;
    Names names = type_field_names(arena, schema);
    PUSH(arena, names, ARRIVAL_COLUMN);
    rows = plan_arriving_by_last(arena, plan_project(arena, rows, values, names));
    return quality_check_table(batch->quality, batch->binder, rows, NULL, rows->outputs, err);
}

bool replay_choose(FlowBatch *batch, const char **news, Error *err)
{
    Arena *arena = batch->arena;
    Losses undone = aside_rows_pending(batch, true);
    if (batch->sink || !batch->previous->content || (!undone.len && !batch->flow->replays))
        return true;
    Replay *replay =
        NEW(arena, Replay, batch, .lines = arena_string_table(arena), .undone = undone,
            .rows = { batch_new(arena, held_schema(arena)), batch_new(arena, held_schema(arena)) });
    EACH (loss, undone)
        if (!read_undone_again(replay, loss, err))
            return false;
    if (batch->flow->replays && !batch->stateful && !read_inputs_again(replay, err))
        return false;
    g_auto(Error) needs_input = { 0 }; /* a rule may name a column that the query dropped */
    replay->takes_rows =
        batch->flow->replays && !batch->cdc && parsed_rows(replay, replay->rows[0], &needs_input);
    if (!rejects_count(batch, is_replayed, replay, &batch->result->rows_replayed, err))
        return false;
    if (batch->result->rows_replayed || undone.len) {
        batch->replay = replay;
        *news = "rejected rows are replayed";
    }
    return true;
}

static bool is_aside([[maybe_unused]] void *data, const RejectedRow *row)
{
    return g_str_equal(row->reason, ASIDE_REASON);
}

bool replay_count(Arena *arena, const Flow *flow, ReplayCounts *counts, Error *err)
{
    FlowBatch *batch = reread_bind(arena, flow, err);
    const char *news;
    int64_t aside;
    if (!batch || !rejects_count(batch, is_aside, NULL, &aside, err))
        return false;
    if (!batch->recomputes && !flow_runs_once(flow) &&
        !(stateful_plan(batch, err) &&
          inputs_advance(batch->inputs, batch->rows, batch->state, &news, err) &&
          replay_choose(batch, &news, err)))
        return false;
    counts->replayed += batch->result->rows_replayed;
    counts->aside += aside;
    counts->others += side_row_count(arena, rejects_files(arena, batch->previous)) - aside -
                      batch->result->rows_replayed;
    return true;
}

static bool always([[maybe_unused]] const Plan *plan, [[maybe_unused]] void *data)
{
    return true;
}

bool replay_write(FlowBatch *batch, TableWrite *write, RejectedRows *rejected, Error *err)
{
    Replay *replay = batch->replay;
    if (!replay)
        return true;
    replay->least_number = INT64_MAX;
    if (!rejects_drop(batch, take_replayed, replay, rejected, err))
        return false;
    Plan *rows;
    if (replay->rows[0]->rows && !((rows = parsed_rows(replay, replay->rows[0], err)) &&
                                   write_append_unordered(write, rows, err)))
        return false;
    if (!replay->rows[1]->rows)
        return true;
    int64_t start = write_next_arrival(write);
    if (!(rows = parsed_rows(replay, replay->rows[1], err)) ||
        !write_append(write,
                      quality_number_rows(batch->quality, rows, replay->least_number, always, NULL),
                      err))
        return false;
    notes_place(batch, write, start, replay->least_number);
    return true;
}

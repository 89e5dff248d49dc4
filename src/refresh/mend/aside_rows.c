#include "refresh/mend/aside_rows.h"

#include "base/json.h"
#include "bind/clauses.h"
#include "exec/exec.h"
#include "refresh/mend/replay.h"
#include "source/aside.h"
#include "source/scan.h"

#include <inttypes.h>

static const char *member_of(Arena *arena, const Aside *aside)
{
    g_autofree char *place = g_uri_escape_string(aside->place, "/", false);
    return arena_printf(arena, "%" PRId64 " %" PRId64 " %" PRId64 " %s", aside->line, aside->size,
                        aside->modified, place);
}

/* A view that is computed afresh lists all of its rejected rows again. */
static bool has_dealt_with(const FlowBatch *batch, const Aside *aside)
{
    return !batch->recomputes && json_member(json_member(batch->previous->content, "aside"),
                                             member_of(batch->arena, aside));
}

static Loss loss_of(Arena *arena, const FileSource *source, const Aside *aside, const char *path)
{
    Loss loss = { { path, .rows = ranges_of(arena, aside->line, aside->line + 1) },
                  .aside = aside,
                  .source = source };
    const LandingFile *file = source_find_file(source, path);
    if (!aside->line)
        loss.input.rows =
            ranges_invert(arena, ranges_intersect(arena, file ? file->skipped : (Ranges){ 0 },
                                                  ranges_of(arena, 1, INT64_MAX)));
    return loss;
}

Losses aside_rows_pending(const FlowBatch *batch, bool undone)
{
    Arena *arena = batch->arena;
    const Asides *asides = batch->flow->asides;
    Losses losses = { 0 };
    if (!asides || !asides->list.len)
        return losses;
    FileSources sources = inputs_file_sources(batch->inputs);
    EACH (aside, asides->list) {
        if (aside->is_undone != undone || has_dealt_with(batch, aside) != undone)
            continue;
        EACH (source, sources) {
            const char *path =
                landing_place_path(arena, file_source_request(*source)->volumes, aside->place);
            if (source_shown_path(arena, *source, path))
                PUSH(arena, losses, loss_of(arena, *source, aside, path));
        }
    }
    return losses;
}

const LandingFile *aside_rows_file(const Loss *loss)
{
    const LandingFile *file = source_find_file(loss->source, loss->input.path);
    return file && aside_holds(loss->aside, loss->source, file) ? file : NULL;
}

typedef struct Rejecting {
    RejectedRows *rejected;
    const char *file;
    Error *err;
    /* For rows as JSON: */
    const Session *session;
    const Type *schema;
    const FlowOrigins *origins;
    int64_t shift;
} Rejecting;

static bool reject(const Rejecting *to, int64_t line, const char *record, Error *err)
{
    RejectedRow row = { ASIDE_REASON, to->file, line, record, record ? strlen(record) : 0 };
    return rejected_add(to->rejected, &row, err);
}

static void reject_record(void *data, const RejectedRecord *record)
{
    const Rejecting *to = data;
    if (!to->err->code)
        reject(to, record->line, record->text, to->err);
}

static bool reject_rows(void *data, const Batch *batch, Error *err)
{
    const Rejecting *to = data;
    g_autoptr(GString) record = g_string_new(NULL);
    for (int64_t row = 0; row < batch->rows; row++) {
        int64_t line = VALUES(int64_t, &batch->columns[batch->width - 1])[row] + to->shift;
        if (to->origins && !origins_find(to->origins, origins_number_at(to->origins, line), &line))
            line = 0;
        quality_append_row(g_string_truncate(record, 0), to->session, to->schema, batch->columns,
                           row);
        if (!reject(to, line, record->str, err))
            return false;
    }
    return true;
}

bool aside_rows_reject_plan(const FlowBatch *batch, Plan *rows, const char *file,
                            const FlowOrigins *origins, int64_t shift, RejectedRows *rejected,
                            Error *err)
{
    Session *session = batch->flow->session;
    Rejecting to = {
        rejected, file, err, session, plan_schema(batch->arena, rows), origins, shift
    };
    return exec_stream(session, plan_with_arrival(batch->arena, rows), reject_rows, &to, err);
}

static bool reject_parquet(const FlowBatch *batch, const Loss *loss, LandingFile file,
                           RejectedRows *rejected, Error *err)
{
    Arena *arena = batch->arena;
    file.skipped = ranges_invert(arena, loss->input.rows);
    FileSource *source = source_of_file(arena, loss->source, &file, err);
    if (!source)
        return false;
    Scan *scan = NEW(arena, Scan, .name = file.shown, .source = source);
    return aside_rows_reject_plan(batch,
                                  plan_file_scan(arena, file_source_schema(source), scan, NOWHERE),
                                  file.shown, NULL, 1, rejected, err);
}

/* A file may be set aside just because it cannot be read, and then has one row without a record. */
bool aside_rows_reject(const FlowBatch *batch, const Loss *loss, RejectedRows *rejected, Error *err)
{
    const LandingFile *file = source_find_file(loss->source, loss->input.path);
    Rejecting to = { rejected, file->shown, err };
    g_auto(Error) unreadable = { 0 };
    bool is_read = file_scan_is_parquet(loss->source)
                       ? reject_parquet(batch, loss, *file, rejected, &unreadable)
                       : source_list_records(loss->source, file, loss->input.rows, reject_record,
                                             &to, &unreadable);
    if (error_is(&unreadable, "IO_ERROR") || error_is(&unreadable, "OPERATION_CANCELED"))
        error_move(err, &unreadable);
    return !err->code && (is_read || reject(&to, loss->aside->line, NULL, err));
}

void aside_rows_note(const FlowBatch *batch, json_object *state, bool restored)
{
    json_object *last = json_member(batch->previous->content, "aside"), *next = NULL;
    AsideList asides = batch->flow->asides ? batch->flow->asides->list : (AsideList){ 0 };
    if (!last && !asides.len)
        return;
    if (!last || json_object_deep_copy(last, &next, NULL) != 0)
        next = json_object_new_object();
    EACH (aside, asides) {
        if (!aside->is_undone)
            json_set_boolean(next, member_of(batch->arena, aside), true);
        else if (restored)
            json_object_object_del(next, member_of(batch->arena, aside));
    }
    json_object_object_add(state, "aside", next);
}

bool aside_rows_write(FlowBatch *batch, RejectedRows *rejected, Error *err)
{
    if (batch->recomputes && batch->result->strategy != STRATEGY_RECOMPUTE)
        return true;
    Losses losses = aside_rows_pending(batch, false);
    EACH (loss, losses)
        if (aside_rows_file(loss) && !aside_rows_reject(batch, loss, rejected, err))
            return false;
    if (!batch->recomputes && inputs_file_sources(batch->inputs).len)
        aside_rows_note(batch, batch->state, true);
    for (const char *const *key = (const char *[]){ "mended", BACKFILLED_MEMBER, NULL }; *key;
         key++)
        if (json_member(batch->previous->content, *key))
            json_object_object_add(batch->state, *key,
                                   json_object_get(json_member(batch->previous->content, *key)));
    return true;
}

/* A state's "origins" has the `next` number, the `version` that its last rows were meant for, and a
 * `text`, which goes on from that of its .origins files. Fields are percent-encoded, between tabs:
 *
 *     T folder name id                              the table of the lines below
 *     t number count arrival                        rows of it
 *     D folder shown                                the folder of the lines below
 *     f number count size modified name line-map    a file in it; p for some of its lines
 *     B number start end                            arrivals in the flow's own table
 *     M shift                                       which the commit moved up by that much */
#include "refresh/mend/origin_notes.h"

#include "base/json.h"
#include "catalog/paths.h"
#include "refresh/stream/stateful.h"
#include "source/aside.h"
#include "source/parquet_rows.h"
#include "source/picks.h"
#include "source/scan.h"
#include "spark/cluster.h"
#include "store/store.h"
#include "write/withdrawal.h"

#include <inttypes.h>

enum { MOST_TEXT_IN_STATE = 8 << 10 };

typedef struct Numbered {
    const Scan *scan;
    int64_t first;
    Range arrivals; /* in a table */
} Numbered;

typedef struct OriginNotes {
    Scans scans;
    VEC(Numbered) inputs;
    int64_t count;
    VEC(Placing) placings;
    bool is_remote; /* the numbers only keep the order, and lead to no line */
    bool is_merged; /* by operators, so that only late rows have numbers */
} OriginNotes;

static bool can_number(const Scan *scan)
{
    if (scan->source)
        return true;
    DeltaFiles files = scan->snapshot ? delta_scan_files(scan) : (DeltaFiles){ 0 };
    return scan->snapshot && !scan->constants.len &&
           (!files.len || files_arrival_bounds(files).end);
}

static void number_scan(Arena *arena, OriginNotes *notes, Scan *scan)
{
    Range bounds = scan->source ? (Range){ 0 } : files_arrival_bounds(delta_scan_files(scan));
    EACH (known, notes->inputs)
        if (scan->source ? known->scan->source == scan->source
                         : known->scan->snapshot && g_str_equal(known->scan->name, scan->name) &&
                               memcmp(&known->arrivals, &bounds, sizeof bounds) == 0) {
            scan->first_arrival = known->first;
            return;
        }
    PUSH(arena, notes->inputs, (Numbered){ scan, notes->count, bounds });
    scan->first_arrival = notes->count;
    if (!scan->source)
        notes->count += bounds.end - bounds.start;
    else if (notes->is_remote && !file_scan_is_parquet(scan->source))
        notes->count += spark_arrival_span(scan->source);
    else
        notes->count = source_number_rows(scan->source, notes->count);
}

bool notes_number(FlowBatch *batch, Scans scans)
{
    EACH (scan, scans)
        if (!can_number(*scan))
            return false;
    batch->notes =
        scans.len ? NEW(batch->arena, OriginNotes, scans, .is_remote = batch->flow->session->remote)
                  : NULL;
    EACH (scan, scans)
        number_scan(batch->arena, batch->notes, *scan);
    return scans.len;
}

/* The rows of a view must tie alike under every strategy, so a union of them is left as it is. */
void notes_begin(FlowBatch *batch)
{
    Arena *arena = batch->arena;
    Strategy strategy = batch->result->strategy;
    bool is_merged = stateful_merges_rows(batch);
    if (batch->sink || strategy == STRATEGY_SKIP ||
        (batch->recomputes && strategy != STRATEGY_RECOMPUTE) ||
        (is_merged && !batch->previous->content))
        return;
    Scans scans = { 0 }, all = plan_scans(arena, batch->rows);
    EACH (scan, all)
        if (batch->stateful && (*scan)->streaming)
            PUSH(arena, scans, *scan);
    if (!batch->stateful)
        scans = plan_arrival_scans(arena, batch->rows);
    if ((!batch->recomputes || scans.len == 1) && notes_number(batch, scans))
        batch->notes->is_merged = is_merged;
    if (batch->flow->session->remote)
        batch->notes = NULL;
}

/* What an operator has held comes with the arrival that it had. */
static bool is_numbered(const Plan *rows, void *data)
{
    const FlowBatch *batch = data;
    Scans scans = plan_arrival_scans(batch->arena, rows);
    EACH (scan, scans) {
        bool is_known =
            (*scan)->kept && (*scan)->arrival && batch->stateful && !batch->notes->is_merged;
        EACH (numbered, batch->notes->scans)
            is_known |= (*numbered)->arrival == (*scan)->arrival;
        if (!is_known)
            return false;
    }
    return scans.len;
}

static const json_object *saved_origins(const FlowBatch *batch)
{
    bool is_afresh = batch->recomputes && batch->result->strategy == STRATEGY_RECOMPUTE;
    return is_afresh ? NULL : json_member(batch->previous->content, "origins");
}

int64_t notes_first_number(const FlowBatch *batch)
{
    return json_integer(saved_origins(batch), "next", 0);
}

Attribute *notes_expose(FlowBatch *batch, Plan **rows)
{
    return batch->notes && is_numbered(*rows, batch) ? plan_expose_arrival(batch->arena, rows)
                                                     : NULL;
}

void notes_follow(FlowBatch *batch)
{
    if (batch->notes && batch->notes->is_merged)
        return;
    if (batch->notes && !is_numbered(batch->rows, batch))
        batch->notes = NULL;
    if (batch->notes)
        batch->rows = quality_number_rows(batch->quality, batch->rows, notes_first_number(batch),
                                          is_numbered, batch);
}

void notes_place(FlowBatch *batch, const TableWrite *write, int64_t start, int64_t number)
{
    if (write_next_arrival(write) == start || (batch->notes && batch->notes->is_merged))
        return;
    batch->notes = batch->notes ?: NEW_ARRAY(batch->arena, OriginNotes, 1);
    PUSH(batch->arena, batch->notes->placings,
         (Placing){ { start, write_next_arrival(write) }, number });
}

typedef struct Printer {
    Arena *arena;
    const Catalog *catalog;
    GString *text, *header;
    int64_t first;
} Printer;

static void print_text(GString *out, const char *text)
{
    g_string_append_uri_escaped(g_string_append_c(out, '\t'), text, "/:= ", false);
}

/* Unless it is the last that the text has. */
static void print_header(Printer *printer, const char *kind, Names fields)
{
    g_string_assign(printer->header, kind);
    EACH (field, fields)
        print_text(printer->header, *field);
    g_string_append_c(printer->header, '\n');
    const char *start = printer->text->str, *line = start + printer->text->len;
    while (line > start &&
           (--line, (*line != 'T' && *line != 'D') || (line > start && line[-1] != '\n')))
        continue;
    if (!g_str_has_prefix(line, printer->header->str))
        g_string_append(printer->text, printer->header->str);
}

static void print_table(Printer *printer, const Numbered *input)
{
    Arena *arena = printer->arena;
    const DeltaSnapshot *table = input->scan->snapshot;
    const char *home = catalog_home(printer->catalog), *folder = table->location;
    if (g_str_has_prefix(folder, home) && folder[strlen(home)] == '/')
        folder = arena_printf(arena, ".%s", folder + strlen(home));
    print_header(printer, "T", VEC_OF(arena, Names, folder, input->scan->name, table->metadata.id));
    g_string_append_printf(printer->text, "t\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n",
                           printer->first + input->first,
                           input->arrivals.end - input->arrivals.start, input->arrivals.start);
}

static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 - path : 0;
}

static void print_files(Printer *printer, const FileSource *source, int64_t end)
{
    Arena *arena = printer->arena;
    LandingFiles files = file_scan_files(source);
    const char *volumes = file_source_request(source)->volumes;
    for (int i = 0; i < files.len; i++) {
        const LandingFile *file = &files.items[i];
        size_t length = folder_length(file->path);
        if (!i || length != folder_length(file[-1].path) ||
            memcmp(file->path, file[-1].path, length) != 0)
            print_header(
                printer, "D",
                VEC_OF(arena, Names,
                       landing_place(arena, volumes, arena_strndup(arena, file->path, length)),
                       arena_strndup(arena, file->shown, folder_length(file->shown))));
        g_string_append_printf(printer->text, "%c\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64,
                               file->is_part ? 'p' : 'f', printer->first + file->first_arrival,
                               (i + 1 < files.len ? file[1].first_arrival : end) -
                                   file->first_arrival,
                               file->size, file->modified);
        print_text(printer->text, file->path + length);
        g_string_append_c(printer->text, '\t');
        g_string_append_c(g_string_append(printer->text, source_line_map(arena, source, i)), '\n');
    }
}

static void print_notes(const FlowBatch *batch, int64_t first, GString *text)
{
    const OriginNotes *notes = batch->notes;
    Printer printer = { batch->arena, batch->flow->session->catalog, text,
                        arena_string(batch->arena), first };
    EACH (input, notes->inputs) {
        int64_t end = input == &LAST(notes->inputs) ? notes->count : input[1].first;
        if (input->scan->source)
            print_files(&printer, input->scan->source, end);
        else if (end > input->first)
            print_table(&printer, input);
    }
    EACH (placing, notes->placings)
        g_string_append_printf(text, "B\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n",
                               placing->first_number, placing->arrivals.start,
                               placing->arrivals.end);
}

FlowOrigins *notes_origins(const FlowBatch *batch)
{
    FlowOrigins *origins = NEW_ARRAY(batch->arena, FlowOrigins, 1);
    g_autoptr(GString) text = g_string_new(NULL);
    if (batch->notes)
        print_notes(batch, 0, text);
    origins_parse(batch->arena, batch->flow->session, text->str, origins);
    return origins;
}

/* Each file stays over twice the size of the next. */
static bool spill(const FlowBatch *batch, TableWrite *write, GString *text, Names *files,
                  Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    for (; files->len; files->len--) {
        const char *path = store_join(arena, batch->target->location, LAST(*files)), *earlier;
        StoreEntry file;
        if (!store_stat(path, &file, err))
            return false;
        if ((size_t)file.size / 2 > text->len)
            break;
        if (!(earlier = origins_read_file(arena, batch->target, LAST(*files), err)))
            return false;
        g_string_prepend(text, earlier);
    }
    PUSH(batch->arena, *files,
         state_put_file(write, batch->flow->name, origins_extension(arena, text->str), text->str,
                        text->len, err));
    g_string_truncate(text, 0);
    return LAST(*files);
}

bool notes_save(FlowBatch *batch, TableWrite *write, Error *err)
{
    const json_object *saved = saved_origins(batch);
    const OriginNotes *notes = batch->notes;
    if (!saved && !notes)
        return true;
    g_autoptr(GString) text = g_string_new(json_string(saved, "text"));
    Names files = saved ? origins_files(batch->arena, batch->previous) : (Names){ 0 };
    int64_t shift = saved ? origins_last_shift(batch->target, batch->previous) : 0;
    if (shift)
        g_string_append_printf(text, "M\t%" PRId64 "\n", shift);
    if (notes)
        print_notes(batch, notes_first_number(batch), text);
    if (text->len > MOST_TEXT_IN_STATE && !spill(batch, write, text, &files, err))
        return false;
    json_object *origins = json_object_new_object();
    json_set_integer(origins, "next", notes_first_number(batch) + (notes ? notes->count : 0));
    if (notes && notes->placings.len)
        json_set_integer(origins, "version", batch->target->version + 1);
    json_set_string(origins, "text", text->str);
    json_object_object_add(batch->state, "origins", origins);
    PUSH_ALL(batch->arena, batch->side_files, files);
    return true;
}

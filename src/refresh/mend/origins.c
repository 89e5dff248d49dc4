#include "refresh/mend/origins.h"

#include "base/checksum.h"
#include "base/json.h"
#include "base/remedies.h"
#include "catalog/paths.h"
#include "delta/history.h"
#include "source/aside.h"
#include "store/store.h"

enum { MOST_FIELDS = 7 };

typedef struct Parser {
    Arena *arena;
    const char *home, *volumes;
    Stretch source; /* the table or the folder that the last header named */
    char *fields[MOST_FIELDS];
} Parser;

static int64_t number_field(const Parser *parser, int position)
{
    return g_ascii_strtoll(parser->fields[position], NULL, 10);
}

static const char *text_field(const Parser *parser, int position)
{
    g_autofree char *text = g_uri_unescape_string(parser->fields[position], NULL);
    return arena_strdup(parser->arena, text ?: "");
}

static Stretch parse_stretch(const Parser *parser)
{
    Stretch stretch = parser->source;
    stretch.numbers.start = number_field(parser, 1);
    stretch.numbers.end = stretch.numbers.start + number_field(parser, 2);
    if (stretch.table_id) {
        stretch.first_arrival = number_field(parser, 3);
        return stretch;
    }
    const char *name = text_field(parser, 5);
    stretch.path = arena_printf(parser->arena, "%s%s", stretch.path, name);
    stretch.shown = arena_printf(parser->arena, "%s%s", stretch.shown, name);
    stretch.size = number_field(parser, 3);
    stretch.modified = number_field(parser, 4);
    stretch.is_part = *parser->fields[0] == 'p';
    stretch.lines = line_map_parse(parser->arena, parser->fields[6]);
    return stretch;
}

/* `table_id` is NULL for a file. */
static const Stretch *last_stretch(const FlowOrigins *origins, const char *path,
                                   const char *table_id)
{
    int after = GPOINTER_TO_INT(g_hash_table_lookup(origins->lasts, table_id ?: path));
    return after ? &origins->stretches.items[after - 1] : NULL;
}

static const Stretch *earlier_stretch(const FlowOrigins *origins, const Stretch *stretch)
{
    return stretch->earlier < 0 ? NULL : &origins->stretches.items[stretch->earlier];
}

static void add_stretch(Arena *arena, FlowOrigins *origins, Stretch stretch)
{
    char *input = (char *)(stretch.table_id ?: stretch.path);
    stretch.earlier = GPOINTER_TO_INT(g_hash_table_lookup(origins->lasts, input)) - 1;
    PUSH(arena, origins->stretches, stretch);
    g_hash_table_insert(origins->lasts, input, GINT_TO_POINTER(origins->stretches.len));
}

static void move_last_placing(FlowOrigins *origins, int64_t shift)
{
    if (!origins->placings.len)
        return;
    LAST(origins->placings).arrivals.start += shift;
    LAST(origins->placings).arrivals.end += shift;
}

static void parse_line(Parser *parser, FlowOrigins *origins)
{
    Arena *arena = parser->arena;
    switch (*parser->fields[0]) {
    case 'T': {
        const char *path = text_field(parser, 1);
        parser->source =
            (Stretch){ .path = *path == '.' ? store_join(arena, parser->home, path + 2) : path,
                       text_field(parser, 2),
                       text_field(parser, 3) };
        break;
    }
    case 'D':
        parser->source =
            (Stretch){ .path = landing_place_path(arena, parser->volumes, text_field(parser, 1)),
                       text_field(parser, 2) };
        break;
    case 'B':
        PUSH(arena, origins->placings,
             (Placing){ { number_field(parser, 2), number_field(parser, 3) },
                        number_field(parser, 1) });
        break;
    case 'M':
        move_last_placing(origins, number_field(parser, 1));
        break;
    case 't':
    case 'f':
    case 'p':
        if (parser->source.path)
            add_stretch(arena, origins, parse_stretch(parser));
        break;
    default:
        break;
    }
}

void origins_parse(Arena *arena, const Session *session, const char *text, FlowOrigins *origins)
{
    Parser parser = { arena, catalog_home(session->catalog),
                      catalog_volumes_folder(arena, session->catalog) };
    if (!origins->lasts)
        origins->lasts = arena_string_table(arena);
    for (char *rest = arena_strdup(arena, text), *line; (line = strsep(&rest, "\n"));) {
        for (int i = 0; i < MOST_FIELDS; i++)
            parser.fields[i] = strsep(&line, "\t") ?: "";
        parse_line(&parser, origins);
    }
}

Names origins_files(Arena *arena, const FlowState *state)
{
    Names files = { 0 };
    EACH (file, state->side_files)
        if (g_str_has_suffix(*file, ".origins"))
            PUSH(arena, files, *file);
    return files;
}

const char *origins_extension(Arena *arena, const char *text)
{
    return arena_printf(arena, "%016" G_GINT64_MODIFIER "x.origins",
                        checksum_of(text, strlen(text)));
}

const char *origins_read_file(Arena *arena, const DeltaSnapshot *table, const char *name,
                              Error *err)
{
    const char *path = store_join(arena, table->location, name);
    const char *text = store_read(arena, path, NULL, err);
    if (text ? g_str_has_suffix(name, origins_extension(arena, text))
             : !error_is(err, "PATH_NOT_FOUND"))
        return text;
    fail(err, "FLOW_STATE_DAMAGED", NOWHERE, "%s, which says where rows came from, is %s", path,
         text ? "damaged" : "missing");
    return error_hint(err, FILE_REMEDY);
}

int64_t origins_last_shift(const DeltaSnapshot *table, const FlowState *state)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) cleaned = { 0 };
    int64_t first = json_integer(json_member(state->content, "origins"), "version", table->version);
    DeltaCommits commits;
    for (int64_t version = first;
         first < table->version && version <= table->version &&
         delta_commits_between(arena, table, version, version, &commits, &cleaned);
         version++)
        EACH (txn, commits.items->txns)
            if (txn->version == state->version) {
                int64_t shift = 0;
                EACH (file, commits.items->adds)
                    shift = (*file)->deleted ? shift : MAX(shift, (*file)->arrival_shift);
                return shift;
            }
    return 0;
}

FlowOrigins *origins_load(Arena *arena, const Session *session, const DeltaSnapshot *table,
                          const FlowState *state, Error *err)
{
    FlowOrigins *origins = NEW_ARRAY(arena, FlowOrigins, 1);
    Names files = origins_files(arena, state);
    EACH (file, files) {
        g_autoptr(Arena) scratch = arena_new();
        const char *text = origins_read_file(scratch, table, *file, err);
        if (!text)
            return NULL;
        origins_parse(arena, session, text, origins);
    }
    origins_parse(arena, session, json_string(json_member(state->content, "origins"), "text") ?: "",
                  origins);
    move_last_placing(origins, origins_last_shift(table, state));
    return origins;
}

static int first_stretch_past(const FlowOrigins *origins, int64_t number)
{
    int low = 0, high = origins->stretches.len;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (origins->stretches.items[middle].numbers.end > number)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const Stretch *origins_find(const FlowOrigins *origins, int64_t number, int64_t *row)
{
    int at = first_stretch_past(origins, number);
    if (at == origins->stretches.len || origins->stretches.items[at].numbers.start > number)
        return NULL;
    const Stretch *stretch = &origins->stretches.items[at];
    int64_t offset = number - stretch->numbers.start;
    *row =
        stretch->table_id ? stretch->first_arrival + offset : line_map_line(stretch->lines, offset);
    return stretch;
}

const Stretch *origins_last_load(const FlowOrigins *origins, const char *path)
{
    return last_stretch(origins, path, NULL);
}

static void add_lines(Arena *arena, const Stretch *stretch, Ranges offsets, Ranges *lines)
{
    EACH (range, offsets)
        for (int64_t offset = range->start, line; offset < range->end; offset++)
            if ((line = line_map_line(stretch->lines, offset)))
                ranges_add(arena, lines, line, line + 1);
}

InputRowsList origins_inputs(Arena *arena, const FlowOrigins *origins, Ranges numbers)
{
    InputRowsList inputs = { 0 };
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (stretch, origins->stretches) {
        Ranges offsets = { 0 };
        ranges_move(arena, &offsets, numbers, stretch->numbers,
                    stretch->first_arrival - stretch->numbers.start);
        if (!offsets.len)
            continue;
        char *key = (char *)(stretch->table_id ?: stretch->path);
        if (!g_hash_table_contains(positions, key)) {
            g_hash_table_insert(positions, key, GINT_TO_POINTER(inputs.len));
            PUSH(arena, inputs, (InputRows){ stretch->path, stretch->table_id });
        }
        Ranges *rows = &inputs.items[GPOINTER_TO_INT(g_hash_table_lookup(positions, key))].rows;
        if (stretch->table_id)
            PUSH_ALL(arena, *rows, offsets);
        else
            add_lines(arena, stretch, offsets, rows);
    }
    EACH (input, inputs)
        ranges_settle(&input->rows);
    return inputs;
}

static void add_numbers(Arena *arena, const FlowOrigins *origins, InputRows input, Ranges *numbers)
{
    for (const Stretch *stretch = last_stretch(origins, input.path, input.table_id); stretch;
         stretch = earlier_stretch(origins, stretch)) {
        int64_t shift = stretch->numbers.start - stretch->first_arrival;
        if (input.table_id) {
            ranges_move(arena, numbers, input.rows,
                        (Range){ stretch->first_arrival, stretch->numbers.end - shift }, shift);
        } else if (ranges_contain(input.rows, 0)) {
            ranges_add(arena, numbers, stretch->numbers.start, stretch->numbers.end);
        } else {
            line_map_offsets(arena, stretch->lines, input.rows, shift, numbers);
            if (!stretch->is_part)
                break;
        }
    }
}

void origins_numbers(Arena *arena, const FlowOrigins *origins, InputRowsList inputs,
                     Ranges *numbers)
{
    EACH (input, inputs)
        add_numbers(arena, origins, *input, numbers);
    ranges_settle(numbers);
}

Ranges origins_covered(Arena *arena, const FlowOrigins *origins, const char *table_id)
{
    Ranges covered = { 0 };
    for (const Stretch *stretch = last_stretch(origins, NULL, table_id); stretch;
         stretch = earlier_stretch(origins, stretch))
        ranges_add(arena, &covered, stretch->first_arrival,
                   stretch->first_arrival + stretch->numbers.end - stretch->numbers.start);
    ranges_settle(&covered);
    return covered;
}

Ranges origins_arrivals(Arena *arena, const FlowOrigins *origins, Ranges numbers)
{
    Ranges arrivals = { 0 };
    EACH (placing, origins->placings) {
        int64_t shift = placing->arrivals.start - placing->first_number;
        ranges_move(arena, &arrivals, numbers,
                    (Range){ placing->first_number, placing->arrivals.end - shift }, shift);
    }
    ranges_settle(&arrivals);
    return arrivals;
}

Ranges origins_numbers_at(Arena *arena, const FlowOrigins *origins, Ranges arrivals)
{
    Ranges numbers = { 0 };
    EACH (placing, origins->placings)
        ranges_move(arena, &numbers, arrivals, placing->arrivals,
                    placing->first_number - placing->arrivals.start);
    ranges_settle(&numbers);
    return numbers;
}

int64_t origins_number_at(const FlowOrigins *origins, int64_t arrival)
{
    int low = 0, high = origins->placings.len;
    while (low < high) {
        int middle = low + (high - low) / 2;
        const Placing *placing = &origins->placings.items[middle];
        if (arrival < placing->arrivals.start)
            high = middle;
        else if (arrival >= placing->arrivals.end)
            low = middle + 1;
        else
            return placing->first_number + arrival - placing->arrivals.start;
    }
    return -1;
}

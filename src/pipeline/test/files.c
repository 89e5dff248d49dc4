/* pipeline/test/files.c: writes a test's landing files when their reader shows their format. */
#include "pipeline/test/stage.h"

#include "pipeline/test/values.h"
#include "source/listing.h"
#include "store/copy.h"
#include "store/store.h"

#include <fcntl.h>
#include <sys/stat.h>

#define GLOB_CHARACTERS "*?[{"

bool stage_is_file(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && dot[1] && !strchr(dot, '/') && !strpbrk(path, GLOB_CHARACTERS);
}

/* Files arrive by their times, which are so made to follow the test's order. */
static bool set_arrival(const Stage *stage, Delivery *delivery, const char *path, Error *err)
{
    int64_t micros = (stage->stand_ins.now ?: stage->opened) -
                     (stage->deliveries.len - (delivery - stage->deliveries.items)) * 1000;
    struct timespec time = { micros / G_USEC_PER_SEC, micros % G_USEC_PER_SEC * 1000 };
    delivery->is_pending = false;
    return utimensat(AT_FDCWD, path, (struct timespec[]){ time, time }, 0) == 0 ||
           fail_errno(err, "set the time of", path);
}

bool stage_write_text(Stage *stage, Delivery *delivery, const char *path, const char *text,
                      Error *err)
{
    return store_replace(path, text, strlen(text), err) && set_arrival(stage, delivery, path, err);
}

/* A name that the pattern matches, with `word` for each of its stars. */
static char *instantiate(Arena *arena, const char *pattern, const char *word)
{
    GString *name = arena_string(arena);
    for (const char *at = pattern; *at; at++) {
        const char *close = *at == '{' ? strchr(at, '}') : *at == '[' ? strchr(at, ']') : NULL;
        if (close) {
            g_string_append_len(name, at + 1, *at == '{' ? strcspn(at + 1, ",}") : 1);
            at = close;
        } else if (*at == '*' || *at == '?') {
            g_string_append(name, *at == '*' ? word : "0");
        } else {
            g_string_append_c(name, *at);
        }
    }
    return name->str;
}

/* The part of a reader's path before the first name that has a glob. */
static char *fixed_part(Arena *arena, const char *path)
{
    size_t length = strcspn(path, GLOB_CHARACTERS);
    while (path[length] && length && path[length] != '/')
        length--;
    return arena_strndup(arena, path, length);
}

static const char *path_for(const Stage *stage, const Delivery *delivery, const char *reader,
                            const ReadOptions *options)
{
    Arena *arena = stage->arena;
    if (stage_is_file(delivery->shown))
        return delivery->name;
    const char *word = arena_printf(arena, "part-%03d", (int)(delivery - stage->deliveries.items));
    const char *wanted = store_path_starts(reader, delivery->name) ? reader : delivery->name;
    const char *path = instantiate(arena, wanted, word), *last = strrchr(wanted, '/');
    if (strchr(last, '.') && strpbrk(last, GLOB_CHARACTERS))
        return path;
    const char *extension =
        format_name(options->format == FORMAT_UNKNOWN ? FORMAT_JSON : options->format);
    const char *name = instantiate(
        arena, options->listing.name_filter ?: arena_printf(arena, "*.%s", extension), word);
    return store_join(arena, g_str_equal(last, "/*") ? store_parent(arena, path) : path, name);
}

/* A NULL cell is NULL. */
static void append_cell(GString *out, const CsvOptions *csv, const char *separator,
                        const char *cell)
{
    if (!cell) {
        g_string_append(out, csv->null_value ?: "");
        return;
    }
    bool is_quoted = csv->quote && (!*cell || strstr(cell, separator) || strchr(cell, csv->quote) ||
                                    strpbrk(cell, "\r\n") || *cell == csv->comment);
    if (!is_quoted) {
        g_string_append(out, cell);
        return;
    }
    char escape = csv->escape ?: csv->quote;
    g_string_append_c(out, csv->quote);
    for (; *cell; cell++) {
        if (*cell == csv->quote || *cell == escape)
            g_string_append_c(out, escape);
        g_string_append_c(out, *cell);
    }
    g_string_append_c(out, csv->quote);
}

static void append_line(GString *out, const ReadOptions *options, Names cells)
{
    const char *separator = options->csv.separator ?: ",";
    EACH (cell, cells) {
        if (cell != cells.items)
            g_string_append(out, separator);
        append_cell(out, &options->csv, separator, *cell);
    }
    g_string_append(out, options->line_separator ?: "\n");
}

static bool append_csv(Arena *arena, GString *out, const Delivery *delivery,
                       const ReadOptions *options, const Type *schema, Error *err)
{
    const Yaml *rows = delivery->input->rows;
    schema = schema ?: values_widen(arena, type_of(T_VOID), rows)->element;
    for (int i = 0; i < options->csv.skip_rows; i++)
        append_line(out, options, VEC_OF(arena, Names, "skipped"));
    if (options->csv.header == CHOICE_YES ||
        (options->csv.header == CHOICE_OPEN && options->auto_loader))
        append_line(out, options, type_field_names(arena, schema));
    EACH (row, rows->children) {
        Names cells = { NEW_ARRAY(arena, const char *, schema->fields.len), schema->fields.len };
        EACH (cell, (*row)->children) {
            int at = values_field(schema, *cell, delivery->shown, err);
            if (at < 0)
                return false;
            cells.items[at] = (*cell)->kind == YAML_NULL ? NULL : values_text(arena, *cell);
        }
        append_line(out, options, cells);
    }
    return true;
}

static void append_json(GString *out, const Yaml *rows, const ReadOptions *options)
{
    if (options->multi_line == CHOICE_YES)
        return values_append_json(out, rows);
    EACH (row, rows->children) {
        values_append_json(out, *row);
        g_string_append(out, options->line_separator ?: "\n");
    }
}

/* A Delta table with `format` NULL. */
static bool save_typed(Stage *stage, const Delivery *delivery, const char *folder,
                       const char *format, const Type *read_as, Error *err)
{
    Defined defined = { read_as ? read_as->fields : (Fields){ 0 } };
    const Type *schema = stage_schema(stage, delivery, defined, err);
    const Batch *rows = schema ? values_batch(stage->arena, delivery->input->rows, schema,
                                              delivery->shown, stage->session->zone, err)
                               : NULL;
    return rows && stage_save(stage, (TableDefinition){ .format = format, .location = folder },
                              delivery->input, schema, rows, err);
}

static bool write_parquet(Stage *stage, Delivery *delivery, const char *path, const Type *read_as,
                          Error *err)
{
    Arena *arena = stage->arena;
    const char *folder = store_join(arena, store_parent(arena, path), "_parts");
    Names names;
    if (!save_typed(stage, delivery, folder, "parquet", read_as, err) ||
        !store_list_names(arena, folder, &names, err))
        return false;
    EACH (name, names)
        if (g_str_has_suffix(*name, ".parquet") &&
            !store_rename(store_join(arena, folder, *name), path, err))
            return false;
    return store_delete_tree(folder, err) && set_arrival(stage, delivery, path, err);
}

static bool write_delivery(Stage *stage, Delivery *delivery, const FileRequest *request,
                           const char *reader, Error *err)
{
    Arena *arena = stage->arena;
    const TestInput *input = delivery->input;
    delivery->is_pending = false;
    if (input->rows && name_equal(options_get(request->options, "format") ?: "", "delta"))
        return save_typed(stage, delivery, delivery->name, NULL, NULL, err);
    const ReadOptions *options = read_options_new(arena, request, err);
    if (!options || (input->rows && !input->rows->children.len))
        return options;
    const char *path = path_for(stage, delivery, reader, options);
    if (input->text)
        return stage_write_text(stage, delivery, path, input->text, err);
    GString *text = arena_string(arena);
    FileFormat format = options->format;
    if (format == FORMAT_UNKNOWN)
        format = listing_format((LandingFiles){ &(LandingFile){ path, path }, 1 });
    if (format == FORMAT_PARQUET)
        return write_parquet(stage, delivery, path, request->schema, err);
    if (format == FORMAT_JSON)
        append_json(text, input->rows, options);
    else if (format != FORMAT_CSV)
        return fail(err, TEST_INVALID, input->span,
                    "rows cannot be written in the format of %s: give its text", delivery->shown);
    else if (!append_csv(arena, text, delivery, options, request->schema, err))
        return false;
    return stage_write_text(stage, delivery, path, text->str, err);
}

static bool serve_path(Stage *stage, const FileRequest *request, Option path, Error *err)
{
    Arena *arena = stage->arena;
    const char *fixed = fixed_part(arena, path.key);
    if (names_find(stage->asked, path.value) < 0)
        PUSH(arena, stage->asked, arena_strdup(arena, path.value));
    EACH (delivery, stage->deliveries) {
        if (delivery->input->kind != INPUT_FILES || !store_path_starts(delivery->name, fixed))
            continue;
        delivery->is_read = true;
        if (delivery->is_pending && !write_delivery(stage, delivery, request, path.key, err))
            return false;
    }
    return stage_is_file(fixed) || store_exists(fixed) || store_make_folder(fixed, err);
}

bool stage_open_files(void *data, [[maybe_unused]] Arena *arena, FileRequest *request, Error *err)
{
    Stage *stage = data;
    G_REC_MUTEX_AUTO_LOCK(&stage->lock, locked);
    stage->has_inferred |= !request->schema;
    request->listings = NULL;
    EACH (more, request->more_paths)
        if (!serve_path(stage, request, *more, err))
            return false;
    return serve_path(stage, request, (Option){ request->path, request->shown_path }, err);
}

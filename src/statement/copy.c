/* statement/copy.c: COPY INTO. The record of the files that a table has loaded is kept as a flow's
 * state is, so it changes in the commit that adds their rows. */
#include "sql/copy.h"

#include "source/loaded.h"
#include "statement/edit.h"
#include "store/store.h"
#include "write/conform.h"
#include "write/metadata.h"
#include "write/reads.h"
#include "write/state.h"

#define COPY_FLOW "_copy_into"

typedef struct Load {
    Edit *edit;
    bool force;
    json_object *memory;
    LandingFiles chosen; /* under the paths that the memory knows */
    bool listed;
} Load;

/* Files in the lakehouse are known by their place in it, so that it can be moved. */
static Listing known_as(const Load *load, LandingFiles files)
{
    Arena *arena = load->edit->arena;
    const char *home = store_join(arena, catalog_home(load->edit->run->session->catalog), "");
    Listing listing = { "", "" };
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < files.len; i++) {
        LandingFile file = files.items[i];
        file.path += g_str_has_prefix(file.path, home) ? strlen(home) : 0;
        file.first_arrival = i;
        if (g_hash_table_add(seen, (char *)file.path))
            PUSH(arena, listing.files, file);
    }
    return listing;
}

/* Has the reader parse the text that goes into times and fractions, since a cast follows neither
 * the options nor a file's way of writing them. */
static SchemaHints table_types(const Load *load, FileFormat format, const Type *read)
{
    Arena *arena = load->edit->arena;
    const Statement *statement = load->edit->run->statement;
    const Type *table = load->edit->target->schema;
    SchemaHints hints = { 0 };
    for (int i = 0; i < read->fields.len; i++) {
        const Field *field = &read->fields.items[i];
        int at = statement->by_name           ? type_find_field(table, field->name)
                 : !statement->columns.len    ? i
                 : i < statement->columns.len ? type_find_field(table, statement->columns.items[i])
                                              : -1;
        if (at < 0 || at >= table->fields.len || field->type->kind != T_STRING)
            continue;
        const Type *type = table->fields.items[at].type;
        if (type->kind == T_DATE || type->kind == T_TIMESTAMP ||
            (format == FORMAT_CSV && type_is_numeric(type) && !type_is_integral(type)))
            PUSH(arena, hints, (SchemaHint){ VEC_OF(arena, Names, field->name), type });
    }
    return hints;
}

/* The FileHook. With no file to load it fails, and leaves the error unset. */
static FileSource *open_new_files(void *data, Binder *binder, const FileRequest *request,
                                  Error *err)
{
    Load *load = data;
    Arena *arena = binder->arena;
    if (load->listed) /* files that a subquery reads */
        return file_source_open(arena, request, err);
    ReadOptions *options = read_options_new(arena, request, err);
    Listing *listing = NEW_ARRAY(arena, Listing, 1);
    if (!options || !listing_read(arena, request, options, listing, err))
        return NULL;
    options->listing.how_to_reload = "COPY_OPTIONS ('force' = 'true')";
    landing_files_mind_writers(&listing->files, true);
    LandingFiles found = listing->files;
    Listing known = known_as(load, found);
    if (!loaded_choose_new(arena, load->edit->target->table->location,
                           load->force ? NULL : load->memory, &known, options, &load->chosen, err))
        return NULL;
    load->listed = true;
    listing->files = (LandingFiles){ 0 };
    EACH (file, load->chosen)
        PUSH(arena, listing->files, found.items[file->first_arrival]);
    FileRequest narrowed = *request;
    narrowed.listing = listing;
    bool as_they_are = !load->edit->run->statement->copy->select.len;
    if (as_they_are && load->edit->run->statement->by_name)
        narrowed.spellings = type_field_names(arena, load->edit->target->schema);
    FileSource *source = load->chosen.len ? file_source_open(arena, &narrowed, err) : NULL;
    if (!source || !format_is_inferred(options->format) || !as_they_are || request->schema ||
        request->hints.len)
        return source;
    SchemaHints hints = table_types(load, options->format, file_source_schema(source));
    return file_source_hint(source, hints, err) ? source : NULL;
}

/* Auto Loader's reader matches the columns of CSV files by their headers, as COPY INTO must. The
 * defaults are changed to Spark's, except that a malformed record stops the load. */
static Options reader_options(Arena *arena, const Copy *copy)
{
    Options options = VEC_OF(arena, Options, { "schemaEvolutionMode", "none" },
                             { "recursiveFileLookup", "false" }, { "mode", "FAILFAST" });
    if (name_equal(copy->format, "csv"))
        PUSH_ALL(arena, options,
                 VEC_OF(arena, Options, { "inferSchema", "false" }, { "header", "false" }));
    EACH (option, copy->format_options)
        options_set(arena, &options, option->key, option->value);
    options_set(arena, &options, "format", copy->format);
    return options;
}

static Plan *source_query(Arena *arena, const Copy *copy)
{
    Names paths = { 0 };
    EACH (file, copy->files)
        PUSH(arena, paths, store_join(arena, copy->path, *file));
    if (!paths.len)
        PUSH(arena, paths,
             copy->pattern ? store_join(arena, copy->path, copy->pattern) : copy->path);
    Plan *read = plan_file_function(arena, "read_files", paths, reader_options(arena, copy));
    read->span = copy->span;
    return copy->select.len ? NEW(arena, Plan, PLAN_SELECT, copy->span, VEC_OF(arena, Plans, read),
                                  .exprs = copy->select)
                            : read;
}

static bool read_copy_options(Load *load, const Copy *copy, Error *err)
{
    EACH (option, copy->copy_options) {
        bool *flag = name_equal(option->key, "force")         ? &load->force
                     : name_equal(option->key, "mergeSchema") ? &load->edit->evolves
                                                              : NULL;
        if (!flag)
            return fail_unsupported(
                err, NOWHERE, arena_printf(load->edit->arena, "the copy option `%s`", option->key));
        *flag = name_equal(option->value, "true");
        if (!*flag && !name_equal(option->value, "false"))
            return fail(err, "INVALID_OPTION_VALUE", NOWHERE,
                        "the option `%s` is '%s', but must be true or false", option->key,
                        option->value);
    }
    return true;
}

static bool append_files(Edit *edit, Plan *rows, Error *err)
{
    Arena *arena = edit->arena;
    const Statement *statement = edit->run->statement;
    const Type *schema = edit->target->schema;
    if (edit->evolves && statement->by_name)
        schema = schema_merge(arena, schema, plan_schema(arena, rows));
    Conform how = { edit->target->label, statement->name_span, statement->by_name,
                    statement->columns,  .converts = true,     .keeps_fractions = true };
    if (edit_begin(edit, schema, err) &&
        (rows = conform_plan(edit->binder, rows, edit->schema, how, err))) {
        write_depends_on_plan(edit->write, rows);
        edit_note_rows(edit, rows);
        return write_append(edit->write, rows, err);
    }
    return error_is(err, "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS") || !schema->fields.len
               ? error_hint(err, "COPY_OPTIONS ('mergeSchema' = 'true') adds columns. The header "
                                 "of a CSV file needs FORMAT_OPTIONS ('header' = 'true').")
               : NULL;
}

static bool remember_files(const Load *load, Error *err)
{
    json_object *memory = OWN(load->edit->arena, json_object_new_object(), json_object_put);
    loaded_remember(memory, load->memory, &(Listing){ "", "" }, load->chosen);
    return state_save(load->edit->write, COPY_FLOW, memory, (Names){ 0 }, err);
}

bool run_copy(Execution *run, Error *err)
{
    const Copy *copy = run->statement->copy;
    Edit *edit = edit_open(run, err);
    if (!edit || edit->is_repeat)
        return edit;
    const CatalogEntry *entry = edit->target->entry;
    if (entry && entry->owner.name)
        return target_refuse_owned(entry, "copy into", err);
    const FlowState *state = state_load(run->arena, edit->target->table, COPY_FLOW, err);
    Load load = { edit, .memory = state ? state->content : NULL };
    if (!state || !read_copy_options(&load, copy, err))
        return false;
    run->binder->files = (FileHook){ open_new_files, &load };
    Plan *rows = bind_query(run->binder, source_query(run->arena, copy), err);
    bool is_idle = load.listed && !load.chosen.len;
    if (is_idle)
        error_clear(err);
    else if (!rows || !append_files(edit, rows, err) || !remember_files(&load, err))
        return false;
    int64_t added = is_idle ? 0 : write_counts(edit->write).rows_added;
    edit_report(edit,
                "num_affected_rows bigint, num_inserted_rows bigint, "
                "num_skipped_corrupt_files bigint",
                (int64_t[]){ added, added, 0 });
    return is_idle || edit_commit(edit, "COPY INTO", err);
}

bool copy_forget_files(TableWrite *write, const DeltaSnapshot *table, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    return names_find(state_flows(arena, table), COPY_FLOW) < 0 ||
           state_save(write, COPY_FLOW, NULL, (Names){ 0 }, err);
}

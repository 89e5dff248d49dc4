/* pipeline/blame.c: traces a flow's failure back to a landing record, and words the hint. */
#include "pipeline/blame.h"

#include "catalog/paths.h"
#include "delta/transaction.h"
#include "exec/remote.h"
#include "pipeline/resolve.h"
#include "refresh/mend/culprit.h"
#include "source/aside.h"
#include "store/store.h"

typedef struct Record {
    const char *path;   /* NULL if none was found */
    const char *shown;  /* NULL if the error names it already */
    int64_t line;       /* 0 for the whole file */
    bool has_changed;   /* since it was loaded */
    const char *reader; /* the table that loaded it, or NULL for the flow's own */
} Record;

const char *shell_word(Arena *arena, const char *text)
{
    bool is_plain =
        *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-=:,+@%")];
    return is_plain ? text : OWN(arena, g_shell_quote(text), g_free);
}

static const char *file_named(Arena *arena, const Session *session, const char *start,
                              const char *end)
{
    g_auto(Error) no_path = { 0 };
    const char *shown = arena_strndup(arena, start, end - start);
    const char *path = strchr(shown, '/') ? catalog_resolve_path(arena, session->catalog,
                                                                 session->conf, shown, &no_path)
                                          : NULL;
    StoreEntry file;
    return path && store_stat(path, &file, &no_path) && !file.is_folder ? path : NULL;
}

/* A reader's error starts with its file, and with the line if one record is at fault. That of the
 * Parquet reader quotes it. */
static Record named_record(Arena *arena, const Session *session, const Error *err)
{
    const char *message = err->message, *path;
    Record record = { 0 };
    for (const char *end = message;
         *end && (end = strpbrk(end + 1, ": ")) && end - message < PATH_MAX;)
        if ((path = file_named(arena, session, message, end)))
            record = (Record){ path, .line = *end == ':' ? g_ascii_strtoll(end + 1, NULL, 10) : 0 };
    const char *quote = strpbrk(message, "'\""), *last = quote ? strrchr(quote + 1, *quote) : NULL;
    if (!record.path && last && g_str_has_prefix(err->code, "FAILED_READ_FILE"))
        record.path = file_named(arena, session, quote + 1, last);
    if (strstr(message, "longer than the limit"))
        record.line = 0;
    return record;
}

static bool is_of_a_table(Arena *arena, const char *path)
{
    bool found = strstr(path, "/_lochan/");
    for (const char *end = strrchr(path, '/'); !found && end > path && end[-1] != '/';
         end = memrchr(path, '/', end - path))
        found = store_exists(arena_printf(arena, "%.*s/_delta_log", (int)(end - path), path));
    return found;
}

static Culprit search_table(Arena *arena, Pipeline *pipeline, const TraceEnd *end)
{
    const Dataset *table = g_hash_table_lookup(pipeline->by_name, end->stretch->shown);
    Culprit culprit = { 0 };
    for (int i = 0; table && end->table && !culprit.origins && i < table->flows.len; i++) {
        Flow flow = resolve_flow(arena, pipeline, table->flows.items[i]);
        flow.full_refresh = flow.replays = false;
        culprit = flow.query ? culprit_of_row(arena, &flow, end->table, end->row) : culprit;
    }
    return culprit;
}

static bool has_changed(const TraceEnd *end)
{
    const Stretch *load = origins_last_load(end->its_origins, end->stretch->path);
    g_auto(Error) gone = { 0 };
    StoreEntry file;
    return store_stat(load->path, &file, &gone) &&
           (file.size != load->size || file.modified != load->modified);
}

static Record traced_record(Arena *arena, Pipeline *pipeline, const Flow *flow, Error *err)
{
    Trace *trace = trace_new(arena, flow->session);
    const char *reader = NULL;
    for (Culprit culprit = culprit_find(arena, flow, err); culprit.origins;) {
        TraceEnd end = trace_follow(trace, culprit.origins, culprit.number);
        if (!end.stretch)
            break;
        if (!end.stretch->table_id)
            return (Record){ end.stretch->path, end.stretch->shown, end.row, has_changed(&end),
                             end.reader ?: reader };
        reader = end.stretch->shown;
        culprit = search_table(arena, pipeline, &end);
    }
    return (Record){ 0 };
}

/* Those that pick the pipeline whose table that is. */
static const char *arguments_for(Arena *arena, const Pipeline *pipeline, const char *table)
{
    CatalogEntry *entry = NULL;
    g_auto(Error) unknown = { 0 };
    if (table && !g_hash_table_contains(pipeline->by_name, table) &&
        catalog_find(arena, pipeline->session->catalog, ENTRY_TABLE, name_split(arena, table),
                     &entry, &unknown) &&
        entry && entry->owner.spec)
        return arena_printf(arena, " --spec %s", shell_word(arena, entry->owner.spec));
    return arena_printf(arena, " --spec %s%s", shell_word(arena, pipeline->spec->id.spec),
                        pipeline->arguments ?: "");
}

static void explain(Arena *arena, const Pipeline *pipeline, Record record, Error *err)
{
    const char *line = arena_number(arena, record.line);
    if (record.shown) {
        char *message = g_strdup_printf("%s (from %s%s%s)", err->message, record.shown,
                                        record.line ? ":" : "", record.line ? line : "");
        g_free(err->message);
        err->message = message;
    }
    bool is_one = record.line && !record.has_changed;
    const char *volumes = catalog_volumes_folder(arena, pipeline->session->catalog);
    error_hint(
        err, "%s%s%s\n    lochan set-aside %s%s%s%s", arena_strdup(arena, err->hint ?: ""),
        err->hint ? "\n  " : "",
        record.has_changed
            ? "That file has changed since. To take its old rows out, and load it as it is now:"
        : is_one ? arena_printf(arena, "To go on without the record on line %s:", line)
                 : "To go on without that file:",
        shell_word(arena, landing_place(arena, volumes, record.path)), is_one ? " --line " : "",
        is_one ? line : "", arguments_for(arena, pipeline, record.reader));
}

/* Running the query again would only be slow, or fail in the same way whatever the rows. */
static bool may_be_of_a_record(const Error *err)
{
    static const char *const others[] = {
        "OPERATION_CANCELED", "OUT_OF_MEMORY",    "IO_ERROR", "PATH_NOT_FOUND",
        "CATALOG_ERROR",      "FAILED_READ_FILE", NULL
    };
    return !err->about_input && !delta_is_conflict(err) && !g_strv_contains(others, err->code);
}

bool blame_named_file(const Pipeline *pipeline, const Session *session, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Record record = error_is(err, "IO_ERROR") ? (Record){ 0 } : named_record(arena, session, err);
    if (record.path && !is_of_a_table(arena, record.path))
        explain(arena, pipeline, record, err);
    return record.path;
}

FlowResult *blame_flow_run(Arena *arena, Pipeline *pipeline, const Flow *flow,
                           FlowProgress *progress, Error *err)
{
    FlowResult *result = flow_run(arena, flow, progress, err);
    if (result || flow->session->stand_ins || blame_named_file(pipeline, flow->session, err) ||
        !flow->query || !may_be_of_a_record(err) || remote_is_at_fault(flow->remote, err))
        return result;
    g_autoptr(Arena) scratch = arena_new();
    Record record = traced_record(scratch, pipeline, flow, err);
    if (record.path)
        explain(scratch, pipeline, record, err);
    return NULL;
}

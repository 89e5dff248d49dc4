/* web/definitions.c: loads a pipeline apart from the server's session, and keeps its outline. */
#include "web/definitions.h"

#include "connect/loader.h"
#include "exec/exec.h"
#include "store/store.h"
#include "web/exchange.h"

#include <inttypes.h>

/* A fault may lie outside the files, as a missing input does, so it is not kept for long. */
#define FAULT_LIFETIME (30 * G_TIME_SPAN_SECOND)

typedef struct Outline {
    GMutex lock;
    char *stamp, *json;
    int64_t expires; /* monotonic */
} Outline;

struct Definitions {
    GMutex lock;
    GHashTable *outlines; /* by pipeline id */
};

static void outline_free(void *data)
{
    Outline *outline = data;
    g_free(outline->stamp);
    g_free(outline->json);
    g_free(outline);
}

Definitions *definitions_new(Arena *arena)
{
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, outline_free);
    return NEW(arena, Definitions, .outlines = OWN(arena, table, g_hash_table_unref));
}

static Outline *outline_of(Definitions *definitions, const char *id)
{
    G_MUTEX_AUTO_LOCK(&definitions->lock, locked);
    if (!g_hash_table_contains(definitions->outlines, id))
        g_hash_table_insert(definitions->outlines, g_strdup(id), g_new0(Outline, 1));
    return g_hash_table_lookup(definitions->outlines, id);
}

/* Text that changes when any of the files does. */
static const char *stamp_of(Arena *arena, const Spec *spec)
{
    Names files = VEC_OF(arena, Names, spec->id.spec);
    PUSH_ALL(arena, files, spec->files);
    PUSH_ALL(arena, files, spec->python_files);
    GString *stamp = arena_string(arena);
    EACH (file, files) {
        g_auto(Error) missing = { 0 };
        StoreEntry entry;
        if (store_stat(*file, &entry, &missing))
            g_string_append_printf(stamp, "%s %" PRId64 " %" PRId64 "\n", *file, entry.size,
                                   entry.modified);
    }
    return stamp->str;
}

static void add_inputs(Arena *arena, Names *names, const Query *query)
{
    EACH (input, query->inputs)
        if (names_find(*names, input->dataset->full_name) < 0)
            PUSH(arena, *names, input->dataset->full_name);
}

static void describe_dataset(Arena *arena, json_object *json, const Dataset *dataset)
{
    static const char *const actions[] = { [VIOLATION_WARN] = "warn",
                                           [VIOLATION_DROP] = "drop",
                                           [VIOLATION_FAIL] = "fail" };
    json_set_string(json, "name", dataset->full_name);
    json_set_string(json, "label", dataset->shown_name);
    json_set_string(json, "kind", dataset_kind_name(dataset));
    json_set_string(json, "comment", dataset->definition->comment);
    Names inputs = { 0 };
    add_inputs(arena, &inputs, &dataset->view);
    EACH (flow, dataset->flows)
        add_inputs(arena, &inputs, &(*flow)->query);
    json_object_object_add(json, "inputs", json_of_names(inputs));
    json_object *rules = json_add_object(json, "expectations");
    EACH (expectation, dataset->definition->expectations) {
        json_object *rule = json_add_object(rules, expectation->name);
        json_set_string(rule, "condition", expectation->text);
        json_set_string(rule, "action", actions[expectation->action]);
    }
}

static json_object *new_outline(Arena *arena, const Error *fault)
{
    json_object *json = OWN(arena, json_object_new_object(), json_object_put);
    json_add_array(json, "datasets");
    json_object *faults = json_add_array(json, "faults");
    if (fault->code)
        json_object_array_add(faults, json_object_new_string(error_text(arena, fault)));
    return json;
}

/* A spec's settings may resize DuckDB, so the pipeline gets its own, which seldom starts. */
static void load_outline(Outline *outline, const Spec *spec)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    Session *session = session_open(arena, exec_collect, &err);
    const Selection *all = NEW_ARRAY(arena, Selection, 1);
    const Pipeline *pipeline =
        session ? pipeline_load(arena, session, spec, all, load_python, &err) : NULL;
    json_object *json = new_outline(arena, &err), *faults = json_member(json, "faults");
    if (pipeline)
        EACH (fault, pipeline->faults)
            json_object_array_add(faults, json_object_new_string(error_text(arena, *fault)));
    bool is_sound = pipeline && !pipeline->faults.len;
    if (is_sound)
        EACH (dataset, pipeline->datasets)
            describe_dataset(arena, json_push_object(json_member(json, "datasets")), *dataset);
    g_set_str(&outline->json, json_plain_text(json));
    outline->expires = is_sound ? INT64_MAX : g_get_monotonic_time() + FAULT_LIFETIME;
}

json_object *definitions_read(Arena *arena, Definitions *definitions,
                              const ServedPipeline *pipeline)
{
    g_auto(Error) err = { 0 };
    const Spec *spec = spec_load(arena, &pipeline->request, &err);
    if (!spec || !pipeline_id_equal(spec->id, pipeline->pipeline) ||
        (!pipeline->folder && spec->python_files.len))
        return new_outline(arena, &err);
    const char *stamp = stamp_of(arena, spec);
    Outline *outline = outline_of(definitions, pipeline->id);
    G_MUTEX_AUTO_LOCK(&outline->lock, locked);
    if (g_set_str(&outline->stamp, stamp) || outline->expires < g_get_monotonic_time())
        load_outline(outline, spec);
    return OWN(arena, json_tokener_parse(outline->json), json_object_put);
}

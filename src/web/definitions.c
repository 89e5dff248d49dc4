/* web/definitions.c: keeps each pipeline's latest graph, and a thread that reads it anew. */
#include "web/definitions.h"

#include "job/arguments.h"
#include "job/child.h"
#include "job/stamp.h"

#define LONGEST_WAIT (3 * G_TIME_SPAN_SECOND)
#define LONGEST_READING (10 * G_TIME_SPAN_MINUTE) /* it may install Python packages */
/* A fault may lie outside the files, as a missing input does, so it is not kept for good. */
#define FAULT_LIFETIME G_TIME_SPAN_MINUTE

/* Times are monotonic. */
typedef struct Outline {
    Definitions *all;
    char *stamp, *datasets, *fault;
    int64_t begun, ended; /* of the latest reading; `ended` is 0 while it is under way */
    GThread *reader;
    Arena *arena; /* of the command */
    ChildCommand command;
} Outline;

struct Definitions {
    const Catalog *catalog;
    Stop *stop;
    GMutex lock; /* over the outlines */
    GCond ended;
    GHashTable *outlines; /* by pipeline id */
};

static void outline_free(void *data)
{
    Outline *outline = data;
    g_thread_join(outline->reader);
    arena_free(outline->arena);
    g_free(outline->stamp);
    g_free(outline->datasets);
    g_free(outline->fault);
    g_free(outline);
}

Definitions *definitions_new(Arena *arena, const Catalog *catalog, Error *err)
{
    Stop *stop = stop_new(arena, err);
    if (!stop)
        return NULL;
    Definitions *all = NEW(arena, Definitions, catalog, stop);
    all->outlines = OWN(arena, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, outline_free),
                        g_hash_table_unref);
    OWN(arena, stop, stop_give);
    return all;
}

/* The user's Python may print lines too. */
static void take_line(void *datasets, [[maybe_unused]] const char *label, const char *line,
                      bool is_error)
{
    json_object *dataset = is_error ? NULL : json_tokener_parse(line);
    if (json_string(dataset, "name") && json_string(dataset, "kind") &&
        json_member(dataset, "inputs") && json_member(dataset, "expectations"))
        json_object_array_add(datasets, dataset);
    else
        json_object_put(dataset);
}

static void *read_outline(void *data)
{
    Outline *outline = data;
    Arena *arena = outline->arena;
    json_object *datasets = OWN(arena, json_object_new_array(), json_object_put);
    outline->command.echo = (Echo){ take_line, datasets };
    const char *fault = NULL;
    bool is_sound = child_run(arena, &outline->command, &fault) == RUN_SUCCEEDED;
    G_MUTEX_AUTO_LOCK(&outline->all->lock, locked);
    g_set_str(&outline->datasets, json_plain_text(datasets));
    g_set_str(&outline->fault, is_sound ? NULL : fault);
    outline->ended = g_get_monotonic_time();
    g_cond_broadcast(&outline->all->ended);
    return NULL;
}

static void begin_reading(Outline *outline, const ServedPipeline *pipeline, const char *stamp)
{
    const Catalog *catalog = outline->all->catalog;
    Arena *arena = outline->arena;
    if (outline->reader)
        g_thread_join(outline->reader);
    arena_reset(arena);
    outline->command = (ChildCommand){
        catalog,
        arguments_for_spec(arena, "graph", &pipeline->request),
        .folder = arena_strdup(arena, pipeline->folder),
        .output_file = arena_printf(arena, "%s/graph-%s", catalog_scratch(catalog), pipeline->id),
        .timeout = LONGEST_READING,
        .stop = outline->all->stop,
    };
    g_set_str(&outline->stamp, stamp);
    outline->begun = g_get_monotonic_time();
    outline->ended = 0;
    outline->reader = g_thread_new("graph", read_outline, outline);
}

static bool is_out_of_date(const Outline *outline, const char *stamp)
{
    return outline->ended &&
           (!g_str_equal(outline->stamp, stamp) ||
            (outline->fault && g_get_monotonic_time() > outline->ended + FAULT_LIFETIME));
}

static Definition definition_of(Arena *arena, const char *datasets, const char *fault,
                                bool is_stale)
{
    return (Definition){ json_parse(arena, datasets ?: "[]"), arena_strdup(arena, fault),
                         is_stale };
}

Definition definitions_read(Arena *arena, Definitions *definitions, const ServedPipeline *pipeline)
{
    g_auto(Error) err = { 0 };
    const Spec *spec = spec_load(arena, &pipeline->request, &err);
    if (!spec || !pipeline_id_equal(spec->id, pipeline->pipeline) ||
        (!pipeline->folder && spec->python_files.len))
        return definition_of(arena, NULL, spec ? NULL : error_text(arena, &err), false);
    const char *stamp = spec_stamp(arena, spec, true);
    G_MUTEX_AUTO_LOCK(&definitions->lock, locked);
    Outline *outline = g_hash_table_lookup(definitions->outlines, pipeline->id);
    if (!outline) {
        outline = g_memdup2(&(Outline){ definitions, .arena = arena_new() }, sizeof *outline);
        g_hash_table_insert(definitions->outlines, g_strdup(pipeline->id), outline);
    }
    if (!outline->reader || is_out_of_date(outline, stamp))
        begin_reading(outline, pipeline, stamp);
    while (!outline->ended)
        if (!g_cond_wait_until(&definitions->ended, &definitions->lock,
                               outline->begun + LONGEST_WAIT))
            break;
    return definition_of(arena, outline->datasets, outline->fault, !outline->ended);
}

/* pipeline/engine.c: opens the cluster, tries its storage, and clears up after it. */
#include "pipeline/engine.h"

#include "catalog/pipelines.h"
#include "exec/remote_files.h"
#include "spark/address.h"
#include "store/remote.h"
#include "store/store.h"
#include "write/write.h"

enum { PROBE_ROWS = 4096 }; /* enough for a task on every core */

static const char *scratch_of(const Pipeline *pipeline)
{
    return catalog_private_location(pipeline->arena, pipeline->session->catalog, pipeline->spec->id,
                                    "cluster");
}

static void delete_staging(const Dataset *table)
{
    g_autoptr(Arena) arena = arena_new();
    if (table->location)
        store_delete_later(arena, store_join(arena, table->location, STAGING_FOLDER));
}

/* A run on a cluster deletes its scratch folder last, so one that is there tells of a kill. */
static void clear_after_kill(const Pipeline *pipeline)
{
    const char *scratch = scratch_of(pipeline);
    if (store_is_remote(scratch) || !store_exists(scratch))
        return;
    EACH (table, pipeline->datasets)
        delete_staging(*table);
    store_delete_later(pipeline->arena, scratch);
}

bool engine_choose(Pipeline *pipeline, const char *address, Error *err)
{
    Arena *arena = pipeline->arena;
    const SparkAddress *parsed = spark_address_parse(arena, address, err);
    if (parsed)
        pipeline->remote =
            NEW(arena, Remote, address, parsed->name, .scratch = scratch_of(pipeline));
    return parsed;
}

const char *engine_name(const Pipeline *pipeline)
{
    return pipeline->remote ? pipeline->remote->name : "local";
}

void engine_halt(const Pipeline *pipeline)
{
    if (pipeline->remote && pipeline->remote->spark)
        spark_halt(pipeline->remote->spark);
}

static bool open_cluster(const Pipeline *pipeline, Error *err)
{
    Remote *remote = pipeline->remote;
    if (!store_delete_tree(remote->scratch, err))
        return false;
    store_delete_later(pipeline->arena, remote->scratch);
    return (remote->spark = spark_open(pipeline->arena, remote->address, remote->scratch, err));
}

/* A worker without our storage would write to a disk of its own, and report success. */
static bool probe_storage(const Pipeline *pipeline, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Session *session = session_fork(arena, pipeline->session);
    session->remote = pipeline->remote;
    Expr *wanted = expr_integer(arena, type_of(T_LONG), PROBE_ROWS);
    Plan range = { PLAN_TABLE_FUNCTION, .name = "range", .exprs = VEC_OF(arena, Exprs, wanted) };
    Plan *rows = bind_query(binder_new(arena, session), &range, err);
    int64_t found;
    if (!rows || !remote_set_down(arena, session, rows, &found, err))
        return error_prefix(err, "the cluster cannot write to the lakehouse: ");
    return found == PROBE_ROWS ||
           remote_fail_unshared(session->remote, session->remote->scratch, err);
}

bool engine_prepare(const EventLog *log, Error *err)
{
    const Pipeline *pipeline = log->pipeline;
    if (!pipeline->remote) {
        clear_after_kill(pipeline);
        return true;
    }
    bool has_work = false;
    EACH (flow, pipeline->flows) {
        has_work |=
            !(*flow)->target->excluded && (!(*flow)->reason || (*flow)->strategy != STRATEGY_SKIP);
        EACH (caveat, (*flow)->caveats) {
            notice("%s", *caveat);
            events_engine_caveat(log, *flow, *caveat);
        }
    }
    return open_cluster(pipeline, err) && (!has_work || probe_storage(pipeline, err));
}

void engine_tidy(const Pipeline *pipeline, const Dataset *table)
{
    if (pipeline->remote)
        delete_staging(table);
}

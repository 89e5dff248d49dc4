/* All kernels are one callback, whose handle is a KernelSite. */
#include "exec/emit_kernel.h"

#include "bind/function.h"
#include "exec/callback.h"
#include "exec/kafka_scan.h"
#include "plan/expr_table.h"

/* One call in a query. Threads take a worker for each batch and put it back. */
typedef struct KernelSite {
    const Expr *call;
    GTimeZone *zone;
    UndecodableHook undecodable;
    const Duck *duck;
    GMutex lock; /* over the rest */
    Arena *arena;
    struct Worker *idle;
    int worker_count;
} KernelSite;

typedef struct Worker {
    KernelCall *call;
    Arena *views;
    struct Worker *next;
} Worker;

static Worker *take_worker(KernelSite *site)
{
    G_MUTEX_AUTO_LOCK(&site->lock, locked);
    Worker *worker = site->idle;
    if (worker) {
        site->idle = worker->next;
        return worker;
    }
    Arena *arena = arena_child(site->arena);
    worker = NEW(arena, Worker, kernel_new(arena, site->call, site->zone), arena_child(arena));
    worker->call->undecodable = site->undecodable;
    worker->call->duck = site->duck;
    worker->call->instance = site->worker_count++;
    return worker;
}

static void return_worker(KernelSite *site, Worker *worker)
{
    G_MUTEX_AUTO_LOCK(&site->lock, locked);
    worker->next = site->idle;
    site->idle = worker;
}

static void run_kernel(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    if (!duckdb_data_chunk_get_size(input))
        return;
    KernelSite *site = callback_handle(input);
    Worker *worker = take_worker(site);
    arena_reset(worker->views);
    Batch args = callback_arguments(worker->views, input, site->call->args);
    if (kernel_run(worker->call, args.columns, args.rows))
        duck_fill(output, worker->call->result, false);
    else
        callback_fail(info, &worker->call->error);
    return_worker(site, worker);
}

/* Equal calls share a site, so that DuckDB sees that they are equal. */
static KernelSite *find_site(Emitter *out, const Expr *call)
{
    out->kernels = out->kernels ?: expr_table_new(out->arena);
    KernelSite *site = g_hash_table_lookup(out->kernels, call);
    if (site)
        return site;
    Expr *settled = expr_copy(out->arena, call);
    if (settled->cast_mode == CAST_SESSION)
        settled->cast_mode = out->session->ansi ? CAST_ANSI : CAST_LEGACY;
    site = NEW(out->arena, KernelSite, .call = settled, .undecodable = kafka_undecodable_hook(out),
               .duck = out->session->duck, .zone = call->zone ? call->zone : out->session->zone,
               .arena = arena_child(out->arena));
    if (!(call->flags & CALL_RANDOM))
        g_hash_table_insert(out->kernels, (void *)call, site);
    return site;
}

static bool varies(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->kind == EXPR_COLUMN || expr->query || expr->window ||
           (expr->flags & (CALL_RANDOM | CALL_AGGREGATE));
}

void emit_kernel(Emitter *out, const Expr *call)
{
    KernelSite *site = find_site(out, call);
    /* DuckDB computes a function that is not volatile on a whole dictionary, whose values may be
     * those of rows that were filtered out. A constant has no such values. */
    bool is_volatile = (call->flags & (CALL_RANDOM | CALL_ROUTINE)) ||
                       (kernel_can_fail(site->call) && expr_any(call, varies, NULL));
    emit_callback_start(out, (Callback){ "kernel", run_kernel, call->type, is_volatile }, site);
    emit(out, call->args.len ? ", " : "");
    emit_exprs(out, call->args);
    emit(out, ")");
}

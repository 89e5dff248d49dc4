/* An observer is a volatile DuckDB function of the observed columns that says which rows stay. */
#include "exec/observer.h"

#include "exec/callback.h"

typedef struct ObservingThread {
    GThread *thread;
    Arena *views;
    void *local;
} ObservingThread;

typedef struct Observation {
    const Observer *observer;
    Exprs exprs;
    GMutex lock; /* over the rest */
    Arena *arena;
    VEC(ObservingThread *) threads;
} Observation;

static ObservingThread *this_thread(Observation *observation)
{
    G_MUTEX_AUTO_LOCK(&observation->lock, locked);
    EACH (known, observation->threads)
        if ((*known)->thread == g_thread_self())
            return *known;
    Arena *arena = observation->arena;
    PUSH(arena, observation->threads,
         NEW(arena, ObservingThread, g_thread_self(), arena_child(arena)));
    return LAST(observation->threads);
}

static void observe(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    if (!duckdb_data_chunk_get_size(input))
        return;
    Observation *observation = callback_handle(input);
    ObservingThread *thread = this_thread(observation);
    arena_reset(thread->views);
    Batch batch = callback_arguments(thread->views, input, observation->exprs);
    bool *keep = memset(duckdb_vector_get_data(output), true, batch.rows);
    Error err = { 0 };
    if (!observation->observer->see(observation->observer->data, &thread->local, &batch, keep,
                                    &err))
        callback_fail(info, &err);
}

/* Every column is made to depend on the verdict, though it is true by then. Otherwise DuckDB
 * would move later filters below the observer, which would miss rows. */
static void emit_pinned(Emitter *out, Attributes columns, int verdict)
{
    EACH (column, columns)
        emit(out, ", CASE WHEN keep%d > 0 THEN c%d END AS c%d", verdict, (*column)->id,
             (*column)->id);
}

static void emit_call(Emitter *out, const Observation *observation, int width)
{
    /* DuckDB filters by a comparison several times as fast as by a BOOLEAN. */
    emit_callback_start(out, (Callback){ "observe", observe, type_of(T_BYTE), true }, observation);
    emit(out, width ? ", " : "");
    emit_exprs(out, (Exprs){ observation->exprs.items, width });
    emit(out, ")");
}

/* DuckDB copies whatever a function is given, so details are given only where they are wanted. */
static void emit_verdict(Emitter *out, const Plan *plan)
{
    const Observation *observation =
        NEW(out->arena, Observation, plan->observer, plan->exprs, .arena = arena_child(out->arena));
    if (!plan->observer->details)
        return emit_call(out, observation, plan->exprs.len);
    emit(out, "CASE WHEN ");
    emit_expr(out, LAST(plan->exprs));
    emit(out, " THEN ");
    emit_call(out, observation, plan->exprs.len - 1);
    emit(out, " ELSE ");
    emit_call(out, observation, plan->exprs.len - 1 - plan->observer->details);
    emit(out, " END");
}

void emit_observer(Emitter *out, const Plan *plan)
{
    int verdict = attribute_new(out->arena, "keep", type_of(T_BOOLEAN))->id;
    emit(out, out->filters_above ? "SELECT 0" : "SELECT *");
    if (out->filters_above) {
        emit_pinned(out, plan->outputs, verdict);
        emit_pinned(out, plan->hidden, verdict);
    }
    emit(out, " FROM (SELECT *, ");
    emit_verdict(out, plan);
    emit(out, " AS keep%d", verdict);
    emit_from(out, plan->inputs.items[0]);
    emit(out, ") WHERE keep%d > 0", verdict);
}

static bool keep_all([[maybe_unused]] void *data, [[maybe_unused]] void **local,
                     [[maybe_unused]] const Batch *batch, [[maybe_unused]] bool *keep,
                     [[maybe_unused]] Error *err)
{
    return true;
}

void emit_barrier(Emitter *out, const Plan *filter)
{
    static const Observer passer = { keep_all };
    Plan *plain = plan_copy(out->arena, filter);
    plain->is_barrier = false;
    emit_observer(out, plan_observe(out->arena, plain, (Exprs){ 0 }, &passer));
}

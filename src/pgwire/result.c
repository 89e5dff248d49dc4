/* pgwire/result.c: passes the turn between a client's thread and a statement's. */
#include "pgwire/result.h"

enum { MOST_COLUMNS = INT16_MAX };

struct PgResult {
    Arena *arena;
    Producer *produce;
    void *producer_data;
    GThread *thread;
    GMutex lock;
    GCond turned;
    bool is_producers_turn;

    const Type *schema;
    RowTaker *take;
    void *taker_data;
    int64_t wanted;
    bool abandoned, ended;
    Error failure;
};

static void pass_turn(PgResult *result, bool to_producer)
{
    G_MUTEX_AUTO_LOCK(&result->lock, locked);
    result->is_producers_turn = to_producer;
    g_cond_signal(&result->turned);
    while (result->is_producers_turn == to_producer && !result->ended)
        g_cond_wait(&result->turned, &result->lock);
}

static bool wait_until_wanted(PgResult *result, Error *err)
{
    pass_turn(result, false);
    return !result->abandoned || fail(err, "OPERATION_CANCELED", NOWHERE, "the result was closed");
}

static bool begin(void *data, const Type *schema, Error *err)
{
    PgResult *result = data;
    if (schema && schema->fields.len > MOST_COLUMNS)
        return fail(err, "QUERY_TOO_COMPLEX", NOWHERE, "a result can have at most %d columns",
                    MOST_COLUMNS);
    result->schema = schema ? type_copy(result->arena, schema) : NULL;
    return wait_until_wanted(result, err);
}

static bool offer(void *data, const Batch *batch, Error *err)
{
    PgResult *result = data;
    for (int64_t from = 0; from < batch->rows;) {
        int64_t count = MIN(batch->rows - from, result->wanted);
        if (!result->take(result->taker_data, batch, from, from + count, err))
            return false;
        from += count;
        result->wanted -= count;
        if (!result->wanted && !wait_until_wanted(result, err))
            return false;
    }
    return true;
}

static void *run_producer(void *data)
{
    PgResult *result = data;
    if (result->produce(result->producer_data, &(ResultSink){ begin, offer, result },
                        &result->failure))
        error_clear(&result->failure);
    G_MUTEX_AUTO_LOCK(&result->lock, locked);
    result->ended = true;
    g_cond_signal(&result->turned);
    return NULL;
}

static void stop(PgResult *result)
{
    result->abandoned = true;
    pass_turn(result, true);
    g_thread_join(result->thread);
    error_clear(&result->failure);
}

static bool check_failure(const PgResult *result, Error *err)
{
    if (result->failure.code)
        error_copy(err, &result->failure);
    return !result->failure.code;
}

PgResult *pg_result_start(Arena *arena, Producer *produce, void *data, Error *err)
{
    PgResult *result =
        NEW(arena, PgResult, arena_child(arena), produce, data, .is_producers_turn = true);
    g_autoptr(GError) error = NULL;
    if (!(result->thread = g_thread_try_new("pg-statement", run_producer, result, &error)))
        return fail(err, "OUT_OF_MEMORY", NOWHERE, "%s", error->message);
    g_mutex_lock(&result->lock);
    while (result->is_producers_turn && !result->ended)
        g_cond_wait(&result->turned, &result->lock);
    g_mutex_unlock(&result->lock);
    OWN(arena, result, stop);
    return check_failure(result, err) ? result : NULL;
}

const Type *pg_result_schema(const PgResult *result)
{
    return result->schema;
}

int64_t pg_result_take(PgResult *result, int64_t most, RowTaker *take, void *data, Error *err)
{
    result->take = take;
    result->taker_data = data;
    result->wanted = most;
    if (most)
        pass_turn(result, true);
    return check_failure(result, err) ? most - result->wanted : -1;
}

/* pipeline/schedule.c: a few threads that each take the first dataset that is ready. */
#include "pipeline/schedule.h"

#include "duck/duck.h"

/* Each flow already uses every core, and they share one memory limit. */
enum { MOST_AT_ONCE = 3 };

typedef struct Schedule {
    Pipeline *pipeline;
    void (*visit)(void *data, Dataset *dataset);
    void *data;
    GQueue waiting;
    GHashTable *finished;
    GCond changed;
} Schedule;

static bool inputs_finished(const Schedule *schedule, const Query *query)
{
    EACH (input, query->inputs)
        if (!g_hash_table_contains(schedule->finished, input->dataset))
            return false;
    return true;
}

/* A GCompareFunc, so zero means ready. */
static int is_blocked(const void *item, const void *schedule)
{
    const Dataset *dataset = item;
    bool ready = inputs_finished(schedule, &dataset->view);
    EACH (flow, dataset->flows)
        ready &= inputs_finished(schedule, &(*flow)->query);
    return !ready;
}

static void *work(void *data)
{
    Schedule *schedule = data;
    G_MUTEX_AUTO_LOCK(&schedule->pipeline->lock, locked);
    while (schedule->waiting.length) {
        GList *ready = g_queue_find_custom(&schedule->waiting, schedule, is_blocked);
        if (!ready) {
            g_cond_wait(&schedule->changed, &schedule->pipeline->lock);
            continue;
        }
        Dataset *dataset = ready->data;
        g_queue_delete_link(&schedule->waiting, ready);
        schedule->visit(schedule->data, dataset);
        g_hash_table_add(schedule->finished, dataset);
        g_cond_broadcast(&schedule->changed);
    }
    return NULL;
}

void schedule_datasets(Pipeline *pipeline, void (*visit)(void *data, Dataset *dataset), void *data)
{
    g_autoptr(GHashTable) finished = g_hash_table_new(NULL, NULL);
    Schedule schedule = { pipeline, visit, data, .finished = finished };
    EACH (dataset, pipeline->datasets)
        g_queue_push_tail(&schedule.waiting, *dataset);
    GThread *others[MOST_AT_ONCE];
    int count = MIN(duck_threads(pipeline->session->duck), MOST_AT_ONCE) - 1;
    for (int i = 0; i < count; i++)
        others[i] = g_thread_new("flows", work, &schedule);
    work(&schedule);
    for (int i = 0; i < count; i++)
        g_thread_join(others[i]);
}

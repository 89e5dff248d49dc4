/* web/metrics.c: gathers samples of the server, its pipelines and its jobs into families. */
#include "web/metrics.h"

#include "bind/access.h"
#include "catalog/job_runs.h"
#include "catalog/users.h"
#include "web/history.h"
#include "web/jobs.h"
#include "web/pipelines.h"

#include <sys/resource.h>
#include <unistd.h>

/* A name that ends in _total is a counter's, and any other a gauge's. */
#define FAMILIES(X)                                                                                \
    X(START, "process_start_time_seconds", "When the server started.")                             \
    X(CPU, "process_cpu_seconds_total", "CPU time of the server, without its pipelines and jobs.") \
    X(MEMORY, "process_resident_memory_bytes", "Memory that the server holds.")                    \
    X(CONNECTIONS, "lochan_web_connections", "Open connections to the web port.")                  \
    X(REPLIES, "lochan_web_requests_total", "Requests, by the class of their status.")             \
    X(QUERIES, "lochan_web_queries_total", "Queries from the web UI.")                             \
    X(FAILED_QUERIES, "lochan_web_failed_queries_total", "Those of them that failed.")             \
    X(QUERY_TIME, "lochan_web_query_seconds_total", "Time that they took.")                        \
    X(RUNNING, "lochan_pipeline_running", "1 while an update is under way.")                       \
    X(UPDATES, "lochan_pipeline_updates_total", "Updates, by how they ended.")                     \
    X(FAILED, "lochan_pipeline_last_update_failed", "1 if the last update that ended failed.")     \
    X(DURATION, "lochan_pipeline_last_update_duration_seconds", "How long that update took.")      \
    X(SUCCESS, "lochan_pipeline_last_success_timestamp_seconds", "When one last completed.")       \
    X(RESTARTS, "lochan_pipeline_restarts", "Restarts of a continuous pipeline after failures.")   \
    X(WRITTEN, "lochan_flow_rows_written_total", "Rows that a flow wrote or upserted.")            \
    X(DROPPED, "lochan_flow_rows_dropped_total", "Rows that a flow's expectations dropped.")       \
    X(CHECKED, "lochan_expectation_rows_total", "Rows that passed or failed an expectation.")      \
    X(JOB_RUNNING, "lochan_job_running", "1 while a run is under way.")                            \
    X(JOB_FAILED, "lochan_job_last_run_failed", "1 if the last run that ended failed.")            \
    X(JOB_DURATION, "lochan_job_last_run_duration_seconds", "How long that run took.")             \
    X(JOB_SUCCESS, "lochan_job_last_success_timestamp_seconds", "When a run last succeeded.")      \
    X(JOB_NEXT, "lochan_job_next_run_timestamp_seconds", "When the next run is due.")

#define AS_CONSTANT(constant, name, help) METRIC_##constant,
#define AS_ROW(constant, name, help) { name, help },
typedef enum Metric { FAMILIES(AS_CONSTANT) METRIC_COUNT } Metric;
static const Option HEADINGS[] = { FAMILIES(AS_ROW) };

/* Its members see the figures of pipelines and jobs, so a scraper needs no owner's token. */
#define MONITORING_GROUP "monitoring"

enum { SEARCHED_RUNS = 1000 };

typedef struct Samples {
    Arena *arena;
    Names lines[METRIC_COUNT];
} Samples;

/* `labels` with one more. */
static const char *with_label(Arena *arena, const char *labels, const char *key, const char *value)
{
    GString *text = arena_string(arena);
    g_string_printf(text, "%s%s%s=\"", labels, *labels ? "," : "", key);
    for (const char *at = arena_utf8(arena, value); *at; at++) {
        if (strchr("\\\"\n", *at))
            g_string_append_c(text, '\\');
        g_string_append_c(text, *at == '\n' ? 'n' : *at);
    }
    return g_string_append_c(text, '"')->str;
}

static void sample(Samples *samples, Metric metric, const char *labels, double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    PUSH(samples->arena, samples->lines[metric],
         arena_printf(samples->arena, *labels ? "%s{%s} %s\n" : "%s%s %s\n", HEADINGS[metric].key,
                      labels, g_ascii_formatd(number, sizeof number, "%.15g", value)));
}

static void sample_process(Samples *samples)
{
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    sample(samples, METRIC_CPU, "",
           used.ru_utime.tv_sec + used.ru_stime.tv_sec +
               (used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6);
    g_autofree char *pages = NULL;
    if (g_file_get_contents("/proc/self/statm", &pages, NULL, NULL) && strchr(pages, ' '))
        sample(samples, METRIC_MEMORY, "",
               g_ascii_strtoll(strchr(pages, ' '), NULL, 10) * sysconf(_SC_PAGESIZE));
}

static void sample_server(Samples *samples, const Web *web)
{
    sample(samples, METRIC_START, "", web->started / 1e6);
    sample(samples, METRIC_CONNECTIONS, "", watchdog_connections(web->watchdog));
    for (int i = MHD_HTTP_OK / 100; i < STATUS_CLASSES; i++)
        sample(samples, METRIC_REPLIES, arena_printf(samples->arena, "status=\"%dxx\"", i),
               web->replies[i]);
    sample(samples, METRIC_QUERIES, "", web->queries);
    sample(samples, METRIC_FAILED_QUERIES, "", web->failed_queries);
    sample(samples, METRIC_QUERY_TIME, "", web->query_microseconds / 1e6);
}

static void sample_flow(Samples *samples, const char *labels, const json_object *flow)
{
    Arena *arena = samples->arena;
    labels = with_label(arena, labels, "table", json_string(flow, "dataset"));
    sample(samples, METRIC_WRITTEN, labels, json_integer(flow, "rows", 0));
    sample(samples, METRIC_DROPPED, labels, json_integer(flow, "dropped", 0));
    json_object_object_foreach (json_member(flow, "expectations"), name, rule) {
        const char *of_rule = with_label(arena, labels, "expectation", name);
        json_object_object_foreach (rule, outcome, count)
            sample(samples, METRIC_CHECKED, with_label(arena, of_rule, "outcome", outcome),
                   json_object_get_int64(count));
    }
}

static void sample_updates(Samples *samples, const char *labels, const json_object *history)
{
    static const char *const states[] = { "COMPLETED", "FAILED", "CANCELED", "INTERRUPTED" };
    Arena *arena = samples->arena;
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        sample(samples, METRIC_UPDATES,
               with_label(arena, labels, "state", arena_lower(arena, states[i])),
               json_integer(json_member(history, "outcomes"), states[i], 0));
    const json_object *updates = json_member(history, "updates");
    const json_object *latest = json_object_array_get_idx(updates, 0);
    bool is_running = latest && !json_member(latest, "ended");
    const json_object *ended = json_object_array_get_idx(updates, is_running);
    sample(samples, METRIC_RUNNING, labels, is_running);
    if (ended) {
        sample(samples, METRIC_FAILED, labels,
               strstr("FAILED INTERRUPTED", json_string(ended, "state")) != NULL);
        sample(samples, METRIC_DURATION, labels,
               (json_integer(ended, "ended", 0) - json_integer(ended, "started", 0)) / 1e3);
    }
    if (json_member(history, "last_success"))
        sample(samples, METRIC_SUCCESS, labels, json_integer(history, "last_success", 0) / 1e3);
}

static bool sample_pipelines(Samples *samples, const Exchange *exchange, Error *err)
{
    Arena *arena = samples->arena;
    ServedPipelines all;
    if (!pipelines_all(exchange, &all, err))
        return false;
    EACH (pipeline, all) {
        const json_object *history =
            history_read(arena, exchange->web->histories, pipeline->pipeline,
                         (HistoryRequest){ .updates = 2, .with_flows = true }, err);
        if (!history)
            return false;
        const char *labels = with_label(
            arena, with_label(arena, "", "pipeline", pipeline->pipeline.name), "id", pipeline->id);
        sample_updates(samples, labels, history);
        sample(samples, METRIC_RESTARTS, labels, pipeline->restarts);
        json_object_object_foreach (json_member(history, "totals"), name, flow)
            sample_flow(samples, with_label(arena, labels, "flow", name), flow);
    }
    return true;
}

static void sample_runs(Samples *samples, const char *labels, JobRuns runs)
{
    const JobRun *ended = NULL, *succeeded = NULL;
    bool running = false;
    EACH (run, runs) {
        running |= run->state == RUN_RUNNING;
        if (!ended && run->state != RUN_RUNNING && run->state != RUN_SKIPPED)
            ended = run;
        if (!succeeded && run->state == RUN_SUCCEEDED)
            succeeded = run;
    }
    sample(samples, METRIC_JOB_RUNNING, labels, running);
    if (ended) {
        sample(samples, METRIC_JOB_FAILED, labels, run_state_is_failure(ended->state));
        sample(samples, METRIC_JOB_DURATION, labels, (ended->ended - ended->started) / 1e6);
    }
    if (succeeded)
        sample(samples, METRIC_JOB_SUCCESS, labels, succeeded->ended / 1e6);
}

static bool sample_jobs(Samples *samples, const Exchange *exchange, Error *err)
{
    Arena *arena = samples->arena;
    ServedJobs all;
    if (!jobs_all(exchange, &all, err))
        return false;
    EACH (served, all) {
        const Job *job = served->job;
        JobRuns runs = { 0 };
        if (!catalog_list_job_runs(
                arena, exchange->session->catalog,
                (JobRunFilter){ job->id, .limit = SEARCHED_RUNS, .without_tasks = true }, &runs,
                err))
            return false;
        /* Prometheus keeps the label `job` for itself. */
        const char *labels =
            with_label(arena, with_label(arena, "", "job_name", job->name), "id", job->id);
        sample_runs(samples, labels, runs);
        if (served->next_run)
            sample(samples, METRIC_JOB_NEXT, labels, served->next_run / 1e6);
    }
    return true;
}

static bool may_watch_runs(const Exchange *exchange, bool *may, Error *err)
{
    Names groups = { 0 };
    const Session *session = exchange->session;
    if (!users_groups_of(exchange->arena, session->catalog, session->user, &groups, err))
        return false;
    *may = access_is_unlimited(exchange->session) || names_find(groups, MONITORING_GROUP) >= 0;
    return true;
}

bool metrics_send(Exchange *exchange, Error *err)
{
    Samples samples = { exchange->arena };
    sample_process(&samples);
    sample_server(&samples, exchange->web);
    bool sees_runs;
    if (!may_watch_runs(exchange, &sees_runs, err) ||
        (sees_runs &&
         !(sample_pipelines(&samples, exchange, err) && sample_jobs(&samples, exchange, err))))
        return false;
    GString *text = arena_string(exchange->arena);
    for (int i = 0; i < METRIC_COUNT; i++) {
        const char *name = HEADINGS[i].key;
        if (samples.lines[i].len)
            g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n%s", name, HEADINGS[i].value,
                                   name, g_str_has_suffix(name, "_total") ? "counter" : "gauge",
                                   names_join(exchange->arena, samples.lines[i], ""));
    }
    return reply_with(exchange, "text/plain; version=0.0.4; charset=utf-8", text->str, text->len);
}

/* cli/job.c: `lochan job`, which runs and resumes a job, and shows its history and its schedule. */
#include "cli/command.h"

#include "base/datetime.h"
#include "cli/columns.h"
#include "job/cron.h"
#include "job/runner.h"
#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

enum { USUAL_RUNS = 20, USUAL_TIMES = 5 };

static char *job_key, *target, *task_key, *after_text, **variables, **parameters, **settings;
static gint64 run_id;
static int limit;

typedef struct Invocation {
    Arena *arena;
    JobRequest request; /* its path may be NULL */
    Options parameters, conf;
} Invocation;

static const char *time_text(Arena *arena, int64_t instant, GTimeZone *zone)
{
    char *text = arena_alloc(arena, DATETIME_TEXT_MAX);
    timestamp_format_iso(text, instant, zone, 0, true);
    return text;
}

static const char *duration_text(Arena *arena, int64_t started, int64_t ended)
{
    return columns_duration(arena, (double)((ended ?: g_get_real_time()) - started) / 1e6);
}

static bool has_worked(const TaskRun *task)
{
    return task->state != RUN_SKIPPED && task->state != RUN_EXCLUDED;
}

/* Of a message of several lines, the one that says most. */
static const char *gist(Arena *arena, const char *message)
{
    const char *start = message ? g_strrstr(message, "error: [") ?: message : "";
    /* A traceback ends with the exception, and then its place and hint, which are indented. */
    bool follows_traceback = g_str_has_prefix(start, "error: [NOTEBOOK_FAILED]");
    while (follows_traceback && start > message + 1) {
        start = (g_strrstr_len(message, start - message - 1, "\n") ?: message - 1) + 1;
        follows_traceback = g_ascii_isspace(*start);
    }
    return arena_strndup(arena, start, strcspn(start, "\n"));
}

static void print_tasks(Arena *arena, const TaskRun *tasks, int count)
{
    TextRows rows = { 0 };
    for (const TaskRun *task = tasks; task < tasks + count; task++)
        ADD_ROW(arena, rows, task->key, run_state_name(task->state),
                has_worked(task) ? duration_text(arena, task->started, task->ended) : "",
                has_worked(task) && task->attempt > 1
                    ? arena_printf(arena, "attempt %d", task->attempt)
                    : "",
                gist(arena, task->message));
    columns_print(arena, rows, "llrll", "  ");
}

static void print_run(Arena *arena, const JobRun *run)
{
    command_say("Run %" PRId64 " of %s: %s, %s, started %s (%s)", run->id, run->name,
                run_state_name(run->state), duration_text(arena, run->started, run->ended),
                time_text(arena, run->started, NULL), run->trigger);
}

static void on_task_changed([[maybe_unused]] void *data, const TaskRun *task)
{
    g_autoptr(Arena) arena = arena_new();
    /* What a process failed with, it has printed itself. */
    bool adds = task->message && !(task->state == RUN_FAILED && strstr(task->message, "error: "));
    const char *what = task->state != RUN_RUNNING ? arena_lower(arena, run_state_name(task->state))
                       : task->attempt > 1        ? arena_printf(arena, "attempt %d", task->attempt)
                                                  : "started";
    command_print_line(arena_printf(arena, "Task %s: %s%s%s", task->key, what, adds ? ": " : "",
                                    adds ? task->message : ""));
}

static void on_line([[maybe_unused]] void *data, const char *task, const char *line, bool is_error)
{
    g_autofree char *labelled = g_strconcat(task, " | ", line, NULL);
    if (is_error) {
        command_print_line(labelled);
    } else {
        puts(labelled);
        fflush(stdout);
    }
}

static const Runner *running;

static void on_stop([[maybe_unused]] int number)
{
    int saved = errno;
    runner_stop(running);
    errno = saved;
}

static bool run_to_end(Runner *runner, Error *err)
{
    running = runner;
    /* The run goes on when nobody reads its progress. Unlike ignoring, this is not inherited. */
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
    command_handle_stops(on_stop);
    bool recorded = runner_run(runner, (RunListener){ on_task_changed, { on_line } }, err);
    command_handle_stops(SIG_DFL);
    return recorded;
}

static bool start(const Invocation *given, bool resumes, Error *err)
{
    Arena *arena = given->arena;
    const Job *job = job_load(arena, &given->request, err);
    Session *session = job ? command_open_with(arena, given->conf, err) : NULL;
    if (!session)
        return false;
    session->way_in = "job";
    RunRequest request = {
        .parameters = given->parameters, .resumes = resumes, .run = run_id, .waits = job->queues
    };
    Runner *runner = runner_begin(arena, session, job, request, err);
    if (!runner)
        return false;
    const JobRun *run = runner_record(runner);
    command_print_line(arena_printf(arena, "Job %s, run %" PRId64 ", lakehouse %s", job->name,
                                    run->id, catalog_home(session->catalog)));
    if (job->asks_to_notify)
        notice("a job's own e-mail and webhook lists are not used: notifications.yml says whom to "
               "tell");
    if (!run_to_end(runner, err))
        return false;
    print_run(arena, run);
    print_tasks(arena, runner_tasks(runner), job->tasks.len);
    if (run->state == RUN_SUCCEEDED)
        return true;
    fail(err, "JOB_FAILED", NOWHERE, "run %" PRId64 " of `%s` did not succeed: %s", run->id,
         job->name, run->message);
    g_autofree char *file = g_shell_quote(given->request.path);
    return error_hint(err, "`lochan job resume %s%s%s` goes on from there.", file,
                      job_key ? " --job " : "", job_key ?: "");
}

static bool run_anew(const Invocation *given, Error *err)
{
    return start(given, false, err);
}

static bool resume(const Invocation *given, Error *err)
{
    return start(given, true, err);
}

static Catalog *find_runs(const Invocation *given, int most, JobRuns *runs, Error *err)
{
    Arena *arena = given->arena;
    const Job *job = NULL;
    if (given->request.path && !(job = job_load(arena, &given->request, err)))
        return NULL;
    Catalog *catalog = catalog_open(arena, catalog_default_home(arena), err);
    JobRunFilter filter = { job ? job->id : NULL, run_id, most };
    if (!catalog || !catalog_list_job_runs(arena, catalog, filter, runs, err))
        return NULL;
    if (!runs->len && run_id)
        return fail(err, "JOB_RUN_NOT_FOUND", NOWHERE, "there is no run %" PRId64, run_id);
    if (!runs->len)
        notice("there has been no run");
    return catalog;
}

static bool show_history(const Invocation *given, Error *err)
{
    JobRuns runs = { 0 };
    if (!find_runs(given, limit ?: USUAL_RUNS, &runs, err))
        return false;
    EACH (run, runs) {
        print_run(given->arena, run);
        print_tasks(given->arena, run->tasks.items, run->tasks.len);
    }
    return true;
}

static bool show_output(const Invocation *given, Error *err)
{
    JobRuns runs = { 0 };
    const Catalog *catalog = find_runs(given, 1, &runs, err);
    if (!catalog || !runs.len)
        return catalog;
    bool found = false;
    EACH (task, runs.items[0].tasks) {
        if (task_key && !name_equal(task_key, task->key))
            continue;
        found = true;
        g_autoptr(Arena) arena = arena_new();
        const char *path = catalog_task_output(arena, catalog, task);
        size_t size = 0;
        const char *text = store_exists(path) ? store_read(arena, path, &size, err) : "";
        if (!text)
            return false;
        on_task_changed(NULL, task);
        fwrite(text, 1, size, stdout);
    }
    return found || !task_key ||
           fail(err, "JOB_TASK_NOT_FOUND", NOWHERE, "the run has no task `%s`", task_key);
}

static void print_times(Arena *arena, const Job *job, int64_t time)
{
    const JobTrigger *trigger = &job->trigger;
    command_say("%s", job_schedule_text(arena, job));
    for (int i = 0; trigger->cron && i < (limit ?: USUAL_TIMES); i++) {
        if (!(time = cron_next(trigger->cron, trigger->zone, time)))
            break;
        printf("  %s\n", time_text(arena, time, trigger->zone));
    }
}

static bool show_schedule(const Invocation *given, Error *err)
{
    int64_t after = g_get_real_time();
    if (after_text && !timestamp_parse(after_text, strlen(after_text), NULL, &after))
        return fail(err, "WRONG_USAGE", NOWHERE, "--after takes a time, not '%s'", after_text);
    FileContents contents = { 0 };
    if (job_key)
        PUSH(given->arena, contents.jobs, given->request);
    else if (!job_list_file(given->arena, &given->request, &contents, err))
        return false;
    EACH (request, contents.jobs) {
        g_autoptr(Arena) arena = arena_new();
        const Job *job = job_load(arena, request, err);
        if (!job)
            return false;
        print_times(arena, job, after);
    }
    return true;
}

static const struct {
    const char *name;
    bool (*run)(const Invocation *given, Error *err);
    bool needs_file;
} actions[] = {
    { "run", run_anew, true }, { "resume", resume, true },          { "history", show_history },
    { "output", show_output }, { "schedule", show_schedule, true },
};

static ExitStatus run_job(Arena *arena, Names arguments, Error *err)
{
    size_t at = 0;
    while (at < G_N_ELEMENTS(actions) &&
           !(arguments.len && g_str_equal(actions[at].name, arguments.items[0])))
        at++;
    if (at == G_N_ELEMENTS(actions))
        return command_misused(err, "the action is run, resume, history, output or schedule");
    Invocation given = { arena,
                         { arguments.len > 1 ? arguments.items[1] : NULL, job_key, target } };
    if (!given.request.path && (actions[at].needs_file || job_key))
        return command_misused(err, "FILE is missing");
    if (run_id < 0 || limit < 0)
        return command_misused(err, "--run and --limit take a number above 0");
    if (actions[at].run == run_anew && (run_id || task_key))
        return command_misused(err, "`job run` runs a whole job anew, without --run or --task");
    if (!command_parse_pairs(arena, "--param", parameters, &given.parameters, err) ||
        !command_parse_pairs(arena, "--conf", settings, &given.conf, err) ||
        !command_parse_pairs(arena, "--var", variables, &given.request.variables, err))
        return EXIT_USAGE;
    return actions[at].run(&given, err)   ? EXIT_DONE
           : error_is(err, "WRONG_USAGE") ? EXIT_USAGE
                                          : EXIT_FAILED;
}

static const GOptionEntry options[] = {
    { "param", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &parameters, "A job parameter; repeatable",
      "NAME=VALUE" },
    CONF_ENTRY(settings, "A setting for every task; repeatable"),
    { "job", 0, 0, G_OPTION_ARG_FILENAME, &job_key, "Which job of a bundle that has several",
      "KEY" },
    { "target", 't', 0, G_OPTION_ARG_FILENAME, &target,
      "Which target of a bundle, in place of its default", "NAME" },
    { "var", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &variables, "Set a variable of a bundle",
      "KEY=VALUE" },
    { "run", 0, 0, G_OPTION_ARG_INT64, &run_id, "Which run, in place of the last", "ID" },
    { "task", 0, 0, G_OPTION_ARG_FILENAME, &task_key, "Whose output", "KEY" },
    { "limit", 0, 0, G_OPTION_ARG_INT, &limit, "How many runs or times to list", "N" },
    { "after", 0, 0, G_OPTION_ARG_FILENAME, &after_text, "List the times after this, not now",
      "TIME" },
    G_OPTION_ENTRY_NULL,
};

const Command job_command = {
    .name = "job",
    .summary = "Run a job's tasks in dependency order",
    .arguments = "ACTION [FILE]",
    .argument_count = 2,
    .arguments_optional = true,
    .details = "Actions:\n"
               "  run FILE        Run the job in a job.yml or a bundle\n"
               "  resume FILE     Go on with a failed run, from the tasks that did not succeed\n"
               "  history [FILE]  List the runs and their tasks\n"
               "  output [FILE]   Print what a run's tasks printed\n"
               "  schedule FILE   Check the file, and list when `lochan serve` would run it",
    .options = options,
    .run = run_job,
};

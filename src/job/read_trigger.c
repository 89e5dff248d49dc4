/* job/read_trigger.c: reads what starts a job: `schedule`, `trigger` or `continuous`. */
#include "job/reading.h"

#include "base/calendar.h"
#include "base/zone.h"
#include "job/cron.h"

#include <inttypes.h>

static bool read_schedule(const JobReading *reading, const Yaml *map, JobTrigger *trigger)
{
    const Bundle *bundle = &reading->bundle;
    Setting cron, zone = { .value = "UTC" };
    if (!bundle_setting(bundle, yaml_get(map, "quartz_cron_expression"), &cron) ||
        !bundle_setting(bundle, yaml_get(map, "timezone_id"), &zone) ||
        !(trigger->cron = cron_parse(bundle->arena, cron.value, cron.span, bundle->err)) ||
        !(trigger->zone = zone_require(zone.value, strlen(zone.value), zone.span, bundle->err)))
        return false;
    trigger->kind = TRIGGER_CRON;
    trigger->text = arena_printf(bundle->arena, "%s (%s)", cron.value, zone.value);
    return true;
}

static bool read_periodic(const JobReading *reading, const Yaml *map, JobTrigger *trigger)
{
    static const struct {
        const char *name;
        int64_t length;
    } units[] = { { "second", MICROS_PER_SECOND },
                  { "minute", MICROS_PER_MINUTE },
                  { "hour", MICROS_PER_HOUR },
                  { "day", MICROS_PER_DAY },
                  { "week", 7 * MICROS_PER_DAY } };
    int unit = 0;
    int64_t count = 0;
    if (!(map = reading_map(reading, map, "interval unit", "", "")) ||
        !reading_choice(reading, map, "unit", "SECONDS MINUTES HOURS DAYS WEEKS", &unit) ||
        !reading_number(reading, map, "interval", 1, &count))
        return false;
    if (count > 36500 * MICROS_PER_DAY / units[unit].length)
        return fail(reading->bundle.err, INVALID_JOB, map->span, "a period is 100 years at most");
    trigger->kind = TRIGGER_PERIODIC;
    trigger->interval = count * units[unit].length;
    trigger->text = arena_printf(reading->bundle.arena, "every %" PRId64 " %s%s", count,
                                 units[unit].name, count == 1 ? "" : "s");
    return true;
}

static bool read_file_arrival(const JobReading *reading, const Yaml *map, JobTrigger *trigger)
{
    if (!(map = reading_map(reading, map, "url",
                            "min_time_between_triggers_seconds wait_after_last_change_seconds",
                            "")) ||
        !reading_text(reading, map, "url", &trigger->folder))
        return false;
    if (strpbrk(trigger->folder, "*?"))
        return fail(reading->bundle.err, INVALID_JOB, yaml_get(map, "url")->span,
                    "`url` is a folder, not a pattern");
    trigger->kind = TRIGGER_FILES;
    trigger->text = arena_printf(reading->bundle.arena, "when files arrive in %s", trigger->folder);
    return reading_duration(reading, map, "min_time_between_triggers_seconds", MICROS_PER_SECOND,
                            &trigger->interval) &&
           reading_duration(reading, map, "wait_after_last_change_seconds", MICROS_PER_SECOND,
                            &trigger->quiet);
}

/* A bundle in development mode pauses what it does not unpause by name. */
static bool read_pause(const JobReading *reading, const Yaml *map, JobTrigger *trigger)
{
    const Yaml *tree = reading->bundle.tree;
    const char *mode = "";
    if (!reading_text(reading, tree, "mode", &mode))
        return false;
    int paused = g_str_equal(mode, "development");
    if (!reading_choice(reading, yaml_get(tree, "presets"), "trigger_pause_status",
                        "UNPAUSED PAUSED", &paused) ||
        !reading_choice(reading, map, "pause_status", "UNPAUSED PAUSED", &paused))
        return false;
    trigger->paused = paused;
    return true;
}

static bool read_event(const JobReading *reading, const Yaml *map, JobTrigger *trigger)
{
    const Yaml *periodic = yaml_get(map, "periodic"), *files = yaml_get(map, "file_arrival");
    if (!periodic == !files)
        return fail(reading->bundle.err, INVALID_JOB, map->span,
                    "a trigger has either `periodic` or `file_arrival`");
    return periodic ? read_periodic(reading, periodic, trigger)
                    : read_file_arrival(reading, files, trigger);
}

bool read_trigger(const JobReading *reading, JobTrigger *trigger)
{
    const Yaml *schedule = yaml_get(reading->definition, "schedule");
    const Yaml *event = yaml_get(reading->definition, "trigger");
    const Yaml *continuous = yaml_get(reading->definition, "continuous"), *map;
    if (!schedule + !event + !continuous < 2)
        return fail(reading->bundle.err, INVALID_JOB, (continuous ?: event)->key_span,
                    "a job has only one of `schedule`, `trigger` and `continuous`");
    if (schedule)
        return (map = reading_map(reading, schedule, "quartz_cron_expression",
                                  "timezone_id pause_status", "")) &&
               read_schedule(reading, map, trigger) && read_pause(reading, map, trigger);
    if (event)
        return (map = reading_map(reading, event, "", "periodic file_arrival pause_status",
                                  "table table_update model")) &&
               read_event(reading, map, trigger) && read_pause(reading, map, trigger);
    if (!continuous)
        return true;
    *trigger = (JobTrigger){ TRIGGER_CONTINUOUS, .text = "continuously" };
    return (map = reading_map(reading, continuous, "", "pause_status task_retry_mode", "")) &&
           read_pause(reading, map, trigger);
}

const char *job_schedule_text(Arena *arena, const Job *job)
{
    return arena_printf(arena, "%s: %s%s", job->name, job->trigger.text ?: "on request",
                        job->trigger.paused ? ", paused" : "");
}

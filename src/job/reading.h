/* job/reading.h: what the parts that read a job's file share. Private to job/. */
#pragma once
#include "job/job.h"
#include "pipeline/bundle.h"

#define INVALID_JOB "JOB_SPEC_INVALID_VALUE"

typedef struct JobReading {
    Bundle bundle; /* without a tree for a bare job */
    const JobRequest *request;
    const Yaml *definition;
    const Yaml *override; /* what the bundle's target says of the job, or NULL */
    Job *job;
} JobReading;

typedef VEC(const Yaml *) YamlList;

/* These leave the value as it is if the map lacks the key. */
[[nodiscard]] bool reading_text(const JobReading *reading, const Yaml *map, const char *key,
                                const char **text);
[[nodiscard]] bool reading_number(const JobReading *reading, const Yaml *map, const char *key,
                                  int64_t least, int64_t *number);
/* A count of `unit` microseconds. */
[[nodiscard]] bool reading_duration(const JobReading *reading, const Yaml *map, const char *key,
                                    int64_t unit, int64_t *duration);
/* The position of the value among `choices`, which are separated by spaces. */
[[nodiscard]] bool reading_choice(const JobReading *reading, const Yaml *map, const char *key,
                                  const char *choices, int *choice);
[[nodiscard]] bool reading_flag(const JobReading *reading, const Yaml *map, const char *key,
                                bool *flag);
[[nodiscard]] bool reading_list(const JobReading *reading, const Yaml *map, const char *key,
                                YamlList *list);

/* The map itself, or the one that it refers to. It must have the keys in `required`, may have those
 * in `known`, and is refused by name for one in `unsupported`. */
[[nodiscard]] const Yaml *reading_map(const JobReading *reading, const Yaml *value,
                                      const char *required, const char *known,
                                      const char *unsupported);
/* A list of the job's whose maps are known by the text at `name`, with the target's laid over. */
[[nodiscard]] bool reading_named_list(const JobReading *reading, const char *key, const char *name,
                                      YamlList *list);
/* The one of those that `by` names with the same key; NULL on error. */
[[nodiscard]] const Yaml *reading_find_named(const JobReading *reading, const char *key,
                                             const Yaml *by);

/* job.c */
[[nodiscard]] bool job_check_parameter_name(Setting parameter, Error *err);
/* read_task.c: all but its dependencies. */
[[nodiscard]] bool read_task(const JobReading *reading, const Yaml *definition, JobTask *task);
/* read_trigger.c */
[[nodiscard]] bool read_trigger(const JobReading *reading, JobTrigger *trigger);

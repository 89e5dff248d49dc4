/* job/lookout.h: watches one run of a pipeline or a job, and raises its alarms.
 * They are sent from a thread of its own, so that a slow receiver holds up no flow. */
#pragma once
#include "job/notification.h"

typedef struct Lookout Lookout;

typedef struct Watched {
    const char *kind; /* "pipeline" or "job" */
    const char *name;
    const char *folder; /* of its file */
    const char *run_id; /* or NULL */
    bool is_endless;    /* so that it cannot overrun */
    /* Of the job that it is a task of, which tells its own notifications of failures; or NULL. */
    const char *job_folder;
} Watched;

[[nodiscard]] Lookout *lookout_new(Arena *arena, Watched watched, Error *err);
/* Those that apply to it. */
Notifications lookout_notifications(const Lookout *lookout);

/* From now until lookout_finish(), sends what is raised, and calls `patrol`, which may be NULL,
 * every so often. */
void lookout_start(Lookout *lookout, void (*patrol)(void *data), void *data);

/* Any thread may raise one. `alarm.text` follows the run's name. Of alarms with a `topic`, which
 * may be NULL, one is sent in each `repeat_after`, across runs. */
void lookout_raise(Lookout *lookout, const Notification *to, const char *topic, Alarm alarm);
/* To all that want to hear of failures. */
void lookout_raise_failure(Lookout *lookout, const char *text, Options facts, const char *message);

/* Returns when all that was raised has been sent. */
void lookout_finish(Lookout *lookout);

/* "90 s", "12 min" or "3.5 h". */
const char *duration_text(Arena *arena, int64_t micros);

/* job/notification.h: whom to tell of trouble, as notifications.yml says, and telling them. */
#pragma once
#include "pipeline/bundle.h"

typedef struct Notification {
    const char *file; /* absolute */
    Span span;
    /* One of the two: */
    const char *webhook;
    Names command;
    Names headers; /* `Name: value` */

    Names only, tables; /* empty for all */
    bool on_failure, includes_message;
    int64_t overrun_after, stale_after; /* microseconds; 0 for never */
    double rejected_share;              /* negative for never */
    int64_t repeat_after;
} Notification;
typedef VEC(Notification) Notifications;

/* The file that applies to a folder, which need not exist: its own, or else its bundle's. */
const char *notifications_file(Arena *arena, const char *folder);
/* Those of the folder and of the lakehouse. One that needs a variable which the environment lacks
 * is left out, with a notice. */
[[nodiscard]] bool notifications_load(Arena *arena, const char *folder, const char *home,
                                      Notifications *found, Error *err);

typedef struct Alarm {
    const char *event; /* "failure", "overrun", "stale_input", "rejected_rows" or "test" */
    const char *text;  /* one sentence, which holds no data */
    Options facts;
    const char *message; /* of the error, which may hold data; or NULL */
} Alarm;

/* "the webhook at notifications.yml:3" and so on. Never the address, which is often a secret. */
const char *notification_label(Arena *arena, const Notification *notification);
/* Returns when it has been taken or has failed for good, and writes the audit log. */
[[nodiscard]] bool notification_send(const Catalog *catalog, const Notification *to, Alarm alarm,
                                     Error *err);

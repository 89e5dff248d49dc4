/* catalog/audit.h: the audit log, which is a file of JSON lines for each day. A record is one
 * appending write, which waits neither for other writers nor for the disk. Nothing removes any. */
#pragma once
#include "catalog/catalog.h"

#define DENIED "INSUFFICIENT_PERMISSIONS"
#define WRONG_PASSWORD "INVALID_CREDENTIALS"

/* Of a record. */
#define AUDIT_COLUMNS                                                                              \
    "event_time TIMESTAMP, event_date DATE, user_identity STRUCT<email: STRING>, "                 \
    "service_name STRING, action_name STRING, object_name STRING, "                                \
    "request_params MAP<STRING, STRING>, "                                                         \
    "response STRUCT<status_code: INT, error_message: STRING, result: STRING>"

typedef struct AuditEvent {
    const char *user, *way_in;
    const char *action; /* "SELECT", "GRANT", "DROP TABLE" and so on */
    const char *object; /* or NULL */
    Options details;
    const Error *failure; /* or NULL. Only a denial's message is kept: others may hold data */
} AuditEvent;

char *audit_folder(Arena *arena, const Catalog *catalog);
[[nodiscard]] bool audit_record(const Catalog *catalog, AuditEvent event, Error *err);
/* The same, for what has happened already: a failure to record it is only a notice. */
void audit_note(const Catalog *catalog, AuditEvent event);
/* Of a failed attempt to sign in. A name that is no user's may be a password, and is left out. */
void audit_wrong_password(Catalog *catalog, const char *user, const char *way_in);

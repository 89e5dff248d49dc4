/* catalog/audit.c: formats a record, and appends it. */
#include "catalog/audit.h"

#include "base/datetime.h"
#include "base/json.h"
#include "catalog/users.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

enum { DATE_BYTES = 10, MOST_TEXT_BYTES = 4096 };

char *audit_folder(Arena *arena, const Catalog *catalog)
{
    return store_join(arena, catalog_home(catalog), "audit");
}

static void describe_outcome(Arena *arena, json_object *response, const Error *failure)
{
    int status = !failure                                                              ? 200
                 : error_is(failure, WRONG_PASSWORD)                                   ? 401
                 : error_is(failure, DENIED) || error_is(failure, "READ_ONLY_SESSION") ? 403
                                                                                       : 400;
    json_set_integer(response, "status_code", status);
    if (failure)
        json_set_text(response, "error_message",
                      status == 400
                          ? failure->code
                          : arena_printf(arena, "[%s] %s", failure->code, failure->message),
                      MOST_TEXT_BYTES);
    json_set_string(response, "result", !failure ? "OK" : status == 400 ? "FAILED" : "DENIED");
}

/* The line break comes first, so that a record which a full disk cut short spoils no other. */
static const char *format_record(Arena *arena, AuditEvent event, const char *time)
{
    json_object *record = json_object_new_object();
    json_set_string(record, "event_time", time);
    json_set_string(record, "event_date", arena_strndup(arena, time, DATE_BYTES));
    json_set_text(json_add_object(record, "user_identity"), "email", event.user, MOST_TEXT_BYTES);
    json_set_text(record, "service_name", event.way_in, MOST_TEXT_BYTES);
    json_set_text(record, "action_name", event.action, MOST_TEXT_BYTES);
    json_set_text(record, "object_name", event.object, MOST_TEXT_BYTES);
    json_object *parameters = json_add_object(record, "request_params");
    json_set_text(parameters, "full_name_arg", event.object, MOST_TEXT_BYTES);
    EACH (detail, event.details)
        json_set_text(parameters, detail->key, detail->value, MOST_TEXT_BYTES);
    describe_outcome(arena, json_add_object(record, "response"), event.failure);
    return arena_printf(arena, "\n%s", json_into_text(arena, record));
}

bool audit_record(const Catalog *catalog, AuditEvent event, Error *err)
{
    enum { FLAGS = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC };
    g_autoptr(Arena) arena = arena_new();
    char buffer[DATETIME_TEXT_MAX];
    const char *time = arena_strndup(
        arena, buffer, timestamp_format_iso(buffer, g_get_real_time(), NULL, 6, true));
    const char *folder = audit_folder(arena, catalog), *line = format_record(arena, event, time);
    const char *path = arena_printf(arena, "%s/%.*s.json", folder, DATE_BYTES, time);
    g_autofd int file = open(path, FLAGS, 0600);
    if (file < 0 && errno == ENOENT && (g_mkdir(folder, 0700) == 0 || errno == EEXIST))
        file = open(path, FLAGS, 0600);
    if (file >= 0)
        errno = ENOSPC; /* what a short write means */
    return (file >= 0 && write(file, line, strlen(line)) == (ssize_t)strlen(line)) ||
           fail_errno(err, "write the audit log", path);
}

void audit_note(const Catalog *catalog, AuditEvent event)
{
    g_auto(Error) err = { 0 };
    if (!audit_record(catalog, event, &err))
        notice("%s", err.message);
}

void audit_wrong_password(Catalog *catalog, const char *user, const char *way_in)
{
    g_auto(Error) failure = { 0 };
    bool exists = user && users_require(catalog, PRINCIPAL_USER, user, &failure);
    fail(&failure, WRONG_PASSWORD, NOWHERE, "the user or the password is wrong");
    audit_note(catalog,
               (AuditEvent){ exists ? user : NULL, way_in, "SIGN IN", .failure = &failure });
}

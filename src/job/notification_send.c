/* job/notification_send.c: posts an alarm to a webhook, or hands it to a command. */
#include "job/notification.h"

#include "base/datetime.h"
#include "base/json.h"
#include "catalog/audit.h"
#include "catalog/users.h"
#include "connect/process.h"
#include "store/store.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <sys/wait.h>

#define UNSENT "NOTIFICATION_FAILED"

enum {
    MOST_POSTS = 3,
    POST_SECONDS = 10,
    COMMAND_SECONDS = 30,
    MOST_TEXT_BYTES = 8 << 10,
    HTTP_TOO_MANY = 429,
};

static json_object *describe(Arena *arena, const Notification *to, Alarm alarm)
{
    json_object *body = OWN(arena, json_object_new_object(), json_object_put);
    char time[DATETIME_TEXT_MAX];
    json_set_text(body, "event", alarm.event, MOST_TEXT_BYTES);
    /* Chat services show `text`, and take angle brackets there for mentions and links. */
    GString *shown = g_string_assign(arena_string(arena), alarm.text);
    if (to->webhook) {
        g_string_replace(shown, "&", "&amp;", 0);
        g_string_replace(shown, "<", "&lt;", 0);
        g_string_replace(shown, ">", "&gt;", 0);
    }
    json_set_text(body, "text", shown->str, MOST_TEXT_BYTES);
    json_set_text(body, "id", store_unique_name(arena), MOST_TEXT_BYTES);
    json_set_text(
        body, "time",
        arena_strndup(arena, time, timestamp_format_iso(time, g_get_real_time(), NULL, 3, true)),
        MOST_TEXT_BYTES);
    json_set_text(body, "host", g_get_host_name(), MOST_TEXT_BYTES);
    EACH (fact, alarm.facts)
        json_set_text(body, fact->key, fact->value, MOST_TEXT_BYTES);
    json_set_text(body, "message", to->includes_message ? alarm.message : NULL, MOST_TEXT_BYTES);
    return body;
}

static size_t discard([[maybe_unused]] char *data, size_t size, size_t count,
                      [[maybe_unused]] void *unused)
{
    return size * count;
}

static bool post(Arena *arena, const Notification *to, const char *body, Error *err)
{
    CURL *curl = OWN(arena, curl_easy_init(), curl_easy_cleanup);
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    EACH (header, to->headers)
        headers = curl_slist_append(headers, *header);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, OWN(arena, headers, curl_slist_free_all));
    curl_easy_setopt(curl, CURLOPT_URL, to->webhook);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "lochan");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)POST_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    if (g_getenv("SSL_CERT_FILE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, g_getenv("SSL_CERT_FILE"));
    for (int posts = 1;; posts++) {
        long status = 0;
        CURLcode outcome = curl_easy_perform(curl);
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
        if (outcome == CURLE_OK && status / 100 == 2)
            return true;
        bool may_pass = outcome != CURLE_OK || status / 100 == 5 || status == HTTP_TOO_MANY;
        if (!may_pass || posts == MOST_POSTS)
            return fail(err, UNSENT, NOWHERE, "%s was not told: %s", notification_label(arena, to),
                        outcome ? curl_easy_strerror(outcome)
                                : arena_printf(arena, "it answered with status %ld", status));
        g_usleep(posts * posts * G_TIME_SPAN_SECOND / 2);
    }
}

/* Passes the command's output on to stderr. Its keeper holds the pipe until all is over. */
static bool ends_in_time(int output)
{
    int64_t deadline = g_get_monotonic_time() + COMMAND_SECONDS * G_TIME_SPAN_SECOND, left;
    while ((left = deadline - g_get_monotonic_time()) > 0) {
        char text[BUFSIZ];
        if (poll(&(struct pollfd){ output, POLLIN }, 1, (int)(left / 1000) + 1) <= 0)
            continue;
        ssize_t length = read(output, text, sizeof text);
        if (length <= 0)
            return true;
        fwrite(text, 1, length, stderr);
    }
    return false;
}

static bool run_command(Arena *arena, const Notification *to, json_object *body, Error *err)
{
    const char *label = notification_label(arena, to), *folder = store_parent(arena, to->file);
    Names arguments = VEC_COPY(arena, to->command);
    const char *program = arguments.items[0];
    arguments.items[0] = OWN(arena,
                             strchr(program, '/') ? g_canonicalize_filename(program, folder)
                                                  : g_find_program_in_path(program),
                             g_free);
    if (!arguments.items[0])
        return fail(err, UNSENT, NOWHERE, "%s was not found on the PATH", label);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, "start", label);
    g_autofd int output = ends[0];
    Options environment = VEC_OF(arena, Options, { "LOCHAN_EVENT", json_string(body, "event") },
                                 { "LOCHAN_TEXT", json_string(body, "text") },
                                 { "LOCHAN_JSON", json_plain_text(body) });
    Process *process = process_start(
        arena, &(ProcessCommand){ arguments, environment, 0, ends[1], ends[1], folder }, err);
    close(ends[1]);
    if (!process)
        return false;
    if (!ends_in_time(output))
        return fail(err, UNSENT, NOWHERE, "%s was stopped after %d s", label, COMMAND_SECONDS);
    int status = process_wait(process);
    return !status || fail(err, UNSENT, NOWHERE, "%s ended with %s %d", label,
                           WIFSIGNALED(status) ? "signal" : "status",
                           WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

bool notification_send(const Catalog *catalog, const Notification *to, Alarm alarm, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    json_object *body = describe(arena, to, alarm);
    bool sent = to->webhook ? post(arena, to, json_plain_text(body), err)
                            : run_command(arena, to, body, err);
    audit_note(catalog, (AuditEvent){ OWNER_USER, "notification", "NOTIFY",
                                      options_get(alarm.facts, "pipeline")
                                          ?: options_get(alarm.facts, "job"),
                                      VEC_OF(arena, Options, { "event", alarm.event },
                                             { "to", notification_label(arena, to) }),
                                      sent ? NULL : err });
    return sent;
}

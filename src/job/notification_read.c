/* job/notification_read.c: reads notifications.yml. */
#include "job/notification.h"

#include "base/interval.h"
#include "pipeline/yaml.h"
#include "store/store.h"

#define INVALID "INVALID_NOTIFICATION"
#define KEYS                                                                                       \
    "webhook headers command only tables on_failure overrun_after stale_after rejected_share "     \
    "repeat_after include_message"

typedef struct Reader {
    Arena *arena;
    const Yaml *map;
    const char *unset; /* a variable that the entry needs and the environment lacks */
    Error *err;
} Reader;

/* With each ${NAME} replaced from the environment. */
static const char *expand(Reader *reader, const Yaml *node)
{
    if (!yaml_expect(node, YAML_SCALAR, reader->err))
        return NULL;
    GString *text = arena_string(reader->arena);
    const char *at = node->text, *start, *end;
    for (; (start = strstr(at, "${")) && (end = strchr(start, '}')); at = end + 1) {
        const char *name = arena_strndup(reader->arena, start + 2, end - start - 2);
        const char *value = g_getenv(name);
        reader->unset = value && *value ? reader->unset : name;
        g_string_append(g_string_append_len(text, at, start - at), value ?: "");
    }
    return g_string_append(text, at)->str;
}

static bool read_list(Reader *reader, const char *key, Names *names)
{
    const Yaml *list = yaml_get(reader->map, key);
    if (!list || !yaml_expect(list, YAML_LIST, reader->err))
        return !list;
    EACH (item, list->children) {
        PUSH(reader->arena, *names, expand(reader, *item));
        if (!LAST(*names))
            return false;
    }
    return true;
}

static bool fail_value(const Reader *reader, const Yaml *node, const char *wanted)
{
    return fail(reader->err, INVALID, node->span, "%s must be %s", node->key, wanted);
}

static bool read_flag(const Reader *reader, const char *key, bool *flag)
{
    const Yaml *node = yaml_get(reader->map, key);
    if (!node)
        return true;
    *flag = node->text && name_equal(node->text, "true");
    return *flag || (node->text && name_equal(node->text, "false")) ||
           fail_value(reader, node, "true or false");
}

static bool read_duration(const Reader *reader, const char *key, int64_t *micros)
{
    const Yaml *node = yaml_get(reader->map, key);
    g_auto(Error) unread = { 0 };
    return !node ||
           (node->text && interval_parse_duration(node->text, micros, &unread) && *micros > 0) ||
           fail_value(reader, node, "a time such as `10 minutes`");
}

static bool read_share(const Reader *reader, double *share)
{
    const Yaml *node = yaml_get(reader->map, "rejected_share");
    if (!node)
        return true;
    char *end = NULL;
    if (node->text)
        *share = g_ascii_strtod(node->text, &end);
    bool is_read = end && end > node->text;
    if (is_read && *end == '%') {
        *share /= 100;
        end++;
    }
    return (is_read && !*end && *share >= 0 && *share < 1) ||
           fail_value(reader, node, "at least 0 and below 1, such as 0.01 or 1%");
}

static bool read_webhook(Reader *reader, const Yaml *address, Notification *notification)
{
    const Yaml *headers = yaml_get(reader->map, "headers");
    if (!(notification->webhook = expand(reader, address)) ||
        (headers && !yaml_expect(headers, YAML_MAP, reader->err)))
        return false;
    for (int i = 0; headers && i < headers->children.len; i++) {
        const Yaml *header = headers->children.items[i];
        const char *value = expand(reader, header);
        if (!value)
            return false;
        PUSH(reader->arena, notification->headers,
             arena_printf(reader->arena, "%s: %s", header->key, value));
        if (strpbrk(LAST(notification->headers), "\r\n"))
            return fail(reader->err, INVALID, NOWHERE, "a header of %s has a line break",
                        notification_label(reader->arena, notification));
    }
    return reader->unset || g_str_has_prefix(notification->webhook, "https://") ||
           g_str_has_prefix(notification->webhook, "http://") ||
           fail(reader->err, INVALID, NOWHERE, "%s must start with https:// or http://",
                notification_label(reader->arena, notification));
}

static bool read_entry(Reader *reader, Notification *notification)
{
    if (!yaml_expect_keys(reader->map, KEYS, reader->err) ||
        !read_list(reader, "command", &notification->command))
        return false;
    const Yaml *webhook = yaml_get(reader->map, "webhook");
    if (!webhook == !notification->command.len)
        return fail(reader->err, INVALID, NOWHERE,
                    "the entry at %s:%d needs either a `webhook` or a `command`",
                    notification->file, span_line(notification->span));
    return (!webhook || read_webhook(reader, webhook, notification)) &&
           read_list(reader, "only", &notification->only) &&
           read_list(reader, "tables", &notification->tables) &&
           read_flag(reader, "on_failure", &notification->on_failure) &&
           read_flag(reader, "include_message", &notification->includes_message) &&
           read_duration(reader, "overrun_after", &notification->overrun_after) &&
           read_duration(reader, "stale_after", &notification->stale_after) &&
           read_duration(reader, "repeat_after", &notification->repeat_after) &&
           read_share(reader, &notification->rejected_share);
}

static bool read_file(Arena *arena, const char *file, Notifications *found, Error *err)
{
    if (!store_exists(file))
        return true;
    const Yaml *list = yaml_read(arena, file, err);
    if (!list || (list->kind != YAML_NULL && !yaml_expect(list, YAML_LIST, err)))
        return false;
    EACH (entry, list->children) {
        Reader reader = { arena, *entry, .err = err };
        Notification notification = { file, (*entry)->span, .on_failure = true,
                                      .rejected_share = -1, .repeat_after = G_TIME_SPAN_HOUR };
        if (!read_entry(&reader, &notification))
            return false;
        if (reader.unset)
            notice("%s is off, since %s is not set", notification_label(arena, &notification),
                   reader.unset);
        else
            PUSH(arena, *found, notification);
    }
    return true;
}

const char *notifications_file(Arena *arena, const char *folder)
{
    folder = OWN(arena, g_canonicalize_filename(folder, NULL), g_free);
    const char *own = store_join(arena, folder, NOTIFICATIONS_FILE);
    const char *parent = store_parent(arena, folder);
    return store_exists(own) || !bundle_root_file(arena, parent)
               ? own
               : store_join(arena, parent, NOTIFICATIONS_FILE);
}

bool notifications_load(Arena *arena, const char *folder, const char *home, Notifications *found,
                        Error *err)
{
    *found = (Notifications){ 0 };
    const char *own = notifications_file(arena, folder),
               *shared = store_join(arena, home, NOTIFICATIONS_FILE);
    return read_file(arena, own, found, err) &&
           (g_str_equal(own, shared) || read_file(arena, shared, found, err));
}

const char *notification_label(Arena *arena, const Notification *notification)
{
    return arena_printf(arena, "the %s at %s:%d", notification->webhook ? "webhook" : "command",
                        notification->file, span_line(notification->span));
}

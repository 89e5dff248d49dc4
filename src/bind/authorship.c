#include "bind/authorship.h"

#include "base/json.h"
#include "store/store.h"

enum { MOST_VALUE_BYTES = 1024 };

Authorship authorship_new(Arena *arena)
{
    Authorship run = { store_unique_name(arena) };
    const char *folder = g_getenv(TASK_VARIABLE);
    if (!folder)
        return run;
    json_object *task =
        OWN(arena, json_object_from_file(store_join(arena, folder, "task.json")), json_object_put);
    run.job_id = json_string(task, "job_id");
    run.job_name = json_string(task, "job_name");
    run.job_run_id = json_string(task, "job_run_id");
    run.task_run_id = json_string(task, "run_id");
    run.job_file = json_string(task, "job_file");
    return run;
}

bool authorship_hash_sources(Arena *arena, Authorship *run, Names files, Error *err)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    EACH (file, files) {
        g_autoptr(Arena) scratch = arena_new();
        size_t size;
        const char *bytes = store_read(scratch, *file, &size, err);
        if (!bytes)
            return false;
        g_checksum_update(hash, (const guchar *)bytes, (gssize)size);
    }
    run->source_hash = arena_strdup(arena, g_checksum_get_string(hash));
    return true;
}

/* Whoever can read a table can read its log, and for good, so this errs towards hiding. */
static bool may_be_secret(Option parameter)
{
    static const char *const words[] = { "secret", "pass", "pwd",  "token",  "key",  "cred",
                                         "auth",   "jaas", "sas",  "sig",    "salt", "pepper",
                                         "hook",   "dsn",  "cert", "private" };
    static const char *const marks[] = { "password", "pwd=", "token=", "secret", "key=", "-----" };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (strcasestr(parameter.key, words[i]))
            return true;
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (strcasestr(parameter.value, marks[i]))
            return true;
    const char *address = strstr(parameter.value, "://");
    return address && (strpbrk(address, "@?") || g_str_has_prefix(parameter.value, "http"));
}

void authorship_add_parameters(Arena *arena, Authorship *run, Options parameters)
{
    run->parameters = VEC_COPY(arena, run->parameters);
    EACH (given, parameters) {
        if (!given->value)
            continue;
        gssize length = (gssize)strnlen(given->value, MOST_VALUE_BYTES);
        options_set(arena, &run->parameters, arena_utf8(arena, given->key),
                    may_be_secret(*given)
                        ? "***"
                        : OWN(arena, g_utf8_make_valid(given->value, length), g_free));
    }
}

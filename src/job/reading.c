/* job/reading.c: values of a job's file, by their types. */
#include "job/reading.h"

bool reading_text(const JobReading *reading, const Yaml *map, const char *key, const char **text)
{
    const Yaml *value = yaml_get(map, key);
    return !value || (*text = bundle_text(&reading->bundle, value));
}

bool reading_number(const JobReading *reading, const Yaml *map, const char *key, int64_t least,
                    int64_t *number)
{
    const char *text = NULL;
    return reading_text(reading, map, key, &text) &&
           (!text || g_ascii_string_to_signed(text, 10, least, INT32_MAX, number, NULL) ||
            fail(reading->bundle.err, INVALID_JOB, yaml_get(map, key)->span,
                 "`%s` must be a whole number from %d to %d", key, (int)least, INT32_MAX));
}

bool reading_duration(const JobReading *reading, const Yaml *map, const char *key, int64_t unit,
                      int64_t *duration)
{
    int64_t count = *duration / unit;
    if (!reading_number(reading, map, key, 0, &count))
        return false;
    *duration = count * unit;
    return true;
}

bool reading_choice(const JobReading *reading, const Yaml *map, const char *key,
                    const char *choices, int *choice)
{
    const char *text = NULL;
    Names all = names_split(reading->bundle.arena, choices, " ");
    return reading_text(reading, map, key, &text) &&
           (!text || (*choice = names_find(all, text)) >= 0 ||
            fail(reading->bundle.err, INVALID_JOB, yaml_get(map, key)->span,
                 "`%s` is one of %s, not `%s`", key, names_join(reading->bundle.arena, all, ", "),
                 text));
}

bool reading_flag(const JobReading *reading, const Yaml *map, const char *key, bool *flag)
{
    int choice = *flag;
    if (!reading_choice(reading, map, key, "false true", &choice))
        return false;
    *flag = choice;
    return true;
}

bool reading_list(const JobReading *reading, const Yaml *map, const char *key, YamlList *list)
{
    const Yaml *value = yaml_get(map, key);
    if (!value)
        return true;
    if (!(value = bundle_node(&reading->bundle, value, YAML_LIST)))
        return false;
    *list = (YamlList){ value->children.items, value->children.len };
    return true;
}

const Yaml *reading_map(const JobReading *reading, const Yaml *value, const char *required,
                        const char *known, const char *unsupported)
{
    Arena *arena = reading->bundle.arena;
    Error *err = reading->bundle.err;
    const Yaml *map = bundle_node(&reading->bundle, value, YAML_MAP);
    if (!map)
        return NULL;
    Names refused = names_split(arena, unsupported, " "),
          needed = names_split(arena, required, " ");
    EACH (child, map->children)
        if (names_find(refused, (*child)->key) >= 0)
            return fail_unsupported(err, (*child)->key_span,
                                    arena_printf(arena, "`%s` in a job", (*child)->key));
    if (!yaml_expect_keys(map, g_strstrip(arena_printf(arena, "%s %s", required, known)), err))
        return NULL;
    EACH (key, needed)
        if (!yaml_get(map, *key))
            return (void *)yaml_require(map, *key, YAML_SCALAR, err);
    return map;
}

static bool is_from_target(const JobReading *reading, const char *key, const Yaml *item)
{
    const Yaml *laid = yaml_get(reading->override, key);
    for (int i = 0; laid && i < laid->children.len; i++)
        if (laid->children.items[i] == item)
            return true;
    return false;
}

bool reading_named_list(const JobReading *reading, const char *key, const char *name,
                        YamlList *list)
{
    Arena *arena = reading->bundle.arena;
    YamlList written = { 0 };
    Names names = { 0 };
    if (!reading_list(reading, reading->definition, key, &written))
        return false;
    if (written.len > MOST_TASKS)
        return fail(reading->bundle.err, INVALID_JOB, written.items[MOST_TASKS]->span,
                    "a job may have %d %s", MOST_TASKS, key);
    EACH (item, written) {
        const Yaml *map = bundle_node(&reading->bundle, *item, YAML_MAP);
        const Yaml *value = map ? yaml_require(map, name, YAML_SCALAR, reading->bundle.err) : NULL;
        const char *text = value ? bundle_text(&reading->bundle, value) : NULL;
        if (!text)
            return false;
        int at = names_find(names, text);
        if (at >= 0 && !is_from_target(reading, key, *item))
            return fail(reading->bundle.err, INVALID_JOB, value->span,
                        "two of the job's %s have the %s `%s`", key, name, text);
        if (at >= 0) {
            list->items[at] = yaml_merge(arena, list->items[at], map);
        } else {
            PUSH(arena, names, text);
            PUSH(arena, *list, map);
        }
    }
    return true;
}

const Yaml *reading_find_named(const JobReading *reading, const char *key, const Yaml *by)
{
    YamlList all = { 0 };
    const char *wanted = bundle_text(&reading->bundle, by);
    if (!wanted || !reading_named_list(reading, key, by->key, &all))
        return NULL;
    EACH (item, all)
        if (g_strcmp0(bundle_text(&reading->bundle, yaml_get(*item, by->key)), wanted) == 0)
            return *item;
    return fail(reading->bundle.err, INVALID_JOB, by->span, "none of the job's %s is `%s`", key,
                wanted);
}

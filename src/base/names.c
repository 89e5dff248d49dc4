#include "base/names.h"

#include <stdlib.h>

bool name_equal(const char *a, const char *b)
{
    for (; *a && *b; a = g_utf8_next_char(a), b = g_utf8_next_char(b)) {
        if ((signed char)(*a | *b) >= 0) {
            if (*a != *b && g_ascii_tolower(*a) != g_ascii_tolower(*b))
                return false;
        } else if (g_unichar_tolower(g_utf8_get_char(a)) != g_unichar_tolower(g_utf8_get_char(b))) {
            return false;
        }
    }
    return *a == *b;
}

int names_find(Names names, const char *name)
{
    for (int i = 0; i < names.len; i++)
        if (name_equal(names.items[i], name))
            return i;
    return -1;
}

char *names_join(Arena *arena, Names names, const char *separator)
{
    GString *text = arena_string(arena);
    for (int i = 0; i < names.len; i++)
        g_string_append_printf(text, "%s%s", i ? separator : "", names.items[i]);
    return text->str;
}

Names names_split(Arena *arena, const char *text, const char *separator)
{
    Names parts = { 0 };
    for (char **part = OWN(arena, g_strsplit(text, separator, -1), g_strfreev); *part; part++)
        PUSH(arena, parts, *part);
    return parts;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    g_autofree size_t *row = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replace = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *names_nearest(Names candidates, const char *name)
{
    const char *nearest = NULL;
    size_t best = 2 + strlen(name) / 3;
    EACH (candidate, candidates) {
        size_t distance = edit_distance(name, *candidate);
        if (distance < best) {
            best = distance;
            nearest = *candidate;
        }
    }
    return nearest;
}

char *name_quote(Arena *arena, const char *name)
{
    g_autoptr(GString) text = g_string_new(name);
    g_string_replace(text, "`", "``", 0);
    return arena_printf(arena, "`%s`", text->str);
}

char *names_quote(Arena *arena, Names parts)
{
    parts = VEC_COPY(arena, parts);
    EACH (part, parts)
        *part = name_quote(arena, *part);
    return names_join(arena, parts, ".");
}

static Option *find_option(Options options, const char *key)
{
    EACH (option, options)
        if (name_equal(option->key, key))
            return option;
    return NULL;
}

const char *options_get(Options options, const char *key)
{
    const Option *option = find_option(options, key);
    return option ? option->value : NULL;
}

void options_set(Arena *arena, Options *options, const char *key, const char *value)
{
    Option *option = find_option(*options, key);
    if (option)
        option->value = value;
    else
        PUSH(arena, *options, (Option){ key, value });
}

bool options_flag(Options options, const char *key, bool fallback)
{
    const char *value = options_get(options, key);
    return value ? name_equal(value, "true") : fallback;
}

/* Also compares options, which start with their key. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void names_sort(Names names)
{
    if (names.len)
        qsort(names.items, names.len, sizeof *names.items, compare_names);
}

Options options_sorted(Arena *arena, Options options)
{
    options = VEC_COPY(arena, options);
    if (options.len)
        qsort(options.items, options.len, sizeof *options.items, compare_names);
    return options;
}

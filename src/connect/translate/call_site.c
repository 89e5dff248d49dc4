/* connect/translate/call_site.c: finds the line of the user's code that the client names as an
 * expression's origin. */
#include "connect/translate/translation.h"

#include "pipeline/libraries.h"

#include <glib/gstdio.h>
#include <stdlib.h>

enum { LARGEST_SOURCE = 16 << 20 };

typedef struct SourceFile {
    SourceText source;
    VEC(int) line_starts; /* none if the file cannot be read */
} SourceFile;

static SourceFile *read_source(Arena *arena, const char *path)
{
    SourceFile *file = NEW(arena, SourceFile, .source.path = path);
    GStatBuf status;
    char *text;
    if (g_stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_SOURCE ||
        !g_file_get_contents(path, &text, NULL, NULL))
        return file;
    file->source.text = OWN(arena, text, g_free);
    /* A notebook's lines are counted within its cells, and not in its JSON. */
    if (!g_utf8_validate(text, -1, NULL) || g_str_has_suffix(path, ".ipynb"))
        return file;
    for (const char *line = text; line; line = strchr(line, '\n'), line += !!line)
        PUSH(arena, file->line_starts, line - text);
    return file;
}

Span translate_call_site(Request *request, const char *call_site)
{
    g_autofree char *path = g_strndup(call_site, strcspn(call_site, "\n"));
    char *colon = strrchr(path, ':');
    if (!colon)
        return NOWHERE;
    *colon = '\0';
    GHashTable *sources = translation_of(request)->sources;
    SourceFile *file = g_hash_table_lookup(sources, path);
    if (!file) {
        file = read_source(request->arena, arena_strdup(request->arena, path));
        g_hash_table_insert(sources, (void *)file->source.path, file);
        if (request->server->pipeline) /* it is named as the pipeline's SQL files are */
            file->source.path = libraries_path(request->arena, path, NOWHERE);
    }
    long line = strtol(colon + 1, NULL, 10);
    if (line < 1 || line > file->line_starts.len)
        return NOWHERE;
    const char *text = file->source.text;
    int start = file->line_starts.items[line - 1];
    start += strspn(text + start, " \t");
    return (Span){ &file->source, start, start + strcspn(text + start, "\r\n") };
}

/* web/assets.c: finds a built-in file by its path, and lets browsers keep it. */
#include "web/assets.h"

#include "base/embedded.h"

#include <inttypes.h>
#include <xxhash.h>

extern const EmbeddedFile page_files[], vendor_files[];

static const Option CONTENT_TYPES[] = {
    { ".html", "text/html; charset=utf-8" },
    { ".js", "text/javascript; charset=utf-8" },
    { ".css", "text/css; charset=utf-8" },
    { ".svg", "image/svg+xml" },
    { ".woff2", "font/woff2" },
};

static const EmbeddedFile *find_asset(const char *path)
{
    if (g_str_equal(path, "/"))
        path = "/index.html";
    else if (g_str_equal(path, "/sign-in"))
        path = "/sign-in.html";
    bool is_vendors = g_str_has_prefix(path, "/vendor/");
    const char *folder = is_vendors ? "/vendor/" : "/";
    for (const EmbeddedFile *file = is_vendors ? vendor_files : page_files; file->path; file++)
        if (g_str_has_prefix(path, folder) && g_str_equal(path + strlen(folder), file->path))
            return file;
    return NULL;
}

bool assets_send(Exchange *exchange, Error *err)
{
    const EmbeddedFile *file = find_asset(exchange->path);
    if (!file)
        return fail(err, "PAGE_NOT_FOUND", NOWHERE, "there is nothing at this path");
    const char *tag =
        arena_printf(exchange->arena, "\"%" PRIx64 "\"", XXH3_64bits(file->text, file->size));
    reply_header(exchange, MHD_HTTP_HEADER_ETAG, tag);
    reply_header(exchange, MHD_HTTP_HEADER_CACHE_CONTROL, "private, no-cache");
    if (g_strcmp0(exchange_header(exchange, MHD_HTTP_HEADER_IF_NONE_MATCH), tag) == 0)
        exchange->status = MHD_HTTP_NOT_MODIFIED;
    const char *type =
        options_get((Options){ (Option *)CONTENT_TYPES, G_N_ELEMENTS(CONTENT_TYPES) },
                    strrchr(file->path, '.') ?: "");
    return reply_with(exchange, type ?: "text/plain; charset=utf-8", file->text, file->size);
}

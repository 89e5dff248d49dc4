/* Volumes, mounts and file: URIs. */
#include "catalog/paths.h"

#include "store/store.h"

static char *absolute(Arena *arena, const char *path)
{
    /* POSIX lets two leading slashes mean something else, so GLib would keep them. */
    while (g_str_has_prefix(path, "//"))
        path++;
    return arena_own(arena, g_canonicalize_filename(path, NULL), g_free);
}

/* What follows `prefix`, if that is whole parts of the path; else NULL. */
static const char *after_prefix(const char *path, const char *prefix)
{
    if (!*prefix || !g_str_has_prefix(path, prefix))
        return NULL;
    const char *rest = path + strlen(prefix);
    return !*rest || *rest == '/' || rest[-1] == '/' || rest[-1] == ':' ? rest : NULL;
}

static char *inside(Arena *arena, const char *folder, const char *rest, const char *path,
                    Error *err)
{
    char *root = absolute(arena, folder), *joined = absolute(arena, store_join(arena, root, rest));
    return after_prefix(joined, root)
               ? joined
               : fail(err, "INVALID_PATH", NOWHERE, "%s leads out of its volume or mount", path);
}

static char *resolve_volume(Arena *arena, Catalog *catalog, const char *rest, const char *path,
                            Error *err)
{
    Names name = { 0 };
    while (name.len < 3 && *(rest += strspn(rest, "/"))) {
        size_t length = strcspn(rest, "/");
        PUSH(arena, name, arena_strndup(arena, rest, length));
        rest += length;
    }
    if (name.len < 3) {
        fail(err, "INVALID_PATH", NOWHERE, "%s names no volume", path);
        return error_hint(err, "Write /Volumes/<catalog>/<schema>/<volume>/...");
    }
    const CatalogEntry *volume = catalog_get(arena, catalog, ENTRY_VOLUME, name, err);
    if (!volume && !err->hint)
        error_hint(err, "Make it with CREATE VOLUME %s.", names_join(arena, name, "."));
    return volume ? inside(arena, volume->location, rest, path, err) : error_blame_input(err);
}

/* Sets *mount to the one with the longest prefix of `path`, if any: its prefix and folder. */
static bool find_mount(Arena *arena, const char *setting, const char *path, Option *mount,
                       Error *err)
{
    for (char **item = OWN(arena, g_strsplit(setting, ",", -1), g_strfreev); *item; item++) {
        char *folder = strchr(*item, '=');
        if (!folder || !folder[1])
            return fail(err, "INVALID_CONF_VALUE", NOWHERE,
                        "`%s` in the setting " MOUNTS_SETTING " is not prefix=folder", *item);
        *folder++ = '\0';
        char *prefix = g_strstrip(*item);
        if (g_str_has_suffix(prefix, "/") && strlen(prefix) > 1)
            prefix[strlen(prefix) - 1] = '\0';
        if (after_prefix(path, prefix) && (!mount->key || strlen(prefix) > strlen(mount->key)))
            *mount = (Option){ prefix, g_strstrip(folder) };
    }
    return true;
}

static const char *from_base(Arena *arena, Options conf, const char *path)
{
    const char *base = options_get(conf, BASE_FOLDER_SETTING);
    return base && *path != '/' ? store_join(arena, base, path) : path;
}

char *catalog_resolve_path(Arena *arena, Catalog *catalog, Options conf, const char *path,
                           Error *err)
{
    if (!*path)
        return fail(err, "INVALID_PATH", NOWHERE, "the path is empty");
    const char *setting = options_get(conf, MOUNTS_SETTING), *rest;
    Option mount = { 0 };
    if (setting && !find_mount(arena, setting, path, &mount, err))
        return NULL;
    /* A mount of all of dbfs: does not hide the volumes. */
    if (((rest = after_prefix(path, "/Volumes")) || (rest = after_prefix(path, "dbfs:/Volumes"))) &&
        (!mount.key || strlen(mount.key) < (size_t)(rest - path)))
        return resolve_volume(arena, catalog, rest, path, err);
    if (mount.key)
        return inside(arena, from_base(arena, conf, mount.value), path + strlen(mount.key), path,
                      err);
    if ((rest = after_prefix(path, "file://localhost")) || (rest = after_prefix(path, "file:")))
        return absolute(arena, rest);

    const char *scheme = g_uri_peek_scheme(path);
    if (!scheme || path[strlen(scheme) + 1] != '/')
        return absolute(arena, from_base(arena, conf, path));
    fail_unsupported(err, NOWHERE, arena_printf(arena, "%s: paths such as %s", scheme, path));
    return error_hint(
        err, "Map it to a folder with the setting " MOUNTS_SETTING ": %s=/some/folder", path);
}

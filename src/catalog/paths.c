/* catalog/paths.c: volumes, mounts, Fabric's lakehouses and file: URIs. */
#include "catalog/paths.h"

#include "catalog/database.h"
#include "catalog/moves.h"
#include "catalog/places.h"
#include "store/remote.h"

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
    char *root = store_canonical(arena, folder),
         *joined = store_canonical(arena, store_join(arena, root, rest));
    return after_prefix(joined, root)
               ? joined
               : fail(err, "INVALID_PATH", NOWHERE, "%s leads out of its volume or mount", path);
}

typedef struct Resolver {
    Arena *arena;
    Catalog *catalog;
    Options conf;
    const char *path; /* as it was written */
    bool browsing, is_code;
    Names table; /* set if the path is that of a table in a Fabric lakehouse */
    Error *err;
} Resolver;

/* Takes the next part off *rest; "" if there is none. */
static char *take_part(Arena *arena, const char **rest)
{
    const char *start = *rest + strspn(*rest, "/");
    *rest = strchrnul(start, '/');
    return arena_strndup(arena, start, *rest - start);
}

char *catalog_volumes_folder(Arena *arena, const Catalog *catalog)
{
    return store_join(arena, catalog_home(catalog), "Volumes");
}

static char *resolve_volume(const Resolver *resolver, const char *rest)
{
    Arena *arena = resolver->arena;
    Error *err = resolver->err;
    Names name = { 0 };
    for (const char *part; name.len < 3 && *(part = take_part(arena, &rest));)
        PUSH(arena, name, part);
    if (name.len < 3 && resolver->browsing) {
        const char *all = catalog_volumes_folder(arena, resolver->catalog);
        return inside(arena, all, arena_lower(arena, names_join(arena, name, "/")), resolver->path,
                      err);
    }
    if (name.len < 3) {
        fail(err, "INVALID_PATH", NOWHERE, "%s names no volume", resolver->path);
        return error_hint(err, "Write /Volumes/<catalog>/<schema>/<volume>/...");
    }
    const CatalogEntry *volume = catalog_get(arena, resolver->catalog, ENTRY_VOLUME, name, err);
    if (!volume)
        return error_blame_input(err);
    char *location = inside(arena, volume->location, rest, resolver->path, err);
    if (!location || store_is_remote(location) || store_is_within(location, volume->location))
        return location;
    fail(err, "INVALID_PATH", NOWHERE, "a link leads %s out of its volume", resolver->path);
    return error_hint(err, "To read files where they are, name that folder, or mount it.");
}

/* A lakehouse's Files is the volume `files` of its schema, which is made on first use. */
static char *resolve_files(const Resolver *resolver, Names name, const char *rest)
{
    Arena *arena = resolver->arena;
    Catalog *catalog = resolver->catalog;
    CatalogEntry *volume;
    PUSH(arena, name, "files");
    if (!catalog_find(arena, catalog, ENTRY_VOLUME, name, &volume, resolver->err) ||
        (!volume && !catalog_create(catalog, &(CatalogEntry){ ENTRY_VOLUME, name }, IF_EXISTS_KEEP,
                                    resolver->err)))
        return NULL;
    return resolve_volume(resolver, store_join(arena, names_join(arena, name, "/"), rest));
}

static char *resolve_tables(Resolver *resolver, Names name, const char *rest)
{
    Arena *arena = resolver->arena;
    const char *table = arena_lower(arena, take_part(arena, &rest));
    if (g_str_equal(table, "dbo"))
        table = arena_lower(arena, take_part(arena, &rest));
    PUSH(arena, name, *table ? table : "any");
    CatalogEntry *entry;
    if (!catalog_check_name(name, resolver->err) ||
        !catalog_find(arena, resolver->catalog, ENTRY_TABLE, name, &entry, resolver->err))
        return NULL;
    const char *location =
        catalog_place(arena, resolver->catalog, ENTRY_TABLE, name, NULL, resolver->err);
    if (!location)
        return NULL;
    if (!*table)
        return store_parent(arena, location);
    if (!rest[strspn(rest, "/")])
        resolver->table = name;
    location = entry && entry->location ? entry->location : location;
    return inside(arena, location, rest, resolver->path, resolver->err);
}

/* `schema` is catalog.schema, and `rest` starts with Files or Tables. */
static char *resolve_lakehouse(Resolver *resolver, const char *schema, const char *rest)
{
    Arena *arena = resolver->arena;
    char **parts = OWN(arena, g_strsplit(arena_lower(arena, schema), ".", -1), g_strfreev);
    if (g_strv_length(parts) != 2)
        return fail(resolver->err, "INVALID_CONF_VALUE", NOWHERE,
                    "%s is in the lakehouse `%s`, which is not catalog.schema", resolver->path,
                    schema);
    Names name = VEC_OF(arena, Names, parts[0], parts[1]);
    const char *section = take_part(arena, &rest);
    if (!catalog_get(arena, resolver->catalog, ENTRY_SCHEMA, name, resolver->err))
        return NULL;
    if (g_str_equal(section, "Files"))
        return resolve_files(resolver, name, rest);
    if (g_str_equal(section, "Tables"))
        return resolve_tables(resolver, name, rest);
    return fail(resolver->err, "INVALID_PATH", NOWHERE,
                "%s is in neither Files nor Tables of its lakehouse", resolver->path);
}

static char *resolve_workspace(Resolver *resolver, const char *catalog, const char *rest)
{
    char *lakehouse = arena_lower(resolver->arena, take_part(resolver->arena, &rest));
    if (g_str_has_suffix(lakehouse, ".lakehouse"))
        *strrchr(lakehouse, '.') = '\0';
    return resolve_lakehouse(resolver, arena_printf(resolver->arena, "%s.%s", catalog, lakehouse),
                             rest);
}

static bool add_mounts(Arena *arena, const char *setting, Options *mounts, Error *err)
{
    for (char **item = OWN(arena, g_strsplit(setting ?: "", ",", -1), g_strfreev); *item; item++) {
        char *folder = strchr(*item, '=');
        if (!folder || !folder[1])
            return fail(err, "INVALID_CONF_VALUE", NOWHERE,
                        "`%s` in the setting " MOUNTS_SETTING " is not prefix=folder", *item);
        *folder++ = '\0';
        char *prefix = g_strstrip(*item);
        if (g_str_has_suffix(prefix, "/") && strlen(prefix) > 1)
            prefix[strlen(prefix) - 1] = '\0';
        PUSH(arena, *mounts, (Option){ prefix, g_strstrip(folder) });
    }
    return true;
}

/* Prefixes with what they stand for. Of two that are equal, the first counts. */
static bool list_mounts(Arena *arena, Options conf, Options *mounts, Error *err)
{
    if (!add_mounts(arena, options_get(conf, MOUNTS_SETTING), mounts, err) ||
        !add_mounts(arena, g_getenv(MOUNTS_VARIABLE), mounts, err))
        return false;
    PUSH(arena, *mounts, (Option){ "/Volumes", "/Volumes" });
    PUSH(arena, *mounts, (Option){ "dbfs:/Volumes", "/Volumes" });
    const char *pinned = options_get(conf, LAKEHOUSE_SETTING);
    if (pinned)
        PUSH(arena, *mounts,
             (Option){ "/lakehouse/default", arena_printf(arena, "schema:%s", pinned) });
    return true;
}

static const char *from_base(Arena *arena, Options conf, const char *path)
{
    const char *base = options_get(conf, BASE_FOLDER_SETTING);
    return base && *path != '/' && !store_is_remote(path) ? store_join(arena, base, path) : path;
}

static char *resolve_mounted(Resolver *resolver, const char *target, const char *rest)
{
    Arena *arena = resolver->arena;
    const char *name;
    if ((name = after_prefix(target, "schema:")))
        return resolve_lakehouse(resolver, name, rest);
    if ((name = after_prefix(target, "catalog:")))
        return resolve_workspace(resolver, name, rest);
    if ((name = after_prefix(target, "/Volumes")))
        return resolve_volume(resolver, store_join(arena, name, rest));
    return inside(arena, from_base(arena, resolver->conf, target), rest, resolver->path,
                  resolver->err);
}

static char *refuse_scheme(const Resolver *resolver, const char *scheme, const char *path)
{
    Error *err = resolver->err;
    fail_unsupported(err, NOWHERE,
                     arena_printf(resolver->arena, "%s: paths such as %s", scheme, path));
    const char *onelake = strstr(path, "@onelake.");
    if (onelake)
        return error_hint(err,
                          "Make the workspace's lakehouses the schemas of a catalog, with the "
                          "setting " MOUNTS_SETTING ": %.*s=catalog:main",
                          (int)(strchrnul(onelake, '/') - path), path);
    return error_hint(
        err, "Map it to a folder with the setting " MOUNTS_SETTING ": %s=/some/folder", path);
}

static char *resolve_remote(const Resolver *resolver)
{
    const char *bucket = strstr(resolver->path, "//") + 2;
    if (bucket[strcspn(bucket, ":@/")] != ':' && bucket[strcspn(bucket, "@/")] != '@')
        return store_canonical(resolver->arena, resolver->path);
    fail(resolver->err, "INVALID_PATH", NOWHERE, "a path in S3 cannot hold credentials or a port");
    return error_hint(resolver->err, "Write s3://bucket/key, and give the rest as settings.");
}

/* The mount with the longest prefix, so that one of all of dbfs: does not hide the volumes. */
static const Option *find_mount(Options mounts, const char *path)
{
    const Option *found = NULL;
    EACH (mount, mounts)
        if (after_prefix(path, mount->key) && (!found || strlen(mount->key) > strlen(found->key)))
            found = mount;
    return found;
}

void catalog_confine(Catalog *catalog)
{
    catalog->is_confined = true;
}

static char *resolve_confined(const Resolver *resolver)
{
    Arena *arena = resolver->arena;
    const char *root = store_join(arena, catalog_home(resolver->catalog), "Paths");
    const char *path = resolver->path, *rest;
    if ((rest = after_prefix(path, "dbfs:")) || (rest = after_prefix(path, "/dbfs")) ||
        (rest = after_prefix(path, "file:")))
        path = rest;
    path = store_canonical(arena, strstr(path, ":/") ? store_join(arena, "/", path)
                                                     : from_base(arena, resolver->conf, path));
    return store_canonical(arena, after_prefix(path, root) ? path : store_join(arena, root, path));
}

static char *resolve_written(Resolver *resolver)
{
    Arena *arena = resolver->arena;
    const char *path = resolver->path, *rest;
    const char *pinned = options_get(resolver->conf, LAKEHOUSE_SETTING);
    Options mounts = { 0 };
    if (!*path)
        return fail(resolver->err, "INVALID_PATH", NOWHERE, "the path is empty");
    if (resolver->catalog->is_confined && !resolver->is_code)
        return resolve_confined(resolver);
    if (!list_mounts(arena, resolver->conf, &mounts, resolver->err))
        return NULL;
    const Option *mount = find_mount(mounts, path);
    if (!mount && (rest = after_prefix(path, "/dbfs"))) {
        const char *remote = arena_printf(arena, "dbfs:%s", rest);
        path = (mount = find_mount(mounts, remote)) ? remote : path;
    }
    if (mount)
        return resolve_mounted(resolver, mount->value, path + strlen(mount->key));
    if (pinned && (after_prefix(path, "Files") || after_prefix(path, "Tables")))
        return resolve_lakehouse(resolver, pinned, path);
    if ((rest = after_prefix(path, "file://localhost")) || (rest = after_prefix(path, "file:")))
        return store_canonical(arena, rest);
    if (store_is_remote(path))
        return resolve_remote(resolver);
    const char *scheme = g_uri_peek_scheme(path);
    if (!scheme || path[strlen(scheme) + 1] != '/')
        return store_canonical(arena, from_base(arena, resolver->conf, path));
    return refuse_scheme(resolver, scheme, path);
}

static char *resolve(Resolver *resolver)
{
    const char *path = resolve_written(resolver);
    return path
               ? (char *)catalog_moved_path(resolver->arena, resolver->catalog, path, resolver->err)
               : NULL;
}

char *catalog_resolve_path(Arena *arena, Catalog *catalog, Options conf, const char *path,
                           Error *err)
{
    return resolve(&(Resolver){ arena, catalog, conf, path, .err = err });
}

char *catalog_resolve_beside(Arena *arena, Catalog *catalog, Options conf, const char *file,
                             const char *path, Error *err)
{
    conf = VEC_COPY(arena, conf);
    options_set(arena, &conf, BASE_FOLDER_SETTING, store_parent(arena, file));
    return resolve(&(Resolver){ arena, catalog, conf, path, .is_code = true, .err = err });
}

char *catalog_browse_path(Arena *arena, Catalog *catalog, Options conf, const char *path,
                          Error *err)
{
    return resolve(&(Resolver){ arena, catalog, conf, path, .browsing = true, .err = err });
}

Names catalog_path_table(Arena *arena, Catalog *catalog, Options conf, const char *path)
{
    g_auto(Error) not_a_table = { 0 };
    Resolver resolver = { arena, catalog, conf, path, .err = &not_a_table };
    return resolve(&resolver) ? resolver.table : (Names){ 0 };
}

Names catalog_path_prefixes(Arena *arena, Options conf, Error *err)
{
    Options mounts = { 0 };
    if (!list_mounts(arena, conf, &mounts, err))
        return (Names){ 0 };
    Names prefixes = VEC_OF(arena, Names, "dbfs:/", "/dbfs/");
    EACH (mount, mounts)
        PUSH(arena, prefixes,
             g_str_has_suffix(mount->key, "/") ? mount->key
                                               : arena_printf(arena, "%s/", mount->key));
    if (options_get(conf, LAKEHOUSE_SETTING))
        PUSH_ALL(arena, prefixes, VEC_OF(arena, Names, "Files/", "Tables/"));
    return prefixes;
}
